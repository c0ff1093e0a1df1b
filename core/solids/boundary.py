"""Which pieces of an arrangement bound the union of its shells, after Zhou and others (2016).

The winding number is the same all over each side of a patch,
which is a set of pieces that no other surface passes between, so one ray settles the whole patch.
"""

import numpy as np

from ..arrays import Flags, Floats, flags, indices, renumber, rows, sum_by
from ..graphs import components
from ..space.triangles import Triangles
from ..space.winding import generic_points, winding_numbers
from ..vectors import cross, dot, length, reciprocal
from .arrangement import Pieces
from .shells import Shells
from .tidying import opposite_sides

_LARGE_VOID = 0.01
"""Of the solid's volume."""


class _Patches:
    """The sets of pieces that manifold edges join."""

    def __init__(self, pieces: Pieces) -> None:
        opposite = opposite_sides(pieces.verts)
        sides = np.flatnonzero(opposite > indices(len(opposite)))
        self.labels, heads = renumber(components(sides // 3, opposite.take(sides) // 3, len(pieces.verts)))
        """(pieces,)"""
        self.count = len(heads)
        a, b, c = self._corners = Triangles(pieces.points, pieces.verts).corners()
        self._area_vectors = cross(b - a, c - a) / 2
        self._areas = length(self._area_vectors)
        # The ray starts from the widest piece, which is the least harmed by rounding.
        widths = self._areas * reciprocal(length(b - a) + length(c - b) + length(a - c))
        greatest = np.zeros(self.count)
        np.maximum.at(greatest, self.labels, widths)
        widest = np.flatnonzero(widths == greatest.take(self.labels))
        self.samples = np.empty(self.count, np.intp)
        """(patches,) a piece of each."""
        self.samples[self.labels.take(widest)] = widest
        self.points = generic_points(*(rows(corner, self.samples) for corner in (a, b, c)))
        """(patches, 3) on those."""

    def areas(self) -> Floats:
        """(patches,)"""
        return sum_by(self.labels, self._areas, self.count)

    def volumes(self) -> Floats:
        """(patches,) signed."""
        offsets = self._corners[0] - rows(self.points, self.labels)
        return sum_by(self.labels, dot(offsets, self._area_vectors), self.count) / 3


def boundary_of(pieces: Pieces, shells: Shells) -> Pieces:
    """The pieces that have the solid behind them, and air in front."""
    patches = _Patches(pieces)
    is_kept = shells.bound_the_solid(pieces.parents.take(patches.samples), patches.points)
    return pieces.select(is_kept.take(patches.labels))


def without_voids(pieces: Pieces, of_cavities: Flags, of_solids: Flags, margin: float) -> Pieces:
    """A boundary less its pockets of air, whatever floats in those, and crumbs no thicker than the margin.

    (triangles,) flags mark the parents that were walls of a cavity, and those that were part of closed
    shells. A void stays if it has one of the first, or if it is large and is walled in by the second alone.
    """
    shells = _Patches(pieces)
    volumes, labels, count = shells.volumes(), shells.labels, shells.count
    is_meant = flags(labels[of_cavities.take(pieces.parents)], count)
    is_meant |= ~flags(labels[~of_solids.take(pieces.parents)], count) & (
        -volumes > _LARGE_VOID * volumes.sum()
    )
    is_filled = (volumes < 0) & ~is_meant
    voids = Triangles(pieces.points, pieces.verts[is_filled.take(labels)])
    is_kept = ~is_filled & (np.abs(volumes) > margin * shells.areas())
    kept = np.flatnonzero(is_kept)
    is_kept[kept] = winding_numbers(voids, rows(shells.points, kept), np.ones((len(kept), 3))) >= 0
    return pieces.select(is_kept.take(labels))
