"""Adding terrain, growing it from a sketch, and refining land that is there already."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.jobs import Job, portion
from ....core.mesh import Mesh
from ....core.mesh.subdivision import cell_counts
from ....core.settings.terrain import LandSettings
from ....core.terrain import ErosionSettings, TerrainSettings
from ....core.terrain.heightfield import check_points
from ....core.terrain.land import grow_job, refine_job, world_range
from ....core.terrain.sketch import planet_job, sketch_job
from ... import catalogue
from ...blender.attributes import read_array
from ...blender.mesh_read import read_face_offsets
from ...blender.objects import nearest_axes
from ...catalogue.terrain import HEIGHTMAP_SUFFIXES, SketchedLand
from ...recipes.generator import Generator, SourcedGenerator
from ...recipes.refiner import Refiner
from ...recipes.storage import mesh_of, original_of, source_of
from ...recipes.tool import Objects, Outcome
from .heightmaps import write_land
from .material import dress_land
from .sea import set_sea

_PALETTES = {"MOUNTAINS": "GREEN", "ISLAND": "COAST", "PLANET": "WORLD"}


def shared_range(settings: TerrainSettings | None) -> tuple[float, ...]:
    return world_range(settings) if settings and settings.tiling == "ENDLESS" else ()


def _upright(obj: bpy.types.Object) -> Floats:
    """The quarter turn that stands the object's mesh up as it stands in the scene. OBJ files need one."""
    up = np.array([0, 0, 1]) if ADD_TERRAIN.settings_of(obj) else nearest_axes(obj)[2]
    east = np.array([0, 1, 0] if up[0] else [1, 0, 0])
    return np.array([east, np.cross(up, east), up], np.float32)


def _while_upright(mesh: Mesh, turn: Floats, job_for: Callable[[Mesh], Job[Mesh]]) -> Job[Mesh]:
    def turned(mesh: Mesh, by: Floats) -> Mesh:
        keys = {name: key @ by.T for name, key in mesh.shape_keys.items()}
        return replace(mesh, positions=mesh.positions @ by.T, shape_keys=keys)

    if turn[2, 2] == 1:
        return (yield from job_for(mesh))
    return turned((yield from job_for(turned(mesh, turn))), turn.T)


def _dress(obj: bpy.types.Object, settings: LandSettings, palette: str, ball: Any = None) -> None:
    """`ball` is the points that a round sea should fit."""
    dress_land(obj, palette)
    if not settings.has_sea:
        set_sea(obj, None, None, False)
    elif ball is not None:
        middle = ball.mean(axis=0)
        set_sea(obj, middle, [np.linalg.norm(ball - middle, axis=1).mean() + settings.sea_level] * 3, True)
    else:
        turn = _upright(source_of(obj) or obj)
        x, y = turn[:2] @ read_array(mesh_of(obj), "position", "FLOAT_VECTOR").T
        middle = (x.min() + x.max()) / 2, (y.min() + y.max()) / 2, settings.sea_level
        set_sea(obj, middle, (np.ptp(x) / 2, np.ptp(y) / 2, 1), False, turn)


def _dress_mesh(obj: bpy.types.Object, settings: ErosionSettings, base: bpy.types.Mesh) -> None:
    is_closed = len(base.loops) == 2 * len(base.edges)
    is_round = settings.direction == "NORMAL" or (settings.direction == "AUTO" and is_closed)
    ball = read_array(base, "position", "FLOAT_VECTOR") if is_round and not base.is_editmode else None
    _dress(obj, settings, "WORLD" if settings.has_sea else "GREEN", ball)


def _faces(meshes: list[bpy.types.Mesh], levels: int) -> int | None:
    if any(data.is_editmode for data in meshes):
        return None
    return sum(
        int(cell_counts(np.diff(read_face_offsets(data)), 2**levels, 2**levels).sum()) for data in meshes
    )


