"""Importing and exporting heightmaps."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.errors import InputError, SettingError, about
from ....core.hashing import fingerprint
from ....core.jobs import Job, portion
from ....core.settings.terrain import HEIGHTMAP_SUFFIXES, HeightmapExport, HeightmapImport
from ....core.terrain import ErosionSettings
from ....core.terrain.engines import ENGINES
from ....core.terrain.files import heights_of, import_land, write_land
from ....core.terrain.land import shared_range
from ... import catalogue
from ...blender.images import read_image, write_exr
from ...blender.mesh_read import read_evaluated, read_mesh
from ...blender.mesh_write import write_mesh
from ...blender.objects import add_object
from ...blender.placement import nearest_axes, scale_matrix
from ...blender.selection import select_only
from ...recipes.build import commit, undo_step
from ...recipes.plan import Plan
from ...recipes.storage import StoredStep, settings_of, source_of, subject_of
from ...recipes.tool import Objects, Outcome, Tool, check_suffix, output_path, tool_for
from .material import attach_land_material
from .sea import is_sea


class ImportHeightmap(Tool[HeightmapImport]):
    def run(self, objects: Objects, settings: HeightmapImport, limit: float) -> Job[Outcome]:
        path, metres = Path(bpy.path.abspath(settings.filepath)), bpy.context.scene.unit_settings.scale_length
        land, warnings = import_land(path, settings, metres, read_image, limit)
        yield 0.1
        mesh, result = land.to_mesh(), None
        refining = ErosionSettings(levels=settings.levels, erosion=settings.erosion)
        erosion = StoredStep(tool_for(catalogue.ERODE_TERRAIN), refining)
        plan = Plan(path.name, [erosion], {0: (np.eye(3), "SINGLE")}, mesh)
        if settings.levels or settings.erosion:
            result = yield from portion(plan.compute(limit), 0.2, 1)
        yield 1.0
        with undo_step():
            obj = add_object(path.stem, bpy.data.meshes.new(path.stem))
            write_mesh(obj.data, mesh)
            select_only(obj)
            attach_land_material(obj, "GREEN")
            if result:
                commit([obj], replace(plan, original_hash=fingerprint(read_mesh(obj.data))), result)
        _see_as_far_as(3 * max(land.size))
        (width, depth), heights = land.size, land.heights
        return Outcome(
            f"{width:,.6g} by {depth:,.6g}, from {heights.min():,.6g} to {heights.max():,.6g} high", warnings
        )


def _see_as_far_as(distance: float) -> None:
    """Real land reaches far beyond a viewport's usual clipping."""
    space: Any
    for area in bpy.context.screen.areas if bpy.context.screen else ():
        for space in area.spaces:
            if space.type == "VIEW_3D" and space.clip_end < distance:
                space.clip_start, space.clip_end = max(space.clip_start, distance / 1e5), distance


class ExportHeightmap(Tool[HeightmapExport]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Grass stands for the land that it grows on."""
        ordered = (
            source_of(obj, ["HAIR", "PARTICLES"]) or obj
            for obj in sorted(selected, key=lambda obj: obj != active)
        )
        chosen = super().targets(list(ordered), active)
        return list(dict.fromkeys(subject_of(obj) for obj in chosen if not is_sea(obj)))

    def run(self, objects: Objects, settings: HeightmapExport, limit: float) -> Job[Outcome]:
        usual = ENGINES.get(settings.engine, ENGINES["UNITY"]).extensions[0]
        obj, path = objects[0], check_suffix(output_path(settings.filepath, usual), self.entry.extensions)
        name = HEIGHTMAP_SUFFIXES[path.suffix.lower()] if settings.engine == "AUTO" else settings.engine
        engine = ENGINES[name]
        if path.suffix.lower() not in engine.extensions:
            raise SettingError(f"{name.title()} takes {' or '.join(engine.extensions)}, not {path.suffix}")
        grown, axes = settings_of(obj, catalogue.ADD_TERRAIN), nearest_axes(obj)
        metres = scale_matrix(obj).diagonal()[:3] * bpy.context.scene.unit_settings.scale_length
        with about(obj.name):
            if grown and grown.preset == "PLANET":
                raise InputError("A planet has no heightmap: choose another Preset, or export a mesh")
            land = engine.fitted(heights_of(read_evaluated(obj), metres, axes), settings.tiles)
        yield 1.0
        span = [float(height * metres[2] * axes[2, 2]) for height in shared_range(grown)]
        summary, warnings = write_land(
            land, path, write_exr, name, settings.tiles, settings.masks, settings.normal_map, span
        )
        others = [f"Only '{obj.name}' was written: export the others one by one"] * (len(objects) > 1)
        return Outcome(summary, [*warnings, *others])
