"""The bends between flat panels, and which of them are the steps of a curve."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, first_equal, offsets, ragged, renumber, rows, sum_by
from ..mesh.normals import MeshGeometry
from ..tolerances import COPLANAR
from ..vectors import angle, cross, dot, length, reciprocal, scaled

MOST_STEP = np.radians(48)
"""Eight steps to a full turn make a curve, and seven or fewer make a prism."""
LIKE_WIDTH, LIKE_BEND = 2, 3
"""The factors by which steps may differ. A fillet's first step bends half as much as the next."""

_WARP = 4 * COPLANAR
"""The most that a side of a flat face may leave its plane."""
_OPPOSITE = np.radians(50)
"""A hinge is across its panel from another if they are this near to parallel."""
_MOST_NEIGHBOURS = 12
"""A panel with gentle bends to more panels than this is no facet of a curve."""


@dataclass(frozen=True, eq=False)
class Hinges:
    """All the sides that one panel has towards another make one hinge. They are in order of their panels."""

    own: Ints
    """(hinges,) the panel."""
    beyond: Ints
    """(hinges,) the one that it meets."""
    turns: Floats
    """(hinges,) the bend in radians, which is negative in a valley."""
    axes: Floats
    """(hinges, 3) unit vectors, the way that the panel's sides run."""
    lengths: Floats
    """(hinges,)"""
    of_sides: Ints
    """(sides,) the hinge of each side that they were made from."""

    @classmethod
    def between(cls, own: Ints, beyond: Ints, near: Floats, far: Floats, vectors: Floats) -> "Hinges":
        """From (n,) sides: the two panels, their (n, 3) normals, and the (n, 3) sides themselves."""
        numbers, firsts = renumber(first_equal(own.astype(np.int64) << 32 | beyond))
        order = np.argsort(own[firsts], kind="stable")
        axes, firsts = rows(sum_by(numbers, vectors, len(firsts)), order), firsts[order]
        near, far, lengths = rows(near, firsts), rows(far, firsts), length(axes)
        turns = np.copysign(angle(near, far), dot(cross(near, far), rows(vectors, firsts)))
        axes = scaled(axes, reciprocal(lengths))
        return cls(own[firsts], beyond[firsts], turns, axes, lengths, np.argsort(order).take(numbers))

    def onward(self, chosen: Ints) -> tuple[Ints, Ints, Floats]:
        """Three (n,) arrays: each chosen hinge, each of its panel's, and how far from opposite they lie."""
        counts = np.bincount(self.own)
        chosen = chosen[counts[self.own[chosen]] <= _MOST_NEIGHBOURS]
        owners, nexts = ragged(offsets(counts)[self.own[chosen]], counts[self.own[chosen]])
        return chosen[owners], nexts, angle(rows(self.axes, chosen[owners]), -rows(self.axes, nexts))

    def across(self, chosen: Ints) -> tuple[Ints, Ints]:
        """(n,) pairs: each chosen hinge, and those on the far side of its panel."""
        asked, nexts, splays = self.onward(chosen)
        return asked[splays < _OPPOSITE], nexts[splays < _OPPOSITE]


def flat_panels(shape: MeshGeometry, own: Ints, is_outline: Flags) -> tuple[Flags, Flags]:
    """(panels,) those that are flat and more than a triangle, and (panels,) those that are warped.

    `own` is (corners,) the panel of each, and `is_outline` is (corners,) the sides on their outlines.
    """
    count = shape.mesh.count("FACE")
    is_warped = (
        np.bincount(own[np.abs(dot(shape.directions, shape.flat_normals)) > _WARP], minlength=count) > 0
    )
    return (np.bincount(own[is_outline], minlength=count) > 3) & ~is_warped, is_warped


def alike(a: Floats, b: Floats, factor: float | Floats) -> Flags:
    """(n,) whether they have one sign, and neither is this many times the other."""
    return (np.sign(a) == np.sign(b)) & (np.abs(a) < factor * np.abs(b)) & (np.abs(b) < factor * np.abs(a))
