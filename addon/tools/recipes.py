"""What can be done with any recipe: rebuild it, edit or restore its original, or apply it."""

from dataclasses import replace
from itertools import filterfalse
from typing import Any

import bpy

from ...core.errors import InputError, SettingError
from ...core.jobs import Job
from ...core.settings import Settings
from .. import catalogue
from ..blender.materials import release_unused
from ..blender.mesh_read import read_mesh
from ..blender.mesh_write import copy_mesh, has_fixed_normals, storable, write_normals
from ..blender.objects import vertex_parents_kept
from ..blender.scratch import release
from ..blender.selection import select_only
from ..catalogue.recipes import StepChoice
from ..recipes.build import build, compute_all, read_plan
from ..recipes.build_record import Stamp
from ..recipes.edit_original import close_cages, open_cage
from ..recipes.lods import counterparts, other_levels, with_their_levels
from ..recipes.originals import cages_of, discard, drifted_original, examine, keep_edited, own_mesh
from ..recipes.storage import (
    PROPERTY,
    is_generated,
    is_made,
    mesh_of,
    original_of,
    owner_of,
    read_steps,
    recipe_of,
    result_of,
    source_of,
    stored,
    subject_of,
)
from ..recipes.sync import follow_cage, match_shape_keys
from ..recipes.tool import Objects, Outcome, S, Tool, counted


