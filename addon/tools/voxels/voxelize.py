"""Voxelising, and MagicaVoxel files and scans."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats, Ints
from ....core.colours import to_srgb
from ....core.errors import InputError, about
from ....core.formats.arrays import read_npy
from ....core.formats.vox import read_vox, write_vox
from ....core.jobs import Job, portion
from ....core.settings.voxels import MOST_COLOURS
from ....core.voxels import Voxels
from ....core.voxels.palettes import distinct
from ....core.voxels.voxelising import from_scan, voxelize_job
from ... import catalogue
from ...blender.evaluated import glance, read_shown
from ...blender.material_read import flat_colour, paint_layers, read_paints, read_picture, with_names
from ...blender.objects import find_image
from ...blender.selection import select_only
from ...catalogue.voxels import Voxelising, VoxOutput
from ...recipes.build_record import Contents
from ...recipes.gatherer import Gatherer, members_of
from ...recipes.storage import mesh_of
from ...recipes.tool import Objects, Outcome, Tool, check_suffix, output_path
from .data import CELL_SIZE, Blocks, blocks_job, dress_blocks, has_cells, new_blocks, read_cells, strip_blocks

_PLACED = "facetry_grid_place"


def _palette(name: str) -> Ints | None:
    if not name:
        return None
    picture = read_picture(find_image(name))
    pixels = picture.pixels[::-1].reshape(-1, 4)
    pixels = pixels[pixels[:, 3] > 0, :3]
    colours, numbers, _ = distinct(np.rint(255 * (pixels if picture.is_srgb else to_srgb(pixels))))
    if not 0 < len(colours) <= MOST_COLOURS + 1:
        raise InputError(
            f"'{name}' has {len(colours):,} colours: choose a Palette Image with up to {MOST_COLOURS + 1}"
        )
    return colours[np.argsort(np.unique(numbers, return_index=True)[1])][:MOST_COLOURS]


class Voxelize(Gatherer[Voxelising]):
    entry = catalogue.VOXELIZE
    suffix = "Voxels"
    viewport_colour = "TEXTURE"

    def read(self, obj: bpy.types.Object | None, settings: Voxelising) -> Any:
        members = members_of(settings, obj)
        if obj and obj.name == settings.block:
            raise InputError(f"'{obj.name}' is its own Block: choose another")
        used = [slot.material for member in members for slot in member.material_slots]
        looks = [
            (material.name, np.array(material.diffuse_color), flat_colour(material))
            for material in used
            if material
        ]
        return glance(members), looks, _palette(settings.palette_image), settings.block

    def compute(
        self, mesh: Any, settings: Voxelising, surroundings: Any, limit: float
    ) -> Job[tuple[Blocks, Floats]]:
        shown = read_shown(surroundings or members_of(settings), paint_layers)
        paints = with_names(read_paints(shown.materials))
        job = voxelize_job(shown.scenery(limit), settings, paints, _palette(settings.palette_image), limit)
        voxels, matrix = yield from portion(job, 0, 0.7)
        return (yield from portion(blocks_job(voxels, matrix[0, 0], settings, limit), 0.7, 1)), matrix[:3, 3]

    def new_data(self, name: str, result: tuple[Blocks, Floats]) -> bpy.types.Mesh:
        return new_blocks(name, result[0])

    def contents(self, data: bpy.types.Mesh) -> str:
        found = Contents.of(data)
        return "".join([found.geometry, *sorted(found.layers.values())])

    def describe(self, obj: bpy.types.Object) -> str:
        return (
            f"{len(mesh_of(obj).polygons):,} faces"
            if len(mesh_of(obj).polygons)
            else f"{len(mesh_of(obj).vertices):,} blocks"
        )

    def equip(self, obj: Any, settings: Voxelising, result: tuple[Blocks, Floats]) -> None:
        """The object follows its grid, and keeps however far the user has moved it from that."""
        blocks, place = result
        # Or its place was applied.
        moved = np.array(obj.location) - obj.get(_PLACED, (0, 0, 0)) if any(obj.location) else 0
        obj.location, obj[_PLACED] = place + moved, place
        dress_blocks(obj, blocks, settings)
        super().equip(obj, settings, result)

    def strip(self, obj: bpy.types.Object) -> None:
        strip_blocks(obj)
        super().strip(obj)


class ImportVox(Tool[Any]):
    entry = catalogue.IMPORT_VOX
    viewport_colour = "TEXTURE"

    def load(self, path: Path, settings: Any, limit: float) -> tuple[Voxels, bool]:
        return read_vox(path, limit)

    def run(self, objects: Objects, settings: Any, limit: float) -> Job[Outcome]:
        path = Path(bpy.path.abspath(settings.filepath))
        voxels, is_animated = self.load(path, settings, limit)
        blocks = yield from blocks_job(voxels, settings.voxel_size, settings, limit)
        yield 1.0
        obj = bpy.data.objects.new(path.stem, new_blocks(path.stem, blocks))
        obj.location = bpy.context.scene.cursor.location
        bpy.context.collection.objects.link(obj)
        dress_blocks(obj, blocks, settings)
        select_only(obj)
        return Outcome(
            f"{len(voxels):,} voxels", [f"{path.name} is animated: this is its first frame"] * is_animated
        )


class ImportScan(ImportVox):
    entry = catalogue.IMPORT_SCAN

    def load(self, path: Path, settings: Any, limit: float) -> tuple[Voxels, bool]:
        values = read_npy(path, limit)
        with about(path):
            return from_scan(values, settings.threshold), False


class ExportVox(Tool[VoxOutput]):
    entry = catalogue.EXPORT_VOX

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


VOXELIZE, IMPORT_VOX, IMPORT_SCAN, EXPORT_VOX = Voxelize(), ImportVox(), ImportScan(), ExportVox()
