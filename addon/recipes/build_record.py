"""The hashes on a result: of what it was built from, and of what it held when it was built.

They are stored on the mesh and not on the object. Undo can restore one of the two without the
other, and this way the hashes always describe the geometry that they sit beside.
"""

import json
from dataclasses import dataclass, field, fields
from typing import Any

import bpy
import numpy as np

from ...core.arrays import groups
from ...core.hashing import fingerprint
from ...core.mesh import Mesh, Weights
from ...core.mesh.contents import Contents
from ...core.mesh.layers import NORMALS, SHARP_EDGE, Attribute
from ...core.space.registration import landmarks, moments
from ..blender.attributes import (
    carried_names,
    get,
    is_stored_exactly,
    material_indices,
    read_array,
    read_attribute,
    read_normals,
    read_positions,
)
from ..blender.compat import HAS_NORMAL_ATTRIBUTE
from ..blender.mesh_read import (
    FREESTYLE,
    PROPERTY_LAYERS,
    group_names,
    key_blocks,
    read_property_layers,
    read_shape_keys,
    read_weights,
)
from .storage import identity, peek, stored

_SAMPLES = 9
_RENAMED = {".uv_seam": "uv_seam"}
_ABSENT_WHEN_ZERO = ("material_index", "sharp_edge", "sharp_face", "uv_seam")

written: set[tuple[int, int]] = set()
"""The `identity` of each record that has been saved since the file was opened."""


def read_contents(data: Any, written: Mesh | None = None, is_quick: bool = False) -> Contents:
    """A mesh that has just been `written` to `data` spares reading most of it back.

    A quick look passes over Freestyle marks, where those are slow to read.
    """
    if isinstance(data, bpy.types.Curve):
        points = [get(spline.points, "co", np.float32, (4,)) for spline in data.splines]
        radii = [get(spline.points, "radius", np.float32) for spline in data.splines]
        sample = points[:: len(points) // 1000] if len(points) >= 2000 else points  # As in format 1.
        whole, part = (np.concatenate([np.zeros((0, 4)), *each]) for each in (points, sample))
        return Contents(
            fingerprint(len(points), part),
            layers={"points": fingerprint(whole, np.concatenate([[], *radii]))},
        )
    if isinstance(data, bpy.types.Curves):
        layers = {name: fingerprint(read_attribute(data, name)) for name in carried_names(data)}
        return Contents(fingerprint(read_positions(data)), layers=layers)

    def attribute(name: str) -> Attribute:
        known = written.attributes.get(name) if written and name != SHARP_EDGE else None
        return known if known and is_stored_exactly(known) else read_attribute(data, name)

    found = {_RENAMED.get(name, name): attribute(name) for name in carried_names(data)}
    found |= read_property_layers(data, "." if written or is_quick else "")
    if written:
        found |= {name: layer for name, layer in written.attributes.items() if name in PROPERTY_LAYERS}
    if ".sculpt_face_set" in found and (found[".sculpt_face_set"].values == 1).all():
        del found[".sculpt_face_set"]
    layers = {
        name: fingerprint(layer)
        for name, layer in found.items()
        if not name.startswith((".", FREESTYLE)) and (name not in _ABSENT_WHEN_ZERO or layer.values.any())
    }

    def marks(prefix: str) -> list[str]:
        held = (layer.values for name, layer in found.items() if name.startswith(prefix))
        return sorted(fingerprint(values.astype(np.float32)) for values in held if values.any())

    keys = read_shape_keys(data)
    positions = written.positions if written else read_positions(data)
    corners = written.corner_verts if written else read_array(data, ".corner_vert", "INT")
    slots = material_indices(data)
    users = groups(slots.astype(np.int16)) if len(data.materials) > 1 else ()
    return Contents(
        fingerprint(positions, corners, len(data.edges)),
        fingerprint(attribute(NORMALS)) if NORMALS in data.attributes else "",
        layers,
        {name: fingerprint(key) for name, key in keys.items()},
        list(group_names(data)),
        landmarks(positions),
        len(slots),
        {str(slots[run[0]]): run[:: max(1, len(run) // _SAMPLES)].tolist() for run in users},
        marks("."),
        marks(FREESTYLE),
        moments(read_normals(data).values) if data.has_custom_normals and not HAS_NORMAL_ATTRIBUTE else [],
        list(map(moments, [positions, *keys.values()])),
    )


@dataclass(frozen=True)
class BuildRecord:
    original: str = ""
    steps: str = ""
    topology: str = ""
    weights: str = ""
    contents: Contents = field(default_factory=Contents)
    layers_only: bool | None = None
    """Whether no build since the first has written more than attributes. Format 1 did not say."""
    frame: float | None = None
    """The scene's frame when it was built, if that was noted."""
    is_foreign: bool = False
    """Whether it has since been found in a scene that it was not built for."""
    # These three describe the original, so that what is done to it through a cage can be passed on.
    materials: str = ""
    keys: dict[str, str] = field(default_factory=dict)
    key_settings: dict[str, str] = field(default_factory=dict)

    @classmethod
    def on(cls, data: bpy.types.ID) -> "BuildRecord":
        saved = json.loads(peek(data, "stamp") or "{}")
        return _known(cls, {**saved, "contents": _known(Contents, saved.get("contents", {}))})

    def save(self, data: bpy.types.ID) -> None:
        stored(data).stamp = json.dumps(self, default=vars)
        written.add(identity(data))

    def seems_transformed_or_renamed(self, data: Any) -> bool:
        """A quick look, for whether to take a full one."""
        then = self.contents
        if not then.landmarks:
            return False
        names = {_RENAMED.get(name, name) for name in carried_names(data)}
        keys = [key.name for key in key_blocks(data)]
        return (
            (then.groups, list(then.keys)) != (list(group_names(data)), keys)
            or bool(then.layers.keys() - names or set(data.color_attributes.keys()) - then.layers.keys())
            or then.landmarks != landmarks(read_positions(data))
        )

    def differs_beyond_a_quick_look(self, data: bpy.types.Mesh) -> bool:
        has_first_marks = self.contents.freestyle == [] and bool(read_property_layers(data, FREESTYLE))
        return has_first_marks or self.weights_differ(data)

    def weights_differ(self, data: bpy.types.Mesh) -> bool:
        """Slow, since weights are read one vertex at a time."""
        return hash_weights(read_weights(data), len(data.vertices)) != self.weights


def _known(kind: Any, values: dict[str, Any]) -> Any:
    """A later format may have more fields."""
    return kind(**{each.name: values[each.name] for each in fields(kind) if each.name in values})


def hash_keys(data: bpy.types.Mesh) -> dict[str, str]:
    return {name: fingerprint(key) for name, key in read_shape_keys(data).items()}


def hash_topology(mesh: Mesh) -> str:
    return fingerprint(len(mesh.positions), mesh.face_offsets, mesh.corner_verts, mesh.edges)


def hash_weights(weights: Weights, vertex_count: int) -> str:
    return fingerprint(len(weights.names), weights.signatures(vertex_count)) if weights.names else ""
