"""A volume whose density varies, as a grid to march rays through."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, rows
from ..mesh import Mesh
from ..vectors import length, scaled

CLOUD_SIDE = 64
_STEP = 2
"""In cells."""


def box_mesh(low: Floats, high: Floats) -> Mesh:
    """The box between two (3,) corners, facing outwards."""
    faces = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
    return Mesh.from_faces(np.where(np.indices((2, 2, 2)).reshape(3, -1).T, high, low), faces)


def cloud_slices(low: Floats, high: Floats, side: int) -> Floats:
    """(side, 3, 3) squares like a cube map's `FACES`, through the cells between two (3,) corners."""
    squares = np.tile([low, *np.diag(high - low)[:2]], (side, 1, 1))
    squares[:, 0, 2] += (np.arange(side) + 0.5) / side * (high - low)[2]
    return squares


def resampled(cells: Floats, side: int = CLOUD_SIDE) -> Floats:
    """(side, side, side, channels) the means of (z, y, x, channels) cells that fill the same box."""
    for _ in range(3):
        count = cells.shape[2]
        ends = np.linspace(0, count, side + 1)[:, None]
        overlaps = np.diff((ends - np.arange(count)).clip(0, 1), axis=0) * side / count
        cells = (overlaps.astype(np.float32) @ cells).transpose(2, 0, 1, 3)
    return cells


@dataclass(frozen=True, eq=False)
class Cloud:
    """It fills the box between two (3,) corners in its mesh's space."""

    low: Floats
    high: Floats
    extinctions: Floats
    """(side, side, side, 3) by Z, Y and X."""
    is_in_own_space: bool = False
    """Whether those are for a unit of its mesh's space, so that an instance thins as it grows."""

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
