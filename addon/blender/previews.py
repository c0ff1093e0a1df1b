"""Unlit copies of materials, which show baked light, in forms that glTF's exporter understands."""

from dataclasses import dataclass, replace
from typing import Any

import bpy

from . import generated
from .links import point, will_relink
from .material_links import untextured
from .material_maps import gltf_group
from .material_read import (
    COVERED,
    adds_only_occlusion,
    colour_input,
    is_preview,
    is_unlit,
    occlusion_input,
    shading_nodes,
    source_of,
    uncovered,
    upstream,
)
from .materials import drop_empty_slot, with_key
from .nodes import Graph, Socket

_LIGHTMAP, _COLOURED = "Lightmap", "Lightmap for glTF"
"""The nodes that show them."""


@dataclass(frozen=True)
class BakedLight:
    """Where an object keeps its light."""

    layer: str
    """A colour attribute, or the UV map of the image."""
    has_colour: bool = False
    """Whether the material's colour is baked in."""
    tinted: str = ""
    """The attribute that holds the light times the mesh's own vertex colours, if there is one."""
    image: Any = None
    is_occlusion: bool = False
    """Whether the image holds only that, for which glTF has a place of its own."""
    is_float: bool = False
    coloured: Any = None
    """The image times the materials' colours, in 8 bits, if there is such a copy."""


def show_preview(obj: Any, light: BakedLight | None) -> None:
    """Put an unlit copy in place of each slot's material, or with None take them away."""
    was_on = any(is_preview(slot.material) for slot in obj.material_slots)
    for slot in obj.material_slots:
        set_preview(slot, light)
    if was_on:
        drop_empty_slot(obj)


def set_preview(slot: Any, light: BakedLight | None) -> None:
    own = uncovered(slot.material)
    if is_preview(slot.material) and not generated.is_comparable(slot.material):
        generated.seal(slot.material)  # Its nodes were never on the grid.
    if not light:
        point(slot, "material", own)
        return
    key = f"unlit {light.layer} {light.has_colour} {light.tinted}{'occlusion' * light.is_occlusion}".rstrip()
    images = light.image, light.coloured if _exports_coloured(own, light) else None
    known = (each for each in with_key(key) if uncovered(each) == own and _images_in(each) == images)
    point(slot, "material", next(known, None) or _unlit_copy(own, key, light))


def is_textured(material: Any) -> bool:
    """Whether its colour comes from a picture or a pattern."""
    socket = material and colour_input(material)
    return bool(socket) and any(node.type.startswith("TEX_") for node in upstream(socket))


def _exports_coloured(material: Any, light: BakedLight) -> bool:
    """glTF has no floats, and cannot multiply two textures."""
    return bool(light.coloured) and (light.is_float or is_textured(material))


def shows_lightmap(material: Any) -> bool:
    return is_preview(material) and any(_images_in(material))


def _images_in(preview: Any) -> tuple[Any, ...]:
    return tuple(getattr(preview.node_tree.nodes.get(name), "image", None) for name in (_LIGHTMAP, _COLOURED))


def _unlit_copy(own: Any, key: str, light: BakedLight) -> bpy.types.Material:
    will_relink()
    # It wires its own occlusion. Blender 4.2 would count a copied node's image twice, and never free it.
    source = untextured(own) if light.is_occlusion and adds_only_occlusion(own) else own
    preview = generated.mark(source.copy() if source else bpy.data.materials.new("Unlit"), key)
    preview.name, preview[COVERED] = f"{own.name if own else 'Facetry'} Unlit", own or 0
    preview.use_fake_user = False
    base, nodes = source and colour_input(preview), shading_nodes(preview) if source else []
    is_lamp = base and base.node.type == "EMISSION" and not any(map(is_unlit, nodes))
    if not is_lamp:  # That looks the same in any light.
        graph = Graph(preview.node_tree) if base else Graph.material(preview)
        light = light if _exports_coloured(own, light) else replace(light, coloured=None)
        shader = _shader(graph, preview, base, _alpha(graph, base, nodes) if base else None, light)
        for node in [node for node in graph.tree.nodes if node.type == "OUTPUT_MATERIAL"]:
            graph.tree.nodes.remove(node)
        graph.node("OutputMaterial", shader)
        if shown := graph.tree.nodes.get(_COLOURED) or graph.tree.nodes.get(_LIGHTMAP):
            graph.tree.nodes.active = shown  # For Solid view.
    generated.seal(preview)
    return preview


