"""Tools that refine an object's own mesh, as a step of its recipe."""

import bpy

from ...core.jobs import Job
from ...core.limits import check_size
from .build import build
from .lods import with_their_levels
from .storage import Step, read_steps, subject_of
from .tool import Objects, Outcome, S, StepTool

_LEAST_BYTES_A_FACE = 46
"""A bare triangle's share of positions, edges, corners and offsets."""


class Refiner(StepTool[S]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """A cage or a sketch stands for the object that it shapes, whose recipe the panel shows."""
        return list(dict.fromkeys(subject_of(obj) for obj in super().targets(selected, active)))

    def run(self, objects: Objects, settings: S, limit: float) -> Job[Outcome]:
        objects = with_their_levels(objects) if self.reaches_levels else objects
        if len(objects) > 1 and (faces := self.estimate(objects, settings)):
            check_size(faces * _LEAST_BYTES_A_FACE, limit, f"{faces:,} faces", self.remedy(settings))
        return build([(obj, self.steps_for(obj, settings)) for obj in objects], limit)

    def remedy(self, settings: S) -> str:
        """How to ask for a smaller result."""
        return "select fewer objects"

    def step_of(self, obj: bpy.types.Object) -> Step | None:
        return next((step for step in reversed(read_steps(obj)) if step.tool is self), None)

    def place_in(self, steps: list[Step], settings: S) -> int:
        """A second call changes the step that the first made."""
        return max((number for number, step in enumerate(steps) if step.tool is self), default=len(steps))

    def steps_for(self, obj: bpy.types.Object, settings: S) -> list[Step]:
        """The object's steps with this one among them."""
        steps = read_steps(obj)
        place = self.place_in(steps, settings)
        return [*steps[:place], Step(self, settings), *steps[place + 1 :]]
