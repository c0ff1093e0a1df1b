"""Having Cycles bake what cannot be read from a material's nodes, on copies in a scene of their own."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.hashing import fingerprint
from ...core.jobs import Job
from ...core.limits import check_size
from ...core.mesh import Attribute, Mesh
from ...core.scene import Model, View
from ...core.shading import Paint
from ...core.shading.atlas import ATLAS_UVS, TriangleAtlas
from ...core.shading.expressions import UNKNOWN
from ...core.shading.paints import CHANNELS
from . import cycles, scratch
from .evaluated import read_shown
from .material_paint import PaintReader, coloured_sides, factors
from .material_read import OWN_COLOURS, OWN_UVS, output_node, source_of, uncovered, upstream
from .mesh_write import set_active_layers, write_mesh
from .nodes import Graph, Socket
from .objects import lookup, only_deforms, reference

_MOST_TEXELS = 6_000_000
_TEXEL_BYTES = 100
_PASSING = "MIX_SHADER", "ADD_SHADER", "REROUTE", "GROUP", "GROUP_INPUT"
_PLACED = "NEW_GEOMETRY", "OBJECT_INFO", "VECT_TRANSFORM"
GENERATED = "facetry_generated"
_SAME_HASH = ".facetry 0EOBDQI"
"""Cycles draws an object's Random from a hash of its name, and this prefix leaves that hash as it is."""


def paints_job(
    models: Sequence[Model],
    materials: Sequence[Any],
    detail: float | View,
    limit: float,
    channels: Sequence[str] = CHANNELS,
    reader: PaintReader | None = None,
) -> Job[tuple[list[Model], list[Paint]]]:
    """The paints that the models' material numbers stand for, and the models as they must be for those.

    A bake is a paint of one model's own, or of one instance's if its place matters. `detail` is as for a
    `TriangleAtlas`. The materials are read at once, and the job holds none of Blender's data.
    """
    reader, materials = reader or PaintReader(), list(map(uncovered, materials))
    paints = [reader.paint(material, channels) for material in materials]
    unknown = [{name for name in channels if getattr(paint, name) is UNKNOWN} for paint in paints]
    is_placed = [
        "tilt" in lacks or (lacks and _is_placed(each, reader))
        for lacks, each in zip(unknown, materials, strict=True)
    ]
    names = [material and reference(material) for material in materials]
    namesakes = Counter(name for model in models for name in model.names)

    def bake() -> Job[tuple[list[Model], list[Paint]]]:
        done, atlases = [], []
        for model in models:
            if not (len(model.corners) and any(unknown[number] for number in model.materials)):
                done.append(model)
            elif any(is_placed[number] for number in model.materials):
                atlases += [TriangleAtlas(instance, detail) for instance in model.instances()]
            else:
                atlases.append(TriangleAtlas(model, detail))
        wanted = sum(atlas.wanted.prod(axis=1).sum() for atlas in atlases)
        sizes = [atlas.lay_out(min(1, np.sqrt(_MOST_TEXELS / max(wanted, 1)))) for atlas in atlases]
        texels = [columns * lines for columns, lines in sizes]
        check_size(
            max(texels, default=0) * _TEXEL_BYTES + 16 * sum(texels),
            limit,
            "Baking the materials",
            "raise Size Limit",
        )
        for number, atlas in enumerate(atlases):
            yield sum(texels[:number]) / sum(texels)
            slots = atlas.model.materials.tolist()
            baked = _bake(
                atlas, [(names[n], unknown[n]) for n in slots], namesakes[atlas.model.names[0]] > 1, reader
            )
            done.append(replace(atlas.model, materials=len(paints) + np.arange(len(slots), dtype=np.int32)))
            paints.extend([replace(paints[n], **{name: baked[name] for name in unknown[n]}) for n in slots])
        return done, paints

    return bake()


def _is_placed(material: Any, reader: PaintReader) -> bool:
    """Whether it can differ between instances."""
    nodes = upstream(output_node(material).inputs["Surface"])
    return any(tells_instances_apart(node) or reader.depends_on_place(node) for node in nodes)


def tells_instances_apart(node: Any) -> bool:
    return bool(
        node.type in _PLACED
        or getattr(node, "attribute_type", "") == "OBJECT"
        or (node.type == "TEX_COORD" and node.object)
    )


def _bake(
    atlas: TriangleAtlas, slots: list[tuple[str, set[str]]], is_namesake: bool, reader: PaintReader
) -> dict[str, Any]:
    """Each channel that any slot lacks. A slot is its material's name, and the channels that it lacks."""
    found = {}
    with ExitStack() as stack:
        obj = _stand_in(stack, atlas, is_namesake)
        for channel in set().union(*(lacking for _, lacking in slots)):
            for number, (name, lacking) in enumerate(slots):
                original = channel in lacking and lookup(name, "materials")
                obj.data.materials[number] = _glowing(
                    stack, original and reader.for_baking(stack, original), channel
                )
            pixels = cycles.bake(obj, "EMIT", atlas.size.tolist())
            found[channel] = atlas.lookup(
                pixels[..., : 3 if channel in ("colour", "emission", "tilt") else 1].copy()
            )
    return found


