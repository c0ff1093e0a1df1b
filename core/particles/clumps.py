"""Finding the strands that grow close together."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Ints, first_equal, indices, rows
from ..hashing import mix
from ..space.binning import GENERIC_ROTATION
from ..vectors import dot, length


def cell_mates(roots: Floats, size: float) -> Iterator[Ints]:
    """For each of two staggered grids, (strands,) the first strand whose root shares each one's cell."""
    places = roots @ (GENERIC_ROTATION / size)
    for stagger in 0, 0.5:
        yield first_equal(mix(*np.floor(places + stagger).astype(np.int64).T))


def clump_guides(roots: Floats, directions: Floats, size: float) -> Ints:
    """(strands,) the guide that each clumps to: the nearer of the first strands in its cells."""
    guides, gaps = indices(len(roots)), np.full(len(roots), np.inf)
    for firsts in cell_mates(roots, 1.5 * size):
        gap = length(rows(roots, firsts) - roots)
        is_alongside = dot(rows(directions, firsts), directions) > 0  # Not on the far side of an ear.
        nearer = (gap < gaps) & is_alongside
        guides, gaps = np.where(nearer, firsts, guides), np.where(nearer, gap, gaps)
    return guides
