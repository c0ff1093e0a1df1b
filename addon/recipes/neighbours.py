"""Reading the objects that may share a border with one that is being refined."""

from functools import partial
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.mesh import Attribute
from ...core.mesh.layers import NORMALS, SHARP_EDGE, SHARP_FACE
from ...core.mesh.neighbours import Neighbour, Surroundings
from ...core.space import Placement
from ..blender.attributes import get, read_attribute
from ..blender.mesh_read import read_geometry, read_mesh
from ..blender.placement import with_modifiers, world_matrix
from ..blender.read_cache import cached
from .storage import peek

_MARGIN = 1e-3
"""By which a bounding box is grown, as a fraction of its size."""


def surroundings_of(obj: bpy.types.Object) -> Surroundings:
    """Leave it out of a step's signature: a result does not go stale when something moves past it.

    Objects that share a mesh share their result too, so the first of them to ask speaks for the rest.
    """

    def read() -> Surroundings:
        objects, numbers, lows, highs = cached(_open_meshes)
        if (own := numbers.get(obj)) is None:
            return Surroundings()
        near = np.flatnonzero(((highs >= lows[own]) & (lows <= highs[own])).all(axis=1))
        found = {
            int(n): cached(partial(_neighbour, objects[n]), ("neighbour", objects[n]))
            for n in near
            if len(near) > 1
        }
        itself = found.pop(own, None)
        return Surroundings(world_matrix(obj), tuple(filter(None, found.values())), itself)

    return cached(read, ("surroundings", obj.data))


def _unrefined(obj: Any) -> Any:
    return peek(obj, "original") or obj.data


def _open_meshes() -> tuple[list[Any], dict[Any, int], Floats, Floats]:
    """The scene's meshes that can have borders, the number of each, and the (n, 3) corners of their boxes."""
    layer: Any = bpy.context.view_layer
    cached(bpy.context.evaluated_depsgraph_get, "depsgraph")  # Brings the boxes up to date.
    meshes = (
        (number, obj, _unrefined(obj)) for number, obj in enumerate(layer.objects) if obj.type == "MESH"
    )
    found = {n: obj for n, obj, data in meshes if data.loops and len(data.loops) != 2 * len(data.edges)}
    corners = get(layer.objects, "bound_box", np.float32, (8, 3))[list(found)]
    matrices = get(layer.objects, "matrix_world", np.float32, (4, 4))[list(found)]  # By column.
    corners = corners @ matrices[:, :3, :3] + matrices[:, 3:, :3]
    margins = _MARGIN * np.ptp(corners, axis=1).max(axis=1, keepdims=True)
    objects = list(found.values())
    return (
        objects,
        {obj: n for n, obj in enumerate(objects)},
        corners.min(axis=1) - margins,
        corners.max(axis=1) + margins,
    )


def _neighbour(obj: Any) -> Neighbour | None:
    data = _unrefined(obj)
    if data.is_editmode or not np.isfinite((mesh := read_geometry(data)).positions).all():
        return None
    placement = with_modifiers(Placement(world_matrix(obj)), obj)
    is_quick = not (obj.vertex_groups or data.shape_keys)  # Whole, it can stand in for the object's own mesh.
    if is_quick or any(bevel.weights or bevel.vertex_group for bevel in placement.bevels):
        return Neighbour(read_mesh(data), placement)
    layers = {
        name: read_attribute(data, name) for name in (SHARP_EDGE, SHARP_FACE) if name in data.attributes
    }
    if data.has_custom_normals:
        layers[NORMALS] = Attribute(
            "CORNER", "FLOAT_VECTOR", get(data.corner_normals, "vector", np.float32, (3,))
        )
    return Neighbour(mesh.with_attributes(layers), placement)
