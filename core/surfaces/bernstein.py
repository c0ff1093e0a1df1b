"""Bernstein bases."""

from math import comb

import numpy as np

from ..arrays import Floats


def bernstein(degree: int, t: Floats) -> Floats:
    """(..., degree + 1) the weight of each control point of a Bezier curve at `t`."""
    return np.stack([comb(degree, i) * t**i * (1 - t) ** (degree - i) for i in range(degree + 1)], -1)
