"""Making a chain of levels of detail."""

from dataclasses import dataclass
from typing import Any

import bpy

from ....core.jobs import Job, nth, portion
from ....core.mesh import SimplifySettings
from ....core.mesh.simplification.simplify import share_budget
from ....core.settings.mesh import LevelSettings, SimplifiedLevel
from ....core.surfaces import NPatchSettings
from ....core.surfaces.detail import coarser
from ....core.vectors import transformed
from ... import catalogue
from ...blender.mesh_read import read_mesh
from ...blender.objects import mesh_of, sharing
from ...blender.placement import bones_of, mirror_planes, scale_matrix
from ...blender.read_cache import scene_unchanged
from ...recipes.build import check_sculpt, commit, read_orders, undo_step
from ...recipes.lods import group_of, level_zero
from ...recipes.originals import plain_copy
from ...recipes.plan import Plan, Result, Subject, compute_all, deforms
from ...recipes.storage import StoredStep, settings_of
from ...recipes.tool import Objects, Outcome, Tool, tool_for
from .level import Finest
from .level_objects import free_stem, group_levels, new_level, note_as_made, retire_levels, tuned_levels
from .simplify import context_of

NPATCH, SIMPLIFY, LEVEL = map(tool_for, (catalogue.NPATCH, catalogue.SIMPLIFY, catalogue.LEVEL))
_QUARTER = 0.2, 0.3
"""The ratios that halving N-Patch's segments comes near to."""


@dataclass(eq=False)
class _Chain:
    """The levels so far of some objects that share a mesh."""

    sharers: Objects
    finest: Finest
    counts: list[int]
    """The triangles of every level."""
    smoothing: tuple[Plan, Result] | None
    """The build of level 0, if it is yet to be smoothed."""
    coarser: list[tuple[Plan, Result]]
    tuned: dict[int, SimplifiedLevel]
    """The settings that the user gave to the levels that these replace."""


