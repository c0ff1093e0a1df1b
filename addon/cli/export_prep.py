"""Readying a scene, which is about to be thrown away, for an exporter."""

from dataclasses import replace
from typing import Any

import bpy

from ...core.errors import InputError
from ...core.jobs import finish
from ...core.mesh import Mesh
from ...core.mesh.normals import mark_split_normals_sharp
from ..blender import scratch
from ..blender.animation import dependencies, modifier_inputs
from ..blender.atmosphere import HAZE
from ..blender.mesh_read import key_blocks, read_evaluated
from ..blender.mesh_write import storable, write_mesh
from ..blender.objects import mesh_of, own_data, remove_objects
from ..catalogue import CONVERT_TO_MESH
from ..recipes.before_view import detach_before_view
from ..recipes.hiding import is_hidden_source
from ..recipes.lods import finest_of
from ..recipes.storage import kind_of, subject_of
from ..recipes.tool import tool_for
from ..tools.particles.grass_nodes import blades_switch
from ..tools.voxels.data import has_cells

_UNHELD = {
    "BLOCKS": ("instanced blocks", "choose another Form"),
    "PARTICLES": ("moving particles", "choose Freeze"),
    "INSTANCES": ("a scatter's instances", "a .glb or a .usdc"),
}
"""What some formats cannot hold, and what to do instead."""


def select_own() -> None:
    """Our own exporters write what is selected: whatever was generated or, failing that, everything."""
    objects = bpy.context.view_layer.objects
    any_generated = any(map(kind_of, objects))
    for obj in objects:
        obj.select_set(bool(kind_of(obj)) or not any_generated)


def stand_ins() -> set[bpy.types.Object]:
    """What is no part of a model: cages, sources that stand for a result, haze and bones' shapes."""
    objects = bpy.context.scene.objects
    widgets = {bone.custom_shape for obj in objects if obj.pose for bone in obj.pose.bones}
    return {obj for obj in objects if obj in widgets or obj.get(HAZE) or subject_of(obj) != obj}


def cutters() -> set[bpy.types.Object]:
    """The meshes that do not render and only shape another, such as a Boolean's."""
    hidden = {obj for obj in bpy.context.scene.objects if obj.type == "MESH" and obj.hide_render}
    return hidden and hidden & modifier_inputs()


def convert_to_meshes(suffix: str, takes_instances: bool, made: Any, limit: float) -> list[str]:
    """Make meshes of strands and frozen particles, and return a warning for each result that has none.

    If that is the object that the command has `made`, it is refused.
    """
    tool = tool_for(CONVERT_TO_MESH)
    results = [
        obj for obj in bpy.context.scene.objects if (kind_of(obj) or has_cells(obj)) and not obj.hide_render
    ]
    convertible, warnings = tool.targets(results, None), []
    for obj in results:
        if obj.type == "MESH" and obj not in convertible and not len(mesh_of(obj).polygons):
            are_blocks = has_cells(obj)
            if are_blocks and takes_instances:
                continue
            kind, remedy = _UNHELD.get("BLOCKS" if are_blocks else kind_of(obj), _UNHELD["PARTICLES"])
            if obj == made:
                raise InputError(f"{suffix} cannot hold {kind}: write a .blend, or {remedy}")
            warnings.append(f"'{obj.name}' was left out, as {suffix} cannot hold {kind}")
            obj.modifiers.clear()
    finish(tool.run(convertible, tool.settings(), limit))
    remove_objects(convertible)
    return warnings


def leave_grass_as_curves() -> None:
    """The exporters that write hair would drop the mesh of blades that a Curves object's nodes make."""
    for obj in bpy.context.scene.objects:
        if switch := blades_switch(obj):
            switch.default_value = False


def prepare_for_export(apply_modifiers: bool, drop_cutters: bool) -> None:
    """Exporters that write shape keys drop either them or the modifiers, so for those we apply them.

    They also write the meshes that are disabled in both viewports and renders, as culled ones are.
    """
    objects = bpy.context.scene.objects
    for obj in objects:
        detach_before_view(obj)
    unwanted = stand_ins() | {
        obj
        for obj in objects
        if obj.hide_render
        and (is_hidden_source(obj) or (apply_modifiers and obj.hide_viewport and obj.type == "MESH"))
        and finest_of(obj) == obj
    }
    unwanted |= (dropped := cutters() if drop_cutters else set())
    levels = {level for obj in objects if finest_of(obj) != obj for level in (obj, finest_of(obj))}
    bpy.context.view_layer.update()
    for obj in [obj for obj in bpy.context.view_layer.objects if obj not in unwanted]:
        if obj in levels:
            obj.hide_render = False
            obj.hide_set(False)
        must_apply = apply_modifiers or (dropped and not dropped.isdisjoint(dependencies([obj])))
        if must_apply and obj.type == "MESH" and any(m.type != "ARMATURE" for m in obj.modifiers):
            _apply_modifiers(obj)
    # One whose motion carries others along stays, with no shape of its own.
    moving = {obj for obj in unwanted if obj.type == "MESH" and (obj.animation_data or obj.constraints)}
    carriers = {obj for obj in moving if not unwanted.issuperset(obj.children_recursive)}
    for obj in carriers:
        obj.modifiers.clear()
        obj.data = bpy.data.meshes.new(obj.name)
    remove_objects(unwanted - carriers)
    bpy.context.view_layer.update()


def move_colours_to_corners() -> None:
    """Store each mesh's active colours as bytes on its face corners."""
    for data in bpy.data.meshes:
        if not data.library and data.color_attributes.active_color:
            with scratch.operating_on(data):
                bpy.ops.geometry.color_attribute_convert(domain="CORNER", data_type="BYTE_COLOR")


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
