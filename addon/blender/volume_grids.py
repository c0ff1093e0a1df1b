"""The grids of volume objects and of simulated smoke, resampled for their materials to be measured on."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.scene import Model
from ...core.shading.cloud import CLOUD_SIDE, box_mesh, resampled
from . import scratch
from .attributes import read_attribute, read_positions
from .evaluated import read_each
from .instancing import all_questions
from .material_read import output_node, upstream
from .nodes import Graph, Socket
from .probes import probed

_MAKE_VOLUMES = "VOLUME", "GRID", "VDB", "BAKE"
"""Parts of the types of the Geometry Nodes that can."""
_HARMLESS = {"MESH_PRIMITIVE_GRID"}


@dataclass(frozen=True, eq=False)
class Grids:
    """They fill the box between two (3,) corners in their object's space."""

    low: Floats
    high: Floats
    values: dict[str, Floats]
    """By name: (CLOUD_SIDE, CLOUD_SIDE, CLOUD_SIDE, 1 or 3), by Z, Y and X."""
    is_in_own_space: bool = False
    """Whether a density is for a unit of the object's space, and not of the scene's."""


def read_volumes(objects: list[bpy.types.Object]) -> list[tuple[Model, Any, Grids]]:
    """The box, the material and the grids of each volume that these render, if it has anything in it."""
    found: list[Any] = []
    with ExitStack() as stack:
        if domains := list(filter(smoke_of, objects)):
            found += read_each(domains, _smoke, all_questions)
        if _may_have_volumes():
            listed = read_each(objects, partial(_sampler, stack), all_questions, "VOLUME")
            found += [(sample and sample(), *rest) for sample, *rest in listed]
    return [
        (placing.of(Model.of(box_mesh(grids.low, grids.high))), next(iter(materials), None), grids)
        for grids, materials, placing in found
        if grids and any(each.any() for each in grids.values.values())
    ]


def _may_have_volumes() -> bool:
    """This spares most scenes a second walk through their instances."""
    kinds = {node.type for tree in bpy.data.node_groups if tree.type == "GEOMETRY" for node in tree.nodes}
    return bool(bpy.data.volumes) or any(part in kind for kind in kinds - _HARMLESS for part in _MAKE_VOLUMES)


def grids_read_by(node: Any) -> dict[str, str]:
    """The name of the grid behind each of its sockets that reads one."""
    if node.type == "PRINCIPLED_VOLUME":
        return {name: node.inputs[f"{name} Attribute"].default_value for name in ("Density", "Color")}
    used = [socket.name for socket in node.outputs if socket.is_linked]
    if node.type == "ATTRIBUTE" and node.attribute_type == "GEOMETRY":
        return {name: node.attribute_name for name in used if name != "Alpha"}
    return {name: name.lower() for name in used if node.type == "VOLUME_INFO"}


def _wanted(materials: list[Any]) -> set[str]:
    if not (output := output_node(next(iter(materials), None))):
        return {"density"}
    return {name for node in upstream(output.inputs["Volume"]) for name in grids_read_by(node).values()}


def smoke_of(obj: Any) -> Any:
    """Its settings, if it is the domain of a gas. Its mesh is then only the box round the smoke."""
    domains = (getattr(each, "domain_settings", None) for each in getattr(obj, "modifiers", ()))
    return next((domain for domain in domains if domain and domain.domain_type == "GAS"), None)


def _smoke(obj: Any, materials: list[Any]) -> Grids | None:
    if not (domain := smoke_of(obj)) or not len(box := read_positions(obj.data)):
        return None
    values, sizes = {}, np.array(domain.domain_resolution)[::-1]
    for name in _wanted(materials) & {"density", "color", "flame", "heat", "temperature"}:
        if not len(grid := getattr(domain, f"{name}_grid")):
            continue
        grid.foreach_get(cells := np.empty(len(grid), np.float32))
        channels = 4 if name == "color" else 1
        # With Noise, some grids are finer by a whole number.
        shape = sizes * round((len(cells) / channels / max(sizes.prod(), 1)) ** (1 / 3))
        if shape.prod() * channels != len(cells):
            raise InputError("Its smoke cannot be read: import its cache as a volume, or hide it in renders")
        cells = resampled(cells.reshape(*shape, channels))
        values[name] = cells if channels == 1 else cells[..., :3] / np.maximum(cells[..., 3:], 1e-6)
    return Grids(box.min(axis=0), box.max(axis=0), values)


def _sampler(stack: ExitStack, obj: Any, materials: list[Any]) -> Callable[[], Grids] | None:
    """What reads an evaluated volume's grids, once its dependency graph is no longer being walked."""
    grids, names = obj.data.grids, _wanted(materials)
    if not (wanted := [grid for grid in (grids if grids.load() else ()) if grid.name in names]):
        return None
    kinds = {grid.name: "VECTOR" if grid.channels == 3 else "FLOAT" for grid in wanted}
    voxel = np.max([grid.matrix_object.to_scale() for grid in wanted], axis=0)
    low, high = np.min(obj.bound_box, axis=0) - voxel, np.max(obj.bound_box, axis=0) + voxel
    volume, is_in_own_space = _kept(stack, obj), obj.data.render.space == "OBJECT"

    def sample() -> Grids:
        with ExitStack() as own:
            data = probed(own, own.enter_context(scratch.holder(volume)), partial(_samples, low, high, kinds))
            found = {name: read_attribute(data, f"grid {number}") for number, name in enumerate(kinds)}
        values = {name: each.values.reshape(*[CLOUD_SIDE] * 3, -1) for name, each in found.items()}
        return Grids(low, high, values, is_in_own_space)

    return sample


def _kept(stack: ExitStack, obj: Any) -> Any:
    """An evaluated volume's data, to outlast its dependency graph. A copy of it would crash Blender."""
    if obj.original.type == "VOLUME" and not obj.original.modifiers:
        return obj.original.data
    path = str(Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)), "volume.vdb"))
    if not obj.data.grids.save(path):
        raise InputError(f"Its volume could not be written to {path}: free some space, or hide it in renders")
    kept: Any = stack.enter_context(scratch.temporary(bpy.data.volumes.new(scratch.NAME)))
    kept.filepath = path
    return kept


def _samples(low: Floats, high: Floats, kinds: dict[str, str], graph: Graph, volume: Socket) -> Socket:
    """A vertex for each cell of the box, with an attribute for each grid."""
    steps = [graph.math("DIVIDE", graph("InputIndex"), CLOUD_SIDE**axis) for axis in range(3)]
    cell = graph.vector("MODULO", graph.vector("FLOOR", graph("CombineXYZ", *steps)), [CLOUD_SIDE] * 3)
    size = (high - low) / CLOUD_SIDE
    middle = graph.vector("MULTIPLY_ADD", cell, size.tolist(), (low + size / 2).tolist())
    points = graph("PointsToVertices", graph("Points", CLOUD_SIDE**3))
    for number, (name, kind) in enumerate(kinds.items()):
        grid = graph.node("GetNamedGrid", volume, name, data_type=kind).outputs["Grid"]
        value = graph("SampleGrid", grid, middle, data_type=kind)
        points = graph.store(points, f"grid {number}", kind.replace("VECTOR", "FLOAT_VECTOR"), value)
    return points
