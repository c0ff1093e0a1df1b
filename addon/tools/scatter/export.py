"""Scatters for a game engine: as a table, or as instances in a glTF file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import Floats, Ints, concatenate_columns
from ....core.errors import InputError
from ....core.formats.gltf import Instances, add_instances
from ....core.formats.placements import in_axes, write_table
from ....core.formats.storage import atomic_output
from ....core.jobs import Job
from ....core.scatter.placements import LAYERS, composed
from ....core.settings.scatter import ScatterExport
from ....core.vectors import transformed
from ...blender import scratch
from ...blender.attributes import read_positions, read_present
from ...blender.console import silenced
from ...blender.nodes import items_held_by, own_modifier, own_tree
from ...blender.objects import mesh_of, reference
from ...blender.placement import world_matrix
from ...blender.render_settings import at_render_settings
from ...blender.scratch_scene import scratch_scene
from ...recipes.storage import subject_of
from ...recipes.tool import Objects, Outcome, Tool, check_suffix, counted, output_path
from .instancer import MARK, layout_of


@dataclass(frozen=True, eq=False)
class _Placed:
    """One scatter, along the scene's axes. `of` takes the metres in a unit."""

    positions: Floats
    rotations: Floats
    scales: Floats
    variants: Ints

    @classmethod
    def of(cls, obj: Any, metres: float) -> "_Placed":
        layers = {name: layer.values for name, layer in read_present(obj.data, *LAYERS).items()}
        if len(obj.data.vertices) and not layers.keys() >= {"rotation", "scale", "variant"}:
            raise InputError(f"'{obj.name}' has lost its rotation, scale or variant attribute: Rebuild it")
        matrix = world_matrix(obj)
        _, turn, scale = Matrix(matrix.tolist()).decompose()
        return cls(
            metres * transformed(read_positions(obj.data).astype(float), matrix),
            composed(layers.get("rotation", np.zeros((0, 4))), np.array(turn)),
            layers.get("scale", np.zeros(0)) * abs(scale.z),
            layers.get("variant", np.zeros(0, np.int32)),
        )


def is_scatter(obj: Any) -> bool:
    """With its recipe, or applied."""
    return obj.type == "MESH" and bool(own_modifier(obj, MARK))


class ExportScatter(Tool[ScatterExport]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """A surface stands for all that is scattered on it."""
        meant = (each for obj in selected for each in (obj, *subject_of(obj).children))
        return list(dict.fromkeys(filter(is_scatter, meant)))

    def poll(self, objects: Objects) -> str:
        return "" if objects else "Select a scatter, or the surface that it is on"

    def run(self, objects: Objects, settings: ScatterExport, limit: float) -> Job[Outcome]:
        path = check_suffix(output_path(settings.filepath, ".csv"), self.entry.extensions)
        count = sum(len(mesh_of(obj).vertices) for obj in objects)
        if path.suffix.lower() == ".csv":
            yield from write_table(path, *_table(objects, settings.axes))
        else:
            yield 0.0
            _write_gltf(objects, path)
        return Outcome(f"Wrote {counted(count, 'instance')} to {path.name}")


def _table(scatters: Objects, axes: str) -> tuple[list[str], Ints, Floats]:
    names, parts = list[str](), []
    for obj in scatters:
        placed, own = _Placed.of(obj, _metres()), [name for name, _ in layout_of(own_tree(obj, MARK))]
        numbers = np.column_stack([*in_axes(placed.positions, placed.rotations, axes), placed.scales])
        parts.append((len(names) + placed.variants % len(own), numbers))
        names += own
    items, numbers = concatenate_columns(parts)
    return names, items, numbers


def _write_gltf(scatters: Objects, path: Path) -> None:
    exporters: Any = bpy.ops.export_scene
    with atomic_output(path) as folder, items_for_gltf(scatters, _metres()) as (collection, instances):
        options = {"collection": collection.name, "export_vertex_color": "ACTIVE", "export_animations": False}
        with silenced():
            exporters.gltf(filepath=str(folder / "draft.glb"), export_format="GLB", **options)
        add_instances((folder / "draft.glb").rename(folder / path.name), instances)


def _metres() -> float:
    return bpy.context.scene.unit_settings.scale_length


@contextmanager
def items_for_gltf(scatters: Objects, metres: float) -> Iterator[tuple[Any, dict[str, Instances]]]:
    """A collection with one of each item at the origin, and the places that `add_instances` gives them.

    Blender's exporter would write a node for every instance, or leave them out.
    """
    instances = {}
    with ExitStack() as stack:
        collection = stack.enter_context(scratch.temporary(bpy.data.collections.new("Scatter")))
        bpy.context.scene.collection.children.link(collection)
        for obj in scatters:
            placed, tree = _Placed.of(obj, metres), own_tree(obj, MARK)
            parts, layout = iter(items_held_by(tree)), layout_of(tree)
            positions, rotations = in_axes(placed.positions, placed.rotations, "GLTF")
            for number, (_, matrices) in enumerate(layout):
                chosen = placed.variants % len(layout) == number
                own = positions[chosen], rotations[chosen], np.repeat(placed.scales[chosen, None], 3, axis=1)
                for matrix, part in zip(matrices, parts, strict=False):
                    if not (part and chosen.any()):
                        continue
                    for data in _meshes_of(part, Matrix.Scale(metres, 4) @ matrix, stack):
                        copy = stack.enter_context(scratch.temporary(bpy.data.objects.new(part.name, data)))
                        collection.objects.link(copy)
                        instances[copy.name] = own
        yield collection, instances


def _meshes_of(part: Any, matrix: Matrix, stack: ExitStack) -> list[Any]:
    """Copies of all that it shows, moved by the matrix in place of its own."""
    meshes, name = [], reference(part)
    with at_render_settings([part]), scratch_scene([name], bpy.context.scene.frame_start) as scene:
        inverse = scene[name].matrix_world.inverted_safe()
        instance: Any
        for instance in scene.depsgraph.object_instances:
            if instance.object.type == "MESH" and instance.object.data.polygons:
                data = stack.enter_context(scratch.temporary(instance.object.data.copy()))
                data.transform(moved := matrix @ inverse @ instance.matrix_world)
                if moved.is_negative:
                    data.flip_normals()
                for number, slot in enumerate(instance.object.material_slots):
                    data.materials[number] = slot.material and slot.material.original
                meshes.append(data)
    return meshes
