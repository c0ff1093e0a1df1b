"""The one material that baked maps are wired into, in the form that glTF's exporter writes as it looks."""

from collections.abc import Collection
from typing import Any

import bpy

from ...core.textures.map_images import IMAGES, MapImages
from . import generated
from .generated import BAKED, GRID
from .images import fill_image, new_image
from .links import is_frozen, point, will_relink
from .material_links import unwire
from .material_read import GLTF_GROUPS, occlusion_input
from .nodes import Graph, Socket

_WIRING = "facetry_wiring"
_SHADER, _OURS = "Principled BSDF", "Baked "
_NODES = *IMAGES, "ORM"
"""The image nodes. The last is found in older files, where it held occlusion, roughness and metal."""
_INPUTS = {
    "colour": "Base Color",
    "alpha": "Alpha",
    "roughness": "Roughness",
    "metallic": "Metallic",
    "transmission": "Transmission Weight",
    "emission": "Emission Color",
}


def new_baked_material(name: str) -> Any:
    will_relink()
    material = generated.mark(bpy.data.materials.new(name))
    graph = Graph.material(material)
    graph.end("OutputMaterial", graph("BsdfPrincipled", name=_SHADER))
    graph.node("Group", node_tree=gltf_group(), location=(0, -GRID[1]), select=False)
    generated.seal(material)
    return material


def gltf_group() -> Any:
    """Only through this does the exporter find occlusion."""
    group: Any
    for group in bpy.data.node_groups:
        if group.name.startswith(GLTF_GROUPS[0]) and "Occlusion" in group.interface.items_tree:
            return group
    group = generated.mark(bpy.data.node_groups.new(GLTF_GROUPS[0], "ShaderNodeTree"))
    group.interface.new_socket("Occlusion", socket_type="NodeSocketFloat").default_value = 1
    Graph(group).node("GroupInput", select=False)
    generated.seal(group)
    return group


def images_in(material: Any) -> dict[str, Any]:
    """The baked ones, by their names in `IMAGES`."""
    found = {name: getattr(material.node_tree.nodes.get(name), "image", None) for name in _NODES}
    return {name: image for name, image in found.items() if generated.is_generated(image)}


def holds_maps(material: Any, maps: MapImages) -> bool:
    images = images_in(material)
    return all(name in images and images[name].get(BAKED) == known for name, known in maps.hashes.items())


def copy_with_images(material: Any) -> Any:
    copy = generated.copy_of(material)
    with generated.rewriting(copy):
        for name, image in images_in(copy).items():
            copy.node_tree.nodes[name].image = generated.copy_of(image)
    return copy


def attach_images(material: Any, names: Collection[str], maps: MapImages | None) -> None:
    """Give it an image for each of these. If the maps are known, paint is set aside and spare images go."""
    nodes, images = material.node_tree.nodes, images_in(material)
    for name in _NODES:
        image = images.get(name)
        is_due = maps and image and image.get(BAKED) != maps.hashes.get(name)
        if is_due and name in names and generated.is_edited(image):
            generated.keep(image)
            image = None
        if name in names and not image:
            image = new_image(f"{material.name} {name}", is_colour=name in ("Base Colour", "Emission"))
            image.alpha_mode = "CHANNEL_PACKED"
            with generated.rewriting(material):
                point(_image_node(material, name), "image", image)
        elif image and maps and name not in names and not is_frozen():
            with generated.rewriting(material):
                nodes.remove(nodes[name])


def follow_images(copy: Any, material: Any) -> None:
    """Give a copy of a baked material the images that the material has now, but leave any of the user's."""
    nodes, ours, images = copy.node_tree.nodes, images_in(copy), images_in(material)
    theirs = {name for name in images if name not in ours and getattr(nodes.get(name), "image", None)}
    images = {name: image for name, image in images.items() if name not in theirs}
    if ours == images:
        return
    will_relink()
    with generated.rewriting(copy):
        for name in ours.keys() - images.keys():
            nodes.remove(nodes[name])
        for name, image in images.items():
            _image_node(copy, name).image = image


