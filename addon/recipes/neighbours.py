"""Reading the objects that may share a border with one that is being refined."""

from functools import partial
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.mesh.layers import NORMALS, SHARP_EDGE, SHARP_FACE
from ...core.mesh.neighbours import Neighbour, Surroundings
from ...core.space import Placement
from ...core.space.boxes import meeting
from ..blender.attributes import read_normals, read_present
from ..blender.mesh_read import read_geometry, read_once
from ..blender.placement import with_modifiers, world_boxes, world_matrix
from ..blender.read_cache import cached
from .storage import peek


def surroundings_of(obj: bpy.types.Object) -> Surroundings:
    """Leave it out of a step's signature: a result does not go stale when something moves past it.

    Objects that share a mesh share their result too, so the first of them to ask speaks for the rest.
    """

    def read() -> Surroundings:
        objects, numbers, boxes = cached(_open_meshes)
        if (own := numbers.get(obj)) is None:
            return Surroundings()
        near = [objects[n] for n in meeting(boxes, boxes[own]) if n == own or not peek(objects[n], "finest")]
        found = {o: cached(partial(_neighbour, o), ("neighbour", o)) for o in near if len(near) > 1}
        itself = found.pop(obj, None)
        return Surroundings(world_matrix(obj), tuple(filter(None, found.values())), itself)

    return cached(read, ("surroundings", obj.data))


def _unrefined(obj: Any) -> Any:
    return peek(obj, "original") or obj.data


def _open_meshes() -> tuple[list[Any], dict[Any, int], Floats]:
    """The scene's meshes that can have borders, the number of each, and their (n, 2, 3) boxes."""
    layer: Any = bpy.context.view_layer
    cached(bpy.context.evaluated_depsgraph_get, "depsgraph")  # Brings the boxes up to date.
    meshes = ((n, obj, _unrefined(obj)) for n, obj in enumerate(layer.objects) if obj.type == "MESH")
    found = {n: obj for n, obj, data in meshes if data.loops and len(data.loops) != 2 * len(data.edges)}
    objects = list(found.values())
    return objects, {obj: n for n, obj in enumerate(objects)}, world_boxes(layer.objects)[list(found)]


def _neighbour(obj: Any) -> Neighbour | None:
    data = _unrefined(obj)
    if data.is_editmode or not np.isfinite((mesh := read_geometry(data)).positions).all():
        return None
    placement = with_modifiers(Placement(world_matrix(obj)), obj)
    is_quick = not (obj.vertex_groups or data.shape_keys)  # Whole, it can stand in for the object's own mesh.
    if is_quick or any(bevel.weights or bevel.vertex_group for bevel in placement.bevels):
        return Neighbour(read_once(data), placement)
    layers = read_present(data, SHARP_EDGE, SHARP_FACE)
    if data.has_custom_normals:
        layers[NORMALS] = read_normals(data)
    return Neighbour(mesh.with_attributes(layers), placement)
