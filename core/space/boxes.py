"""Axis-aligned bounding boxes, each as its (2, 3) low and high corners."""

import itertools
from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Ints

_MARGIN = 1e-3
"""By which a box is grown, as a fraction of its longest side."""
_MOST_CELLS = 48
"""Along each side of the grid in `near_any`."""


def box_round(points: Floats) -> Floats:
    """(..., 2, 3) round each set of (..., n, 3) points, with a margin for rounding."""
    low, high = points.min(axis=-2), points.max(axis=-2)
    margin = _MARGIN * (high - low).max(axis=-1, keepdims=True)
    return np.stack([low - margin, high + margin], axis=-2)


def meeting(boxes: Floats, box: Floats) -> Ints:
    """The numbers of those of (n, 2, 3) boxes that touch or overlap this one."""
    return np.flatnonzero(((boxes[:, 1] >= box[0]) & (boxes[:, 0] <= box[1])).all(axis=1))


def near_any(boxes: Floats, others: Floats) -> Ints:
    """The numbers of the boxes that meet any of the others, and of some that only come close.

    Both are (2, 3, n), for speed. The others are drawn into a coarse grid, and a summed-volume table of that
    (Crow 1984) tells from eight entries whether a box covers any of them.
    """
    side = min(int(boxes.shape[2] ** (1 / 3)) + 1, _MOST_CELLS)
    low, high = others[0].min(axis=1, keepdims=True), others[1].max(axis=1, keepdims=True)
    scale, shape = side / np.maximum(high - low, 1e-30), (side + 1,) * 3

    def corners(some: Floats) -> Iterator[tuple[int, Ints]]:
        """For each corner of the blocks of cells that they cover: its sign, and its (n,) places."""
        cells = np.clip((some - low) * scale, 0, side - 1).astype(np.int32)
        cells[1] += 1
        cells *= np.array([[(side + 1) ** 2], [side + 1], [1]], np.int32)
        for x, y, z in itertools.product((0, 1), repeat=3):
            yield (-1) ** (x + y + z), cells[x, 0] + cells[y, 1] + cells[z, 2]

    def summed(grid: Ints) -> Ints:
        return grid.cumsum(axis=0).cumsum(axis=1).cumsum(axis=2)

    steps = np.zeros((side + 1) ** 3, np.int64)
    for sign, places in corners(others):
        steps += sign * np.bincount(places, minlength=len(steps))
    table = np.zeros(shape, np.int32)
    table[1:, 1:, 1:] = summed(summed(steps.reshape(shape))[:-1, :-1, :-1] > 0)
    return np.flatnonzero(sum(sign * table.take(places) for sign, places in corners(boxes)))
