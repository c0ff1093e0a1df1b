"""Roads and river beds: a profile along a line, and banks that join it to the land."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, run_starts, smoothstep
from ..jobs import Job, nth
from ..mesh import Mesh
from ..settings.composing import PathSettings
from .lattice import Lattice, Window
from .roughness import fractals_at
from .site import Site, mask_of

_AUTOMATIC_WIDTHS = {"ROAD": (3, 1 / 400), "RIVER": (5, 1 / 120)}
"""In cells, and as a share of the land's side. The greater counts."""
_RIVER_DEPTH = 1 / 10
_POOLS = 0.7
"""How much a river widens and narrows along its way."""
_COST_OF_FILL, _COST_OF_A_STEP = 8, 1e5
"""Beside that of cutting as deep. An embankment scars the land more, and a road must meet what it joins."""
_FREEBOARD = 0.1
"""A causeway's height over the sea, in widths."""
_LEAST_FALL = 0.002
"""A river's, as a grade. Water would stand in a level bed."""
_SMOOTHING = 1.5
"""The widths over which a profile's bends are rounded."""
_STEEPENING = 12
"""So many widths from the edge, a bank is twice as high as its angle alone would make it."""
_ROUNDING = 0.3
"""The share of a bank's height over which it curves into the land."""
_RUGGEDNESS, _FEATURE = {"ROAD": 0.3, "RIVER": 0.6}, 4
"""By this share a bank is steeper or gentler in places, which are so many widths apart."""
_NARROWEST = 0.75
"""Half of a width, in cells. A narrower path would slip between the vertices."""
_FLOOR = 1.5
"""For so many cells from its middle a bed is level, or the faces along it would rise and fall."""
_BLOCKS = 48
"""Across the land, for finding how far a bank reaches."""
_CHORD_ERROR = 0.05
"""In cells."""
_LONGEST_STRETCH, _MOST_STATIONS = 12, 20_000


@dataclass(frozen=True, eq=False)
class Path:
    """A centre line, in the land's true lengths."""

    points: Floats
    """(n, 3) with the first repeated last if it is a loop."""
    radii: Floats
    """(n,) factors on its width."""


@dataclass(frozen=True, eq=False)
class _Stations:
    """Points at even steps along a path, seen from above."""

    plan: Floats
    """(n, 2)"""
    levels: Floats
    """(n,)"""
    half_widths: Floats
    """(n,)"""
    step: float
    is_loop: bool


def carve_job(site: Site, paths: Sequence[Path], settings: PathSettings, sea: float = -np.inf) -> Job[Mesh]:
    """The land with each path carved in turn. That is the very same mesh if none is over it.

    A road stays above the height of the `sea`.
    """
    cells, share = _AUTOMATIC_WIDTHS[settings.kind]
    width = settings.width or max(cells * site.cell, share * site.size)
    mesh = site.mesh
    for number, path in enumerate(paths):
        site = site if mesh is site.mesh else Site.of(mesh, site.frame)
        if stations := _stations(path, width, site):
            mesh = yield from nth(_carved(site, stations, width, settings, sea), number, len(paths))
    return mesh


def _stations(path: Path, width: float, site: Site) -> _Stations | None:
    """From where the path comes over the land to where it leaves it for good."""
    travelled = np.append([0], np.cumsum(np.linalg.norm(np.diff(path.points[:, :2], axis=0), axis=1)))
    count = int(min(np.ceil(travelled[-1] / max(2 * site.cell, width / 2)), _MOST_STATIONS))
    places = np.linspace(0, travelled[-1], count + 1)
    x, y, z, radii = (np.interp(places, travelled, values) for values in (*path.points.T, path.radii))
    xs, ys = site.lattice.coordinates()
    over = np.flatnonzero(
        (x > xs[0] - width) & (x < xs[-1] + width) & (y > ys[0] - width) & (y < ys[-1] + width)
    )
    if len(over) < 2:
        return None
    kept = slice(over[0], over[-1] + 1)
    is_loop = len(over) == len(x) and np.array_equal(path.points[0], path.points[-1])
    half_widths = np.maximum(radii * width / 2, _NARROWEST * site.cell)
    return _Stations(np.stack([x, y], axis=1)[kept], z[kept], half_widths[kept], places[1], is_loop)


