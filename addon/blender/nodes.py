"""Building node trees as expressions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import bpy

from . import generated
from .generated import GRID
from .links import may_relink, will_relink

Socket = Any
_PREFIXES = "GeometryNode", "FunctionNode", "ShaderNode", "Node"
STORE, OBJECT, MATERIAL = _HELD = "Bake", "Object Info", "Material"
"""The nodes through which a tree reads an object of ours that is in no scene, the user's, or a material."""
ITEM = "Item "
"""With a number after it, a node that holds one of any number of objects."""


class Graph:
    """Inputs are sockets or plain values, given by place or by name among those that the node shows."""

    def __init__(self, tree: Any) -> None:
        self.tree = tree

    @classmethod
    def modifier(cls, tree: Any) -> "Graph":
        """Start the tree afresh, but for the nodes that `hold` has pointed at data-blocks."""
        for node in [
            node for node in tree.nodes if node.name not in _HELD and not node.name.startswith(ITEM)
        ]:
            tree.nodes.remove(node)
        return cls(tree)

    def held(self, name: str) -> Socket:
        outputs = self.tree.nodes[name].outputs
        return outputs["Material" if name == MATERIAL else "Geometry"]

    @classmethod
    def material(cls, material: Any) -> "Graph":
        if material.node_tree is None:
            material.use_nodes = True
        material.node_tree.nodes.clear()
        return cls(material.node_tree)

    def node(self, kind: str, *inputs: Any, **details: Any) -> Any:
        """Lower-case details are the node's properties, and the others name its inputs."""
        prefixes = _PREFIXES[2:] if self.tree.type == "SHADER" else _PREFIXES
        node = self.tree.nodes.new(next(p + kind for p in prefixes if hasattr(bpy.types, p + kind)))
        for name, value in details.items():
            if name.islower() and getattr(node, name) != value:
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

    def end(self, kind: str, *inputs: Any, **details: Any) -> None:
        """Add the output node, and lay the tree out in columns behind it."""
        self.node(kind, *inputs, **details)
        feeds: dict[str, list[str]] = {}
        for link in self.tree.links:
            feeds.setdefault(link.from_node.name, []).append(link.to_node.name)
        depths, filled = dict[str, int](), Counter[int]()
        nodes, places = self.tree.nodes, list[float]()
        for node in reversed(nodes.keys()):
            depth = depths[node] = max((depths[name] + 1 for name in feeds.get(node, ())), default=0)
            places[:0] = -GRID[0] * depth, -GRID[1] * filled[depth]
            filled[depth] += 1
        nodes.foreach_set("location", places)  # Setting one would update the whole tree.
        nodes.foreach_set("select", [False] * len(nodes))
        if self.tree.type == "GEOMETRY":
            generated.seal(self.tree)


def own_modifier(obj: bpy.types.Object, mark: str) -> Any:
    """The modifier whose tree carries this mark."""
    modifiers: Any = obj.modifiers
    return next((m for m in modifiers if m.type == "NODES" and m.node_group and mark in m.node_group), None)


def own_tree(obj: bpy.types.Object, mark: str) -> Any:
    return getattr(own_modifier(obj, mark), "node_group", None)


def blank_tree(name: str) -> Any:
    """A tree for a modifier, with its sockets and no nodes."""
    tree: Any = bpy.data.node_groups.new(name, "GeometryNodeTree")
    for side in "INPUT", "OUTPUT":
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    return tree


def new_tree(name: str, mark: str) -> Any:
    """A generated tree that passes its geometry through."""
    will_relink()
    tree = generated.mark(blank_tree(name))
    tree[mark] = True
    graph = Graph(tree)
    graph.end("GroupOutput", graph("GroupInput"))
    return tree


def attach_modifier(obj: Any, mark: str, name: str, is_first: bool = True) -> Any:
    """The tree of the object's modifier, which is free to be rewritten. Whatever is lacking is made."""
    modifier = own_modifier(obj, mark)
    if not modifier:
        tree, modifier = new_tree(name, mark), obj.modifiers.new(name, "NODES")
        modifier.node_group = tree
        if is_first:  # As far up as Blender allows.
            pinned = (
                n + 1 for n, other in enumerate(obj.modifiers) if other.type in ("MULTIRES", "SOFT_BODY")
            )
            obj.modifiers.move(obj.modifiers.find(modifier.name), max(pinned, default=0))
    elif generated.is_shared(tree := modifier.node_group) or generated.is_edited(tree):
        if is_kept := not generated.is_shared(tree):
            generated.keep(tree)
        modifier.node_group = generated.copy_of(tree)
        if is_kept and held_by(tree, STORE):  # It is large, and goes on with the copy.
            hold(tree, STORE, None)
        modifier.node_group.name = name
        generated.seal(modifier.node_group)
    return modifier.node_group


def detach_modifier(obj: bpy.types.Object, mark: str) -> None:
    if modifier := own_modifier(obj, mark):
        will_relink()
        generated.mark(modifier.node_group)
        obj.modifiers.remove(modifier)


def hold(tree: Any, name: str, block: Any) -> None:
    """Point the tree's node of this name at a data-block."""
    node = tree.nodes.get(name)
    if node and held_by(tree, name) == block:
        return
    if node and name == MATERIAL and not may_relink("the material"):
        return
    if node or (block and not tree.user_of_id(block)):
        will_relink()
    with generated.rewriting(tree):
        kind = "InputMaterial" if name == MATERIAL else "ObjectInfo"
        place = GRID[0], GRID[1] * _HELD.index(name)
        node = node or Graph(tree).node(kind, name=name, location=place, select=False)
        setattr(*((node, "material") if name == MATERIAL else (node.inputs[0], "default_value")), block)


def hold_items(tree: Any, objects: Sequence[bpy.types.Object]) -> None:
    """Point the tree's `ITEM` nodes at these objects, in order. Any spare ones stay, and hold nothing."""
    held = items_held_by(tree)
    if list(filter(None, held)) == list(objects) == held[: len(objects)]:
        return
    will_relink("the items have changed")
    with generated.rewriting(tree):
        for number, obj in enumerate([*objects, *[None] * (len(held) - len(objects))]):
            name, place = f"{ITEM}{number}", (GRID[0], GRID[1] * (number + len(_HELD)))
            node = tree.nodes.get(name) or Graph(tree).node(
                "ObjectInfo", name=name, location=place, select=False
            )
            node.inputs[0].default_value, node.inputs["As Instance"].default_value = obj, True


def items_held_by(tree: Any) -> list[Any]:
    count = sum(node.name.startswith(ITEM) for node in tree.nodes) if tree else 0
    return [held_by(tree, f"{ITEM}{number}") for number in range(count)]


def held_by(tree: Any, name: str) -> Any:
    node = tree and tree.nodes.get(name)
    if getattr(node, "type", "") == "OBJECT_INFO":
        return node.inputs[0].default_value
    return getattr(node, "material", None)
