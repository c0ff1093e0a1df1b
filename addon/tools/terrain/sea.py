"""A terrain's sea."""

from typing import Any

import bmesh
import bpy
from mathutils import Matrix

from ...blender.nodes import Graph
from ...blender.scratch import release

_SEA = "facetry_sea"
_WATER = 0.015, 0.09, 0.16, 1


def is_sea(obj: bpy.types.Object) -> bool:
    return obj.get(_SEA) is not None


def set_sea(obj: bpy.types.Object, middle: Any, half_sizes: Any, is_ball: bool, turn: Any = None) -> None:
    """The sea is a child object, so that the land stays a plain grid. With no `middle` there is none."""
    seas: list[Any] = list(filter(is_sea, obj.children))
    for sea in [sea for sea in seas if middle is None or sea[_SEA] != is_ball]:
        seas.remove(sea)
        data = sea.data
        bpy.data.objects.remove(sea)
        release(data)
    if middle is not None and not seas:
        data, shape = bpy.data.meshes.new("Sea"), bmesh.new()
        if is_ball:
            bmesh.ops.create_icosphere(shape, subdivisions=6, radius=1)
        else:
            bmesh.ops.create_grid(shape, x_segments=1, y_segments=1, size=1)
        shape.to_mesh(data)
        data.shade_smooth()
        data.materials.append(bpy.data.materials.get("Facetry Sea") or _water())
        seas.append(sea := bpy.data.objects.new(f"{obj.name} Sea", data))
        sea.parent, sea[_SEA] = obj, is_ball
        for collection in obj.users_collection:
            collection.objects.link(sea)
    for sea in seas:
        placed = Matrix.LocRotScale(middle, None, half_sizes)
        sea.matrix_basis = placed if turn is None else Matrix(turn.T).to_4x4() @ placed


def _water() -> bpy.types.Material:
    material: Any = bpy.data.materials.new("Facetry Sea")
    material.diffuse_color, material.roughness = _WATER, 0.2
    graph = Graph.material(material)
    graph.end("OutputMaterial", graph("BsdfPrincipled", _WATER, Roughness=material.roughness))
    return material
