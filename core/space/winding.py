"""Winding numbers, by counting where rays along the axes pass through triangles."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, concatenate_columns, indices, rows, sum_by
from .barycentric import edge_functions
from .triangles import Triangles

GENERIC_WEIGHTS = np.array([0.3141592653, 0.3678794412, 0.3179612935])
"""Of a point near a triangle's middle, which no regular mesh will have an edge in line with."""


class Crossings(NamedTuple):
    """A row for each triangle that a ray passes through."""

    rays: Ints
    triangles: Ints
    distances: Floats
    signs: Ints
    """1 where the ray comes out through the triangle's front, and -1 where it goes in."""

    def by_shell(self, shells: Ints) -> tuple[Ints, Ints, Ints]:
        """The (pairs,) rays and shells that meet, and the (crossings,) pair that each crossing belongs to.

        `shells` is (triangles,). Summing the signs by pair gives each shell's own winding number.
        """
        keys = self.rays.astype(np.int64) << 32 | shells.take(self.triangles)
        keys, pairs = np.unique(keys, return_inverse=True)
        return keys >> 32, keys & 0xFFFFFFFF, pairs


def generic_points(a: Floats, b: Floats, c: Floats) -> Floats:
    """(n, 3) a point to cast a ray from, on each of the triangles with these (n, 3) corners."""
    return GENERIC_WEIGHTS[0] * a + GENERIC_WEIGHTS[1] * b + GENERIC_WEIGHTS[2] * c


def axis_crossings(triangles: Triangles, origins: Floats, headings: Floats, behind: float = 0.0) -> Crossings:
    """The crossings of rays from (n, 3) origins, along the axis that is nearest to each of (n, 3) headings.

    They start the distance `behind` their origins. Such a ray is its own bounding box, so it is cheap.
    """
    found = [(indices(0), indices(0), np.zeros(0), indices(0))]
    nearest = np.abs(headings).argmax(axis=1)
    for axis in range(3 if len(triangles.verts) else 0):
        chosen, x, y = np.flatnonzero(nearest == axis), (axis + 1) % 3, (axis + 2) % 3
        starts = rows(origins, chosen).astype(np.float64)
        senses = np.where(headings[chosen, axis] < 0, -1, 1)
        lows, highs = starts.copy(), starts.copy()
        lows[:, axis] = np.where(senses > 0, starts[:, axis] - behind, triangles.bvh.low[axis])
        highs[:, axis] = np.where(senses > 0, triangles.bvh.high[axis], starts[:, axis] + behind)
        for rays, near in triangles.bvh.overlapping(lows, highs):
            corners = np.stack([corner - rows(starts, rays) for corner in triangles.corners(near)])
            areas = edge_functions(corners[..., x], corners[..., y])
            inside = np.flatnonzero((areas > 0).all(axis=0) | (areas < 0).all(axis=0))
            rays, near, areas = rays.take(inside), near.take(inside), areas[:, inside]
            totals, sense = areas.sum(axis=0), senses.take(rays)
            distances = (areas * corners[:, inside, axis]).sum(axis=0) / totals * sense
            ahead = distances > -behind
            signs = np.where(totals * sense > 0, 1, -1)
            found.append((chosen.take(rays)[ahead], near[ahead], distances[ahead], signs[ahead]))
    return Crossings(*concatenate_columns(found))


def winding_numbers(triangles: Triangles, points: Floats, headings: Floats) -> Ints:
    """(n,) how many times closed triangles wrap round (n, 3) points: 1 in a solid, 2 where two overlap.

    (n, 3) headings are as for `axis_crossings`.
    """
    crossings = axis_crossings(triangles, points, headings)
    return sum_by(crossings.rays, crossings.signs, len(points))
