"""One number of triangles for several objects. Each recipe stores its own share, and so stands alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ...core.jobs import Job, portion
from ...core.mesh import Mesh
from ..blender.objects import mesh_of, triangle_count
from .build import build, read_orders
from .plan import Subject, assume_inputs
from .step import Step
from .storage import StoredStep
from .tool import Objects, Outcome, counted

Part = tuple[str, Mesh, Any, int]
"""An object's name, the mesh and the inputs that the step is given, and how many objects share those."""


def build_with_budget(
    tool: Step[Any, Any, Any],
    objects: Objects,
    settings: Any,
    limit: float,
    divide: Callable[[list[Part]], Job[list[int]]],
) -> Job[Outcome]:
    """Add a step to each object, with the part of `settings.triangles` that `divide` gives it.

    The step goes on with the inputs that `divide` had, so it finds in them whatever that worked out.
    """
    orders = yield from read_orders(objects, lambda s: tool.added_to(s, settings), limit, as_seen=True)
    parts = []
    for sharers, plan in orders:
        place = _place(tool, plan.steps)
        mesh = yield from portion(plan.mesh_before(place, limit), 0, 0)
        parts.append((plan.name, mesh, plan.inputs[place], len(sharers)))
    counts = yield from portion(divide(parts), 0, split := 0.5 * (len(parts) > 1))
    shares = {
        obj: (replace(settings, triangles=max(count, 1)), inputs)
        for (sharers, _), (_, _, inputs, _), count in zip(orders, parts, counts, strict=True)
        for obj in sharers
    }

    def steps_for(subject: Subject) -> list[StoredStep]:
        share, inputs = shares[subject.obj]
        steps = tool.added_to(subject, share)
        assume_inputs(subject, steps, _place(tool, steps), inputs)
        return steps

    job = build(objects, steps_for, limit, as_seen=True)
    return in_triangles((yield from portion(job, split, 1)), objects)


def _place(tool: Step[Any, Any, Any], steps: Sequence[StoredStep]) -> int:
    return max(number for number, step in enumerate(steps) if step.tool is tool)


def total_triangles(objects: Objects) -> int:
    return sum(triangle_count(mesh_of(obj)) for obj in objects)


def in_triangles(outcome: Outcome, objects: Objects) -> Outcome:
    return replace(
        outcome,
        summary=f"{counted(total_triangles(objects), 'triangle')} on {counted(len(objects), 'object')}",
    )
