"""Finding one's way among a material's nodes, and the images and attributes that they use."""

from collections.abc import Iterable, Mapping
from typing import Any
from weakref import WeakValueDictionary

import bpy
import numpy as np

from ...core.errors import InputError
from ...core.mesh import Attribute
from ...core.shading import Picture
from . import generated
from .attributes import carried_names, read_attribute
from .images import image_signature, read_pixels
from .mesh_write import active_layers
from .objects import find_image
from .rna import deep_values

_CLEAR = {"BSDF_TRANSPARENT", "BSDF_GLASS", "BSDF_REFRACTION", "HOLDOUT", "BSDF_RAY_PORTAL"}
OWN_UVS, OWN_COLOURS = "facetry_uvs", "facetry_colours"
COVERED, BEFORE = "facetry_covered", "facetry_before"
LABEL = "Facetry "
"""How the labels start of the nodes that steps add to copies of materials."""
LIGHTMAP_LABEL = f"{LABEL}Occlusion"
GLTF_GROUPS = "glTF Material Output", "glTF Settings"
"""The node groups that hold what only glTF has."""
_pixels_in_use: WeakValueDictionary[object, Any] = WeakValueDictionary()
"""So that objects with one texture hold one copy of it."""


def is_preview(material: Any) -> bool:
    return bool(material) and COVERED in material


def uncovered(material: Any) -> Any:
    """The material that an unlit preview stands in for."""
    return material[COVERED] or None if is_preview(material) else material


def upstream(socket: Any) -> list[Any]:
    """The nodes that feed a socket, nearest first, with all those inside any group."""
    nodes = [link.from_node for link in socket.links]
    for node in nodes:
        inner = node.node_tree.nodes if node.type == "GROUP" and node.node_tree else ()
        feeding = [link.from_node for each in node.inputs for link in each.links]
        nodes += [other for other in dict.fromkeys([*feeding, *inner]) if other not in nodes]
    return nodes


def source_of(socket: Any) -> Any:
    """The output that feeds an input, through any reroutes and muted nodes."""
    link = socket.links[0] if socket.is_linked else None
    if not link or link.is_muted or not link.is_valid:
        return None
    node = link.from_node
    if node.type == "REROUTE":
        return source_of(node.inputs[0])
    if node.mute:
        bypasses = (each.from_socket for each in node.internal_links if each.to_socket == link.from_socket)
        return next(map(source_of, bypasses), None)
    return link.from_socket


def output_node(block: Any) -> Any:
    """Of a material, a world or a lamp. None if it does not use nodes."""
    tree = block and block.node_tree and getattr(block, "use_nodes", True) and block.node_tree
    return (tree.get_output_node("CYCLES") or tree.get_output_node("EEVEE")) if tree else None


def shader_input(output: Any) -> Any:
    """The input that gives a material its look: Surface, or Volume if that is all that it has."""
    surface, volume = output.inputs["Surface"], output.inputs["Volume"]
    return volume if source_of(volume) and not source_of(surface) else surface


def shading_nodes(material: Any) -> list[Any]:
    """All that feed its surface and its volume."""
    output = output_node(material)
    return upstream(output.inputs["Surface"]) + upstream(output.inputs["Volume"]) if output else []


def _surface(material: Any) -> list[Any] | None:
    output = output_node(material)
    return upstream(output.inputs["Surface"]) if output else None


def colour_input(material: Any) -> Any:
    """The socket that takes its main colour, if it has one."""
    shaders = [node for node in _surface(material) or () if node.type.startswith(("BSDF", "EMISSION"))]
    return next(
        (node.inputs[0] for node in shaders if node.type not in _CLEAR and node.inputs[0].type == "RGBA"),
        None,
    )


def normal_input(material: Any) -> Any:
    """The socket that takes its normal map, if it has one. That comes before any Bump or Bevel node."""
    socket = (colour := colour_input(material)) and colour.node.inputs.get("Normal")
    while socket and (source := source_of(socket)) and source.node.type in ("BUMP", "BEVEL"):
        socket = source.node.inputs["Normal"]
    return socket


def occlusion_input(material: Any) -> Any:
    """The socket that takes its occlusion for glTF, if it has one."""
    groups = (node for node in _nodes(material) if node.type == "GROUP" and node.node_tree)
    return next((g.inputs.get("Occlusion") for g in groups if g.node_tree.name.startswith(GLTF_GROUPS)), None)


def colour_layers(materials: list[Any]) -> set[str]:
    """The attributes that they read by name. An empty name is the colours that a mesh renders with."""
    nodes = [node for material in materials for node in _surface(material) or ()]
    names = {getattr(node, name, None) for node in nodes for name in ("layer_name", "attribute_name")}
    return {name for name in names if name is not None} | ({""} if None in materials else set())


