"""Materials of the kinds that people and importers make. Each builds its nodes, and gives its shader."""

import bpy
import numpy as np

from facetry.addon.blender.nodes import Graph


def made(look):
    graph = Graph.material(material := bpy.data.materials.new(look.__name__))
    graph.end("OutputMaterial", look(graph))
    return material


def _image(graph, place=None, seed=0, has_alpha=False, **details):
    """Random colours, which blend over some texels."""
    blends = np.maximum(1 - np.abs(np.linspace(0, 3, 64)[:, None] - np.arange(4)), 0)
    pixels = np.einsum("yi,xj,ijc->yxc", blends, blends, np.random.default_rng(seed).random((4, 4, 4)))
    pixels[..., 3] = pixels[..., 3] if has_alpha else 1
    image = bpy.data.images.new("Tiles", 64, 64, alpha=True)
    image.pixels = pixels.ravel().tolist()
    image.pack()
    return graph.node("TexImage", place, image=image, **details).outputs


def _matt(graph, colour=(0.7, 0.2, 0.1, 1), **inputs):
    return graph("BsdfPrincipled", colour, Specular_IOR_Level=0, **inputs)


def _zoomed_out(graph, kind="POINT"):
    uvs = graph.node("TexCoord").outputs["UV"]
    scale = (2.5, 2, 1) if kind == "POINT" else (0.4, 0.5, 1)
    return graph("Mapping", uvs, (-0.6, -0.3, 0), (0, 0, 0.3), scale, vector_type=kind)


def _blend(graph, kind, first, second, factor=1):
    return graph("Mix", factor, first, second, data_type="RGBA", blend_type=kind)


def mirrored(graph):
    return _matt(graph, _image(graph, _zoomed_out(graph), extension="MIRROR")[0])


def extended(graph):
    return _matt(graph, _image(graph, _zoomed_out(graph, "TEXTURE"), extension="EXTEND")[0])


def clipped(graph):
    colour, alpha = _image(graph, _zoomed_out(graph), extension="CLIP")
    return _matt(graph, colour, Alpha=alpha)


def wrapped_each_way(graph):
    u, v, _ = graph.node("SeparateXYZ", _zoomed_out(graph)).outputs
    place = graph("CombineXYZ", graph.math("PINGPONG", u, 1), graph.math("WRAP", v, 0, 1))
    return _matt(graph, _image(graph, place, extension="EXTEND")[0])


def two_images(graph):
    return _matt(graph, _blend(graph, "MULTIPLY", _image(graph)[0], _image(graph, _zoomed_out(graph), 1)[0]))


def half_tinted(graph):
    return _matt(graph, _blend(graph, "MULTIPLY", _image(graph)[0], (1, 0.1, 0, 1), 0.5))


def painted_over_an_image(graph):
    colour, alpha = _image(graph, has_alpha=True)
    return _matt(graph, _blend(graph, "MIX", graph("VertexColor"), colour, alpha))


def alpha_unused(graph):
    return _matt(graph, _image(graph, has_alpha=True)[0])


def by_attribute(graph):
    return _matt(graph, graph("Attribute", attribute_name="Col"))


def with_a_muted_node(graph):
    return _matt(graph, graph("Reroute", graph("Invert", 1, _image(graph)[0], mute=True)))


def only_emissive(graph):
    return _matt(graph, (0, 0, 0, 1), Emission_Color=_image(graph)[0], Emission_Strength=0.8)


def unlit(graph):
    is_seen = graph.node("LightPath").outputs["Is Camera Ray"]
    return graph("MixShader", is_seen, graph("BsdfTransparent"), graph("Emission", _image(graph)[0]))


def bare_colour(graph):
    return _image(graph)[0]


def cut_out(graph):
    colour, alpha = _image(graph, has_alpha=True, interpolation="Closest")
    return _matt(graph, colour, Alpha=graph.math("SUBTRACT", 1, graph.math("LESS_THAN", alpha, 0.5)))


def two_shaders(graph):
    return graph("MixShader", _image(graph)[0], _matt(graph), graph("BsdfDiffuse", (0, 0.3, 0.9, 1)))


def noise(graph):
    return _matt(graph, graph.node("TexNoise", Scale=3.0, Detail=1.0).outputs["Color"])


def shifted_hue(graph):
    colour, alpha = _image(graph, has_alpha=True)
    return _matt(graph, graph("HueSaturation", 0.8, Color=colour), Alpha=alpha)


def by_position(graph):
    place = graph.vector("MULTIPLY_ADD", graph("NewGeometry"), (0.15,) * 3, (0.5,) * 3)
    return _matt(graph, place)


def by_object(graph):
    return _matt(graph, graph("CombineXYZ", graph.node("ObjectInfo").outputs["Random"], 0.5, 0.1))


def by_island(graph):
    return _matt(graph, graph.node("NewGeometry").outputs["Random Per Island"])


def glowing_waves(graph):
    waves = graph("TexWave", graph.node("TexCoord").outputs["Object"], Scale=0.5)
    return graph("AddShader", _matt(graph, (0.1, 0, 0, 1)), graph("Emission", (0.1, 0.8, 0.2, 1), waves))


def procedural_holes(graph):
    holes = graph.node("TexChecker", Scale=3.0).outputs[1]
    return graph("MixShader", holes, graph("BsdfTransparent"), noise(graph))


def one_way(graph):
    is_back = graph.node("NewGeometry").outputs["Backfacing"]
    return graph("MixShader", is_back, graph("BsdfDiffuse"), graph("BsdfTransparent"))


def in_a_group(graph):
    inner = Graph(tree := bpy.data.node_groups.new("Look", "ShaderNodeTree"))
    tree.interface.new_socket("Colour", in_out="INPUT", socket_type="NodeSocketColor")
    tree.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    inner.end("GroupOutput", _matt(inner, inner("GroupInput")))
    return graph("Group", _image(graph)[0], node_tree=tree)


READ = [
    *(mirrored, extended, clipped, wrapped_each_way, two_images, half_tinted, painted_over_an_image),
    *(alpha_unused, by_attribute, with_a_muted_node, only_emissive, unlit, bare_colour, cut_out, two_shaders),
]
BAKED = [noise, shifted_hue, by_position, by_object, by_island, glowing_waves, procedural_holes, in_a_group]
