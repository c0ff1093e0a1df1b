"""What a user paints to say where: a vertex group or an attribute."""

from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import SettingError
from ...core.mesh import Mesh
from .attributes import read_attribute
from .mesh_read import read_weights


def painted(obj: bpy.types.Object, name: str) -> Any:
    """The group or attribute of that name, beneath the modifiers."""
    data: Any = obj.data
    if not name or obj.type != "MESH" or data.is_editmode:
        return None
    if name in obj.vertex_groups:
        return read_weights(data).dense(name, len(data.vertices))
    return read_attribute(data, name) if name in data.attributes else None


def values_at_corners(data: bpy.types.Mesh, mesh: Mesh, name: str, corners: Ints, label: str) -> Floats:
    """A colour counts as its mean. `label` is that of the setting which names it."""
    if name in data.attributes and (layer := read_attribute(data, name)).kind != "STRING":
        values = layer.values.reshape(len(layer.values), -1)[:, :3].mean(axis=1, dtype=np.float32)
        return values.take(mesh.elements_at(corners, layer.domain))
    if name not in (weights := read_weights(data)).names:
        raise SettingError(f"There is no vertex group or attribute '{name}': choose another {label}, or none")
    return weights.dense(name, len(mesh.positions)).take(mesh.corner_verts.take(corners))