def material_inputs(materials: Iterable[Any]) -> list[Any]:
    """The materials, and the node groups and images that they use, but for a lightmap of occlusion."""
    found = list(dict.fromkeys(filter(None, materials)))
    for block in found:
        nodes = (node for node in _nodes(block) if not node.label.startswith(LIGHTMAP_LABEL))
        used = (getattr(node, name, None) for node in nodes for name in ("image", "node_tree"))
        found += [other for other in dict.fromkeys(used) if other and other not in found]
    return found


def adds_only_occlusion(material: Any) -> bool:
    """Whether it is a copy of the user's material that differs by nothing but a lightmap of occlusion."""
    labels = [node.label for node in _nodes(material) if node.label.startswith(LABEL)]
    is_ours = bool(labels) and all(label.startswith(LIGHTMAP_LABEL) for label in labels)
    return is_ours and BEFORE in material and generated.is_pristine(material)


def material_signature(block: Any) -> object:
    """It changes when one of `material_inputs` does."""
    if isinstance(block, bpy.types.Image):
        return image_signature(block)
    if adds_only_occlusion(block) and block[BEFORE]:  # Or a bake would be stale as soon as it was shown.
        block = block[BEFORE]
    return deep_values(block, depth=0), [(deep_values(node), _sources(node)) for node in _nodes(block)]


def node_signature(node: Any) -> object:
    """It changes when a node, the links into it or its image do."""
    image = getattr(node, "image", None)
    return deep_values(node), _sources(node), image and image_signature(image)


def _nodes(block: Any) -> Any:
    return getattr(getattr(block, "node_tree", block), "nodes", ())


def _sources(node: Any) -> list[Any]:
    links = [
        link.from_socket.path_from_id() for socket in node.inputs if socket.is_linked for link in socket.links
    ]
    return [*links, getattr(getattr(node, "image", None), "name", "")]


def is_clear(material: Any) -> bool:
    """Whether anything might show through it."""

    def strays(socket: Any, solid: float) -> bool:
        return socket.is_linked or socket.default_value != solid

    nodes = _surface(material)
    if nodes is None:
        return bool(material) and material.diffuse_color[3] < 1
    shaders = [node.inputs for node in nodes if node.type == "BSDF_PRINCIPLED"]
    is_glassy = any(
        strays(inputs["Alpha"], 1) or strays(inputs["Transmission Weight"], 0) for inputs in shaders
    )
    return not nodes or is_glassy or any(node.type in _CLEAR for node in nodes)


def is_unlit(node: Any) -> bool:
    """Whether it is how an unlit glTF material is imported, which only the camera sees.

    That keeps its glow from lighting other things. It stands for a solid surface all the same.
    """
    sources = list(map(source_of, node.inputs)) if node.type == "MIX_SHADER" else [None]
    kinds = [source and source.node.type for source in sources]
    return kinds == ["LIGHT_PATH", "BSDF_TRANSPARENT", "EMISSION"] and sources[0].name == "Is Camera Ray"


def read_picture(image: Any) -> Picture:
    columns, rows = image.size
    if not columns:
        raise InputError(f"The image '{image.name}' is missing, at {image.filepath}: find it, or remove it")
    key = image.session_uid, image.alpha_mode, image_signature(image)
    if (pixels := _pixels_in_use.get(key)) is None:
        pixels = _pixels_in_use[key] = read_pixels(image)
    if image.channels != 4:
        pixels = np.concatenate(
            [np.broadcast_to(pixels[..., :3], (rows, columns, 3)), np.ones((rows, columns, 1), np.float32)],
            axis=2,
        )
    return Picture(pixels, is_srgb=not image.is_float and image.colorspace_settings.name == "sRGB")


def read_heights(name: str) -> Picture | None:
    """As they are stored, whatever the image's colour space."""
    return (
        Picture(read_picture(find_image(name)).pixels[..., :3].mean(axis=2, keepdims=True)) if name else None
    )


def paint_layers(data: Any, materials: list[Any]) -> dict[str, Attribute]:
    """The attributes that a material can read. Those that the mesh renders with have a second, fixed name."""
    layers = {name: read_attribute(data, name) for name in carried_names(data) if _is_for_shading(data, name)}
    return with_own_layers(layers, *active_layers(data)[1::2])


def _is_for_shading(data: Any, name: str) -> bool:
    kind = data.attributes[name].data_type
    return not name.startswith(".") and kind.endswith(
        ("FLOAT", "FLOAT2", "VECTOR", "COLOR", "INT", "BOOLEAN")
    )


def with_own_layers(layers: Mapping[str, Attribute], uv_map: str, colours: str) -> dict[str, Attribute]:
    aliases = (OWN_UVS, uv_map), (OWN_COLOURS, colours)
    return {**layers, **{alias: layers[name] for alias, name in aliases if name in layers}}
