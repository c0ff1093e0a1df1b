"""Keeping undo safe after Live has built something.

Blender's undo reloads only the data-blocks that differ between two steps. Live works between steps,
so a result could be kept as it is while the material or mesh that Live gave it is freed, which is a
crash. With Global Undo off Blender reloads everything, so it is off for the length of such an undo.

If Live has replaced data-blocks, that holds for every later undo too. A new block can take the address
of a freed one, and then whatever points to it looks the same in two steps.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.app import handlers

_KINDS = "objects", "meshes", "curves", "hair_curves", "materials", "images", "node_groups"
_is_needed = _is_always_needed = _is_switched_off = False


@contextmanager
def between_steps() -> Iterator[None]:
    """Around a change that pushes no undo step."""
    global _is_needed, _is_always_needed
    _is_needed, before = True, _blocks()
    try:
        yield
    finally:
        _is_always_needed |= _blocks() != before


def _blocks() -> list[list[int]]:
    found = []
    for blocks in (getattr(bpy.data, kind) for kind in _KINDS):
        found.append([0] * len(blocks))
        blocks.foreach_get("session_uid", found[-1])
    return found


def _set_global_undo(is_on: bool) -> None:
    preferences = bpy.context.preferences
    was_dirty, preferences.edit.use_global_undo = preferences.is_dirty, is_on
    preferences.is_dirty = was_dirty


@handlers.persistent
def before_undo(*_: Any) -> None:
    global _is_switched_off
    if (_is_needed or _is_always_needed) and bpy.context.preferences.edit.use_global_undo:
        _is_switched_off = True
        _set_global_undo(False)


@handlers.persistent
def after_undo(*_: Any) -> None:
    """In other modes an undo may have reloaded nothing."""
    global _is_needed, _is_switched_off
    if _is_switched_off:
        _is_needed, _is_switched_off = bpy.context.mode != "OBJECT", False
        _set_global_undo(True)


@handlers.persistent
def after_load(*_: Any) -> None:
    global _is_needed, _is_always_needed
    _is_needed = _is_always_needed = False
