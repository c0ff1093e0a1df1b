"""What a material looks like, as far as its nodes can be read without rendering them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import InputError
from ...core.mesh import Attribute
from ...core.shading import Paint, Picture
from ...core.shading.lights import golden_lattice
from .attributes import read_attribute
from .images import image_signature, read_pixels
from .mesh_write import active_layers
from .rna import deep_values

_CLEAR = {"BSDF_TRANSPARENT", "BSDF_GLASS", "BSDF_REFRACTION", "HOLDOUT", "BSDF_RAY_PORTAL"}
_OWN_UVS, _OWN_COLOURS = ".uvs", ".colours"
COVERED = "facetry_covered"
_DEFAULT = 0.8, 0.8, 0.8, 1.0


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


def _surface(material: Any) -> list[Any] | None:
    """None for a material that has no nodes."""
    has_nodes = material and material.node_tree and getattr(material, "use_nodes", True)
    output = has_nodes and (
        material.node_tree.get_output_node("ALL") or material.node_tree.get_output_node("CYCLES")
    )
    return upstream(output.inputs["Surface"]) if output else None


def colour_input(material: Any) -> Any:
    """The socket that takes its main colour, if it has one."""
    shaders = [node for node in _surface(material) or () if node.type.startswith(("BSDF", "EMISSION"))]
    return next(
        (node.inputs[0] for node in shaders if node.type not in _CLEAR and node.inputs[0].type == "RGBA"),
        None,
    )


def material_inputs(materials: Iterable[Any]) -> list[Any]:
    """The materials, and the node groups and images that they use."""
    found = list(dict.fromkeys(filter(None, materials)))
    for block in found:
        used = (getattr(node, name, None) for node in _nodes(block) for name in ("image", "node_tree"))
        found += [other for other in dict.fromkeys(used) if other and other not in found]
    return found


def material_signature(block: Any) -> object:
    """It changes when one of `material_inputs` does."""
    if isinstance(block, bpy.types.Image):
        return image_signature(block)
    return deep_values(block, depth=0), [(deep_values(node), _sources(node)) for node in _nodes(block)]


def _nodes(block: Any) -> Any:
    return getattr(getattr(block, "node_tree", block), "nodes", ())


def _sources(node: Any) -> list[Any]:
    links = [
        link.from_socket.path_from_id() for socket in node.inputs if socket.is_linked for link in socket.links
    ]
    return [*links, getattr(getattr(node, "image", None), "name", "")]


def flat_colour(material: Any) -> tuple[float, ...]:
    """Where nodes decide it, the viewport's colour stands in."""
    socket = colour_input(material)
    if socket and not socket.is_linked:
        return tuple(socket.default_value)
    return tuple(material.diffuse_color) if material else _DEFAULT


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


def read_picture(image: Any) -> Picture:
    columns, rows = image.size
    if not columns:
        raise InputError(f"The image '{image.name}' is missing, at {image.filepath}: find it, or remove it")
    pixels = read_pixels(image)
    if image.channels != 4:
        pixels = np.concatenate(
            [np.broadcast_to(pixels[..., :3], (rows, columns, 3)), np.ones((rows, columns, 1), np.float32)],
            axis=2,
        )
    return Picture(pixels, is_srgb=not image.is_float and image.colorspace_settings.name == "sRGB")


def mean_colour(image: Any) -> Any:
    """Of a panorama, whose rows near the poles count for less."""
    picture = read_picture(image)
    across, heights = golden_lattice(20_000).T
    return (
        picture.at(np.stack([across, 0.5 + np.arcsin(2 * heights - 1) / np.pi], axis=1), nearest=True)
        .mean(axis=0)
        .tolist()
    )


def read_paints(materials: Sequence[Any]) -> list[Paint]:
    """An empty name stands for the UV map or the colour attribute that a mesh renders with."""
    picture_of = cache(read_picture)
    return [_paint(uncovered(material), picture_of) for material in materials or [None]]