def _stand_in(stack: ExitStack, atlas: TriangleAtlas, is_namesake: bool) -> Any:
    """An object with the atlas's triangles, which looks to a material like the model's own."""
    original = lookup(name := atlas.model.names[0])
    mesh = atlas.mesh(_generated(original, len(atlas.model.mesh.positions)) if original else {})
    obj = cycles.subject(stack, mesh, len(atlas.model.materials))
    data, obj.matrix_world = obj.data, Matrix(atlas.matrix.tolist())
    imitate(obj, name, fingerprint(atlas.matrix) if is_namesake else "")
    set_active_layers(data, (ATLAS_UVS, OWN_UVS, OWN_COLOURS, OWN_COLOURS))
    if generated := mesh.attributes.get(GENERATED):
        data.texco_mesh = rest = stack.enter_context(scratch.temporary(bpy.data.meshes.new(scratch.NAME)))
        write_mesh(rest, Mesh.from_faces(generated.values, []))
        rest.use_auto_texspace = data.use_auto_texspace = False
        obj.shape_key_add()  # Blender consults the texture mesh only for a mesh that it deforms.
    return obj


def imitate(obj: Any, name: str, seed: str = "") -> None:
    """Give an object what nodes can ask of the one of this name. A `seed` gives it another Random."""
    obj.name = _SAME_HASH + (seed or name)
    if original := lookup(name):
        obj.color, obj.pass_index = original.color, original.pass_index
        obj.id_properties_ensure().update(original.id_properties_ensure() if original.keys() else {})


def _generated(obj: Any, count: int) -> dict[str, Attribute]:
    """The Generated coordinates of an object's own mesh of so many vertices, from before it was deformed.

    Any other mesh goes by its bounds.
    """
    if obj.type != "MESH" or not (obj.modifiers or obj.data.shape_keys or not obj.data.use_auto_texspace):
        return {}
    with scratch.temporary(obj.copy()) as rest:
        rest.show_only_shape_key, rest.active_shape_key_index = True, 0
        for modifier in list(filter(only_deforms, rest.modifiers)):
            rest.modifiers.remove(modifier)
        shapes = [model.mesh.positions for model in read_shown([rest]).models[:1]]
    if not shapes or len(shapes[0]) != count:
        return {}
    places = (shapes[0] - np.float32(obj.data.texspace_location)) / np.float32(obj.data.texspace_size)
    return {GENERATED: Attribute("POINT", "FLOAT_VECTOR", places)}


def _glowing(stack: ExitStack, original: Any, channel: str) -> Any:
    """A copy of a material that gives off one of its channels as light, or else a plain material."""
    if not original:
        return cycles.white(stack)
    material = stack.enter_context(scratch.temporary(original.copy()))
    output_node(material).target, material.cycles.emission_sampling = "CYCLES", "NONE"
    _rewire(stack, material.node_tree, channel)
    return material


def _rewire(stack: ExitStack, tree: Any, channel: str) -> None:
    """Put an Emission in the place of every shader, and leave the nodes that mix them."""
    graph, nodes = Graph(tree), list(tree.nodes)

    def product(shader: Any, name: str) -> Socket:
        if name == "tilt":
            plain, socket = graph.node("NewGeometry").outputs["Normal"], shader.node.inputs.get("Normal")
            tilt = graph.vector("SUBTRACT", (socket and source_of(socket)) or plain, plain)
            return graph.vector("MULTIPLY_ADD", tilt, (0.25,) * 3, (0.5,) * 3)
        parts = [_plugged(graph, part) for part in factors(shader, name)]
        return reduce(partial(graph.vector, "MULTIPLY"), parts, (1, 1, 1))

    def replace_output(output: Any, other: Socket, links: Any = None) -> None:
        for socket in [link.to_socket for link in links or output.links]:
            tree.links.new(other, socket)

    for node in nodes:
        if node.type == "GROUP" and node.node_tree:
            node.node_tree = stack.enter_context(scratch.temporary(node.node_tree.copy()))
            _rewire(stack, node.node_tree, channel)
        elif node.type == "TEX_IMAGE" and node.outputs["Alpha"].is_linked:
            # Cycles would premultiply the colour if nothing that is baked used its alpha.
            links, one = node.outputs[0].links, graph.math("MAXIMUM", node.outputs["Alpha"], 1)
            if links:
                replace_output(None, graph.vector("MULTIPLY", node.outputs[0], one), links)
        elif node.type == "SHADERTORGB":  # Only EEVEE has it. It is taken as fully lit.
            shaders = (other for other in upstream(node.inputs[0]) if other.type.startswith("BSDF"))
            shader = next(shaders, None)
            replace_output(node.outputs[0], product(shader.outputs[0], "colour") if shader else graph("RGB"))
        elif node.type in ("MIX_SHADER", "ADD_SHADER"):
            first, *others = coloured_sides(node, channel)
            if not others and (source := source_of(first)):
                replace_output(node.outputs[0], source)
    shader_inputs = [each for node in nodes for each in node.inputs if each.type == "SHADER"]
    for socket, source in [(each, source_of(each)) for each in shader_inputs]:
        if source and not (source.type == "SHADER" and source.node.type in _PASSING):
            value = product(source, channel)
            value = graph.vector("SUBTRACT", (1, 1, 1), value) if channel == "transparency" else value
            if socket.node.type != "REROUTE" and socket.name != "Volume":
                tree.links.new(graph("Emission", value), socket)


def _plugged(graph: Graph, part: Any) -> Socket:
    """One of a shader's `factors`, as a vector input would take it."""
    if isinstance(part, tuple):
        return part * 3
    source = part if part.is_output else source_of(part)
    if not source:
        return np.resize(part.default_value, 3).tolist()
    return graph.math("ADD", source, 0) if part.type == "VALUE" else source
