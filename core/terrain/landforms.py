"""The kinds of land. Each shapes fractal fields point by point, so tiles and levels still agree."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, smoothstep
from ..jobs import Job, portion
from .dunes import DUNES_HEIGHT, dunes_job
from .fractal import OUTLINE_LEVELS, Fractal
from .midpoint import MARGIN, without_margin


@dataclass(frozen=True)
class Landform:
    """One preset's shape, and its weather."""

    shape: Callable[[Fractal], Job[Floats]]
    """Gives (side, side) heights of about 0 to 1."""
    height: float
    """As a fraction of the terrain's side."""
    rain: float = 1.0
    """A factor on the strength of erosion."""
    firmness: float = 1.0
    """A factor on the angle of scree."""
    caprock: float | None = None
    """The height, from 0 to 1, above which the rock is too hard for rivers to cut far."""


def _standardised(field: Floats, fractal: Fractal, spread: float, quantile: float = 0.5) -> Floats:
    """A field in units of its usual `spread`.

    A tile with no neighbours is measured instead, from this quantile, so no seed is all high or all low.
    """
    if fractal.settings.tiling == "ENDLESS":
        return field / np.float32(spread)
    inside = without_margin(field)
    return (field - np.float32(np.quantile(inside, quantile))) / np.float32(inside.std() or 1)


def _radii() -> Floats:
    """How far each point of an outline is from the tile's middle, in half sides."""
    cells = 2**OUTLINE_LEVELS
    steps = np.arange(-MARGIN, cells + MARGIN + 1, dtype=np.float32) * np.float32(2 / cells) - 1
    return np.sqrt(steps[None] ** 2 + steps[:, None] ** 2)


def _mountains(fractal: Fractal) -> Job[Floats]:
    """Ranges either side of a contour of a smooth field, so the valleys wind and never end."""
    away = _standardised(fractal.field(1, (0.5, 1, 0.42, 0.1, 0.03)), fractal, 0.55)
    away = np.sqrt(away * away + np.float32(0.01)) - np.float32(0.1)
    peaks = fractal.field(0, (0.1, 0.2, 0.6, 0.5, 0.25, 0.12, 0.06))
    spurs = 0.25 - np.abs(fractal.field(2, (0, 0, 0.3, 0.6, 0.35, 0.15, 0.05)))
    heights = 1.1 * away / (1 + 0.8 * away) * (1 + 0.4 * peaks + 0.4 * spurs) + 0.03 * peaks
    if fractal.settings.tiling == "SINGLE":  # The highest peak should not be one that the border cuts off.
        heights *= 1 - 0.75 * smoothstep(_radii(), 0.65, 1.45)
        heights /= np.float32(max(without_margin(heights).max(), 0.5))
    return fractal.detail_job(heights, 0.008, 0.55)


def _hills(fractal: Fractal) -> Job[Floats]:
    outline = fractal.field(0, (0.15, 0.3, 0.6, 0.55, 0.25, 0.08, 0.03))
    return fractal.detail_job(0.5 + 0.5 * outline, 0.003, 0.42)


def _island(fractal: Fractal) -> Job[Floats]:
    """Headlands and bays round a range. The sea bed is level before the tile's border."""
    radii = _radii() * (1 + 0.6 * smoothstep(fractal.field(1, (0, 0.2, 0.8, 0.7, 0.3)), -0.3, 0.9))
    shelf, dome = smoothstep(radii, 0.97, 0.72), (1 - 0.7 * _radii() - 0.35 * radii).clip(0)
    relief = fractal.field(0, (0, 0.2, 0.7, 0.75, 0.4, 0.18, 0.08))
    spurs = 0.25 - np.abs(fractal.field(2, (0, 0, 0.4, 0.7, 0.4, 0.2, 0.08)))
    heights = dome * (0.95 + 0.2 * relief + 0.35 * spurs) + 0.04 + 0.15 * relief + 0.22 * spurs
    heights = shelf * np.maximum(heights, 0.1) - np.float32(0.2)
    heights *= 0.25 + 0.75 * smoothstep(np.abs(heights + 0.05), 0, 0.22)  # Waves plane the coast to a shelf.
    return fractal.detail_job(heights, 0.008, 0.55)


_APRON = (-4, -1.2, -0.7, -0.3, 0.25, 0.6), (-0.04, 0.0, 0.08, 0.27, 0.62, 0.66)
_CLIFFS = (0, 0.09, 0.24, 0.31, 0.5, 4), (0, 0.2, 0.25, 0.37, 0.39, 0.45)
"""Distances in from a mesa's foot, and the heights there: of its rubble, and of the two beds on that."""


def _mesa(fractal: Fractal) -> Job[Floats]:
    """Alcoves cut into the cliffs along the contours of a second field, and leave buttes between them."""
    outline = _standardised(fractal.field(0, (0.1, 0.3, 0.8, 0.6, 0.24, 0.07, 0.02)), fractal, 0.5, 0.66)
    outline -= np.float32(0.5 * (fractal.settings.tiling == "ENDLESS"))
    alcoves = smoothstep(np.abs(fractal.field(1, (0, 0, 0.2, 0.5, 0.7, 0.45, 0.2))), 0.5, -0.4)
    under = yield from portion(fractal.detail_job(outline - 0.45 * alcoves, 0.03, 0.55), 0, 0.5)
    over = yield from portion(fractal.detail_job(outline - 1.0 * alcoves, 0.14, 0.6), 0.5, 1)
    return (np.interp(under, *_APRON) + np.interp(over, *_CLIFFS)).astype(np.float32)


LANDFORMS = {
    "MOUNTAINS": Landform(_mountains, 0.135, firmness=1.22),
    "HILLS": Landform(_hills, 0.08, rain=0.42),
    "DUNES": Landform(dunes_job, DUNES_HEIGHT, rain=0),
    "ISLAND": Landform(_island, 0.12, rain=0.75, firmness=1.15),
    "MESA": Landform(_mesa, 0.06, rain=0.6, firmness=1.7, caprock=0.55),
}
