"""Adding terrain, growing it from a sketch, and refining land that is there already."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.jobs import Job, portion
from ....core.mesh import Mesh
from ....core.mesh.subdivision import cell_counts
from ....core.settings.terrain import HEIGHTMAP_SUFFIXES, SketchedLand
from ....core.terrain import ErosionSettings, TerrainSettings
from ....core.terrain.files import write_land
from ....core.terrain.heightfield import check_points
from ....core.terrain.land import grow_job, refine_job, shared_range, upright_turn, while_upright
from ....core.terrain.planet import planet_job
from ....core.terrain.sketch import sketch_job
from ... import catalogue
from ...blender.attributes import read_positions
from ...blender.images import write_exr
from ...blender.mesh_read import read_face_offsets, read_mesh
from ...blender.objects import mesh_of
from ...blender.placement import nearest_axes
from ...recipes.control_mesh import ControlledGenerator, find_source, read_source
from ...recipes.generator import Generator, Request
from ...recipes.plan import Subject
from ...recipes.step import Inputs, Step
from ...recipes.storage import kind_of, original_of, peek, settings_of, source_of
from ...recipes.tool import Objects, Outcome, S
from .material import attach_land_material, palette_of, remove_land_material
from .sea import attach_sea, place_sea, release_sea, seas_of

_PALETTES = {"MOUNTAINS": "GREEN", "ISLAND": "COAST", "PLANET": "WORLD"}
_TILING = "facetry_tiling"
"""On a tile's mesh, so that Erode Terrain keeps its borders after its recipe has been applied too."""


def _upright(obj: bpy.types.Object) -> Floats:
    """The quarter turn that stands the object's mesh up as it stands in the scene. OBJ files need one."""
    up = np.array([0, 0, 1]) if settings_of(obj, catalogue.ADD_TERRAIN) else nearest_axes(obj)[2]
    return upright_turn(up)


class _LandStep(Step[S, Inputs, None]):
    """It gives land its material and its sea, unless an earlier step does."""

    def palette(self, obj: bpy.types.Object, settings: Any) -> str:
        """Land that has one already keeps it, unless a sea calls for beaches."""
        own = palette_of(original_of(obj)) or "GREEN"
        return "WORLD" if settings.has_sea and own == "GREEN" else own

    def globe(self, obj: bpy.types.Object, settings: Any) -> Floats | None:
        """(points, 3) that a round sea should fit, or None if the land is flat."""
        base = mesh_of(find_source(settings)) if hasattr(settings, "source") else original_of(obj)
        is_closed = len(base.loops) == 2 * len(base.edges)
        is_round = settings.direction == "NORMAL" or (settings.direction == "AUTO" and is_closed)
        return read_mesh(base, layers=False).positions if is_round else None

    def _is_in_charge(self, obj: bpy.types.Object) -> bool:
        return not kind_of(obj) or isinstance(self, Generator)

    def attach(self, obj: bpy.types.Object, settings: Any, extras: None) -> None:
        super().attach(obj, settings, extras)
        if self._is_in_charge(obj):
            attach_land_material(obj, self.palette(obj, settings))
            attach_sea(obj, settings.has_sea, settings.has_sea and self.globe(obj, settings) is not None)

    def write(self, obj: bpy.types.Object, settings: Any, extras: None) -> None:
        super().write(obj, settings, extras)
        if not (settings.has_sea and self._is_in_charge(obj)):
            return
        if (globe := self.globe(obj, settings)) is not None:
            middle = globe.mean(axis=0)
            place_sea(obj, middle, [np.linalg.norm(globe - middle, axis=1).mean() + settings.sea_level] * 3)
        else:
            turn = _upright(source_of(obj) or obj)
            x, y = turn[:2] @ read_positions(mesh_of(obj)).T
            middle = (x.min() + x.max()) / 2, (y.min() + y.max()) / 2, settings.sea_level
            place_sea(obj, middle, (np.ptp(x) / 2, np.ptp(y) / 2, 1), turn)

    def mute(self, obj: bpy.types.Object) -> None:
        if self._is_in_charge(obj):
            place_sea(obj, (0, 0, 0), (0, 0, 0))

    def blocks(self, obj: bpy.types.Object) -> Iterable[bpy.types.ID | None]:
        return seas_of(obj)

    def remove(self, obj: bpy.types.Object) -> None:
        if self._is_in_charge(obj):
            attach_sea(obj, False)
            remove_land_material(obj, peek(obj, "original"))

    def release(self, obj: bpy.types.Object) -> None:
        super().release(obj)
        release_sea(obj)


