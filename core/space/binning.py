"""Finding which points lie in which rectangles, without trying every pair."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Ints, indices, offsets, ragged_blocks, ragged_ranges, rows
from ..vectors import reciprocal

GENERIC_ROTATION = np.linalg.qr(np.array([[0.93, 0.21, -0.31], [-0.17, 0.97, 0.13], [0.29, -0.07, 0.95]]))[0]
GENERIC_ROTATION *= np.sign(np.linalg.det(GENERIC_ROTATION))
"""An arbitrary rotation. Seen through it, a model that was built on the axes has no edges in line."""


def points_in_boxes(points: Floats, lows: Floats, highs: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Blocks of (box, point) pairs, for (n, 2) points and rectangles. Edges count as inside.

    The points are sorted into a grid row by row, so a box covers one run of them in each of its rows.
    """
    if not len(points):
        return
    size, origin = int(np.sqrt(len(points))), points.min(axis=0)
    scale = size * reciprocal(points.max(axis=0) - origin)

    def cells(places: Floats) -> Ints:
        return np.clip((places - origin) * scale, 0, size - 1).astype(np.int32)

    keys = cells(points) @ np.array([1, size])
    order, starts = np.argsort(keys), offsets(np.bincount(keys, minlength=size * size))
    first, last = cells(lows), cells(highs)
    heights = last[:, 1] - first[:, 1] + 1
    for block in ragged_blocks(heights):
        boxes = block.start + np.repeat(indices(block.stop - block.start), heights[block])
        row_starts = size * ragged_ranges(first[block, 1], heights[block])
        begin = starts.take(row_starts + first[boxes, 0])
        counts = starts.take(row_starts + last[boxes, 0] + 1) - begin
        for part in ragged_blocks(counts):
            box = np.repeat(boxes[part], counts[part])
            point = order.take(ragged_ranges(begin[part], counts[part]))
            at = rows(points, point)
            inside = ((at >= rows(lows, box)) & (at <= rows(highs, box))).all(axis=1)
            yield box[inside], point[inside]
