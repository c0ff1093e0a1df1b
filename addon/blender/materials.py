"""The materials that results start with."""

from collections.abc import Callable, Iterator
from typing import Any

import bpy

from ...core.arrays import Floats
from . import generated
from .images import fillable, holds
from .links import point, will_relink
from .material_read import BEFORE, uncovered
from .nodes import Graph, Socket

"""On a copy that a texture was wired into: the material that it was copied from."""
_FAINT = 0.15
"""The opacity in Solid view of what a render shows as a glow."""

Look = Callable[[Graph], dict[str, Socket]]
"""Builds a shader, and gives the inputs of the material's output."""


def _attribute(graph: Graph, name: str, on_instances: bool) -> Any:
    kind = "INSTANCER" if on_instances else "GEOMETRY"
    return graph.node("Attribute", attribute_name=name, attribute_type=kind).outputs


def solid(roughness: float, on_instances: bool = False, specular: float = 0.5) -> Look:
    def look(graph: Graph) -> dict[str, Socket]:
        colour, glow = (_attribute(graph, name, on_instances) for name in ("colour", "brightness"))
        shader = graph(
            "BsdfPrincipled",
            Base_Color=colour["Color"],
            Roughness=roughness,
            Specular_IOR_Level=specular,
            Emission_Color=colour["Color"],
            Emission_Strength=glow["Fac"],
        )
        return {"Surface": shader}

    return look


def leaf(graph: Graph) -> dict[str, Socket]:
    """A thin leaf lets through about as much light as it reflects."""
    colour = _attribute(graph, "colour", False)["Color"]
    front = graph("BsdfPrincipled", Base_Color=colour, Roughness=0.5, Specular_IOR_Level=0.12)
    return {"Surface": graph("AddShader", front, graph("BsdfTranslucent", colour))}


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


def new_material(name: str, look: Look, colour: Any, key: str = "") -> Any:
    will_relink()
    return _with_look(bpy.data.materials.new(name), name, look, colour, key)


def _with_look(material: Any, name: str, look: Look, colour: Any, key: str) -> Any:
    graph = Graph.material(generated.mark(material, key))
    graph.end("OutputMaterial", **look(graph))
    is_faint = any(node.type == "BSDF_TRANSPARENT" for node in material.node_tree.nodes)
    material.name, material.diffuse_color = f"Facetry {name}", (*colour[:3], _FAINT if is_faint else 1)
    material.surface_render_method = "BLENDED" if is_faint else "DITHERED"
    shader = material.node_tree.nodes.get("Principled BSDF")
    material.roughness = shader.inputs["Roughness"].default_value if shader else 0.4
    generated.seal(material)
    return material


def with_key(key: str) -> Iterator[Any]:
    """The generated materials of one kind."""
    return (m for m in bpy.data.materials if generated.is_generated(m) and m[generated.MARK] == key)


def default_material(name: str, look: Look, colour: Any, variant: object = "", obj: Any = None) -> Any:
    """The one with this name and variant. A new one is made out of the object's, if that is spare."""
    key, current = f"{name} {variant}", obj.material_slots[0].material if obj and obj.material_slots else None
    if current and current.get(generated.MARK) == key:
        return current
    if found := next(with_key(key), None):
        return found
    if generated.is_pristine(current) and not _is_shared(current, obj):
        return _with_look(current, name, look, colour, key)
    return new_material(name, look, colour, key)


def drop_empty_slot(obj: Any) -> None:
    """Take back what `first_slot` gave an object that had none."""
    if len(obj.material_slots) == 1 and not obj.material_slots[0].material:
        obj.data.materials.clear()


def first_slot(obj: Any, link: str = "") -> Any:
    """A slot that is linked to the object covers what its nodes make, too."""
    if not obj.material_slots:
        obj.data.materials.append(None)
    slot = obj.material_slots[0]
    if link and slot.link != link:
        will_relink()
        material, slot.material = slot.material, None
        slot.link, slot.material = link, material
    return slot


def give_default(obj: Any, name: str, look: Look, colour: Any, variant: object = "") -> None:
    """Unless the user has given the object a material of their own."""
    own = (slot := first_slot(obj, "OBJECT")).material
    if not own or generated.is_generated(own):
        point(slot, "material", default_material(name, look, colour, variant, obj))


def picture_node(material: Any) -> Any:
    """The node that shows the generated image which a generated material was made with."""
    nodes = material.node_tree.nodes if generated.is_generated(material := uncovered(material)) else ()
    return next((n for n in nodes if generated.is_generated(getattr(n, "image", None)) and not n.label), None)


def picture_of(obj: Any) -> Any:
    return getattr(
        picture_node(obj.material_slots[0].material) if obj.material_slots else None, "image", None
    )


def attach_picture(obj: Any, pixels: Floats | None) -> None:
    """Make the picture in the object's first material `fillable` with these pixels."""
    slot, image = obj.material_slots[0], picture_of(obj)
    if not image or (pixels is not None and holds(image, pixels)):
        return
    if _is_shared(slot.material, obj):
        slot.material = generated.copy_of(uncovered(slot.material))
    # A preview and a textured copy show the picture too.
    stack = [slot.material, material := uncovered(slot.material), material.get(BEFORE)]
    nodes = list(
        dict.fromkeys(
            node
            for each in stack
            if each
            for node in each.node_tree.nodes
            if getattr(node, "image", None) == image
        )
    )
    if (free := fillable(image, pixels, len(nodes))) != image:
        for node in nodes if not generated.is_shared(image, len(nodes)) else [picture_node(material)]:
            node.image = free


def _is_shared(material: Any, obj: Any) -> bool:
    trees = (getattr(modifier, "node_group", None) for modifier in obj.modifiers)
    held = sum(bool(generated.is_generated(tree) and tree.user_of_id(material)) for tree in trees)
    return generated.is_shared(material, held + sum(slot.material == material for slot in obj.material_slots))


def vertex_coloured(layer: str) -> bpy.types.Material:
    """In the form that the glTF exporter takes for vertex colours."""

    def look(graph: Graph) -> dict[str, Socket]:
        return {"Surface": graph("BsdfPrincipled", graph("VertexColor", layer_name=layer), Roughness=0.7)}

    return default_material("Vertex Colours", look, (0.8, 0.8, 0.8), layer)


def unlit(name: str, colour: tuple[float, ...]) -> bpy.types.Material:
    """glTF's exporter would turn a black Emission shader into its default, which is white metal."""
    inputs: dict[str, Any] = {"Specular_IOR_Level": 0, "Emission_Color": colour, "Emission_Strength": 1}
    return default_material(
        name, lambda graph: {"Surface": graph("BsdfPrincipled", (0, 0, 0, 1), **inputs)}, colour
    )
