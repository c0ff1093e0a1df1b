"""Triangles, split in four at their sides' midpoints as often as each needs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, concatenate_columns, indices, offsets, rows

_EYE = np.eye(3, dtype=np.float32)
_QUARTERS = np.stack([*((_EYE + corner) / 2 for corner in _EYE), (1 - _EYE) / 2])
"""(4, 3, 3) the corners of the quarter at each corner, and of the middle one, as barycentric weights."""
_MOST_LEVELS = 12


@dataclass(frozen=True, eq=False)
class Quartering:
    """A quadtree on each triangle. The first nodes are the triangles themselves."""

    roots: Ints
    """(nodes,) the triangle that each is a piece of."""
    weights: Floats
    """(nodes, 3, 3) each corner's barycentric weights in that triangle."""
    children: Ints
    """(nodes,) the first of its four quarters, or -1 for a leaf."""

    @classmethod
    def of(cls, triangles: Floats, is_too_large: Callable[[Floats], Flags]) -> "Quartering":
        """Split (n, 3, 3) triangles for as long as a test of their pieces' corners says so."""
        roots, weights = indices(len(triangles)), np.broadcast_to(_EYE, (len(triangles), 3, 3))
        levels, count, corners = list[tuple[Ints, Floats, Ints]](), 0, triangles
        while len(roots) or not levels:
            splits = is_too_large(corners) & (len(levels) < _MOST_LEVELS)
            count += len(roots)
            levels.append((roots, weights, np.where(splits, count + 4 * offsets(splits)[:-1], -1)))
            roots, weights = (
                np.repeat(roots[splits], 4),
                (_QUARTERS @ weights[splits, None]).reshape(-1, 3, 3),
            )
            corners = weights @ triangles[roots]
        return cls(*concatenate_columns(levels))

    @property
    def leaves(self) -> Ints:
        """(leaves,) the nodes that together cover every triangle once."""
        return np.flatnonzero(self.children < 0)

    def locate(self, triangles: Ints, weights: Floats) -> tuple[Ints, Floats]:
        """The (n,) leaves under points on (n,) triangles, and their (n, 3) weights in those leaves."""
        nodes, weights = triangles.copy(), weights.copy()
        while len(inner := np.flatnonzero(self.children.take(nodes) >= 0)):
            doubled = 2 * rows(weights, inner)
            corner, is_middle = doubled.argmax(axis=1), doubled.max(axis=1) <= 1
            weights[inner] = np.where(is_middle[:, None], 1 - doubled, doubled - _EYE[corner])
            nodes[inner] = self.children.take(nodes[inner]) + np.where(is_middle, 3, corner)
        return nodes, weights


def longest_sides(corners: Floats) -> Floats:
    """(n,) of triangles with (n, 3, 3) corners."""
    return np.linalg.norm(corners - corners[:, [1, 2, 0]], axis=2).max(axis=1, initial=0)
