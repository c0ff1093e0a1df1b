"""From a `Mesh` into a Blender mesh.

Writing is in place. The data-block keeps its name, materials and users, and its shape keys keep
their drivers and animation.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Array, Floats, groups
from ...core.jobs import Job
from ...core.mesh.layers import NORMALS, Attribute, Weights
from ...core.mesh.mesh import Mesh
from ...core.mesh.normal_space import encode_normals
from . import scratch
from .attributes import LAYOUTS, carried_names, put, read_attribute, write_attribute
from .compat import HAS_NORMAL_ATTRIBUTE
from .mesh_read import (
    FREESTYLE,
    PROPERTY_LAYERS,
    elements_of,
    group_names,
    key_blocks,
    read_property_layers,
    read_shape_keys,
)

_ALWAYS_ENCODED = 500_000
"""Up to this many corners, normals that follow deformation cost too little to go without."""


def write_mesh(
    data: bpy.types.Mesh, mesh: Mesh, keep_topology: bool = False, keep_weights: bool = False
) -> None:
    """Replace the contents of `data`, which must have the shape keys that `mesh` has.

    Pass a mesh with custom normals through `storable` first. `keep_topology` promises that `data` has
    these faces and edges already, and then what a `Mesh` cannot hold stays too, such as a Multires sculpt.
    """
    with _active_layers_kept(data):
        if not keep_topology:
            _resize(data, mesh)
        if not (keep_topology and keep_weights):
            _write_weights(data, mesh.weights)
        if not keep_topology:
            _write_topology(data, mesh)
        _name_groups(data, [f"facetry {number}" for number in range(len(mesh.weights.names))])
        write_positions(data, mesh.positions)
        _write_shape_keys(data, mesh.shape_keys)
        if NORMALS not in mesh.attributes and data.has_custom_normals:
            with scratch.operating_on(data):
                bpy.ops.mesh.customdata_custom_splitnormals_clear()
        write_layers(data, mesh)
        _name_groups(data, mesh.weights.names)  # Only now, since one may share an attribute's name.
        write_normals(data, mesh)


def write_positions(data: bpy.types.Mesh, positions: Floats) -> None:
    write_attribute(data, "position", Attribute("POINT", "FLOAT_VECTOR", positions))
    for vertex in data.vertices[:1]:
        vertex.co = vertex.co  # Only this makes Blender before 5.0 forget the old bounds.


def write_layers(data: bpy.types.Mesh, mesh: Mesh) -> None:
    """Give `data`, which has the mesh's topology, exactly its attributes. Normals are left alone."""
    active = active_layers(data)
    for name in carried_names(data):
        if name not in mesh.attributes and name in data.attributes:
            data.attributes.remove(data.attributes[name])
    for name, layer in mesh.attributes.items():
        if name != NORMALS and name not in PROPERTY_LAYERS:
            write_attribute(data, name, layer)
    if ".skin_radius" in mesh.attributes:
        ensure_skin(data)
    for name in PROPERTY_LAYERS.keys() & mesh.attributes.keys():
        _write_property_layer(data, name, mesh.attributes[name].values)
    set_active_layers(data, active)
    data.update()


def ensure_skin(data: bpy.types.Mesh) -> None:
    """The layer without which a Skin modifier does nothing."""
    if data.vertices and not data.skin_vertices:
        with scratch.operating_on(data):
            bpy.ops.mesh.customdata_skin_add()


def clear_negative_zeros(data: bpy.types.Mesh) -> None:
    """Edit Mode does so to shape keys, which would otherwise pass for an edit."""
    for key, points in zip(key_blocks(data), read_shape_keys(data).values(), strict=True):
        if np.signbit(points[points == 0]).any():
            put(key.points, "co", points + 0, np.float32)


def _write_property_layer(data: bpy.types.Mesh, name: str, values: Array) -> None:
    _, kind, collection, field = PROPERTY_LAYERS[name]
    put(elements_of(data, collection), field, values, LAYOUTS[kind][1])


def clear_freestyle_marks(data: bpy.types.Mesh) -> None:
    """Those that are no attributes, and so outlast `write_layers`."""
    for name, layer in read_property_layers(data, FREESTYLE).items():
        _write_property_layer(data, name, np.zeros_like(layer.values))


def copy_mesh(source: bpy.types.Mesh, data: bpy.types.Mesh) -> None:
    """Fill `data`, which has the same shape keys, from `source`.

    A BMesh also carries the layers that a `Mesh` does not, such as Multires and the selection.
    """
    names, keys = group_names(source), read_shape_keys(source)
    with _active_layers_kept(data):
        _refill(data, source)
        with scratch.holder(data) as obj:
            for name in names:
                obj.vertex_groups.new(name=name)
        write_attribute(data, "position", read_attribute(source, "position"))
        _write_shape_keys(data, keys)
    data.update()


def storable(mesh: Mesh, deforms: bool = True, in_a_hurry: bool = False) -> Job[Mesh]:
    """The mesh with its custom normals in the form to store. It does not touch Blender's data.

    Plain vectors are the quickest, but no armature, shape key or mirror turns them. So they are left
    only on a mesh that nothing `deforms`, and only if it is large or we are in a hurry.
    """
    is_plain = NORMALS in mesh.attributes and mesh.attributes[NORMALS].kind == "FLOAT_VECTOR"
    is_affordable = not in_a_hurry and mesh.count("CORNER") <= _ALWAYS_ENCODED
    if HAS_NORMAL_ATTRIBUTE and is_plain and (deforms or is_affordable):
        return mesh.with_attributes({NORMALS: (yield from encode_normals(mesh))})
    return mesh


