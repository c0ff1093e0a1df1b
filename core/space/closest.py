"""The closest point on a set of triangles, for each of many points."""

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, planar, rows, run_starts
from ..vectors import dot, length, reciprocal, scaled
from .barycentric import barycentric_axes
from .nearest_first import SearchTree, lower_limits, per_child

_FARTHEST = 1e7
"""In the tree's unit space. Beyond this, float64 could not tell the triangles' distances apart, so a point is
moved in to here. That changes its distance from the answer by less than float32 rounds the mesh."""
_SINGLE_PRECISION = 16
"""Points within this distance are tested against cylinders in float32."""
_CULL_ABOVE = 2
"""With more nodes than this for each query, it pays to test their cylinders."""


def closest_points(
    tree: SearchTree, points: Floats, max_distances: Floats
) -> tuple[Ints, Ints, Floats, Floats]:
    """The (hits,) points with a triangle in range, those triangles, (hits, 3) weights and distances.

    `points` is (n, 3), and `max_distances` is (n,).
    """
    points = tree.to_unit(planar(points))
    moved = scaled(points, _FARTHEST / np.maximum(length(points), _FARTHEST))
    triangles = tree.search(_Points(tree, moved, max_distances / tree.scale))

    found = np.flatnonzero(triangles >= 0)
    triangles = rows(triangles, found)
    a, b, c = tree.triangles.corners(triangles)
    u, v = closest_on_triangles(rows(moved, found), a, b, c)
    distances = length(rows(points, found) - a - scaled(b - a, u) - scaled(c - a, v)) * tree.scale
    kept = np.flatnonzero(distances <= rows(max_distances, found))
    weights = np.stack([np.maximum(1 - u - v, 0), u, v]).T
    return rows(found, kept), rows(triangles, kept), rows(weights, kept), rows(distances, kept)


def closest_on_triangles(points: Floats, a: Floats, b: Floats, c: Floats) -> tuple[Floats, Floats]:
    """The (n,) u and v for which `a + u * (b - a) + v * (c - a)` is closest to each of (n, 3) points.

    That is the point's projection if it falls inside, and otherwise the best of the closest points on the
    three sides. So a triangle with no area counts as its sides.
    """
    ab, ac, ap = b - a, c - a, points - a
    bc = ac - ab
    abab, abac, acac, abap, acap = dot(ab, ab), dot(ab, ac), dot(ac, ac), dot(ab, ap), dot(ac, ap)
    on_ab, on_ac, on_bc = (
        np.clip(along, 0, square) * reciprocal(square)
        for along, square in ((abap, abab), (acap, acac), (dot(bc, ap - ab), dot(bc, bc)))
    )
    u, v = (dot(axis, ap) for axis in barycentric_axes(a, b, c)[:2])
    is_inside, zeros = (u >= 0) & (v >= 0) & (u + v <= 1), np.zeros(len(points))

    # Of the four candidates, the best has the least squared distance, less that of the corner `a`.
    us, vs = (
        np.stack([u * is_inside, on_ab, zeros, 1 - on_bc]),
        np.stack([v * is_inside, zeros, on_ac, on_bc]),
    )
    costs = us * (us * abab + 2 * (vs * abac - abap)) + vs * (vs * acac - 2 * acap)
    best = costs.argmin(axis=0) * len(points) + np.arange(len(points))
    return rows(us.ravel(), best), rows(vs.ravel(), best)


class _Points:
    """`Queries` for which a triangle's cost is its squared distance, less that of the whole tree's box.

    Leaving that out keeps the costs precise in float32, even for a point that is far outside.
    """

    first_width, later_width = 1.5, np.inf

    def __init__(self, tree: SearchTree, points: Floats, max_distances: Floats) -> None:
        self._tree = tree
        self._rounded = points.astype(np.float32) if np.abs(points).max() < _SINGLE_PRECISION else points
        self._points, self._clamped = points, planar(np.clip(points, -tree.half_size, tree.half_size))
        self._outside = points - self._clamped
        self._table = per_child(np.concatenate([self._clamped.T, 2 * np.abs(self._outside.T)]))
        squares = np.minimum(max_distances, 2 * _FARTHEST) ** 2
        self._box_squares = dot(self._outside, self._outside)
        self.limits = squares * (1 + 1e-9) - self._box_squares + 1e-12

    def box_costs(
        self, queries: Ints, centres: Floats, halves: Floats, limits: Floats
    ) -> tuple[Floats, Flags]:
        table = self._table.take(queries, axis=1, mode="wrap")
        clamped, outside = table[:3], table[3:]
        gaps = np.abs(np.subtract(centres, clamped, out=centres), out=centres)
        gaps -= halves
        np.maximum(gaps, 0, out=gaps)
        outside += gaps
        gaps *= outside
        bounds = gaps.sum(axis=0)
        return bounds, bounds <= limits

    def cull(self, level: int, queries: Ints, nodes: Ints, limits: Floats) -> Flags | None:
        if len(queries) <= _CULL_ABOVE * np.count_nonzero(run_starts(queries)):
            return None
        is_kept = np.empty(len(queries), bool)
        for block in blocks(len(queries), 4):
            own = queries[block]
            lower, upper = self._tree.cylinders.distance_bounds(level, nodes[block], rows(self._rounded, own))
            starts = np.flatnonzero(run_starts(own))
            distinct = rows(own, starts)
            lower_limits(
                limits, distinct, np.minimum.reduceat(upper, starts) - rows(self._box_squares, distinct)
            )
            is_kept[block] = lower - rows(self._box_squares, own) <= rows(limits.ravel(), 4 * own)
        return is_kept

    def triangle_costs(self, queries: Ints, corners: list[Floats]) -> tuple[Ints, Floats]:
        a, b, c = corners
        u, v = closest_on_triangles(rows(self._points, queries), a, b, c)
        gaps = rows(self._clamped, queries) - a - scaled(b - a, u) - scaled(c - a, v)
        return np.arange(len(queries)), np.maximum(dot(gaps, gaps + 2 * rows(self._outside, queries)), 0)
