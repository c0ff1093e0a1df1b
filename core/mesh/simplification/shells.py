"""Dropping whole shells, once they are smaller than the detail that is being removed elsewhere."""

import numpy as np

from ...arrays import Flags, Floats, Ints, flags, indices, rows, sum_by
from ...noise import uniform
from ...vectors import dot, reciprocal, scaled

_RELUCTANCE = 4.0
"""How much worse a missing shell is than one that is out of place by its own radius."""


class Shells:
    """The connected parts of a mesh, and what it costs to lose each. The one with the highest cost stays."""

    def __init__(
        self, points: Floats, labels: Ints, weights: Floats, locked: Flags, by_distance: bool
    ) -> None:
        """From (points, 3) positions, and each one's shell and weight in the error."""
        self.labels, count = labels, int(labels.max()) + 1
        self.costs: Floats = np.full(count, np.inf, np.float32)
        if count > 1:
            totals = sum_by(labels, weights, count)
            centres = scaled(sum_by(labels, scaled(points, weights), count), reciprocal(totals))
            offsets = points - rows(centres, labels)
            self.costs = _RELUCTANCE * sum_by(labels, weights * dot(offsets, offsets), count)
            # Of many alike, such as leaves, those that go must not all be in one place.
            self.costs *= 2 ** (2 * uniform(0, 0, indices(count)) - 1)
            self.costs[np.append(labels[locked], self.costs.argmax())] = np.inf
            self.costs *= np.where(totals > 0, reciprocal(totals), 1) if by_distance else 1
        self.twins = indices(count)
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
