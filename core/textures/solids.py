"""Solid textures (Peachey 1985, Perlin 1985): a value from 0 to 1 at every point, and its gradient."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Floats
from ..colours import ramp
from ..noise import Waves
from ..settings.textures import SolidSettings
from ..vectors import length, reciprocal, scaled

RAMPS = {
    "MARBLE": ((0.06, 0.07, 0.09), (0.5, 0.5, 0.52), (0.86, 0.85, 0.82)),
    "WOOD": ((0.14, 0.05, 0.015), (0.36, 0.16, 0.05), (0.52, 0.29, 0.11)),
    "GRANITE": ((0.02, 0.02, 0.025), (0.38, 0.26, 0.23), (0.68, 0.66, 0.63)),
    "CLOUDS": ((0.08, 0.25, 0.7), (0.45, 0.62, 0.88), (0.95, 0.95, 0.95)),
    "CHECKER": ((0.03, 0.03, 0.03), (0.43, 0.43, 0.43), (0.83, 0.83, 0.83)),
}
_NOISES = {
    "MARBLE": (40, 5.5, 0.85),
    "WOOD": (16, 3.5, 0.8),
    "GRANITE": (40, 2.5, 0.2),
    "CLOUDS": (48, 5.0, 0.8),
}
"""Waves, octaves and falloff."""
_VEINS = np.array([1.9, 1.1, 2.3], np.float32)
_GRAIN = np.array([1, 1, 0.2], np.float32)
_SPECKLES = 9.0
_ACROSS = 3
"""Features across an object, unless their size is given."""


class Solid:
    """A texture for an object `width` across, filtered over `footprint`, the distance between samples."""

    def __init__(self, settings: SolidSettings, width: float = 2.0, footprint: float = 0.0) -> None:
        self.settings, self.size = settings, settings.scale or width / _ACROSS or 1.0
        self.filter_width = footprint / self.size

    @property
    def finest(self) -> float:
        """Roughly, the smallest feature that stands out."""
        return self.size / (40 if self.settings.pattern == "GRANITE" else 16)

    def values(self, points: Floats) -> Floats:
        """(n,) from 0 to 1, at (n, 3) points."""
        return self._at(points)[0]

    def gradients(self, points: Floats) -> Floats:
        """(n, 3) the exact gradient of `values`, for each unit of distance."""
        return self._at(points)[1]() / np.float32(self.size)

    def colours(self, points: Floats, stops: Any = None) -> Floats:
        """(n, 3) linear colours at (n, 3) points, from the pattern's ramp or from (stops, 3) others."""
        return ramp(stops or RAMPS[self.settings.pattern], self.values(points))

    def _at(self, points: Floats) -> tuple[Floats, Callable[[], Floats]]:
        """The values, and the means to get their gradients by the chain rule."""
        p = (points / self.size).astype(np.float32)
        pattern = self.settings.pattern
        distortion = self.settings.distortion
        filter_width = self.filter_width
        if pattern == "CHECKER":
            angles, sharpness = np.float32(np.pi) * p + np.float32(0.37), 1 / max(2 * filter_width, 0.02)
            x, y, z = signs = np.tanh(sharpness * np.sin(angles)).T
            return (
                0.5 + x * y * z / 2,
                lambda: (
                    (np.stack([y * z, x * z, x * y]) * (1 - signs**2)).T
                    * np.cos(angles)
                    * (sharpness * np.pi / 2)
                ),
            )
        noise = Waves.of(self.settings.seed, *_NOISES[pattern])
        if pattern in ("CLOUDS", "GRANITE"):
            zoom, contrast = (_SPECKLES, 1.0) if pattern == "GRANITE" else (1.0, 0.6)
            level = np.tanh(contrast * noise.values(zoom * p, zoom * filter_width))
            return 0.5 + level / 2, lambda: scaled(
                noise.gradients(zoom * p, zoom * filter_width), zoom * contrast / 2 * (1 - level**2)
            )
        if pattern == "MARBLE":
            phase, thinness = (
                p @ _VEINS + 1.1 * distortion * noise.values(p, filter_width),
                1 / (0.3**2 + (4 * filter_width) ** 2),
            )
            vein = 1 / (1 + thinness * np.sin(phase) ** 2)
            return 1 - vein, lambda: scaled(
                1.1 * distortion * noise.gradients(p, filter_width) + _VEINS,
                vein**2 * thinness * np.sin(2 * phase),
            )
        radials = (p + np.float32(0.6)) * np.array([1, 1, 0], np.float32)
        radii, contrast = length(radials), float(np.exp(-((30 * filter_width) ** 2) / 8)) / 2
        phase = 30 * radii + 1.8 * distortion * noise.values(p * _GRAIN, filter_width)
        skewed = phase + 0.8 * np.sin(phase)  # Pale summer wood is the wider.
        return 0.5 - contrast * np.cos(skewed), lambda: scaled(
            scaled(radials, 30 * reciprocal(radii))
            + 1.8 * distortion * _GRAIN * noise.gradients(p * _GRAIN, filter_width),
            contrast * np.sin(skewed) * (1 + 0.8 * np.cos(phase)),
        )
