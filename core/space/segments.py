"""Where segments cross triangles, which may be moving.

Each triangle is a frame: two of its sides and its unit normal. A segment's ends are measured in the
frames that the triangle has when the segment starts and stops, so only relative motion matters.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, concatenate_columns, planar, rows, run_starts
from ..vectors import length, scaled
from .bvh import BVH
from .triangles import Triangles

_EDGE_TOLERANCE = 1e-9
"""Triangles are this share larger, so that nothing slips between two."""


@dataclass(frozen=True, eq=False)
class SegmentHits:
    segments: Ints
    triangles: Ints
    fractions: Floats
    """How far along its segment each is."""
    starts: Floats
    """(n, 3) the segment's start, as measured by the triangle."""
    stops: Floats

    def coordinates_at(self, fractions: Floats) -> Floats:
        return self.starts + scaled(self.stops - self.starts, fractions)

    def select(self, chosen: Ints) -> "SegmentHits":
        return SegmentHits(*(rows(values, chosen) for values in vars(self).values()))

    def nearest(self) -> "SegmentHits":
        """The first on each segment that has any, in order of segment."""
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
    """Every crossing of (n, 3) segments. If the triangles move, `earlier` is where they came from.

    `elapsed` is the share of that move which was over before each segment began. Triangles that bend
    disagree about a segment's path, and need more `tolerance`.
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
    """A margin allows for the arcs on which turning triangles move."""
    (low0, high0), (low1, high1) = earlier.box, now.box
    margin = (length(low1 - low0) + length(high1 - high0))[:, None] / 8
    return BVH(np.minimum(low0, low1) - margin, np.maximum(high0, high1) + margin, now.order)
