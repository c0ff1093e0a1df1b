"""Tools that make a new object, as the first step of its recipe.

Such a recipe's original is an empty mesh, which remembers only the materials that its source last had.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import InputError, about
from ...core.jobs import Job, T, nth, portion
from ...core.mesh import Mesh
from ...core.vectors import extent, transformed
from ..blender.mesh_read import read_evaluated, read_mesh
from ..blender.mesh_write import active_layers, set_active_layers, storable
from ..blender.selection import select_only, showing_the_spot
from .build import build, read_plan
from .build_record import Contents, Stamp, landmarks
from .storage import Originator, Step, mesh_of, original_of, read_steps, result_of, source_of, stored
from .sync import copy_materials
from .tool import Objects, Outcome, S


class Generator(Originator[S]):
    def add_result(
        self, name: str, settings: S, result: Mesh, source: bpy.types.Object | None = None
    ) -> bpy.types.Object:
        """A new, active object for a computed result. It is a child of any source, which turns to wire."""
        obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
        if source:
            obj.parent, source.display_type, source.hide_render = source, "WIRE", True
        for collection in (source and source.users_collection) or [bpy.context.collection]:
            collection.objects.link(obj)
        select_only(obj)
        read_plan(obj, [Step(self, settings)]).commit([obj], result)
        return obj


class SourcedGenerator(Generator[S]):
    """It follows a mesh, which its settings name as their `source`."""

    suffix: str
    """A result is named for its source, with this after it."""

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """A source that has a result stands for it, so a second call changes that result."""
        meshes = super().targets(selected, active)
        return list(
            dict.fromkeys(
                result if (result := result_of(obj)) and self.settings_of(result) else obj for obj in meshes
            )
        )

    def run(self, objects: Objects, settings: Any, limit: float) -> Job[Outcome]:
        def first(obj: bpy.types.Object, chosen: Any) -> Job[Mesh]:
            with about(obj.name), showing_the_spot(self.source(chosen)):
                return (yield from self.first_result(chosen, self.read(None, chosen), limit))

        outcome, made = yield from for_each_source(self, objects, settings, first, limit)
        for chosen, result in made:
            self.add(chosen, result)
        faces = sum(result.count("FACE") for _, result in made)
        return replace(outcome, summary=f"{faces:,} faces") if made else outcome

    def first_result(self, settings: S, surroundings: Any, limit: float) -> Job[Mesh]:
        result = yield from portion(
            self.compute(Mesh.from_faces([], []), settings, surroundings, limit), 0, 0.9
        )
        return (yield from portion(storable(result, deforms=False), 0.9, 1))

    def add(self, settings: S, result: Mesh) -> None:
        source = self.source(settings)
        self.add_result(f"{source.name} {self.suffix}", settings, result, source)

    def material_names(self, settings: S) -> list[str]:
        """For `read` to include, so that a change to them is noticed."""
        return [material.name if material else "" for material in mesh_of(self.source(settings)).materials]

    def source(self, settings: Any) -> bpy.types.Object:
        source: Any = bpy.data.objects.get(settings.source)
        if source is None or source.type != "MESH":
            raise InputError(
                "Its source is gone: choose another in the recipe, or Apply it to keep the result"
            )
        return source

    def sources(self, obj: bpy.types.Object, settings: S) -> Sequence[bpy.types.ID]:
        source = self.source(settings)
        return source, source.data

    def read_source(self, obj: bpy.types.Object | None, settings: S) -> Mesh:
        """The source as it is evaluated."""
        source = self.source(settings)
        if obj and _depends_on(source, obj, set()):
            raise InputError(f"'{obj.name}' and '{source.name}' each depend on the other: break that cycle")
        is_plain = not (
            mesh_of(source).shape_keys or any(modifier.show_viewport for modifier in source.modifiers)
        )
        return read_mesh(mesh_of(source)) if is_plain else read_evaluated(source)

    def dress(self, obj: bpy.types.Object, settings: S) -> None:
        """The result takes the source's materials when those change, and otherwise keeps its own."""
        source, seen = mesh_of(self.source(settings)), original_of(obj)
        if list(source.materials) != list(seen.materials):
            for target in seen, mesh_of(obj):
                copy_materials(source, target)
        set_active_layers(mesh_of(obj), active_layers(source))
        _stay_on(obj, self.source(settings))


def for_each_source(
    tool: Originator[Any],
    objects: Objects,
    settings: Any,
    first: Callable[[bpy.types.Object, Any], Job[T]],
    limit: float,
) -> Job[tuple[Outcome, list[tuple[Any, T]]]]:
    """Rebuild those that the tool has made, and compute a `first` result from each of the others.

    The caller adds those, given their settings.
    """
    made, orders = [], []
    for number, obj in enumerate(objects):
        own = tool.settings_of(obj)
        chosen = replace(settings, source=settings.source or (own.source if own else obj.name))
        if own:
            orders.append((obj, [Step(tool, chosen), *read_steps(obj)[1:]]))
        else:
            made.append((chosen, (yield from nth(first(obj, chosen), number, len(objects)))))
    return (yield from portion(build(orders, limit), float(bool(made)), 1)), made


def _stay_on(obj: bpy.types.Object, source: bpy.types.Object) -> None:
    """Applying a source's transform moves its points and its children too, which counts it twice."""
    if not stored(source).is_source:
        stored(source).is_source = True
    if obj.parent and obj.parent != source and stored(obj.parent).is_source:
        obj.parent, source.display_type, source.hide_render = source, "WIRE", True
    now = np.array(landmarks(read_mesh(mesh_of(source), layers=False).positions))
    before = np.array(Stamp.on(original_of(obj)).contents.landmarks)
    Stamp(contents=Contents(landmarks=now.tolist())).put_on(original_of(obj))
    if obj.parent == source and before.shape == now.shape and not np.array_equal(before, now):
        local = np.array(obj.matrix_parent_inverse @ obj.matrix_basis)
        if np.abs(transformed(before, local) - now).max() <= 1e-5 * (extent(now) + np.abs(now).max()):
            obj.matrix_parent_inverse = obj.matrix_basis = Matrix()


def _depends_on(obj: bpy.types.Object, other: bpy.types.Object, seen: set[bpy.types.Object]) -> bool:
    """Through recipes, or through modifiers that point at objects."""
    if obj == other or obj in seen:
        return obj == other
    seen.add(obj)
    pointed = [
        getattr(modifier, field.identifier)
        for modifier in obj.modifiers
        for field in modifier.bl_rna.properties
        if field.type == "POINTER" and not field.is_readonly
    ]
    return any(
        _depends_on(used, other, seen)
        for used in [source_of(obj), *pointed]
        if isinstance(used, bpy.types.Object)
    )
