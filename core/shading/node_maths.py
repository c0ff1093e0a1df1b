"""The operations of Blender's shader nodes that importers use, by Blender's names for them."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats
from .expressions import Value, add, multiply

LUMINANCE, MEAN = np.array([[0.2126, 0.7152, 0.0722, 0]]), np.array([[1, 1, 1, 0]]) / 3
"""For `transform`: how a colour becomes a number, and how a vector does."""


def _wrap(values: Floats, high: Floats, low: Floats) -> Floats:
    span = high - low
    return np.where(span == 0, low, low + (values - low) % np.where(span == 0, 1, span))


def _ping_pong(values: Floats, scale: Floats) -> Floats:
    return np.abs(_wrap(values, scale, -scale))


def combine(*channels: Floats) -> Floats:
    """(n, 3) from three (n or 1, 1) arrays."""
    return np.concatenate(np.broadcast_arrays(*channels), axis=1)


MATHS: dict[str, Callable[..., Floats]] = {
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "MULTIPLY": np.multiply,
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "LESS_THAN": lambda a, b: (a < b).astype(np.float32),
    "GREATER_THAN": lambda a, b: (a > b).astype(np.float32),
    "ROUND": lambda values: np.floor(values + 0.5),
    "FRACT": lambda values: values % 1,
    "WRAP": _wrap,
    "PINGPONG": _ping_pong,
}
BLENDS: dict[str, Callable[[Value, Value], Value]] = {
    "MIX": lambda first, second: second,
    "MULTIPLY": multiply,
    "ADD": add,
}