class Levels(Tool[LevelSettings]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Any level stands for its whole chain."""
        return list(dict.fromkeys(level_zero(obj) for obj in SIMPLIFY.targets(selected, active)))

    def poll(self, objects: Objects) -> str:
        return SIMPLIFY.poll(objects)

    def run(self, objects: Objects, settings: LevelSettings, limit: float) -> Job[Outcome]:
        cache: dict[Any, Any] = {}
        chains, sets = [], sharing(objects)
        for number, sharers in enumerate(sets):
            chains.append(
                (yield from portion(nth(_begin(sharers, settings, limit, cache), number, len(sets)), 0, 0.2))
            )
        for level in range(1, settings.levels):
            job = _simplify([each for each in chains if len(each.counts) == level], settings, limit)
            yield from portion(nth(job, level - 1, settings.levels - 1), 0.2, 1)
        for each in chains:
            check_sculpt(each.sharers, (each.smoothing or each.coarser[0])[1].mesh)
        yield 1.0
        names: dict[bpy.types.Object, str] = {}
        with undo_step() as notices:
            for each in chains:
                _add_levels(each, settings, names)
        # Last of all, since a plan knows its sources by name.
        for obj, stem in names.items():
            obj.name = f"{stem}_LOD0"
        for obj, stem in names.items() if settings.group else ():
            group_levels(obj, stem)
        totals = map(
            sum, zip(*([len(each.sharers) * n for n in each.counts] for each in chains), strict=True)
        )
        return Outcome(f"Levels of {', '.join(f'{total:,}' for total in totals)} triangles", notices)


def _begin(sharers: Objects, settings: LevelSettings, limit: float, cache: dict[Any, Any]) -> Job[_Chain]:
    """Level 0, and the levels that N-Patch can make with fewer segments."""
    obj, smoothing, plans = sharers[0], None, []
    is_new = settings.segments > 1 and not settings_of(obj, catalogue.NPATCH)

    def steps_for(subject: Subject) -> list[StoredStep]:
        smooth = NPatchSettings(segments=max(settings.segments, 1))
        return NPATCH.added_to(subject, smooth) if is_new else list(subject.steps)

    if is_new or settings_of(obj, catalogue.NPATCH):
        ((_, plan),) = yield from read_orders([obj], steps_for, limit, as_seen=True)
        most = (settings.levels - 1) * (_QUARTER[0] <= settings.ratio <= _QUARTER[1])
        plans = _with_fewer_segments(obj, plan, most, limit)
    if is_new:
        (result,) = yield from portion(compute_all([plan], limit), 0, 0.25)
        smoothing, mesh = (
            (plan, result),
            (yield from portion(plan.mesh_before(len(plan.steps), limit), 0.25, 0.5)),
        )
    else:
        mesh = read_mesh(mesh_of(obj))
    with scene_unchanged(cache):
        finest = Finest(mesh, context_of(obj))
    found = _Chain(sharers, finest, [finest.mesh.triangle_count], smoothing, [], tuned_levels(obj))
    for plan, result in zip(plans, (yield from portion(compute_all(plans, limit), 0.5, 1)), strict=True):
        if result.mesh.triangle_count > found.counts[-1] / 2:
            break
        found.coarser.append((plan, result))
        found.counts.append(result.mesh.triangle_count)
    return found


def _with_fewer_segments(obj: bpy.types.Object, finest: Plan, most: int, limit: float) -> list[Plan]:
    """Copies of the recipe with other settings for N-Patch. None if they would need images of their own."""
    places = [number for number in finest.inputs if finest.steps[number].tool is NPATCH]
    if not places or any(
        s.tool.reduces or s.tool.covers_materials or any(s.tool.blocks(obj)) for s in finest.steps
    ):
        return []
    plans, place = list[Plan](), places[-1]
    detail, points = finest.steps[place].settings, transformed(finest.original.positions, scale_matrix(obj))
    while len(plans) < most and (detail := coarser(detail, points)):
        steps = [*finest.steps[:place], StoredStep(NPATCH, detail), *finest.steps[place + 1 :]]
        inputs = finest.inputs | {place: NPATCH.read(Subject(obj), detail, limit)}
        plans.append(_plan(obj, steps, inputs, original=finest.original, original_hash=finest.original_hash))
    return plans


def _plan(obj: bpy.types.Object, steps: list[StoredStep], inputs: dict[int, Any], **details: Any) -> Plan:
    return Plan(
        obj.name,
        steps,
        inputs,
        mirrors=mirror_planes(obj),
        deforms=deforms(obj),
        bones=bones_of(obj),
        **details,
    )


def _simplify(chains: list[_Chain], settings: LevelSettings, limit: float) -> Job[None]:
    """Give each chain one more level. A character's parts share its triangles, as they switch together."""
    characters: dict[Any, list[_Chain]] = {}
    for each in chains:
        characters.setdefault(_rig_of(each.sharers[0]) or each, []).append(each)
    for number, parts in enumerate(characters.values()):
        shares = [round(each.counts[-1] * settings.ratio) for each in parts]
        if len(parts) > 1:
            budget = SimplifySettings(triangles=max(sum(shares), 1), lock_borders=settings.lock_borders)
            job = share_budget([(each.finest.mesh, each.finest.context, 1) for each in parts], budget)
            shares = yield from nth(portion(job, 0, 0.5), number, len(characters))
        plans = []
        for each, share in zip(parts, shares, strict=True):
            obj, ratio = each.sharers[0], min(share, each.counts[-1]) / max(each.counts[0], 1)
            own = settings_of(obj, catalogue.SIMPLIFY) or SimplifySettings()
            locks = settings.lock_borders or own.lock_borders
            symmetry = own.symmetry if settings.symmetry == "NONE" else settings.symmetry
            level = SimplifiedLevel(source=obj.name, ratio=ratio, symmetry=symmetry, lock_borders=locks)
            level = each.tuned.get(len(each.counts), level)
            plans.append(_plan(obj, [StoredStep(LEVEL, level)], {0: each.finest}))
        results = yield from nth(portion(compute_all(plans, limit), 0.5, 1), number, len(characters))
        for each, plan, result in zip(parts, plans, results, strict=True):
            each.coarser.append((plan, result))
            each.counts.append(result.mesh.triangle_count)


def _rig_of(obj: Any) -> Any:
    """The armature that deforms or carries it."""
    holder = group_of(obj) or obj
    return obj.find_armature() or (holder.parent if holder.parent_type == "BONE" else None)


def _add_levels(made: _Chain, settings: LevelSettings, stems: dict[bpy.types.Object, str]) -> None:
    if made.smoothing:
        commit(made.sharers, *made.smoothing)
    for obj in made.sharers:
        retire_levels(obj)  # New ones have whatever level 0 has been given since.
        stems[obj] = free_stem(obj, settings.levels, list(stems.values()))
    stem = stems[made.sharers[0]]
    mesh_of(made.sharers[0]).name = f"{stem}_LOD0"
    for number, (plan, result) in enumerate(made.coarser, 1):
        data = plain_copy(made.sharers[0].data) if plan.steps[0].tool is LEVEL else None
        levels = [new_level(obj, f"{stems[obj]}_LOD{number}", data) for obj in made.sharers]
        commit(levels, plan, result)
        for level in levels if data and number not in made.tuned else ():
            note_as_made(level, plan.steps[0].settings)
        mesh_of(levels[0]).name = f"{stem}_LOD{number}"
