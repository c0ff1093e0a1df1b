"""Putting edges in order, end to end."""

import numpy as np

from ..arrays import Ints, indices, offsets, ragged_ranges, run_starts
from ..errors import ShapeError
from ..graphs import cycles


def chains(edges: Ints) -> list[tuple[Ints, bool]]:
    """For each polyline that (n, 2) edges form, its (vertices,) in order and whether it is a loop."""
    valences = np.bincount(edges.ravel())
    if (valences > 2).any():
        raise ShapeError(
            "The edges branch: select single lines or loops", "POINT", np.flatnonzero(valences > 2)
        )
    bounds, vertices = runs(edges)
    found = np.split(vertices, bounds[1:-1]) if len(vertices) else []
    return [(run[:-1], True) if run[0] == run[-1] else (run, False) for run in found]


def runs(edges: Ints) -> tuple[Ints, Ints]:
    """The polylines of (n, 2) edges that never branch, as (lines + 1,) offsets into their vertices.

    A loop repeats its first vertex at the end.
    """
    if not len(edges):
        return offsets(indices(0)), indices(0)
    # Going out along each side and on by the other at its end, a line is one cycle there and back.
    starts = edges.ravel()
    order, partner = np.argsort(starts, kind="stable"), indices(len(starts))
    seconds = np.flatnonzero(~run_starts(starts[order]))
    partner[order[seconds]], partner[order[seconds - 1]] = order[seconds - 1], order[seconds]
    bounds, sides = cycles(partner.take(indices(len(starts)) ^ 1))
    vertices, sizes = starts.take(sides), np.diff(bounds)
    never = np.iinfo(np.int64).max
    ends = np.where(
        partner.take(sides) == sides, vertices.astype(np.int64) << 32 | indices(len(sides)), never
    )
    lowest = np.minimum.reduceat(ends, bounds[:-1])
    is_line = lowest < never
    kept = np.flatnonzero(is_line | (sides.take(bounds[:-1]) % 2 == 0))  # A loop is two cycles, one each way.
    counts = (np.where(is_line, sizes // 2, sizes) + 1)[kept]
    steps = ragged_ranges(np.where(is_line, (lowest & 0xFFFFFFFF) - bounds[:-1], 0)[kept], counts)
    return offsets(counts), vertices.take(
        np.repeat(bounds[kept], counts) + steps % np.repeat(sizes[kept], counts)
    )
