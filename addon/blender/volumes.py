"""How much light a material's volume takes out of a ray. Cycles measures what cannot be read."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.jobs import Job
from ...core.limits import check_size
from ...core.scene import Model
from ...core.shading import Paint
from ...core.shading import expressions as ex
from ...core.shading.casters import ShadowPaint
from ...core.shading.cloud import CLOUD_SIDE, Cloud, cloud_slices, resampled
from ...core.shading.expressions import UNKNOWN, ZERO, Value
from . import cycles, scratch
from .attributes import write_attribute
from .crowds import answer_layers, from_attributes
from .instancing import all_questions, with_own_answers
from .material_bake import plugged, tells_instances_apart, volume_to_surface
from .material_read import output_node, source_of, uncovered, upstream
from .nodes import Graph, Socket
from .objects import lookup
from .rewiring import light_path, rewired
from .volume_grids import Grids, grids_read_by

_VOLUMES = "VOLUME_SCATTER", "VOLUME_ABSORPTION", "PRINCIPLED_VOLUME", "VOLUME_COEFFICIENTS"
_MOST_CELLS, _LEAST_SIDE, _CELL_BYTES = 64 * CLOUD_SIDE**3, 16, 12
"""Instances whose volumes differ are each measured. Their grids get coarser, to have about so many cells."""


def read_extinction(socket: Any, read: Callable[[Any], Value]) -> Value:
    """Of what is plugged into a volume input: absorption and scattering together."""
    if not (source := source_of(socket)):
        return ZERO
    node, kind = source.node, source.node.type

    def value(name: str) -> Value:
        return read(node.inputs[name])

    if kind in ("MIX_SHADER", "ADD_SHADER"):
        sides = [read_extinction(each, read) for each in node.inputs if each.type == "SHADER"]
        return ex.add(*sides) if kind == "ADD_SHADER" else ex.mix(ex.saturate(read(node.inputs[0])), *sides)
    if kind == "VOLUME_COEFFICIENTS":
        return ex.add(value("Absorption Coefficients"), value("Scatter Coefficients"))
    if kind == "PRINCIPLED_VOLUME":
        share = ex.apply(
            lambda a, b: a + (1 - a).clip(0) * (1 - np.sqrt(b)).clip(0),
            value("Color"),
            value("Absorption Color"),
        )
    elif kind in _VOLUMES:
        share = value("Color") if kind == "VOLUME_SCATTER" else ex.complement(value("Color"))
    else:
        return UNKNOWN if kind == "GROUP" else ZERO
    return ex.multiply(share, value("Density"))


def volumes_differ(material: Any) -> bool:
    """Whether its volume can differ between instances."""
    output = output_node(material)
    return bool(output) and any(map(tells_instances_apart, upstream(output.inputs["Volume"])))


def volumes_job(
    models: Sequence[Model], contents: list[list[tuple[str, Grids | None]]], paints: list[Paint], limit: float
) -> Job[list[Model]]:
    """Measure the volumes that could not be read, and add those to `paints`.

    `contents` has the name of the material in each model's slots, and any grids that it reads.
    """
    done, waiting = [], []
    for model, slots in zip(models, contents, strict=True):
        own = [getattr(paints[number], "extinction", ZERO) for number in model.materials]
        unread = [slot for slot, each in enumerate(own) if not isinstance(each, tuple)]
        is_split = any(volumes_differ(uncovered(lookup(slots[n][0], "materials"))) for n in unread)
        for part in model.instances() if is_split else [model]:
            done.append(part := replace(part, materials=part.materials.copy()))
            waiting += [(part, slot, *slots[slot]) for slot in unread]
    side = int(np.clip(round((_MOST_CELLS / max(len(waiting), 1)) ** (1 / 3)), _LEAST_SIDE, CLOUD_SIDE))
    check_size(len(waiting) * side**3 * _CELL_BYTES, limit, f"{len(waiting):,} volumes", "raise Size Limit")
    for count, (part, slot, name, grids) in enumerate(waiting):
        yield count / len(waiting)
        paint: Any = paints[part.materials[slot]]
        part.materials[slot] = len(paints)
        paints.append(_measured(paint, uncovered(lookup(name, "materials")), part, side, grids))
    return done


def _measured(
    paint: ShadowPaint, material: Any, model: Model, side: int, grids: Grids | None = None
) -> ShadowPaint:
    """Cycles bakes the extinction as a glow, on `side` slices through the box of the first instance."""
    points = model.mesh.positions.astype(float)
    low, high = points.min(axis=0, initial=np.inf), points.max(axis=0, initial=-np.inf)
    if not (high > low).all():
        return replace(paint, extinction=ZERO)
    cells = {name: resampled(values, side) for name, values in grids.values.items()} if grids else {}
    with ExitStack() as stack:
        obj = cycles.squares_subject(stack, cloud_slices(low, high, side))
        layers = answer_layers(with_own_answers(model.subset([0]), all_questions(material)), side)
        for name, layer in layers.items():
            write_attribute(obj.data, name, layer)
        images = {name: _tiled_image(stack, values) for name, values in cells.items()}
        glowing = material if output_node(material) else _default_material(stack)
        for change in partial(from_attributes, layers), partial(_from_images, images), _as_glow:
            glowing = rewired(stack, glowing, change)
        output_node(glowing).target, glowing.cycles.emission_sampling = "CYCLES", "NONE"
        volume_to_surface(glowing)
        obj.data.materials[0], obj.matrix_world = glowing, Matrix(model.matrices[0].tolist())
        own: Any = getattr(lookup(model.names[0]), "data", None)
        obj.data.use_auto_texspace = False
        obj.data.texspace_location, obj.data.texspace_size = (
            ((low + high) / 2, (high - low) / 2)
            if getattr(own, "use_auto_texspace", True)
            else (own.texspace_location, own.texspace_size)
        )
        grid = cycles.bake_tiles(obj, side, "EMIT").clip(0)
    if grids:  # Cycles skips the parts where no grid has anything.
        grid *= np.any([values.any(axis=3, keepdims=True) for values in cells.values()], axis=0)
    densest, cloud = grid.max(axis=(0, 1, 2)), Cloud(low, high, grid, bool(grids and grids.is_in_own_space))
    is_even = not grids and np.allclose(grid, densest, rtol=1e-3)
    return replace(paint, extinction=tuple(densest.tolist()), cloud=None if is_even else cloud)


def _default_material(stack: ExitStack) -> Any:
    graph = Graph.material(
        material := stack.enter_context(scratch.temporary(bpy.data.materials.new(scratch.NAME)))
    )
    graph.node("OutputMaterial", Volume=graph("VolumePrincipled"))
    return material


def _tiled_image(stack: ExitStack, cells: Floats) -> Any:
    """(side, side, side, 1 or 3) cells, laid out as the UVs of their slices are."""
    pixels = cycles.tiled(cells)
    rows, columns = pixels.shape[:2]
    image: Any = bpy.data.images.new(scratch.NAME, columns, rows, float_buffer=True, is_data=True)
    stack.enter_context(scratch.temporary(image)).pixels.foreach_set(pixels.ravel())
    return image


def _from_images(images: dict[str, Any], graph: Graph, node: Any) -> dict[str, Socket]:
    """Pictures stand for the grids of their names. A Principled Volume multiplies its inputs by them."""
    found = {
        socket: graph("TexImage", image=images[name], interpolation="Closest")
        for socket, name in grids_read_by(node).items()
        if name in images
    }
    if node.type != "PRINCIPLED_VOLUME":
        return found
    for name, grid in found.items():
        graph.tree.links.new(
            graph.vector("MULTIPLY", grid, plugged(graph, node.inputs[name])), node.inputs[name]
        )
    return {}


def _as_glow(graph: Graph, node: Any) -> dict[str, Socket | float]:
    """An Emission in the place of each shader, which gives off what `read_extinction` would read."""

    def value(name: str) -> Socket:
        return (
            source_of(node.inputs[name]) or np.ravel(node.inputs[name].default_value)[:3].squeeze().tolist()
        )

    def complement(colour: Socket) -> Socket:
        return graph.vector("MAXIMUM", graph.vector("SUBTRACT", (1, 1, 1), colour), (0, 0, 0))

    if node.type == "EMISSION":
        return {"Emission": graph("Emission", Strength=0)}
    if node.type not in _VOLUMES:
        return {**light_path(node, "Shadow")}
    if node.type == "VOLUME_COEFFICIENTS":
        both = graph.vector("ADD", value("Absorption Coefficients"), value("Scatter Coefficients"))
        return {"Volume": graph("Emission", both)}
    share = graph.vector("MAXIMUM", value("Color"), (0, 0, 0))
    if node.type == "PRINCIPLED_VOLUME":
        roots = graph("Gamma", graph.vector("MAXIMUM", value("Absorption Color"), (0, 0, 0)), 0.5)
        share = graph.vector("MULTIPLY_ADD", complement(share), complement(roots), share)
    elif node.type == "VOLUME_ABSORPTION":
        share = complement(share)
    return {"Volume": graph("Emission", share, value("Density"))}
