"""What can be done with any recipe: rebuild it, edit or restore its original, or apply it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy

from ...core.errors import InputError, SettingError
from ...core.jobs import Job
from ...core.mesh import Mesh
from ...core.settings import Settings
from ...core.settings.scene import StepChoice, StepMove
from .. import catalogue
from ..blender import generated
from ..blender.material_links import untextured
from ..blender.mesh_read import key_blocks, read_mesh
from ..blender.mesh_write import (
    copy_mesh,
    ensure_skin,
    has_fixed_normals,
    storable,
    write_layers,
    write_mesh,
    write_normals,
)
from ..blender.nodes import STORE, Graph, attach_modifier, hold, own_modifier
from ..blender.objects import has_multires, is_editable, mesh_of, own_data, sharing
from ..blender.read_cache import scene_unchanged
from ..blender.selection import select_only
from ..recipes.before_view import BEFORE_VIEW, SAFE_COPY, detach_before_view, is_showing_before
from ..recipes.bindings import bindings_kept
from ..recipes.build import build, undo_step
from ..recipes.build_record import BuildRecord
from ..recipes.edit_original import open_cage
from ..recipes.hiding import hidden_by
from ..recipes.lods import counterparts, followers_of, with_their_levels
from ..recipes.originals import (
    apply_steps,
    close_cages,
    discard,
    drop_recipes,
    followed_original,
    keep_edited,
    kept_copy,
    plain_copy,
    remove_steps,
)
from ..recipes.plan import Result, Subject, compute_all, read_plan
from ..recipes.slots import own_materials
from ..recipes.storage import (
    StoredStep,
    cages_of,
    kind_of,
    original_of,
    read_steps,
    recipe_of,
    source_of,
    stored,
    subject_of,
    takes_steps,
)
from ..recipes.sync import copy_key_settings, copy_materials, follow_cage, match_shape_keys
from ..recipes.tool import Objects, Outcome, S, Tool, counted, tool_for
from ..recipes.user_edits import UserEdits


class RecipeTool(Tool[S]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """The active object comes first, selected or not, since the panel shows its recipe."""
        owners = (subject_of(obj) for obj in (active, *selected))
        return list(dict.fromkeys(obj for obj in owners if obj and recipe_of(obj)))

    def poll(self, objects: Objects) -> str:
        return super().poll(objects) if objects else "Select an object that has a Facetry recipe"


class Rebuild(RecipeTool[Settings]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """A level 0 with no recipe stands for the levels that follow it."""
        plain = [obj for obj in (active, *selected) if obj and not recipe_of(obj)]
        return list(dict.fromkeys([*super().targets(selected, active), *followers_of(plain)]))

    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        textured = [obj for obj in objects if any(step.tool.reaches_levels for step in read_steps(obj))]
        return build(list(dict.fromkeys([*objects, *with_their_levels(textured)])), _same_steps, limit)


def _same_steps(subject: Subject) -> Sequence[StoredStep]:
    return subject.steps


class ShowBefore(RecipeTool[Settings]):
    """A modifier shows the earlier geometry in the viewport alone, so nothing is rebuilt."""

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return [obj for obj in super().targets(selected, active) if has_a_before(obj)]

    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        is_on = not is_showing_before(objects[0])
        plans = {}
        for obj in objects:
            if is_on and not original_of(obj) and len(steps := read_steps(obj)) > 1:
                with scene_unchanged({}):
                    plans[obj] = read_plan(Subject(obj), steps[:1], limit)
        firsts = dict(zip(plans, (yield from compute_all(list(plans.values()), limit)), strict=True))
        yield 1.0
        with undo_step() as notices:
            for obj in objects:
                detach_before_view(obj)
                if is_on:
                    _show_before(obj, firsts.get(obj))
        return Outcome(f"Showing {'before' if is_on else 'after'}", notices)


def has_a_before(obj: bpy.types.Object) -> bool:
    """An original, a first step that others follow, or sources that the result stands in for."""
    return takes_steps(obj) and bool(not kind_of(obj) or len(recipe_of(obj).steps) > 1 or hidden_by(obj))


def _show_before(obj: Any, first: Result | None) -> None:
    tree = attach_modifier(obj, BEFORE_VIEW, "Facetry Before", is_first=not kind_of(obj))
    own_modifier(obj, BEFORE_VIEW).show_render = False
    graph, edits = Graph.modifier(tree), UserEdits.of(obj)
    if edits.is_edited:  # Applying the modifier, as Convert to Mesh does, would wipe the edits out.
        tree[SAFE_COPY] = kept_copy(obj.data, f"{obj.name} (edited)")
    if first or not kind_of(obj):
        with followed_original(obj, original_of(obj), edits) as original:
            data = generated.mark(plain_copy(original or obj.data))
        if first:
            write_mesh(data, first.mesh)
        copy_materials(list(map(untextured, own_materials(obj))), data)
        for key in key_blocks(obj.data):
            copy_key_settings(key, data)
        hold(tree, STORE, generated.mark(bpy.data.objects.new(f"{obj.name} (before)", data)))
        graph.end("GroupOutput", graph.held(STORE))
    else:
        parts = [graph.node("ObjectInfo", each, transform_space="RELATIVE") for each in hidden_by(obj)]
        joined = graph.node("JoinGeometry")
        for part in parts:
            tree.links.new(part.outputs["Geometry"], joined.inputs[0])
        graph.end("GroupOutput", joined.outputs[0])


class EditOriginal(RecipeTool[Settings]):
    mode_after = "EDIT"

    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        obj = objects[0]
        source = None if original_of(obj) else _source(obj)
        if not (source or obj.visible_get()):
            raise InputError(f"'{obj.name}' is hidden: show it, then edit its original")
        if source and not is_editable(source):
            raise InputError(
                f"Its source '{source.name}' comes from a library: edit it there, or make it local"
            )
        yield 1.0
        with undo_step() as notices:
            if source:
                _reveal(source, obj)
            detach_before_view(obj)
            if not source:
                visible = (cage for cage in cages_of(obj) if cage.visible_get())
                select_only(next(visible, None) or open_cage(obj))
        what = f"'{source.name}'" if source else f"the original of '{obj.name}'"
        return Outcome(f"Editing {what}", notices)


def _source(obj: bpy.types.Object) -> bpy.types.Object:
    settings = read_steps(obj)[0].settings
    if not (hasattr(settings, "source") or hasattr(settings, "sources")):
        raise InputError(
            f"'{obj.name}' grew from its settings alone, and has no original: Apply it, or delete it"
        )
    if (source := source_of(obj) or next(iter(hidden_by(obj)), None)) is None:
        raise InputError(f"The source of '{obj.name}' was deleted: Apply the recipe to keep the result")
    if source.name in bpy.context.scene.objects and source.name not in bpy.context.view_layer.objects:
        raise InputError(f"'{source.name}' is in a collection that is switched off: switch it on")
    return source


def _reveal(source: bpy.types.Object, beside: bpy.types.Object) -> None:
    """Deleting a source only takes it out of the scene, since the recipe still holds it."""
    if source.name not in bpy.context.scene.objects:
        home = beside.users_collection[0] if beside.visible_get() else bpy.context.scene.collection
        home.objects.link(source)
    bpy.context.view_layer.update()
    source.hide_viewport = False
    source.hide_set(False)
    select_only(source)


class FinishEditing(RecipeTool[Settings]):
    def poll(self, objects: Objects) -> str:
        is_open = objects and (cages_of(objects[0]) or source_of(objects[0], ["MESH"]))
        return super().poll(objects) or ("" if is_open else "Press Edit Original first")

    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        levels = with_their_levels(objects[:1])
        outcome = yield from build(levels, _same_steps, limit)
        if source_of(objects[0]) and objects[0].visible_get():
            select_only(objects[0])
        with undo_step() as notices:
            close_cages(objects[0], levels)
        return replace(outcome, warnings=[*outcome.warnings, *notices])


class Restore(RecipeTool[Settings]):
    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        sources = {obj: _source(obj) for obj in objects if not original_of(obj)}
        groups = _by_meshes([obj for obj in objects if obj not in sources])
        yield 1.0
        with undo_step() as notices:
            for obj, source in sources.items():
                if source not in sources:  # It may itself be one of the results that are about to go.
                    _reveal(source, obj)
            for sharers in groups:
                _restore(sharers)
            for obj in sources:
                discard(obj)
        return Outcome(f"Restored {counted(len(objects), 'original')}", notices)


def _restore(sharers: Objects) -> None:
    """The original goes back into the object's own data-block, which drivers may point at."""
    first = sharers[0]
    edits, record, has_cage = UserEdits.of(first), BuildRecord.on(first.data), bool(cages_of(first))
    is_sculpted = any(map(has_multires, sharers))
    keeps_sculpt = is_sculpted and record.layers_only and not (edits.is_edited or has_cage)
    if edits.is_edited or (is_sculpted and not keeps_sculpt):
        keep_edited(first)
    data, own_original = own_data(sharers), original_of(first)
    with (
        followed_original(first, own_original, edits) as original,
        bindings_kept(sharers, original=lambda: read_mesh(original)),
    ):
        if has_cage:
            follow_cage(original, data, record)
        match_shape_keys(original, data)
        if keeps_sculpt:
            write_layers(data, read_mesh(original))
        else:
            copy_mesh(original, data)
    for obj in sharers:
        if any(modifier.type == "SKIN" for modifier in obj.modifiers):
            ensure_skin(data)
        close_cages(obj, [obj])
        detach_before_view(obj)
        remove_steps(obj)
    drop_recipes(sharers)


