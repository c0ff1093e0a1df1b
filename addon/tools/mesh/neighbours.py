"""Reading what stands in and about the meshes that are inspected or repaired."""

from functools import cache, partial

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.mesh.health.surroundings import ScenePoints, Surroundings
from ....core.vectors import transformed
from ...blender.mesh_read import read_mesh
from ...blender.objects import mesh_of
from ...blender.placement import mirror_planes, world_matrix
from ...recipes.tool import Objects


class SceneReader:
    """The scene is read once for all the targets, and only if one of them asks."""

    def __init__(self, targets: Objects) -> None:
        self._numbers = {obj: number for number, obj in enumerate(targets)}
        self._points = cache(partial(_read, list(self._numbers)))

    def around(self, obj: bpy.types.Object) -> Surroundings:
        data, units = mesh_of(obj), bpy.context.scene.unit_settings
        return Surroundings(
            *(world_matrix(obj), self._points, self._numbers[obj], mirror_planes(obj)),
            unit_length=1.0 if units.system == "NONE" else units.scale_length,
            is_bare=not (
                data.uv_layers or data.color_attributes or any(s.material for s in obj.material_slots)
            ),
        )


def _read(targets: Objects) -> ScenePoints:
    """The targets in order, and then the visible meshes, cameras and lamps that are near them."""
    chosen, kinds = set(targets), ("MESH", "CAMERA", "LIGHT")
    others = [
        obj
        for obj in bpy.context.scene.objects
        if obj.type in kinds and obj not in chosen and obj.visible_get()
    ]
    corners = np.concatenate([_corners(obj) for obj in targets])
    low, high = corners.min(axis=0), corners.max(axis=0)
    margin = 1e-3 * (high - low).max()
    boxes = ((obj, _corners(obj)) for obj in others)
    near = [
        obj
        for obj, box in boxes
        if ((box.max(axis=0) >= low - margin) & (box.min(axis=0) <= high + margin)).all()
    ]
    return ScenePoints([_points(obj) for obj in (*targets, *near)] if near or len(targets) > 1 else ())


def _corners(obj: bpy.types.Object) -> Floats:
    return transformed(np.array(obj.bound_box), np.array(obj.matrix_world))


def _points(obj: bpy.types.Object) -> Floats:
    local = read_mesh(mesh_of(obj), layers=False).positions if obj.type == "MESH" else np.zeros((1, 3))
    return transformed(local, np.array(obj.matrix_world))
