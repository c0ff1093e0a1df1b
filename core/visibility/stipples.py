"""Dots that stand for a cut-out which is too fine to trace, so that a far tree is neither bald nor solid."""

import numpy as np

from ..arrays import Floats, Ints, indices
from ..space.barycentric import spread_weights
from .contours import lattice, lattice_cells

_PROBES, _FEWEST_PROBES = 64, 8
"""For a triangle, and for each of its cells."""
_FILL = 0.98
"""The most of its cell's width that a dot takes, so that no two touch."""


def probes(steps: int) -> Floats:
    """(steps², probes, 2) barycentric coordinates that sample each cell of a lattice evenly."""
    weights = spread_weights(max(_PROBES // steps**2, _FEWEST_PROBES))
    return weights @ lattice(steps)[0][lattice_cells(steps)]


def stipples(coverages: Floats, steps: int) -> tuple[Floats, Ints, Ints]:
    """Dots with the area that is solid of some triangles, given the (triangles, steps²) share of each cell.

    They lie in the fullest cells. Returns (n, 2) points, their (n,) triangles and (dots, 3) points.
    """
    totals = coverages.sum(axis=1)
    counts = np.ceil(totals)
    owners, ranks = np.nonzero(indices(steps**2) < counts[:, None])
    cells = np.argsort(-coverages, axis=1, kind="stable")[owners, ranks]
    corners = lattice(steps)[0][lattice_cells(steps)[cells]]
    middles, widths = corners.mean(axis=1, keepdims=True), np.sqrt(totals[owners] / counts[owners])
    points = middles + (corners - middles) * np.minimum(widths, _FILL)[:, None, None]
    return points.reshape(-1, 2), np.repeat(owners, 3), indices(3 * len(owners)).reshape(-1, 3)
