"""2D binning: finding which points lie in which rectangles, without trying every pair."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Ints, offsets, ragged, ragged_blocks, rows

GENERIC_ROTATION = np.linalg.qr(np.array([[0.93, 0.21, -0.31], [-0.17, 0.97, 0.13], [0.29, -0.07, 0.95]]))[0]
"""(3, 3) an arbitrary rotation. It puts a model that was built on the axes in general position."""
GENERIC_ROTATION *= np.sign(np.linalg.det(GENERIC_ROTATION))
"""An arbitrary rotation. Seen through it, a model that was built on the axes has no edges in line."""

_CELLS_PER_POINT, _CELLS_PER_BOX = 6, 4
_HISTOGRAM_BINS = 4096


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
    x: Floats, y: Floats, left: Floats, right: Floats, bottom: Floats, top: Floats
) -> Iterator[tuple[Ints, Ints]]:
    """As `points_in_boxes`, but with some points that are only near their box, for a caller that tests them.

    `x` and `y` are (n,) with n at least 1, and the bounds are (boxes,). The points are sorted into a grid row
    by row, so a box covers one run of them in each of its rows. The grid is finest where they are densest.
    """
    side = int(np.sqrt(min(_CELLS_PER_POINT * len(x), _CELLS_PER_BOX * len(left)))) + 1
    near = np.flatnonzero((right >= x.min()) & (left <= x.max()) & (top >= y.min()) & (bottom <= y.max()))
    (columns, first, last), (lines, lowest, highest) = (
        _equalised_bins(points, side, rows(low, near), rows(high, near))
        for points, low, high in ((x, left, right), (y, bottom, top))
    )
    cells = lines * side + columns
    order = _cell_order(columns, lines)
    starts, heights = offsets(np.bincount(cells, minlength=side * side)), highest - lowest + 1
    for block in ragged_blocks(8 * heights):
        boxes, line_starts = ragged(lowest[block], heights[block])
        line_starts *= side
        begin = rows(starts, line_starts + rows(first[block], boxes))
        counts = rows(starts[1:], line_starts + rows(last[block], boxes)) - begin
        boxes = rows(near[block], boxes)
        for part in ragged_blocks(8 * counts) if counts.sum() > 1 << 17 else [slice(None)]:
            runs, ranks = ragged(begin[part], counts[part])
            yield rows(boxes[part], runs), rows(order, ranks)


def _cell_order(columns: Ints, lines: Ints) -> Ints:
    """The points in order of row and then column. numpy sorts 16-bit keys by radix, which is fastest."""
    order = np.argsort(columns.astype(np.uint16), kind="stable")
    return order.take(np.argsort(lines.astype(np.uint16).take(order), kind="stable"))


def _equalised_bins(points: Floats, count: int, *others: Floats) -> list[Ints]:
    """The bin of each point and of each other value, among `count` bins that hold about as many points."""
    low, last = points.min(), _HISTOGRAM_BINS - 1
    scale = np.float32(last / max(float(points.max() - low), 1e-20))
    bins = [np.clip((values - low) * scale, 0, last).astype(np.intp) for values in (points, *others)]
    below = offsets(np.bincount(bins[0], minlength=_HISTOGRAM_BINS))[:-1]
    table = (below * (count / (len(points) + 1))).astype(np.intp)
    return [rows(table, chosen) for chosen in bins]
