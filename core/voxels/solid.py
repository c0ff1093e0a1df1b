"""Solid voxelisation: filling the inside, by ray voting after Nooruddin and Turk (2003).

A gap between two surface cells of a column is all inside or all outside. Rays from its middle vote on which,
in both directions along each axis, so a hole in the surface is outvoted.
"""

import numpy as np

from ..arrays import Flags, Floats, Ints, concatenate_columns, ragged_ranges, rows
from ..jobs import Job
from ..scene.raster import depth_planes, spans
from .grid import coordinates

_MAJORITY = 4


def filled_job(keys: Ints, shape: tuple[int, ...], points: Floats, verts: Ints) -> Job[Ints]:
    """(n,) the length of the solid run that starts at each of the (n,) sorted keys of surface cells.

    The surface has (vertices, 3) points, measured in cells, and (triangles, 3) verts.
    """
    lengths, columns = np.ones(len(keys), np.int32), keys // (shape[2] + 1)
    gaps = np.flatnonzero((columns[1:] == columns[:-1]) & (np.diff(keys) > 1))
    middles = coordinates((keys[gaps] + keys[gaps + 1]) // 2, shape)
    votes = np.zeros(len(gaps), int)
    for axis in range(3) if len(gaps) else ():
        yield axis / 3
        order = [(axis + 1) % 3, (axis + 2) % 3, axis]
        votes += np.add(
            *_is_inside(middles[:, order], points[:, order], verts, np.array(shape)[order]), dtype=int
        )
    inside = gaps[votes >= _MAJORITY]
    lengths[inside] = keys[inside + 1] - keys[inside]
    return lengths


def _is_inside(cells: Ints, points: Floats, verts: Ints, shape: Ints) -> tuple[Flags, Flags]:
    """Whether each of (n, 3) cells is inside: by the ray down the last axis, and by the ray up it.

    The winding number sees through overlapping shells. It is trusted if the whole line balances, and parity
    serves where faces are flipped.
    """
    width, height, depth = shape.tolist()
    found = [(np.zeros(0), np.zeros(0, np.int8))]
    for chosen, row, first, counts in spans(points, verts, width, height):
        a, b, c = corners = [rows(points, column) for column in rows(verts, chosen).T]
        turns = np.sign((b[:, 0] - a[:, 0]) * (c[:, 1] - a[:, 1]) - (b[:, 1] - a[:, 1]) * (c[:, 0] - a[:, 0]))
        x, y, level = depth_planes(corners).T
        column = ragged_ranges(first, counts)
        heights = np.repeat(level + y * (row + 0.5), counts) + np.repeat(x, counts) * (column + 0.5)
        lines = np.repeat(row, counts).astype(np.int64) * width + column
        found.append((lines * (depth + 1) + heights.clip(0, depth), np.repeat(turns.astype(np.int8), counts)))
    places, turns = concatenate_columns(found)
    order = np.argsort(places)
    windings = np.append(0, np.cumsum(turns.take(order)))
    lines = (cells[:, 1] * width + cells[:, 0]) * (depth + 1)
    start, here, stop = windings.take(
        np.searchsorted(places.take(order), [lines, lines + cells[:, 2] + 0.5, lines + depth + 0.5])
    )
    is_wound = (start == stop) & (here != start)
    return is_wound | ((here - start) % 2 == 1), is_wound | ((stop - here) % 2 == 1)
