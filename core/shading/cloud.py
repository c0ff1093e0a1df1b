"""A volume whose density varies, as a grid to march rays through."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, rows
from ..vectors import length, scaled

CLOUD_SIDE = 64
_STEP = 2
"""In cells."""


def cloud_slices(low: Floats, high: Floats) -> Floats:
    """(CLOUD_SIDE, 3, 3) squares like a cube map's `FACES`, through the cells between two (3,) corners."""
    squares = np.tile([low, *np.diag(high - low)[:2]], (CLOUD_SIDE, 1, 1))
    squares[:, 0, 2] += (np.arange(CLOUD_SIDE) + 0.5) / CLOUD_SIDE * (high - low)[2]
    return squares


@dataclass(frozen=True, eq=False)
class Cloud:
    """It fills the box between two (3,) corners in its mesh's space."""

    low: Floats
    high: Floats
    extinctions: Floats
    """(side, side, side, 3) by Z, Y and X."""

    def optical_depths(self, starts: Floats, directions: Floats, lengths: Floats) -> Floats:
        """(n, 3) along (n,) lengths in scene units, each of which moves a point by its (n, 3) direction."""
        side, table = len(self.extinctions), self.extinctions.reshape(-1, 3)
        scale = side / (self.high - self.low)
        starts, directions = (starts - self.low) * scale, directions * scale
        slabs = np.array([-starts, side - starts]) / np.where(directions == 0, 1e-20, directions)
        near = slabs.min(axis=0).max(axis=1).clip(0)
        steps = _STEP / np.maximum(length(directions), 1e-20)
        counts = (np.minimum(slabs.max(axis=0).min(axis=1), lengths) - near) / steps
        # The rays with most steps come first, so those that are still going are a slice.
        order = np.argsort(-counts)[: np.count_nonzero(counts > 1e-4)]
        counts, strides = counts.take(order), rows(scaled(directions, steps), order).T.astype(np.float32)
        places = rows(starts + scaled(directions, near), order).T.astype(np.float32)
        sums = np.zeros((len(order), 3), np.float32)
        for step in range(int(np.ceil(counts.max(initial=0)))):
            going = slice(np.count_nonzero(counts > step))
            shares = np.minimum(counts[going] - step, 1).astype(np.float32)
            middles = places[:, going] + strides[:, going] * (step + shares / 2)
            x, y, z = middles.clip(0, side - 1).astype(np.int32)
            sums[going] += table.take((z * side + y) * side + x, axis=0) * shares[:, None]
        depths = np.zeros((len(lengths), 3), np.float32)
        depths[order] = scaled(sums, steps.take(order))
        return depths
