"""Keeping undo safe after Live has built something.

Blender's undo reloads only the data-blocks that differ between two steps. Live works between steps,
so a result could be kept as it is while the material or mesh that Live gave it is freed, which is a
crash. With Global Undo off Blender reloads everything, so it is off for the length of such an undo.
"""

from typing import Any

import bpy
from bpy.app import handlers

_is_needed = _is_switched_off = False


def reload_everything_next_time() -> None:
    global _is_needed
    _is_needed = True


def _set_global_undo(is_on: bool) -> None:
    preferences = bpy.context.preferences
    was_dirty, preferences.edit.use_global_undo = preferences.is_dirty, is_on
    preferences.is_dirty = was_dirty


@handlers.persistent
def before_undo(*_: Any) -> None:
    global _is_switched_off
    if _is_needed and bpy.context.preferences.edit.use_global_undo:
        _is_switched_off = True
        _set_global_undo(False)


@handlers.persistent
def after_undo(*_: Any) -> None:
    """In other modes an undo may have reloaded nothing."""
    global _is_needed, _is_switched_off
    if _is_switched_off:
        _is_needed, _is_switched_off = bpy.context.mode != "OBJECT", False
        _set_global_undo(True)