class Apply(RecipeTool[Settings]):
    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        turning: dict[Any, Mesh] = {}
        for obj in objects:
            read_steps(obj)  # One from a newer Facetry is refused.
            if takes_steps(obj) and has_fixed_normals(data := mesh_of(obj)) and data not in turning:
                turning[data] = yield from storable(read_mesh(data))  # In case the mesh is rigged later.
        yield 1.0
        with undo_step() as notices:
            for sharers in _by_meshes(objects):
                if mesh := turning.get(sharers[0].data):
                    write_normals(own_data(sharers), mesh)
                for obj in sharers:
                    detach_before_view(obj)
                apply_steps(sharers)
        return Outcome(f"Applied {counted(len(objects), 'recipe')}", notices)


def _by_meshes(objects: Objects) -> Sequence[Objects]:
    return sharing(objects, lambda obj: (obj.data, stored(obj).original))


def _check_places(obj: bpy.types.Object, *places: int) -> None:
    if max(places) >= (count := len(read_steps(obj))):
        raise SettingError(f"'{obj.name}' has {counted(count, 'step')}, so a place must be below {count}")


class RemoveStep(RecipeTool[StepChoice]):
    def run(self, objects: Objects, settings: StepChoice, limit: float) -> Job[Outcome]:
        obj = objects[0]
        _check_places(obj, settings.index)
        if len(stored(obj).steps) == 1 or (kind_of(obj) and not settings.index):
            return tool_for(catalogue.RESTORE).run([obj], settings, limit)
        others = counterparts(obj, settings.index)
        places = {obj: settings.index} | {level: n for level, n in others if len(stored(level).steps) > 1}
        return build(
            list(places), lambda s: [step for n, step in enumerate(s.steps) if n != places[s.obj]], limit
        )


class MoveStep(RecipeTool[StepMove]):
    def run(self, objects: Objects, settings: StepMove, limit: float) -> Job[Outcome]:
        def moved(subject: Subject) -> list[StoredStep]:
            steps = list(subject.steps)
            steps.insert(settings.to, steps.pop(settings.index))
            return steps

        obj = objects[0]
        _check_places(obj, settings.index, settings.to)
        if kind_of(obj) and 0 in (settings.index, settings.to):
            raise SettingError(f"The first step makes '{obj.name}', so it must stay first")
        tools = stored(obj).steps.keys()
        alike = [level for level in with_their_levels([obj]) if stored(level).steps.keys() == tools]
        return build(alike, moved, limit)
