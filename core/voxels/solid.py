"""Solid voxelisation: filling the inside, by ray voting after Nooruddin and Turk (2003).

A gap between two surface cells of a column is all inside or all outside. Rays from its middle vote on which,
in both directions along each axis, so a hole in the surface is outvoted.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Flags, Ints
from .crossings import Crossings
from .grid import coordinates

_MAJORITY = 4
_OPEN_SHARE = 0.02
"""A room is open if more of it than this sees the outside."""


def solid_runs(keys: Ints, shape: tuple[int, ...], crossings: Sequence[Crossings]) -> Ints:
    """(n,) the length of the solid run that starts at each of the (n,) sorted keys of surface cells.

    What is enclosed by faces that look into it is a solid turned inside out if it is closed, and otherwise a
    room, which stays empty.
    """
    lengths, columns = np.ones(len(keys), np.int32), keys // (shape[2] + 1)
    gaps = np.flatnonzero((columns[1:] == columns[:-1]) & (np.diff(keys) > 1))
    filled = gaps[is_inside(coordinates((keys[gaps] + keys[gaps + 1]) // 2, shape), crossings)]
    lengths[filled] = keys[filled + 1] - keys[filled]
    return lengths


def is_inside(cells: Ints, crossings: Sequence[Crossings]) -> Flags:
    """(n,) whether the centre of each of (n, 3) cells is in a solid."""
    inside, fronts, escapes = np.sum([_votes(cells, each) for each in crossings], axis=0)
    is_room = (inside >= _MAJORITY) & (fronts >= _MAJORITY)
    is_room &= np.count_nonzero(escapes[is_room]) > _OPEN_SHARE * is_room.sum()
    return (inside >= _MAJORITY) & ~is_room


def _votes(cells: Ints, crossings: Crossings) -> Ints:
    """(3, n) of the two rays from each of (n, 3) cells, how many say inside, meet a front first, and escape.

    The winding number sees through overlapping shells. It is trusted if the whole line balances, and parity
    serves where faces are flipped.
    """
    starts, centres = crossings.places_of(cells)
    first, middle, last = found = np.searchsorted(
        crossings.places, [starts, centres, starts + crossings.pitch]
    )
    start, here, stop = np.append([0], np.cumsum(crossings.turns)).take(found)
    is_wound, turns = (start == stop) & (here != start), np.pad(crossings.turns, (0, 1))
    below = is_wound | ((here - start) % 2 == 1), (middle > first) & (turns[middle - 1] > 0), middle == first
    above = is_wound | ((stop - here) % 2 == 1), (middle < last) & (turns[middle] < 0), middle == last
    return np.add(below, above, dtype=int)
