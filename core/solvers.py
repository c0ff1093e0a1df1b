"""Solving large sparse systems."""

from collections.abc import Callable

import numpy as np

from .arrays import Floats
from .jobs import Job

_RELATIVE_TOLERANCE = 1e-3
"""The fraction of the first residual that may remain."""
_MAX_ITERATIONS = 600


def conjugate_gradients(
    apply: Callable[[Floats], Floats],
    target: Floats,
    tolerance: float | None = None,
    max_iterations: int = _MAX_ITERATIONS,
) -> Job[Floats]:
    """Solve `apply(x) = target` by conjugate gradients (Hestenes and Stiefel 1952).

    `apply` is linear, symmetric and positive definite. `x` has the shape of `target`, which can be any.
    `tolerance` is the length of the residual at which to stop.
    """
    solution, residual, search = np.zeros_like(target), target, target
    error = float(np.square(target).sum())
    threshold = error * _RELATIVE_TOLERANCE**2 if tolerance is None else tolerance**2
    for iteration in range(max_iterations):
        if error <= threshold:
            break
        image = apply(search)
        step = error / float((search * image).sum())
        solution, residual = solution + step * search, residual - step * image
        before, error = error, float(np.square(residual).sum())
        search = residual + error / before * search
        yield iteration / max_iterations
    return solution
