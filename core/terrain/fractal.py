"""The fractal fields that a preset is made of. They agree between tiles, and between numbers of levels."""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Floats
from ..jobs import Job
from ..noise import white_noise
from ..settings.terrain import TerrainSettings
from .midpoint import MARGIN, displace_midpoints, upsample

OUTLINE_LEVELS = 6
"""A preset's large shapes are worked out on a grid of this many levels."""


class Fractal:
    """Midpoint displacement for one tile. Every grid has a `MARGIN`."""

    def __init__(self, settings: TerrainSettings) -> None:
        self.settings, self._wraps = settings, settings.tiling == "WRAP"
        self._tile = (settings.tile_x, settings.tile_y) if settings.tiling == "ENDLESS" else (0, 0)

    def field(self, layer: int, spectrum: Sequence[float], levels: int = OUTLINE_LEVELS) -> Floats:
        """Smooth noise, independent for each layer.

        `spectrum` is the displacement of the tiles' corners, and then at each level until it runs out.
        """
        seed, steps = self.settings.seed + (layer << 32), np.arange(-MARGIN, MARGIN + 2)
        values = white_noise(seed, -1, (self._tile[0] + steps)[None], (self._tile[1] + steps)[:, None])
        values *= np.float32(spectrum[0] * (not self._wraps))
        for level in range(levels):
            scale = spectrum[level + 1] if level + 1 < len(spectrum) else 0.0
            values = self._finer(values, seed, level, scale, lambda new: new)
        return values

    def detail_job(self, outline: Floats, scale: float, falloff: float) -> Job[Floats]:
        """An outline of heights from about 0 to 1, at the settings' levels and without its margin.

        `scale` is the first displacement that is added, and each is `falloff` times the one before.
        """
        heights, levels = outline, self.settings.levels
        for level in range(OUTLINE_LEVELS, levels):
            yield 4.0 ** (level - levels)
            size = scale * falloff ** (level - OUTLINE_LEVELS)
            heights = self._finer(heights, self.settings.seed, level, size, lambda new: 2 * new - 1)
        step = 1 << max(OUTLINE_LEVELS - levels, 0)
        return heights[MARGIN:-MARGIN:step, MARGIN:-MARGIN:step]

    def _finer(
        self, values: Floats, seed: int, level: int, scale: float, altitude: Callable[[Floats], Floats]
    ) -> Floats:
        """The next level. `altitude` takes values to about -1 in the lowlands and 1 on the peaks."""
        settings = self.settings
        scale *= settings.displacement(level, 0.5) * 2**level
        if not scale:
            return upsample(values)

        def amplitudes(new: Floats, direction: float) -> Floats:
            across = 0.5 if np.isnan(direction) else np.sin(direction - settings.wind) ** 2
            by_height = 1 + np.float32(settings.peak_roughness) * altitude(new).clip(-1, 1)
            return np.float32(scale * (1 - settings.grain * across)) * by_height

        corner = self._tile[0] << level + 1, self._tile[1] << level + 1
        return displace_midpoints(
            values, seed, level, amplitudes, corner, 2 << level if self._wraps else None
        )
