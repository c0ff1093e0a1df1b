"""Conservative voxelisation: the cells that triangles touch.

A triangle and a cell overlap unless one of 13 axes separates them (Akenine-Möller 2001). With the coordinates
named so that the triangle faces w the most, each axis bounds u along a row or w up a column. So the cells are
listed outright, and none is tried and rejected.
"""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Ints, blocks, ragged, ragged_blocks, rows
from ..vectors import cross, unit

_NUDGE = 1e-4
"""In cells. A face that lies on a cell's wall belongs to the cell behind it alone."""
_HALF_CELL = 0.5 - _NUDGE / 2


def overlapped_cells(
    corners: list[Floats], shape: tuple[int, ...], strides: Ints
) -> Iterator[tuple[Ints, Ints]]:
    """Blocks of (pairs,) triangles and the keys of cells they touch. Corners are three (n, 3), in cells."""
    for block in blocks(len(corners[0]), 2):
        a, b, c = (corner[block] for corner in corners)
        normals = unit(cross(b - a, c - a))
        points = np.stack(
            [
                np.clip(corner - _NUDGE * normals, _NUDGE, np.array(shape) - _NUDGE).T - 0.5
                for corner in (a, b, c)
            ],
            axis=1,
        )
        x, y, z = np.abs(normals.T)
        facing = np.where(z >= np.maximum(x, y), 2, y >= x)
        for axis in range(3):
            chosen, order = np.flatnonzero(facing == axis), [(axis + 1) % 3, (axis + 2) % 3, axis]
            u, v, w = points[order].take(chosen, axis=2)
            for triangles, keys in _overlapped_cells(u, v, w, strides[order]):
                yield block.start + chosen.take(triangles), keys


def _overlapped_cells(u: Floats, v: Floats, w: Floats, strides: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Each coordinate is (3 corners, triangles), with cells' centres on the whole numbers."""
    across, by_row, by_column = _bands(v, u), _bands(v, w), _bands(u, w)
    (u0, u1), (v0, v1), (w0, w1) = (
        (values.min(axis=0) - _HALF_CELL, values.max(axis=0) + _HALF_CELL) for values in (u, v, w)
    )
    normal = cross(*(np.stack([x[n] - x[0] for x in (u, v, w)]).T for n in (1, 2))).T
    is_line = np.abs(normal[2]) < 1e-12
    along_u, along_v = -normal[:2] / np.where(is_line, np.inf, normal[2])
    level = w[0] - along_u * u[0] - along_v * v[0]
    thickness = np.where(is_line, np.inf, _HALF_CELL * (1 + np.abs(along_u) + np.abs(along_v)))

    bottom, heights = _whole(v0, v1)
    for block in ragged_blocks(4 * heights * np.ceil(u1 - u0).astype(np.int64)):
        owners, row = ragged(bottom[block], heights[block])
        owners += block.start
        first, widths = _whole(*_within(across, owners, row, rows(u0, owners), rows(u1, owners)))
        low, high = _within(by_row, owners, row, rows(w0, owners), rows(w1, owners))
        middle = rows(level, owners) + rows(along_v, owners) * row
        lines, column = ragged(first, widths)
        owners, low, high, middle, row = (rows(values, lines) for values in (owners, low, high, middle, row))
        middle += rows(along_u, owners) * column
        margin = rows(thickness, owners)
        low, high = np.maximum(low, middle - margin), np.minimum(high, middle + margin)
        stacks, depth = ragged(*_whole(*_within(by_column, owners, column, low, high)))
        yield rows(owners, stacks), rows(column * strides[0] + row * strides[1], stacks) + depth * strides[2]


def _bands(x: Floats, y: Floats) -> Floats:
    """(3, sides, triangles) slopes, and the two intercepts between which a cell's centre must lie."""
    run, rise = np.roll(x, 1, axis=0) - x, np.roll(y, 1, axis=0) - y
    is_upright = np.abs(run) < 1e-9
    slopes = rise / np.where(is_upright, np.inf, run)
    side, apex = y - slopes * x, np.roll(y, 2, axis=0) - slopes * np.roll(x, 2, axis=0)
    margin = np.where(is_upright, np.inf, _HALF_CELL * (1 + np.abs(slopes)))
    return np.stack([slopes, np.minimum(side, apex) - margin, np.maximum(side, apex) + margin])


def _within(bands: Floats, owners: Ints, x: Ints, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    bands = bands.take(owners, axis=2, mode="wrap")
    bands[0] *= x
    bands[1:] += bands[0]
    return np.maximum(low, bands[1].max(axis=0)), np.minimum(high, bands[2].min(axis=0))


def _whole(low: Floats, high: Floats) -> tuple[Ints, Ints]:
    """The first whole number in each range, and how many there are."""
    first = np.ceil(low)
    return first.astype(np.int32), np.maximum(np.floor(high) - first + 1, 0).astype(np.int32)
