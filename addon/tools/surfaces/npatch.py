"""N-Patch."""

from collections.abc import Iterable

import bpy
import numpy as np

from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.mesh.neighbours import Surroundings
from ....core.mesh.subdivision import cell_counts
from ....core.space import Placement
from ....core.surfaces import NPatchSettings
from ....core.surfaces.npatch import npatch_job
from ...blender.mesh_read import read_face_offsets
from ...blender.objects import mesh_of
from ...blender.placement import camera_sources, mirror_modifiers, placement_for, with_modifiers
from ...recipes.neighbours import surroundings_of
from ...recipes.plan import Subject
from ...recipes.step import Step
from ...recipes.storage import kind_of, original_of
from ...recipes.tool import Objects

_Inputs = tuple[Placement, Surroundings]


class NPatch(Step[NPatchSettings, _Inputs, None]):
    def poll(self, objects: Objects) -> str:
        meshes = (obj.data for obj in objects if isinstance(obj.data, bpy.types.Mesh))
        has_faces = any(data.is_editmode or len(data.polygons) for data in meshes)
        return super().poll(objects) or ("" if has_faces else "Select a mesh that has faces")

    def estimate(self, objects: Objects, settings: NPatchSettings) -> int | None:
        originals = {original_of(obj) or mesh_of(obj) for obj in objects}
        if (
            settings.detail != "UNIFORM"
            or any(data.is_editmode for data in originals)
            or any(map(kind_of, objects))
        ):
            return None
        sizes = (np.diff(read_face_offsets(data)) for data in originals)
        return sum(int(cell_counts(size, settings.segments, settings.segments).sum()) for size in sizes)

    def remedy(self, settings: NPatchSettings) -> str:
        return f"{settings.remedy}, or {super().remedy(settings)}"

    def dependencies(self, obj: bpy.types.Object, settings: NPatchSettings) -> Iterable[bpy.types.ID | None]:
        return *(modifier.mirror_object for modifier in mirror_modifiers(obj)), *camera_sources(settings)

    def signature(self, subject: Subject, settings: NPatchSettings) -> Placement:
        return with_modifiers(placement_for(subject.obj, settings), subject.obj)

    def read(self, subject: Subject, settings: NPatchSettings, limit: float) -> _Inputs:
        return self.signature(subject, settings), surroundings_of(subject.obj)

    def compute(self, mesh: Mesh, settings: NPatchSettings, inputs: _Inputs, limit: float) -> Job[Mesh]:
        placement, surroundings = inputs
        return npatch_job(mesh, settings, placement, limit, surroundings)
