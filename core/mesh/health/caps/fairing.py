"""Extending values from the rims over the caps, as a membrane or as a clamped thin plate."""

from collections.abc import Callable

import numpy as np

from ....arrays import Flags, Floats, Ints, indices, rows, sum_by
from ....jobs import Job, portion
from ....solvers import SparseMatrix, conjugate_gradients
from ....vectors import dot, length, reciprocal
from .rims import Rims
from .triangles import CapTriangles, find_sides

_TOLERANCE = 1e-5
"""The fraction of the first residual that may remain."""
_CREASE = 0.35
"""A neighbour gives no tangent if the cosine between its normal and the cap's is below this."""
_THINNEST = 1e-4
"""A triangle counts as having at least this fraction of its squared sides for an area."""


class Fairing:
    """The cotangent Laplacian of the caps as they are now (Pinkall and Polthier 1993), and solves with it.

    Both solves are linear in the values, so a shape key that turns or stretches a rim does so to its cap.
    """

    def __init__(self, caps: CapTriangles, rims: Rims) -> None:
        self._rims, self._owners, count = rims, caps.owners, len(caps.points)
        self._is_free = indices(count) >= len(caps.rim_verts)
        starts, stops, twins = caps.starts, caps.stops, caps.twins
        a, b, c = caps.corners()
        products = np.stack([dot(a - c, b - c), dot(b - a, c - a), dot(c - b, a - b)], axis=1)
        areas = np.maximum(length(caps.area_vectors()), _THINNEST * products.sum(axis=1))
        halves = (products * reciprocal(4 * areas)[:, None]).ravel()
        weights, border = halves + np.where(twins < 0, 0, halves.take(twins)), np.flatnonzero(twins < 0)

        # A rim's half-edge has no twin to give the entry across the diagonal.
        lines, columns = np.append(starts, stops[border]), np.append(stops, starts[border])
        weights = np.append(weights, weights[border])
        self._diagonal = sum_by(lines, weights, count)
        self._laplacian = SparseMatrix(
            np.append(lines, indices(count)),
            np.append(columns, indices(count)),
            np.append(-weights, self._diagonal),
            count,
        )

        # A rim node has a Laplacian too, if its neighbours carry the surface on. Elsewhere it is a hinge.
        sides = find_sides(starts[border], stops[border], rims.nodes, rims.next_nodes)
        ends, normals = np.stack([starts[border], stops[border]]), caps.node_normals()
        agrees = dot(rows(normals, ends), rows(rims.normals, sides)[None]).min(axis=0) > _CREASE
        masses = sum_by(starts, np.repeat(areas / 3, 3), count) + self._at_nodes(rims.margins)
        self._stiffness = reciprocal(masses)
        self._stiffness[ends[:, ~(agrees & (sides >= 0) & rims.gives_tangent.take(sides))]] = 0

    def membrane(self, rim_values: Floats) -> Job[Floats]:
        """(nodes, k) the harmonic extension of (rim nodes, k) values."""
        owners = self._owners[: len(rim_values)]
        means = sum_by(owners, rim_values.astype(np.float64), 0) / np.bincount(owners)[:, None]
        values = np.ascontiguousarray(rows(means, self._owners).T)
        centred = np.zeros_like(values)
        centred[:, : len(owners)] = rim_values.T - values[:, : len(owners)]
        moves = yield from self._solve(self._laplacian, self._diagonal, -self._laplacian(centred))
        return (values + centred + moves).T

    def bulge(
        self, membrane: Floats, vertex_values: Floats, chosen: Flags, guess: Floats | None
    ) -> Job[Floats]:
        """(nodes, 3) from the membrane to the thin plate, on the caps that (caps,) flags mark.

        The plate has the least squared Laplacian, given the slopes of the mesh's (vertices, 3) values. A
        (nodes, 3) guess at it saves time.
        """
        stiffness = self._stiffness * chosen.take(self._owners)
        kinks = self._at_nodes(self._rims.fluxes(vertex_values)).T - self._laplacian(membrane.T)
        diagonal = self._laplacian.squared_entries()(stiffness[None])[0]
        moves = yield from self._solve(
            lambda values: self._laplacian(stiffness * self._laplacian(values)),
            diagonal,
            self._laplacian(stiffness * kinks),
            None if guess is None else (guess - membrane).T * (self._is_free & chosen.take(self._owners)),
        )
        return moves.T

    def shapes(
        self, vertex_values: Floats, chosen: Flags, guess: Floats | None = None
    ) -> Job[tuple[Floats, Floats]]:
        """The (nodes, 3) `membrane` and `bulge` for the mesh's (vertices, 3) positions or displacements."""
        rim_values = rows(vertex_values, self._rims.polygons.corner_verts)
        membrane = yield from portion(self.membrane(rim_values), 0, 0.2)
        return membrane, (yield from portion(self.bulge(membrane, vertex_values, chosen, guess), 0.2, 1))

    def _at_nodes(self, values: Floats) -> Floats:
        """(nodes, ...) the (rim sides, ...) values, each shared between its two ends."""
        ends: Ints = np.append(self._rims.nodes, self._rims.next_nodes)
        return sum_by(ends, np.concatenate([values, values]) / 2, len(self._owners))

    def _solve(
        self, apply: Callable[[Floats], Floats], diagonal: Floats, target: Floats, guess: Floats | None = None
    ) -> Job[Floats]:
        """(k, nodes) values that are zero on the rims. Scaling by the diagonal puts all caps on a par."""
        scales = self._is_free * np.sqrt(reciprocal(diagonal))
        tolerance = _TOLERANCE * float(np.sqrt(np.square(scales * target).sum()))
        if guess is not None:
            target = target - apply(guess)
        solution = yield from conjugate_gradients(
            lambda values: scales * apply(scales * values), scales * target, tolerance
        )
        return scales * solution + (0 if guess is None else guess)
