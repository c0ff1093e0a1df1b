"""Seeded noise, keyed by position or identity and never by call order. It is the same on every machine."""

import numpy as np

from .arrays import Floats, Ints
from .hashing import mix

_SPREAD = np.uint32(0x9E3779B1), np.uint32(0x85EBCA77)


def white(seed: int, layer: int, *keys: Ints) -> Floats:
    """A float32 from -1 to 1 for each combination of integer keys, which are broadcast together.

    Each key is hashed at its own size, so a grid's rows and columns cost nothing beside the grid.
    """
    salt = mix(np.array([seed]), np.array([layer]))
    state = np.zeros((), np.uint32)
    for number, key in enumerate(keys):
        hashed = mix(key.ravel().astype(np.int64).view(np.uint64) + salt + np.uint64(number << 40))
        state = state + (hashed >> np.uint64(32)).astype(np.uint32).reshape(key.shape)
    for factor in _SPREAD:
        state ^= state >> np.uint32(15)
        state *= factor
    return state.view(np.int32).astype(np.float32) * np.float32(2.0**-31)
