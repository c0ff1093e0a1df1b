"""Solving large sparse systems."""

from collections.abc import Callable

import numpy as np

from .arrays import Floats
from .jobs import Job

_SOLVED = 1e-3
"""The share of the first residual that may remain."""
_MOST_ROUNDS = 600


def conjugate_gradients(
    apply: Callable[[Floats], Floats], target: Floats, within: float | None = None, rounds: int = _MOST_ROUNDS
) -> Job[Floats]:
    """What a symmetric, positive linear function takes to the target, or to `within` that distance of it."""
    solution, residual, search = np.zeros_like(target), target, target
    error = float(np.square(target).sum())
    enough = error * _SOLVED**2 if within is None else within**2
    for done in range(rounds):
        if error <= enough:
            break
        image = apply(search)
        step = error / float((search * image).sum())
        solution, residual = solution + step * search, residual - step * image
        before, error = error, float(np.square(residual).sum())
        search = residual + error / before * search
        yield done / rounds
    return solution
