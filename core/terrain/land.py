"""Square terrain: grown from nothing, or refined from heights that there are already."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Floats, indices
from ..errors import SettingError
from ..jobs import Job, finish, portion
from ..limits import DEFAULT_LIMIT
from ..mesh import Mesh
from ..noise import white_noise
from ..settings.terrain import ErosionSettings, LandSettings, TerrainSettings
from ..vectors import extent
from .drainage import Grid, flow_accumulation, route_depressions
from .erosion import Stage, erode, flow_mask
from .heightfield import MASKS, Heightfield, check_points, normalised, resample
from .landforms import LANDFORMS
from .midpoint import MARGIN, displace_midpoints, upsample, with_margin, without_margin
from .sketch import BORDER_FADE, sketch_job

_COARSEST = 64
"""Cells across the first stage of erosion."""
_MEANDERING_STAGES = 3


def grow_job(settings: TerrainSettings, limit: float) -> Job[Heightfield]:
    """`grow_terrain`, as a job."""
    if settings.preset == "PLANET":
        raise SettingError("A planet has no heightmap: choose another Preset, or write a mesh")
    cells, form = 2**settings.levels, LANDFORMS[settings.preset]
    check_points((cells + 1) ** 2 * (1 + 2 * (settings.erosion > 0)), limit, "lower Levels", as_mesh=False)
    shape = form.shape((yield from portion(fractal(settings, form.falloff), 0, 0.1)), settings)
    land = Heightfield(
        shape * np.float32(form.height * settings.size * settings.relief), (settings.size / cells,) * 2
    )
    if settings.erosion and form.rain:
        wet = replace(
            settings,
            erosion=settings.erosion * form.rain,
            scree_angle=min(1.48, settings.scree_angle * form.firmness),
        )
        land = yield from portion(eroded(land, wet, settings.tiling), 0.1, 1)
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


def fractal(settings: TerrainSettings, falloff: float) -> Job[Floats]:
    """(side, side) heights of about -1 to 1, by midpoint displacement from the tiles' corners."""
    tile = (settings.tile_x, settings.tile_y) if settings.tiling == "ENDLESS" else (0, 0)
    wraps, steps = settings.tiling == "WRAP", np.arange(-MARGIN, MARGIN + 2)
    # The first levels are held down, so that one tile has several ranges on it and not one slope.
    heights = white_noise(
        settings.seed, -1, (tile[0] + steps)[None], (tile[1] + steps)[:, None]
    ) * np.float32(0.15 * (not wraps))
    for level in range(settings.levels):
        yield 4.0 ** (level - settings.levels)
        scale = (
            settings.displacement(level, falloff)
            / (falloff + 0.5 * (settings.roughness - 0.5))
            * (0.25 if level == 0 else 0.7)
        )

        def amplitudes(new: Floats, direction: float, scale: float = scale) -> Floats:
            across = 0.5 if np.isnan(direction) else np.sin(direction - settings.wind) ** 2
            by_height = 1 + np.float32(settings.peak_roughness) * new.clip(-1, 1)
            return np.float32(scale * (1 - settings.grain * across)) * by_height

        corner = tile[0] << level + 1, tile[1] << level + 1
        heights = displace_midpoints(
            heights, settings.seed, level, amplitudes, corner, 2 << level if wraps else None
        )
    return without_margin(heights)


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


