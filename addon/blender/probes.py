"""Having Geometry Nodes read what Python cannot."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import bpy

from . import scratch
from .nodes import Graph, Socket, blank_tree
from .scratch_scene import scratch_scene


def probed(stack: ExitStack, obj: Any, build: Callable[[Graph, Socket], Socket]) -> Any:
    """The mesh that nodes build from an object's geometry in the scene's space, while the stack lasts."""
    graph = Graph(stack.enter_context(scratch.temporary(blank_tree(scratch.NAME))))
    geometry = graph.node("ObjectInfo", obj, transform_space="RELATIVE").outputs["Geometry"]
    graph.node("GroupOutput", build(graph, geometry))
    empty = stack.enter_context(scratch.temporary(bpy.data.meshes.new(scratch.NAME)))
    probe: Any = stack.enter_context(scratch.holder(empty))
    probe.modifiers.new(scratch.NAME, "NODES").node_group = graph.tree
    scene = scratch_scene([probe.name], bpy.context.scene.frame_current)
    return stack.enter_context(scene)[probe.name].data
