"""Building node trees as expressions."""

from collections import Counter
from typing import Any

import bpy

Socket = Any
_PREFIXES = "GeometryNode", "FunctionNode", "ShaderNode", "Node"
_COLUMN, _ROW = 220, 200


class Graph:
    """Inputs are sockets or plain values, given by place or by name among those that the node shows."""

    def __init__(self, tree: Any) -> None:
        self.tree = tree

    @classmethod
    def modifier(cls, name: str) -> "Graph":
        tree: Any = bpy.data.node_groups.new(name, "GeometryNodeTree")
        for side in "INPUT", "OUTPUT":
            tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
        return cls(tree)

    @classmethod
    def material(cls, material: Any) -> "Graph":
        if material.node_tree is None:
            material.use_nodes = True
        material.node_tree.nodes.clear()
        return cls(material.node_tree)

    def node(self, kind: str, *inputs: Any, **details: Any) -> Any:
        """Lower-case details are the node's properties, and the others name its inputs."""
        node = self.tree.nodes.new(
            next(
                p + kind
                for p in _PREFIXES[2 * (self.tree.type == "SHADER") :]
                if hasattr(bpy.types, p + kind)
            )
        )
        for name, value in details.items():
            if name.islower():
                setattr(node, name, value)
        shown = [socket for socket in node.inputs if socket.enabled]
        named = {socket.name.replace(" ", "_"): socket for socket in reversed(shown)}
        by_name = ((named[name], value) for name, value in details.items() if not name.islower())
        for socket, value in (*zip(shown, inputs, strict=False), *by_name):
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, socket)
            elif value is not None:
                socket.default_value = value
        return node

    def __call__(self, kind: str, *inputs: Any, **details: Any) -> Socket:
        """A node's first output."""
        return next(socket for socket in self.node(kind, *inputs, **details).outputs if socket.enabled)

    def math(self, operation: str, *inputs: Any) -> Socket:
        return self("Math", *inputs, operation=operation)

    def vector(self, operation: str, *inputs: Any) -> Socket:
        return self("VectorMath", *inputs, operation=operation)

    def named(self, name: str, kind: str = "FLOAT") -> Socket:
        return self("InputNamedAttribute", name, data_type=kind)

    def sample(self, geometry: Socket, name: str, kind: str, index: Socket) -> Socket:
        return self("SampleIndex", geometry, self.named(name, kind), index, data_type=kind)

    def store(self, geometry: Socket, name: str, kind: str, value: Socket) -> Socket:
        return self("StoreNamedAttribute", geometry, Name=name, Value=value, data_type=kind)

    def end(self, kind: str, *inputs: Any, **details: Any) -> Any:
        """Add the output node, and lay the tree out in columns behind it."""
        self.node(kind, *inputs, **details)
        feeds: dict[str, list[str]] = {}
        for link in self.tree.links:
            feeds.setdefault(link.from_node.name, []).append(link.to_node.name)
        depths, filled = dict[str, int](), Counter[int]()
        for node in reversed(self.tree.nodes.values()):
            depth = depths[node.name] = max(
                (depths[name] + 1 for name in feeds.get(node.name, ())), default=0
            )
            node.location, node.select = (-_COLUMN * depth, -_ROW * filled[depth]), False
            filled[depth] += 1
        return self.tree


def own_modifier(obj: bpy.types.Object, mark: str) -> Any:
    """The modifier whose tree carries this mark."""
    modifiers: Any = obj.modifiers
    return next((m for m in modifiers if m.type == "NODES" and m.node_group and mark in m.node_group), None)


def set_own_modifier(obj: bpy.types.Object, mark: str, tree: Any, is_first: bool = True) -> None:
    """Put the tree first or last on the object, in place of an earlier one.

    With no tree, only remove that.
    """
    modifier = own_modifier(obj, mark)
    old = modifier and modifier.node_group
    if tree:
        tree[mark] = True
        if not modifier:
            modifier = obj.modifiers.new(tree.name.partition(".")[0], "NODES")
            if is_first:
                obj.modifiers.move(len(obj.modifiers) - 1, 0)
        modifier.node_group = tree
    elif modifier:
        obj.modifiers.remove(modifier)
    if old and not old.users:
        name = old.name
        bpy.data.node_groups.remove(old)
        if tree:
            tree.name = name
