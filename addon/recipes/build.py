"""The second half of a build: giving a computed result to Blender, all at once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy

from ...core.errors import InputError
from ...core.jobs import Job
from ...core.mesh.layers import NORMALS
from ..blender import generated, links
from ..blender.mesh_read import read_geometry
from ..blender.mesh_write import (
    clear_freestyle_marks,
    clear_negative_zeros,
    copy_mesh,
    ensure_skin,
    write_layers,
    write_mesh,
)
from ..blender.objects import has_multires, mesh_of, own_data
from ..blender.read_cache import scene_unchanged
from .before_view import detach_before_view
from .bindings import bindings_kept, check_cages
from .build_record import BuildRecord, hash_topology, hash_weights, read_contents
from .hiding import sync_hidden_sources
from .migration import upgrade
from .originals import apply_steps, follow_edits, keep_edited, set_original
from .partners import planned, with_partners
from .plan import Plan, Result, Subject, compute_all, hash_steps, read_plan
from .slots import slots_for
from .storage import StoredStep, cages_of, original_of, read_steps, recipe_of, store_steps, stored
from .sync import describing, follow_cage, match_shape_keys
from .tool import Objects, Outcome, counted

BUILT = "facetry_built"
StepsFor = Callable[[Subject], Sequence[StoredStep]]
Orders = list[tuple[list[bpy.types.Object], Plan]]
"""Each plan, with the objects that share one mesh and are to get its result."""


@contextmanager
def undo_step() -> Iterator[list[str]]:
    """Around all that one operator does to recipes. The list fills with what the user should be told."""
    with links.changing() as notices:
        yield notices
        generated.release_unused()
        sync_hidden_sources()


def build(objects: Objects, steps_for: StepsFor, limit: float, as_seen: bool = False) -> Job[Outcome]:
    """Give each object its steps. `as_seen` is for a new tool, which must build on whatever the user sees."""
    orders = yield from read_orders(
        objects, steps_for, limit, as_seen, with_partners(objects)[len(objects) :]
    )
    results = yield from compute_all([plan for _, plan in orders], limit)
    for (sharers, _), result in zip(orders if as_seen else (), results, strict=False):
        check_sculpt(sharers, result.mesh)
    yield 1.0
    with undo_step() as notices:
        # A result that is being applied must have let go of what it shares, before that is rewritten.
        for (sharers, plan), result in sorted(
            zip(orders, results, strict=True), key=lambda it: not it[0][1].starts_over
        ):
            commit(sharers, plan, result)
    faces = sum(result.mesh.count("FACE") for result in results)
    made = f"{faces:,} faces on" if faces else "Built"
    return Outcome(f"{made} {counted(len(objects), 'object')}", notices)


def read_orders(
    objects: Objects, steps_for: StepsFor, limit: float, as_seen: bool = False, partners: Objects = ()
) -> Job[Orders]:
    """Objects that share a mesh go on doing so, if their results would be the same.

    The `partners` keep the steps that they have.
    """
    orders: dict[Any, tuple[list[bpy.types.Object], Plan]] = {}
    cache: dict[Any, Any] = {}
    for number, obj in enumerate([*objects, *partners]):
        yield 0.0
        with scene_unchanged(cache):
            subject = Subject.of(obj, as_seen and number < len(objects))
            planned()[obj] = subject, steps_for(subject) if number < len(objects) else subject.steps
    for obj in *objects, *partners:
        yield 0.0
        with scene_unchanged(cache):
            subject, steps = planned()[obj]
            plan = read_plan(subject, steps, limit)
        key = obj.data, subject.original, plan.steps_hash, *plan.steps
        sharers, first = orders.get(key, ([], plan))
        orders[key] = [*sharers, obj], replace(first, deforms=first.deforms or plan.deforms)
    return list(orders.values())


def _loses_sculpt(sharers: Objects, mesh: Any) -> bool:
    data: Any = sharers[0].data
    return any(map(has_multires, sharers)) and hash_topology(read_geometry(data)) != hash_topology(mesh)


def check_sculpt(sharers: Objects, mesh: Any) -> None:
    check_cages(sharers, mesh)
    if _loses_sculpt(sharers, mesh):
        raise InputError(
            f"{sharers[0].name}: new topology would lose its Multires detail: apply or remove that first"
        )


def attach(sharers: Objects, steps: Sequence[StoredStep], extras: dict[int, Any]) -> list[StoredStep]:
    """Give the objects the data-blocks that their stored steps need. Returns the steps, as amended."""
    own_data(sharers)
    amended = list(steps)
    for obj in sharers:
        upgrade(obj)
        if not links.is_frozen():
            detach_before_view(obj)
        for number, step in enumerate(amended):
            with slots_for(obj, steps[number + 1 :]):
                if step.mute:
                    step.tool.withdraw(obj)
                elif settings := step.tool.attach(obj, step.settings, extras.get(number)):
                    amended[number] = replace(step, settings=settings)
        if amended != list(steps):
            store_steps(obj, amended)
    return amended


def commit(sharers: Objects, plan: Plan, result: Result) -> None:
    """Call it within `undo_step`, or with links frozen, when any refusal comes before any writing."""
    first, mesh = sharers[0], result.mesh
    if links.is_frozen():
        check_cages(sharers, mesh)
    is_known = bool(recipe_of(first)) and not (plan.starts_over or plan.edits.is_edited)
    if plan.edits.is_edited or _loses_sculpt(sharers, mesh):
        keep_edited(first)
    _set_recipe(sharers, plan)
    steps = attach(sharers, plan.steps, result.extras)

    data: Any = first.data
    original, record = original_of(first), BuildRecord.on(data)
    if original and cages_of(first):
        follow_cage(original, data, record)
    if first.type == "MESH":
        _write_result(sharers, plan, result, record, is_known)
    for obj in sharers:
        if any(modifier.type == "SKIN" for modifier in obj.modifiers):
            ensure_skin(data)
        for number, step in enumerate(steps):
            with slots_for(obj, steps[number + 1 :]):
                if step.mute:
                    step.tool.mute(obj)
                else:
                    step.tool.write(obj, step.settings, result.extras[number])

    # A new object, or one that a step has added to, could not be hashed until now.
    is_hashed = plan.steps_hash and steps == list(plan.steps)
    steps_hash = plan.steps_hash if is_hashed else hash_steps(Subject(first, original), steps)
    contents = read_contents(data, mesh.with_attributes({NORMALS: None}) if result.is_layers_only else mesh)
    record = BuildRecord(plan.original_hash, steps_hash, *result.hashes, contents, result.is_layers_only)
    record = replace(record, frame=bpy.context.scene.frame_current_final)
    (describing(record, original) if original else record).save(data)
    for obj in sharers:
        stored(obj).built = steps_hash
        for block in written_blocks(obj, steps):
            block[BUILT] = steps_hash


def _write_result(sharers: Objects, plan: Plan, result: Result, record: BuildRecord, is_known: bool) -> None:
    """As little of the mesh as will do. `is_known` says that the record describes what it holds now."""
    data, original, mesh = mesh_of(sharers[0]), original_of(sharers[0]), result.mesh
    if original or not mesh.shape_keys:  # Or its first step has attached them.
        match_shape_keys(original, data)
    if plan.edits.is_edited or record.contents.freestyle:
        clear_freestyle_marks(data)
    # Undo can leave an object ahead of its mesh.
    ahead = [obj for obj in sharers if is_known and stored(obj).built == plan.steps_hash != record.steps]
    if result.is_layers_only:
        if not plan.has_original_shape:
            with bindings_kept(sharers, original=lambda: plan.original, ahead=ahead):
                copy_mesh(original, data)
        write_layers(data, mesh)
    else:
        (topology, weights), count = result.hashes, len(plan.original.positions)
        keeps_topology = topology == (record.topology if is_known else hash_topology(read_geometry(data)))
        held = record.weights if is_known else hash_weights(plan.original.weights, count)
        keeps_weights = keeps_topology and weights == held and not plan.edits.is_edited
        with bindings_kept(sharers, keeps_topology, lambda: plan.original, ahead):
            write_mesh(data, mesh, keeps_topology, keeps_weights)
    clear_negative_zeros(data)


def written_blocks(obj: bpy.types.Object, steps: Sequence[StoredStep]) -> list[Any]:
    return [block for step in steps for block in step.tool.blocks(obj) if block]


def _set_recipe(sharers: Objects, plan: Plan) -> None:
    """Live gets past this with nothing changed: it never touches a recipe or an original."""
    first = sharers[0]
    if plan.starts_over:
        apply_steps(sharers, because_edited=True)
    if plan.edits.is_whole:
        follow_edits(sharers, plan.edits)
    if not recipe_of(first) and plan.steps[0].tool.entry.makes == "STEP":
        set_original(sharers, first.data)
    for obj in sharers:
        if (before := read_steps(obj)) == list(plan.steps) and links.is_frozen():
            continue
        links.will_relink()
        own_data(sharers)
        upgrade(obj)
        store_steps(obj, plan.steps)
        places = {step.tool: number for number, step in enumerate(before)}
        for tool in sorted(
            places.keys() - {step.tool for step in plan.steps}, key=lambda tool: -places[tool]
        ):
            with slots_for(obj, before[places[tool] + 1 :]):
                tool.remove(obj)
