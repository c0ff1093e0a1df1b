"""The cover of land as 8-bit weights for a game engine."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from .cover import Cover

CHANNELS = ("grass", "forest"), ("rock", "scree"), ("sand", "mud"), ("snow",)
"""The layers in a splat map's red, green, blue and alpha."""


def splat_map(cover: Cover) -> Floats:
    """(rows, columns, 4) weights, which still sum to one in 8 bits."""
    channels = [np.sum([cover[name] for name in names], axis=0) for names in CHANNELS]
    return np.stack(in_whole_steps(channels), axis=-1)


def in_whole_steps(weights: Sequence[Floats]) -> list[Floats]:
    """Weights of any one shape, as multiples of 1/255 that sum to one. The first takes any bare ground.

    It is their running total that is rounded, so the errors cancel.
    """
    total = np.maximum(np.sum(weights, axis=0), np.float32(1e-6))
    running, before, steps = np.zeros_like(total), np.zeros_like(total), []
    for weight in weights[:0:-1]:
        running += weight
        rounded = np.rint(running / total * np.float32(255))
        steps.append((rounded - before) / np.float32(255))
        before = rounded
    return [(255 - before) / np.float32(255), *steps[::-1]]
