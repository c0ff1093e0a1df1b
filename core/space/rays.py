"""The first triangle that each of many rays hits.

Boxes get the slab test (Kay and Kajiya 1986). Triangles are projected along the ray and given edge functions,
after Woop, Benthin and Wald (2013), so that no ray passes between two neighbours.
"""

import numpy as np

from ..arrays import Flags, Floats, Ints, planar, rows
from ..vectors import dot, scaled, unit
from .barycentric import edge_functions
from .nearest_first import SearchTree, per_child

_EPSILON = 1e-12
"""In the tree's unit space: a ray that passes this near a triangle hits it."""
_MARGIN = 1e-3
"""A ray from outside is moved up to this far from the triangles' box, so that its numbers are small."""


def first_hits(
    tree: SearchTree, origins: Floats, directions: Floats, max_distances: Floats
) -> tuple[Ints, Ints, Floats, Floats]:
    """The (hits,) rays that hit, their triangles, their (hits, 3) barycentric weights and their distances.

    `origins` and `directions` are (n, 3), and `max_distances` is (n,). A direction can have any length, and
    one of zero hits nothing.
    """
    directions = _normalised(planar(directions))
    live, starts, skipped = _enter_box(tree.to_unit(planar(origins)), directions, tree.half_size + _MARGIN)
    limits = rows(max_distances, live) / tree.scale - skipped + _EPSILON
    rays = _Rays(starts, rows(directions, live), limits)

    triangles = tree.search(rays)
    hit = np.flatnonzero(triangles >= 0)
    triangles = rows(triangles, hit)
    _, weights, depths = rays.intersect(hit, tree.triangles.corners(triangles))
    live, distances = rows(live, hit), (rows(skipped, hit) + depths) * tree.scale
    return live, triangles, weights.T, np.minimum(distances, rows(max_distances, live))


def _normalised(directions: Floats) -> Floats:
    """As `unit`, for vectors whose squares could overflow or vanish."""
    largest = np.abs(directions.T).max(axis=0)
    return unit(directions / np.where(largest > 0, largest, 1)[:, None])


def _enter_box(origins: Floats, directions: Floats, half_size: Floats) -> tuple[Ints, Floats, Floats]:
    """The (live,) rays that meet a centred box, their (live, 3) first points in it, and how far those are."""
    walls = np.copysign(half_size[:, None], -directions.T)
    inverses = _inverses(directions.T, 1e-200)
    entries, exits = (walls - origins.T) * inverses, (-walls - origins.T) * inverses
    skipped = np.maximum(entries.max(axis=0), 0)
    live = np.flatnonzero((skipped <= exits.min(axis=0)) & directions.T.any(axis=0))

    # From far enough away, rounding would lose the wall itself.
    starts = np.where(entries == skipped, walls, (origins + scaled(directions, skipped)).T).T
    return live, np.clip(rows(starts, live), -half_size, half_size), rows(skipped, live)


def _inverses(values: Floats, smallest: float) -> Floats:
    return 1 / np.copysign(np.maximum(np.abs(values), smallest), values)


class _Rays:
    """`Queries` for which a triangle's cost is the distance at which the ray hits it."""

    first_width = later_width = 4.0

    def __init__(self, origins: Floats, directions: Floats, limits: Floats) -> None:
        self.limits = limits
        self._slabs = per_child(np.concatenate([origins.T, _inverses(directions.T, 1e-12)]))

        # Two axes across each ray, by the formula of Duff and others (2017).
        x, y, z = directions.T
        sign = np.copysign(1, z)
        a = -1 / (sign + z)
        b = x * y * a
        across = 1 + sign * x * x * a, sign * b, -sign * x, b, sign + y * y * a, -y
        self._frames = np.stack([*origins.T, *across, x, y, z])
        """(12, rays) the origin, the two axes across, and the direction."""

    def box_costs(
        self, queries: Ints, centres: Floats, halves: Floats, limits: Floats
    ) -> tuple[Floats, Flags]:
        slabs = self._slabs.take(queries, axis=1, mode="wrap")
        origins, inverses = slabs[:3], slabs[3:]
        centres -= origins
        centres *= inverses
        halves *= np.abs(inverses, out=inverses)
        entries = np.subtract(centres, halves, out=origins).max(axis=0, initial=0)
        exits = np.add(centres, halves, out=centres).min(axis=0)
        return entries, entries <= np.minimum(exits, limits, out=exits)

    def cull(self, level: int, queries: Ints, nodes: Ints, limits: Floats) -> None:
        """Boxes are tight enough for rays."""

    def triangle_costs(self, queries: Ints, corners: list[Floats]) -> tuple[Ints, Floats]:
        hits, _, depths = self.intersect(queries, corners)
        return hits, depths

    def intersect(self, queries: Ints, corners: list[Floats]) -> tuple[Ints, Floats, Floats]:
        """The (hits,) pairs that meet, their (3, hits) barycentric weights and their (hits,) distances."""
        origins, right, up, forward = self._frames.take(queries, axis=1, mode="wrap").reshape(4, 3, -1)
        offsets = np.stack([corner.T for corner in corners])
        offsets -= origins
        offsets = offsets.transpose(0, 2, 1)
        x, y = dot(offsets, right.T), dot(offsets, up.T)
        low_x, high_x, low_y, high_y = x.min(axis=0), x.max(axis=0), y.min(axis=0), y.max(axis=0)
        is_near = np.maximum(np.maximum(low_x, low_y), -np.minimum(high_x, high_y)) <= _EPSILON

        # A triangle that is seen edge on has only rounding for its weights, so it is left to its neighbours.
        # Their tolerance is wider than it is.
        areas = edge_functions(x, y)
        totals = areas.sum(axis=0)
        areas *= np.sign(totals)
        tolerances = _EPSILON * np.maximum(high_x - low_x, high_y - low_y)
        hits = np.flatnonzero(
            is_near & (areas.min(axis=0) >= -tolerances) & (4 * np.abs(totals) > tolerances)
        )

        weights = np.maximum(areas.take(hits, axis=1), 0)
        weights /= weights.sum(axis=0)
        depths = (weights * dot(offsets, forward.T).take(hits, axis=1)).sum(axis=0)
        ahead = np.flatnonzero(depths >= -_EPSILON)
        return rows(hits, ahead), weights.take(ahead, axis=1), np.maximum(rows(depths, ahead), 0)
