"""The one model of a step. `plan` reads and computes it, and `build` gives the result to Blender."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.jobs import Job
from ...core.limits import check_size
from ...core.mesh import Mesh
from ..blender.read_cache import cached
from .build import build
from .lods import with_their_levels
from .plan import Subject
from .storage import StoredStep, subject_of, takes_steps
from .tool import Objects, Outcome, S, Tool

Inputs = TypeVar("Inputs")
"""What a step reads from the scene, as plain values."""
Extras = TypeVar("Extras")
"""What it computes besides a mesh, such as an image's pixels."""

_LEAST_BYTES_A_FACE = 46
"""A bare triangle's share of positions, edges, corners and offsets."""


class Step(Tool[S], Generic[S, Inputs, Extras]):
    """A tool that a recipe can replay. As it stands, a call adds it to the selected meshes' recipes."""

    keeps_geometry = False
    """Whether it only adds layers and materials, so that a plain edit can go beneath it."""
    reduces = False
    """Whether it takes detail away, so that the mesh before it is the finer one."""
    covers_materials = False
    """Whether it puts one material in place of all the slots, by `slots.cover`."""
    replays_earlier = False
    """Whether its inputs include the earlier steps, so that it needs no mesh and gives their extras too."""
    reaches_levels = False
    """Whether all of an object's levels of detail have this step, with the same settings."""
    is_local = False
    """Whether it only moves the vertices near an object that the user drags, so that Live previews it."""

    def dependencies(self, obj: bpy.types.Object, settings: S) -> Iterable[bpy.types.ID | None]:
        """The data-blocks for Live to watch, besides the object and those that the settings name."""
        return ()

    def signature(self, subject: Subject, settings: S) -> object:
        """Plain values that change whenever the inputs do. Override it if `read` is slow."""
        return cached(lambda: self.read(subject, settings, np.inf), (subject, self, settings))

    @abstractmethod
    def read(self, subject: Subject, settings: S, limit: float) -> Inputs | Job[Inputs]:
        """The only place that reads the scene. A job must hold none of Blender's data across a yield."""

    @abstractmethod
    def compute(
        self, mesh: Mesh, settings: S, inputs: Inputs, limit: float
    ) -> Job[Mesh | tuple[Mesh, Extras]]:
        """The step itself, on the mesh that the earlier ones made. It must not read the scene.

        Only a material may be looked up, by its name, to be read or baked on that mesh.
        """

    def is_slow(self, settings: S) -> bool:
        """Whether its mesh is worth the memory to keep, so that changing a later step does not repeat it."""
        return False

    def draft(self, mesh: Mesh, settings: S, inputs: Inputs) -> Job[Mesh]:
        """For a step that `is_local`: nearly the mesh that `compute` gives, and sooner."""
        raise NotImplementedError

    def bakes_detail(self, settings: S) -> bool:
        """Whether it is given the coarser of the earlier steps' meshes, to bake the finer onto."""
        return False

    def with_detail(self, inputs: Inputs, detail: Mesh) -> Inputs:
        """For a step that `bakes_detail`: its inputs, given the finer mesh."""
        return inputs

    def informed(self, inputs: Inputs, earlier: Sequence[Any]) -> Inputs:
        """Its inputs, given the extras of the earlier steps, which were not yet in the scene to be read."""
        return inputs

    def picture(self, extras: Extras) -> Floats | None:
        """The (rows, columns, 3 or 4) linear pixels that `write` is to put in the object's material."""
        return None

    def earlier_extras(self, extras: Extras) -> list[Any]:
        """For a step that `replays_earlier`: theirs, in order."""
        return []

    def hides(self, obj: bpy.types.Object, settings: Any) -> Iterable[bpy.types.Object]:
        """The sources that would cover the result, and so are left out of renders while it exists."""
        return ()

    def partners(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        """The other objects that have this step with the same settings, and must be built when it is."""
        return []

    def is_left_behind(self, obj: bpy.types.Object) -> bool:
        """Whether a partner's build has changed what they share."""
        return False

    def attach(self, obj: bpy.types.Object, settings: S, extras: Extras | None) -> S | None:
        """Create and link the data-blocks that `write` fills, by the rules of `blender.links`.

        It runs before every write, and with no extras when a setting changes. It may return amended settings.
        """
        return None

    def write(self, obj: bpy.types.Object, settings: S, extras: Extras) -> None:
        """Give the object, whose mesh has just been written, the extras. It must change no link."""

    def mute(self, obj: bpy.types.Object) -> None:
        """Stop showing the extras, but keep them. It must change no link."""

    def withdraw(self, obj: bpy.types.Object) -> None:
        """In place of `attach` while the step is muted, if muting does have to change a link."""

    def blocks(self, obj: bpy.types.Object) -> Iterable[bpy.types.ID | None]:
        """Those that `write` fills."""
        return ()

    def remove(self, obj: bpy.types.Object) -> None:
        """Take back what was attached. The stored recipe no longer has the step."""

    def release(self, obj: bpy.types.Object) -> None:
        """Make what was attached the user's own, because the step is being applied."""

    def with_preset(self, stored: Any) -> S:
        """The settings of a stored step whose preset has just been changed, if that fills in the others."""
        return self.settings_for((), {"preset": stored.preset})

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return list(dict.fromkeys(map(subject_of, filter(takes_steps, selected))))

    def run(self, objects: Objects, settings: S, limit: float) -> Job[Outcome]:
        objects = with_their_levels(objects) if self.reaches_levels else objects
        if len(objects) > 1 and (faces := self.estimate(objects, settings)):
            check_size(faces * _LEAST_BYTES_A_FACE, limit, f"{faces:,} faces", self.remedy(settings))
        return build(objects, lambda subject: self.added_to(subject, settings), limit, as_seen=True)

    def remedy(self, settings: S) -> str:
        """How to ask for a smaller result."""
        return "select fewer objects"

    def replaces(self, step: StoredStep, settings: S) -> bool:
        """A second call changes the step that the first made."""
        return step.tool is self

    def added_to(self, subject: Subject, settings: S) -> list[StoredStep]:
        """The subject's steps with this one among them."""
        steps = subject.steps
        place = max((n for n, step in enumerate(steps) if self.replaces(step, settings)), default=len(steps))
        return [*steps[:place], StoredStep(self, settings), *steps[place + 1 :]]
