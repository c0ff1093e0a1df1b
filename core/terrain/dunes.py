"""Sand dunes, as a saw tooth over the phase of a disturbed wave (phasor noise: Tricard and others 2019).

Where the disturbance cancels the wave, a crest ends or forks. Tall sand moves slowly, so the low parts of a
crest run ahead of it, and become the horns of crescents.
"""

import numpy as np

from ..arrays import Floats, smoothstep
from ..jobs import Job
from .fractal import OUTLINE_LEVELS, Fractal
from .heightfield import resample
from .midpoint import without_margin

DUNES_HEIGHT = 0.018
"""As a fraction of the terrain's side."""
_SLIP_FACE = float(np.tan(np.radians(33)))
_LEE = 0.28
"""The fraction of its length that the tallest dune's slip face takes."""
_BRINK = 0.004
"""The crest is rounded over this fraction of the side, or the grid would cut it into teeth."""
_LAG = 0.5
"""How far the tallest sand is behind the lowest, in dunes."""


def dunes_job(fractal: Fractal) -> Job[Floats]:
    """(side, side) heights of about 0 to 1. A tile holds a whole number of dunes each way."""
    settings, cells = fractal.settings, 2**fractal.settings.levels
    count = _LEE * _SLIP_FACE / DUNES_HEIGHT / max(settings.relief, 0.05)
    east, north = (round(count * part) for part in (np.cos(settings.wind), np.sin(settings.wind)))
    x, y = ((np.arange(cells + 1) * waves % cells / cells).astype(np.float32) for waves in (east, north))

    lag, tallness, swell = map(without_margin, _disturbance(fractal, settings.levels))
    yield 0.7
    phase = (x[None] + y[:, None] + lag) % 1

    # Where the waves crowd together, a slip face takes more of each, and so keeps its angle.
    coarse = _disturbance(fractal, OUTLINE_LEVELS)[0]
    steps = ((np.roll(coarse, -1, axis) - np.roll(coarse, 1, axis) + 0.5) % 1 - 0.5 for axis in (1, 0))
    crowding = np.hypot(
        *(waves + step * 2 ** (OUTLINE_LEVELS - 1) for waves, step in zip((east, north), steps, strict=True))
    )
    crowding = resample(without_margin(crowding), phase.shape) / np.float32(count)
    lee = (_LEE * tallness * crowding).clip(0.08, 0.6)
    windward = phase / (1 - lee)
    rise, fall = np.minimum(windward * windward * (2.2 - 1.2 * windward.clip(0, 1)), 2), (1 - phase) / lee
    brink = np.minimum(_BRINK * count / lee, 0.5)
    profile = np.minimum(rise, fall) - np.maximum(brink - np.abs(rise - fall), 0) ** 2 / (4 * brink)
    return profile * tallness + 0.35 * swell


def _disturbance(fractal: Fractal, levels: int) -> tuple[Floats, Floats, Floats]:
    """Three grids with margins: the dunes' shift of phase, their height, and the ground under them."""
    real, imaginary = (fractal.field(layer, (0.2, 0.4, 0.8, 0.6), levels) for layer in (1, 2))
    real += 0.2
    power = real * real + imaginary * imaginary
    tallness = 1.15 * smoothstep(fractal.field(3, (0, 0.1, 0.2, 0.2, 0.55, 0.1), levels), -0.75, 0.45)
    tallness *= power / (power + 0.012)
    return np.arctan2(imaginary, real) / np.float32(2 * np.pi) + _LAG * tallness, tallness, real
