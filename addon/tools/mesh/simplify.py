"""Simplify."""

from dataclasses import replace

import bpy

from ....core.jobs import Job, portion
from ....core.mesh import Mesh, SimplifySettings
from ....core.mesh.simplification.simplifier import Context
from ....core.mesh.simplification.simplify import share_budget, simplify_job
from ...blender.links import notify
from ...blender.objects import mesh_of, triangle_count
from ...blender.placement import bones_of, scale_matrix
from ...recipes.build import build, read_orders
from ...recipes.neighbours import surroundings_of
from ...recipes.plan import Subject
from ...recipes.step import Step
from ...recipes.storage import StoredStep
from ...recipes.tool import Objects, Outcome, counted


def context_of(obj: bpy.types.Object) -> Context:
    return Context(bones_of(obj), scale_matrix(obj), surroundings_of(obj))


def context_signature(obj: bpy.types.Object, settings: SimplifySettings) -> object:
    return sorted(bones_of(obj)), scale_matrix(obj) if settings.target == "TOLERANCE" else None


class Simplify(Step[SimplifySettings, Context, str]):
    reduces = True

    def poll(self, objects: Objects) -> str:
        has_faces = any(mesh_of(obj).is_editmode or len(mesh_of(obj).polygons) for obj in objects)
        return super().poll(objects) or ("" if has_faces else "Select a mesh that has faces")

    def remedy(self, settings: SimplifySettings) -> str:
        return f"lower Ratio, or {super().remedy(settings)}"

    def signature(self, subject: Subject, settings: SimplifySettings) -> object:
        return context_signature(subject.obj, settings)

    def read(self, subject: Subject, settings: SimplifySettings, limit: float) -> Context:
        return context_of(subject.obj)

    def compute(
        self, mesh: Mesh, settings: SimplifySettings, inputs: Context, limit: float
    ) -> Job[tuple[Mesh, str]]:
        return simplify_job(mesh, settings, inputs)

    def write(self, obj: bpy.types.Object, settings: SimplifySettings, extras: str) -> None:
        if extras:
            notify(f"'{obj.name}' {extras}")

    def run(self, objects: Objects, settings: SimplifySettings, limit: float) -> Job[Outcome]:
        shares, start = dict.fromkeys(objects, settings), 0.0
        if settings.target == "TRIANGLES" and len(objects) > 1:
            shares = yield from portion(self._shares(objects, settings, limit), 0, start := 0.4)
        job = build(objects, lambda subject: self.added_to(subject, shares[subject.obj]), limit, as_seen=True)
        outcome = yield from portion(job, start, 1)
        total = sum(triangle_count(mesh_of(obj)) for obj in objects)
        return replace(outcome, summary=f"{counted(total, 'triangle')} on {counted(len(objects), 'object')}")

    def _shares(
        self, objects: Objects, settings: SimplifySettings, limit: float
    ) -> Job[dict[bpy.types.Object, SimplifySettings]]:
        """Each object's recipe stores its own share of the budget, and so stands alone."""

        def up_to_this(subject: Subject) -> list[StoredStep]:
            steps = self.added_to(subject, settings)
            return steps[: 1 + max(n for n, step in enumerate(steps) if step.tool is self)]

        orders = yield from read_orders(objects, up_to_this, limit, as_seen=True)
        contexts = [plan.inputs.pop(len(plan.steps) - 1) for _, plan in orders]
        parts = []
        for (sharers, plan), context in zip(orders, contexts, strict=True):
            parts.append(((yield from portion(plan.replayed(limit), 0, 0)), context, len(sharers)))
        counts = yield from share_budget(parts, settings)
        return {
            obj: replace(settings, triangles=max(count, 1))
            for (sharers, _), count in zip(orders, counts, strict=True)
            for obj in sharers
        }
