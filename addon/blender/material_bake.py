"""Having Cycles bake what cannot be read from a material's nodes, on copies in a scene of their own."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats, groups
from ...core.jobs import Job
from ...core.limits import check_size
from ...core.mesh import Attribute, Mesh
from ...core.scene import Model, Scenery, View
from ...core.shading import Paint
from ...core.shading.atlas import ATLAS_UVS, TriangleAtlas
from ...core.shading.crowds import on_instances
from ...core.shading.expressions import UNKNOWN
from ...core.shading.paints import CHANNELS
from ...core.vectors import reciprocal
from . import cycles, scratch
from .crowds import GENERATED, answer_layers, as_one, can_bake_as_one, from_attributes
from .evaluated import read_shown
from .instancing import asked_by, questions_in, with_own_answers
from .material_paint import PaintReader, coloured_sides, factors
from .material_read import OWN_COLOURS, OWN_UVS, output_node, shader_input, source_of, uncovered, upstream
from .mesh_write import set_active_layers, write_mesh
from .nodes import Graph, Socket
from .objects import lookup, only_deforms, reference
from .rewiring import rewired

_MOST_TEXELS = 6_000_000
_TEXEL_BYTES = 100
_PASSING = "MIX_SHADER", "ADD_SHADER", "REROUTE", "GROUP", "GROUP_INPUT"
_PLACED = "NEW_GEOMETRY", "VECT_TRANSFORM"
_SAME_ON_ALL = "Backfacing", "Parametric", "Pointiness", "Random Per Island"
_CROWD_TRIANGLES = 100_000
"""Cycles takes a moment to start, so instances are baked as one mesh of up to so many, where they can be."""


def paints_job(
    models: Sequence[Model],
    materials: Sequence[Any],
    detail: float | View | Callable[[Model], float],
    limit: float,
    channels: Sequence[str] = CHANNELS,
    reader: PaintReader | None = None,
) -> Job[tuple[list[Model], list[Paint]]]:
    """The paints that the models' material numbers stand for, and the models as they must be for those.

    A bake is a paint of one model's own, or of one instance's if its place matters. `detail` is as for a
    `TriangleAtlas`, or gives that for each model. The materials are read at once, and the job holds none of
    Blender's data.
    """
    reader, materials = reader or PaintReader(), list(map(uncovered, materials))
    paints = [reader.paint(material, channels) for material in materials]
    unknown = [{name for name in channels if getattr(paint, name) is UNKNOWN} for paint in paints]
    nodes = [reader.nodes(each) if lacks else [] for lacks, each in zip(unknown, materials, strict=True)]
    is_placed = [
        "tilt" in lacks or any(tells_instances_apart(node) or reader.depends_on_place(node) for node in own)
        for lacks, own in zip(unknown, nodes, strict=True)
    ]
    questions, can_crowd = list(map(questions_in, nodes)), list(map(can_bake_as_one, nodes))
    keeps_crowds = list(map(reader.keeps_crowds, materials))
    names = [material and reference(material) for material in materials]

    def bake() -> Job[tuple[list[Model], list[Paint]]]:
        done, parts, atlases = [], [], []
        for model in models:
            slots, own_detail = model.materials.tolist(), detail(model) if callable(detail) else detail
            if not (len(model.corners) and any(unknown[n] for n in slots)):
                done.append(model)
                continue
            model = with_own_answers(model, set().union(*(questions[n] for n in slots)))
            if len(model.matrices) == 1 or not any(is_placed[n] for n in slots):
                parts.append(model)
                atlases.append(TriangleAtlas(model, own_detail))
                continue
            Scenery([model], limit)  # It refuses too many triangles, before any are copied.
            size = _CROWD_TRIANGLES // len(model.corners) if all(can_crowd[n] for n in slots) else 1
            for part in _batches(model, max(size, 1)):
                parts.append(part)
                whole = as_one(part, _texture_space(part)) if len(part.matrices) > 1 else part
                atlases.append(TriangleAtlas(whole, own_detail))
                yield 0.0
        wanted = sum(atlas.wanted.prod(axis=1).sum() for atlas in atlases)
        sizes = [atlas.lay_out(min(1, np.sqrt(_MOST_TEXELS / max(wanted, 1)))) for atlas in atlases]
        texels = [columns * lines for columns, lines in sizes]
        check_size(
            max(texels, default=0) * _TEXEL_BYTES + 16 * sum(texels),
            limit,
            "Baking the materials",
            "raise Size Limit",
        )
        ends = np.cumsum([0, *texels])
        for number, (part, atlas) in enumerate(zip(parts, atlases, strict=True)):
            yield float(ends[number] / ends[-1])
            slots, is_crowd = part.materials.tolist(), atlas.model is not part
            is_split = is_crowd and not all(keeps_crowds[n] for n in slots)
            baked = _bake(atlas, [(names[n], unknown[n]) for n in slots], reader)
            for first, each in enumerate(part.instances() if is_split else [part]):
                own = {
                    name: on_instances(value, atlas.model, len(part.matrices), first) if is_crowd else value
                    for name, value in baked.items()
                }
                done.append(replace(each, materials=len(paints) + np.arange(len(slots), dtype=np.int32)))
                paints.extend([replace(paints[n], **{name: own[name] for name in unknown[n]}) for n in slots])
        return done, paints

    return bake()


def _batches(model: Model, size: int) -> list[Model]:
    """Of up to so many instances. Each is all mirrored or all not, so a scenery keeps them in order."""
    kinds = groups(np.linalg.det(model.matrices[:, :3, :3]) < 0)
    return [model.subset(own[start : start + size]) for own in kinds for start in range(0, len(own), size)]


def tells_instances_apart(node: Any) -> bool:
    if node.type in _PLACED:
        return any(socket.is_linked and socket.name not in _SAME_ON_ALL for socket in node.outputs)
    return bool(asked_by(node) or (node.type == "TEX_COORD" and node.object))


def _bake(atlas: TriangleAtlas, slots: list[tuple[str, set[str]]], reader: PaintReader) -> dict[str, Any]:
    """Each channel that any slot lacks. A slot is its material's name, and the channels that it lacks."""
    found = {}
    with ExitStack() as stack:
        obj = _stand_in(stack, atlas)
        answered = partial(from_attributes, set(obj.data.attributes.keys()))
        for channel in set().union(*(lacking for _, lacking in slots)):
            for number, (name, lacking) in enumerate(slots):
                original = channel in lacking and lookup(name, "materials")
                obj.data.materials[number] = (
                    _glowing(rewired(stack, reader.for_baking(stack, original), answered), channel)
                    if original
                    else cycles.white(stack)
                )
            pixels = cycles.bake(obj, "EMIT", atlas.size.tolist())
            found[channel] = atlas.lookup(
                pixels[..., : 3 if channel in ("colour", "emission", "tilt") else 1].copy()
            )
    return found


