"""Solving large sparse systems."""

from collections.abc import Callable
from copy import copy

import numpy as np

from .arrays import Floats, Ints, blocks, offsets, stable_argsort
from .jobs import Job

_RELATIVE_TOLERANCE = 1e-3
"""The fraction of the first residual that may remain."""
_MAX_ITERATIONS = 600
_TABLE_WIDTH = 8


class SparseMatrix:
    """A square matrix with short rows, such as a mesh's Laplacian. Calling it multiplies (k, size) vectors.

    The first entries of each row are in a padded table (the ELLPACK layout), which needs no segment sum.
    """

    def __init__(self, lines: Ints, columns: Ints, entries: Floats, size: int) -> None:
        """From the (n,) row, column and value of each entry."""
        order = stable_argsort(lines)
        lines, columns, entries = lines[order], columns[order], entries[order]
        places = np.arange(len(lines)) - offsets(np.bincount(lines))[lines]
        fits = places < _TABLE_WIDTH
        self._columns, self._table = np.zeros((_TABLE_WIDTH, size), np.intp), np.zeros((_TABLE_WIDTH, size))
        self._columns[places[fits], lines[fits]] = columns[fits]
        self._table[places[fits], lines[fits]] = entries[fits]
        self._long_rows, self._rest_starts = np.unique(lines[~fits], return_index=True)
        self._rest_columns, self._rest = columns[~fits], entries[~fits]

    def __call__(self, vectors: Floats) -> Floats:
        vectors, product = np.ascontiguousarray(vectors), np.empty(vectors.shape)
        for block in blocks(vectors.shape[1], _TABLE_WIDTH * len(vectors)):
            terms = vectors.take(self._columns[:, block], axis=1, mode="wrap")
            np.einsum("en,ken->kn", self._table[:, block], terms, out=product[:, block])
        if len(self._rest):
            terms = self._rest * vectors.take(self._rest_columns, axis=1)
            product[:, self._long_rows] += np.add.reduceat(terms, self._rest_starts, axis=1)
        return product

    def squared_entries(self) -> "SparseMatrix":
        """The matrix of the squares of this one's entries."""
        squares = copy(self)
        squares._table, squares._rest = self._table**2, self._rest**2
        return squares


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
