"""Linear light, sRGB, and ramps."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, Ints


def to_srgb(linear: Floats) -> Floats:
    """Linear values of any shape, clipped to the range 0 to 1 and encoded with the sRGB curve."""
    linear = np.clip(linear, 0, 1)
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def to_srgb_bytes(linear: Floats) -> Ints:
    """As an 8-bit image stores them."""
    return np.rint(255 * to_srgb(linear)).astype(np.uint8)


def to_linear(encoded: Floats) -> Floats:
    """The linear values of sRGB ones, which have any shape and run from 0 to 1."""
    return np.where(encoded < 0.04045, encoded / 12.92, ((np.maximum(encoded, 0) + 0.055) / 1.055) ** 2.4)


def ramp(stops: ArrayLike, fractions: Floats) -> Floats:
    """(n,) or (n, channels) a ramp's values at (n,) fractions from 0 to 1.

    The stops are (stops,) numbers or (stops, channels) colours, evenly spaced and linearly interpolated.
    """
    table = np.array(stops, np.float32)
    steps = np.clip(
        fractions.astype(np.float32) * (len(table) - 1)
        - np.arange(len(table) - 1, dtype=np.float32)[:, None],
        0,
        1,
    )
    return table[0] + (np.diff(table, axis=0).T @ steps).T