def _faces(meshes: list[bpy.types.Mesh], levels: int) -> int | None:
    if any(data.is_editmode for data in meshes):
        return None
    return sum(
        int(cell_counts(np.diff(read_face_offsets(data)), 2**levels, 2**levels).sum()) for data in meshes
    )


class AddTerrain(_LandStep[TerrainSettings, None], Generator[TerrainSettings, None, None]):
    def estimate(self, objects: Objects, settings: TerrainSettings) -> int | None:
        return 20 * 4 ** max(settings.levels - 2, 0) if settings.preset == "PLANET" else 4**settings.levels

    def read(self, subject: Subject, settings: TerrainSettings, limit: float) -> None:
        """It depends on nothing in the scene."""

    def compute(self, mesh: Mesh, settings: TerrainSettings, inputs: None, limit: float) -> Job[Mesh]:
        if settings.preset == "PLANET":
            return (yield from planet_job(settings, limit))
        check_points(
            (2**settings.levels + 1) ** 2, limit, "lower Levels, or write a heightmap from the command line"
        )
        land = yield from portion(grow_job(settings, limit), 0, 0.95)
        yield 0.95
        return land.to_mesh()

    def write(self, obj: Any, settings: TerrainSettings, extras: None) -> None:
        super().write(obj, settings, extras)
        obj.data.pop(_TILING, None)
        if settings.tiling != "SINGLE" and settings.preset != "PLANET":
            obj.data[_TILING] = settings.tiling

    def palette(self, obj: bpy.types.Object, settings: TerrainSettings) -> str:
        return _PALETTES.get(settings.preset, settings.preset)

    def globe(self, obj: bpy.types.Object, settings: TerrainSettings) -> Floats | None:
        axes = np.concatenate([np.eye(3), -np.eye(3)])
        return settings.size / 2 * axes if settings.preset == "PLANET" else None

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
        return Outcome(*write_land(replace(land, masks={}), path, write_exr, span=shared_range(settings)))


_Sketch = tuple[tuple[Mesh, list[str]], Floats]


class TerrainFromMesh(_LandStep[SketchedLand, _Sketch], ControlledGenerator[SketchedLand, _Sketch]):
    suffix = "Terrain"

    def estimate(self, objects: Objects, settings: SketchedLand) -> int | None:
        return _faces([mesh_of(source_of(obj, ["MESH"]) or obj) for obj in objects], settings.levels)

    def read(self, subject: Subject, settings: SketchedLand, limit: float) -> _Sketch:
        return read_source(subject.obj, settings), _upright(find_source(settings))

    def compute(self, mesh: Mesh, settings: SketchedLand, inputs: _Sketch, limit: float) -> Job[Mesh]:
        (sketch, _), turn = inputs
        return while_upright(sketch, turn, lambda sketch: sketch_job(sketch, settings, limit))


class ErodeTerrain(_LandStep[ErosionSettings, tuple[Floats, str]]):
    def estimate(self, objects: Objects, settings: ErosionSettings) -> int | None:
        return (
            None if any(map(kind_of, objects)) else _faces(list(map(original_of, objects)), settings.levels)
        )

    def read(self, subject: Subject, settings: ErosionSettings, limit: float) -> tuple[Floats, str]:
        grown = (step.settings for step in subject.steps if step.tool.entry is catalogue.ADD_TERRAIN)
        tilings = ("SINGLE" if each.preset == "PLANET" else each.tiling for each in grown)
        return _upright(subject.obj), next(tilings, mesh_of(subject.obj).get(_TILING, "SINGLE"))

    def compute(
        self, mesh: Mesh, settings: ErosionSettings, inputs: tuple[Floats, str], limit: float
    ) -> Job[Mesh]:
        turn, tiling = inputs
        return while_upright(mesh, turn, lambda mesh: refine_job(mesh, settings, limit, tiling))
