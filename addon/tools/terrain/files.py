"""Exporting heightmaps."""

import bpy

from ....core.errors import InputError, SettingError, about
from ....core.jobs import Job
from ....core.settings.terrain import HeightmapExport
from ....core.terrain.engines import ENGINES
from ....core.terrain.files import heights_of, write_land
from ....core.terrain.heightfield import check_points
from ....core.terrain.land import shared_range
from ... import catalogue
from ...blender.images import write_exr
from ...blender.land import is_water
from ...blender.mesh_read import read_evaluated
from ...blender.placement import nearest_axes, scale_matrix
from ...recipes.environment import environment_of
from ...recipes.storage import settings_of, source_of, subject_of
from ...recipes.tool import Objects, Outcome, Tool, check_suffix, output_path


class ExportHeightmap(Tool[HeightmapExport]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Grass stands for the land that it grows on."""
        ordered = (
            source_of(obj, ["HAIR", "PARTICLES", "INSTANCES"]) or obj
            for obj in sorted(selected, key=lambda obj: obj != active)
        )
        chosen = super().targets(list(ordered), active)
        return list(dict.fromkeys(subject_of(obj) for obj in chosen if not is_water(obj)))

    def run(self, objects: Objects, settings: HeightmapExport, limit: float) -> Job[Outcome]:
        usual = ENGINES.get(settings.engine, ENGINES["UNITY"]).extensions[0]
        obj, path = objects[0], check_suffix(output_path(settings.filepath, usual), self.entry.extensions)
        engine = ENGINES[settings.engine_for(path.suffix.lower())]
        if path.suffix.lower() not in engine.extensions:
            raise SettingError(f"{engine.name} takes {' or '.join(engine.extensions)}, not {path.suffix}")
        grown, axes = settings_of(obj, catalogue.ADD_TERRAIN), nearest_axes(obj)
        metres = scale_matrix(obj).diagonal()[:3] * bpy.context.scene.unit_settings.scale_length
        with about(obj.name):
            if grown and grown.preset == "PLANET":
                raise InputError("A planet has no heightmap: choose another Preset, or export a mesh")
            land = heights_of(read_evaluated(obj), metres, axes, settings.needs_cover)
            rows, columns = engine.grid_for(land, settings.tiles)
            check_points(rows * columns, limit, "lower Tiles", as_mesh=False)
        yield 0.0
        span = [float(height * metres[2] * axes[2, 2]) for height in shared_range(grown)]
        summary, warnings = yield from write_land(
            land.resampled(rows, columns), path, write_exr, settings, span, environment_of(obj).climate
        )
        others = [f"Only '{obj.name}' was written: export the others one by one"] * (len(objects) > 1)
        return Outcome(summary, [*warnings, *others])
