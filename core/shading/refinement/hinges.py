"""What keeps a fit smooth on a refined mesh, whose triangles are of all shapes and sizes."""

import numpy as np

from ...arrays import Ints, first_equal, indices, pair_keys, rows
from ...mesh.edges import rotate_corners
from ...vectors import cross, dot, length, reciprocal
from ..sampling import Hinges, Surface

_RIGIDITY = 0.03
"""Against the pull of the samples, for each unit of the smaller triangle's area."""


def hinges_of(surface: Surface, groups: Ints) -> Hinges:
    """Pairs of triangles that share an edge and its colours, given the (corners,) groups of one colour."""
    corners = surface.triangles.ravel()
    every, members = indices(len(corners)), groups.take(corners)
    firsts = first_equal(pair_keys(members, members.take(rotate_corners(every, 1))))
    pairs = np.flatnonzero((firsts != every) & (members.take(firsts) != members))
    sides = np.stack([pairs, firsts.take(pairs)])
    start, stop, apex = (corners.take(rotate_corners(sides, step)) for step in range(3))

    # A triangle's slope away from the edge is the rise from the foot of its altitude, over its height.
    a, b, c = (rows(surface.shape.corner_points, each).astype(float) for each in (start, stop, apex))
    areas, feet = length(cross(b - a, c - a)) / 2, dot(c - a, b - a) * reciprocal(dot(b - a, b - a))
    terms = np.concatenate([feet - 1, -feet, np.ones_like(feet)]) * np.tile(areas[::-1], (3, 1))
    terms *= np.sqrt(_RIGIDITY * areas.min(axis=0) * reciprocal((terms**2).sum(axis=0)))
    return Hinges(np.concatenate([start, stop, apex]), terms)
