"""Adding terrain, growing it from a sketch, and refining land that is there already."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import Floats
from ....core.jobs import Job, portion
from ....core.mesh import Mesh
from ....core.mesh.subdivision import cell_counts
from ....core.settings.terrain import HEIGHTMAP_SUFFIXES, HeightmapExport, SketchedLand
from ....core.terrain import ErosionSettings, TerrainSettings
from ....core.terrain.cover import uncovered
from ....core.terrain.environment import Environment
from ....core.terrain.files import write_land
from ....core.terrain.heightfield import check_points
from ....core.terrain.land import grow_job, refine_job, shared_range, while_upright
from ....core.terrain.planet import planet_job
from ....core.terrain.sea import deepened
from ....core.terrain.sketch import sketch_job
from ... import catalogue
from ...blender.images import write_exr
from ...blender.mesh_read import read_face_offsets, read_mesh
from ...blender.objects import is_moved, mesh_of
from ...blender.viewports import see_all_of
from ...recipes.control_mesh import ControlledGenerator, find_source, read_source
from ...recipes.environment import environment_for, environment_of, upright_of
from ...recipes.generator import Generator, Request
from ...recipes.plan import Subject
from ...recipes.step import Inputs, Step
from ...recipes.storage import StoredStep, kind_of, original_of, peek, read_steps, source_of
from ...recipes.tool import Objects, Outcome, S
from .material import attach_land_material, remove_land_material
from .readouts import land_readouts
from .surfaces import THE_SEA

_TILING = "facetry_tiling"
"""On a tile's mesh, so that Erode Terrain keeps its borders after its recipe has been applied too."""


def _tiling(steps: Iterable[StoredStep], obj: bpy.types.Object) -> str:
    grown = (step.settings for step in steps if step.tool.entry is catalogue.ADD_TERRAIN)
    tilings = ("SINGLE" if each.preset == "PLANET" else each.tiling for each in grown)
    return next(tilings, mesh_of(obj).get(_TILING, "SINGLE"))


def attach_look(obj: bpy.types.Object) -> Environment:
    """Give the land the default material of the environment that its recipe describes."""
    environment = environment_of(obj)
    attach_land_material(obj, environment, _tiling(read_steps(obj), obj) != "SINGLE")
    return environment


class _LandStep(Step[S, Inputs, None]):
    """It gives land its material and its sea, unless an earlier step does."""

    viewport_colour = "VERTEX"

    def _is_in_charge(self, obj: bpy.types.Object) -> bool:
        return not kind_of(obj) or isinstance(self, Generator)

    def attach(self, obj: bpy.types.Object, settings: Any, extras: None) -> None:
        super().attach(obj, settings, extras)
        if self._is_in_charge(obj):
            is_round = bool(attach_look(obj).globe)
            if settings.has_sea:
                THE_SEA.attach(obj, is_round)
            else:
                THE_SEA.remove(obj)

    def write(self, obj: bpy.types.Object, settings: Any, extras: None) -> None:
        super().write(obj, settings, extras)
        see_all_of(obj)
        if settings.has_sea and self._is_in_charge(obj):
            to_horizon = settings.horizon and _tiling(read_steps(obj), obj) == "SINGLE"
            sea, placement = environment_of(obj).sea_round(read_mesh(mesh_of(obj), layers=False), to_horizon)
            sea = deepened(sea) if any(map(is_moved, THE_SEA.of(obj))) else sea
            THE_SEA.write(obj, sea, Matrix(placement.tolist()))

    def readouts(self, obj: bpy.types.Object) -> Mapping[str, str]:
        return land_readouts(obj)

    def mute(self, obj: bpy.types.Object) -> None:
        if self._is_in_charge(obj):
            THE_SEA.mute(obj)

    def blocks(self, obj: bpy.types.Object) -> Iterable[bpy.types.ID | None]:
        return THE_SEA.blocks(obj)

    def remove(self, obj: bpy.types.Object) -> None:
        if self._is_in_charge(obj):
            THE_SEA.remove(obj)
            remove_land_material(obj, peek(obj, "original"))

    def release(self, obj: bpy.types.Object) -> None:
        super().release(obj)
        THE_SEA.release(obj)


