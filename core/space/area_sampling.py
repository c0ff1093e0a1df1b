"""Random points on triangles, in proportion to area times a density."""

import numpy as np

from ..arrays import Floats, Ints

_CACHED_TOTALS = 1 << 17
"""A longer table misses the cache, unless it is searched in order."""


class AreaDistribution:
    """A distribution over triangles with (triangles,) areas and a (triangles, 3) density at their corners.

    A density that is linear over a triangle is a sum of three, each of which peaks at one corner. So a sample
    picks a corner, and then draws its barycentric weights from the Dirichlet distribution that peaks there.
    """

    def __init__(self, areas: Floats, density: Floats) -> None:
        self._totals = np.cumsum(density * areas[:, None])

    @property
    def is_empty(self) -> bool:
        """Whether no triangle has both area and density, so that there is nothing to sample."""
        return not (len(self._totals) and self._totals[-1] > 0)

    def sample(self, picks: Floats, draws: Floats) -> tuple[Ints, Floats]:
        """(n,) triangles and (n, 3) barycentric weights, from (n,) and (n, 4) uniform numbers from 0 to 1."""
        total = self._totals[-1]
        triangles, peaks = np.divmod(self._search(np.clip(picks * total, 1e-300, total)), 3)
        exponentials = -np.log(np.maximum(draws, np.float32(1e-9))) + np.float32(1e-9)
        weights = exponentials[:, :3] + exponentials[:, 3:] * (peaks[:, None] == np.arange(3))
        return triangles, weights / weights.sum(axis=1, keepdims=True)

    def _search(self, targets: Floats) -> Ints:
        if len(self._totals) <= _CACHED_TOTALS:
            return np.searchsorted(self._totals, targets)
        order, found = np.argsort(targets), np.empty(len(targets), np.intp)
        found[order] = np.searchsorted(self._totals, targets.take(order))
        return found
