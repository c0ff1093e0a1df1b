"""Hiding the sources that would cover their results, and showing them again when those go."""

from typing import Any

import bpy

from ...core.errors import InputError
from ..blender import generated
from ..blender.objects import find_collection
from ..catalogue import STAMP_TERRAIN
from .storage import kind_of, owner_of, peek, read_steps, source_of, stored

_FOR_GOOD = "facetry_set_aside"
"""On the source of an applied result, and in format 1 on any source of voxels: its former display type."""


def listed_members(obj: bpy.types.Object | None, settings: Any) -> list[bpy.types.Object]:
    """Those of a generator's `sources`.

    Duplicating a result with its sources, or copying their scene, repoints only what the object itself holds.
    So where Facetry made the collection, the recipe's own list counts.
    """
    group = find_collection(settings.sources) if settings.sources else None
    own = peek(obj, "members") if group and generated.MARK in group.keys() else ()  # noqa: SIM118
    return [member.obj for member in own if member.obj] if own else list(group.all_objects if group else ())


def hidden_by(obj: bpy.types.Object) -> dict[Any, str]:
    """The sources that the object stands in for, and how each is to be displayed meanwhile."""
    if not ((kind_of(obj) or peek(obj, "members")) and obj.users_collection):
        return {}
    if not kind_of(obj):
        return {member.obj: "WIRE" for member in stored(obj).members if member.obj}
    first: Any = read_steps(obj)[0]
    return dict.fromkeys(first.tool.hides(obj, first.settings), first.tool.source_display)


def _claims_of(obj: bpy.types.Object) -> dict[Any, str]:
    """Those, and the stamps that it shows the shape of."""
    steps = (
        read_steps(obj) if STAMP_TERRAIN.name in (peek(obj, "steps") or ()) and obj.users_collection else []
    )
    stamps = (stamp for step in steps if step.tool.is_local for stamp in step.tool.hides(obj, step.settings))
    return dict.fromkeys(stamps, "WIRE") | hidden_by(obj)


def is_hidden_source(obj: bpy.types.Object) -> bool:
    return bool(peek(obj, "display_before") or (obj.get(_FOR_GOOD) and obj.hide_render))


def sync_hidden_sources() -> None:
    """Hide those that a result stands in for, and put back as they were those whose results have gone.

    Only flags change, so this is safe between undo steps.
    """
    marked: list[Any] = [obj for obj in bpy.data.objects if obj.is_property_set("facetry")]
    try:
        claims = {source: (obj, display) for obj in marked for source, display in _claims_of(obj).items()}
    except InputError:  # A recipe from a newer Facetry may be hiding any of them.
        return
    for source, (obj, display) in claims.items():
        if not (source.library or peek(source, "display_before")):
            _hide(source, obj, display)
    for cage in (obj for obj in marked if stored(obj).edits and not obj.library):
        is_cage = bool(owner_of(cage))  # Not if it was separated from one, or its result was deleted.
        if is_cage != all(cage.lock_scale):
            show_as_cage(cage, is_cage)
    for source in marked:
        if (state := stored(source)).display_before and source not in claims and not source.library:
            if source.display_type in ("WIRE", "BOUNDS"):
                source.display_type = state.display_before
            source.hide_render, state.display_before = source.hide_render and state.hide_render_before, ""


def _hide(source: Any, result: bpy.types.Object, display: str) -> None:
    state = stored(source)
    was_ours = source.pop(_FOR_GOOD, "TEXTURED" * state.is_source) * source.hide_render
    state.display_before = was_ours or source.display_type
    state.hide_render_before = source.hide_render and not was_ours
    state.is_source |= source == source_of(result, ["MESH"])
    if stored(result).version != 1:  # Format 1 hid it already, and the user may have shown it since.
        source.display_type, source.hide_render = display, True


def hide_for_good(result: Any, until_deleted: bool) -> None:
    """The sources of a result that is being applied stay hidden."""
    sources, members = list(_claims_of(result)), stored(result).members
    members.clear()
    for source in sources:
        if until_deleted:
            members.add().obj = source
        elif (display := peek(source, "display_before")) and not source.library:
            stored(source).display_before, stored(source).is_source = "", False
            if not stored(source).hide_render_before:
                source[_FOR_GOOD] = display


def show_as_cage(obj: Any, is_cage: bool) -> None:
    obj.display_type, obj.show_in_front, obj.hide_render = "WIRE" if is_cage else "TEXTURED", is_cage, is_cage
    obj.lock_location = obj.lock_rotation = obj.lock_scale = (is_cage,) * 3
