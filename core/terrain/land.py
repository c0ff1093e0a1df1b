"""Square terrain: grown from nothing, or refined from heights that there are already."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Floats, indices, smoothstep
from ..errors import SettingError
from ..jobs import Job, finish, portion
from ..limits import DEFAULT_LIMIT
from ..mesh import Mesh
from ..settings.terrain import ErosionSettings, TerrainSettings
from ..vectors import extent
from .drainage import Grid, flow_accumulation, route_depressions
from .erosion import flow_mask
from .fractal import Fractal
from .grid_erosion import eroded
from .heightfield import MASKS, Heightfield, check_points, normalised, resample
from .landforms import LANDFORMS
from .midpoint import displace_midpoints, with_margin, without_margin
from .sketch import sketch_job


def grow_job(settings: TerrainSettings, limit: float) -> Job[Heightfield]:
    """`grow_terrain`, as a job."""
    if settings.preset == "PLANET":
        raise SettingError("A planet has no heightmap: choose another Preset, or write a mesh")
    cells, form = 2**settings.levels, LANDFORMS[settings.preset]
    check_points((cells + 1) ** 2 * (1 + 2 * (settings.erosion > 0)), limit, "lower Levels", as_mesh=False)
    shape = yield from portion(form.shape(Fractal(settings)), 0, 0.1)
    land = Heightfield(
        shape * np.float32(form.height * settings.size * settings.relief), (settings.size / cells,) * 2
    )
    if settings.erosion and form.rain:
        wet = replace(
            settings,
            erosion=settings.erosion * form.rain,
            scree_angle=min(1.48, settings.scree_angle * form.firmness),
        )
        soft = None if form.caprock is None else 1 - 0.93 * smoothstep(shape - form.caprock, -0.1, 0.1)
        land = yield from portion(
            eroded(land, wet, settings.tiling, soft, youth=1 if soft is None else 0.4), 0.1, 1
        )
    top = np.float32(form.height * settings.size * settings.relief or 1)
    return replace(
        land,
        masks={
            **land.masks,
            "height": ((land.heights - np.float32(settings.sea_level * settings.has_sea)) / top).clip(0, 1),
        },
    )


def grow_terrain(settings: TerrainSettings | None = None, limit: float = DEFAULT_LIMIT) -> Heightfield:
    """A square of land, of which `to_mesh` makes a mesh. `limit` is the largest result allowed, in bytes."""
    return finish(grow_job(settings or TerrainSettings(), limit))


def world_range(settings: TerrainSettings) -> tuple[float, float]:
    """Heights that any tile of an endless world stays between: those of a survey, with room to spare."""
    coarse = replace(settings, levels=5, erosion=0.0)
    survey = [grow_terrain(replace(coarse, tile_x=3 * x, tile_y=3 * y)).heights for x, y in np.ndindex(5, 5)]
    low, high = float(np.min(survey)), float(np.max(survey))
    return low - 0.6 * (high - low), high + 0.6 * (high - low)


def flow_from_heights(land: Heightfield) -> Floats:
    """(rows, columns) a flow mask for land that erosion has not given one."""
    rows, columns = land.heights.shape
    grid, heights = Grid((rows, columns), land.spacing, wraps=False), land.heights.ravel()
    outlets = np.pad(np.zeros((rows - 2, columns - 2), bool), 1, constant_values=True).ravel()
    downhill = np.where(outlets, indices(len(heights)), grid.receivers(heights, 0, 0)[0])
    receivers, _ = route_depressions(grid, heights, downhill, outlets)
    return flow_mask(flow_accumulation(receivers, np.ones_like(heights))).reshape(rows, columns)


def refine_job(mesh: Mesh, settings: ErosionSettings, limit: float, tiling: str = "SINGLE") -> Job[Mesh]:
    """Detail and erosion for any mesh. A plain grid, such as an imported heightmap, is much quicker."""
    mesh.check_finite()
    is_plain = mesh.attributes.keys() <= {*MASKS, "UVMap"} and not (
        mesh.weights.names or mesh.shape_keys or settings.vertex_group
    )
    land = Heightfield.of_grid(mesh) if is_plain and settings.direction != "NORMAL" else None
    same = land and land.to_mesh(with_masks=False)
    if not (land and same and _is_laid_out_as(mesh, same)):
        return (yield from sketch_job(mesh, settings, limit, is_tile=tiling != "SINGLE"))
    check_points(land.heights.size * 4**settings.levels, limit, "lower Levels")
    finer = yield from portion(_refined(land, settings, tiling), 0, 0.95)
    yield 0.95
    above_water = normalised(np.maximum(finer.heights, np.float32(settings.waterline)))
    return replace(finer, masks={**finer.masks, "height": above_water}).to_mesh()


def _is_laid_out_as(mesh: Mesh, grid: Mesh) -> bool:
    uvs = mesh.attributes.get("UVMap", grid.attributes["UVMap"]).values
    return (
        np.array_equal(mesh.corner_verts, grid.corner_verts)
        and np.array_equal(uvs, grid.attributes["UVMap"].values)
        and np.abs(mesh.positions - grid.positions).max() < 1e-5 * extent(grid.positions[[0, -1]])
    )


def _refined(land: Heightfield, settings: ErosionSettings, tiling: str) -> Job[Heightfield]:
    """Finer detail that carries on from the land's own, through all its samples, and then erosion."""
    heights = land.heights
    if settings.levels:
        roughness = np.abs(np.diff(np.pad(heights, 1, "edge"), 2, axis=0)[:, 1:-1]) + np.abs(
            np.diff(np.pad(heights, 1, "edge"), 2, axis=1)[1:-1]
        )
        heights = with_margin(heights)
        for level in range(settings.levels):
            yield 0.1 * level / settings.levels
            scale = 0.2 * settings.relief * settings.displacement(level)

            def amplitudes(new: Floats, _: float, scale: float = scale) -> Floats:
                return np.float32(scale) * resample(roughness, new.shape)

            heights = displace_midpoints(heights, settings.seed, level, amplitudes)
        heights = np.ascontiguousarray(without_margin(heights))
        if tiling != "SINGLE":  # The detail fades out over the outermost cells, so the borders still match.
            inside = np.pad(np.ones(np.subtract(land.heights.shape, 2), np.float32), 1)
            plain = resample(land.heights, heights.shape)
            heights = plain + (heights - plain) * resample(inside, heights.shape)
    finer = Heightfield(heights, (land.spacing[0] / 2**settings.levels, land.spacing[1] / 2**settings.levels))
    return (yield from portion(eroded(finer, settings, tiling), 0.1, 1)) if settings.erosion else finer


def shared_range(settings: TerrainSettings | None) -> tuple[float, ...]:
    """The `world_range` of an endless world's tile, and nothing for any other land."""
    return world_range(settings) if settings and settings.tiling == "ENDLESS" else ()


def upright_turn(up: Floats) -> Floats:
    """The (3, 3) quarter turn that takes a (3,) axis to +Z."""
    east = np.array([0, 1, 0] if up[0] else [1, 0, 0])
    return np.array([east, np.cross(up, east), up], np.float32)


def while_upright(mesh: Mesh, turn: Floats, job_for: Callable[[Mesh], Job[Mesh]]) -> Job[Mesh]:
    """Do a job on the mesh as a (3, 3) quarter turn stands it up, and turn the result back."""

    def turned(mesh: Mesh, by: Floats) -> Mesh:
        keys = {name: key @ by.T for name, key in mesh.shape_keys.items()}
        return replace(mesh, positions=mesh.positions @ by.T, shape_keys=keys)

    if turn[2, 2] == 1:
        return (yield from job_for(mesh))
    return turned((yield from job_for(turned(mesh, turn))), turn.T)
