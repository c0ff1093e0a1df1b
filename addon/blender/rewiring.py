"""Copies of materials and worlds whose nodes answer for another ray than the one that Cycles bakes with."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from . import scratch
from .nodes import Graph, Socket

Change = Callable[[Graph, Any], Mapping[str, Socket | float]]
"""Given a node and its graph, it gives what is to take the place of some of its outputs, by their names."""


def rewired(stack: ExitStack, block: Any, change: Change) -> Any:
    """A copy, groups and all, that lasts for as long as the stack."""
    copy = stack.enter_context(scratch.temporary(block.copy()))
    graph = Graph(tree := getattr(copy, "node_tree", copy))
    for node in [node for node in tree.nodes if not node.mute]:
        if node.type == "GROUP" and node.node_tree:
            node.node_tree = rewired(stack, node.node_tree, change)
        fed = {
            each.name: [link.to_socket for link in each.links if not link.is_muted] for each in node.outputs
        }
        for name, value in change(graph, node).items() if any(fed.values()) else ():
            for socket in fed.get(name, ()):
                tree.links.new(graph.math("ADD", value, 0) if isinstance(value, float) else value, socket)
    return copy


def light_path(node: Any, ray: str) -> dict[str, float]:
    """A Light Path node's outputs, for a "Shadow" or a "Diffuse" ray from a surface that the camera sees."""
    if node.type != "LIGHT_PATH":
        return {}
    ones = {f"Is {ray} Ray", "Ray Depth", *["Is Reflection Ray", "Diffuse Depth"] * (ray == "Diffuse")}
    return {socket.name: float(socket.name in ones) for socket in node.outputs if socket.name != "Ray Length"}
