"""Keeping results in step with their settings and sources.

A change only marks objects as suspect and schedules one timer. The timer compares fingerprints and
rebuilds what is stale. It pushes no undo step: after an undo or a redo it simply looks again.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import bpy
from bpy.app import handlers, timers

from ..core.errors import FacetryError, InputError
from ..core.jobs import finish
from .build import Plan, commit, keeps_topology, needs_turning_normals, read_plan
from .jobs import Progress, redraw_sidebars
from .labels import describing
from .maker import Making
from .memory import scene_unchanged
from .originals import cages_of
from .preferences import size_limit
from .recipe import (
    is_made,
    mesh_of,
    original_of,
    owner_of,
    read_steps,
    read_surroundings,
    recipe_of,
    source_of,
)
from .stamp import Stamp
from .tool import is_editable

EDITED = "Live is paused, because the result was edited. Rebuild keeps your edits as separate data"
CANCELLED = "The rebuild was cancelled, so the result is out of date"
STALE = "The result is out of date: press Rebuild"
BUSY = "Live waits until the object is back in Object Mode"


@dataclass
class _Pending:
    plan: Plan | Making
    progress: Progress[Any]


# Everything is keyed by `session_uid`, since an undo invalidates references.
_suspects: dict[int, bool] = {}
"""Objects that may be stale, and whether their originals must be read again to tell."""
_dependants: defaultdict[int, dict[int, bool]] = defaultdict(dict)
"""For each source, the suspects that a change to it makes."""
_pending: dict[int, _Pending] = {}
_problems: dict[int, tuple[Stamp, str, str]] = {}
"""Why an object was not rebuilt, with its stamp and its steps' fingerprint at the time."""

_listening = True
suspended = False
"""Set while an operator's job is under way."""


def problem_of(obj: bpy.types.Object) -> str:
    """Why Live has left this result out of date, if it has."""
    built, _, message = _problems.get(obj.session_uid, (None, "", ""))
    return message if built == Stamp.on(obj.data) else ""


def setting_changed(obj: bpy.types.Object) -> None:
    if not bpy.app.background:
        _suspect({obj.session_uid: False})
        return
    # Without a window no timer fires. A property's callback cannot raise, so problems are printed.
    try:
        if plan := _stale_plan(obj, reread=True):
            _deliver(obj, plan, finish(plan.compute(size_limit())))
    except FacetryError as error:
        _note(obj, "", str(error))
        print(f"Facetry: {error}", file=sys.stderr)


def cancel() -> None:
    for obj in _objects(_pending):
        _note(obj, _pending[obj.session_uid].plan.prints[1], CANCELLED)
    for uid in list(_pending):
        _drop(uid)
    redraw_sidebars()


def is_working() -> bool:
    return bool(_pending)


def _stale_plan(obj: bpy.types.Object, reread: bool) -> Plan | Making | None:
    """The plan that would bring the object up to date, if it needs one and Live may build it."""
    recipe = recipe_of(obj)
    if not (recipe and (recipe.live or is_made(obj)) and is_editable(obj)):
        _problems.pop(obj.session_uid, None)
        return None
    steps, built = read_steps(obj), Stamp.on(obj.data)
    if not is_made(obj):
        _dependants[original_of(obj).session_uid][obj.session_uid] = True
    for step in steps:
        for source in step.tool.sources(obj, step.settings):
            _dependants[source.session_uid][obj.session_uid] = False

    _, steps_print = read = read_surroundings(obj, steps)
    if not reread and _problems.get(obj.session_uid, ())[:2] == (built, steps_print):
        return None
    _problems.pop(obj.session_uid, None)
    if is_made(obj):
        return None if steps_print == built.steps else _stale_making(obj)
    current = steps_print == built.steps and not needs_turning_normals(obj)
    if current and not reread:
        return None
    if obj.mode != "OBJECT" or mesh_of(obj).is_editmode:
        if current:
            return None
        raise InputError(BUSY)
    plan = read_plan(obj, steps, check_weights=False, read=read)
    if current and plan.prints[0] == built.original and not _cage_has_news(obj, built):
        return None
    if plan.edited:
        raise InputError(EDITED)
    source = source_of(obj)
    return replace(plan, is_draft=bool(source and source.mode == "EDIT"))


def _stale_making(obj: bpy.types.Object) -> Making | None:
    if not recipe_of(obj).live:
        _note(obj, "", STALE)
        return None
    if obj.mode != "OBJECT":
        raise InputError(BUSY)
    making = Making.of(obj, read_steps(obj))
    if making.edited:
        raise InputError(EDITED)
    return making


def _cage_has_news(obj: bpy.types.Object, built: Stamp) -> bool:
    return bool(cages_of(obj)) and describing(built, original_of(obj)) != built


