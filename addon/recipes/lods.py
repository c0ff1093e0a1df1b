"""Which objects are levels of detail of one another, and keeping their light and textures alike."""

import re
from collections.abc import Iterator
from typing import Any

import bpy

from ..catalogue import LEVEL, STEPS
from .storage import copy_settings, peek, quietly, recipe_of, stored
from .tool import Objects, tool_for

SUFFIX = re.compile(r"_LOD(\d+)(\.\d+)?$")
_ANY_LEVEL = re.compile(r"[_. ]lod_?\d+", re.IGNORECASE)
"""As game engines' assets have it, whoever made them. `SUFFIX` is how Facetry names its own."""
_MOST_LEVELS = 8
_FBX_TYPE, _GROUP = "fbx_type", "LodGroup"
"""The property from which Blender's FBX exporter takes an empty's kind."""


def without_level(name: str) -> str:
    return _ANY_LEVEL.sub("", name)


def finest_of(obj: bpy.types.Object) -> bpy.types.Object:
    """Level 0 of the object's chain of levels of detail, or else the object.

    A duplicate of a level points to level 0 as well, and only its name tells it apart.
    """
    finest = recipe_of(obj) and stored(obj).finest
    own = finest and finest.users_collection and SUFFIX.search(obj.name)
    return finest if own and finest.name.endswith(own[2] or "") else obj


def is_follower(obj: bpy.types.Object) -> bool:
    """Whether it is simplified from level 0's result. Any other level has a copy of level 0's recipe."""
    return LEVEL.name in (peek(obj, "steps") or ())


def leader_of(obj: bpy.types.Object) -> bpy.types.Object:
    """The object whose recipe this one has a copy of, or else itself."""
    return obj if is_follower(obj) else finest_of(obj)


def _coarser_levels(objects: Objects) -> list[bpy.types.Object]:
    chains = set(map(finest_of, objects))
    levels = (obj for obj in bpy.data.objects if peek(obj, "finest") in chains and obj.users_collection)
    return [obj for obj in levels if finest_of(obj) != obj]


def level_number(obj: bpy.types.Object) -> int:
    return int(suffix[1]) if (suffix := SUFFIX.search(obj.name)) else 0


def _named_as_level(obj: bpy.types.Object, number: int) -> Any:
    found: Any = SUFFIX.search(obj.name) and bpy.data.objects.get(SUFFIX.sub(rf"_LOD{number}\2", obj.name))
    return found if found and found.type == "MESH" and found.users_collection else None


def level_zero(obj: bpy.types.Object) -> bpy.types.Object:
    """As `finest_of`, but also for a level that is known only by its name, such as an imported one."""
    return finest_of(obj) if peek(obj, "finest") else _named_as_level(obj, 0) or obj


def chain_of(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """All the levels of its chain, from level 0, whoever made them."""
    finest = level_zero(obj)
    named = filter(None, (_named_as_level(finest, number) for number in range(1, _MOST_LEVELS)))
    levels = {*_coarser_levels([finest]), *(level for level in named if level_zero(level) == finest)}
    return [finest, *sorted(levels - {finest}, key=lambda level: (level_number(level), level.name))]


def with_their_levels(objects: Objects) -> list[bpy.types.Object]:
    """The objects, and then the other levels that have the same recipe."""
    own = [obj for obj in objects if recipe_of(obj) and not is_follower(obj)]
    others = [*map(finest_of, own), *_coarser_levels(own)] if own else []
    return list(
        dict.fromkeys([*objects, *(obj for obj in others if recipe_of(obj) and not is_follower(obj))])
    )


def followers_of(objects: Objects) -> list[bpy.types.Object]:
    """The levels that are simplified from these objects."""
    return [obj for obj in _coarser_levels(objects) if is_follower(obj) and finest_of(obj) in objects]


def group_of(obj: bpy.types.Object) -> Any:
    """Its parent, if that is an empty that holds levels of detail."""
    return obj.parent if obj.parent and obj.parent.get(_FBX_TYPE) == _GROUP else None


def mark_as_group(empty: Any) -> Any:
    empty[_FBX_TYPE] = _GROUP
    return empty


def counterparts(obj: bpy.types.Object, index: int) -> Iterator[tuple[bpy.types.Object, int]]:
    """The other levels that share this step of the object's, each with the step's place in its recipe."""
    steps = stored(obj).steps
    name = steps[index].tool
    rank = steps.keys()[:index].count(name)
    for level in (
        with_their_levels([obj])[1:] if name in STEPS and tool_for(STEPS[name]).reaches_levels else ()
    ):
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
            copy_settings(step, theirs)
            yield level
