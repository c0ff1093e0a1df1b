"""Rebuilding the results that `watch` suspects, if their fingerprints show that they are stale."""

import sys
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ...core.errors import FacetryError, InputError
from ...core.jobs import finish
from ...core.mesh import Mesh
from ..blender.preferences import size_limit
from ..blender.progress import Progress, redraw_sidebars
from ..blender.read_cache import scene_unchanged
from ..recipes.build import Order, keeps_topology, needs_turning_normals, read_plan
from ..recipes.build_record import Stamp
from ..recipes.maker import Making
from ..recipes.originals import cages_of
from ..recipes.storage import (
    is_made,
    mesh_of,
    original_of,
    read_steps,
    read_surroundings,
    recipe_of,
    source_of,
)
from ..recipes.sync import describing
from ..recipes.tool import is_editable
from .handlers import dependants, drop, pending, problems, suspect, suspects
from .undo_guard import between_steps

EDITED = "Live is paused, because the result was edited. Rebuild keeps your edits as separate data"
CANCELLED = "The rebuild was cancelled, so the result is out of date"
STALE = "The result is out of date: press Rebuild"
BUSY = "Live waits until the object is back in Object Mode"


@dataclass
class _Rebuild:
    plan: Order
    progress: Progress[Any]


def problem_of(obj: bpy.types.Object) -> str:
    """Why Live has left this result out of date, if it has."""
    built, _, message = problems.get(obj.session_uid, (None, "", ""))
    return message if built == Stamp.on(obj.data) else ""


def rebuild_now(obj: bpy.types.Object) -> None:
    """A property's callback cannot raise, so problems are printed."""
    try:
        if plan := _stale_plan(obj, reread=True):
            _deliver(obj, plan, finish(plan.compute(size_limit())))
    except FacetryError as error:
        _note(obj, "", str(error))
        print(f"Facetry: {error}", file=sys.stderr)


def cancel() -> None:
    for obj in _objects(pending):
        _note(obj, pending[obj.session_uid].plan.prints[1], CANCELLED)
    for uid in list(pending):
        drop(uid)
    redraw_sidebars()


def _stale_plan(obj: bpy.types.Object, reread: bool) -> Order | None:
    """The plan that would bring the object up to date, if it needs one and Live may build it."""
    recipe = recipe_of(obj)
    if not (recipe and (recipe.live or is_made(obj)) and is_editable(obj)):
        problems.pop(obj.session_uid, None)
        return None
    steps, built = read_steps(obj), Stamp.on(obj.data)
    if not is_made(obj):
        dependants[original_of(obj).session_uid][obj.session_uid] = True
    for step in steps:
        for source in step.tool.sources(obj, step.settings):
            dependants[source.session_uid][obj.session_uid] = False

    _, steps_print = read = read_surroundings(obj, steps)
    if not reread and problems.get(obj.session_uid, ())[:2] == (built, steps_print):
        return None
    problems.pop(obj.session_uid, None)
    if is_made(obj):
        return None if steps_print == built.steps else _stale_making(obj, steps_print)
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


def _stale_making(obj: bpy.types.Object, steps_print: str) -> Making | None:
    if not recipe_of(obj).live:
        _note(obj, "", STALE)
        return None
    if obj.mode != "OBJECT":
        raise InputError(BUSY)
    making = Making.of(obj, read_steps(obj), steps_print)
    if making.edited:
        raise InputError(EDITED)
    return making


def _cage_has_news(obj: bpy.types.Object, built: Stamp) -> bool:
    return bool(cages_of(obj)) and describing(built, original_of(obj)) != built


def _deliver(obj: bpy.types.Object, plan: Order, result: Any) -> None:
    """Painted weights are slow to look for, and are at risk only when the topology changes."""
    if (
        isinstance(result, Mesh)
        and not keeps_topology(obj, result)
        and Stamp.on(mesh_of(obj)).weights_differ(mesh_of(obj))
    ):
        raise InputError(EDITED)
    with between_steps():
        plan.commit([obj], result)
    suspect(dependants.get(obj.session_uid, {}))


def _note(obj: bpy.types.Object, steps_print: str, message: str) -> None:
    problems[obj.session_uid] = Stamp.on(obj.data), steps_print, message


def _objects(uids: dict[int, Any]) -> list[bpy.types.Object]:
    return [obj for obj in bpy.context.scene.objects if obj.session_uid in uids] if uids else []


def work() -> None:
    """Review the suspects, and give the rebuilds that are under way a slice of time."""
    rereads = dict(suspects)
    suspects.clear()
    with scene_unchanged({}):
        for obj in _objects(rereads):
            _review(obj, rereads[obj.session_uid])

    waiting = _objects(pending)
    for uid in pending.keys() - {obj.session_uid for obj in waiting}:
        drop(uid)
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
        plan = _stale_plan(obj, reread or uid in pending)
    except FacetryError as error:
        _note(obj, "", str(error))
    if plan is None or uid not in pending or pending[uid].plan.prints != plan.prints:
        drop(uid)
        if plan:
            pending[uid] = _Rebuild(plan, Progress(f"Rebuilding {obj.name}", plan.compute(size_limit())))


def _advance(obj: bpy.types.Object) -> bool:
    """Give the object's rebuild one slice of time. True if that ended it."""
    rebuild = pending.pop(obj.session_uid)
    try:
        if not rebuild.progress.advance():
            pending[obj.session_uid] = rebuild
            return False
        _deliver(obj, rebuild.plan, rebuild.progress.result)
    except FacetryError as error:
        _note(obj, rebuild.plan.prints[1], str(error))
    return True
