"""Erosion of a grid of heights, and of any open land by way of one."""

from functools import partial

import numpy as np

from ..arrays import Floats, sum_by
from ..jobs import Job
from ..mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..noise import white_noise
from ..settings.terrain import LandSettings
from .drainage import Grid
from .erosion import Erosion, erode
from .heightfield import Heightfield, fill_voids, resample
from .midpoint import upsample, with_margin, without_margin
from .stages import Stage

BORDER_FADE = 0.06
"""The fraction of a tile's side over which erosion fades out towards its border."""
_COARSEST = 32
"""Cells across the first stage of erosion."""
_MEANDERING_STAGES = 2
_MOST_CELLS_A_VERTEX = 4


def eroded(
    land: Heightfield,
    settings: LandSettings,
    tiling: str,
    erodibility: Floats | None = None,
    rock_slopes: Floats | None = None,
    youth: float | None = None,
) -> Job[Heightfield]:
    """The land after erosion, with its flow and sediment masks. `tiling` is SINGLE, WRAP or ENDLESS.

    The arrays are (rows, columns), and mean what they do in a `Stage`. For `youth`, see `erode`.
    """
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
        low = np.inf if tiling == "ENDLESS" else np.quantile(heights[may_leave], 0.01 if wraps else 0.3)
        outlets = (may_leave & (heights <= low)) | (heights <= settings.waterline)
        free = np.minimum(inward / BORDER_FADE, 1) if tiling == "ENDLESS" else np.ones(shape, np.float32)
        free = free if erodibility is None else free * resample(erodibility, shape)
        cliffs = 0.0 if rock_slopes is None else flat(resample(rock_slopes, shape))
        grid = Grid((rows - wraps, columns - wraps), (width / (columns - 1), depth / (rows - 1)), wraps)

        def from_coarser(values: Floats) -> Floats:
            coarse = whole(values, shapes[number - 1])
            finer = resample(without_margin(upsample(with_margin(coarse, wraps))), shape)
            return flat(
                _domain_warp(finer, settings.seed, number, wraps) if number <= _MEANDERING_STAGES else finer
            )

        return Stage(grid, flat(heights), flat(outlets), flat(free), from_coarser, cliffs, settings.waterline)

    done = yield from erode([partial(stage, number) for number in range(len(shapes))], settings, youth)
    change, flow, sediment = (whole(values, shapes[-1]) for values in (done.change, done.flow, done.sediment))
    return Heightfield(land.heights + change, land.spacing, {"flow": flow, "sediment": sediment})


def erode_open_land(
    mesh: Mesh,
    heights: Floats,
    erodibility: Floats,
    rock_slopes: Floats,
    settings: LandSettings,
    youth: float | None,
) -> Job[Erosion]:
    """What erosion does to a mesh that has one height at each place. The arrays are (vertices,).

    It is done on a grid as fine as the mesh, so the valleys do not depend on how its edges run.
    """
    plan = _Plan(mesh)
    land = Heightfield(plan.spread(heights), plan.spacing)
    after = yield from eroded(
        land, settings, "SINGLE", plan.spread(erodibility), plan.spread(rock_slopes), youth
    )
    change = plan.sampled(after.heights - land.heights) * (erodibility > 0)
    return Erosion(change, plan.sampled(after.masks["flow"]), plan.sampled(after.masks["sediment"]))


class _Plan:
    """A grid over a mesh as seen from above, with the four nodes round each vertex and their weights."""

    def __init__(self, mesh: Mesh) -> None:
        places = mesh.positions[:, :2] - mesh.positions[:, :2].min(axis=0)
        shape, size = MeshGeometry(mesh, mesh.positions), places.max(axis=0).astype(np.float64)
        area = float(np.abs(shape.face_normals[:, 2]) @ shape.areas)
        triangles = mesh.count("CORNER") - 2 * mesh.count("FACE")
        cell = np.sqrt(max(2 * area / triangles, size.prod() / (_MOST_CELLS_A_VERTEX * len(places))))
        cells = np.rint(size / cell).clip(2)
        self.spacing = float(size[0] / cells[0]), float(size[1] / cells[1])
        self._shape = int(cells[1]) + 1, int(cells[0]) + 1
        places = places * (cells / size)
        corners = np.minimum(places.astype(np.intp), cells.astype(np.intp) - 1)
        east, north = (places - corners).astype(np.float32).T
        self._nodes = corners @ (1, self._shape[1]) + np.array(
            [[0], [1], [self._shape[1]], [self._shape[1] + 1]]
        )
        self._weights = np.stack([a * b for a in (1 - north, north) for b in (1 - east, east)])
        self._totals = self._summed(self._weights)

    def _summed(self, shares: Floats) -> Floats:
        return sum_by(self._nodes.ravel(), shares.ravel(), self._shape[0] * self._shape[1]).reshape(
            self._shape
        )

    def spread(self, values: Floats) -> Floats:
        """(rows, columns) from (vertices,) values. Nodes with no vertex near are filled from the rest."""
        is_empty = self._totals < 1e-3
        means = self._summed(self._weights * values) / np.maximum(self._totals, 1e-3)
        return fill_voids(means.astype(np.float32), is_empty)

    def sampled(self, grid: Floats) -> Floats:
        """(vertices,) from (rows, columns) values."""
        return (grid.take(self._nodes) * self._weights).sum(axis=0)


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
