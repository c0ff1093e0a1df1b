"""Leaves, which are thinned out and enlarged, since half a leaf's card is no leaf (Cook et al. 2007)."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Flags, Floats, Ints, flags, rows, sum_by
from ...hashing import mix
from ...vectors import reciprocal, scaled

_FEWEST = 50
_MOST_POINTS = 8
"""Of one card."""
_ALIGNED = 0.1
"""If more than this share of the cards face one way, they are panes or tiles."""
_MOST_GROWTH = 3.0


@dataclass(frozen=True, eq=False)
class Foliage:
    labels: Ints
    """(points,) the shell of each."""
    is_leaf: Flags
    """(points,) those of many small sheets that face every way."""

    @classmethod
    def of(cls, labels: Ints, on_border: Flags, face_points: Ints, normals: Floats) -> "Foliage":
        """From (points,) shells and flags, and a point and a unit normal for each face."""
        sizes = np.bincount(labels)
        cards = np.flatnonzero((sizes <= _MOST_POINTS) & (np.bincount(labels, on_border) == sizes))
        if len(cards) >= _FEWEST:
            faces = np.zeros(len(sizes), np.intp)
            faces[labels.take(face_points)] = np.arange(len(face_points))
            directions = mix(*np.rint(8 * np.abs(rows(normals, faces[cards]))).astype(np.int64).T)
            if np.unique(directions, return_counts=True)[1].max() <= _ALIGNED * len(cards):
                return cls(labels, flags(cards, len(sizes)).take(labels))
        return cls(labels, np.zeros(len(labels), bool))

    def grown(self, positions: Floats, points: Ints, areas: Floats) -> Floats:
        """The (n, 3) positions of the (n,) points that are left, with the leaves grown to their old area.

        `areas` is (points,) the area round each at the start.
        """
        if not (left := areas[points[self.is_leaf[points]]].sum()):
            return positions
        growth, labels = (
            min(np.sqrt(areas[self.is_leaf].sum() / left), _MOST_GROWTH),
            self.labels.take(points),
        )
        centres = scaled(sum_by(labels, positions, 0), reciprocal(np.bincount(labels).astype(np.float32)))
        return positions + scaled(
            positions - rows(centres, labels), self.is_leaf[points] * np.float32(growth - 1)
        )