def _carved(site: Site, stations: _Stations, width: float, settings: PathSettings, sea: float) -> Job[Mesh]:
    heights, is_river = site.on_lattice(site.z), settings.kind == "RIVER"
    if is_river:
        (pools,) = fractals_at(stations.plan[:, 0], stations.plan[:, 1], _FEATURE * width, 1)
        half_widths = np.maximum(stations.half_widths * np.exp(_POOLS * pools), (_FLOOR + 0.5) * site.cell)
        stations = replace(stations, half_widths=half_widths)
        levels = _river_levels(site.lattice, heights, stations, width, settings.heights == "CURVE")
    elif settings.heights == "LAND":
        dry_land = np.maximum(heights, np.float32(sea + _FREEBOARD * width))
        levels = _road_levels(site, dry_land, stations, width, np.tan(settings.grade))
    else:
        levels = stations.levels
    banks = _Banks(site.lattice, heights, width, settings)
    yield from banks.add(replace(stations, levels=levels))

    verts = site.chosen(banks.is_reached.take(site.samples))
    x, y, z = site.x[verts], site.y[verts], site.z[verts]
    fields = banks.floor, banks.ceiling, banks.outside, banks.level, banks.half_width
    floor, ceiling, outside, level, half_width = site.lattice.bilinear(x, y, *fields)
    rise = banks.rise(np.maximum(outside, 0))
    spurs = rise * np.float32(_RUGGEDNESS[settings.kind]) * fractals_at(x, y, _FEATURE * width, 0)[0]
    floor, ceiling = floor - spurs, ceiling + spurs
    rounding = np.float32(_ROUNDING) * banks.rise(outside.clip(0, 2 * width))
    cover = (0.5 - outside / (1.5 * site.cell)).clip(0, 1)  # A linear ramp gives an edge with no steps.
    on_path = 1 - smoothstep(outside, 0, site.cell)
    if is_river:
        ceiling += (level - ceiling) * on_path
        inward = (-outside / (half_width - _FLOOR * site.cell)).clip(0, 1)
        bed = np.float32(settings.depth or _RIVER_DEPTH * width) * inward * (2 - inward)
        lifts = -_soft_excess(z - ceiling + bed, rounding)
        return site.reshaped(
            verts, lifts, cover, {"river": 1.0, "flow": 1.0, "sediment": 1.0, "road": 0.0, "plot": 0.0}
        )
    # Between the two legs of a hairpin the banks can disagree, and there they meet half way.
    middle = (floor + ceiling) / 2
    floor, ceiling = np.minimum(floor, middle), np.maximum(ceiling, middle)
    lifts = _soft_excess(floor - z, rounding) - _soft_excess(z - ceiling, rounding)
    lifts += (level - z - lifts) * on_path
    dry = 1 - mask_of(site.mesh, "river")[verts]  # It stops at a river's edge, for a bridge or a ford.
    return site.reshaped(verts, lifts * dry, cover * dry, {"road": 1.0, "flow": 0.0})


def _soft_excess(values: Floats, rounding: Floats) -> Floats:
    """(n,) the values where they are positive, with the corner at zero rounded over these (n,) widths."""
    near = np.maximum(rounding - np.abs(values), 0)
    return np.maximum(values, 0) + near * near / (4 * rounding + np.float32(1e-30))