def _image_node(material: Any, name: str) -> Any:
    place = -5 * GRID[0], GRID[1] * (1 - 1.5 * _NODES.index(name))
    return material.node_tree.nodes.get(name) or Graph(material.node_tree).node(
        "TexImage", name=name, label=name, location=place, select=False
    )


def write_maps(material: Any, maps: MapImages, flips_green: bool, culls_backs: bool) -> None:
    """The links and the constants are left as the user has them, unless other ones are due.

    In a copy that later steps have textured, those steps then have to connect their pictures again.
    """
    for name, image in images_in(material).items():
        if name in maps.pixels:
            fill_image(image, maps.pixels[name], maps.hashes[name])
    details = maps.emission_strength, maps.is_cut_out, flips_green, culls_backs
    wiring = repr((list(maps.pixels), maps.constants, *details))
    if material.get(_WIRING) != wiring and _SHADER in material.node_tree.nodes:
        unwire(material)
        with generated.rewriting(material):
            _wire(material, maps, flips_green)
            material.use_backface_culling, material[_WIRING] = culls_backs, wiring


def wire_directly(material: Any) -> None:
    """Bypass the rounding of alpha and the flip of green, for an exporter that would not look past them."""
    tree = material.node_tree
    for name in f"{_OURS}Base Colour Math", f"{_OURS}Normal VectorMath":
        if (node := tree and tree.nodes.get(name)) and node.inputs[0].is_linked:
            for socket in [link.to_socket for link in node.outputs[0].links]:
                tree.links.new(node.inputs[0].links[0].from_socket, socket)


def _wire(material: Any, maps: MapImages, flips_green: bool) -> None:
    tree = material.node_tree
    for node in [node for node in tree.nodes if node.name.startswith(_OURS)]:
        tree.nodes.remove(node)
    shader = tree.nodes[_SHADER]
    sockets = {name: shader.inputs[label] for name, label in _INPUTS.items()}
    sockets |= {"normal": shader.inputs["Normal"], "occlusion": occlusion_input(material)}
    sources = _sources(tree, maps, flips_green)
    for name, socket in sockets.items():
        for link in socket.links if socket else ():
            tree.links.remove(link)
        if socket and name not in maps.constants:
            tree.links.new(sources[name], socket)
        elif name in _INPUTS:
            value = maps.constants[name]
            socket.default_value = (*value, 1) if socket.type == "RGBA" else value[0]
    glows = any(maps.constants.get("emission", [1]))
    shader.inputs["Emission Strength"].default_value = maps.emission_strength * glows
    material.diffuse_color = (*maps.constants.get("colour", (0.8, 0.8, 0.8)), 1)
    material.use_raytrace_refraction = any(maps.constants.get("transmission", [1]))
    tree.nodes.active = tree.nodes.get("Base Colour") or shader  # Solid view shows this one.


def _sources(tree: Any, maps: MapImages, flips_green: bool) -> dict[str, Socket]:
    """The output that gives each map that is in an image."""

    def after(image: str, kind: str, *inputs: Any, column: int = 3, **details: Any) -> Any:
        place = -column * GRID[0], tree.nodes[image].location.y
        name = f"{_OURS}{image} {kind}"
        return (
            Graph(tree)
            .node(kind, *inputs, name=name, label=image, location=place, select=False, **details)
            .outputs
        )

    found: dict[str, Socket] = {}
    for image in maps.pixels:
        outputs = tree.nodes[image].outputs
        if image == "Transmission":
            outputs = after(image, "SeparateColor", outputs[0])
        found |= dict(zip(IMAGES[image], outputs, strict=False))
    if maps.is_cut_out and "alpha" not in maps.constants:
        found["alpha"] = after("Base Colour", "Math", found["alpha"], operation="ROUND")[0]
    if colour := found.get("normal"):
        if flips_green:  # Blender's green is up.
            colour = after("Normal", "VectorMath", colour, (1, -1, 1), (0, 1, 0), operation="MULTIPLY_ADD")[0]
        found["normal"] = after("Normal", "NormalMap", column=2, Color=colour)[0]
    return found
