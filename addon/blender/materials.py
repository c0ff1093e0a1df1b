"""The materials that results start with."""

from collections.abc import Callable
from typing import Any

import bpy

from .material_read import COVERED, colour_input, uncovered
from .nodes import Graph, Socket

_MARK = "facetry_default"
_FAINT = 0.15
"""The opacity in Solid view of what a render shows as a glow."""

Look = Callable[[Graph], dict[str, Socket]]
"""Builds a shader, and gives the inputs of the material's output."""


def _attribute(graph: Graph, name: str, on_instances: bool) -> Any:
    kind = "INSTANCER" if on_instances else "GEOMETRY"
    return graph.node("Attribute", attribute_name=name, attribute_type=kind).outputs


def solid(roughness: float, on_instances: bool = False, gloss: float = 0.5) -> Look:
    def look(graph: Graph) -> dict[str, Socket]:
        colour, glow = (_attribute(graph, name, on_instances) for name in ("colour", "brightness"))
        shader = graph(
            "BsdfPrincipled",
            Base_Color=colour["Color"],
            Roughness=roughness,
            Specular_IOR_Level=gloss,
            Emission_Color=colour["Color"],
            Emission_Strength=glow["Fac"],
        )
        return {"Surface": shader}

    return look


def flame(on_instances: bool) -> Look:
    """Each particle adds light, in wisps of its own about its middle, and hides nothing."""

    def look(graph: Graph) -> dict[str, Socket]:
        colour, glow = (_attribute(graph, name, on_instances) for name in ("colour", "brightness"))
        middle = graph.math(
            "POWER", graph.math("SUBTRACT", 1, graph.node("LayerWeight").outputs["Facing"]), 4
        )
        own = graph.vector("MULTIPLY", graph.node("NewGeometry").outputs["Normal"], (1.6, 1.6, 0.35))
        wisps = graph(
            "TexNoise", graph.vector("MULTIPLY_ADD", glow["Vector"], (97, 89, 83), own), Scale=1.0, Detail=1.0
        )
        middle = graph.math("MULTIPLY", middle, graph("MapRange", wisps, 0.42, 0.7))
        strength = graph.math("MULTIPLY", graph.math("MULTIPLY", glow["Fac"], colour["Alpha"]), middle)
        return {
            "Surface": graph(
                "AddShader", graph("BsdfTransparent"), graph("Emission", colour["Color"], strength)
            )
        }

    return look


def fog(colour: tuple[float, ...], thickness: float, grain: float, glow: float) -> Look:
    """Noise, with features of the size of `grain`, eats into the particles' balls."""

    def look(graph: Graph) -> dict[str, Socket]:
        place = graph.node("TexCoord").outputs["Object"]
        noise = graph("TexNoise", place, Scale=1 / max(grain, 1e-6), Detail=3.0, Roughness=0.6)
        density = graph.math(
            "MULTIPLY",
            graph("MapRange", noise, 0.42, 0.7, 0, thickness),
            _attribute(graph, "density", False)["Fac"],
        )
        scattering = graph(
            "VolumePrincipled",
            Color=colour,
            Density=density,
            Density_Attribute="",
            Emission_Color=colour,
            Emission_Strength=graph.math("MULTIPLY", density, glow),
        )
        return {"Volume": scattering}

    return look


def default_material(name: str, look: Look, colour: Any, variant: object = "") -> Any:
    """The one with this name and variant, made if the file lacks it."""
    key = f"{name} {variant}"
    if found := next((m for m in bpy.data.materials if m.get(_MARK) == key and not m.library), None):
        return found
    material: Any = bpy.data.materials.new(f"Facetry {name}")
    material[_MARK], material.diffuse_color = key, (*colour[:3], 1)
    graph = Graph.material(material)
    graph.end("OutputMaterial", **look(graph))
    if any(node.type == "BSDF_TRANSPARENT" for node in material.node_tree.nodes):
        material.surface_render_method, material.diffuse_color[3] = "BLENDED", _FAINT
    return material


def is_default(material: Any) -> bool:
    return bool(material) and _MARK in material


def ensure_a_slot(obj: Any) -> None:
    if not obj.material_slots:
        obj.data.materials.append(None)


def give_default(obj: Any, material: bpy.types.Material) -> None:
    """Unless the user has given the object their own.

    The slot is the object's, so it covers what nodes make.
    """
    ensure_a_slot(obj)
    slot = obj.material_slots[0]
    old = slot.material
    slot.link = "OBJECT"
    slot.material = old if old and _MARK not in old else material
    release_unused()


def vertex_coloured(layer: str) -> bpy.types.Material:
    """In the form that the glTF exporter takes for vertex colours."""

    def look(graph: Graph) -> dict[str, Socket]:
        return {"Surface": graph("BsdfPrincipled", graph("VertexColor", layer_name=layer), Roughness=0.7)}

    return default_material("Vertex Colours", look, (0.8, 0.8, 0.8), layer)


def unlit(name: str, colour: tuple[float, ...]) -> bpy.types.Material:
    return default_material(name, lambda graph: {"Surface": graph("Emission", colour)}, colour)


def toggle_preview(slot: Any, is_on: bool, layer: str, has_colour: bool) -> None:
    """Put an unlit copy in place of a slot's material, or take it away."""
    own = uncovered(slot.material)
    key = f"unlit {layer} {has_colour}"
    found = (
        other
        for other in bpy.data.materials
        if other.get(_MARK) == key and uncovered(other) == own and not other.library
    )
    slot.material = (next(found, None) or _unlit_copy(own, key, layer, has_colour)) if is_on else own
    release_unused()


def _unlit_copy(own: Any, key: str, layer: str, has_colour: bool) -> bpy.types.Material:
    """Emission that only the camera sees is what glTF takes for unlit."""
    preview = own.copy() if own else bpy.data.materials.new("Unlit")
    preview.name, preview[_MARK], preview[COVERED] = f"{own.name if own else 'Facetry'} Unlit", key, own or 0
    base = None if has_colour or not own else colour_input(preview)
    graph = Graph(preview.node_tree) if base else Graph.material(preview)
    colour = graph("VertexColor", layer_name=layer)
    if base:
        under = base.links[0].from_socket if base.is_linked else base.default_value
        colour = graph("Mix", 1.0, under, colour, data_type="RGBA", blend_type="MULTIPLY")
        for node in [node for node in graph.tree.nodes if node.type == "OUTPUT_MATERIAL"]:
            graph.tree.nodes.remove(node)
    is_seen = graph.node("LightPath").outputs["Is Camera Ray"]
    graph.node(
        "OutputMaterial", graph("MixShader", is_seen, graph("BsdfTransparent"), graph("Emission", colour))
    )
    return preview


def marked(block: Any) -> Any:
    """As something that goes when nothing uses it."""
    block[_MARK] = ""
    return block


def release_unused() -> None:
    for blocks in bpy.data.materials, bpy.data.images:
        unused: Any = [block for block in blocks if not block.users and is_default(block)]
        if unused:
            bpy.data.batch_remove(unused)
