"""Intersecting segments with triangles, which may be moving.

A segment's ends are expressed in a triangle's own coordinates: barycentric u and v, and height. Each end uses
the pose that the triangle has at that moment, so only relative motion matters.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, concatenate_columns, planar, rows, run_starts
from ..vectors import length, scaled
from .bvh import BVH
from .triangles import Triangles

_EDGE_TOLERANCE = 1e-9
"""Triangles count as larger by this much in barycentric terms, so that nothing slips between two."""


@dataclass(frozen=True, eq=False)
class SegmentHits:
    """A row for each point at which a segment passes through a triangle."""

    segments: Ints
    """(hits,)"""
    triangles: Ints
    """(hits,)"""
    fractions: Floats
    """(hits,) how far along its segment each is, from 0 to 1."""
    starts: Floats
    """(hits, 3) the u, v and height of the segment's start, against the triangle."""
    stops: Floats
    """(hits, 3) the same for its end."""

    def coordinates_at(self, fractions: Floats) -> Floats:
        """(hits, 3) the u, v and height at (hits,) fractions along the segments."""
        return self.starts + scaled(self.stops - self.starts, fractions)

    def select(self, chosen: Ints) -> "SegmentHits":
        """The hits at these (chosen,) indices."""
        return SegmentHits(*(rows(values, chosen) for values in vars(self).values()))

    def nearest(self) -> "SegmentHits":
        """The first hit of each segment that has any, in order of segment."""
        order = np.argsort(self.segments + self.fractions / 2)
        return self.select(order[run_starts(self.segments.take(order))])


def intersect_segments(
    triangles: Triangles,
    starts: Floats,
    stops: Floats,
    earlier: Triangles | None = None,
    elapsed: Floats | None = None,
    tolerance: float = _EDGE_TOLERANCE,
) -> SegmentHits:
    """Every hit of the segments with (n, 3) starts and stops.

    If the triangles move, `earlier` is their pose at the start of the move, and `elapsed` is the (n,)
    fraction of it that was over when each segment began. Triangles that deform disagree about a segment's
    path, and need a larger `tolerance`.
    """
    none = np.zeros(0, np.intp)
    found = [(none, none, np.zeros(0), planar(np.zeros((0, 3))), planar(np.zeros((0, 3))))]
    if len(triangles.verts):
        found += _intersect_blocks(triangles, planar(starts), planar(stops), earlier, elapsed, tolerance)
    return SegmentHits(*concatenate_columns(found))


def _intersect_blocks(
    now: Triangles,
    starts: Floats,
    stops: Floats,
    earlier: Triangles | None,
    elapsed: Floats | None,
    tolerance: float,
) -> Iterator[tuple[Ints, Ints, Floats, Floats, Floats]]:
    def end_coordinates(axis: int, segments: Ints, chosen: Ints) -> tuple[Floats, Floats]:
        start = rows(starts, segments)
        first = now.coordinate(axis, chosen, start)
        if earlier:
            remaining = 1 if elapsed is None else 1 - rows(elapsed, segments)
            first += (earlier.coordinate(axis, chosen, start) - first) * remaining
        return first, now.coordinate(axis, chosen, rows(stops, segments))

    for segments, chosen in (_swept(earlier, now) if earlier else now.bvh).along_segments(starts, stops):
        h0, h1 = end_coordinates(2, segments, chosen)
        through = np.flatnonzero((h0 > 0) != (h1 > 0))
        segments, chosen, h0, h1 = (rows(values, through) for values in (segments, chosen, h0, h1))
        (u0, u1), (v0, v1) = end_coordinates(0, segments, chosen), end_coordinates(1, segments, chosen)
        fractions = h0 / (h0 - h1)
        u, v = u0 + (u1 - u0) * fractions, v0 + (v1 - v0) * fractions
        inside = np.flatnonzero((u >= -tolerance) & (v >= -tolerance) & (u + v <= 1 + tolerance))
        ends = (np.stack([rows(x, inside) for x in end]).T for end in ((u0, v0, h0), (u1, v1, h1)))
        yield rows(segments, inside), rows(chosen, inside), rows(fractions, inside), next(ends), next(ends)


def _swept(earlier: Triangles, now: Triangles) -> BVH:
    """A BVH over the volumes that the triangles sweep, with a margin for the arcs of those that rotate."""
    (low0, high0), (low1, high1) = earlier.box, now.box
    margin = (length(low1 - low0) + length(high1 - high0))[:, None] / 8
    return BVH(np.minimum(low0, low1) - margin, np.maximum(high0, high1) + margin, now.order)
