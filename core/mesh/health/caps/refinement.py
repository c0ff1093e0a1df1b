"""Filling caps with vertices at the density of the faces round them."""

import numpy as np

from ....arrays import Ints, flags, indices, planar, rows, sum_by
from ....hashing import mix
from ....jobs import Job
from ....vectors import dot, length, reciprocal
from .rims import Rims
from .triangles import CapTriangles

_EVEN_VERTICES = 3000
"""A cap that needs no more vertices than about this has them all at the density of its rim."""
_STEEPEST_GRADE = 0.9
_ROUNDS = 40
_REACH = 1.55
"""A triangle splits if its centroid is further from each corner than the spacing over this."""
_EQUILATERAL = np.sqrt(3) / 4
_RELAXATIONS, _UNFOLDINGS = 2, 6
_FOLDED = -0.6
"""The cosine between the normals of two faces that make a flap."""


class Refinement:
    """Splits triangles until they match the spacing that is wanted at their nodes.

    An even density would take vertices by the square of the rim. So in a large cap the spacing grows with the
    distance from the rim, at a grade that keeps them linear in it.
    """

    def __init__(self, caps: CapTriangles, rims: Rims) -> None:
        spacings, count = rims.spacings, rims.polygons.count("FACE")
        self.caps, self._rims, self._spacings = caps, rims, spacings
        self.nearest: Ints = indices(len(spacings))
        """(nodes,) the rim node that is nearest to each, or nearly so."""
        sides = np.bincount(caps.owners, minlength=count)
        areas = sum_by(caps.triangle_owners, length(caps.area_vectors()), count)
        even = areas * reciprocal(2 * _EQUILATERAL * (sum_by(caps.owners, spacings, count) / sides) ** 2)
        excess = np.maximum(1 - _EVEN_VERTICES / np.maximum(even, 1), 0)
        self._grades = np.minimum(excess * sides / _EVEN_VERTICES, _STEEPEST_GRADE)
        self._limits = 4 * (_EVEN_VERTICES + 2 * sides)

    def run(self) -> Job[None]:
        """Split and flip until nothing is too large, then even out the new nodes."""
        caps, count = self.caps, len(self.caps.points)
        for number in range(_ROUNDS):
            chosen = self._too_large(number)
            if not len(chosen):
                break
            parents = caps.triangles[chosen]
            self._spacings = np.append(self._spacings, self._spacings.take(parents).mean(axis=1))
            self.nearest = np.append(self.nearest, self.nearest.take(parents[:, 0]))
            caps.flip_edges(caps.split(chosen))
            self._spread_nearest()
            yield number / _ROUNDS
        for _ in range(_RELAXATIONS if len(caps.points) > count else 0):
            self._relax()
            caps.flip_edges()
            yield 1.0
        for _ in range(_UNFOLDINGS):
            if not (is_folded := caps.bends(self._rims) < _FOLDED).any():
                break
            self._unfold(np.flatnonzero(is_folded) // 3)
            yield 1.0

    def _unfold(self, triangles: Ints) -> None:
        """Pull out the flaps at (n,) triangles, which fairing would keep.

        A flap lies over a tooth of the rim, held by the edge across the tooth's root. Once that is flipped,
        the middle of its neighbours is a place for each node that is clear of the tooth (Tutte 1963).
        """
        caps, count = self.caps, len(self.caps.points)
        near = flags(caps.triangles[triangles], count)
        caps.flip_chords(near)
        near[caps.stops[near.take(caps.starts)]] = True
        near[: len(caps.rim_verts)] = False
        sides = np.flatnonzero(near.take(caps.starts))
        if len(sides):
            moved, labels = np.unique(caps.starts[sides], return_inverse=True)
            stops, valences = caps.stops[sides], np.bincount(labels)[:, None]
            for _ in range(_UNFOLDINGS):
                caps.points[moved] = sum_by(labels, rows(caps.points, stops), 0) / valences
            caps.flip_edges(sides)

    def _too_large(self, seed: int) -> Ints:
        """(n,) the triangles to split next."""
        caps, owners = self.caps, self.caps.triangle_owners
        corners = caps.corners()
        centroids = (corners[0] + corners[1] + corners[2]) / 3
        depths = [length(centroids - rows(caps.points, self.nearest.take(n))) for n in caps.triangles.T]
        wanted = self._spacings.take(caps.triangles.T).mean(axis=0)
        wanted += self._grades.take(owners) * np.minimum.reduce(depths)
        is_large = _REACH * np.minimum.reduce([length(centroids - corner) for corner in corners]) > wanted
        is_large &= (np.bincount(caps.owners) < self._limits).take(owners)

        # The centroids of a row of long thin triangles would crowd each other, so only some of those split.
        chosen = np.flatnonzero(is_large)
        luck = (mix(chosen, np.full(len(chosen), seed)) >> np.uint64(40)) / 2**24
        return chosen[length(caps.area_vectors())[chosen] > luck * _EQUILATERAL * wanted[chosen] ** 2]

    def _spread_nearest(self) -> None:
        """Each node takes a neighbour's nearest rim node, if that is nearer than its own."""
        points, starts = self.caps.points, self.caps.starts
        depths = length(points - rows(points, self.nearest))
        offered = self.nearest.take(self.caps.stops)
        distances = length(rows(points, starts) - rows(points, offered))
        better = np.flatnonzero(distances < depths.take(starts))
        better = better[np.argsort(-distances[better])]
        self.nearest[starts[better]] = offered[better]

    def _relax(self) -> None:
        """Move each new node to the middle of its neighbours, unless that would turn a triangle over."""
        caps, count = self.caps, len(self.caps.points)
        points, before = caps.points, caps.area_vectors()
        valences = np.bincount(caps.starts, minlength=count)
        middles = sum_by(caps.starts, rows(points, caps.stops), count) / np.maximum(valences, 1)[:, None]
        moves = indices(count) >= len(caps.rim_verts)
        while True:
            caps.points = planar(np.where(moves[:, None], middles, points))
            is_turned = dot(caps.area_vectors(), before) < 0.05 * dot(before, before)
            held = moves & flags(caps.triangles[is_turned], count)
            if not held.any():
                return
            moves &= ~held
