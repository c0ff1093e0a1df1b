"""Making a chain of levels of detail, and showing one level of it."""

from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import bpy
from mathutils import Matrix

from ....core.errors import SettingError
from ....core.jobs import Job, nth, portion
from ....core.mesh import SimplifySettings
from ....core.mesh.simplification.simplify import share_budget
from ....core.settings.mesh import LevelChoice, LevelSettings, SimplifiedLevel
from ....core.surfaces import NPatchSettings
from ....core.surfaces.detail import coarser
from ....core.vectors import transformed
from ... import catalogue
from ...blender.links import notify
from ...blender.material_links import untextured
from ...blender.mesh_read import read_mesh
from ...blender.objects import add_object, mesh_of, sharing
from ...blender.placement import bones_of, mirror_planes, scale_matrix
from ...blender.read_cache import scene_unchanged
from ...recipes.build import check_sculpt, commit, read_orders, undo_step
from ...recipes.lods import SUFFIX, chain_of, finest_of, group_of, mark_as_group
from ...recipes.originals import discard, plain_copy
from ...recipes.plan import Plan, Result, Subject, compute_all, deforms
from ...recipes.storage import PROPERTY, StoredStep, settings_of, stored
from ...recipes.tool import Objects, Outcome, Tool, tool_for
from .level import Finest
from .simplify import context_of

NPATCH, SIMPLIFY, LEVEL = map(tool_for, (catalogue.NPATCH, catalogue.SIMPLIFY, catalogue.LEVEL))
_LONGEST_NAME = 63 - len(".001_LOD0")
"""In bytes, beyond which Blender would cut off the suffix."""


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


class Levels(Tool[LevelSettings]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Any level stands for its whole chain."""
        return list(dict.fromkeys(finest_of(obj) for obj in SIMPLIFY.targets(selected, active)))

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
            _group(obj, stem)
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
        plans = _with_fewer_segments(obj, plan, settings.levels - 1, limit)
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
    found = _Chain(sharers, finest, [finest.mesh.triangle_count], smoothing, [])
    for plan, result in zip(plans, (yield from portion(compute_all(plans, limit), 0.5, 1)), strict=True):
        if result.mesh.triangle_count > found.counts[-1] / 2:
            break
        found.coarser.append((plan, result))
        found.counts.append(result.mesh.triangle_count)
    return found


def _with_fewer_segments(obj: bpy.types.Object, finest: Plan, most: int, limit: float) -> list[Plan]:
    """Copies of the recipe with other settings for N-Patch. None if they would need images of their own."""
    places = [number for number in finest.inputs if finest.steps[number].tool is NPATCH]
    if not places or any(step.tool.reduces or any(step.tool.blocks(obj)) for step in finest.steps):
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
        shares = [each.counts[-1] // 4 for each in parts]
        if len(parts) > 1:
            budget = SimplifySettings(triangles=max(sum(shares), 1), lock_borders=settings.lock_borders)
            job = share_budget([(each.finest.mesh, each.finest.context, 1) for each in parts], budget)
            shares = yield from nth(portion(job, 0, 0.5), number, len(characters))
        plans = []
        for each, share in zip(parts, shares, strict=True):
            obj, ratio = each.sharers[0], min(share, each.counts[-1]) / max(each.counts[0], 1)
            own = settings_of(obj, catalogue.SIMPLIFY) or SimplifySettings()
            locks = settings.lock_borders or own.lock_borders
            level = SimplifiedLevel(source=obj.name, ratio=ratio, symmetry=own.symmetry, lock_borders=locks)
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
        _show(levels := chain_of(obj), obj)
        for level in levels[1:]:  # New ones have whatever level 0 has been given since.
            _retire(level, obj)
        stems[obj] = _free_stem(obj, settings.levels, list(stems.values()))
    stem = stems[made.sharers[0]]
    mesh_of(made.sharers[0]).name = f"{stem}_LOD0"
    for number, (plan, result) in enumerate(made.coarser, 1):
        data = plain_copy(made.sharers[0].data) if plan.steps[0].tool is LEVEL else None
        levels = [_new_level(obj, f"{stems[obj]}_LOD{number}", data) for obj in made.sharers]
        commit(levels, plan, result)
        mesh_of(levels[0]).name = f"{stem}_LOD{number}"


def _retire(level: Any, finest: bpy.types.Object) -> None:
    """Delete a level, unless the user has given it something of its own, or pointed something at it."""

    def own(obj: Any) -> set[Any]:
        materials = (untextured(slot.material) for slot in obj.material_slots)
        return {*obj.modifiers.keys(), *obj.constraints.keys(), *obj.keys(), *materials} - {PROPERTY}

    if own(level) <= own(finest) and not bpy.data.user_map(subset=[level], value_types={"OBJECT"})[level]:
        discard(level)
    else:
        level.name += " (edited)"
        if group := group_of(level):
            _take_place(level, group)
        notify(f"A level had changes of its own, and is kept as '{level.name}'")


def _free_stem(obj: bpy.types.Object, levels: int, taken: list[str]) -> str:
    """What goes before `_LOD`. Blender would put its `.001` after that, where no engine looks for it."""
    stem = SUFFIX.sub(r"\2", obj.name).encode()[:_LONGEST_NAME].decode(errors="ignore")
    stems = (s for s in chain([stem], (f"{stem}.{number:03}" for number in count(1))) if s not in taken)
    return next(
        s for s in stems if all(bpy.data.objects.get(f"{s}_LOD{n}", obj) == obj for n in range(levels))
    )


def _new_level(finest: bpy.types.Object, name: str, data: Any) -> bpy.types.Object:
    """It is hidden, or it would show through the finest. Given a mesh, it starts with no recipe."""
    level = finest.copy()
    if data:
        level.data = data
        level.property_unset(PROPERTY)
    level.name, stored(level).finest = name, finest
    for collection in finest.users_collection:
        collection.objects.link(level)
    _set_shown(level, False)
    return level


def _group(finest: Any, name: str) -> None:
    """Put an empty between the levels and their parent. It has no transform, so theirs stay as they are."""
    if finest.parent_type == "ARMATURE" and finest.parent:  # That parent is what deforms them.
        return
    group = group_of(finest)
    if not group or any(finest_of(child) != finest for child in group.children):
        outer, group = group, mark_as_group(add_object(name, None, finest))
        _take_place(group, outer or finest)
        group.matrix_basis = outer.matrix_basis if outer else Matrix()
    for level in chain_of(finest):
        if level.parent != group:
            level.parent_type, level.parent, level.matrix_parent_inverse = "OBJECT", group, Matrix()


def _take_place(obj: Any, other: Any) -> None:
    """Give the object the other's parent. If the other is its own parent, it does not move."""
    offset = other.matrix_parent_inverse @ (other.matrix_basis if obj.parent == other else Matrix())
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
        finest = dict.fromkeys(finest_of(obj) for obj in (active, *selected) if obj)
        return [obj for obj in finest if len(chain_of(obj)) > 1]

    def poll(self, objects: Objects) -> str:
        return super().poll(objects) if objects else "Select an object that has levels of detail"

    def run(self, objects: Objects, settings: LevelChoice, limit: float) -> Job[Outcome]:
        chains = list(map(chain_of, objects))
        if settings.level >= (most := max(map(len, chains))):
            raise SettingError(f"There are {most} levels, so Level must be below {most}")
        yield 1.0
        for levels in chains:
            _show(levels, levels[min(settings.level, len(levels) - 1)])
        return Outcome(f"Showing level {settings.level}")
