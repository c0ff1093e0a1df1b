"""Where segments cross triangles, which may be moving.

Each triangle is a frame: two of its sides and its unit normal. A segment's ends are measured in the
frames that the triangle has when the segment starts and stops, so only relative motion matters.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, blocks, joined, planar, rows, run_starts
from ..vectors import cross, dot, length, reciprocal, scaled, unit
from .box_tree import BoxTree

_OVERLAP = 1e-9
"""Triangles are this share larger, so that nothing slips between two."""


def triangle_boxes(points: Floats, verts: Ints) -> tuple[Floats, Floats]:
    """The lowest and highest corner of each, worked out a coordinate and a cache's worth at a time."""
    points = planar(points)
    low, high = np.empty((2, points.shape[1], len(verts)), points.dtype)
    for block in blocks(len(verts), 4):
        columns = np.ascontiguousarray(verts[block].T, np.intp)
        for axis, values in enumerate(points.T):
            corners = rows(values, columns)
            corners.min(axis=0, out=low[axis, block])
            corners.max(axis=0, out=high[axis, block])
    return low.T, high.T


@dataclass(frozen=True, eq=False)
class Triangles:
    points: Floats
    """(vertices, 3)"""
    verts: Ints
    """(triangles, 3)"""
    order: Ints | None = None
    """The order of an earlier pose's tree, which saves sorting again."""

    def corners(self, chosen: Ints | None = None) -> list[Floats]:
        verts = self.verts if chosen is None else rows(self.verts, chosen)
        return [rows(self._planar_points, column) for column in verts.T]

    @cached_property
    def _planar_points(self) -> Floats:
        return planar(self.points.astype(np.float64, copy=False))

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        return triangle_boxes(self._planar_points, self.verts)

    @cached_property
    def tree(self) -> BoxTree:
        return BoxTree(*self.box, self.order)

    @cached_property
    def rulers(self) -> Floats:
        """(3, triangles, 4) affine functions: the share of the first side, of the second, and the height."""
        a, b, c = self.corners()
        normal = cross(b - a, c - a)
        scale = reciprocal(dot(normal, normal))
        axes = scaled(cross(c - a, normal), scale), scaled(cross(normal, b - a), scale), unit(normal)
        return np.ascontiguousarray([np.column_stack([axis, -dot(axis, a)]) for axis in axes])

    def measure(self, axis: int, chosen: Ints, points: Floats) -> Floats:
        ruler = rows(self.rulers[axis], chosen)
        return dot(points, ruler) + ruler[:, 3]

    def normals(self, chosen: Ints) -> Floats:
        return planar(rows(self.rulers[2], chosen)[:, :3])

    def at(self, chosen: Ints, places: Floats) -> Floats:
        """The points that have these (n, 3) measures."""
        a, b, c = self.corners(chosen)
        u, v, height = places.T
        return a + scaled(b - a, u) + scaled(c - a, v) + scaled(self.normals(chosen), height)


@dataclass(frozen=True, eq=False)
class Crossings:
    segments: Ints
    triangles: Ints
    shares: Floats
    """How far along its segment each is."""
    starts: Floats
    """(n, 3) the segment's start, as measured by the triangle."""
    stops: Floats

    def places(self, shares: Floats) -> Floats:
        return self.starts + scaled(self.stops - self.starts, shares)

    def only(self, chosen: Ints) -> "Crossings":
        return Crossings(*(rows(values, chosen) for values in vars(self).values()))

    def nearest(self) -> "Crossings":
        """The first on each segment that has any, in order of segment."""
        order = np.argsort(self.segments + self.shares / 2)
        return self.only(order[run_starts(self.segments.take(order))])


def crossings(
    triangles: Triangles,
    starts: Floats,
    stops: Floats,
    earlier: Triangles | None = None,
    late: Floats | None = None,
    slack: float = _OVERLAP,
) -> Crossings:
    """Every crossing of (n, 3) segments. If the triangles move, `earlier` is where they came from.

    `late` is the share of that move which was over before each segment began. Triangles that bend
    disagree about a segment's path, and need more `slack`.
    """
    none = np.zeros(0, np.intp)
    found = [(none, none, np.zeros(0), planar(np.zeros((0, 3))), planar(np.zeros((0, 3))))]
    if len(triangles.verts):
        found += _crossings(triangles, planar(starts), planar(stops), earlier, late, slack)
    return Crossings(*joined(found))


def _crossings(
    now: Triangles,
    starts: Floats,
    stops: Floats,
    earlier: Triangles | None,
    late: Floats | None,
    slack: float,
) -> Iterator[tuple[Ints, Ints, Floats, Floats, Floats]]:
    def measures(axis: int, segments: Ints, chosen: Ints) -> tuple[Floats, Floats]:
        start = rows(starts, segments)
        first = now.measure(axis, chosen, start)
        if earlier:
            waiting = 1 if late is None else 1 - rows(late, segments)
            first += (earlier.measure(axis, chosen, start) - first) * waiting
        return first, now.measure(axis, chosen, rows(stops, segments))

    for segments, chosen in (_swept(earlier, now) if earlier else now.tree).along(starts, stops):
        h0, h1 = measures(2, segments, chosen)
        through = np.flatnonzero((h0 > 0) != (h1 > 0))
        segments, chosen, h0, h1 = (rows(values, through) for values in (segments, chosen, h0, h1))
        (u0, u1), (v0, v1) = measures(0, segments, chosen), measures(1, segments, chosen)
        shares = h0 / (h0 - h1)
        u, v = u0 + (u1 - u0) * shares, v0 + (v1 - v0) * shares
        inside = np.flatnonzero((u >= -slack) & (v >= -slack) & (u + v <= 1 + slack))
        ends = (np.stack([rows(x, inside) for x in end]).T for end in ((u0, v0, h0), (u1, v1, h1)))
        yield rows(segments, inside), rows(chosen, inside), rows(shares, inside), next(ends), next(ends)


def _swept(earlier: Triangles, now: Triangles) -> BoxTree:
    """A margin allows for the arcs on which turning triangles move."""
    (low0, high0), (low1, high1) = earlier.box, now.box
    margin = (length(low1 - low0) + length(high1 - high0))[:, None] / 8
    return BoxTree(np.minimum(low0, low1) - margin, np.maximum(high0, high1) + margin, now.order)
