"""Readying a scene, which is about to be thrown away, for an exporter."""

from dataclasses import replace

import bpy

from ..core.errors import InputError
from ..core.jobs import finish
from ..core.mesh import Mesh
from ..core.mesh.normals import with_partings_marked
from .originals import finest_of, own_mesh
from .reader import key_blocks, read_evaluated
from .recipe import mesh_of, owner_of
from .writer import storable, write_mesh


def prepare_for_export(apply_modifiers: bool) -> None:
    """Exporters that write shape keys drop either them or the modifiers, so for those we apply them."""
    bpy.data.batch_remove([obj for obj in bpy.data.objects if owner_of(obj)])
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
    write_mesh(own_mesh([obj]), finish(storable(with_partings_marked(replace(mesh, shape_keys=keys)))))
    obj.show_only_shape_key = pinned
    for modifier in [modifier for modifier in obj.modifiers if modifier.type != "ARMATURE"]:
        obj.modifiers.remove(modifier)
    for rig in rigs:
        rig.show_viewport = True