def _faces(meshes: list[bpy.types.Mesh], levels: int) -> int | None:
    if any(data.is_editmode for data in meshes):
        return None
    return sum(
        int(cell_counts(np.diff(read_face_offsets(data)), 2**levels, 2**levels).sum()) for data in meshes
    )


class AddTerrain(_LandStep[TerrainSettings, Environment], Generator[TerrainSettings, Environment, None]):
    def estimate(self, objects: Objects, settings: TerrainSettings) -> int | None:
        return 20 * 4 ** max(settings.levels - 2, 0) if settings.preset == "PLANET" else 4**settings.levels

    def is_slow(self, settings: TerrainSettings) -> bool:
        return settings.erosion > 0 and settings.levels >= 9

    def read(self, subject: Subject, settings: TerrainSettings, limit: float) -> Environment:
        """It depends on nothing in the scene."""
        return environment_for(subject, settings)

    def compute(self, mesh: Mesh, settings: TerrainSettings, inputs: Environment, limit: float) -> Job[Mesh]:
        if settings.preset == "PLANET":
            return inputs.cover((yield from planet_job(settings, limit)))
        check_points(
            (2**settings.levels + 1) ** 2, limit, "lower Levels, or write a heightmap from the command line"
        )
        land = yield from portion(grow_job(settings, limit), 0, 0.95)
        yield 0.95
        return inputs.cover(land.to_mesh(), land)

    def write(self, obj: Any, settings: TerrainSettings, extras: None) -> None:
        super().write(obj, settings, extras)
        obj.data.pop(_TILING, None)
        if settings.tiling != "SINGLE" and settings.preset != "PLANET":
            obj.data[_TILING] = settings.tiling

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return []

    def requests(self, objects: Objects, settings: TerrainSettings) -> list[Request]:
        steps = (settings.tile_x, settings.tile_y, 0) if settings.tiling == "ENDLESS" else (0, 0, 0)
        place = np.array(bpy.context.scene.cursor.location) + np.multiply(steps, settings.size)
        return [Request(settings.preset.title(), settings, location=place)]

    def write_directly(self, path: Path, given: Mapping[str, Any], limit: float) -> Job[Outcome | None]:
        if path.suffix.lower() not in HEIGHTMAP_SUFFIXES:
            return None
        settings = self.settings(**given)
        land = yield from grow_job(settings, limit)
        job = write_land(replace(land, masks={}), path, write_exr, HeightmapExport(), shared_range(settings))
        return Outcome(*(yield from portion(job, 1, 1)))


_Sketch = tuple[tuple[Mesh, list[str]], Floats, Environment]


class TerrainFromMesh(_LandStep[SketchedLand, _Sketch], ControlledGenerator[SketchedLand, _Sketch]):
    suffix = "Terrain"

    def estimate(self, objects: Objects, settings: SketchedLand) -> int | None:
        return _faces([mesh_of(source_of(obj, ["MESH"]) or obj) for obj in objects], settings.levels)

    def read(self, subject: Subject, settings: SketchedLand, limit: float) -> _Sketch:
        return (
            read_source(subject.obj, settings),
            upright_of(find_source(settings)),
            environment_for(subject, settings),
        )

    def compute(self, mesh: Mesh, settings: SketchedLand, inputs: _Sketch, limit: float) -> Job[Mesh]:
        (sketch, _), turn, environment = inputs
        job = while_upright(uncovered(sketch), turn, lambda sketch: sketch_job(sketch, settings, limit))
        return environment.cover((yield from job))


_Eroding = tuple[Floats, str, Environment]


class ErodeTerrain(_LandStep[ErosionSettings, _Eroding]):
    def estimate(self, objects: Objects, settings: ErosionSettings) -> int | None:
        return (
            None if any(map(kind_of, objects)) else _faces(list(map(original_of, objects)), settings.levels)
        )

    def read(self, subject: Subject, settings: ErosionSettings, limit: float) -> _Eroding:
        return (
            upright_of(subject.obj),
            _tiling(subject.steps, subject.obj),
            environment_for(subject, settings),
        )

    def compute(self, mesh: Mesh, settings: ErosionSettings, inputs: _Eroding, limit: float) -> Job[Mesh]:
        turn, tiling, environment = inputs
        job = while_upright(uncovered(mesh), turn, lambda mesh: refine_job(mesh, settings, limit, tiling))
        return environment.cover((yield from job))
