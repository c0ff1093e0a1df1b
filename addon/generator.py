"""Tools that make a new object from a source, as the first step of its recipe.

Such a recipe's original is an empty mesh, which remembers only the materials that the source last had.
"""

from collections.abc import Sequence
from typing import Any

import bpy

from ..core.errors import InputError
from ..core.mesh import Mesh
from .build import commit, read_plan
from .labels import copy_materials
from .reader import read_evaluated, read_mesh
from .recipe import Step, mesh_of, original_of, source_of
from .scene import select_only
from .tool import S, StepTool


class Generator(StepTool[S]):
    """Its settings have a `source`."""

    generates = True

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

    def add_result(self, name: str, settings: S, result: Mesh) -> bpy.types.Object:
        """A new, active object for a computed result. It is a child of its source, which turns to wire."""
        source = self.source(settings)
        obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
        obj.parent, source.display_type, source.hide_render = source, "WIRE", True
        for collection in source.users_collection:
            collection.objects.link(obj)
        select_only(obj)
        commit([obj], read_plan(obj, [Step(self, settings)]), result)
        return obj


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