def _stand_in(stack: ExitStack, atlas: TriangleAtlas) -> Any:
    """An object with the atlas's triangles, which looks to a material like the model's own."""
    model = atlas.model
    layers = answer_layers(model.subset([0]), model.mesh.count("FACE"))
    if GENERATED not in model.mesh.attributes and (places := _generated(model)) is not None:
        layers[GENERATED] = Attribute("POINT", "FLOAT_VECTOR", places)
    mesh = atlas.mesh(layers)
    obj = cycles.subject(stack, mesh, len(atlas.model.materials))
    data, obj.matrix_world = obj.data, Matrix(atlas.matrix.tolist())
    set_active_layers(data, (ATLAS_UVS, OWN_UVS, OWN_COLOURS, OWN_COLOURS))
    if generated := mesh.attributes.get(GENERATED):
        data.texco_mesh = rest = stack.enter_context(scratch.temporary(bpy.data.meshes.new(scratch.NAME)))
        write_mesh(rest, Mesh.from_faces(generated.values, []))
        rest.use_auto_texspace = data.use_auto_texspace = False
        obj.shape_key_add()  # Blender consults the texture mesh only for a mesh that it deforms.
    return obj


def _texture_space(model: Model) -> Floats:
    """(vertices, 3) its mesh's Generated coordinates, from -1 to 1."""
    if (places := _generated(model)) is not None:
        return places
    low, high = model.mesh.positions.min(axis=0), model.mesh.positions.max(axis=0)
    return (2 * model.mesh.positions - low - high) * reciprocal(high - low)


def _generated(model: Model) -> Floats | None:
    """As `_texture_space`, for an object's own mesh from before it was deformed.

    None for any other mesh, which goes by its bounds.
    """
    obj = lookup(model.names[0])
    if not obj or obj.type != "MESH":
        return None
    if not (obj.modifiers or obj.data.shape_keys or not obj.data.use_auto_texspace):
        return None
    with scratch.temporary(obj.copy()) as rest:
        rest.show_only_shape_key, rest.active_shape_key_index = True, 0
        for modifier in list(filter(only_deforms, rest.modifiers)):
            rest.modifiers.remove(modifier)
        shapes = [each.mesh.positions for each in read_shown([rest]).models[:1] if len(each.matrices) == 1]
    if not shapes or len(shapes[0]) != len(model.mesh.positions):
        return None
    return (shapes[0] - np.float32(obj.data.texspace_location)) / np.float32(obj.data.texspace_size)


def _glowing(copy: Any, channel: str) -> Any:
    """Make a `rewired` material give off one of its channels as light."""
    output = output_node(copy)
    output.target, copy.cycles.emission_sampling = "CYCLES", "NONE"
    if shader_input(output).name == "Volume":
        volume_to_surface(copy)
    _rewire(copy.node_tree, channel)
    return copy


def volume_to_surface(material: Any) -> None:
    output, links = output_node(material), material.node_tree.links
    links.new(source_of(output.inputs["Volume"]), output.inputs["Surface"])
    links.remove(output.inputs["Volume"].links[0])


def _rewire(tree: Any, channel: str) -> None:
    """Put an Emission in the place of every shader, and leave the nodes that mix them."""
    graph, nodes = Graph(tree), list(tree.nodes)

    def product(shader: Any, name: str) -> Socket:
        if name == "tilt":
            plain, socket = graph.node("NewGeometry").outputs["Normal"], shader.node.inputs.get("Normal")
            tilt = graph.vector("SUBTRACT", (socket and source_of(socket)) or plain, plain)
            return graph.vector("MULTIPLY_ADD", tilt, (0.25,) * 3, (0.5,) * 3)
        parts = [plugged(graph, part) for part in factors(shader, name)]
        return reduce(partial(graph.vector, "MULTIPLY"), parts, (1, 1, 1))

    def replace_output(output: Any, other: Socket, links: Any = None) -> None:
        for socket in [link.to_socket for link in links or output.links]:
            tree.links.new(other, socket)

    for node in nodes:
        if node.type == "GROUP" and node.node_tree and not node.mute:
            _rewire(node.node_tree, channel)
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


def plugged(graph: Graph, part: Any) -> Socket:
    """One of a shader's `factors`, as a vector input would take it."""
    if isinstance(part, tuple):
        return part * 3
    source = part if part.is_output else source_of(part)
    if not source:
        return np.resize(part.default_value, 3).tolist()
    return graph.math("ADD", source, 0) if part.type == "VALUE" else source
