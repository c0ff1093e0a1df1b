"""Makers whose result stands in for any number of objects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy

from ...core.errors import InputError
from ...core.jobs import Job, portion
from ..blender.animation import dependencies
from ..blender.evaluated import DRAWABLE
from ..blender.objects import find_collection
from ..blender.scratch import release
from ..catalogue.shared import Gathered
from .build import build
from .maker import Maker, set_aside
from .storage import Step, stored, subject_of
from .tool import Objects, Outcome, S


def members_of(settings: Gathered, result: bpy.types.Object | None = None) -> list[bpy.types.Object]:
    members = (
        [obj for obj in find_collection(settings.sources).all_objects if obj.users_scene]
        if settings.sources
        else []
    )
    if not members:
        raise InputError("Its sources are gone: choose others in the recipe, or Apply it to keep the result")
    if result and result in dependencies(members):
        raise InputError(f"'{result.name}' is among its own sources: break that cycle")
    return members


class Gatherer(Maker[S]):
    """For a first build, `compute` is given the objects as its surroundings."""

    suffix: str

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """A result stands for itself, so a second call changes it."""
        selected = list(dict.fromkeys(map(subject_of, selected)))
        own = [obj for obj in selected if self.settings_of(obj)]
        others = [
            obj for obj in selected if obj not in own and (obj.type in DRAWABLE or obj.instance_collection)
        ]
        return [active] if active in own else others or own[:1]

    def poll(self, objects: Objects) -> str:
        """Sources are only read, so they can come from a library."""
        return "" if objects and not self.settings_of(objects[0]) else super().poll(objects)

    def sources(self, obj: bpy.types.Object, settings: Any) -> Sequence[bpy.types.ID]:
        members = members_of(settings)
        return [
            find_collection(settings.sources),
            *members,
            *(s.material for m in members for s in m.material_slots if s.material),
        ]

    def run(self, objects: Objects, settings: Any, limit: float) -> Job[Outcome]:
        if own := self.settings_of(objects[0]):
            return (
                yield from build(
                    [(objects[0], [Step(self, replace(settings, sources=settings.sources or own.sources))])],
                    limit,
                )
            )
        result = yield from portion(
            self.compute(None, settings, None if settings.sources else list(objects), limit), 0, 0.99
        )
        yield 1.0
        name = f"{objects[0].name} {self.suffix}"
        if not settings.sources:  # The collection is in no scene. It only lists them for the recipe.
            listed = bpy.data.collections.new(f"{name} Sources")
            for obj in objects:
                listed.objects.link(obj)
            settings = replace(settings, sources=listed.name)
        return Outcome(self.describe(self.add(name, settings, result, objects[0])))

    def equip(self, obj: bpy.types.Object, settings: Any, result: Any) -> None:
        for member in members_of(settings):
            set_aside(member, True)

    def strip(self, obj: bpy.types.Object) -> None:
        holder = getattr(stored(obj).steps[0], self.name)
        listed, holder.sources = holder.sources, None
        others = filter(None, map(self.settings_of, bpy.data.objects))
        if listed and not any(other.sources == listed.name for other in others):
            for member in list(listed.all_objects):
                set_aside(member, False)
        release(listed)

    def origin_of(self, obj: bpy.types.Object) -> bpy.types.Object | None:
        name = self.settings_of(obj).sources
        return next(iter(find_collection(name).all_objects), None) if name else None
