"""Reading what stands in and about the meshes that are inspected or repaired."""

from functools import cache, partial

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.mesh.health.surroundings import ScenePoints, Surroundings
from ....core.space.boxes import box_round, meeting
from ....core.vectors import transformed
from ...blender.mesh_read import read_mesh
from ...blender.objects import mesh_of
from ...blender.placement import mirror_planes, world_boxes, world_matrix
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
    objects, boxes, chosen = list(bpy.data.objects), world_boxes(bpy.data.objects), set(targets)
    box = box_round(boxes[[obj in chosen for obj in objects]].reshape(-1, 3))
    others = (objects[number] for number in meeting(boxes, box) if objects[number] not in chosen)
    near = [obj for obj in others if obj.type in ("MESH", "CAMERA", "LIGHT") and obj.visible_get()]
    return ScenePoints([_points(obj) for obj in (*targets, *near)] if near or len(targets) > 1 else ())


def _points(obj: bpy.types.Object) -> Floats:
    local = read_mesh(mesh_of(obj), layers=False).positions if obj.type == "MESH" else np.zeros((1, 3))
    return transformed(local, np.array(obj.matrix_world))
