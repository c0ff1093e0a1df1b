"""Running Cycles' baker on scratch objects, in a scene of their own."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import bpy

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.mesh import Mesh
from . import scratch
from .console import silenced
from .images import read_pixels
from .mesh_write import write_mesh
from .nodes import Graph


def subject(stack: ExitStack, mesh: Mesh, slots: int = 1) -> Any:
    """An object with this mesh and so many empty slots, for as long as the stack lasts."""
    data = stack.enter_context(scratch.temporary(bpy.data.meshes.new(scratch.NAME)))
    for _ in range(slots):
        data.materials.append(None)
    write_mesh(data, mesh)
    return stack.enter_context(scratch.holder(data))


def white(stack: ExitStack) -> Any:
    """A material that scatters all light."""
    material = stack.enter_context(scratch.temporary(bpy.data.materials.new(scratch.NAME)))
    graph = Graph.material(material)
    graph.end("OutputMaterial", graph("BsdfDiffuse", (1, 1, 1, 1)))
    return material


def bake(
    obj: Any, kind: Any, size: Sequence[int], samples: int = 1, world: Any = None, others: Sequence[Any] = ()
) -> Floats:
    """(rows, columns, 4) one of Cycles' passes, through the active UVs. It changes the materials."""
    scene: Any
    with (
        scratch.temporary(bpy.data.scenes.new(scratch.NAME)) as scene,
        scratch.temporary(bpy.data.images.new(scratch.NAME, size[0], size[1], float_buffer=True)) as image,
    ):
        if not hasattr(scene, "cycles"):
            raise InputError("Cycles is needed to read these nodes: enable it in Preferences > Add-ons")
        scene.render.engine, scene.world, scene.frame_current = (
            "CYCLES",
            world,
            bpy.context.scene.frame_current,
        )
        scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = (
            samples,
            False,
            False,
        )
        for each in (obj, *others):
            scene.collection.objects.link(each)
        for material in obj.data.materials:
            material.node_tree.nodes.active = Graph(material.node_tree).node("TexImage", image=image)
        chosen = {"object": obj, "active_object": obj, "selected_objects": [obj], "edit_object": None}
        with silenced(), bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0], **chosen):
            bpy.ops.object.bake(type=kind, margin=0, pass_filter={"DIRECT", "COLOR", "EMIT", "DIFFUSE"})
        return read_pixels(image)