class RecipeTool(Tool[S]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """The active object comes first, selected or not, since the panel shows its recipe."""
        owners = (subject_of(obj) for obj in (active, *selected))
        return list(dict.fromkeys(obj for obj in owners if obj and recipe_of(obj)))

    def poll(self, objects: Objects) -> str:
        return super().poll(objects) if objects else "Select an object that has a Facetry recipe"


class Rebuild(RecipeTool[Settings]):
    entry = catalogue.REBUILD

    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        dressed = [obj for obj in objects if any(step.tool.reaches_levels for step in read_steps(obj))]
        everything = dict.fromkeys([*objects, *with_their_levels(dressed)])
        return build([(obj, read_steps(obj)) for obj in everything], limit)


class EditOriginal(RecipeTool[Settings]):
    entry = catalogue.EDIT_ORIGINAL
    mode_after = "EDIT"

    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        obj = objects[0]
        if not is_made(obj):
            original_of(obj)
        if is_generated(obj):
            source = _source(obj)
            yield 1.0
            _reveal(source, obj)
            return Outcome(f"Editing '{source.name}'")
        if not obj.visible_get():
            raise InputError(f"'{obj.name}' is hidden: show it, then edit its original")
        yield 1.0
        cage = next((cage for cage in cages_of(obj) if cage.visible_get()), None) or open_cage(obj)
        select_only(cage)
        return Outcome(f"Editing the original of '{obj.name}'")


def _source(obj: bpy.types.Object) -> bpy.types.Object:
    maker: Any = read_steps(obj)[0].tool
    if (source := maker.origin_of(obj) if is_made(obj) else source_of(obj)) is None:
        if not hasattr(read_steps(obj)[0].settings, "source"):
            raise InputError(
                f"'{obj.name}' grew from its settings alone, and has no original: Apply it, or delete it"
            )
        raise InputError(f"The source of '{obj.name}' was deleted: Apply the recipe to keep the result")
    return source


def _reveal(source: bpy.types.Object, beside: bpy.types.Object) -> None:
    """Deleting a source only takes it out of the scene, since the recipe still holds it."""
    if source.name not in bpy.context.scene.objects:
        beside.users_collection[0].objects.link(source)
    bpy.context.view_layer.update()
    if source.name not in bpy.context.view_layer.objects:
        raise InputError(f"'{source.name}' is in a collection that is switched off: switch it on")
    source.hide_viewport = False
    source.hide_set(False)
    select_only(source)


class FinishEditing(RecipeTool[Settings]):
    entry = catalogue.FINISH_EDITING

    def poll(self, objects: Objects) -> str:
        is_open = objects and (cages_of(objects[0]) or source_of(objects[0]))
        return super().poll(objects) or ("" if is_open else "Press Edit Original first")

    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        levels = objects[0], *other_levels(objects[0])
        outcome = yield from build([(level, read_steps(level)) for level in levels], limit)
        if source_of(objects[0]) and objects[0].visible_get():
            select_only(objects[0])
        return replace(outcome, warnings=[*outcome.warnings, *close_cages(objects[0])])


class Restore(RecipeTool[Settings]):
    entry = catalogue.RESTORE

    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        generated = {obj: _source(obj) for obj in objects if is_generated(obj)}
        sharing = _by_meshes([obj for obj in objects if obj not in generated])
        for obj in filterfalse(is_made, objects):
            original_of(obj)
        yield 1.0
        # A source may itself be one of the results that are about to go.
        remaining = {obj: source for obj, source in generated.items() if source not in generated}
        for obj, source in remaining.items():
            _reveal(source, obj)
        warnings = [warning for sharers in sharing for warning in _restore(sharers)]
        for obj in generated:
            source = remaining.get(obj)
            maker: Any = read_steps(obj)[0].tool
            warnings += maker.discard(obj) if is_made(obj) else discard(obj)
            if source and maker.refinable and not result_of(source):
                source.display_type, source.hide_render = "TEXTURED", False
        return Outcome(f"Restored {counted(len(objects), 'original')}", warnings)


def _restore(sharers: Objects) -> list[str]:
    """The original goes back into the object's own data-block, which drivers may point at."""
    first = sharers[0]
    edited, drift = examine(first)
    warnings = [keep_edited(first)] if edited else []
    data = own_mesh(sharers)
    for step in read_steps(first):
        step.tool.undress(first)
    with drifted_original(first, drift) as original, vertex_parents_kept(sharers):
        if cages_of(first):
            follow_cage(original, data, Stamp.on(data))
        match_shape_keys(original, data)
        copy_mesh(original, data)
    _drop_recipes(sharers)
    return warnings


class Apply(RecipeTool[Settings]):
    entry = catalogue.APPLY

    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        turning, count = {}, len(objects)
        made, objects = list(filter(is_made, objects)), list(filterfalse(is_made, objects))
        for data in filter(has_fixed_normals, dict.fromkeys(map(mesh_of, objects))):
            turning[data] = yield from storable(read_mesh(data))  # In case the mesh is rigged later.
        yield 1.0
        for sharers in _by_meshes(objects):
            mesh, data = turning.get(mesh_of(sharers[0])), own_mesh(sharers)
            if mesh:
                write_normals(data, mesh)
            for step in read_steps(sharers[0]):
                step.tool.settle(sharers[0])
            _drop_recipes(sharers)
        for obj in made:
            obj.property_unset(PROPERTY)
        return Outcome(f"Applied {counted(count, 'recipe')}")


def _by_meshes(objects: Objects) -> list[Objects]:
    sharers: dict[Any, list[bpy.types.Object]] = {}
    for obj in objects:
        sharers.setdefault((obj.data, stored(obj).original), []).append(obj)
    return list(sharers.values())


def _drop_recipes(sharers: Objects) -> None:
    original = stored(sharers[0]).original
    for obj in sharers:
        if any(owner_of(cage) == obj for cage in cages_of(obj)):
            close_cages(obj)
        obj.property_unset(PROPERTY)
    mesh_of(sharers[0]).property_unset(PROPERTY)
    release(original)
    release_unused()


class RemoveStep(RecipeTool[StepChoice]):
    entry = catalogue.REMOVE_STEP

    def run(self, objects: Objects, settings: StepChoice, limit: float) -> Job[Outcome]:
        obj, steps = objects[0], read_steps(objects[0])
        if settings.index >= len(steps):
            raise SettingError(f"Index must be below {len(steps)}, the number of steps of '{obj.name}'")
        removed = steps.pop(settings.index)
        if not steps or removed.tool.generates:
            return (yield from RESTORE.run([obj], settings, limit))
        plans = {obj: read_plan(obj, steps)}
        for level, place in counterparts(obj, settings.index):
            if kept := [step for number, step in enumerate(read_steps(level)) if number != place]:
                plans[level] = read_plan(level, kept)
        results = yield from compute_all(list(plans.values()), limit)
        yield 1.0
        warnings = []
        for (level, plan), result in zip(plans.items(), results, strict=True):
            removed.tool.undress(level)
            warnings += plan.commit([level], result)
        return Outcome(f"{results[0].count('FACE'):,} faces", warnings)


REBUILD, EDIT_ORIGINAL, FINISH_EDITING = Rebuild(), EditOriginal(), FinishEditing()
RESTORE, APPLY, REMOVE_STEP = Restore(), Apply(), RemoveStep()
