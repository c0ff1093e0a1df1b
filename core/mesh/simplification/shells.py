"""Dropping whole shells, once they are smaller than the detail that is being removed elsewhere."""

import numpy as np

from ...arrays import Flags, Floats, Ints, flags, indices, renumber, sum_by
from ...graphs import components
from ...noise import uniform
from ...vectors import dot, reciprocal, scaled

_RELUCTANCE = 4.0
"""How much worse a missing shell is than one that is out of place by its own radius."""


class Shells:
    """The connected parts of a mesh, and what it costs to lose each. The one with the highest cost stays."""

    def __init__(
        self, positions: Floats, ends: Ints, weights: Floats, locked: Flags, by_distance: bool
    ) -> None:
        """From (3, vertices) positions, (2, edges) ends, and each vertex's weight in the error."""
        self.labels, leaders = renumber(
            components(ends[0].astype(np.int32), ends[1].astype(np.int32), len(locked))
        )
        self.costs: Floats = np.full(len(leaders), np.inf, np.float32)
        if len(leaders) > 1:
            totals, points = sum_by(self.labels, weights, len(leaders)), positions.T
            centres = scaled(sum_by(self.labels, scaled(points, weights), len(leaders)), reciprocal(totals))
            offsets = points - centres[self.labels]
            self.costs = _RELUCTANCE * sum_by(self.labels, weights * dot(offsets, offsets), len(leaders))
            # Of many alike, such as leaves, those that go must not all be in one place.
            self.costs *= 2 ** (2 * uniform(0, 0, indices(len(leaders))) - 1)
            self.costs[[self.costs.argmax(), *np.unique(self.labels[locked])]] = np.inf
            self.costs *= np.where(totals > 0, reciprocal(totals), 1) if by_distance else 1
        self.twins = indices(len(leaders))
        """(shells,) the one that goes when each does."""

    def pair(self, twins: Ints) -> None:
        """Make shells go together if they are each other's images, given the (points,) twins, or -1."""
        points = np.flatnonzero(twins >= 0)
        self.twins[self.labels[points]] = self.labels[twins[points]]
        unmatched = np.flatnonzero(self.twins.take(self.twins) != indices(len(self.twins)))
        self.twins[unmatched] = unmatched

    def drop(self, level: float, face_vertices: Ints, spare: int) -> Flags | None:
        """(points,) those of the cheapest shells up to this cost and so many faces, or None.

        `face_vertices` is (faces,) one vertex of each.
        """
        if not len(cheap := np.flatnonzero(self.costs <= level)):
            return None
        cheap = cheap[np.argsort(self.costs[cheap], kind="stable")]
        cheap = cheap[self.twins[cheap] >= cheap]
        sizes = np.bincount(self.labels.take(face_vertices), minlength=len(self.costs))
        sizes = sizes[cheap] + sizes[self.twins[cheap]] * (self.twins[cheap] != cheap)
        cheap, sizes = cheap[sizes <= spare], sizes[sizes <= spare]
        cheap = cheap[np.cumsum(sizes) <= spare]
        is_dropped = flags(np.concatenate([cheap, self.twins[cheap]]), len(self.costs))
        self.costs[is_dropped] = np.inf
        return is_dropped.take(self.labels) if len(cheap) else None
