"""2D binning: finding which points lie in which rectangles, without trying every pair."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Ints, offsets, ragged, ragged_blocks, rows
from ..tolerances import FLOAT32_STEP
from ..vectors import reciprocal

GENERIC_ROTATION = np.linalg.qr(np.array([[0.93, 0.21, -0.31], [-0.17, 0.97, 0.13], [0.29, -0.07, 0.95]]))[0]
"""(3, 3) an arbitrary rotation. It puts a model that was built on the axes in general position."""
GENERIC_ROTATION *= np.sign(np.linalg.det(GENERIC_ROTATION))
"""An arbitrary rotation. Seen through it, a model that was built on the axes has no edges in line."""

_CELLS_PER_POINT, _CELLS_PER_BOX = 6, 4
_CELLS_PER_RAY = 1.5
"""With `triangles` a row costs more, so there are fewer."""
_HISTOGRAM_BINS = 4096
_LARGE = 12
"""With about this many points in its box, it pays to follow a triangle's shape."""


def points_in_boxes(points: Floats, lows: Floats, highs: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Blocks of (pairs,) boxes and the (pairs,) points inside them. A point on a box's edge is inside.

    `points` is (n, 2), and the boxes run from (boxes, 2) `lows` to `highs`.
    """
    if not len(points):
        return
    x, y = points.T
    for box, point in candidate_pairs(x, y, lows[:, 0], highs[:, 0], lows[:, 1], highs[:, 1]):
        at = rows(points, point)
        inside = np.logical_and(*((at >= rows(lows, box)) & (at <= rows(highs, box))).T)
        yield box[inside], point[inside]


def candidate_pairs(
    x: Floats,
    y: Floats,
    left: Floats,
    right: Floats,
    bottom: Floats,
    top: Floats,
    triangles: tuple[Floats, Floats] | None = None,
) -> Iterator[tuple[Ints, Ints]]:
    """As `points_in_boxes`, but with some points that are only near their box, for a caller that tests them.

    `x` and `y` are (n,) with n at least 1, and the bounds are (boxes,). The points are sorted into a grid row
    by row, so a box covers one run of them in each of its rows. The grid is finest where they are densest.

    Given the (3, boxes) x and y of the `triangles` that the boxes are round, the runs keep close to those, so
    a long thin one is cheap. One that is all NaN stands for its whole box.
    """
    cells_per_point = _CELLS_PER_RAY if triangles else _CELLS_PER_POINT
    side = int(np.sqrt(min(cells_per_point * len(x), _CELLS_PER_BOX * len(left)))) + 1
    near = np.flatnonzero((right >= x.min()) & (left <= x.max()) & (top >= y.min()) & (bottom <= y.max()))
    across, up = _EqualisedBins(x, side), _EqualisedBins(y, side)
    order = _cell_order(across.of_points, up.of_points)
    starts = offsets(np.bincount(up.of_points * side + across.of_points, minlength=side * side))
    first, last, lowest = across.of(rows(left, near)), across.of(rows(right, near)), up.of(rows(bottom, near))
    heights = up.of(rows(top, near)) - lowest + 1

    def pairs(boxes: Ints, lines: Ints, first: Ints, last: Ints) -> Iterator[tuple[Ints, Ints]]:
        lines *= side
        begin = rows(starts, lines + first)
        counts = np.maximum(rows(starts[1:], lines + last) - begin, 0)
        for part in ragged_blocks(8 * counts) if counts.sum() > 1 << 16 else [slice(None)]:
            runs, ranks = ragged(begin[part], counts[part])
            yield rows(boxes[part], runs), rows(order, ranks)

    if triangles and len(large := np.flatnonzero(heights * (last - first) * len(x) > _LARGE * side**2)):
        for block in ragged_blocks(8 * heights.take(large)):
            chosen = large[block]
            own = near.take(chosen)
            runs, lines = ragged(lowest.take(chosen), heights.take(chosen))
            low, high = _spans(
                triangles[0].take(own, axis=1), triangles[1].take(own, axis=1), runs, up.extents(lines)
            )
            low, high = np.fmax(low, rows(left.take(own), runs)), np.fmin(high, rows(right.take(own), runs))
            yield from pairs(rows(own, runs), lines, across.of(low), across.of(high))
        heights[large] = 0
    for block in ragged_blocks(8 * heights):
        runs, lines = ragged(lowest[block], heights[block])
        yield from pairs(rows(near[block], runs), lines, rows(first[block], runs), rows(last[block], runs))


def _spans(x: Floats, y: Floats, triangles: Ints, strips: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """(n,) bounds on the x of (n,) triangles with (3, triangles) corners, between the (n,) y of two lines.

    They are those of the parallelogram that is round the triangle, and runs along its tallest side.
    """
    runs, rises = x - x[[1, 2, 0]], y - y[[1, 2, 0]]
    tallest = np.abs(rises).argmax(axis=0), np.arange(x.shape[1])
    slopes = runs[tallest] * reciprocal(np.abs(rises[tallest])) * np.sign(rises[tallest])
    intercepts = x - slopes * y
    margins = 8 * FLOAT32_STEP * (np.abs(x) + np.abs(slopes * y)).max(axis=0)
    slopes = rows(slopes, triangles)
    below, above = slopes * strips[0], slopes * strips[1]
    return (
        np.minimum(below, above) + rows(intercepts.min(axis=0) - margins, triangles),
        np.maximum(below, above) + rows(intercepts.max(axis=0) + margins, triangles),
    )


def _cell_order(columns: Ints, lines: Ints) -> Ints:
    """The points in order of row and then column. numpy sorts 16-bit keys by radix, which is fastest."""
    order = np.argsort(columns.astype(np.uint16), kind="stable")
    return order.take(np.argsort(lines.astype(np.uint16).take(order), kind="stable"))


class _EqualisedBins:
    """So many ranges of one coordinate, which each hold about as many of (n,) points."""

    def __init__(self, points: Floats, count: int) -> None:
        self._count, self._low = count, points.min()
        self._scale = np.float32((_HISTOGRAM_BINS - 1) / max(float(points.max() - self._low), 1e-20))
        fine = self._fine_bins(points)
        below = offsets(np.bincount(fine, minlength=_HISTOGRAM_BINS))[:-1]
        self._table = (below * (count / (len(points) + 1))).astype(np.intp)
        self.of_points = rows(self._table, fine)

    def of(self, values: Floats) -> Ints:
        """(n,) the bin of each."""
        return rows(self._table, self._fine_bins(values))

    def extents(self, bins: Ints) -> tuple[Floats, Floats]:
        """(n,) a value below all the points in each of (n,) bins, and one above them."""
        edges = self._table.searchsorted(np.arange(self._count + 1)).astype(np.float32)
        lows, highs = (self._low + each / self._scale for each in (edges[:-1] - 0.5, edges[1:] + 0.5))
        return rows(lows, bins), rows(highs, bins)

    def _fine_bins(self, values: Floats) -> Ints:
        return ((values - self._low) * self._scale).clip(0, _HISTOGRAM_BINS - 1).astype(np.intp)
