"""Stamping a mesh or a heightmap into land. All that lies beyond the stamp's soft edge stays as it is."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, run_starts, smoothstep, sum_by
from ..errors import InputError
from ..jobs import Job, portion
from ..mesh import Mesh
from ..scene.raster import depth_planes, depth_test_job
from ..scene.view import ScreenTriangles
from ..settings.composing import StampSettings
from ..settings.terrain import LandSettings
from .grid_erosion import eroded
from .heightfield import Heightfield, fill_voids
from .lattice import Lattice
from .roughness import fractals_at
from .site import BUILT_MASKS, Site

_FOOTPRINT_SAMPLES = 64, 512
"""The fewest and the most across a stamp."""
_SKIRT_SAMPLES = 24
"""Across the soft edge."""
_EDGE_SHARE, _EDGE_RUN = 0.25, 2.2
"""An automatic soft edge is at least this share of the stamp's width, and so many times its rim's height."""
_FILLET = 0.3
"""Over this share of its height, a stamp's foot curves into the land."""
_WARP, _BUMPS = 0.3, 0.5
"""At full roughness: how far a stamp is pushed sideways, by its width, and up and down, by its height."""
_FEATURE = 0.4
"""The distance between its spurs, by its width."""
_YOUTH = 0.5
_DEEPEST_CUT, _DEEPEST_SILT = 1.0, 0.2
"""As shares of how far the ground has moved. More would leave a moat round a hill, and fill a pit."""
_BURIED_FROM = 0.15
"""The ground's old masks are gone where it has moved by this share of the most that any has."""


@dataclass(frozen=True, eq=False)
class Shape:
    """A mesh to stamp, in the land's true lengths."""

    points: Floats
    """(points, 3)"""
    triangles: Ints
    """(triangles, 3)"""
    up: Floats
    """(3,) square to the base that it stands on."""


@dataclass(frozen=True, eq=False)
class Heightmap:
    """A picture to stamp, in the land's true lengths."""

    pixels: Floats
    """(rows, columns) in any range, with the bottom row first."""
    corner: Floats
    """(2,) where its bottom left lies."""
    sides: Floats
    """(2, 2) from there along its bottom, and along its left side."""
    height: float
    """From the darkest pixel to the brightest."""


@dataclass(frozen=True, eq=False)
class _Footprint:
    """A shape's surface, seen from above."""

    lattice: Lattice
    heights: Floats
    """(rows, columns) carried on smoothly past its outline."""
    is_covered: Flags
    """(rows, columns)"""
    width: float

    def rim(self) -> Floats:
        """(n, 3) the covered samples that have an uncovered neighbour."""
        around = np.pad(self.is_covered, 1)
        is_inner = around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:]
        (row, column), (x, y) = np.nonzero(self.is_covered & ~is_inner), self.lattice.coordinates()
        return np.stack([x[column], y[row], self.heights[row, column]], axis=1)


def stamp_job(site: Site, stamp: Shape | Heightmap, settings: StampSettings) -> Job[Mesh]:
    """The land with the stamp in it. That is the very same mesh if the stamp moves none of it."""
    if isinstance(stamp, Heightmap):
        verts, lifts, cover = _heightmap_lifts(site, stamp, settings)
    else:
        verts, lifts, cover = yield from portion(_shape_lifts(site, stamp, settings), 0, 0.2)
    lifts, cover = lifts * np.float32(settings.strength), cover * np.float32(settings.strength)
    if settings.mode == "FLATTEN":
        masks = {"plot": 1.0, "road": 0.0, "river": 0.0, "flow": 0.0}
        return site.reshaped(verts, lifts, cover, masks) if cover.any() else site.mesh
    if not lifts.any():
        return site.mesh
    yield 0.2
    cover = smoothstep(np.abs(lifts), 0, _BURIED_FROM * np.abs(lifts).max())
    buried: dict[str, Floats | float] = dict.fromkeys((*BUILT_MASKS, "flow", "sediment"), 0.0)
    if settings.erosion:
        change, left = yield from portion(_erosion(site, verts, lifts, settings), 0.2, 0.95)
        lifts, buried = lifts + change, buried | left
    return site.reshaped(verts, lifts, cover, buried)