def write_normals(data: bpy.types.Mesh, mesh: Mesh) -> None:
    if NORMALS not in mesh.attributes:
        return
    if HAS_NORMAL_ATTRIBUTE:
        write_attribute(data, NORMALS, mesh.attributes[NORMALS])
    else:
        normals: Any = mesh.custom_normals()
        components = iter(normals.ravel().data)  # Tuples convert much faster than numpy's rows.
        data.normals_split_custom_set(list(zip(components, components, components, strict=True)))
    data.update()


def has_fixed_normals(data: bpy.types.Mesh) -> bool:
    """Whether the mesh's custom normals are plain vectors."""
    layer: Any = data.attributes.get(NORMALS)
    return HAS_NORMAL_ATTRIBUTE and layer is not None and layer.data_type == "FLOAT_VECTOR"


def _resize(data: bpy.types.Mesh, mesh: Mesh) -> None:
    """Leave `data` with bare vertices, and with shape keys of their length."""
    if all(len(key.points) == len(mesh.positions) for key in key_blocks(data)):
        data.clear_geometry()
        data.vertices.add(len(mesh.positions))
    else:
        with scratch.temporary(bpy.data.meshes.new(scratch.NAME)) as bare:
            bare.vertices.add(len(mesh.positions))
            _refill(data, bare)


def _refill(data: bpy.types.Mesh, source: bpy.types.Mesh) -> None:
    """Replace the geometry through a BMesh, the only thing that can change the length of shape keys."""
    data.clear_geometry()
    if any(len(key.points) for key in key_blocks(data)):
        data.vertices.add(1)  # Reading one vertex gives the BMesh a layer for each key.
    with scratch.as_bmesh(data) as copy:
        copy.from_mesh(source, face_normals=False, vertex_normals=False)
        if len(data.vertices):
            copy.verts.remove(next(iter(copy.verts)))
        data.clear_geometry()
        copy.to_mesh(data)


def _write_topology(data: bpy.types.Mesh, mesh: Mesh) -> None:
    data.edges.add(mesh.count("EDGE"))
    data.loops.add(mesh.count("CORNER"))
    data.polygons.add(mesh.count("FACE"))
    put(data.polygons, "loop_start", mesh.face_offsets[:-1].view(np.uint32), np.uint32)
    write_attribute(data, ".edge_verts", Attribute("EDGE", "INT32_2D", mesh.edges))
    write_attribute(data, ".corner_vert", Attribute("CORNER", "INT", mesh.corner_verts))
    write_attribute(data, ".corner_edge", Attribute("CORNER", "INT", mesh.corner_edges))


def _write_shape_keys(data: bpy.types.Mesh, shape_keys: Mapping[str, Floats]) -> None:
    for key in key_blocks(data):
        put(key.points, "co", shape_keys[key.name], np.float32)
    if data.shape_keys:
        data.shape_keys.update_tag()  # Or Blender 4.2's undo restores the mesh and not its keys.


def _write_weights(data: bpy.types.Mesh, weights: Weights) -> None:
    """Write each group as an attribute and have Blender convert it, ten times faster than `add`."""
    if not (weights.names or group_names(data)):
        return
    members = {int(weights.groups[run[0]]): run for run in groups(weights.groups.astype(np.uint16))}
    with scratch.operating_on(data) as obj:
        obj.vertex_groups.clear()
        for number in range(len(weights.names)):
            if number not in members:
                obj.vertex_groups.new()
                continue
            dense = np.zeros(len(data.vertices), np.float32)
            dense[weights.vertices.take(members[number])] = weights.values.take(members[number])
            write_attribute(data, "facetry weights", Attribute("POINT", "FLOAT", dense))
            data.attributes.active = data.attributes["facetry weights"]
            bpy.ops.geometry.attribute_convert(mode="VERTEX_GROUP")
            obj.vertex_groups[-1].name = f"facetry {number}"


def _name_groups(data: bpy.types.Mesh, names: Sequence[str]) -> None:
    if names:
        with scratch.holder(data) as obj:
            for group, name in zip(obj.vertex_groups, names, strict=True):
                group.name = name


@contextmanager
def _active_layers_kept(data: bpy.types.Mesh) -> Iterator[None]:
    """Which UV map, colour and vertex group are active, and which render, outlive the layers."""
    layers = active_layers(data)
    with scratch.holder(data) as obj:
        active_group = obj.vertex_groups.active_index
        locked = {group.name for group in obj.vertex_groups if group.lock_weight}
        yield
        for group in obj.vertex_groups:
            group.lock_weight = group.name in locked
        if 0 <= active_group < len(obj.vertex_groups):
            obj.vertex_groups.active_index = active_group
    set_active_layers(data, layers)


def active_layers(data: bpy.types.Mesh) -> tuple[str, str, str, str]:
    """The UV map that is active and the one that renders, and the same for colours."""
    colours: Any = data.color_attributes
    active_uv = data.uv_layers.active.name if data.uv_layers.active else ""
    render_uv = next((layer.name for layer in data.uv_layers if layer.active_render), "")
    return active_uv, render_uv, colours.active_color_name, colours.default_color_name


def set_active_layers(data: bpy.types.Mesh, layers: tuple[str, str, str, str]) -> None:
    colours: Any = data.color_attributes
    active_uv, render_uv, active_colour, render_colour = layers
    if uv_maps := data.uv_layers.keys():
        data.uv_layers.active = data.uv_layers[active_uv if active_uv in uv_maps else 0]
        data.uv_layers[render_uv if render_uv in uv_maps else 0].active_render = True
    if names := colours.keys():
        colours.active_color_name = active_colour if active_colour in names else names[0]
        colours.default_color_name = render_colour if render_colour in names else names[0]
