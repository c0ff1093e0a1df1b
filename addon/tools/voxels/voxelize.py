"""Voxelising, and MagicaVoxel files and scans."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from ....core.arrays import Floats, Ints
from ....core.errors import InputError, about
from ....core.formats.arrays import read_npy
from ....core.formats.vox import read_vox, write_vox
from ....core.jobs import Job, portion
from ....core.mesh import Mesh
from ....core.scene import Model, Scenery
from ....core.scene.scenery import extent_of
from ....core.settings.voxels import Voxelising, VoxOutput
from ....core.shading.paints import FLAT_CHANNELS, Paint
from ....core.voxels import Voxels
from ....core.voxels.blocks import Blocks, blocks_job, colours_in
from ....core.voxels.limbs import Skeleton
from ....core.voxels.voxelising import from_scan, voxelize_job
from ...blender import links, materials
from ...blender.evaluated import read_shown, shape_signature
from ...blender.instancing import all_questions
from ...blender.material_bake import paints_job
from ...blender.material_read import (
    material_inputs,
    material_signature,
    paint_layers,
    read_picture,
    uncovered,
)
from ...blender.mesh_write import write_mesh
from ...blender.nodes import own_tree
from ...blender.objects import add_object, find_image
from ...blender.selection import select_only
from ...recipes.generator import Generator
from ...recipes.plan import Subject
from ...recipes.sources import members_of
from ...recipes.tool import Objects, Outcome, Tool, check_suffix, output_path
from .data import CELL_SIZE, MARK, attach_blocks, bounds_of_block, has_cells, read_cells, write_blocks
from .rigs import Frame, align_with_rig, attach_rig, rig_of, why_frozen

_PLACED = "facetry_grid_place"
_TEXELS_A_CELL = 3


def _palette(name: str) -> Ints | None:
    with about(name):
        return colours_in(read_picture(find_image(name))) if name else None


@dataclass(frozen=True, eq=False)
class _Inputs:
    models: list[Model]
    paints: list[Paint]
    palette: Ints | None
    block_bounds: Floats | None
    origin: Floats | None
    """Where the grid's origin was last put, if it must stay there because later steps have read its place."""
    skeleton: Skeleton | None
    frame: Frame


class _Made(NamedTuple):
    blocks: Blocks
    place: Floats
    """(3,) of the grid's origin."""
    frame: Frame


class Voxelize(Generator[Voxelising, _Inputs, _Made]):
    suffix = "Voxels"
    viewport_colour = "TEXTURE"

    def dependencies(self, obj: bpy.types.Object, settings: Voxelising) -> Iterable[bpy.types.ID | None]:
        members = members_of(Subject(obj), settings)
        return *members, *(member.data for member in members), *_paint_inputs(members)

    def signature(self, subject: Subject, settings: Voxelising) -> object:
        members = members_of(subject, settings)
        paints = (
            [slot.name for member in members for slot in member.material_slots],
            list(map(material_signature, _paint_inputs(members))),
        )
        rig = rig_of(members, settings)
        return (
            rig.signature(bool(settings.cell_size))
            if rig
            else shape_signature(members, paint_layers, all_questions),
            paints,
            _palette(settings.palette_image),
            bounds_of_block(settings),
            settings.block,
        )

    def read(self, subject: Subject, settings: Voxelising, limit: float) -> Job[_Inputs]:
        obj: Any = subject.obj
        if obj and obj.name == settings.block:
            raise InputError(f"'{obj.name}' is its own Block: choose another")
        rig = rig_of(members := members_of(subject, settings), settings)
        shown, skeleton, frame = (
            rig.read() if rig else (read_shown(members, paint_layers, all_questions), None, Frame())
        )
        origin = np.array(obj[_PLACED]) if obj and subject.has_later_steps and _PLACED in obj else None
        palette, bounds = _palette(settings.palette_image), bounds_of_block(settings)
        detail = _TEXELS_A_CELL / (settings.cell_size or extent_of(shown.models) / settings.resolution or 1)
        baking = paints_job(shown.models, shown.materials, detail, limit, FLAT_CHANNELS)

        def inputs() -> Job[_Inputs]:
            models, paints = yield from baking
            placed = [replace(model, matrices=frame.from_scene @ model.matrices) for model in models]
            return _Inputs(placed, paints, palette, bounds, origin, skeleton, frame)

        return inputs()

    def compute(
        self, mesh: Mesh, settings: Voxelising, inputs: _Inputs, limit: float
    ) -> Job[tuple[Mesh, _Made]]:
        scenery = Scenery(inputs.models, limit)
        job = voxelize_job(scenery, settings, inputs.paints, inputs.palette, limit, inputs.skeleton)
        voxels, matrix = yield from portion(job, 0, 0.7)
        blocks = yield from portion(
            blocks_job(voxels, matrix[0, 0], settings, inputs.block_bounds, limit), 0.7, 1
        )
        if inputs.origin is None:
            return blocks.mesh, _Made(blocks, matrix[:3, 3], inputs.frame)
        blocks.mesh.positions[:] += matrix[:3, 3] - inputs.origin
        return blocks.mesh, _Made(blocks, inputs.origin, inputs.frame)

    def attach(self, obj: Any, settings: Voxelising, extras: _Made | None) -> None:
        members = members_of(Subject(obj), settings)
        attach_blocks(obj, settings, extras.blocks if extras else None)
        attach_rig(obj, rig_of(members, settings))
        if extras and not links.is_frozen() and (why := why_frozen(members, settings)):
            links.notify(why)

    def picture(self, extras: _Made) -> Floats:
        return extras.blocks.palette

    def write(self, obj: Any, settings: Voxelising, extras: _Made) -> None:
        """The object follows its grid, and keeps however far the user has moved it from that."""
        blocks, place, frame = extras
        align_with_rig(obj, frame)
        is_applied = not any(obj.location)
        if is_applied or not np.array_equal(place, obj.get(_PLACED)):
            moved = 0 if is_applied else np.array(obj.location) - obj.get(_PLACED, (0, 0, 0))
            obj.location, obj[_PLACED] = place + moved, place
        write_blocks(obj, blocks)

    def blocks(self, obj: bpy.types.Object) -> Iterable[bpy.types.ID | None]:
        return materials.picture_of(obj), own_tree(obj, MARK)

    def describe(self, obj: Any) -> str:
        return super().describe(obj) if obj.data.polygons else f"{len(obj.data.vertices):,} blocks"


