"""Blender's attributes as arrays, on the paths that copy memory instead of visiting each element."""

from typing import Any

import bpy
import numpy as np

from ...core.arrays import Array, Floats
from ...core.mesh.layers import NORMALS, Attribute

Geometry = bpy.types.Mesh | bpy.types.Curves
LAYOUTS: dict[str, tuple[str, type, tuple[int, ...]]] = {
    "BOOLEAN": ("value", np.bool_, ()),
    "INT8": ("value", np.int8, ()),
    "INT": ("value", np.int32, ()),
    "INT16_2D": ("value", np.int16, (2,)),
    "INT32_2D": ("value", np.int32, (2,)),
    "FLOAT": ("value", np.float32, ()),
    "FLOAT2": ("vector", np.float32, (2,)),
    "FLOAT_VECTOR": ("vector", np.float32, (3,)),
    "FLOAT4": ("vector", np.float32, (4,)),
    "FLOAT_COLOR": ("color", np.float32, (4,)),
    "BYTE_COLOR": ("color", np.float32, (4,)),
    "QUATERNION": ("value", np.float32, (4,)),
    "FLOAT4X4": ("value", np.float32, (16,)),
}
"""By type: the property that holds an element's value, and the dtype and shape that it has."""

_HIDDEN_BUT_CARRIED = (".uv_seam", ".sculpt_mask", ".sculpt_face_set", ".pn.")
"""The other names that start with a dot are topology, or what is selected and hidden."""


def get(collection: Any, field: str, dtype: type, shape: tuple[int, ...] = ()) -> Array:
    """One property of every element of a Blender collection."""
    values: Array = np.empty((len(collection), *shape), dtype)
    collection.foreach_get(field, values.reshape(-1))
    return values


def put(collection: Any, field: str, values: Array, dtype: type) -> None:
    collection.foreach_set(field, np.ascontiguousarray(values, dtype).reshape(-1))


def carried_names(data: Geometry) -> list[str]:
    """The attributes that are the user's data, which excludes positions and custom normals."""
    names = (layer.name for layer in data.attributes if layer.name not in ("position", NORMALS))
    return [name for name in names if not name.startswith(".") or name.startswith(_HIDDEN_BUT_CARRIED)]


def is_stored_exactly(attribute: Attribute) -> bool:
    """Whether reading it back would give the very same bytes."""
    kind = attribute.kind
    return kind in LAYOUTS and kind != "BYTE_COLOR" and attribute.values.dtype == LAYOUTS[kind][1]


def read_attribute(data: Geometry, name: str) -> Attribute:
    layer: Any = data.attributes[name]
    if layer.data_type == "STRING":
        return Attribute(layer.domain, "STRING", np.array([item.value for item in layer.data], object))
    return Attribute(layer.domain, layer.data_type, get(layer.data, *LAYOUTS[layer.data_type]))


def read_array(data: Geometry, name: str, kind: str) -> Array:
    """A built-in attribute, which an empty mesh can lack."""
    _, dtype, shape = LAYOUTS[kind]
    return read_attribute(data, name).values if name in data.attributes else np.empty((0, *shape), dtype)


def read_positions(data: Any) -> Floats:
    """(points, 3)"""
    return read_array(data, "position", "FLOAT_VECTOR")


def read_present(data: Geometry, *names: str) -> dict[str, Attribute]:
    """Those of these attributes that it has."""
    return {name: read_attribute(data, name) for name in names if name in data.attributes}


def read_normals(data: bpy.types.Mesh) -> Attribute:
    """The corner normals that it is shaded with, custom or not."""
    return Attribute("CORNER", "FLOAT_VECTOR", get(data.corner_normals, "vector", np.float32, (3,)))


def material_indices(data: bpy.types.Mesh) -> Array:
    """(faces,)"""
    if "material_index" in data.attributes:
        return read_attribute(data, "material_index").values
    return np.zeros(len(data.polygons), np.int32)


def write_attribute(data: Geometry, name: str, attribute: Attribute) -> None:
    layer: Any = data.attributes.get(name)
    if layer and (layer.domain, layer.data_type) != (attribute.domain, attribute.kind):
        data.attributes.remove(layer)
        layer = None
    kind: Any = attribute.kind
    layer = layer or data.attributes.new(name, kind, attribute.domain)
    if kind == "STRING":
        for item, text in zip(layer.data, attribute.values, strict=True):
            if text:
                item.value = text
    elif len(attribute.values):
        field, dtype, _ = LAYOUTS[kind]
        put(layer.data, field, attribute.values, dtype)
