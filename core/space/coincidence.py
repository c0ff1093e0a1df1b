"""Finding coincident points, by spatial hashing."""

import numpy as np

from ..arrays import Floats, Ints, first_equal, renumber, rows
from ..graphs import components
from ..hashing import mix
from ..vectors import dot


def coincident(points: Floats, tolerance: float) -> Ints:
    """(n,) for each of (n, 3) points, the lowest that is joined to it by steps of at most `tolerance`."""
    bits = (points.astype(np.float32) + np.float32(0)).view(np.uint32)  # Adding 0 turns -0 into 0.
    distinct_of, firsts = renumber(first_equal(mix(*bits.T)))
    if tolerance <= 0 or len(firsts) < 2:
        return firsts.take(distinct_of)
    distinct = rows(points, firsts).astype(np.float64)
    return firsts.take(components(*_near_pairs(distinct, tolerance), len(firsts))).take(distinct_of)


def _near_pairs(points: Floats, tolerance: float) -> tuple[Ints, Ints]:
    """Every pair of points within the tolerance, some of them more than once.

    Four grids of cells four tolerances wide are staggered along the diagonal. Each axis can part a near pair
    in only one of the grids, so the pair shares a cell in at least one.
    """
    steps = np.floor((points - points[0]) / tolerance).astype(np.int64)
    found = [np.empty((2, 0), np.int32)]
    for stagger in range(4):
        cells = mix(*((steps + stagger) >> 2).T)
        order = np.argsort(cells).astype(np.int32)
        cells = cells.take(order)
        sharing, gap = np.flatnonzero(cells[1:] == cells[:-1]), 1
        while len(sharing):
            pairs = order.take([sharing, sharing + gap])
            apart = rows(points, pairs[0]) - rows(points, pairs[1])
            found.append(pairs[:, dot(apart, apart) <= tolerance * tolerance])
            gap += 1
            sharing = sharing[sharing + gap < len(cells)]
            sharing = sharing[cells[sharing + gap] == cells[sharing]]
    a, b = np.concatenate(found, axis=1)
    return a, b
