"""Steps that bake several objects into one atlas. Those that give the same name for it are partners."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

import bpy

from ..blender.objects import is_editable
from ..blender.read_cache import cached
from .partners import planned
from .plan import Subject
from .step import Extras, Inputs, Step
from .storage import StoredStep, original_of, peek, read_steps, recipe_of
from .tool import Objects, S
from .user_edits import UserEdits


@dataclass(frozen=True)
class Member:
    """One object of an atlas, as its bake step sees it."""

    subject: Subject
    step: StoredStep

    @classmethod
    def of(cls, obj: Any, is_bake: Callable[[StoredStep], bool], follows_edits: bool) -> "Member | None":
        """An object as it is about to be built, if it has such a step in effect."""

        def read() -> Member | None:
            subject, steps = planned().get(obj) or (None, read_steps(obj))
            place = next((place for place, step in enumerate(steps) if is_bake(step)), None)
            if place is None or steps[place].mute:
                return None
            plain = Subject.of(obj, is_quick=True) if follows_edits and not subject else None
            return cls(
                (subject or plain or Subject(obj, original_of(obj))).before(place, steps), steps[place]
            )

        return cached(read, ("as member", obj, is_bake, follows_edits))

    @property
    def steps(self) -> list[StoredStep]:
        """The earlier ones, which may need to know that another follows."""
        return [*self.subject.steps, replace(self.step, mute=True)]


class AtlasStep(Step[S, Inputs, Extras]):
    """Its settings have an `atlas`. An object with no name there is on its own."""

    atlas_name = "Atlas"
    """What a new one is called."""

    def is_bake(self, step: StoredStep) -> bool:
        """Whether a step is the one that puts its object in an atlas."""
        return step.tool is self

    def atlas_of(self, obj: bpy.types.Object) -> str | None:
        """None if it lacks this step."""
        step = (peek(obj, "steps") or {}).get(self.name)
        return getattr(step, self.name).atlas if step else None

    def of_atlas(self, atlas: str | None) -> list[bpy.types.Object]:
        """By their stored steps, muted or not."""

        def read() -> list[bpy.types.Object]:
            objects = bpy.context.scene.objects if atlas else ()
            return [
                obj for obj in objects if self.atlas_of(obj) == atlas and recipe_of(obj) and is_editable(obj)
            ]

        return cached(read, ("atlas", self, atlas))

    def atlas_for(self, objects: Objects) -> str:
        """The one that they are in already, or else a new name."""
        known = {atlas for obj in objects if (atlas := self.atlas_of(obj))}
        if len(known) == 1:
            return known.pop()
        taken = {self.atlas_of(obj) for obj in bpy.data.objects if obj not in objects}
        names = chain([self.atlas_name], (f"{self.atlas_name} {n}" for n in count(2)))
        return next(name for name in names if name not in taken)

    def partners(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        return [other for other in self.of_atlas(self.atlas_of(obj)) if other != obj]

    def is_first(self, obj: bpy.types.Object) -> bool:
        """A block notes one object's build, so the first of the partners answers for what they share."""
        return all(obj.name < partner.name for partner in self.partners(obj))

    def members(self, subject: Subject, settings: Any, follows_edits: bool) -> tuple[list[Member], Member]:
        """Those of the subject's atlas by name, and the subject's own."""
        own = Member.of(subject.obj, self.is_bake, follows_edits) if subject.obj in planned() else None
        # The subject's original has followed its edits already.
        own = own or Member(replace(subject, edits=UserEdits()), StoredStep(self, settings))
        found = {subject.obj: own}
        for obj in (*self.of_atlas(settings.atlas), *planned()) if settings.atlas else ():
            member = obj not in found and Member.of(obj, self.is_bake, follows_edits)
            if member and member.step.settings.atlas == settings.atlas:
                found[obj] = member
        return sorted(found.values(), key=lambda member: member.subject.obj.name), own

    def users(self, obj: bpy.types.Object, members: Sequence[Member]) -> set[int]:
        """The `session_uid` of each object that may ask for the same bake."""
        objects = *(member.subject.obj for member in members), *self.partners(obj), *planned()
        return {each.session_uid for each in objects}
