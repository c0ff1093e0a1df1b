"""Putting edges in order, end to end."""

import numpy as np

from ..arrays import Ints, indices, run_starts
from ..errors import ShapeError
from ..graphs import cycles


def chains(edges: Ints) -> list[tuple[Ints, bool]]:
    """The vertices along each run of these (n, 2) edges, and whether it is a loop."""
    starts = edges.ravel()
    valences = np.bincount(starts)
    if (valences > 2).any():
        raise ShapeError(
            "The edges branch: select single lines or loops", "POINT", np.flatnonzero(valences > 2)
        )
    # Going out along each side and on by the other at its end, a line is one cycle there and back.
    order, other = np.argsort(starts, kind="stable"), indices(len(starts))
    seconds = np.flatnonzero(~run_starts(starts[order]))
    other[order[seconds]], other[order[seconds - 1]] = order[seconds - 1], order[seconds]
    bounds, sides = cycles(other.take(indices(len(starts)) ^ 1))
    found = []
    for cycle in np.split(sides, bounds[1:-1]) if len(sides) else ():
        vertices = starts[cycle]
        if len(ends := np.flatnonzero(valences[vertices] == 1)):
            found.append((np.roll(vertices, -ends[vertices[ends].argmin()])[: len(cycle) // 2 + 1], False))
        elif cycle[0] % 2 == 0:  # A loop is two cycles, one each way.
            found.append((vertices, True))
    return found
