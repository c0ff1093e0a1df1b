"""Midpoint displacement on a square grid (Fournier, Fussell and Carpenter 1982).

Rows run south to north, and columns west to east.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats
from ..noise import white_noise

MARGIN = 2
"""Samples beyond each border. With these, a tile's border is computed just as its neighbour's is."""


def upsample(heights: Floats) -> Floats:
    """A (rows, columns) grid with a margin, at half the spacing: (2 * rows - 5, 2 * columns - 5).

    The margin keeps its width, and the old points their heights. Each midpoint lies on the cubic through four
    neighbours, since the mean of two would crease the first edges.
    """
    for _ in range(2):
        a, b, c, d = heights[:-3], heights[1:-2], heights[2:-1], heights[3:]
        finer = np.empty((2 * len(heights) - 5, heights.shape[1]), np.float32, order="C" if _ else "F")
        finer[0::2], finer[1::2] = heights[1:-1], np.float32(9 / 16) * (b + c) - np.float32(1 / 16) * (a + d)
        heights = finer.T
    return heights


def displace_midpoints(
    heights: Floats,
    seed: int,
    level: int,
    amplitudes: Callable[[Floats, float], Floats | float],
    corner: tuple[int, int] = (0, 0),
    period: int | None = None,
) -> Floats:
    """`upsample` a (rows, columns) grid, and displace its new points by zero-mean noise keyed by position.

    `amplitudes` gives the scale of the noise from the points' heights and their edges' direction in radians,
    which is NaN for the middles of cells. `corner` is the (column, row) in the world of the first point
    inside the margin, at the new spacing.
    """
    finer = upsample(heights)
    xs, ys = (
        start - MARGIN + np.arange(count) for start, count in zip(corner, finer.shape[::-1], strict=True)
    )
    if period:
        xs, ys = xs % period, ys % period
    for row, column, direction in (0, 1, 0.0), (1, 0, np.pi / 2), (1, 1, np.nan):
        new = finer[row::2, column::2]
        new += white_noise(seed, level, xs[None, column::2], ys[row::2, None]) * amplitudes(new, direction)
    return finer


def without_margin(heights: Floats) -> Floats:
    """(rows - 4, columns - 4) a view of the grid inside its margin."""
    return heights[MARGIN:-MARGIN, MARGIN:-MARGIN]


def with_margin(heights: Floats, wraps: bool = False) -> Floats:
    """(rows + 4, columns + 4) the land continued past its borders: from the far side, or else straight on."""
    if wraps:
        return np.pad(heights[:-1, :-1], (MARGIN, MARGIN + 1), "wrap")
    return np.pad(heights, MARGIN, "reflect", reflect_type="odd")
