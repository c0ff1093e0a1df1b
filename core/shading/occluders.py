"""Shadow rays: which triangles lie on the lines from many points to one light.

Lines that meet at a light, or are parallel, are points in its view. So the points are sorted into a grid
there, and each triangle is tried against those under its box.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints, concatenate_columns, flags, indices, rows
from ..space.barycentric import edge_functions
from ..space.binning import candidate_pairs
from ..space.chunks import Chunks, InstancedChunks, Near, SphereTest
from ..vectors import cross, unit

_SPARSE = 8
"""With fewer lines than this for each sphere, it pays to find out which spheres have a line through them."""
_GRID = 128
_FEW_SPHERES = 256
_CUBE = np.array([np.roll(np.eye(3), axis + 1, axis=1) * sign for axis in range(3) for sign in (1, -1)])
"""A frame for each of the `cube_faces`."""


class Hits(NamedTuple):
    """Where some lines meet triangles."""

    points: Ints
    """(hits,) the point whose line it is."""
    distances: Floats
    """(hits,) from that point."""
    triangles: Ints
    """(hits,)"""
    areas: Floats
    """(3, hits) unnormalised barycentric weights."""


def gathered(found: Iterable[Hits]) -> Hits:
    """All in one."""
    none, nothing = np.zeros(0, np.intp), np.zeros((0, 3), np.float32)
    points, distances, triangles, areas = concatenate_columns(
        [(none, nothing[:, 0], none, nothing), *((*hits[:3], hits.areas.T) for hits in found)]
    )
    return Hits(points, distances, triangles, areas.T)


def hit_shares(areas: Floats) -> Floats:
    """(hits,) how much each counts. A ray through an edge hits the triangles on both sides of it."""
    return np.array([1, 1 / 2, 1 / 6], np.float32).take((areas == 0).sum(axis=0))


def cube_faces(directions: Floats) -> Ints:
    """(n,) the side of a cube that each of (3, n) directions points to: +X, -X, +Y, -Y, +Z or -Z."""
    (x, y, z), is_negative = np.abs(directions), (directions < 0).view(np.int8)
    return np.where(
        z >= np.maximum(x, y), 4 + is_negative[2], np.where(y > x, 2 + is_negative[1], is_negative[0])
    )


def orthonormal_basis(direction: Floats) -> Floats:
    """(3, 3) right-handed unit rows, of which the last is the (3,) unit direction."""
    across = unit(
        cross(
            np.array([0.31, 0.83, 0.47]) if abs(direction[1]) < 0.6 else np.array([0.83, 0.31, 0.47]),
            direction,
        )
    )
    return np.array([across, cross(direction, across), direction])


class Occluders:
    """Triangles with (3, triangles, 3) corners, and `crowds` of instances of others.

    They are held in float32, about a (3,) origin. Hits give their (triangles,) `numbers`, or their indices.
    """

    def __init__(
        self,
        corners: Floats,
        origin: Floats,
        numbers: Ints | None = None,
        crowds: Sequence[InstancedChunks] = (),
    ) -> None:
        numbers = indices(corners.shape[1]) if numbers is None else numbers
        self.origin, self._left_out = origin, indices(0)
        self._parts: list[Chunks | InstancedChunks] = (
            [Chunks(corners - origin, numbers)] if len(numbers) else []
        )
        self._parts += crowds

    def __bool__(self) -> bool:
        return bool(self._parts)

    def without(self, ranges: Ints) -> "Occluders":
        """Less the triangles whose numbers are in ascending (n, 2) ranges. Nothing is copied."""
        fewer = copy(self)
        fewer._left_out = ranges.ravel()
        return fewer

    def near(self, frame: Floats, is_near: SphereTest) -> Near:
        """At least those whose spheres pass a test, about the origin and rotated by a (3, 3) frame."""
        for part in self._parts:
            for corners, numbers in part.near(frame, is_near):
                if not len(self._left_out):
                    yield corners, numbers
                elif len(kept := np.flatnonzero(self._left_out.searchsorted(numbers, "right") % 2 == 0)):
                    yield corners.take(kept, axis=2), numbers.take(kept)

    def hits_along(self, points: Floats, direction: Floats) -> Iterator[Hits]:
        """Every hit on the lines along a (3,) unit direction through (3, n) points, both ahead and behind.

        The points are relative to `origin`. Distances behind are negative, and so are the areas of a triangle
        that faces against the direction.
        """
        frame = _frame_along(*direction.tolist())
        local = frame @ points
        for (x, y, z), numbers in self.near(frame, _Footprint(local[:2]).touches):
            for chosen, under in candidate_pairs(
                local[0], local[1], x.min(axis=0), x.max(axis=0), y.min(axis=0), y.max(axis=0), (x, y)
            ):
                across, up = _of(x, chosen), _of(y, chosen)
                across -= rows(local[0], under)
                up -= rows(local[1], under)
                inside, depths, triangles, areas = _intersect(across, up, z, chosen)
                under = rows(under, inside)
                yield Hits(under, depths - rows(local[2], under), rows(numbers, triangles), areas)

    def blocked(self, points: Floats, lamp: Floats) -> Flags:
        """(n,) whether anything lies between (3, n) points and a (3,) lamp.

        The points are relative to `origin`, and the lamp is in the scene's space.
        """
        hit = [hits.points for hits in self.hits_towards(points, lamp)]
        return flags(np.concatenate([indices(0), *hit]), points.shape[1])

    def hits_towards(self, points: Floats, lamp: Floats) -> Iterator[Hits]:
        """Every hit that `blocked` goes by. A distance is a fraction of the way to the lamp."""
        if not self:
            return
        eye = (lamp - self.origin).astype(np.float32)
        rays = points - eye[:, None]
        directions = unit(rays.T).T
        middle = unit(directions.mean(axis=1, dtype=float))
        if (middle @ directions).min() > 0.5:
            frames, faces = orthonormal_basis(middle)[None], np.zeros(points.shape[1], int)
        else:
            frames, faces = _CUBE, cube_faces(rays)
        for number, frame in enumerate(frames.astype(np.float32)):
            if len(chosen := np.flatnonzero(faces == number)):
                yield from self._hits_in(frame, eye, frame @ rays.take(chosen, axis=1), chosen)

    def _hits_in(self, frame: Floats, eye: Floats, local: Floats, points: Ints) -> Iterator[Hits]:
        depth = np.maximum(local[2], np.float32(1e-20))
        u, v = local[:2] / depth
        sides = unit(np.array([[1, 0, -u.min()], [-1, 0, u.max()], [0, 1, -v.min()], [0, -1, v.max()]]))
        apex, farthest = frame @ eye, depth.max()

        def is_in_frustum(centres: Floats, radii: Floats) -> Flags:
            centres = centres - apex[:, None]
            inside: Flags = np.minimum((sides @ centres).min(axis=0), farthest - centres[2]) >= -radii
            return inside

        for corners, numbers in self.near(frame, is_in_frustum):
            for hits in _in_perspective(corners - apex[:, None, None], u, v, depth):
                yield hits._replace(points=rows(points, hits.points), triangles=rows(numbers, hits.triangles))


@lru_cache(4096)
def _frame_along(*direction: float) -> Floats:
    return orthonormal_basis(np.array(direction)).astype(np.float32)


class _Footprint:
    """Where some parallel lines are, as (2, n) points in the plane across them."""

    def __init__(self, places: Floats) -> None:
        self._places = places

    def touches(self, centres: Floats, radii: Floats) -> Flags:
        """A `SphereTest`."""
        (low, high), centres = self._box, centres[:2]
        is_near: Flags = np.maximum(low - centres, centres - high).max(axis=0) <= radii
        if np.count_nonzero(is_near) < max(_FEW_SPHERES, self._places.shape[1] / _SPARSE):
            return is_near
        (left, bottom), (right, top) = self._cells(centres - radii), self._cells(centres + radii) + 1
        bottom, top, sums = bottom * (_GRID + 1), top * (_GRID + 1), self._summed_areas
        above = rows(sums, top + right) - rows(sums, top + left)
        return is_near & (above > rows(sums, bottom + right) - rows(sums, bottom + left))

    @cached_property
    def _box(self) -> tuple[Floats, Floats]:
        return self._places.min(axis=1, keepdims=True), self._places.max(axis=1, keepdims=True)

    def _cells(self, places: Floats) -> Ints:
        low, high = self._box
        return ((places - low) * (_GRID / np.maximum(high - low, 1e-20))).clip(0, _GRID - 1).astype(np.int32)

    @cached_property
    def _summed_areas(self) -> Ints:
        """How many cells with a line are below and to the left of each point of a grid (Crow 1984)."""
        table, (columns, lines) = np.zeros((_GRID + 1, _GRID + 1), np.int32), self._cells(self._places) + 1
        table[lines, columns] = 1
        return table.cumsum(axis=0, out=table).cumsum(axis=1, out=table).ravel()


def _in_perspective(corners: Floats, u: Floats, v: Floats, depth: Floats) -> Iterator[Hits]:
    """The hits between a lamp and (n,) places and depths in its view, on (axes, 3, triangles) corners."""
    x, y, z = corners
    ahead = np.flatnonzero(z.max(axis=0) > 0)
    x, y, z = (values.take(ahead, axis=1) for values in (x, y, z))

    # A corner behind the lamp is infinitely far out, on a side that only the others can rule out.
    is_cut, inverse_depth = z.min(axis=0) <= 0, 1 / np.maximum(z, np.float32(1e-12))
    bounds, projected = [], []
    for across in x, y:
        places = across * inverse_depth
        projected.append(np.where(is_cut, np.nan, places))
        is_astride = is_cut & (across.min(axis=0) < 0) & (across.max(axis=0) > 0)
        bounds += [
            np.where(is_astride, -np.inf, places.min(axis=0)),
            np.where(is_astride, np.inf, places.max(axis=0)),
        ]
    left, right, bottom, top = bounds
    for chosen, under in candidate_pairs(u, v, left, right, bottom, top, (projected[0], projected[1])):
        w = _of(z, chosen)
        inside, depths, triangles, areas = _intersect(
            _of(x, chosen) - rows(u, under) * w,
            _of(y, chosen) - rows(v, under) * w,
            z,
            chosen,
        )
        under = rows(under, inside)
        shares = depths / rows(depth, under)
        between = np.flatnonzero((shares > 1e-4) & (shares < 1))
        yield Hits(
            rows(under, between),
            1 - rows(shares, between),
            rows(ahead, rows(triangles, between)),
            _of(areas, between),
        )


def _intersect(x: Floats, y: Floats, z: Floats, triangles: Ints) -> tuple[Ints, Floats, Ints, Floats]:
    """The pairs that hit, and their depths, triangles and areas, from (3, pairs) corners about each line."""
    areas = edge_functions(x, y)
    inside = np.flatnonzero((areas.min(axis=0) >= 0) != (areas.max(axis=0) <= 0))
    areas, triangles = _of(areas, inside), rows(triangles, inside)
    return inside, (areas * _of(z, triangles)).sum(axis=0) / areas.sum(axis=0), triangles, areas


def _of(corners: Floats, chosen: Ints) -> Floats:
    """Some columns of a (3, n) array."""
    return rows(corners.T, chosen).T