def _shader(graph: Graph, material: Any, base: Any, alpha: Any, light: BakedLight) -> Socket:
    """Emission that only the camera sees is what glTF takes for unlit.

    An unlit glTF material has one texture and no glow. For a look that needs more, the exporter finds a
    matt Principled BSDF, which the camera never sees, and which looks the same under an even white light.
    """
    if light.image:
        place = graph("UVMap", uv_map=light.layer)
        baked = graph("TexImage", place, image=light.image, name=_LIGHTMAP, extension="EXTEND")
    else:
        baked = graph("VertexColor", layer_name=light.layer)
    glow, is_seen = _glow(base), graph.node("LightPath").outputs["Is Camera Ray"]
    if light.is_occlusion:
        own = _given(base) if base else (1, 1, 1, 1)
        colour, exported = _product(graph, own, baked), {"Base_Color": own, **glow}
        occlusion = (
            occlusion_input(material) or graph.node("Group", node_tree=gltf_group()).inputs["Occlusion"]
        )
        graph.tree.links.new(baked, occlusion)
    else:
        colour = whole = _lit_colour(graph, base, baked, light)
        if light.coloured:
            whole = graph("TexImage", place, image=light.coloured, name=_COLOURED, extension="EXTEND")
        exported = {"Base_Color": whole, **glow} if glow else {}
        # Under alpha, the exporter would lose an unlit material's lightmap.
        if not glow and (light.coloured or (light.image and alpha is not None)):
            exported = {"Base_Color": (0, 0, 0, 1), "Emission_Color": whole, "Emission_Strength": 1}
    if exported:
        matt = graph("BsdfPrincipled", Roughness=1, Specular_IOR_Level=0, Alpha=alpha, **exported)
        seen = _glowing(graph, colour, *glow.values()) if glow else colour
        shader = graph("MixShader", graph.math("SUBTRACT", 1, is_seen), seen, matt)
    else:
        shader = graph("MixShader", is_seen, graph("BsdfTransparent"), graph("Emission", colour))
    return shader if alpha is None else graph("MixShader", alpha, graph("BsdfTransparent"), shader)


def _glow(base: Any) -> dict[str, Any]:
    """The inputs of a Principled BSDF that make it glow, if it does."""
    if not base or base.node.type != "BSDF_PRINCIPLED":
        return {}
    colour, strength = (_given(base.node.inputs[f"Emission {name}"]) for name in ("Color", "Strength"))
    glows = strength and (isinstance(colour, bpy.types.NodeSocket) or any(colour[:3]))
    return {"Emission_Color": colour, "Emission_Strength": strength} if glows else {}


def _glowing(graph: Graph, colour: Socket, glow: Any, strength: Any) -> Socket:
    """Their sum as a colour. The exporter would take an Emission node for the material's own glow."""
    glow = glow if isinstance(glow, bpy.types.NodeSocket) else glow[:3]
    return graph.vector("ADD", colour, graph.vector("SCALE", glow, strength))


def _given(socket: Any) -> Any:
    """What feeds an input: an output, or else its own value."""
    return source_of(socket) or socket.default_value


def _product(graph: Graph, first: Any, second: Any) -> Socket:
    return graph("Mix", 1.0, first, second, data_type="RGBA", blend_type="MULTIPLY")


def _factor(socket: Any, kind: str) -> Any:
    """The input that a node of this type feeds, if a colour is a product with that node as a factor."""
    node = socket and getattr(source_of(socket), "node", None)
    if node and node.type in ("MIX", "MIX_RGB") and node.blend_type == "MULTIPLY":
        factors = (_factor(each, kind) for each in node.inputs if each.enabled and each.type == "RGBA")
        return next(filter(None, factors), None)
    return socket if node and node.type == kind else None


def _lit_colour(graph: Graph, base: Any, baked: Socket, light: BakedLight) -> Socket:
    """The exporter finds one constant, one colour attribute and one picture in a product, in that order."""
    if light.has_colour or not base:
        return graph("VertexColor", layer_name=light.tinted) if light.tinted else baked
    if painted := _factor(base, "VERTEX_COLOR") or _factor(base, "ATTRIBUTE"):
        colours = source_of(painted)
        name = getattr(colours.node, "layer_name", None) or getattr(colours.node, "attribute_name", "")
        if light.tinted:
            baked = graph("VertexColor", layer_name=light.tinted)
        elif light.image or name not in ("", light.layer):
            baked = _product(graph, baked, colours)
        graph.tree.links.new(baked, painted)
        return source_of(base)
    return _product(graph, _given(base), baked)


def _alpha(graph: Graph, base: Any, nodes: list[Any]) -> Any:
    """The output or the number that gives the material's opacity, or None if it is opaque."""
    if (socket := base.node.inputs.get("Alpha")) and (source_of(socket) or socket.default_value < 1):
        return _given(socket)
    for node in (node for node in nodes if node.type == "MIX_SHADER" and not is_unlit(node)):
        first, second = (getattr(source_of(each), "node", node).type for each in node.inputs[1:])
        if first == "BSDF_TRANSPARENT":
            return _given(node.inputs[0])
        if second == "BSDF_TRANSPARENT":
            return graph.math("SUBTRACT", 1, _given(node.inputs[0]))
    return None
