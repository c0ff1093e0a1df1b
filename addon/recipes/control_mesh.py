"""Generators that follow one mesh, a cage or a sketch, which then stands for their result."""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import InputError
from ...core.mesh import Mesh
from ...core.space.registration import landmarks
from ...core.vectors import extent, transformed
from ..blender.links import may_relink, point
from ..blender.mesh_read import read_evaluated, read_mesh
from ..blender.mesh_write import active_layers, set_active_layers
from ..blender.objects import lookup, mesh_of
from .generator import Generator
from .migration import SOURCE_POINTS
from .sources import check_no_cycle
from .step import Inputs
from .storage import peek, recipe_of, results_of, stored
from .sync import copy_materials
from .tool import Objects, S, Tool


class ControlledGenerator(Generator[S, Inputs, None]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """A source that has a result stands for it, so a second call changes that result."""
        meshes = (obj for obj in selected if obj.type == "MESH")
        return list(dict.fromkeys(next(filter(self.settings_of, results_of(obj)), obj) for obj in meshes))

    def poll(self, objects: Objects) -> str:
        return Tool.poll(self, objects)  # The source is marked, so it must be local too.

    def hides(self, obj: bpy.types.Object, settings: Any) -> Iterable[bpy.types.Object]:
        return filter(None, [lookup(settings.source)])

    def dependencies(self, obj: bpy.types.Object, settings: S) -> Iterable[bpy.types.ID | None]:
        return [find_source(settings).data]

    def attach(self, obj: Any, settings: S, extras: None) -> None:
        """The result is its source's child. It takes the source's materials whenever those change."""
        source, slots = find_source(settings), stored(obj.data).source_slots
        if not stored(obj).built + stored(obj.data).stamp or peek(obj.parent, "is_source"):
            point(obj, "parent", source)
        stand_in = recipe_of(obj).original  # Format 1 noted the materials on an empty mesh.
        seen = list(stand_in.materials) if stand_in else [slot.material for slot in slots]
        if (now := list(mesh_of(source).materials)) != seen and may_relink("the materials"):
            copy_materials(now, obj.data)
            slots.clear()
            for material in now:
                slots.add().material = material
            if stand_in:
                copy_materials(now, stand_in)

    def write(self, obj: Any, settings: S, extras: None) -> None:
        """Applying a source's transform moves its points and its children too, which would count it twice."""
        source = find_source(settings)
        set_active_layers(obj.data, active_layers(mesh_of(source)))
        now = np.array(landmarks(read_mesh(mesh_of(source), layers=False).positions))
        before = np.array(obj.data.get(SOURCE_POINTS, [])).reshape(-1, 3)
        obj.data[SOURCE_POINTS] = now.ravel().tolist()
        if obj.parent == source and before.shape == now.shape and not np.array_equal(before, now):
            local = np.array(obj.matrix_parent_inverse @ obj.matrix_basis)
            if np.abs(transformed(before, local) - now).max() <= 1e-5 * (extent(now) + np.abs(now).max()):
                obj.matrix_parent_inverse = obj.matrix_basis = Matrix()

    def release(self, obj: Any) -> None:
        obj.data.pop(SOURCE_POINTS, None)


def find_source(settings: Any) -> bpy.types.Object:
    source: Any = lookup(settings.source)
    if source is None or source.type != "MESH":
        raise InputError("Its source is gone: choose another in the recipe, or Apply it to keep the result")
    return source


def read_source(obj: bpy.types.Object | None, settings: Any) -> tuple[Mesh, list[str]]:
    """The source as it is evaluated, and the names of its materials, so that a change to those is noticed."""
    data = mesh_of(source := find_source(settings))
    check_no_cycle(obj, [source])
    is_plain = not (data.shape_keys or any(modifier.show_viewport for modifier in source.modifiers))
    names = [getattr(material, "name", "") for material in data.materials]
    return read_mesh(data) if is_plain else read_evaluated(source), names
