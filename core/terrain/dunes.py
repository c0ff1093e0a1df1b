"""Sand dunes, as a saw tooth over the phase of a disturbed wave (phasor noise: Tricard and others 2019).

Where the disturbance cancels the wave, a crest ends or forks. Tall sand moves slowly, so the low parts of a
crest run ahead of it, and become the horns of crescents.
"""

import numpy as np

from ..arrays import Floats, smoothstep
from ..jobs import Job
from .fractal import Fractal
from .midpoint import without_margin

DUNES_HEIGHT = 0.018
"""As a fraction of the terrain's side."""
_SLIP_FACE = float(np.tan(np.radians(33)))
_LEE = 0.26
"""The fraction of its length that the tallest dune's slip face takes."""
_CREST_LOSS = 1.1
"""Forks and bends lengthen a slip face, so the crests stand closer to stay as steep."""
_LAG = 0.5
"""How far the tallest sand is behind the lowest, in dunes."""


def dunes_job(fractal: Fractal) -> Job[Floats]:
    """(side, side) heights of about 0 to 1. A tile holds a whole number of dunes each way."""
    settings, cells = fractal.settings, 2**fractal.settings.levels
    count = _CREST_LOSS * _LEE * _SLIP_FACE / DUNES_HEIGHT / max(settings.relief, 0.05)
    east, north = (round(count * part) for part in (np.cos(settings.wind), np.sin(settings.wind)))
    x, y = ((np.arange(cells + 1) * waves % cells / cells).astype(np.float32) for waves in (east, north))

    def field(layer: int, *spectrum: float) -> Floats:
        return without_margin(fractal.field(layer, spectrum, settings.levels))

    real, imaginary = 0.2 + field(1, 0.2, 0.4, 0.8, 0.6), field(2, 0.2, 0.4, 0.8, 0.6)
    yield 0.4
    power = real * real + imaginary * imaginary
    tallness = (
        (1.15 * smoothstep(field(3, 0, 0.1, 0.2, 0.2, 0.55, 0.1), -0.75, 0.45)) * power / (power + 0.012)
    )
    yield 0.7
    phase = (x[None] + y[:, None] + np.arctan2(imaginary, real) / np.float32(2 * np.pi) + _LAG * tallness) % 1
    lee = _LEE * tallness.clip(0.3)
    windward = phase / (1 - lee)
    profile = np.where(windward < 1, windward * windward * (2.2 - 1.2 * windward), (1 - phase) / lee)
    return profile * tallness + 0.35 * real
