"""Rebuilding the results that are marked dirty, if their hashes show that they are stale."""

import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ...core.errors import FacetryError, InputError
from ...core.jobs import Job, finish
from ..blender import generated, links
from ..blender.links import EDITED
from ..blender.mesh_write import has_fixed_normals
from ..blender.nodes import own_modifier
from ..blender.objects import is_editable
from ..blender.preferences import size_limit
from ..blender.progress import SLICE, Progress, is_blender_busy, redraw_sidebars
from ..blender.properties import referenced_blocks
from ..blender.read_cache import scene_unchanged
from ..blender.render_settings import render_only_inputs
from ..recipes import build_record
from ..recipes.before_view import BEFORE_VIEW, showing_after
from ..recipes.build import BUILT, attach, commit, undo_step, written_blocks
from ..recipes.build_record import BuildRecord
from ..recipes.hiding import sync_hidden_sources
from ..recipes.originals import follow_edits
from ..recipes.partners import with_partners
from ..recipes.plan import Plan, Result, Subject, deforms, hash_steps, read_plan
from ..recipes.storage import (
    StoredStep,
    cages_of,
    identity,
    kind_of,
    original_of,
    peek,
    read_steps,
    recipe_of,
    source_of,
)
from ..recipes.sync import describing
from ..recipes.user_edits import UserEdits
from . import preview, state
from .state import Change

CANCELLED = "The rebuild was cancelled, so the result is out of date"
STALE = "The result is out of date: press Rebuild"
FOREIGN = "The result was built in other surroundings, and stays as it is until you press Rebuild"
CYCLE = "Live is paused, because the result and its sources keep changing each other: break that cycle"
BUSY = "Live waits until the object is back in Object Mode"
_LONGEST_CHAIN = 20


@dataclass
class _Rebuild:
    plan: Plan
    progress: Progress[Any]
    is_preview: bool = False


def problem_of(obj: bpy.types.Object) -> str:
    """Why Live has left this result out of date, if it has."""
    record, _, message = state.problems.get(obj.session_uid, (None, "", ""))
    return message if record == identity(obj.data) else ""


def prepare(obj: bpy.types.Object) -> bool:
    """Make the links that a changed setting calls for now, within the undo step of that change.

    True if there were any. Outside Object Mode a change has no undo step, so there Live asks for Rebuild.
    """
    if not (recipe_of(obj).live and is_editable(obj)) or bpy.context.mode != "OBJECT" or is_blender_busy():
        return False
    if view := own_modifier(obj, BEFORE_VIEW):
        view.show_viewport = False
    with suppress(FacetryError):  # The rebuild will meet it too, and report it.
        steps = read_steps(obj)
        sharers = [
            each for each in with_partners([obj]) if each.data == obj.data and read_steps(each) == steps
        ]
        if kind_of(obj) or any(step.tool.is_local for step in steps):
            sync_hidden_sources()
        with links.changing(frozen=True) as postponed, suppress(links.NeedsRebuild):
            attach(sharers, steps, {})
            if not (postponed or BuildRecord.on(obj.data).seems_transformed_or_renamed(obj.data)):
                return False
        edits = UserEdits.of(obj, is_quick=True)
        if not (edits.is_edited or any(map(generated.is_edited, written_blocks(obj, steps)))):
            with undo_step() as notices, suppress(FacetryError):
                if edits.is_whole:
                    follow_edits(sharers, edits)
                attach(sharers, read_steps(obj), {})
            state.untold[obj.session_uid] += notices
            return True
    return False


def rebuild_now(obj: bpy.types.Object, change: Change) -> None:
    """A property's callback cannot raise, so problems are printed."""
    state.depths.pop(obj.session_uid, None)
    try:
        with showing_after():
            with scene_unchanged({}):
                plan = _stale_plan(obj, change)
            if plan:
                _commit(obj, plan, finish(plan.compute(size_limit())))
    except FacetryError as error:
        _note(obj, "", str(error))
        print(f"Facetry: {error}", file=sys.stderr)


def work() -> bool:
    """Review the dirty objects, and give the rebuilds that are under way a slice of time.

    True if that showed a preview, which is not worth refining until the drag has paused.
    """
    changes = dict(state.dirty)
    state.dirty.clear()
    with scene_unchanged({}):
        for obj in _objects(changes):
            _review(obj, changes[obj.session_uid])

    waiting = _objects(state.pending)
    for uid in state.pending.keys() - {obj.session_uid for obj in waiting}:
        state.drop(uid)
    previewed = [obj for obj in waiting if state.pending[obj.session_uid].is_preview]
    has_ended = all([_advance(obj) for obj in previewed] if previewed else map(_advance, waiting))
    if not (has_ended or bpy.app.background):
        with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
            operators: Any = bpy.ops
            operators.facetry.watch_for_escape("INVOKE_DEFAULT")
    return bool(previewed) and not any(rebuild.is_preview for rebuild in state.pending.values())


