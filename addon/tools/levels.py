"""A chain of levels of detail from one N-Patch recipe."""

import re
from dataclasses import dataclass, replace

import bpy

from ...core.errors import InputError
from ...core.jobs import Job
from ...core.settings import Settings, setting
from ...core.surfaces import NPatchSettings
from ...core.surfaces.detail import MOST_SEGMENTS
from ...core.vectors import transformed
from ..build import Plan, commit, compute_all, read_plan, read_surroundings
from ..originals import release
from ..recipe import mesh_of, recipe_of, stored
from ..scene import scale_matrix
from ..stamp import Stamp
from ..tool import Objects, Outcome, Tool
from .npatch import NPATCH

_SUFFIX = re.compile(r"_LOD(\d+)(\.\d+)?$")
_LONGEST_NAME = 63 - len("_LOD0")
"""In bytes, beyond which Blender would cut off the suffix."""


@dataclass(frozen=True, kw_only=True)
class LevelSettings(Settings):
    levels: int = setting(
        3, "Most levels to make, each with about a quarter of the faces of the one before", low=2, high=7
    )
    segments: int = setting(
        4,
        "Segments on the finest level, for objects that are not smoothed yet",
        low=2,
        high=MOST_SEGMENTS,
        slider_high=16,
        advanced=True,
    )


class Levels(Tool[LevelSettings]):
    name = "make_lods"
    label = "Make Levels of Detail"
    description = "Name the object _LOD0, and add coarser N-Patch copies beside it as _LOD1, _LOD2 and so on"
    icon = "DUPLICATE"
    settings = LevelSettings

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Any level stands for its whole chain."""
        return list(dict.fromkeys(_finest(obj) for obj in NPATCH.targets(selected, active)))

    def poll(self, objects: Objects) -> str:
        return NPATCH.poll(objects)

    def run(self, objects: Objects, settings: LevelSettings, limit: float) -> Job[Outcome]:
        chains = {obj: _plans(obj, settings) for obj in objects}
        results = iter((yield from compute_all([plan for chain in chains.values() for plan in chain], limit)))
        yield 1.0
        warnings, faces = [], [0] * max(map(len, chains.values()))
        for obj, plans in chains.items():
            stem = _SUFFIX.sub(r"\2", obj.name).encode()[:_LONGEST_NAME].decode(errors="ignore")
            for number, plan in enumerate(plans):
                result = next(results)
                level = obj if number == 0 else _level(obj, number)
                if number:
                    plan = replace(plan, edited=_is_edited(level), motion=None)
                warnings += commit([level], plan, result)
                level.name = mesh_of(level).name = f"{stem}_LOD{number}"
                faces[number] += result.count("FACE")
        return Outcome(f"Levels of {', '.join(f'{count:,}' for count in faces)} faces", warnings)


def _finest(obj: bpy.types.Object) -> bpy.types.Object:
    finest = recipe_of(obj) and stored(obj).finest
    return finest if recipe_of(finest) and finest.users_collection else obj


def _is_edited(level: bpy.types.Object) -> bool:
    return Stamp.on(mesh_of(level)).differs(mesh_of(level))


def _plans(obj: bpy.types.Object, settings: LevelSettings) -> list[Plan]:
    step = NPATCH.step_of(obj)
    detail = step.settings if step else NPatchSettings(segments=settings.segments)
    assert isinstance(detail, NPatchSettings)
    plans = [read_plan(obj, NPATCH.steps_for(obj, detail))]
    points = transformed(plans[0].original.positions, scale_matrix(obj))
    while len(plans) < settings.levels and (detail := detail.coarser(points)):
        steps = NPATCH.steps_for(obj, detail)
        surroundings, steps_print = read_surroundings(obj, steps)
        prints = plans[0].prints[0], steps_print
        plans.append(replace(plans[0], steps=steps, surroundings=surroundings, prints=prints))
    if len(plans) == 1:
        raise InputError(f"{obj.name}: there is no level coarser than one segment: raise Segments")
    return plans


def _level(finest: bpy.types.Object, number: int) -> bpy.types.Object:
    """That level of the object's chain. A new one is hidden, or it would show through the finest."""
    for level in bpy.data.objects:
        suffix = _SUFFIX.search(level.name)
        if (
            suffix
            and int(suffix[1]) == number
            and level.users_collection
            and _finest(level) == finest != level
        ):
            before, stored(level).original = stored(level).original, stored(finest).original
            release(before)
            return level
    level = finest.copy()
    stored(level).finest, level.hide_render = finest, True
    for collection in finest.users_collection:
        collection.objects.link(level)
    if level.visible_get():
        level.hide_set(True)
    return level


LEVELS = Levels()
