"""Simplify."""

import bpy

from ....core.jobs import Job
from ....core.mesh import Mesh, SimplifySettings
from ....core.mesh.simplification.simplifier import Context
from ....core.mesh.simplification.simplify import BOX, Simplified, share_budget, simplify_job
from ...blender.links import notify
from ...blender.objects import mesh_of
from ...blender.placement import bones_of, scale_matrix
from ...recipes.budgets import Part, build_with_budget, in_triangles
from ...recipes.neighbours import surroundings_of
from ...recipes.plan import Subject
from ...recipes.step import Step
from ...recipes.tool import Objects, Outcome


def context_of(obj: bpy.types.Object) -> Context:
    return Context(bones_of(obj), scale_matrix(obj), surroundings_of(obj))


def context_signature(obj: bpy.types.Object, settings: SimplifySettings) -> object:
    return sorted(bones_of(obj)), scale_matrix(obj) if settings.target == "TOLERANCE" else None


def tell_of(obj: bpy.types.Object, made: Simplified, remedy: str = "") -> None:
    """One warning serves all the boxes of a scene."""
    if made.is_floored:
        notify(f"Each object keeps at least {BOX} triangles{remedy}")
    for warning in made.warnings:
        notify(f"'{obj.name}' {warning}")


class Simplify(Step[SimplifySettings, Context, Simplified]):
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
    ) -> Job[tuple[Mesh, Simplified]]:
        made = yield from simplify_job(mesh, settings, inputs)
        return made.mesh, made

    def write(self, obj: bpy.types.Object, settings: SimplifySettings, extras: Simplified) -> None:
        tell_of(obj, extras, ": give Triangles to get fewer")

    def run(self, objects: Objects, settings: SimplifySettings, limit: float) -> Job[Outcome]:
        def divide(parts: list[Part]) -> Job[list[int]]:
            return share_budget([part[1:] for part in parts], settings)

        if settings.target == "TRIANGLES" and len(objects) > 1:
            return (yield from build_with_budget(self, objects, settings, limit, divide))
        return in_triangles((yield from super().run(objects, settings, limit)), objects)
