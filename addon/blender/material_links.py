"""Wiring a step's picture into an object's materials. It works on copies, and can put the user's own back.

Each step has an image node of its own name, so that a rebuild has only to change links between nodes.
"""

from dataclasses import dataclass
from typing import Any

import bpy

from ...core.hashing import fingerprint
from . import generated, scratch
from .land import is_default_look
from .links import may_relink, point, will_relink
from .material_read import LABEL, colour_input, normal_input, occlusion_input, source_of, uncovered
from .materials import BEFORE, first_slot
from .nodes import Graph, Socket
from .rna import deep_values

_INPUTS = {"Colour": colour_input, "Normal": normal_input, "Occlusion": occlusion_input}
_HEIGHTS = {"Colour": 700, "Normal": -700, "Occlusion": -1100}
"""Where each role's nodes go."""


@dataclass(frozen=True)
class Wiring:
    """Where a role, such as "Colour", comes from: a step's image, or else a colour attribute."""

    step: str = ""
    uv_map: str = ""
    layer: str = ""
    flips_green: bool = False


def textured_copies(obj: Any) -> list[Any]:
    materials = dict.fromkeys(uncovered(slot.material) for slot in obj.material_slots)
    return [material for material in materials if generated.is_generated(material) and BEFORE in material]


def untextured(material: Any) -> Any:
    """The user's own material, for a copy or a preview that stands in for it."""
    material = uncovered(material)
    return material[BEFORE] or None if generated.is_generated(material) and BEFORE in material else material


def wired_materials(obj: Any) -> list[Any]:
    """The copies, and any unlit previews of them."""
    copies = textured_copies(obj)
    return list(
        dict.fromkeys([*copies, *(s.material for s in obj.material_slots if uncovered(s.material) in copies)])
    )


def image_of(obj: bpy.types.Object, step: str) -> Any:
    nodes = (material.node_tree.nodes.get(step) for material in textured_copies(obj))
    return next((node.image for node in nodes if node), None)


def attach_copies(obj: Any, must_own: bool) -> None:
    """Give each slot a copy to wire. With `must_own`, no other object has it, as a duplicate would."""
    first_slot(obj)
    copies = {
        material: material
        for material in textured_copies(obj)
        if not (must_own and _is_shared(obj, material))
    }
    for slot in obj.material_slots:
        material = uncovered(slot.material)
        if material not in copies:
            if material in textured_copies(obj):
                will_relink("the result shares its materials with another object")
            elif not may_relink("the materials"):
                continue
            copies[material] = copy_to_wire(material, obj.name)
        if copies[material] != material:
            slot.material = copies[material]


def _is_shared(obj: Any, material: Any) -> bool:
    shown = {slot.material for slot in obj.material_slots if uncovered(slot.material) == material}
    uses = {each: sum(slot.material == each for slot in obj.material_slots) for each in shown}
    uses[material] = uses.get(material, 0) + len(shown - {material})
    return any(generated.is_shared(each, count) for each, count in uses.items())


def copy_to_wire(material: Any, owner: str, suffix: str = "Textured") -> Any:
    """One that knows the user's own. With no material, it is named for its `owner`."""
    copy: Any = generated.copy_of(material) if material else bpy.data.materials.new(owner)
    if BEFORE in copy:
        return copy
    generated.mark(copy)[BEFORE] = material or 0
    copy.name = f"{material.name if material else owner} {suffix}"
    if not (material and colour_input(copy)):
        graph = Graph.material(copy)
        graph.end("OutputMaterial", graph("BsdfPrincipled", copy.diffuse_color, Roughness=0.4))
    generated.seal(copy)
    return copy


def attach_image(obj: bpy.types.Object, step: str, role: str, image: Any) -> None:
    """Give the copies a node for the step's image, or with None take it away."""
    for material in wired_materials(obj):
        set_image_node(material, step, role, image)


def set_image_node(material: Any, step: str, role: str, image: Any) -> None:
    nodes = material.node_tree.nodes
    if getattr(node := nodes.get(step), "image", None) == image:
        return
    will_relink()
    if node and not image and node.outputs[0].is_linked:
        _connect(material, role, None)
    with generated.rewriting(material):
        if not image:
            nodes.remove(node)
            return
        node = node or Graph(material.node_tree).node("TexImage", name=step, label=LABEL + role)
        node.image, node.location = image, (-1000, _HEIGHTS[role])


def connect(obj: bpy.types.Object, role: str, wiring: Wiring | None) -> None:
    """Feed the role from this wiring or, with None, from whatever did so before."""
    for material in wired_materials(obj):
        connect_material(material, role, wiring)


def connect_material(material: Any, role: str, wiring: Wiring | None) -> None:
    if material.get(f"facetry_wiring_{role}") != repr(wiring):
        _connect(material, role, wiring)