def _road_levels(site: Site, heights: Floats, stations: _Stations, width: float, grade: float) -> Floats:
    """(n,) as near the land as the grade allows.

    It meets the land at its ends, and other roads and plots where it crosses them, if the grade allows that.
    """
    (land,) = site.lattice.bilinear(*stations.plan.T, heights)
    is_pinned = np.zeros(len(land), bool)
    is_pinned[[0, -1]] = not stations.is_loop
    for name in filter(site.has_mask, ("road", "plot")):
        is_pinned |= (
            site.lattice.bilinear(*stations.plan.T, site.on_lattice(mask_of(site.mesh, name)))[0] > 0.7
        )
    count, climb = len(land), grade * stations.step
    if stations.is_loop:  # The middle one of three laps has no ends.
        land, is_pinned = (np.concatenate([values[:-1], values, values[1:]]) for values in (land, is_pinned))

    def cones(values: Floats) -> Floats:
        """The highest profile within the grade that is nowhere above these values."""
        ramp = climb * np.arange(len(values))
        ahead = np.minimum.accumulate((values + ramp)[::-1])[::-1] - ramp
        return np.minimum(np.minimum.accumulate(values - ramp) + ramp, ahead)

    levels = least_earthwork(land, climb, np.where(is_pinned, _COST_OF_A_STEP, 1))
    levels = _smoothed(levels, _SMOOTHING * width / stations.step)
    if is_pinned.any():
        highest, lowest = (sign * cones(np.where(is_pinned, sign * land, np.inf)) for sign in (1, -1))
        middle = (highest + lowest) / 2
        levels = levels.clip(np.minimum(lowest, middle), np.maximum(highest, middle))
    return levels[count - 1 : 2 * count - 1] if stations.is_loop else levels


def least_earthwork(land: Floats, climb: float, weights: Floats) -> Floats:
    """(n,) levels, each within `climb` of the last, with the least weighted squares of cut and fill.

    This is Lipschitz regression by dynamic programming. The least cost of the road so far is convex in the
    level that it ends at, so its derivative is kept, as a rising line through some knots.
    """
    low, high = float(land.min()) - 1, float(land.max()) + 1
    knots, derivative, best = np.array([low, high]), np.zeros(2), []
    for ground, weight in zip(land.tolist(), weights.tolist(), strict=True):
        at, kink = knots.searchsorted(ground), np.interp(ground, knots, derivative)
        knots = np.concatenate([knots[:at], [ground], knots[at:]])
        derivative = np.concatenate([derivative[:at], [kink], derivative[at:]])
        derivative += weight * np.maximum(knots - ground, _COST_OF_FILL * (knots - ground))
        best.append(level := float(np.interp(0, derivative, knots)))
        # Any next level within a climb of the best one costs no more, so the line parts at its root.
        at = derivative.searchsorted(0)
        knots = np.concatenate([knots[:at] - climb, [level - climb, level + climb], knots[at:] + climb])
        derivative = np.concatenate([derivative[:at], [0, 0], derivative[at:]])
        kept = slice(max(knots.searchsorted(low) - 1, 0), knots.searchsorted(high) + 1)
        knots, derivative = knots[kept], derivative[kept]
    for place in reversed(range(len(best) - 1)):
        best[place] = min(max(best[place], best[place + 1] - climb), best[place + 1] + climb)
    return np.array(best)


def _river_levels(
    lattice: Lattice, heights: Floats, stations: _Stations, width: float, follows_curve: bool
) -> Floats:
    """(n,) the brim: never above the lower bank, and never rising on the way to the lower end."""
    along = np.gradient(stations.plan, axis=0)
    sideways = along[:, ::-1] * [1, -1] * (stations.half_widths / stations.step)[:, None]
    banks = [lattice.bilinear(*(stations.plan + side * sideways).T, heights)[0] for side in (-1, 0, 1)]
    land = np.min(banks, axis=0)
    wanted = stations.levels if follows_curve else land
    downstream = slice(None, None, 1 if wanted[0] >= wanted[-1] else -1)
    fall = _LEAST_FALL * stations.step * np.arange(len(land))
    brim = np.minimum.accumulate(np.minimum(wanted, land)[downstream] + fall) - fall
    brim = np.minimum(brim, _smoothed(brim, _SMOOTHING * width / stations.step))[downstream]
    return np.full_like(brim, brim.min()) if stations.is_loop else brim


def _smoothed(values: Floats, deviation: float) -> Floats:
    """(n,) under a Gaussian that is this many samples wide. The ends stay, and no slope steepens."""
    reach = int(min(np.ceil(3 * deviation), len(values) - 1))
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    return np.convolve(np.pad(values, reach, "reflect", reflect_type="odd"), kernel / kernel.sum(), "valid")


def _thinned(stations: _Stations, tolerance: float) -> Floats:
    """(n, 4) the place, level and half width of those stations that it takes to stay within the tolerance."""
    table = np.column_stack([stations.plan, stations.levels, stations.half_widths])
    bends = np.linalg.norm(np.diff(table, 2, axis=0), axis=1)
    needed = np.cumsum(np.sqrt(bends / (8 * tolerance)).clip(1 / _LONGEST_STRETCH))
    return table[np.concatenate([[True], run_starts(needed.astype(int)), [True]])].astype(np.float32)


