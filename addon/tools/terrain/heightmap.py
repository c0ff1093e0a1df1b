"""Land from a heightmap. The file is read once, and its samples stay with the mesh."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.hashing import fingerprint
from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.settings.terrain import ErosionSettings, HeightmapImport, LandSettings
from ....core.terrain.climates import climate_of
from ....core.terrain.environment import Environment
from ....core.terrain.land import refine_job
from ....core.terrain.survey import Survey, read_survey
from ...blender.images import read_image
from ...blender.links import notify
from ...recipes.generator import Generator, Request
from ...recipes.plan import Subject
from ...recipes.storage import stored
from ...recipes.tool import Objects
from .land import _LandStep

_SURVEY = "survey"


def _reading(settings: HeightmapImport) -> str:
    """It changes when the file has to be read again."""
    return fingerprint(settings.filepath, settings.step, settings.columns, settings.units, settings.encoding)


def _kept_survey(obj: bpy.types.Object | None, settings: HeightmapImport) -> Survey | None:
    kept = stored(obj.data).get(_SURVEY) if obj else None
    if not kept or kept["reading"] != _reading(settings):
        return None
    heights = np.frombuffer(kept["heights"], "<f4").reshape(kept["rows"], -1)
    return Survey(heights, **kept["facts"].to_dict())


def _keep_survey(obj: bpy.types.Object, settings: HeightmapImport, survey: Survey) -> None:
    stored(obj.data)[_SURVEY] = {
        "reading": _reading(settings),
        "heights": survey.heights.astype("<f4").tobytes(),
        "rows": len(survey.heights),
        "facts": {name: value for name, value in vars(survey).items() if name != "heights"},
    }


class ImportHeightmap(_LandStep[HeightmapImport, Survey], Generator[HeightmapImport, Survey, Any]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return []

    def requests(self, objects: Objects, settings: HeightmapImport) -> list[Request]:
        return [Request(Path(settings.filepath).stem, settings)]

    def read(self, subject: Subject, settings: HeightmapImport, limit: float) -> Survey:
        path, unit = Path(bpy.path.abspath(settings.filepath)), bpy.context.scene.unit_settings.scale_length
        return _kept_survey(subject.obj, settings) or read_survey(path, settings, unit, read_image, limit)

    def compute(self, mesh: Mesh, settings: HeightmapImport, inputs: Survey, limit: float) -> Job[Any]:
        land, warnings = inputs.land(settings)
        yield 0.1
        mesh = land.to_mesh()
        if settings.levels or settings.erosion or settings.has_sea:
            shared = {each.name: getattr(settings, each.name) for each in LandSettings.describe()}
            mesh = yield from refine_job(mesh, ErosionSettings(**shared), limit)
        return Environment(climate_of(settings), settings.waterline).cover(mesh), (inputs, warnings)

    def write(self, obj: bpy.types.Object, settings: HeightmapImport, extras: Any) -> None:
        super().write(obj, settings, None)
        survey, warnings = extras
        if not _kept_survey(obj, settings):
            _keep_survey(obj, settings, survey)
            for warning in warnings:
                notify(warning)