def eroded(land: Heightfield, settings: LandSettings, tiling: str) -> Job[Heightfield]:
    """The land after erosion, with its flow and sediment masks. `tiling` is SINGLE, WRAP or ENDLESS."""
    wraps, (width, depth) = tiling == "WRAP", land.size
    shapes = [land.heights.shape]
    while max(shapes[0]) > _COARSEST * 1.5 and min(shapes[0]) > 4:
        shapes.insert(0, tuple(size // 2 + 1 for size in shapes[0]))

    def flat(grid: Floats) -> Floats:
        """A wrapping grid's last row and column are its first again."""
        return (grid[:-1, :-1] if wraps else grid).ravel()

    def whole(values: Floats, shape: tuple[int, ...]) -> Floats:
        return (
            np.pad(values.reshape(shape[0] - 1, shape[1] - 1), (0, 1), "wrap")
            if wraps
            else values.reshape(shape)
        )

    def stage(number: int) -> Stage:
        rows, columns = shape = shapes[number]
        heights = resample(land.heights, shape)
        inward = np.minimum(
            *(
                np.minimum(t, 1 - t)
                for t in (
                    np.linspace(0, 1, rows, dtype=np.float32)[:, None],
                    np.linspace(0, 1, columns, dtype=np.float32),
                )
            )
        )
        may_leave = np.ones(shape, bool) if wraps else inward == 0
        low = np.inf if tiling == "ENDLESS" else np.quantile(heights[may_leave], 0.01 if wraps else 0.4)
        outlets = (may_leave & (heights <= low)) | (heights <= settings.waterline)
        free = np.minimum(inward / BORDER_FADE, 1) if tiling == "ENDLESS" else np.ones(shape, np.float32)
        grid = Grid((rows - wraps, columns - wraps), (width / (columns - 1), depth / (rows - 1)), wraps)

        def from_coarser(values: Floats) -> Floats:
            coarse = whole(values, shapes[number - 1])
            finer = resample(without_margin(upsample(with_margin(coarse, wraps))), shape)
            return flat(
                _domain_warp(finer, settings.seed, number, wraps) if number <= _MEANDERING_STAGES else finer
            )

        return Stage(grid, flat(heights), flat(outlets), flat(free), from_coarser)

    done = yield from erode([partial(stage, number) for number in range(len(shapes))], settings)
    change, flow, sediment = (whole(values, shapes[-1]) for values in (done.change, done.flow, done.sediment))
    return Heightfield(land.heights + change, land.spacing, {"flow": flow, "sediment": sediment.clip(0, 1)})


def _domain_warp(grid: Floats, seed: int, stage: int, wraps: bool) -> Floats:
    """The grid pushed about by a cell or two, so that a coarse stage's valleys do not run along its rows."""
    rows, columns = grid.shape
    cells = [np.arange(max(2, size // 6) + 1) % max(2, size // 6) for size in grid.shape]
    places = []
    for axis, (size, plain) in enumerate(zip(grid.shape, np.indices(grid.shape, np.float32), strict=True)):
        push = resample(white_noise(seed, -10 * stage - axis, cells[1][None], cells[0][:, None]), grid.shape)
        moved = plain + np.float32(2.5) * push
        places.append(moved % (size - 1) if wraps else moved.clip(0, size - 1))
    (y, north), (x, east) = (np.divmod(place, 1) for place in places)
    y, x = y.astype(np.intp), x.astype(np.intp)
    above, beside = np.minimum(y + 1, rows - 1), np.minimum(x + 1, columns - 1)
    low, high = (grid[row, x] + (grid[row, beside] - grid[row, x]) * east for row in (y, above))
    return low + (high - low) * north


def shared_range(settings: TerrainSettings | None) -> tuple[float, ...]:
    """The `world_range` of an endless world's tile, and nothing for any other land."""
    return world_range(settings) if settings and settings.tiling == "ENDLESS" else ()


def upright_turn(up: Floats) -> Floats:
    """The (3, 3) quarter turn that takes a (3,) axis to +Z."""
    east = np.array([0, 1, 0] if up[0] else [1, 0, 0])
    return np.array([east, np.cross(up, east), up], np.float32)


def while_upright(mesh: Mesh, turn: Floats, job_for: Callable[[Mesh], Job[Mesh]]) -> Job[Mesh]:
    """Do a job on the mesh as a (3, 3) quarter turn stands it up, and turn the result back."""
    return turned((yield from job_for(turned(mesh, turn))), turn.T)


def turned(mesh: Mesh, turn: Floats) -> Mesh:
    """Under a (3, 3) `upright_turn`, or its inverse."""
    if turn[2, 2] == 1:
        return mesh
    keys = {name: key @ turn.T for name, key in mesh.shape_keys.items()}
    return replace(mesh, positions=mesh.positions @ turn.T, shape_keys=keys)
