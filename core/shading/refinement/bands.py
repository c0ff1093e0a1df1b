"""Cutting a band along each outline, as wide as its penumbra.

One side of a band is lit and the other is in shade, so blending across it draws the shadow's edge. That works
in any domain and after any export, as two colours at one vertex would not.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, concatenate_columns, flags, indices, rows
from ...jobs import Job, portion
from ...mesh.cutting.segments import Chords, cut_along
from ...mesh.cutting.triangulation import Triangulation
from ...vectors import cross, dot, length, unit
from ...visibility.strokes import Paths, simplified
from .outlines import Outlines, rays_from
from .receiver import Receiver, sheets

_LEAST_CONTRAST = 0.03
"""Across a band that is worth cutting, in the square root of light."""
_STRAY = 0.3
"""How far a band may stray from its outline, as a fraction of half its width."""
_COARSENINGS = 1, 2, 4, 8, 16
"""Too many outlines for the budget are blurred by these factors in turn, before any is left out."""
_FACES_PER_SEGMENT, _FACES_PER_CHORD = 6, 2.2
_PROBES = 1 / 6, 1 / 2, 5 / 6
_WIDE, _INNER_LINES = 0.01, 0.4
"""A band whose half is over this share of the receiver also gets lines so far out, to ease in and out."""
_STEEPEST = 12
"""The tangent of the most glancing angle at which a band is followed over the surface."""


@dataclass(frozen=True, eq=False)
class _Bands:
    """A row for each straight piece."""

    paths: Ints
    """(n,) a number for the outline that each is part of."""
    ends: Floats
    """(n, 2, 3) along its middle."""
    offsets: Floats
    """(n, 2, 3) from there to its left side, mitred with its neighbours."""
    ways: Floats
    """(n, 2, 3) the unit directions in which it is cast on the surface."""
    slopes: Floats
    """(n,) how far along those the surface recedes, for each unit across."""
    lifts: Floats
    """(n, 2, 3) to where shadow rays start, which shifts the shadow that they find."""

    def select(self, chosen: Ints) -> "_Bands":
        return _Bands(*(values[chosen] for values in vars(self).values()))


def cut_bands(
    net: Triangulation, receiver: Receiver, outlines: list[Outlines], budget: float
) -> Job[Triangulation]:
    """The triangulation, cut along the outlines that show most for the faces that they take."""
    outlines = [each for each in outlines if len(each.paths)]
    if not outlines:
        return net
    for factor in _COARSENINGS:
        bands = _all_bands(receiver, outlines, factor * receiver.least_width)
        if _FACES_PER_SEGMENT * len(bands.paths) < 1.2 * budget:
            break
    contrasts = yield from portion(_contrasts(receiver, bands), 0, 0.4)
    shows = np.flatnonzero(contrasts > _LEAST_CONTRAST)
    bands, contrasts = bands.select(shows), contrasts[shows]
    owners, chords = _cast(receiver, bands)
    if not len(owners):
        return net

    # Without a band, an edge is blurred over its whole triangle.
    corners = rows(receiver.corners, chords.parents)
    blurs = np.sqrt(length(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])))
    blurs = np.maximum(blurs - length(bands.offsets).mean(axis=1)[owners], 0)
    gains = contrasts[owners] ** 2 * blurs * length(np.subtract(*receiver.points(chords).transpose(1, 0, 2)))
    paths = bands.paths[owners]
    merits = (np.bincount(paths, gains) / np.maximum(np.bincount(paths), 1))[paths]
    order = np.lexsort((owners, paths, -merits))
    order = order[merits[order] > 0]

    chords, count = (
        Chords(receiver.parents[chords.parents], chords.ends),
        min(len(order), int(budget / _FACES_PER_CHORD)),
    )
    while count:
        trial = net.copy()
        yield from portion(cut_along(trial, chords.select(order[:count])), 1, 1)
        if trial.added_faces <= budget:
            return trial
        count = int(0.95 * count * budget / trial.added_faces)
    return net


def _all_bands(receiver: Receiver, outlines: list[Outlines], least_width: float) -> _Bands:
    parts, first = [], 0
    for each in outlines:
        points = each.paths.points.copy()
        points[:, 3] = np.maximum(points[:, 3], least_width)
        paths = simplified(Paths(each.paths.offsets, points), _STRAY * points[:, 3])
        numbers, *rest = vars(_bands(receiver, paths, each.lamp)).values()
        parts.append((first + numbers, *rest))
        first += len(paths)
    return _Bands(*concatenate_columns(parts))


def _bands(receiver: Receiver, paths: Paths, lamp: Floats | None) -> _Bands:
    starts = np.flatnonzero(~flags(paths.offsets[1:] - 1, len(paths.points)))
    ends, widths = np.split(paths.points[np.stack([starts, starts + 1], axis=1)], [3], axis=2)
    normals = rows(receiver.normals, receiver.nearest(ends.mean(axis=1))[0])
    ways = np.stack([-normals] * 2, axis=1) if lamp is None else rays_from(lamp, ends)
    lifts = rows(receiver.normals, receiver.nearest(ends.reshape(-1, 3))[0]).reshape(ends.shape)
    lifts *= receiver.surface.ray_bias * (lamp is not None) * (dot(lifts, ways) < 0)[..., None]
    forward = unit(ends[:, 1] - ends[:, 0])
    lefts = unit(cross(forward, ways[:, 0]))

    firsts, lasts = paths.offsets[:-1] - indices(len(paths)), paths.offsets[1:] - indices(len(paths)) - 2
    neighbours = indices(len(starts))[:, None] + np.array([-1, 1])
    neighbours[firsts, 0], neighbours[lasts, 1] = np.where(paths.is_closed, [lasts, firsts], [firsts, lasts])
    mitres = lefts[:, None] + lefts[neighbours]
    mitres *= 2 / np.maximum(dot(mitres, mitres), 0.5)[..., None]
    # An open end runs on a little, so that both sides reach whatever it ends at.
    for end, tips in enumerate((firsts[~paths.is_closed], lasts[~paths.is_closed])):
        ends[tips, end] += (
            (2 * end - 1) * forward[tips] * np.minimum(2 * widths[tips, end], 4 * receiver.least_width)
        )
    cosines = np.maximum(np.abs(dot(ways[:, 0], normals)), 1 / _STEEPEST)
    numbers = np.repeat(indices(len(paths)), paths.sizes - 1)
    ways = ways if lamp is None else rays_from(lamp, ends)
    slopes = np.sqrt(1 - np.minimum(cosines, 1) ** 2) / cosines
    return _Bands(numbers, ends, mitres * widths, ways, slopes, lifts)


def _contrasts(receiver: Receiver, bands: _Bands) -> Job[Floats]:
    """(n,) the most that the light differs from one side of each to the other."""
    shares = np.array([[1 - share, share] for share in _PROBES])
    middles, ways = shares @ bands.ends, shares @ bands.ways
    offsets = (
        unit(cross(bands.ends[:, 1:] - bands.ends[:, :1], ways))
        * (length(bands.offsets) @ shares.T)[..., None]
    )
    normals = rows(receiver.normals, receiver.nearest(middles.reshape(-1, 3))[0]).reshape(middles.shape)
    offsets += ways * (dot(offsets, normals) / np.maximum(-dot(ways, normals), 1 / _STEEPEST))[..., None]
    triangles, weights, distances = receiver.nearest(
        np.stack([middles + offsets, middles - offsets]).reshape(-1, 3)
    )
    looks = yield from receiver.looks(receiver.parents[triangles], weights)
    left, right = looks.reshape(2, *middles.shape)
    # In a room's corner one side is off the surface, and there is an edge already.
    is_on = (distances.reshape(2, *middles.shape[:2]) < length(offsets) / 2).all(axis=0)
    is_on |= (bands.slopes > 1e-3)[:, None]
    return (np.abs(left - right).max(axis=2) * is_on).max(axis=1)


def _cast(receiver: Receiver, bands: _Bands) -> tuple[Ints, Chords]:
    """The lines of each band, on the triangles that are near and face it: (n,) bands, and their chords."""
    every, halves = indices(len(bands.paths)), length(bands.offsets)
    wide = np.flatnonzero(np.isin(bands.paths, bands.paths[halves.max(axis=1) > _WIDE * receiver.size]))
    lines = np.concatenate([every, every, wide, wide])
    shares = np.repeat([1, -1, _INNER_LINES, -_INNER_LINES], [len(every)] * 2 + [len(wide)] * 2)
    ends, ways = (
        (bands.ends - bands.lifts)[lines] + shares[:, None, None] * bands.offsets[lines],
        bands.ways[lines],
    )
    reaches = (halves * (1.2 + 2 * bands.slopes[:, None]))[lines, :, None] * ways
    planes, near = sheets(ends - reaches, ways)
    bounds = np.concatenate([near, -sheets(ends + reaches, ways)[1][2:]])
    hull = np.concatenate([ends - reaches, ends + reaches], axis=1)
    found = [(indices(0), indices(0), np.zeros((0, 2, 3)))]
    for sides, triangles in receiver.triangles.bvh.overlapping(hull.min(axis=1), hull.max(axis=1)):
        facing = np.flatnonzero(dot(rows(receiver.normals, triangles), ways[sides, 0]) < -0.5 / _STEEPEST)
        sides, triangles = sides[facing], triangles[facing]
        pairs, chords = receiver.chords(triangles, planes[sides], bounds[:, sides])
        found.append((lines[sides[pairs]], chords.parents, chords.ends))
    owners, *columns = concatenate_columns(found)
    return owners, Chords(*columns)
