"""Noticing changes, so that results can follow their settings and sources.

A change only marks objects as suspect and schedules one timer, which loads and runs `live`.
It pushes no undo step: after an undo or a redo it simply looks again.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.app import handlers, timers

from ..blender.progress import redraw_sidebars
from ..recipes.lods import pass_on
from ..recipes.storage import mesh_of, owner_of, recipe_of
from . import undo_guard as undoing

# Everything is keyed by `session_uid`, since an undo invalidates references.
suspects: dict[int, bool] = {}
"""Objects that may be stale, and whether their originals must be read again to tell."""
dependants: defaultdict[int, dict[int, bool]] = defaultdict(dict)
"""For each source, the suspects that a change to it makes."""
pending: dict[int, Any] = {}
"""The rebuilds that are under way."""
problems: dict[int, tuple[Any, str, str]] = {}
"""Why an object was not rebuilt, with its stamp and its steps' fingerprint at the time."""
_listening = True
suspended = False
"""Set while an operator's job is under way."""


def setting_changed(holder: Any) -> None:
    for obj in holder.id_data, *pass_on(holder):
        refresh(obj)


def refresh(obj: bpy.types.Object) -> None:
    if bpy.app.background:  # No timer would fire.
        from . import rebuild as live

        live.rebuild_now(obj)
    else:
        suspect({obj.session_uid: False})


def drop(uid: int) -> None:
    if uid in pending:
        pending.pop(uid).progress.close()


def suspect(objects: dict[int, bool]) -> None:
    for uid, reread in objects.items():
        suspects[uid] = reread or suspects.get(uid, False)
    if suspects and not bpy.app.background and not timers.is_registered(_tick):
        timers.register(_tick)


def _tick() -> float | None:
    from . import rebuild as live

    if suspended:
        return 0.1
    with _deaf_to_itself():
        live.work()
    redraw_sidebars()
    return 0.0 if pending or suspects else None


@contextmanager
def _deaf_to_itself() -> Iterator[None]:
    """Even scratch data makes Blender report updates, which would wake the timer for ever."""
    global _listening
    bpy.context.view_layer.update()
    _listening = False
    try:
        yield
    finally:
        bpy.context.view_layer.update()
        _listening = True


@handlers.persistent
def _after_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    for update in depsgraph.updates if _listening else ():
        block = update.id.original
        suspect(dependants.get(block.session_uid, {}))
        if isinstance(block, bpy.types.Object):
            if recipe_of(block):
                suspect({block.session_uid: False})
            elif owner_of(block) and update.is_updated_geometry:
                suspect(dependants.get(mesh_of(block).session_uid, {}))


@handlers.persistent
def _after_undo(*_: Any) -> None:
    suspect({obj.session_uid: True for obj in bpy.context.scene.objects if recipe_of(obj)})


@handlers.persistent
def _after_load(*_: Any) -> None:
    """Reviewing each recipe is what finds its sources."""
    suspect({obj.session_uid: False for obj in bpy.context.scene.objects if recipe_of(obj)})


@handlers.persistent
def _forget(*_: Any) -> None:
    for uid in list(pending):
        drop(uid)
    for table in suspects, dependants, problems:
        table.clear()


_ALWAYS: list[tuple[list[Any], Any]] = [
    (handlers.undo_pre, undoing.before_undo),
    (handlers.redo_pre, undoing.before_undo),
    (handlers.undo_post, undoing.after_undo),
    (handlers.redo_post, undoing.after_undo),
    (handlers.load_post, undoing.after_load),
]
_WITH_A_WINDOW: list[tuple[list[Any], Any]] = [
    (handlers.depsgraph_update_post, _after_update),
    (handlers.undo_post, _after_undo),
    (handlers.redo_post, _after_undo),
    (handlers.load_pre, _forget),
    (handlers.load_post, _after_load),
]


def register() -> None:
    for handler_list, handler in _ALWAYS if bpy.app.background else _ALWAYS + _WITH_A_WINDOW:
        handler_list.append(handler)
    if not bpy.app.background:
        timers.register(_after_load)  # The scene is out of reach while an add-on registers.


def unregister() -> None:
    _forget()
    for timer in filter(timers.is_registered, (_tick, _after_load)):
        timers.unregister(timer)
    for handler_list, handler in _ALWAYS + _WITH_A_WINDOW:
        if handler in handler_list:
            handler_list.remove(handler)
