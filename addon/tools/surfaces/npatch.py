"""N-Patch."""

from collections.abc import Sequence
from dataclasses import replace

import bpy
import numpy as np

from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.mesh.subdivision import cell_counts
from ....core.space import Placement
from ....core.surfaces import NPatchSettings
from ....core.surfaces.npatch import npatch_job
from ... import catalogue
from ...blender import objects as scene
from ...blender.mesh_read import read_face_offsets
from ...recipes.refiner import Refiner
from ...recipes.storage import original_of
from ...recipes.tool import Objects


class NPatch(Refiner[NPatchSettings]):
    entry = catalogue.NPATCH

    def poll(self, objects: Objects) -> str:
        meshes = (obj.data for obj in objects if isinstance(obj.data, bpy.types.Mesh))
        has_faces = any(data.is_editmode or len(data.polygons) for data in meshes)
        return super().poll(objects) or ("" if has_faces else "Select a mesh that has faces")

    def estimate(self, objects: Objects, settings: NPatchSettings) -> int | None:
        originals = {original_of(obj) for obj in objects}
        if settings.detail != "UNIFORM" or any(data.is_editmode for data in originals):
            return None
        sizes = (np.diff(read_face_offsets(data)) for data in originals)
        return sum(int(cell_counts(size, settings.segments, settings.segments).sum()) for size in sizes)

    def remedy(self, settings: NPatchSettings) -> str:
        return f"{settings.remedy}, or {super().remedy(settings)}"

    def read(self, obj: bpy.types.Object, settings: NPatchSettings) -> Placement:
        placement = scene.placement_for(obj, settings)
        return replace(placement, mirrors=scene.mirror_planes(obj), shading_angle=scene.shading_angle(obj))

    def sources(self, obj: bpy.types.Object, settings: NPatchSettings) -> Sequence[bpy.types.ID]:
        planes = (modifier.mirror_object for modifier in scene.mirror_modifiers(obj))
        return *filter(None, planes), *scene.camera_sources(settings)

    def compute(
        self, mesh: Mesh, settings: NPatchSettings, surroundings: Placement, limit: float
    ) -> Job[Mesh]:
        return npatch_job(mesh, settings, surroundings, limit)


NPATCH = NPatch()