def _paint(material: Any, picture_of: Callable[[Any], Picture]) -> Paint:
    if material is None:
        return Paint(layer="", has_no_material=True)
    socket, found = colour_input(material), dict[str, Any]()
    colour = follow_colour(socket, found) if socket else None
    opacity = socket and socket.node.inputs.get("Alpha")
    alpha = opacity.default_value if opacity and not opacity.is_linked else 1.0
    paint = Paint(
        (*(material.diffuse_color if colour is None else colour)[:3], alpha), layer=found.get("layer")
    )
    mask, channel, is_inverse = _mask(material, opacity)
    if (node := found.get("image", mask)) is None:
        return paint
    placing = {other.type: other for other in upstream(node.inputs["Vector"])}
    mapping: Any = np.eye(4)
    if mapper := placing.get("MAPPING"):
        place, turn, scale = (mapper.inputs[name].default_value for name in ("Location", "Rotation", "Scale"))
        mapping = np.array(Matrix.LocRotScale(place, turn, scale))
        mapping = np.linalg.pinv(mapping) if mapper.vector_type == "TEXTURE" else mapping
    shares = picture_of(mask.image).pixels[..., channel, None] if mask else np.ones(0)
    picture = replace(
        picture_of(node.image), repeats=node.extension == "REPEAT", is_blocky=node.interpolation == "Closest"
    )
    return replace(
        paint,
        picture=picture if "image" in found else None,
        uv_map=getattr(placing.get("UVMAP"), "uv_map", ""),
        mapping=mapping[:2, [0, 1, 3]],
        opacity=replace(picture, pixels=1 - shares if is_inverse else shares.copy(), is_srgb=False)
        if mask
        else None,
    )


def _mask(material: Any, alpha: Any) -> tuple[Any, int, bool]:
    """The image node that cuts holes in it, the channel that does so, and whether white is the holes."""
    sockets = [(alpha, False)] if alpha else []
    for mix in (node for node in _surface(material) or () if node.type == "MIX_SHADER"):
        clear = [
            any(link.from_node.type == "BSDF_TRANSPARENT" for link in each.links) for each in mix.inputs[1:]
        ]
        sockets += [(mix.inputs[0], clear[1])] * any(clear)
    for socket, is_inverse in sockets:
        if node := next((node for node in upstream(socket) if node.type == "TEX_IMAGE" and node.image), None):
            return node, 3 if node.outputs["Alpha"].is_linked else 1, is_inverse
    return None, 0, False


def follow_colour(socket: Any, found: dict[str, Any]) -> Any:
    """The constant factor in a colour, or None if its nodes cannot be read.

    Any picture or attribute goes in `found`.
    """
    if not socket.is_linked:
        return np.array(socket.default_value)
    node = socket.links[0].from_node
    colours = [each for each in node.inputs if each.enabled and each.type == "RGBA"]
    if node.type == "RGB":
        return np.array(node.outputs[0].default_value)
    if node.type == "VERTEX_COLOR" or (
        node.type == "ATTRIBUTE" and socket.links[0].from_socket.type == "RGBA"
    ):
        found["layer"] = getattr(node, "layer_name", getattr(node, "attribute_name", ""))
        return np.ones(4)
    if node.type == "REROUTE" or getattr(node, "blend_type", "") == "MULTIPLY":
        factors = [follow_colour(each, found) for each in colours]
        return np.prod(known, axis=0) if (known := [each for each in factors if each is not None]) else None
    image = next((other for other in upstream(socket) if other.type == "TEX_IMAGE" and other.image), None)
    if image is None:
        return None
    found.setdefault("image", image)
    return np.ones(4)


def paint_layers(data: Any, materials: list[Any]) -> dict[str, Attribute]:
    """The mesh's UV maps and colours. Those that it renders with go by the names that `with_names` uses."""
    layers = {
        layer.name: read_attribute(data, layer.name) for layer in (*data.uv_layers, *data.color_attributes)
    }
    _, uv_map, _, colours = active_layers(data)
    return layers | {
        alias: layers[name] for alias, name in ((_OWN_UVS, uv_map), (_OWN_COLOURS, colours)) if name in layers
    }


def with_names(paints: Sequence[Paint], uv_map: str = _OWN_UVS, colours: str = _OWN_COLOURS) -> list[Paint]:
    return [
        replace(paint, uv_map=paint.uv_map or uv_map, layer=colours if paint.layer == "" else paint.layer)
        for paint in paints
    ]