class AddTerrain(Generator[TerrainSettings]):
    entry = catalogue.ADD_TERRAIN

    def estimate(self, objects: Objects, settings: TerrainSettings) -> int | None:
        return 20 * 4 ** max(settings.levels - 2, 0) if settings.preset == "PLANET" else 4**settings.levels

    def read(self, obj: bpy.types.Object, settings: TerrainSettings) -> None:
        """It depends on nothing in the scene."""

    def compute(self, mesh: Any, settings: TerrainSettings, surroundings: None, limit: float) -> Job[Mesh]:
        if settings.preset == "PLANET":
            return (yield from planet_job(settings, limit))
        check_points(
            (2**settings.levels + 1) ** 2, limit, "lower Levels, or write a heightmap from the command line"
        )
        land = yield from portion(grow_job(settings, limit), 0, 0.95)
        yield 0.95
        return land.to_mesh()

    def dress(self, obj: bpy.types.Object, settings: TerrainSettings) -> None:
        ball = (
            settings.size / 2 * np.concatenate([np.eye(3), -np.eye(3)])
            if settings.preset == "PLANET"
            else None
        )
        _dress(obj, settings, _PALETTES.get(settings.preset, settings.preset), ball)

    def run(self, objects: Objects, settings: TerrainSettings, limit: float) -> Job[Outcome]:
        result = yield from self.compute(None, settings, None, limit)
        yield 1.0
        obj = self.add_result(settings.preset.title(), settings, result)
        steps = (settings.tile_x, settings.tile_y, 0) if settings.tiling == "ENDLESS" else (0, 0, 0)
        place: Any = [
            at + step * settings.size
            for at, step in zip(bpy.context.scene.cursor.location[:], steps, strict=True)
        ]
        obj.location = place
        return Outcome(f"{result.count('FACE'):,} faces")

    def write_directly(self, path: Path, given: Mapping[str, Any], limit: float) -> Job[Outcome | None]:
        if path.suffix.lower() not in HEIGHTMAP_SUFFIXES:
            return None
        settings = self.settings(**given)
        land = yield from grow_job(settings, limit)
        return write_land(replace(land, masks={}), path, span=shared_range(settings))


class TerrainFromMesh(SourcedGenerator[SketchedLand]):
    entry = catalogue.TERRAIN_FROM_MESH
    suffix = "Terrain"

    def estimate(self, objects: Objects, settings: SketchedLand) -> int | None:
        return _faces([mesh_of(source_of(obj) or obj) for obj in objects], settings.levels)

    def read(self, obj: bpy.types.Object | None, settings: SketchedLand) -> tuple[Mesh, Floats, list[str]]:
        return self.read_source(obj, settings), _upright(self.source(settings)), self.material_names(settings)

    def compute(self, mesh: Any, settings: SketchedLand, surroundings: Any, limit: float) -> Job[Mesh]:
        sketch, turn, _ = surroundings
        return _while_upright(sketch, turn, lambda sketch: sketch_job(sketch, settings, limit))

    def dress(self, obj: bpy.types.Object, settings: SketchedLand) -> None:
        super().dress(obj, settings)
        _dress_mesh(obj, settings, mesh_of(self.source(settings)))


class ErodeTerrain(Refiner[ErosionSettings]):
    entry = catalogue.ERODE_TERRAIN

    def estimate(self, objects: Objects, settings: ErosionSettings) -> int | None:
        return _faces([original_of(obj) for obj in objects], settings.levels)

    def read(self, obj: bpy.types.Object, settings: ErosionSettings) -> tuple[Floats, str]:
        return _upright(obj), grown.tiling if (grown := ADD_TERRAIN.settings_of(obj)) else "SINGLE"

    def compute(self, mesh: Mesh, settings: ErosionSettings, surroundings: Any, limit: float) -> Job[Mesh]:
        turn, tiling = surroundings
        return _while_upright(mesh, turn, lambda mesh: refine_job(mesh, settings, limit, tiling))

    def dress(self, obj: bpy.types.Object, settings: ErosionSettings) -> None:
        if len(original_of(obj).vertices):  # Otherwise the step that generated it dresses it.
            _dress_mesh(obj, settings, original_of(obj))


ADD_TERRAIN, TERRAIN_FROM_MESH, ERODE_TERRAIN = AddTerrain(), TerrainFromMesh(), ErodeTerrain()
