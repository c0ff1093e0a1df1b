"""Seeded noise, keyed by position or identity and never by call order. It is the same on every machine."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from .arrays import Floats, Ints, blocks, indices
from .hashing import mix
from .vectors import sphere_points

_MULTIPLIERS = np.uint32(0x9E3779B1), np.uint32(0x85EBCA77)


def white_noise(seed: int, layer: int, *keys: Ints) -> Floats:
    """White noise: a float32 from -1 to 1 for each combination of integer keys, in their broadcast shape.

    Each key is hashed at its own size, so a grid's rows and columns cost nothing beside the grid.
    """
    salt = mix(np.array([seed]), np.array([layer]))
    state = np.zeros((), np.uint32)
    for number, key in enumerate(keys):
        hashed = mix(key.ravel().astype(np.int64).view(np.uint64) + salt + np.uint64(number << 40))
        state = state + (hashed >> np.uint64(32)).astype(np.uint32).reshape(key.shape)
    for factor in _MULTIPLIERS:
        state ^= state >> np.uint32(15)
        state *= factor
    return state.view(np.int32).astype(np.float32) * np.float32(2.0**-31)


def uniform(seed: int, layer: int, ids: Ints, columns: int = 0) -> Floats:
    """Uniform random numbers from 0 to 1 for (n,) ids: (n,), or (n, columns). Each layer is independent."""
    values = (
        white_noise(seed, layer, indices(columns)[:, None], ids).T
        if columns
        else white_noise(seed, layer, ids)
    )
    return (values + 1) / 2


@dataclass(frozen=True, eq=False)
class Waves:
    """Smooth 3D noise of mean square 1, as a sum of sine waves.

    That is two matrix products, it has exact derivatives, and filtering it is dropping waves.
    """

    vectors: Floats
    """(waves, 3) wave vectors, in radians a unit. The longest wave has a half period of 1."""
    phases: Floats
    """(waves,) in radians."""
    amplitudes: Floats
    """(waves,)"""

    @classmethod
    @cache
    def of(cls, seed: int, count: int, octaves: float, falloff: float) -> "Waves":
        """`count` waves over so many octaves. Amplitude is frequency to the power of `-falloff`."""
        steps = np.arange(count)
        heights = 2 * ((steps * 0.7548776662 + white_noise(seed, 90, steps[:1])) % 1) - 1
        azimuths = 2 * np.pi * (steps * 0.5698402910 + white_noise(seed, 91, steps[:1]))
        directions = sphere_points(heights, azimuths)
        frequencies = 2 ** np.linspace(0, octaves, count)
        amplitudes = frequencies**-falloff / np.sqrt((frequencies ** (-2 * falloff)).sum() / 2)
        return cls(
            (np.pi * frequencies[:, None] * directions).astype(np.float32),
            np.pi * white_noise(seed, 92, steps),
            amplitudes.astype(np.float32),
        )

    def evaluate(self, points: Floats, weights: Floats, shifts: Floats | float = 0.0) -> Floats:
        """(n, channels) sums of the waves at (n, 3) points, by (channels, waves) weights.

        `shifts` is added to the phases, in radians: one number, or (waves,).
        """
        phases = ((self.phases + shifts) % (2 * np.pi)).astype(np.float32)[:, None]
        weights = weights.astype(np.float32)
        sums = np.empty((len(weights), len(points)), np.float32)
        points = points.astype(np.float32, copy=False)
        for block in blocks(len(points), len(phases)):
            angles = self.vectors @ points[block].T
            angles += phases
            sums[:, block] = weights @ np.sin(angles, out=angles)
        return sums.T

    def values(self, points: Floats, filter_width: float = 0.0) -> Floats:
        """(n,) the noise at (n, 3) points, with detail finer than `filter_width` faded out."""
        return self.evaluate(points, self._filtered(filter_width)[None])[:, 0]

    def gradients(self, points: Floats, filter_width: float = 0.0) -> Floats:
        """(n, 3) the exact gradient of `values`."""
        return self.evaluate(points, self.vectors.T * self._filtered(filter_width), np.pi / 2)

    def _filtered(self, filter_width: float) -> Floats:
        return self.amplitudes * np.exp(-(self.vectors**2).sum(axis=1) * filter_width**2 / 8)