def cancel() -> None:
    for obj in _objects(state.pending):
        _note(obj, state.pending[obj.session_uid].plan.steps_hash, CANCELLED)
    state.drop_all()
    redraw_sidebars()


def _review(obj: bpy.types.Object, change: Change) -> None:
    """Start, restart or drop the object's rebuild."""
    uid, plan = obj.session_uid, None
    try:
        plan = _stale_plan(obj, change | Change.ORIGINAL | Change.SETTING if uid in state.pending else change)
    except FacetryError as error:
        _note(obj, "", str(error))
    under_way = state.pending[uid].plan if uid in state.pending else None
    if plan and under_way and preview.waits_for(under_way, plan):
        state.mark_dirty({uid: change})
    elif not (
        plan
        and under_way
        and (plan.original_hash, plan.steps_hash) == (under_way.original_hash, under_way.steps_hash)
    ):
        state.drop(uid)
        if plan:
            draft = preview.job_for(obj, plan)
            job: Job[Any] = draft or plan.compute(size_limit())
            state.pending[uid] = _Rebuild(plan, Progress(f"Rebuilding {obj.name}", job), bool(draft))


def _advance(obj: bpy.types.Object) -> bool:
    """Give the object's rebuild one slice of time. True if that ended it."""
    if not (rebuild := state.pending.pop(obj.session_uid, None)):
        return True
    try:
        if not rebuild.progress.advance():
            state.pending[obj.session_uid] = rebuild
            return False
        if not rebuild.is_preview:
            _commit(obj, rebuild.plan, rebuild.progress.result)
        elif _is_in_use(obj):
            raise InputError(BUSY)
        else:
            preview.show(obj, rebuild.progress.result)
            state.untouched.add(obj.session_uid)
            refining = Progress(f"Refining {obj.name}", rebuild.plan.compute(size_limit()), SLICE)
            state.pending[obj.session_uid] = _Rebuild(rebuild.plan, refining)
    except FacetryError as error:
        _note(obj, rebuild.plan.steps_hash, str(error))
    return True


def _stale_plan(obj: Any, change: Change) -> Plan | None:
    """The plan that would bring the object up to date, if it needs one and Live may build it."""
    if not (recipe_of(obj) and is_editable(obj)):
        return None
    steps, record, original = read_steps(obj), BuildRecord.on(obj.data), original_of(obj)
    watched = _watch(obj, steps)
    steps_hash = hash_steps(Subject(obj, original), steps)
    known = state.problems.pop(obj.session_uid, (None, "", ""))
    if change == Change.SOURCE and known[:2] == (identity(obj.data), steps_hash):
        state.problems[obj.session_uid] = known
        return None

    if steps_hash == record.steps or Change.SETTING in change:
        state.baselines.setdefault(identity(obj.data), record.steps)
    baseline = _baseline(obj, record, steps_hash, bpy.context.scene in watched)
    is_current = steps_hash in (record.steps, baseline) and record.steps != preview.UNFINISHED
    if Change.UNDO in change:  # It may have restored some of what a build wrote, and not the rest.
        builds = {recipe_of(obj).built, *(block.get(BUILT, "") for block in written_blocks(obj, steps))}
        is_current &= builds <= {"", record.steps}
    is_current &= not (deforms(obj) and has_fixed_normals(obj.data))
    is_current &= not any(step.tool.is_left_behind(obj) for step in steps if not step.mute)
    doubts_original = original and (Change.ORIGINAL in change or (Change.UNDO in change and cages_of(obj)))
    if is_current and not doubts_original:
        return None
    if not recipe_of(obj).live or _is_in_use(obj):
        if is_current:
            return None
        raise InputError(BUSY if recipe_of(obj).live else STALE)

    if record.steps == preview.UNFINISHED and obj.session_uid in state.pending.keys() & state.untouched:
        # Looking for edits would take a third of a preview's time.
        subject = Subject(obj, original, tuple(steps))
    else:
        subject = Subject.of(obj, is_quick=True)
    plan = read_plan(subject, steps, size_limit(), steps_hash)
    has_news = original and cages_of(obj) and describing(record, original) != record
    if is_current and plan.original_hash == record.original and not has_news:
        return None
    if plan.edits.is_edited:
        raise InputError(EDITED)
    if state.depths.get(obj.session_uid, 0) > _LONGEST_CHAIN:
        raise InputError(CYCLE)
    return replace(plan, is_draft=getattr(source_of(obj), "mode", "") == "EDIT")


