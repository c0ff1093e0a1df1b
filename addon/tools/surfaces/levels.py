"""A chain of levels of detail from one N-Patch recipe."""

from dataclasses import replace
from itertools import chain, count

import bpy

from ....core.errors import InputError
from ....core.jobs import Job
from ....core.surfaces import NPatchSettings
from ....core.surfaces.detail import coarser
from ....core.vectors import transformed
from ... import catalogue
from ...blender.objects import scale_matrix
from ...catalogue.npatch import LevelSettings
from ...recipes.build import Plan, compute_all, read_plan, read_surroundings, sharing_key
from ...recipes.lods import SUFFIX, finest_of, other_levels
from ...recipes.originals import discard
from ...recipes.storage import mesh_of, read_steps, stored
from ...recipes.tool import Objects, Outcome, Tool
from ...recipes.user_edits import Drift
from .npatch import NPATCH

_LONGEST_NAME = 63 - len(".001_LOD0")
"""In bytes, beyond which Blender would cut off the suffix."""


class Levels(Tool[LevelSettings]):
    entry = catalogue.LEVELS

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Any level stands for its whole chain."""
        return list(dict.fromkeys(finest_of(obj) for obj in NPATCH.targets(selected, active)))

    def poll(self, objects: Objects) -> str:
        return NPATCH.poll(objects)

    def run(self, objects: Objects, settings: LevelSettings, limit: float) -> Job[Outcome]:
        chains: dict[object, tuple[list[bpy.types.Object], list[Plan]]] = {}
        for obj in objects:
            steps = read_steps(obj)
            key = sharing_key(obj, read_surroundings(obj, steps)[1]), *(step.settings for step in steps)
            chains[key] = chains.get(key) or ([], _plans(obj, settings))
            chains[key][0].append(obj)
        results = iter(
            (yield from compute_all([plan for _, plans in chains.values() for plan in plans], limit))
        )
        yield 1.0
        warnings, faces = [], [0] * settings.levels
        stems: list[str] = []
        names: dict[bpy.types.Object, str] = {}
        for sharers, plans in chains.values():
            for number, plan in enumerate(plans):
                levels = [_new_level(obj) for obj in sharers] if number else sharers
                result = next(results)
                fresh = replace(plan, edited=False, drift=Drift()) if number else plan
                warnings += fresh.commit(levels, result)
                for obj in () if number else sharers:
                    # They are made afresh, so that they have whatever level 0 has been given since.
                    warnings += [warning for level in other_levels(obj) for warning in discard(level)]
                    stems.append(_free_stem(obj, len(plans), stems))
                for level, stem in zip(levels, stems[-len(sharers) :], strict=True):
                    names[level] = f"{stem}_LOD{number}"
                mesh_of(levels[0]).name = names[levels[0]]
                faces[number] += result.count("FACE")
        # Last of all, since one object's plan may know another, its source, by name.
        for level, name in names.items():
            level.name = name
        return Outcome(f"Levels of {', '.join(f'{total:,}' for total in faces if total)} faces", warnings)


def _plans(obj: bpy.types.Object, settings: LevelSettings) -> list[Plan]:
    step = NPATCH.step_of(obj)
    detail = step.settings if step else NPatchSettings(segments=settings.segments)
    assert isinstance(detail, NPatchSettings)
    plans = [read_plan(obj, NPATCH.steps_for(obj, detail))]
    points = transformed(plans[0].original.positions, scale_matrix(obj))
    while len(plans) < settings.levels and (detail := coarser(detail, points)):
        steps = NPATCH.steps_for(obj, detail)
        surroundings, steps_print = read_surroundings(obj, steps)
        prints = plans[0].prints[0], steps_print
        plans.append(replace(plans[0], steps=steps, surroundings=surroundings, prints=prints))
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


def _new_level(finest: bpy.types.Object) -> bpy.types.Object:
    """It is hidden, or it would show through the finest."""
    level = finest.copy()
    stored(level).finest, level.hide_render = finest, True
    for collection in finest.users_collection:
        collection.objects.link(level)
    if level.visible_get():
        level.hide_set(True)
    return level


LEVELS = Levels()
