"""Terraces: slopes gathered into steep risers between gentle treads."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, smoothstep
from ..jobs import Job
from ..settings.terrain import LandSettings
from .grid_erosion import eroded
from .heightfield import Heightfield

_RISER = 0.3
"""The share of the ground between two contours that the riser takes."""
_TREAD_SLOPE = 0.15
"""Beside the slope that there was. Water must still run off a tread."""
_YOUTH = 0.15
"""Erosion that could change the large shapes would wear the steps away."""


def terraced(heights: Floats, count: int, relief: float) -> Floats:
    """Heights of any shape, with `count` steps to each `relief` of height. Tiles of one world agree."""
    if not (count and relief):
        return heights
    step = np.float32(relief / count)
    between = heights / step % 1
    stepped = smoothstep(between, (1 - _RISER) / 2, (1 + _RISER) / 2)
    return heights + (stepped - between) * step * np.float32(1 - _TREAD_SLOPE)


def weathered(
    steps: Heightfield, settings: LandSettings, tiling: str, erodibility: Floats | None = None
) -> Job[Heightfield]:
    """Terraced land with gullies through its risers, which are rock and so stand as steep as they are."""
    risers = np.hypot(*steps.gradient())
    return eroded(steps, replace(settings, erosion=settings.erosion / 2), tiling, erodibility, risers, _YOUTH)
