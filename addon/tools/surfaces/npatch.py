"""N-Patch."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ....core.jobs import Job, portion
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
from ...recipes.build import build, read_orders
from ...recipes.neighbours import surroundings_of
from ...recipes.plan import Subject
from ...recipes.step import Step
from ...recipes.storage import StoredStep, kind_of, original_of
from ...recipes.tool import Objects, Outcome, counted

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
        shares = yield from portion(
            self._shares(objects, settings, limit), 0, split := 0.5 * (len(objects) > 1)
        )

        def steps_for(subject: Subject) -> list[StoredStep]:
            return self.added_to(subject, replace(settings, triangles=shares[subject.obj]))

        outcome = yield from portion(build(objects, steps_for, limit, as_seen=True), split, 1)
        made = sum(len(data.loops) - 2 * len(data.polygons) for data in map(mesh_of, objects))
        unspent = ["The rest of the budget is not needed: the faces are flat, or at Max Segments"]
        return Outcome(
            f"{made:,} triangles on {counted(len(objects), 'object')}",
            [*outcome.warnings, *unspent * (made < _SPENT * settings.triangles)],
        )

    def _shares(self, objects: Objects, settings: NPatchSettings, limit: float) -> Job[dict[Any, int]]:
        """Each object's part of the budget. Its recipe stores that, so that it can be rebuilt alone."""
        orders = yield from read_orders(objects, lambda s: self.added_to(s, settings), limit, as_seen=True)
        parts = []
        for sharers, plan in orders:
            place = max(number for number, step in enumerate(plan.steps) if step.tool is self)
            mesh = yield from portion(plan.mesh_before(place, limit), 0, 0)
            placement, surroundings = plan.inputs[place]
            parts.append(Claim(plan.name, mesh, placement, surroundings, len(sharers)))
        shares = yield from share_budget(parts, settings, limit)
        return {obj: share for (sharers, _), share in zip(orders, shares, strict=True) for obj in sharers}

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