def _heightmap_lifts(site: Site, stamp: Heightmap, settings: StampSettings) -> tuple[Ints, Floats, Floats]:
    """The picture is added to the land. Its border counts as no height, so a crater is dug too."""
    lengths, pixels = np.linalg.norm(stamp.sides, axis=1), stamp.pixels
    if abs(np.linalg.det(stamp.sides)) <= 1e-3 * lengths.max() ** 2:
        raise InputError("Seen from above the heightmap covers no ground: lay it flat, with Alt+R")
    if min(pixels.shape) < 2 or not np.isfinite(pixels).all():
        raise InputError("The heightmap needs at least 2 by 2 pixels, none of them NaN or infinite")
    corners = stamp.corner + np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) @ stamp.sides
    verts = site.within(corners.min(axis=0), corners.max(axis=0))
    offsets = np.stack([site.x[verts], site.y[verts]]) - stamp.corner[:, None]
    u, v = (np.linalg.inv(stamp.sides.T) @ offsets).astype(np.float32)
    falloff = min(settings.falloff or _EDGE_SHARE * lengths.min(), lengths.min() / 2)
    across, along = (
        smoothstep(np.minimum(t, 1 - t), 0, falloff / side) for t, side in zip((u, v), lengths, strict=True)
    )
    (values,) = Lattice(np.zeros(2), 1 / np.subtract(pixels.shape[::-1], 1), pixels.shape).bilinear(
        u, v, pixels
    )
    base = np.median(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]))
    scale = stamp.height / float(np.ptp(pixels) or 1) * (-1 if settings.mode == "LOWER" else 1)
    return verts, (values - base) * np.float32(scale) * across * along, across * along


def _shape_lifts(site: Site, shape: Shape, settings: StampSettings) -> Job[tuple[Ints, Floats, Floats]]:
    """The (n,) vertices near the shape, how far each rises, and how much it covers each."""
    footprint = yield from portion(_footprint(shape, settings.mode, site.cell), 0, 0.5)
    rim, sign = footprint.rim(), np.float32(-1 if settings.mode == "LOWER" else 1)
    falloff = settings.falloff or _automatic_falloff(site, rim, footprint.width, settings.mode)
    warp = _WARP * settings.roughness * footprint.width * (settings.mode != "FLATTEN")
    reach = falloff + warp + 3 * max(site.cell, falloff / _SKIRT_SAMPLES)
    verts = site.within(rim[:, :2].min(axis=0) - reach, rim[:, :2].max(axis=0) + reach)
    x, y, z = site.x[verts], site.y[verts], site.z[verts]
    if not len(verts):
        return verts, z, z
    if warp:
        middle = shape.points.mean(axis=0).tolist()  # The detail travels with the stamp.
        feature = _FEATURE * footprint.width
        east, north, bumps = fractals_at(x - middle[0], y - middle[1], feature, settings.seed, 3)
        x, y = x + np.float32(warp) * east, y + np.float32(warp) * north
    yield 0.6
    distances, rim_heights = _skirt(rim, falloff, site.cell, x, y)
    heights, inside = footprint.lattice.bilinear(
        x, y, footprint.heights, footprint.is_covered.astype(np.float32)
    )
    # A vertex further out is covered too, so that the faces which the outline crosses are whole.
    margin = 1.5 * max(site.cell, falloff / _SKIRT_SAMPLES)
    cover = np.where(inside > 0.5, np.float32(1), 1 - smoothstep(distances, margin, margin + falloff))
    yield 0.9
    if settings.mode == "FLATTEN":
        plot = np.where(
            inside > 0.5, np.float32(1), 1 - smoothstep(distances, margin, margin + 2 * site.cell)
        )
        return verts, (_base_heights(shape, x, y) - z) * cover, plot
    gaps = sign * (rim_heights + (heights - rim_heights) * inside - z)
    tallest = float((gaps * cover).max())
    if tallest <= 0:
        return verts, 0 * z, cover
    fillet = np.float32(min(_FILLET * tallest, falloff))
    lifts = (np.maximum(gaps, 0) + np.maximum(fillet - np.abs(gaps), 0) ** 2 / (4 * fillet)) * cover
    if warp:
        lifts += (
            np.float32(_BUMPS * settings.roughness)
            * bumps
            * np.minimum(lifts, min(tallest, footprint.width) / 2)
        )
    return verts, sign * lifts, cover


def _footprint(shape: Shape, mode: str, cell: float) -> Job[_Footprint]:
    """The shape's top for RAISE, its underside for LOWER, and its base for FLATTEN."""
    low, high = (
        shape.points[:, :2].min(axis=0, initial=np.inf),
        shape.points[:, :2].max(axis=0, initial=-np.inf),
    )
    if not (len(shape.triangles) and (high > low).all()):
        raise InputError("Seen from above the stamp covers no ground: give it faces that do")
    step = (high - low) / np.clip(np.ceil((high - low) / cell), *_FOOTPRINT_SAMPLES)
    lattice, sign = Lattice.over(low - step / 2, high + step / 2, step), -1 if mode == "LOWER" else 1
    pixels = np.column_stack(
        [(shape.points[:, :2] - lattice.corner) / lattice.spacing + 0.5, sign * shape.points[:, 2]]
    )
    triangles = ScreenTriangles(pixels, shape.triangles, np.arange(len(shape.triangles)))
    nearest = yield from depth_test_job(triangles, *lattice.shape[::-1])
    is_covered, heights = nearest >= 0, np.zeros(lattice.shape, np.float32)
    if not is_covered.any():
        raise InputError("Seen from above the stamp covers no ground: give it faces that do")
    (row, column), (x, y) = np.nonzero(is_covered), lattice.coordinates()
    if mode == "FLATTEN":
        heights = _base_heights(shape, x, y[:, None])
    else:
        east, north, constant = depth_planes(triangles.corners(nearest[is_covered])).T
        heights[is_covered] = sign * (east * (column + 0.5) + north * (row + 0.5) + constant)
        heights = fill_voids(heights, ~is_covered)
    return _Footprint(lattice, heights, is_covered, float(np.sqrt(is_covered.sum() * step.prod())))


