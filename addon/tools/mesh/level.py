"""A level of detail that is simplified from level 0's result, and so has its layers, rig and materials."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import bpy

from ....core.errors import InputError, SettingError
from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.mesh.influences import limit_influences
from ....core.mesh.simplification.simplifier import Context
from ....core.mesh.simplification.simplify import Simplified, simplify_job
from ....core.settings.mesh import SimplifiedLevel
from ...blender.links import may_relink
from ...blender.mesh_read import key_blocks, read_once
from ...blender.mesh_write import active_layers, set_active_layers
from ...blender.objects import find_object, lookup, mesh_of, triangle_count
from ...recipes.generator import Generator
from ...recipes.plan import Subject
from ...recipes.sources import check_no_cycle
from ...recipes.storage import stored
from ...recipes.sync import copy_key_settings, copy_materials, match_shape_keys
from ...recipes.tool import counted
from .simplify import context_of, context_signature, tell_of


@dataclass(frozen=True, eq=False)
class Finest:
    mesh: Mesh
    context: Context


class Level(Generator[SimplifiedLevel, Finest, Simplified]):
    def describe(self, obj: Any) -> str:
        return counted(triangle_count(obj.data), "triangle")

    def dependencies(self, obj: bpy.types.Object, settings: SimplifiedLevel) -> Iterable[bpy.types.ID | None]:
        return [getattr(lookup(settings.source), "data", None)]

    def signature(self, subject: Subject, settings: SimplifiedLevel) -> object:
        source = _source(subject, settings)
        materials = [material and material.name for material in mesh_of(source).materials]
        return (
            read_once(source.data),
            materials,
            active_layers(source.data),
            context_signature(source, settings),
        )

    def read(self, subject: Subject, settings: SimplifiedLevel, limit: float) -> Finest:
        source = _source(subject, settings)
        if settings.vertex_group and settings.vertex_group not in source.vertex_groups:
            raise SettingError(f"'{source.name}' has no vertex group '{settings.vertex_group}': add it there")
        return Finest(read_once(source.data), context_of(source))

    def compute(
        self, mesh: Mesh, settings: SimplifiedLevel, inputs: Finest, limit: float
    ) -> Job[tuple[Mesh, Simplified]]:
        made = yield from simplify_job(inputs.mesh, settings, inputs.context)
        return limit_influences(made.mesh, inputs.mesh, inputs.context.bones or ()), made

    def attach(self, obj: bpy.types.Object, settings: SimplifiedLevel, extras: Simplified | None) -> None:
        if not (source := lookup(settings.source)):
            return
        data = mesh_of(obj)
        # A later step may have given it materials of its own.
        differ = len(stored(obj).steps) == 1 and list(source.data.materials) != list(data.materials)
        if differ and may_relink("the levels' materials"):
            copy_materials(source.data.materials, data)
        if extras is not None:
            if extras.mesh.shape_keys.keys() != {key.name for key in key_blocks(source.data)}:
                raise InputError(f"The shape keys of '{source.name}' have just changed: press Rebuild")
            match_shape_keys(source.data, data)

    def write(self, obj: bpy.types.Object, settings: SimplifiedLevel, extras: Simplified) -> None:
        source = mesh_of(find_object(settings.source))
        set_active_layers(mesh_of(obj), active_layers(source))
        for key in key_blocks(source):
            copy_key_settings(key, mesh_of(obj))
        tell_of(obj, extras)

    def remove(self, obj: bpy.types.Object) -> None:
        if (finest := stored(obj).finest) and not obj.hide_render:  # It was being shown in that one's place.
            finest.hide_render = False


def _source(subject: Subject, settings: SimplifiedLevel) -> Any:
    source = lookup(settings.source)
    if not (source and source.users_collection and source.type == "MESH"):
        raise InputError("Its level 0 is gone: Apply the recipe to keep the result")
    check_no_cycle(subject.obj, [source])
    return source
