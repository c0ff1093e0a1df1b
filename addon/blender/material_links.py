"""Putting a tool's picture into an object's materials.

It works on copies, and can put the user's own back.
"""

from typing import Any

import bpy

from ...core.arrays import Floats
from ...core.hashing import fingerprint
from . import materials
from .images import packed_image
from .material_read import colour_input, uncovered
from .nodes import Graph, Socket

_BEFORE, _BAKED = "facetry_before", "facetry_baked"


def _own_copies(obj: Any) -> list[Any]:
    materials.ensure_a_slot(obj)
    copies: dict[Any, Any] = {}
    for slot in obj.material_slots:
        material = uncovered(slot.material)
        uses = sum(other.material == material for other in obj.material_slots)
        if material not in copies:
            is_own = material and _BEFORE in material and material.users <= uses
            copies[material] = material if is_own else _copy(material, obj.name)
        slot.material = copies[material]
    return list(copies.values())


def _copy(material: Any, owner: str) -> Any:
    copy = materials.marked(material.copy() if material else bpy.data.materials.new(owner))
    copy[_BEFORE] = material.get(_BEFORE, material) if material else 0
    copy.name = f"{copy[_BEFORE].name if copy[_BEFORE] else owner} Textured"
    if not (material and colour_input(copy)):
        graph = Graph.material(copy)
        graph.end("OutputMaterial", graph("BsdfPrincipled", copy.diffuse_color, Roughness=0.4))
    return copy


def wire(
    obj: bpy.types.Object,
    role: str,
    image: Any = None,
    uv_map: str = "",
    layer: str = "",
    flips_green: bool = False,
) -> None:
    """Make an image, or else a colour attribute, the "Colour" or the "Normal", in place of any other."""
    for material in _own_copies(obj):
        graph, nodes = Graph(material.node_tree), material.node_tree.nodes
        _disconnect(material, role)
        before, target = set(nodes.keys()), colour_input(material)
        source = (
            graph("TexImage", graph("UVMap", uv_map=uv_map), image=image)
            if image
            else graph("VertexColor", layer_name=layer)
        )
        if role == "Normal":
            source, target = _normal(graph, source, uv_map, flips_green), target.node.inputs.get("Normal")
        if target:
            for link in target.links:
                material[f"facetry_{role}"] = {
                    "node": link.from_node.name,
                    "output": link.from_node.outputs[:].index(link.from_socket),
                }
            graph.tree.links.new(source, target)
        added = [node for node in nodes if node.name not in before]
        for number, node in enumerate(reversed(added)):
            node.label = f"Facetry {role}"
            node.location = (-700 - 300 * number, 700 if role == "Colour" else -700)
        nodes.active = next(
            (node for node in added if node.type == "TEX_IMAGE" and role == "Colour"), nodes.active
        )
    materials.release_unused()


def _normal(graph: Graph, colour: Socket, uv_map: str, flips_green: bool) -> Socket:
    """Blender's green is up, so a picture that is the other way is turned back."""
    if flips_green:
        colour = graph.vector("MULTIPLY_ADD", colour, (1, -1, 1), (0, 1, 0))
    return graph("NormalMap", Color=colour, uv_map=uv_map)


def _disconnect(material: Any, role: str) -> None:
    """Remove our nodes, and connect whatever they displaced."""
    nodes, displaced = material.node_tree.nodes, material.get(f"facetry_{role}")
    ours = [node for node in nodes if node.label == f"Facetry {role}"]
    targets = [
        link.to_socket
        for node in ours
        for out in node.outputs
        for link in out.links
        if link.to_node not in ours
    ]
    for node in ours:
        nodes.remove(node)
    for target in targets if displaced and displaced["node"] in nodes else ():
        material.node_tree.links.new(nodes[displaced["node"]].outputs[displaced["output"]], target)


def unwire(obj: Any, role: str) -> None:
    """Once a copy has nothing of ours in it, the user's own material comes back."""
    for material in _own_copies(obj):
        _disconnect(material, role)
    for slot in obj.material_slots:
        if not any(node.label.startswith("Facetry ") for node in slot.material.node_tree.nodes):
            slot.material = slot.material[_BEFORE] or None
    if len(obj.material_slots) == 1 and not obj.active_material:
        obj.data.materials.clear()
    materials.release_unused()


def adopt(obj: Any) -> None:
    for material in {uncovered(slot.material) for slot in obj.material_slots}:
        if material and _BEFORE in material:
            for key in [key for key in material.keys() if key.startswith("facetry_")]:  # noqa: SIM118
                del material[key]
            for node in material.node_tree.nodes:
                node.label = node.label.removeprefix("Facetry ")


def baked_image(obj: Any, role: str, name: str, pixels: Floats) -> Any:
    """The same bake as last time keeps its image, with any painting. Otherwise a painted one is set aside."""
    trees = (
        material.node_tree
        for slot in obj.material_slots
        if (material := uncovered(slot.material)) and material.node_tree
    )
    old = next(
        (
            node.image
            for tree in trees
            for node in tree.nodes
            if node.label == f"Facetry {role}" and getattr(node, "image", None)
        ),
        None,
    )
    contents = fingerprint(pixels.shape, pixels[::3, ::3])
    if old and old.get(_BAKED, "").startswith(contents):
        return old
    if old and _BAKED in old:
        is_painted = (
            old.is_dirty or not old.packed_file or not old[_BAKED].endswith(f" {old.packed_file.size}")
        )
        if is_painted and old.is_dirty:
            old.pack()
        old.use_fake_user |= is_painted
        if old.users <= len(obj.material_slots) + is_painted:
            old.name += " (edited)" if is_painted else " (old)"
    image = materials.marked(packed_image(name, pixels, is_colour=role == "Colour"))
    image[_BAKED] = f"{contents} {image.packed_file.size}"
    return image
