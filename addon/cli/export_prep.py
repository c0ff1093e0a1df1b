"""Readying a scene, which is about to be thrown away, for an exporter."""

from dataclasses import replace

import bpy

from ...core.errors import InputError
from ...core.jobs import finish
from ...core.mesh import Mesh
from ...core.mesh.normals import mark_split_normals_sharp
from ..blender.mesh_read import key_blocks, read_evaluated
from ..blender.mesh_write import storable, write_mesh
from ..blender.objects import mesh_of, own_data, remove_objects
from ..recipes.before_view import detach_before_view
from ..recipes.hiding import is_hidden_source
from ..recipes.lods import finest_of
from ..recipes.storage import kind_of, subject_of


def select_own() -> None:
    """Our own exporters write what is selected: whatever was generated or, failing that, everything."""
    objects = bpy.context.view_layer.objects
    any_generated = any(map(kind_of, objects))
    for obj in objects:
        obj.select_set(bool(kind_of(obj)) or not any_generated)


def stand_ins() -> set[bpy.types.Object]:
    """The objects that are no part of a model: cages, sources that stand for a result, and bones' shapes."""
    objects = bpy.context.scene.objects
    widgets = {bone.custom_shape for obj in objects if obj.pose for bone in obj.pose.bones}
    return {obj for obj in objects if obj in widgets or subject_of(obj) != obj}


def prepare_for_export(apply_modifiers: bool) -> None:
    """Exporters that write shape keys drop either them or the modifiers, so for those we apply them."""
    for obj in bpy.context.scene.objects:
        detach_before_view(obj)
    remove_objects(stand_ins().union(filter(is_hidden_source, bpy.context.scene.objects)))
    bpy.context.view_layer.update()
    for obj in list(bpy.context.view_layer.objects):
        if finest_of(obj) != obj:
            obj.hide_render = False
            obj.hide_set(False)
        if apply_modifiers and obj.type == "MESH" and any(m.type != "ARMATURE" for m in obj.modifiers):
            _apply_modifiers(obj)


def _apply_modifiers(obj: bpy.types.Object) -> None:
    rigs = [modifier for modifier in obj.modifiers if modifier.type == "ARMATURE" and modifier.show_viewport]
    for rig in rigs:
        rig.show_viewport = False
    pinned, obj.show_only_shape_key = obj.show_only_shape_key, True

    def showing(key: int) -> Mesh:
        obj.active_shape_key_index = key
        return read_evaluated(obj)

    mesh = showing(0)
    keys = {key.name: showing(number).positions for number, key in enumerate(key_blocks(mesh_of(obj)))}
    if uneven := [name for name, key in keys.items() if len(key) != len(mesh.positions)]:
        raise InputError(
            f"the modifiers of '{obj.name}' give shape key '{uneven[0]}' other vertices: write a .blend"
        )
    write_mesh(own_data([obj]), finish(storable(mark_split_normals_sharp(replace(mesh, shape_keys=keys)))))
    obj.show_only_shape_key = pinned
    for modifier in [modifier for modifier in obj.modifiers if modifier.type != "ARMATURE"]:
        obj.modifiers.remove(modifier)
    for rig in rigs:
        rig.show_viewport = True
