"""Solving large sparse systems."""

from collections.abc import Callable

import numpy as np

from .arrays import Floats
from .jobs import Job

_SOLVED = 1e-3
"""The share of the first residual that may remain."""
_MOST_ROUNDS = 600


def conjugate_gradients(apply: Callable[[Floats], Floats], target: Floats) -> Job[Floats]:
    """What a symmetric, positive linear function takes to the target."""
    solution, residual, search = np.zeros_like(target), target, target
    error = first = float(np.square(target).sum())
    for done in range(_MOST_ROUNDS):
        if error <= first * _SOLVED**2:
            break
        image = apply(search)
        step = error / float((search * image).sum())
        solution, residual = solution + step * search, residual - step * image
        before, error = error, float(np.square(residual).sum())
        search = residual + error / before * search
        yield done / _MOST_ROUNDS
    return solution
