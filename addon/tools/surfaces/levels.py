"""A chain of levels of detail from one N-Patch recipe."""

from itertools import chain, count
from typing import Any

import bpy

from ....core.errors import InputError
from ....core.jobs import Job
from ....core.settings.surfaces import LevelSettings
from ....core.surfaces import NPatchSettings
from ....core.surfaces.detail import coarser
from ....core.vectors import transformed
from ... import catalogue
from ...blender.links import notify
from ...blender.material_links import untextured
from ...blender.objects import mesh_of
from ...blender.placement import scale_matrix
from ...recipes.build import check_sculpt, commit, read_orders, undo_step
from ...recipes.lods import SUFFIX, finest_of, other_levels
from ...recipes.originals import discard
from ...recipes.plan import Plan, Subject, compute_all
from ...recipes.storage import StoredStep, stored
from ...recipes.tool import Objects, Outcome, Tool, tool_for

NPATCH = tool_for(catalogue.NPATCH)
_LONGEST_NAME = 63 - len(".001_LOD0")
"""In bytes, beyond which Blender would cut off the suffix."""


class Levels(Tool[LevelSettings]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Any level stands for its whole chain."""
        return list(dict.fromkeys(finest_of(obj) for obj in NPATCH.targets(selected, active)))

    def poll(self, objects: Objects) -> str:
        return NPATCH.poll(objects)

    def run(self, objects: Objects, settings: LevelSettings, limit: float) -> Job[Outcome]:
        def finest_steps(subject: Subject) -> list[StoredStep]:
            own = (step.settings for step in reversed(subject.steps) if step.tool is NPATCH)
            return NPATCH.added_to(subject, next(own, NPatchSettings(segments=settings.segments)))

        orders = yield from read_orders(objects, finest_steps, limit, as_seen=True)
        chains = [(sharers, _plans(sharers[0], plan, settings.levels, limit)) for sharers, plan in orders]
        computed = iter((yield from compute_all([plan for _, plans in chains for plan in plans], limit)))
        results = [[next(computed) for _ in plans] for _, plans in chains]
        for (sharers, _), made in zip(chains, results, strict=True):
            check_sculpt(sharers, made[0].mesh)
        yield 1.0
        faces, stems, names = [0] * settings.levels, list[str](), dict[bpy.types.Object, str]()
        with undo_step() as notices:
            for (sharers, plans), made in zip(chains, results, strict=True):
                commit(sharers, plans[0], made[0])
                for obj in sharers:
                    for level in other_levels(obj):  # New ones have whatever level 0 has been given since.
                        _retire(level, obj)
                    stems.append(_free_stem(obj, len(plans), stems))
                own = dict(zip(sharers, stems[-len(sharers) :], strict=True))
                names |= {obj: f"{stem}_LOD0" for obj, stem in own.items()}
                for number, (plan, result) in enumerate(zip(plans, made, strict=True)):
                    levels = [_new_level(obj, f"{stem}_LOD{number}") for obj, stem in own.items() if number]
                    if levels:
                        commit(levels, plan, result)
                    mesh_of((levels or sharers)[0]).name = f"{own[sharers[0]]}_LOD{number}"
                    faces[number] += result.mesh.count("FACE")
        # Last of all, since one object's plan may know another, its source, by name.
        for level, name in names.items():
            level.name = name
        return Outcome(f"Levels of {', '.join(f'{total:,}' for total in faces if total)} faces", notices)


def _retire(level: Any, finest: bpy.types.Object) -> None:
    """Delete a level, unless the user has given it something of its own, or pointed something at it."""

    def own(obj: Any) -> set[Any]:
        materials = (untextured(slot.material) for slot in obj.material_slots)
        return {*obj.modifiers.keys(), *obj.constraints.keys(), *obj.keys(), *materials}

    if own(level) <= own(finest) and not bpy.data.user_map(subset=[level], value_types={"OBJECT"})[level]:
        discard(level)
    else:
        level.name += " (edited)"
        notify(f"A level had changes of its own, and is kept as '{level.name}'")


def _plans(obj: bpy.types.Object, finest: Plan, most: int, limit: float) -> list[Plan]:
    """Each coarser level is a copy of the finest, once that is built, with other settings for N-Patch."""
    place = max(number for number, step in enumerate(finest.steps) if step.tool is NPATCH)
    plans, detail = [finest], finest.steps[place].settings
    points = transformed(finest.original.positions, scale_matrix(obj))
    while len(plans) < most and (detail := coarser(detail, points)):
        steps = [*finest.steps[:place], StoredStep(NPATCH, detail), *finest.steps[place + 1 :]]
        inputs = finest.inputs | {place: NPATCH.read(Subject(obj), detail, limit)}
        plans.append(
            Plan(
                obj.name,
                steps,
                inputs,
                finest.original,
                finest.original_hash,
                mirrors=finest.mirrors,
                deforms=finest.deforms,
                bones=finest.bones,
            )
        )
    if len(plans) == 1:
        raise InputError(f"{obj.name}: there is no level coarser than one segment: raise Segments")
    return plans


def _free_stem(obj: bpy.types.Object, levels: int, taken: list[str]) -> str:
    """What goes before `_LOD`. Blender would put its `.001` after that, where no engine looks for it."""
    stem = SUFFIX.sub(r"\2", obj.name).encode()[:_LONGEST_NAME].decode(errors="ignore")
    stems = (s for s in chain([stem], (f"{stem}.{number:03}" for number in count(1))) if s not in taken)
    return next(
        s for s in stems if all(bpy.data.objects.get(f"{s}_LOD{n}", obj) == obj for n in range(levels))
    )


def _new_level(finest: bpy.types.Object, name: str) -> bpy.types.Object:
    """It is hidden, or it would show through the finest."""
    level = finest.copy()
    level.name, stored(level).finest, level.hide_render = name, finest, True
    for collection in finest.users_collection:
        collection.objects.link(level)
    if level.visible_get():
        level.hide_set(True)
    return level
