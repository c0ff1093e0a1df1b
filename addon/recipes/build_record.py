"""The fingerprints on a result: of what it was built from, and of what it held when it was built.

They are stored on the mesh and not on the object. Undo can restore one of the two without the
other, and this way the fingerprints always describe the geometry that they sit beside.
"""

import json
from dataclasses import asdict, dataclass, field

import bpy
import numpy as np

from ...core.arrays import Floats, Ints, groups
from ...core.hashing import fingerprint
from ...core.mesh import Mesh, Weights
from ...core.mesh.layers import NORMALS, SHARP_EDGE, Attribute
from ..blender.attributes import carried_names, is_stored_exactly, read_array, read_attribute
from ..blender.mesh_read import group_names, read_shape_keys, read_weights
from .storage import PROPERTY, stored

_LANDMARKS = 32
_SAMPLES = 9
_RENAMED = {".uv_seam": "uv_seam"}
_ABSENT_WHEN_ZERO = ("material_index", "sharp_edge", "sharp_face", "uv_seam")
_UNSTABLE = (".", "freestyle_")
"""Layers that come and go with Blender's modes and versions."""


@dataclass(frozen=True)
class Contents:
    """What a mesh holds, weights aside: enough to see that it has changed, and to recognise its parts."""

    geometry: str = ""
    normals: str = ""
    """Empty where this version of Blender does not show its stored normals."""
    layers: dict[str, str] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)
    landmarks: list[list[float]] = field(default_factory=list)
    """The positions of some vertices."""
    faces: int = 0
    slots: dict[str, list[int]] = field(default_factory=dict)
    """Some of the faces that use each material slot."""

    @classmethod
    def of(cls, data: bpy.types.Mesh, written: Mesh | None = None) -> "Contents":
        """A mesh that has just been `written` to `data` spares reading most of it back."""

        def attribute(name: str) -> Attribute:
            known = written.attributes.get(name) if written and name != SHARP_EDGE else None
            return known if known and is_stored_exactly(known) else read_attribute(data, name)

        layers = {}
        for name in carried_names(data):
            known_as = _RENAMED.get(name, name)
            if not known_as.startswith(_UNSTABLE):
                layer = attribute(name)
                if known_as not in _ABSENT_WHEN_ZERO or layer.values.any():
                    layers[known_as] = fingerprint(layer)
        positions = written.positions if written else read_array(data, "position", "FLOAT_VECTOR")
        corners = written.corner_verts if written else read_array(data, ".corner_vert", "INT")
        slots = material_slots(data)
        users = groups(slots.astype(np.int16)) if len(data.materials) > 1 else ()
        return cls(
            fingerprint(positions, corners, len(data.edges)),
            fingerprint(attribute(NORMALS)) if NORMALS in data.attributes else "",
            layers,
            key_prints(data),
            list(group_names(data)),
            landmarks(positions),
            len(slots),
            {str(slots[run[0]]): run[:: max(1, len(run) // _SAMPLES)].tolist() for run in users},
        )

    def differs(self, other: "Contents") -> bool:
        """Names do not count, since the user is free to change them."""

        def nameless(contents: Contents) -> object:
            layers, keys = sorted(contents.layers.values()), sorted(contents.keys.values())
            return contents.geometry, contents.faces, layers, keys, len(contents.groups)

        return nameless(self) != nameless(other) or len({self.normals, other.normals} - {""}) > 1


@dataclass(frozen=True)
class Stamp:
    original: str = ""
    steps: str = ""
    topology: str = ""
    weights: str = ""
    contents: Contents = field(default_factory=Contents)
    # These three describe the original, so that what is done to it through a cage can be passed on.
    materials: str = ""
    keys: dict[str, str] = field(default_factory=dict)
    key_settings: dict[str, str] = field(default_factory=dict)

    @classmethod
    def on(cls, data: bpy.types.ID) -> "Stamp":
        fields = json.loads((stored(data).stamp if data.is_property_set(PROPERTY) else "") or "{}")
        return cls(**{**fields, "contents": Contents(**fields.get("contents", {}))})

    def put_on(self, data: bpy.types.ID) -> None:
        stored(data).stamp = json.dumps(asdict(self))

    def differs(self, data: bpy.types.Mesh) -> bool:
        """Whether the user has changed the result in any way."""
        return self.contents.differs(Contents.of(data)) or self.weights_differ(data)

    def weights_differ(self, data: bpy.types.Mesh) -> bool:
        """Slow, since weights are read one vertex at a time."""
        return weights_print(read_weights(data), len(data.vertices)) != self.weights


def landmarks(positions: Floats) -> list[list[float]]:
    return positions[:: max(1, len(positions) // _LANDMARKS)].tolist()


def material_slots(data: bpy.types.Mesh) -> Ints:
    """(faces,)"""
    present = "material_index" in data.attributes
    return (
        read_attribute(data, "material_index").values if present else np.zeros(len(data.polygons), np.int32)
    )


def key_prints(data: bpy.types.Mesh) -> dict[str, str]:
    return {name: fingerprint(key) for name, key in read_shape_keys(data).items()}


def topology_print(mesh: Mesh) -> str:
    return fingerprint(len(mesh.positions), mesh.face_offsets, mesh.corner_verts, mesh.edges)


def weights_print(weights: Weights, vertex_count: int) -> str:
    return fingerprint(len(weights.names), weights.signatures(vertex_count)) if weights.names else ""
