"""From a Blender mesh to a `Mesh`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from operator import methodcaller
from typing import Any

import bmesh
import bpy
import numpy as np

from ...core.arrays import Floats, Ints, indices
from ...core.mesh.layers import NORMALS, Attribute, Domain, Weights
from ...core.mesh.mesh import Mesh
from . import scratch
from .attributes import LAYOUTS, carried_names, get, read_array, read_attribute, read_normals, read_positions
from .compat import HAS_FREESTYLE_PROPERTY
from .read_cache import cached

FREESTYLE = "freestyle_"
PROPERTY_LAYERS: dict[str, tuple[Domain, str, str, str]] = {
    ".skin_radius": ("POINT", "FLOAT2", "skin_vertices", "radius"),
    ".skin_root": ("POINT", "BOOLEAN", "skin_vertices", "use_root"),
    ".skin_loose": ("POINT", "BOOLEAN", "skin_vertices", "use_loose"),
}
"""Data that Blender does not show as attributes, but which travels as such: domain, type, list and field."""
if HAS_FREESTYLE_PROPERTY:
    PROPERTY_LAYERS["freestyle_edge"] = "EDGE", "BOOLEAN", "edges", "use_freestyle_mark"
    PROPERTY_LAYERS["freestyle_face"] = "FACE", "BOOLEAN", "polygons", "use_freestyle_mark"


@contextmanager
def outside_edit_mode(data: bpy.types.Mesh) -> Iterator[bpy.types.Mesh]:
    """The mesh, or a copy of it as it is being edited. In Edit Mode its own attributes are empty."""
    if not data.is_editmode:
        yield data
        return
    with scratch.temporary(data.copy()) as snapshot:
        bmesh.from_edit_mesh(data).to_mesh(snapshot)
        yield snapshot


def read_mesh(data: bpy.types.Mesh, *, layers: bool = True, active_uvs: bool = False) -> Mesh:
    """The mesh as it is right now, even in the middle of a drag in Edit Mode.

    Without `layers`, it has no weights and no attributes, other than the active UV map if that is asked for.
    """
    if data.is_editmode:
        with outside_edit_mode(data) as snapshot:
            return read_mesh(snapshot, layers=layers, active_uvs=active_uvs)
    if not layers:
        uv_map = data.uv_layers.active if active_uvs else None
        attributes = {uv_map.name: read_attribute(data, uv_map.name)} if uv_map else {}
        return replace(read_geometry(data), attributes=attributes, shape_keys=read_shape_keys(data))

    attributes = {name: read_attribute(data, name) for name in carried_names(data)}
    attributes |= read_property_layers(data)
    if data.has_custom_normals:
        attributes[NORMALS] = read_normals(data)
    weights, shape_keys = read_weights(data), read_shape_keys(data)
    return replace(read_geometry(data), attributes=attributes, weights=weights, shape_keys=shape_keys)


def read_once(data: bpy.types.Mesh) -> Mesh:
    """As `read_mesh`, but all who ask within `scene_unchanged` get the same value."""
    return cached(lambda: read_mesh(data), ("mesh", data.session_uid))


def read_materials(data: bpy.types.Mesh) -> Attribute | None:
    """The faces' material slots alone, if the mesh stores any."""
    if data.is_editmode:
        slots = [face.material_index for face in bmesh.from_edit_mesh(data).faces]
        return Attribute("FACE", "INT", np.array(slots, np.int32))
    return read_attribute(data, "material_index") if "material_index" in data.attributes else None


def read_property_layers(data: bpy.types.Mesh, prefix: str = "") -> dict[str, Attribute]:
    """Those that hold anything. Freestyle marks are slow to read, even where there are none."""
    layers = {}
    for name, (domain, kind, collection, field) in PROPERTY_LAYERS.items():
        if name.startswith(prefix) and (elements := elements_of(data, collection)):
            layers[name] = Attribute(domain, kind, get(elements, field, *LAYOUTS[kind][1:]))
    return {name: layer for name, layer in layers.items() if layer.values.any()}


def elements_of(data: bpy.types.Mesh, collection: str) -> Any:
    elements = getattr(data, collection)
    return elements[0].data if elements and collection == "skin_vertices" else elements


def read_geometry(data: bpy.types.Mesh) -> Mesh:
    return Mesh(
        read_positions(data),
        read_face_offsets(data),
        read_array(data, ".corner_vert", "INT"),
        read_array(data, ".edge_verts", "INT32_2D"),
        read_array(data, ".corner_edge", "INT"),
    )


def read_evaluated(obj: bpy.types.Object) -> Mesh:
    """The object's mesh with its shape keys and modifiers applied."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    with scratch.mesh_from(obj.evaluated_get(depsgraph), depsgraph) as data:
        return read_mesh(data)


def read_face_offsets(data: bpy.types.Mesh) -> Ints:
    starts = get(data.polygons, "loop_start", np.uint32)  # As int32 this takes 100 times longer.
    return np.append(starts.view(np.int32), np.int32(len(data.loops)))


def read_triangles(data: bpy.types.Mesh) -> Ints:
    """(triangles, 3) corners, cut as Blender cuts them to draw and render."""
    if len(data.loops) == 3 * len(data.polygons):
        return indices(len(data.loops)).reshape(-1, 3)
    return get(data.loop_triangles, "loops", np.uint32, (3,)).view(np.int32)


def read_shape_keys(data: bpy.types.Mesh) -> dict[str, Floats]:
    return {key.name: get(key.points, "co", np.float32, (3,)) for key in key_blocks(data)}


def key_blocks(data: bpy.types.Mesh) -> list[bpy.types.ShapeKey]:
    return list(data.shape_keys.key_blocks) if data.shape_keys else []


def group_names(data: bpy.types.Mesh) -> tuple[str, ...]:
    with scratch.holder(data) as obj:
        return tuple(group.name for group in obj.vertex_groups)


def read_weights(data: bpy.types.Mesh, names: tuple[str, ...] | None = None) -> Weights:
    """Blender offers no way to read weights but one vertex at a time. BMesh's is the quickest.

    An evaluated mesh needs the names of its object's groups.
    """
    names = group_names(data) if names is None else names
    if not names:
        return Weights()
    with scratch.as_bmesh(data) as copy:
        layer: Any = copy.verts.layers.deform.verify()
        entries = [vertex[layer] for vertex in copy.verts]
        counts = np.fromiter(map(len, entries), np.intp)
        group = np.fromiter(chain.from_iterable(map(methodcaller("keys"), entries)), np.int32)
        values = np.fromiter(chain.from_iterable(map(methodcaller("values"), entries)), np.float32)
    vertices = np.repeat(indices(len(entries)), counts)
    named = group < len(names)
    return Weights(names, vertices[named], group[named], values[named])
