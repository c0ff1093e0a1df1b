"""Putting a tool's picture into an object's materials.

It works on copies, and can put the user's own back.
"""

from typing import Any

import bpy

from . import materials
from .nodes import Graph, Socket
from .paints import colour_input, uncovered

_BEFORE = "facetry_before"


def _own_copies(obj: Any) -> list[Any]:
    if not obj.material_slots:
        obj.data.materials.append(None)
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
    """As the "Colour" or the "Normal", in place of whatever had that role: an image, or else a colour
    attribute.
    """
    for material in _own_copies(obj):
        graph, nodes = Graph(material.node_tree), material.node_tree.nodes
        for node in [node for node in nodes if node.label == f"Facetry {role}"]:
            nodes.remove(node)
        before, target = set(nodes.keys()), colour_input(material)
        source = (
            graph("TexImage", graph("UVMap", uv_map=uv_map), image=image)
            if image
            else graph("VertexColor", layer_name=layer)
        )
        if role == "Normal":
            source, target = _normal(graph, source, uv_map, flips_green), target.node.inputs.get("Normal")
        if target:
            graph.tree.links.new(source, target)
        added = [node for node in nodes if node.name not in before]
        for number, node in enumerate(reversed(added)):
            node.label, node.location = (
                f"Facetry {role}",
                (-700 - 300 * number, 700 if role == "Colour" else -700),
            )
        nodes.active = next(
            (node for node in added if node.type == "TEX_IMAGE" and role == "Colour"), nodes.active
        )
    materials.release_unused()


def _normal(graph: Graph, colour: Socket, uv_map: str, flips_green: bool) -> Socket:
    """Blender's green is up, so a picture that is the other way is turned back."""
    if flips_green:
        colour = graph.vector("MULTIPLY_ADD", colour, (1, -1, 1), (0, 1, 0))
    return graph("NormalMap", Color=colour, uv_map=uv_map)


def unwire(obj: Any) -> None:
    for slot in obj.material_slots:
        if (material := uncovered(slot.material)) and _BEFORE in material:
            slot.material = material[_BEFORE] or None
    if len(obj.material_slots) == 1 and not obj.active_material:
        obj.data.materials.clear()
    materials.release_unused()
