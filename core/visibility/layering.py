"""Ruling out most of a large smooth model from the search for intersections.

Away from outlines, the surface over a cell of the screen is a number of whole sheets. Where at most
one faces each way, and those two keep apart in depth, nothing passes through anything.
"""

import numpy as np

from ..arrays import Flags, Ints, flags, indices, ragged_ranges
from ..scene import View
from ..scene.raster import spans

_TRIANGLES_A_CELL = 10


def tangled(view: View, is_outline: Flags) -> Ints:
    """The scenery's triangles that may meet another in the frame, given those that are on any outline."""
    shown, (low, high) = view.triangles, view.triangles.box
    side = int(np.sqrt(len(shown.verts) / _TRIANGLES_A_CELL))
    if side < 8:
        return np.unique(shown.sources)
    origin = np.array([max(low[:, axis].min(), 0) for axis in (0, 1)])
    scale = side / np.maximum([min(high[:, axis].max(), view.size[axis]) for axis in (0, 1)] - origin, 1e-9)
    (x0, y0), (x1, y1) = (
        [
            np.clip((box[:, axis] - origin[axis]) * scale[axis], 0, side - 1).astype(np.int32)
            for axis in (0, 1)
        ]
        for box in (low, high)
    )
    is_cut = shown.verts[:, 0] >= len(view.scenery.points)
    is_odd = is_outline.take(shown.sources) | is_cut | (x1 - x0 > 1) | (y1 - y0 > 1)
    odd, marks = np.flatnonzero(is_odd), np.zeros((side + 1, side + 1), np.int32)
    for x, y, sign in (
        (x0[odd], y0[odd], 1),
        (x1[odd] + 1, y0[odd], -1),
        (x0[odd], y1[odd] + 1, -1),
        (x1[odd] + 1, y1[odd] + 1, 1),
    ):
        marks += sign * np.bincount(y * (side + 1) + x, minlength=marks.size).reshape(marks.shape)
    is_doubtful = marks.cumsum(axis=0).cumsum(axis=1)[:side, :side] > 0

    is_back, sheets = view.facing.take(shown.sources) < 0, np.zeros(2 * side * side, int)
    for chosen, row, first, counts in spans((shown.points[:, :2] - origin) * scale, shown.verts, side, side):
        sheets += np.bincount(
            ragged_ranges((is_back.take(chosen) * side + row) * side + first, counts), minlength=len(sheets)
        )
    is_doubtful |= sheets.reshape(2, side, side).max(axis=0) > 1

    # A small triangle is filed under its first cell, and can reach the next each way.
    cells = (is_back * side + y0) * side + x0
    apart = []
    for front, back in (-low[:, 2], high[:, 2]), (high[:, 2], -low[:, 2]):
        most = np.full(2 * side * side, -np.inf)
        np.maximum.at(most, cells, np.where(is_back, back, front))
        apart.append(_spread(most.reshape(2, side, side), 1).sum(axis=0) < 0)
    is_doubtful |= ~(apart[0] | apart[1])
    kept = is_odd | _spread(is_doubtful, -1).ravel().take(y0 * side + x0)
    return np.flatnonzero(flags(shown.sources[kept], len(is_outline)))


def _spread(grids: Flags, way: int) -> Flags:
    """The greatest of each cell and the three before it, or after it."""
    for axis in -1, -2:
        grids = np.maximum(grids, grids.take(indices(grids.shape[axis]) - way, axis=axis, mode="clip"))
    return grids