def _base_heights(shape: Shape, x: Floats, y: Floats) -> Floats:
    """Those of the plane that the shape stands on, at points of any shape."""
    normal = shape.up / shape.up[2]
    east, north, level = np.array([normal[0], normal[1], (shape.points @ normal).min()], np.float32)
    return level - east * x - north * y


def _automatic_falloff(site: Site, rim: Floats, width: float, mode: str) -> float:
    """Wide enough for a slope that soil could hold, between the rim and the land."""
    gaps = rim[:, 2] - site.lattice.bilinear(rim[:, 0], rim[:, 1], site.on_lattice(site.z))[0]
    tallest = {"RAISE": gaps, "LOWER": -gaps, "FLATTEN": np.abs(gaps)}[mode].max()
    return float(max(_EDGE_SHARE * width, min(_EDGE_RUN * tallest, site.size / 4), 2 * site.cell))


def _skirt(rim: Floats, falloff: float, cell: float, x: Floats, y: Floats) -> list[Floats]:
    """At (n,) points: the distance to the (rim, 3) points, and their height, both only within the falloff.

    The heights are weighted by inverse distance (Shepard 1968).
    """
    step = max(cell, falloff / _SKIRT_SAMPLES)
    reach = np.float32(falloff + 3 * step)
    low, high = np.array([x.min(), y.min()]) - reach, np.array([x.max(), y.max()]) + reach
    lattice = Lattice.over(low, high, step)
    samples = lattice.nearest(rim[:, 0], rim[:, 1])
    order = np.argsort(samples)
    groups = np.cumsum(run_starts(samples[order])) - 1
    thinned = sum_by(groups, rim[order], groups[-1] + 1) / np.bincount(groups)[:, None].astype(np.float32)

    (xs, ys), squares = lattice.coordinates(), np.ones(lattice.shape, np.float32)
    totals, weights = np.zeros((2, *lattice.shape), np.float32)
    for point in thinned:
        rows, columns = window = lattice.window(point[:2] - reach, point[:2] + reach)
        square = ((xs[columns] - point[0]) / reach) ** 2 + ((ys[rows, None] - point[1]) / reach) ** 2
        weight = (np.maximum(1 - square, 0) / (square + np.float32((step / reach) ** 2))) ** 2
        np.minimum(squares[window], square, out=squares[window])
        totals[window] += weight * point[2]
        weights[window] += weight
    heights = np.divide(totals, weights, out=np.full_like(totals, rim[:, 2].mean()), where=weights > 0)
    return lattice.bilinear(x, y, np.sqrt(squares) * reach, heights)


def _erosion(
    site: Site, verts: Ints, lifts: Floats, settings: StampSettings
) -> Job[tuple[Floats, dict[str, Floats]]]:
    """What rivers do to the (n,) lifted vertices, and the (n,) masks that they leave."""
    x, y, z, erodibility = site.x[verts], site.y[verts], site.z.copy(), np.zeros_like(site.z)
    z[verts] += lifts
    erodibility[verts] = lifts != 0
    moved = np.stack([x, y])[:, lifts != 0]
    window = site.lattice.window(moved.min(axis=1) - 4 * site.cell, moved.max(axis=1) + 4 * site.cell)
    land = Heightfield(site.on_lattice(z)[window], (site.lattice.spacing[0], site.lattice.spacing[1]))
    weather = LandSettings(erosion=settings.erosion, seed=settings.seed)
    worn = yield from eroded(land, weather, "ENDLESS", site.on_lattice(erodibility)[window], youth=_YOUTH)
    change, *masks = site.lattice.part(window).bilinear(
        x, y, worn.heights - land.heights, *worn.masks.values()
    )
    most = np.abs(lifts) * np.where(change > 0, np.float32(_DEEPEST_SILT), np.float32(_DEEPEST_CUT))
    change = most * np.tanh(np.divide(change, most, out=np.zeros_like(change), where=most > 0))
    return change, dict(zip(worn.masks, masks, strict=True))
