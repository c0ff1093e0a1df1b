"""Fractal noise at loose points, to break up the clean shapes of stamps and banks."""

from functools import lru_cache

import numpy as np

from ..arrays import Floats
from .lattice import Lattice
from .midpoint import displace_midpoints, with_margin, without_margin

_FEATURES, _LEVELS = 8, 6
"""The broadest bumps along one repeat, and the levels of detail below them."""


def fractals_at(x: Floats, y: Floats, feature: float, seed: int, count: int = 1) -> list[Floats]:
    """So many (n,) independent noises from -1 to 1, whose broadest bumps are `feature` apart."""
    repeat, cells = np.float32(_FEATURES * feature), _FEATURES << _LEVELS
    lattice = Lattice(np.zeros(2), np.full(2, 1 / cells), (cells + 1, cells + 1))
    u, v = (turns - np.floor(turns) for turns in (x / repeat, y / repeat))
    return lattice.bilinear(u, v, *(_square(seed, layer) for layer in range(count)))


@lru_cache(6)
def _square(seed: int, layer: int) -> Floats:
    """One repeat, by midpoint displacement."""
    heights = with_margin(np.zeros((_FEATURES // 2 + 1,) * 2, np.float32), wraps=True)
    for level in range(_LEVELS + 1):
        scale = np.float32(0.6 * 0.5**level)
        heights = displace_midpoints(
            heights, seed, 100 * (layer + 1) + level, lambda *_, scale=scale: scale, period=_FEATURES << level
        )
    return np.ascontiguousarray(without_margin(heights)).clip(-1, 1)
