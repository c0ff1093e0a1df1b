"""Measuring light that changes slowly at a few texels, and blending it over the rest."""

from itertools import product

import numpy as np

from ..arrays import Floats, Ints, blocks, rows, run_starts, stable_argsort, sum_by
from ..vectors import reciprocal

_AROUND = list(product((-1, 0, 1), repeat=2))
_REACH = 1.5
"""In cells, of the kernel that blends them."""
_DAMPING = 0.02
"""In square cells. It levels the plane through cells that are nearly in a line."""


class Lattice:
    """Square cells over points with (n, 2) places in texels, `spacing` wide.

    Each of the (n,) regions has cells of its own, so that nothing is blended from one into another.
    """

    def __init__(self, places: Floats, regions: Ints, spacing: int) -> None:
        self.places, self.spacing = places, spacing
        columns, lines = (places / spacing).astype(np.int32).T + 1
        row = int(max(columns.max(), lines.max())) + 2
        keys, self.cells = np.unique(
            (regions.astype(np.int64) * row + lines) * row + columns, return_inverse=True
        )
        """(n,) the cell of each point."""
        self.regions = keys // row**2
        """(cells,)"""
        wanted = keys + np.array([up * row + across for up, across in _AROUND])[:, None]
        found = keys.searchsorted(wanted).astype(np.int32)
        self._around = np.where(keys.take(found, mode="clip") == wanted, found, -1)
        self._shares = reciprocal(np.bincount(self.cells).astype(np.float32))[:, None]
        self.middles = self.means(places)
        """(cells, 2)"""

    def __len__(self) -> int:
        return len(self.regions)

    def means(self, values: Floats) -> Floats:
        """(cells, channels) of the points' (n, channels) values."""
        return sum_by(self.cells, values, len(self)) * self._shares

    def blurred(self, values: Floats) -> Floats:
        """(cells,) the mean of (cells,) values round each."""
        is_there = self._around >= 0
        return (values.take(self._around) * is_there).sum(axis=0) / is_there.sum(axis=0, dtype=np.float32)

    def anchors(self) -> Ints:
        """(cells,) the point that is nearest the middle of each."""
        strays = np.abs(self.places - rows(self.middles, self.cells)).sum(axis=1) / self.spacing
        order = stable_argsort(self.cells.astype(np.int64) << 8 | (100 * strays).astype(np.int64))
        return order[run_starts(self.cells.take(order))].astype(np.int32)

    def spread(self, values: Floats, at: Floats) -> Floats:
        """(n, channels) at the points, from (cells, channels) values that hold at (cells, 2) places.

        A plane is fitted to those round each point, so that light goes on changing up to a region's edge.
        """
        found = np.empty((values.shape[1], len(self.places)), np.float32)
        known, at = np.ascontiguousarray(values.T), np.ascontiguousarray(at.T)
        for block in blocks(len(self.places), len(_AROUND)):
            near = self._around.take(self.cells[block], axis=1).astype(np.intp)
            x, y = (at.take(near, axis=1) - self.places[block].T[:, None]) / np.float32(self.spacing)
            weights = np.square(np.maximum(_REACH**2 - x * x, 0) * np.maximum(_REACH**2 - y * y, 0)) * (
                near >= 0
            )
            weights /= weights.sum(axis=0)
            mean_x, mean_y = _total(weights, x), _total(weights, y)
            x, y = x - mean_x, y - mean_y
            wx, wy = weights * x, weights * y
            xx, xy, yy = _total(wx, x) + _DAMPING, _total(wx, y), _total(wy, y) + _DAMPING
            determinant = xx * yy - xy * xy
            weights -= wx * ((mean_x * yy - mean_y * xy) / determinant)
            weights -= wy * ((mean_y * xx - mean_x * xy) / determinant)
            for channel, own in zip(found, known, strict=True):
                channel[block] = _total(weights, own.take(near))
        return found.T


def _total(weights: Floats, values: Floats) -> Floats:
    return np.einsum("tn,tn->n", weights, values)
