"""Terraces: slopes gathered into steep risers between gentle treads."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, smoothstep
from ..jobs import Job
from ..mesh import Mesh
from ..settings.terrain import LandSettings
from .grid_erosion import erode_open_land, eroded
from .heightfield import Heightfield

_RISER = 0.3
"""The share of the ground between two contours that the riser takes."""
_TREAD_SLOPE = 0.15
"""Beside the slope that there was. Water must still run off a tread."""
_STEEPEST_RISER = 6.0
"""As a rise over a run."""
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
    """Terraced land with gullies through its risers, which are rock and so stand steeper than scree."""
    risers = np.full_like(steps.heights, _STEEPEST_RISER)
    return eroded(steps, _gentler(settings), tiling, erodibility, risers, _YOUTH)


def weathering_of(mesh: Mesh, heights: Floats, erodibility: Floats, settings: LandSettings) -> Job[Floats]:
    """(vertices,) what the same adds to the (vertices,) terraced heights of any open land."""
    risers = np.full_like(heights, _STEEPEST_RISER)
    return (yield from erode_open_land(mesh, heights, erodibility, risers, _gentler(settings), _YOUTH)).change


def _gentler(settings: LandSettings) -> LandSettings:
    return replace(settings, erosion=settings.erosion / 2)
