"""Terraces: slopes gathered into steep risers between gentle treads."""

import numpy as np

from ..arrays import Floats, smoothstep

_RISER = 0.3
"""The share of the ground between two contours that the riser takes."""
_TREAD_SLOPE = 0.15
"""Beside the slope that there was. Water must still run off a tread."""


def terraced(heights: Floats, count: int, relief: float) -> Floats:
    """Heights of any shape, with `count` steps to each `relief` of height. Tiles of one world agree."""
    if not (count and relief):
        return heights
    step = np.float32(relief / count)
    between = heights / step % 1
    stepped = smoothstep(between, (1 - _RISER) / 2, (1 + _RISER) / 2)
    return heights + (stepped - between) * step * np.float32(1 - _TREAD_SLOPE)