def _deliver(obj: bpy.types.Object, plan: Plan | Making, result: Any) -> None:
    """Painted weights are slow to look for, and are at risk only when the topology changes."""
    if (
        isinstance(plan, Plan)
        and not keeps_topology(obj, result)
        and Stamp.on(mesh_of(obj)).weights_differ(mesh_of(obj))
    ):
        raise InputError(EDITED)
    commit([obj], plan, result)
    _suspect(_dependants.get(obj.session_uid, {}))


def _note(obj: bpy.types.Object, steps_print: str, message: str) -> None:
    _problems[obj.session_uid] = Stamp.on(obj.data), steps_print, message


def _objects(uids: dict[int, Any]) -> list[bpy.types.Object]:
    return [obj for obj in bpy.context.scene.objects if obj.session_uid in uids] if uids else []


def _drop(uid: int) -> None:
    if uid in _pending:
        _pending.pop(uid).progress.close()


def _suspect(suspects: dict[int, bool]) -> None:
    for uid, reread in suspects.items():
        _suspects[uid] = reread or _suspects.get(uid, False)
    if _suspects and not bpy.app.background and not timers.is_registered(_tick):
        timers.register(_tick)


def _tick() -> float | None:
    if suspended:
        return 0.1
    with _deaf_to_itself():
        _work()
    redraw_sidebars()
    return 0.0 if _pending or _suspects else None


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


def _work() -> None:
    suspects = dict(_suspects)
    _suspects.clear()
    with scene_unchanged({}):
        for obj in _objects(suspects):
            _review(obj, suspects[obj.session_uid])

    waiting = _objects(_pending)
    for uid in _pending.keys() - {obj.session_uid for obj in waiting}:
        _drop(uid)
    for obj in waiting:
        if not _advance(obj):
            window = bpy.context.window_manager.windows[0]
            with bpy.context.temp_override(window=window):
                operators: Any = bpy.ops
                operators.facetry.watch_for_escape("INVOKE_DEFAULT")
            break


def _review(obj: bpy.types.Object, reread: bool) -> None:
    """Start, restart or drop the object's rebuild."""
    uid, plan = obj.session_uid, None
    try:
        plan = _stale_plan(obj, reread or uid in _pending)
    except FacetryError as error:
        _note(obj, "", str(error))
    if plan is None or uid not in _pending or _pending[uid].plan.prints != plan.prints:
        _drop(uid)
        if plan:
            _pending[uid] = _Pending(plan, Progress(f"Rebuilding {obj.name}", plan.compute(size_limit())))


def _advance(obj: bpy.types.Object) -> bool:
    """Give the object's rebuild one slice of time. True if that ended it."""
    pending = _pending.pop(obj.session_uid)
    try:
        if not pending.progress.advance():
            _pending[obj.session_uid] = pending
            return False
        _deliver(obj, pending.plan, pending.progress.result)
    except FacetryError as error:
        _note(obj, pending.plan.prints[1], str(error))
    return True


@handlers.persistent
def _after_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    for update in depsgraph.updates if _listening else ():
        block = update.id.original
        _suspect(_dependants.get(block.session_uid, {}))
        if isinstance(block, bpy.types.Object):
            if recipe_of(block):
                _suspect({block.session_uid: False})
            elif owner_of(block) and update.is_updated_geometry:
                _suspect(_dependants.get(mesh_of(block).session_uid, {}))


@handlers.persistent
def _after_undo(*_: Any) -> None:
    _suspect({obj.session_uid: True for obj in bpy.context.scene.objects if recipe_of(obj)})


@handlers.persistent
def _after_load(*_: Any) -> None:
    """Reviewing each recipe is what finds its sources."""
    _suspect({obj.session_uid: False for obj in bpy.context.scene.objects if recipe_of(obj)})


@handlers.persistent
def _forget(*_: Any) -> None:
    for uid in list(_pending):
        _drop(uid)
    for table in _suspects, _dependants, _problems:
        table.clear()


_HANDLERS: list[tuple[list[Any], Any]] = [
    (handlers.depsgraph_update_post, _after_update),
    (handlers.undo_post, _after_undo),
    (handlers.redo_post, _after_undo),
    (handlers.load_pre, _forget),
    (handlers.load_post, _after_load),
]


def register() -> None:
    if not bpy.app.background:
        for handler_list, handler in _HANDLERS:
            handler_list.append(handler)
        timers.register(_after_load)  # The scene is out of reach while an add-on registers.


def unregister() -> None:
    _forget()
    for timer in filter(timers.is_registered, (_tick, _after_load)):
        timers.unregister(timer)
    for handler_list, handler in _HANDLERS:
        if handler in handler_list:
            handler_list.remove(handler)
