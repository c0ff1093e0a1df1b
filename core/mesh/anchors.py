"""Keeping the roots of hair on a surface that is rebuilt again and again."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..vectors import extent, length
from .mesh import Mesh
from .queries import closest_point

_UNMOVED = 1e-5
"""A root is where it was left if it is this near, as a fraction of the size of the coordinates."""


@dataclass(frozen=True, eq=False)
class Anchors:
    """Three (n, 3) arrays in the surface's space. Each move starts from `homes`, so that none adds drift."""

    roots: Floats
    feet: Floats
    """The point of the surface that each root goes with."""
    homes: Floats
    """Where that was when the root was put there."""

    @property
    def is_home(self) -> bool:
        return bool((length(self.feet - self.homes) <= _tolerance(self.roots)).all())

    def on(self, surface: Mesh) -> "Anchors":
        """With each foot on the point of this surface that is nearest to its home."""
        hits = closest_point(surface, self.homes)
        feet = np.where(hits.hit[:, None], hits.position, self.feet)
        return Anchors(self.roots + feet - self.feet, feet, self.homes)


def anchored(roots: Floats, surface: Mesh, known: Anchors | None) -> Anchors:
    """Anchors for (n, 3) roots: the `known` ones, except where a root is new or has been moved since."""
    feet, homes, is_new = roots.copy(), roots.copy(), np.ones(len(roots), bool)
    if known:
        is_new = ~(length(roots - known.roots) < _tolerance(roots))
        feet[~is_new], homes[~is_new] = known.feet[~is_new], known.homes[~is_new]
    if is_new.any() and surface.count("FACE"):
        feet[is_new] = homes[is_new] = closest_point(surface, roots[is_new]).position
    return Anchors(roots, feet, homes)


def _tolerance(roots: Floats) -> float:
    return _UNMOVED * (extent(roots) + float(np.abs(roots).max()))
