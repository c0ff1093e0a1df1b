"""Measuring light that changes slowly at a few texels, and blending it over the rest."""

from itertools import product

import numpy as np

from ..arrays import Floats, Ints, blocks, rows, run_starts, stable_argsort, sum_by
from ..vectors import dot, reciprocal

_AROUND = list(product((-1, 0, 1), repeat=2))


class Lattice:
    """Square cells over (n,) flat pixels. Each of the (n,) regions has its own anchor in each of its cells.

    So nothing is blended from one region into another.
    """

    def __init__(self, pixels: Ints, regions: Ints, size: int, spacing: int) -> None:
        lines, columns = np.divmod(pixels, size)
        self.places, row = np.stack([columns, lines]).astype(np.float32) / spacing, size // spacing + 3
        keys = (regions.astype(np.int64) * row + lines // spacing + 1) * row + columns // spacing + 1
        keys, self.owners = np.unique(keys, return_inverse=True)
        """(n,) each texel's anchor, by its place in `anchors`."""
        middles = sum_by(self.owners, self.places.T, len(keys)) / np.bincount(self.owners)[:, None]
        strays = np.abs(self.places.T - rows(middles, self.owners)).sum(axis=1)
        order = stable_argsort(self.owners.astype(np.int64) << 8 | (100 * strays).astype(np.int64))
        self.anchors = order[run_starts(self.owners.take(order))].astype(np.int32)
        """(anchors,) the texel nearest the middle of those that each stands for."""
        wanted = keys + np.array([up * row + across for up, across in _AROUND])[:, None]
        found = keys.searchsorted(wanted).astype(np.int32)
        self.around = np.where(keys.take(found, mode="clip") == wanted, found, -1)
        """(9, anchors) those in the cells round each, or -1."""

    def spread(self, values: Floats, normals: Floats, chosen: Ints) -> tuple[Floats, Floats]:
        """At (chosen,) texels, from (anchors, channels) values. `normals` is (n, 3).

        A plane is fitted to the anchors round each texel, so light goes on changing up to a region's very
        edge. Returns the (chosen, channels) values, and (chosen,) how far the anchors are from that plane.
        """
        found, misfits = (
            np.empty((len(chosen), values.shape[1]), np.float32),
            np.empty(len(chosen), np.float32),
        )
        places, facing = self.places.take(self.anchors, axis=1), rows(normals, self.anchors)
        channels = np.ascontiguousarray(values.T)
        for block in blocks(len(chosen), 9):
            texels = chosen[block]
            near = self.around.take(self.owners.take(texels), axis=1)
            x, y = places.take(near, axis=1) - self.places.take(texels, axis=1)[:, None]
            weights = (near >= 0) * (np.maximum(1 - x * x / 2.25, 0) * np.maximum(1 - y * y / 2.25, 0)) ** 2
            weights *= reciprocal(weights.sum(axis=0))
            mean_x, mean_y = _total(weights, x), _total(weights, y)
            x, y = x - mean_x, y - mean_y
            wx, wy = weights * x, weights * y
            xx, xy, yy = _total(wx, x) + 0.02, _total(wx, y), _total(wy, y) + 0.02
            across, up = (wx * yy - wy * xy, wy * xx - wx * xy) / (xx * yy - xy * xy)
            taps = weights - mean_x * across - mean_y * up
            known = channels.take(near, axis=1)
            found[block] = np.maximum(np.einsum("ctn,tn->nc", known, taps), 0)
            looks = np.sqrt(known.mean(axis=0))
            residuals = looks - _total(weights, looks) - x * _total(across, looks) - y * _total(up, looks)
            turn = 1 - dot(np.einsum("tnc,tn->nc", rows(facing, near), taps), rows(normals, texels))
            misfits[block] = np.sqrt(_total(weights, residuals**2)) + np.abs(turn)
        return found, misfits


def _total(weights: Floats, values: Floats) -> Floats:
    return np.einsum("tn,tn->n", weights, values)
