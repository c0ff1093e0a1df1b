"""Which objects are levels of detail of one another, and keeping their light and textures alike."""

import re
from collections.abc import Iterator
from typing import Any

import bpy

from ..catalogue import STEPS
from .storage import quietly, recipe_of, stored
from .tool import Objects, tool_for

SUFFIX = re.compile(r"_LOD(\d+)(\.\d+)?$")
_ANY_LEVEL = re.compile(r"[_. ]lod_?\d+", re.IGNORECASE)
"""As game engines' assets have it, whoever made them. `SUFFIX` is how Facetry names its own."""


def without_level(name: str) -> str:
    return _ANY_LEVEL.sub("", name)


def finest_of(obj: bpy.types.Object) -> bpy.types.Object:
    """Level 0 of the object's chain of levels of detail, or else the object.

    A duplicate of a level points to level 0 as well, and only its name tells it apart.
    """
    finest = recipe_of(obj) and stored(obj).finest
    if not (recipe_of(finest) and finest.users_collection and (own := SUFFIX.search(obj.name))):
        return obj
    return finest if finest.name.endswith(own[2] or "") else obj


def with_their_levels(objects: Objects) -> list[bpy.types.Object]:
    """The objects, and then the other levels of detail of each."""
    chains = {finest_of(obj) for obj in objects if recipe_of(obj)}
    others = (
        obj for obj in (bpy.data.objects if chains else ()) if recipe_of(obj) and finest_of(obj) in chains
    )
    return list(dict.fromkeys([*objects, *(obj for obj in others if obj.users_collection)]))


def other_levels(obj: bpy.types.Object) -> list[bpy.types.Object]:
    return with_their_levels([obj])[1:]


def counterparts(obj: bpy.types.Object, index: int) -> Iterator[tuple[bpy.types.Object, int]]:
    """The other levels that share this step of the object's, each with the step's place in its recipe."""
    steps = stored(obj).steps
    name = steps[index].tool
    rank = steps.keys()[:index].count(name)
    for level in other_levels(obj) if name in STEPS and tool_for(STEPS[name]).reaches_levels else ():
        places = [place for place, step in enumerate(stored(level).steps) if step.tool == name]
        if rank < len(places):
            yield level, places[rank]


def pass_on(holder: Any) -> Iterator[bpy.types.Object]:
    """Give a stored step, or its settings, to its counterparts, and yield the levels that have changed."""
    for index, step in enumerate(stored(holder.id_data).steps):
        own = getattr(step, step.tool, None)
        for level, place in counterparts(holder.id_data, index) if holder in (step, own) else ():
            theirs = stored(level).steps[place]
            with quietly():
                theirs.mute = step.mute
                for described in STEPS[step.tool].settings.describe():
                    setattr(getattr(theirs, step.tool), described.name, getattr(own, described.name))
            yield level