def _is_in_use(obj: Any) -> bool:
    return obj.mode != "OBJECT" or getattr(obj.data, "is_editmode", False)


def _watch(obj: bpy.types.Object, steps: list[StoredStep]) -> set[Any]:
    watched: set[Any] = set()
    for step in (step for step in steps if not step.mute):
        watched.update(referenced_blocks(step.settings), step.tool.dependencies(obj, step.settings))
    watched.update(render_only_inputs(watched))
    for block in watched - {None}:
        state.dependants[block.session_uid][obj.session_uid] = Change.SOURCE
    if original := original_of(obj):
        state.dependants[original.session_uid][obj.session_uid] = Change.ORIGINAL
    return watched


def _baseline(obj: bpy.types.Object, record: BuildRecord, steps_hash: str, follows_scene: bool) -> str:
    """The hash for which a result stays as it is. Opening, appending or upgrading changes none.

    One that depends on its whole scene, and arrives in another, would be spoilt by the next change there.
    Another frame of its own scene is no other scene.
    """
    key = identity(obj.data)
    if key in build_record.written:
        return record.steps
    is_upgraded = record.layers_only is None and key in state.opened  # Format 1 had other hashes.
    is_in_one_scene = len(obj.users_scene) == 1
    is_at_other_frame = record.frame != bpy.context.scene.frame_current_final
    is_at_home = key in state.opened and is_in_one_scene and is_at_other_frame and not record.is_foreign
    if key not in state.baselines and follows_scene and not (is_upgraded or is_at_home):
        # So that it is not trusted when this file is opened again.
        if record.layers_only is None or (is_in_one_scene and not record.is_foreign):
            replace(record, layers_only=bool(record.layers_only), is_foreign=True).save(obj.data)
            build_record.written.discard(identity(obj.data))
        raise InputError(FOREIGN)
    return state.baselines.setdefault(key, steps_hash)


def _commit(obj: Any, plan: Plan, result: Result) -> None:
    record = BuildRecord.on(obj.data)
    if _is_in_use(obj):  # The user has turned to it since the plan was read.
        raise InputError(BUSY)
    # What the quick look missed is at risk only if the topology or the weights are to be written.
    is_replaced = result.hashes != (record.topology, record.weights) or (
        result.is_layers_only and not plan.has_original_shape
    )
    if obj.type == "MESH" and is_replaced and record.differs_beyond_a_quick_look(obj.data):
        raise InputError(EDITED)
    duplicates = _duplicates(obj, record.steps, plan.steps_hash)
    sharers = [obj, *(other for other in duplicates or () if other.data == obj.data)]
    with links.changing(frozen=True) as notices, generated.shared_by_choice(bool(duplicates)):
        commit(sharers, plan, result)
    for twin in sharers:
        state.drop(twin.session_uid)
        state.mark_dirty(state.dependants.get(twin.session_uid, {}), state.depths.get(obj.session_uid, 0) + 1)
        if told := [*state.untold.pop(twin.session_uid, ()), *notices]:
            _note(twin, plan.steps_hash, ". ".join(told))


def _duplicates(obj: Any, built: str, due: str) -> list[bpy.types.Object] | None:
    """The others of the same build, if all are due one result, so that what they share can be rewritten."""
    blocks = [*written_blocks(obj, read_steps(obj)), *(slot.material for slot in obj.material_slots)]
    if not any(block.users > 1 for block in (obj.data, *filter(generated.is_generated, blocks))):
        return None
    others = [
        o for o in bpy.data.objects if o != obj and (o.data == obj.data or peek(o, "built") in (built, due))
    ]
    with scene_unchanged({}):
        is_alike = all(
            recipe_of(o)
            and recipe_of(o).live
            and original_of(o) == original_of(obj)
            and hash_steps(Subject(o, original_of(o)), read_steps(o)) == due
            for o in others
        )
    return others if is_alike else None


def _note(obj: bpy.types.Object, steps_hash: str, message: str) -> None:
    state.problems[obj.session_uid] = identity(obj.data), steps_hash, message


def _objects(uids: dict[int, Any]) -> list[bpy.types.Object]:
    return [obj for obj in bpy.context.scene.objects if obj.session_uid in uids] if uids else []