def unwire(material: Any) -> None:
    """Disconnect every step's picture, so that what lies beneath can be rewired."""
    for role in _INPUTS:
        if material.get(f"facetry_wiring_{role}", repr(None)) != repr(None):
            _connect(material, role, None)


def _connect(material: Any, role: str, wiring: Wiring | None) -> None:
    """Our nodes go on feeding the same sockets, so any that the user has put after them stay in use."""
    tree, key = material.node_tree, f"facetry_{role}"
    with generated.rewriting(material):
        ours = [node for node in tree.nodes if node.label == LABEL + role]
        links = [link for node in ours for link in node.outputs[0].links if link.to_node not in ours]
        targets = [link.to_socket for link in links] or _sockets(tree, material.get(f"{key}_targets", ()))
        for link in links:
            tree.links.remove(link)
        for node in [node for node in ours if node.type != "TEX_IMAGE"]:
            tree.nodes.remove(node)
        if not targets and (target := _INPUTS[role](material)):
            targets = [target]
        if not links:
            material.pop(key, None)
            for link in targets[0].links if targets else ():
                output = link.from_node.outputs[:].index(link.from_socket)
                material[key] = {"node": link.from_node.name, "output": output}
        material[f"{key}_targets"] = [target.path_from_id() for target in targets]
        displaced = material.get(key) and tree.nodes.get(material[key]["node"])
        source = (
            _source(tree, role, wiring)
            if wiring
            else displaced and displaced.outputs[material[key]["output"]]
        )
        for target in targets if source else ():
            tree.links.new(source, target)
    material[f"facetry_wiring_{role}"] = repr(wiring)


def authored_normal(material: Any) -> Any:
    """The output that gives a material its own normals, even while a bake has taken that place.

    The bump of default land or water is not the user's work, and gives way to a bake.
    """
    material = uncovered(material)
    if is_default_look(untextured(material)):
        return None
    source = (socket := normal_input(material)) and source_of(socket)
    if not (source and source.node.label.startswith(LABEL)):
        return source
    displaced = material.get("facetry_Normal")
    node = displaced and material.node_tree.nodes.get(displaced["node"])
    return node and node.outputs[displaced["output"]]


def _sockets(tree: Any, paths: Any) -> list[Any]:
    return [socket for node in tree.nodes for socket in node.inputs if socket.path_from_id() in paths]


def _source(tree: Any, role: str, wiring: Wiring) -> Socket:
    graph, before, picture = Graph(tree), set(tree.nodes.keys()), tree.nodes.get(wiring.step)
    if picture:
        tree.links.new(graph("UVMap", uv_map=wiring.uv_map), picture.inputs[0])
        tree.nodes.active = picture if role == "Colour" else tree.nodes.active  # Solid view shows this one.
    source = picture.outputs[0] if picture else graph("VertexColor", layer_name=wiring.layer)
    if wiring.flips_green:  # Blender's green is up.
        source = graph.vector("MULTIPLY_ADD", source, (1, -1, 1), (0, 1, 0))
    if role == "Normal":
        source = graph("NormalMap", Color=source, uv_map=wiring.uv_map)
    for node in [node for node in tree.nodes if node.name not in before]:
        node.label = LABEL + role
        node.location = (
            {"UVMAP": -1250, "VECT_MATH": -700}.get(node.type, -500),
            _HEIGHTS[role],
        )
    return source


def restore_materials(obj: Any) -> None:
    """Put the user's own materials back. A copy that they have changed is theirs now, and stays."""
    copies = textured_copies(obj)
    unchanged = [copy for copy in copies if not _is_changed(copy)]
    for slot in obj.material_slots:
        if (material := uncovered(slot.material)) in unchanged:
            point(slot, "material", untextured(material))
    for copy in unchanged:
        generated.seal(copy)
    adopt_materials(obj)
    if copies and len(obj.material_slots) == 1 and not obj.active_material:
        obj.data.materials.clear()


def _is_changed(copy: Any) -> bool:
    """Without a seal to go by, it is compared with a fresh copy."""
    if generated.is_comparable(copy):
        return generated.is_edited(copy)
    with scratch.temporary(copy_to_wire(untextured(copy), "")) as fresh:
        nodes = [{node.name: deep_values(node) for node in each.node_tree.nodes} for each in (copy, fresh)]
    return fingerprint(nodes[0]) != fingerprint(nodes[1])


def adopt_materials(obj: Any) -> None:
    """Make the copies the user's own, with whatever is wired into them."""
    for slot in obj.material_slots:
        if (material := uncovered(slot.material)) in textured_copies(obj) and _is_shared(obj, material):
            copy = generated.copy_of(material)
            for other in [other for other in obj.material_slots if uncovered(other.material) == material]:
                other.material = copy
    for material in textured_copies(obj):
        adopt_material(material)


def adopt_material(material: Any) -> None:
    generated.adopt(material)
    for node in [node for node in material.node_tree.nodes if node.label.startswith(LABEL)]:
        node.name, node.label = node.bl_label, node.label.removeprefix(LABEL)
