"""The objects of a chain of levels of detail: their names, their group, and which of them shows."""

from itertools import chain, count
from typing import Any

import bpy
from mathutils import Matrix

from ....core.errors import SettingError
from ....core.hashing import fingerprint
from ....core.jobs import Job
from ....core.settings.mesh import LevelChoice, SimplifiedLevel
from ... import catalogue
from ...blender.links import notify
from ...blender.material_links import untextured
from ...blender.objects import add_object
from ...blender.properties import in_effect
from ...recipes.lods import SUFFIX, chain_of, group_of, level_number, level_zero, mark_as_group
from ...recipes.originals import discard
from ...recipes.storage import PROPERTY, recipe_of, settings_of, stored
from ...recipes.tool import Objects, Outcome, Tool

_LONGEST_NAME = 63 - len(".001_LOD0")
"""In bytes, beyond which Blender would cut off the suffix."""
_FOLLOW = "Follow Level 0"
_AS_MADE = "facetry_as_made"
"""A hash of the settings that a level was made with."""


def free_stem(obj: bpy.types.Object, levels: int, taken: list[str]) -> str:
    """What goes before `_LOD`. Blender would put its `.001` after that, where no engine looks for it."""
    stem = SUFFIX.sub(r"\2", obj.name).encode()[:_LONGEST_NAME].decode(errors="ignore")
    stems = (s for s in chain([stem], (f"{stem}.{number:03}" for number in count(1))) if s not in taken)
    return next(
        s for s in stems if all(bpy.data.objects.get(f"{s}_LOD{n}", obj) == obj for n in range(levels))
    )


def new_level(finest: bpy.types.Object, name: str, data: Any) -> bpy.types.Object:
    """It is hidden, or it would show through the finest. Given a mesh, it is one that follows that."""
    level: Any = finest.copy()
    if data:
        level.data = data
        level.property_unset(PROPERTY)
        follow = level.constraints.new("COPY_TRANSFORMS")
        follow.name, follow.target = _FOLLOW, finest
    level.name, stored(level).finest = name, finest
    for collection in finest.users_collection:
        collection.objects.link(level)
    _set_shown(level, False)
    return level


def note_as_made(level: bpy.types.Object, settings: SimplifiedLevel) -> None:
    level[_AS_MADE] = fingerprint(in_effect(settings))


def tuned_levels(finest: bpy.types.Object) -> dict[int, SimplifiedLevel]:
    """By their numbers, the settings of the simplified levels that the user has changed."""
    own = ((level, settings_of(level, catalogue.LEVEL)) for level in chain_of(finest)[1:])
    return {
        level_number(level): settings
        for level, settings in own
        if settings and level.get(_AS_MADE) != fingerprint(in_effect(settings))
    }


def retire_levels(finest: bpy.types.Object) -> None:
    """Delete them, but for any that has something of the user's own, or that something points at."""

    def own(obj: Any) -> set[Any]:
        materials = (untextured(slot.material) for slot in obj.material_slots)
        parts = {*obj.modifiers.keys(), *obj.constraints.keys(), *obj.keys(), *materials}
        return parts - {PROPERTY, _FOLLOW, _AS_MADE}

    _show(levels := chain_of(finest), finest)
    for level in levels[1:]:
        users = bpy.data.user_map(subset=[level], value_types={"OBJECT"})[level]
        if recipe_of(level) and own(level) <= own(finest) and not users:
            discard(level)
            continue
        level.name += " (edited)"
        if group := group_of(level):
            _take_place(level, group)
        notify(f"A level had changes of its own, and is kept hidden as '{level.name}'")


def group_levels(finest: Any, name: str) -> None:
    """Put an empty between the levels and their parent, where they stand. Their own transforms stay."""
    if finest.parent_type == "ARMATURE" and finest.parent:  # That parent is what deforms them.
        return
    group = group_of(finest)
    if not group or any(level_zero(child) != finest for child in group.children):
        outer, group = group, mark_as_group(add_object(name, None, finest))
        inner = outer.matrix_basis @ finest.matrix_parent_inverse if outer else Matrix()
        _take_place(group, outer or finest)
        location, rotation, _ = (inner @ finest.matrix_basis).decompose()
        group.matrix_basis = Matrix.LocRotScale(location, rotation, None)
        group.empty_display_size = min(finest.dimensions) / 10
        for level in chain_of(finest):
            level.parent_type, level.parent = "OBJECT", group
            level.matrix_parent_inverse = group.matrix_basis.inverted() @ inner
    group.name = name


def _take_place(obj: Any, other: Any) -> None:
    """Give the object the other's parent. If the other is its own parent, it does not move."""
    between = other.matrix_basis @ obj.matrix_parent_inverse if obj.parent == other else Matrix()
    offset = other.matrix_parent_inverse @ between
    for name in "parent", "parent_type", "parent_bone", "parent_vertices":
        setattr(obj, name, getattr(other, name))
    obj.matrix_parent_inverse = offset


def _set_shown(level: Any, is_shown: bool) -> None:
    level.hide_render = not is_shown
    if level.visible_get() or level.hide_get():  # Or it is not in this view layer.
        level.hide_set(not is_shown)


def _show(levels: Objects, shown: Any) -> None:
    """It takes over from any of the others that is selected or active."""
    objects, was_selected = bpy.context.view_layer.objects, any(level.select_get() for level in levels)
    for level in levels if len(levels) > 1 else ():
        _set_shown(level, level == shown)
    if shown.visible_get():
        shown.select_set(was_selected)
        objects.active = shown if objects.active in levels else objects.active


class ShowLevel(Tool[LevelChoice]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        finest = dict.fromkeys(level_zero(obj) for obj in (active, *selected) if obj)
        return [obj for obj in finest if len(chain_of(obj)) > 1]

    def poll(self, objects: Objects) -> str:
        return super().poll(objects) if objects else "Select an object that has levels of detail"

    def run(self, objects: Objects, settings: LevelChoice, limit: float) -> Job[Outcome]:
        chains = list(map(chain_of, objects))
        if settings.level > (last := max(level_number(levels[-1]) for levels in chains)):
            raise SettingError(f"The last level is {last}, so Level must be no higher")
        yield 1.0
        for finest, *levels in chains:
            within = (level for level in reversed(levels) if level_number(level) <= settings.level)
            _show([finest, *levels], next(within, finest))
        return Outcome(f"Showing level {settings.level}")