def _paint_inputs(members: Objects) -> list[Any]:
    instanced = (
        obj
        for member in members
        if member.instance_collection
        for obj in member.instance_collection.all_objects
    )
    return material_inputs(
        uncovered(slot.material) for obj in (*members, *instanced) for slot in obj.material_slots
    )


class ImportVox(Tool[Any]):
    viewport_colour = "TEXTURE"

    def load(self, path: Path, settings: Any, limit: float) -> tuple[Voxels, bool]:
        return read_vox(path, limit)

    def run(self, objects: Objects, settings: Any, limit: float) -> Job[Outcome]:
        path = Path(bpy.path.abspath(settings.filepath))
        voxels, is_animated = self.load(path, settings, limit)
        blocks = yield from blocks_job(
            voxels, settings.voxel_size, settings, bounds_of_block(settings), limit
        )
        yield 1.0
        obj = add_object(path.stem, bpy.data.meshes.new(path.stem))
        obj.location = bpy.context.scene.cursor.location
        write_mesh(obj.data, blocks.mesh)
        attach_blocks(obj, settings, blocks)
        write_blocks(obj, blocks)
        select_only(obj)
        return Outcome(
            f"{len(voxels):,} voxels", [f"{path.name} is animated: this is its first frame"] * is_animated
        )


class ImportScan(ImportVox):
    def load(self, path: Path, settings: Any, limit: float) -> tuple[Voxels, bool]:
        values = read_npy(path, limit)
        with about(path):
            return from_scan(values, settings.threshold), False


class ExportVox(Tool[VoxOutput]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return sorted(filter(has_cells, selected), key=lambda obj: obj != active)

    def poll(self, objects: Objects) -> str:
        return "" if objects else "Select the result of Voxelize, or of importing voxels"

    def run(self, objects: Objects, settings: VoxOutput, limit: float) -> Job[Outcome]:
        path = output_path(settings.filepath)
        voxels = read_cells(objects[0])
        yield 0.5
        write_vox(
            check_suffix(path if path.suffix else path.with_suffix(".vox"), self.entry.extensions),
            voxels,
            limit,
        )
        others = [f"Only '{objects[0].name}' was written: voxelise objects together to share a file"] * (
            len(objects) > 1
        )
        size = objects[0].data.get(CELL_SIZE)
        hint = f". The file holds no size: import it with a Voxel Size of {size:.4g}" if size else ""
        return Outcome(f"{len(voxels):,} voxels{hint}", others)
