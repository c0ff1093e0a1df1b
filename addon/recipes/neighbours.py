"""Reading the objects that may share a border with one that is being refined."""

from collections.abc import Iterator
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

_MOST_ARRANGEMENTS = 256
"""The pieces of a kit meet in few ways. Duplicates that have more are scattered, and share no borders."""


def surroundings_of(obj: bpy.types.Object) -> Surroundings:
    """Leave it out of a step's signature: a result does not go stale when something moves past it.

    Objects that share a mesh share their result too, so the first of them to ask has the neighbours of all.
    """

    def read() -> Surroundings:
        if obj not in cached(_open_meshes)[1]:
            return Surroundings()
        found = [*map(_cached_neighbour, _near(obj)), *_beside_duplicates(obj)]
        itself = _cached_neighbour(obj) if found else None
        return Surroundings(world_matrix(obj), tuple(filter(None, found)), itself)

    return cached(read, ("surroundings", obj.data))


def _near(obj: Any) -> list[Any]:
    objects, numbers, boxes = cached(_open_meshes)
    near = (objects[n] for n in meeting(boxes, boxes[numbers[obj]]))
    return [other for other in near if other != obj and not peek(other, "finest")]


def _beside_duplicates(obj: Any) -> Iterator[Neighbour]:
    """What stands beside its linked duplicates, moved to stand beside it. Each arrangement comes once."""
    if obj.data.users < 2:
        return
    seen, models = set(), dict[Any, Any]()
    for duplicate in sorted(cached(_open_users)[obj.data], key=lambda each: each != obj):
        if not np.linalg.det(world_matrix(duplicate)):
            continue
        to_local = np.linalg.inv(world_matrix(duplicate))
        for other in _near(duplicate):
            relative = to_local @ world_matrix(other)
            if (key := (other.data, *relative.round(4).ravel().tolist())) in seen:
                continue
            seen.add(key)
            if duplicate != obj and (found := _cached_neighbour(models.setdefault(other.data, other))):
                yield found.moved(world_matrix(obj) @ relative)
        if len(seen) > _MOST_ARRANGEMENTS:
            return


def _open_users() -> dict[Any, list[Any]]:
    users: dict[Any, list[Any]] = {}
    for obj in cached(_open_meshes)[0]:
        users.setdefault(obj.data, []).append(obj)
    return users


def _cached_neighbour(obj: Any) -> Neighbour | None:
    return cached(partial(_neighbour, obj), ("neighbour", obj))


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