class _Banks:
    """(rows, columns) grids of the heights that a path's banks allow, and of its nearest point."""

    def __init__(self, lattice: Lattice, heights: Floats, width: float, settings: PathSettings) -> None:
        self.lattice, self.width, self.slope = lattice, width, np.float32(np.tan(settings.bank_angle))
        self._fills, self._gentlest = (
            settings.kind == "ROAD",
            (1 - _ROUNDING) * (1 - _RUGGEDNESS[settings.kind]),
        )
        self.is_reached = np.zeros(lattice.shape, bool)
        far = np.float32(100 * width)
        self.floor, self.ceiling, self.level = heights - far, heights + far, heights.copy()
        self.outside, self.half_width = np.full((2, *lattice.shape), far)
        """How far each sample is beyond the path's edge, and half the path's width there."""

        self._block = max(lattice.shape) // _BLOCKS + 1
        starts = [np.arange(0, count, self._block) for count in lattice.shape]
        self._lowest, self._highest = (
            extreme.reduceat(extreme.reduceat(heights, starts[1], 1), starts[0], 0)
            for extreme in (np.minimum, np.maximum)
        )

    def rise(self, outside: Floats) -> Floats:
        """How far a bank has risen or fallen, at these distances from the edge."""
        return self.slope * outside * (1 + outside * np.float32(1 / (_STEEPENING * self.width)))

    def add(self, stations: _Stations) -> Job[None]:
        """Take in each straight stretch of the path."""
        xs, ys = self.lattice.coordinates()
        table = _thinned(stations, _CHORD_ERROR * self.lattice.spacing.min())
        for number, (start, (east, north, climb, widening)) in enumerate(
            zip(table, np.diff(table, axis=0), strict=False)
        ):
            yield 0.9 * number / len(table)
            if not (window := self._reach(xs, ys, table[number : number + 2])):
                continue
            x, y = xs[window[1]] - start[0], ys[window[0], None] - start[1]
            scale = np.float32(1 / (east * east + north * north + 1e-30))
            along = (x * (east * scale) + y * (north * scale)).clip(0, 1)
            half_width, level = start[3] + widening * along, start[2] + climb * along
            outside = np.sqrt((x - east * along) ** 2 + (y - north * along) ** 2) - half_width
            rise = self.rise(np.maximum(outside, 0))
            np.minimum(self.ceiling[window], level + rise, out=self.ceiling[window])
            np.maximum(self.floor[window], level - rise, out=self.floor[window])
            is_nearest = outside < self.outside[window]
            for grid, values in (self.outside, outside), (self.level, level), (self.half_width, half_width):
                np.copyto(grid[window], values, where=is_nearest)
        self.is_reached = self.outside < 100 * self.width

    def _reach(self, xs: Floats, ys: Floats, ends: Floats) -> Window | None:
        """Round all the blocks of land that a stretch or its banks may touch, given its (2, 4) ends."""
        (x, y, level, half_width), size = ends.mean(axis=0), self._block
        slack = np.abs(ends[1] - ends[0]) / 2
        gaps = [
            np.maximum(
                np.abs(places[::size] + step * (size - 1) / 2 - at) - (step * (size + 2) / 2 + spare), 0
            )
            ** 2
            for places, step, at, spare in zip(
                (xs, ys), self.lattice.spacing.tolist(), (x, y), slack, strict=False
            )
        ]
        outside = np.maximum(np.sqrt(gaps[0] + gaps[1][:, None]) - (half_width + slack[3]), 0)
        relief = np.maximum(self._highest - level, (level - self._lowest) * self._fills) + slack[2]
        is_touched = self._gentlest * self.rise(outside) <= np.maximum(relief, 0)
        rows, columns = (np.flatnonzero(is_touched.any(axis=axis)) for axis in (1, 0))
        if not len(rows):
            return None
        return slice(rows[0] * size, (rows[-1] + 1) * size), slice(
            columns[0] * size, (columns[-1] + 1) * size
        )
