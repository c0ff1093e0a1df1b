"""Keeping the peaks of a sketch as the summits of the land that grows from it."""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Floats, sum_by
from ..mesh import Mesh
from ..vectors import length

_LEAST_SLOPE = 0.15
"""A vertex that falls away more gently than this is a bump in the ground, and no peak."""
_LEVEL = 1e-3
"""Vertices within this share of the sketch's height are level, as those of a ridge are."""
_LEAST_FALL = 0.3
"""Land falls away from a peak at least this share as steeply as the sketch does."""


def excess_over_peaks(
    sketch: Mesh, heights: Floats, upsamplers: Sequence[Callable[[Floats], Floats]]
) -> Floats:
    """(points,) how far to lower (points,) heights so that none near a sketched peak is above it.

    Each of `upsamplers` carries values to the next level, whose first points are those of the one before.
    The excess is taken out coarsest first, which keeps the finer detail and leaves no flat tops.
    """
    z, count = sketch.positions[:, 2], len(sketch.positions)
    here, there = np.concatenate([sketch.edges, sketch.edges[:, ::-1]]).T

    def ring_maximum(values: Floats) -> Floats:
        highest = values.copy()
        np.maximum.at(highest, here, values[there])
        return highest

    drops, runs = z[here] - z[there], length(sketch.positions[here, :2] - sketch.positions[there, :2])
    is_steep = (drops > _LEAST_SLOPE * runs).astype(np.float32)
    is_peak = (ring_maximum(z) - z <= _LEVEL * np.ptp(z)) & (sum_by(here, 2 * is_steep - 1, count) > 0)
    if not is_peak.any():
        return np.zeros_like(heights)
    is_near = ring_maximum(ring_maximum(is_peak))
    ceiling = np.where(is_near, ring_maximum(ring_maximum(z)), z + np.ptp(heights))
    ceiling = np.maximum(ceiling - np.float32(_LEAST_FALL) * (ceiling - z), z).astype(np.float32)
    excess = np.zeros(count, np.float32)
    for upsample in upsamplers:
        ceiling, excess = upsample(ceiling), upsample(excess)
        excess = np.maximum(excess, heights[: len(excess)] - ceiling)
    return excess
