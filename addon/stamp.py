"""The fingerprints on a result: of what it was built from, and of what it held when it was built.

They are stored on the mesh and not on the object. Undo can restore one of the two without the
other, and this way the fingerprints always describe the geometry that they sit beside.
"""

import json
from dataclasses import asdict, dataclass, field

import bpy
import numpy as np

from ..core.arrays import Floats
from ..core.hashing import fingerprint
from ..core.mesh import Mesh, Weights
from ..core.mesh.layers import NORMALS
from ..core.vectors import extent
from .attributes import carried_names, read_array, read_attribute
from .reader import group_names, read_shape_keys, read_weights
from .recipe import PROPERTY, stored

_LANDMARKS = 32
_RENAMED = {".uv_seam": "uv_seam"}
_ABSENT_WHEN_ZERO = ("material_index", "sharp_edge", "sharp_face", "uv_seam")
_UNSTABLE = (".", "freestyle_")
"""Layers that come and go with Blender's modes and versions."""


@dataclass(frozen=True)
class Stamp:
    original: str = ""
    steps: str = ""
    materials: str = ""
    """The original's, so that a change to them can be told from a change to the result's."""
    topology: str = ""
    weights: str = ""
    normals: str = ""
    contents: str = ""
    """Everything else in the result."""
    landmarks: list[list[float]] = field(default_factory=list)

    @classmethod
    def on(cls, data: bpy.types.Mesh) -> "Stamp":
        text = stored(data).stamp if data.is_property_set(PROPERTY) else ""
        return cls(**json.loads(text or "{}"))

    def put_on(self, data: bpy.types.Mesh) -> None:
        stored(data).stamp = json.dumps(asdict(self))

    def differs(self, data: bpy.types.Mesh) -> bool:
        """Whether the user has changed the result in any way."""
        return self.contents_differ(data) or self.weights_differ(data)

    def contents_differ(self, data: bpy.types.Mesh) -> bool:
        """Whether the user has changed anything in the result, weights aside."""
        normals = normals_print(data)
        return contents_print(data) != self.contents or bool(normals and self.normals not in ("", normals))

    def weights_differ(self, data: bpy.types.Mesh) -> bool:
        """Slow, since weights are read one vertex at a time."""
        return weights_print(read_weights(data), len(data.vertices)) != self.weights

    def motion(self, data: bpy.types.Mesh) -> Floats | None:
        """The (4, 4) matrix by which the whole result has moved, as after Apply Scale or Set Origin."""
        before, after = (
            np.array(self.landmarks),
            np.array(landmarks(read_array(data, "position", "FLOAT_VECTOR"))),
        )
        if before.shape != after.shape or np.array_equal(before, after):
            return None
        centre = before.mean(axis=0)
        points = np.column_stack([before - centre, np.ones(len(before))])
        shift = np.linalg.lstsq(points, after - before, rcond=1e-6)[0]
        if np.abs(points @ shift - (after - before)).max() > 1e-5 * (extent(after) + np.abs(after).max()):
            return None
        matrix = np.eye(4)
        matrix[:3] += np.column_stack([shift[:3].T, shift[3] - centre @ shift[:3]])
        return matrix


def landmarks(positions: Floats) -> list[list[float]]:
    return positions[:: max(1, len(positions) // _LANDMARKS)].tolist()


def topology_print(mesh: Mesh) -> str:
    return fingerprint(len(mesh.positions), mesh.face_offsets, mesh.corner_verts, mesh.edges)


def weights_print(weights: Weights, vertex_count: int) -> str:
    return fingerprint(len(weights.names), weights.signatures(vertex_count)) if weights.names else ""


def materials_print(data: bpy.types.Mesh) -> str:
    return fingerprint([material and material.name for material in data.materials])


def normals_print(data: bpy.types.Mesh) -> str:
    """Empty where this version of Blender does not show its stored normals."""
    return fingerprint(read_attribute(data, NORMALS)) if NORMALS in data.attributes else ""


def contents_print(data: bpy.types.Mesh) -> str:
    """Shape keys and vertex groups count without their names, which the user is free to change."""
    layers = {}
    for name in carried_names(data):
        known_as = _RENAMED.get(name, name)
        if not known_as.startswith(_UNSTABLE):
            layer = read_attribute(data, name)
            if known_as not in _ABSENT_WHEN_ZERO or layer.values.any():
                layers[known_as] = fingerprint(layer)
    return fingerprint(
        fingerprint(read_array(data, "position", "FLOAT_VECTOR")),
        fingerprint(read_array(data, ".corner_vert", "INT")),
        (len(data.edges), len(data.polygons), len(group_names(data))),
        layers,
        sorted(fingerprint(key) for key in read_shape_keys(data).values()),
    )
