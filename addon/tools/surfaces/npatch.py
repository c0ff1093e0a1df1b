"""N-Patch."""

from collections.abc import Iterable
from dataclasses import replace

import bpy
import numpy as np

from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.mesh.neighbours import Surroundings
from ....core.mesh.subdivision import cell_counts
from ....core.space import Placement
from ....core.surfaces import NPatchSettings
from ....core.surfaces.budgets import Claim, share_budget
from ....core.surfaces.npatch import npatch_job
from ...blender.mesh_read import read_face_offsets
from ...blender.objects import mesh_of
from ...blender.placement import camera_sources, mirror_modifiers, placement_for, with_modifiers
from ...recipes.budgets import Part, build_with_budget, total_triangles
from ...recipes.neighbours import surroundings_of
from ...recipes.plan import Subject
from ...recipes.step import Step
from ...recipes.storage import kind_of, original_of
from ...recipes.tool import Objects, Outcome

_Inputs = tuple[Placement, Surroundings]
_SPENT = 0.98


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

    def run(self, objects: Objects, settings: NPatchSettings, limit: float) -> Job[Outcome]:
        if settings.detail != "BUDGET":
            return (yield from super().run(objects, settings, limit))

        def divide(parts: list[Part]) -> Job[list[int]]:
            claims = [
                Claim(name, mesh, place, around, copies) for name, mesh, (place, around), copies in parts
            ]
            return share_budget(claims, settings, limit)

        outcome = yield from build_with_budget(self, objects, settings, limit, divide)
        if total_triangles(objects) >= _SPENT * settings.triangles:
            return outcome
        unspent = "The rest of the budget is not needed: the faces are flat, or at Max Segments"
        return replace(outcome, warnings=[*outcome.warnings, unspent])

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
