"""The angle between two patches along their seam, and bending them until it closes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, flags, indices, sum_by
from ...graphs import components
from ...jobs import Job, nth
from ...solvers import conjugate_gradients
from ...vectors import cross, dot, length, reciprocal, scaled
from .. import bezier
from .seams import Side

_GOAL = np.radians(0.1)
_MAX_STEPS = 40
_PATIENCE = 10
"""Steps in which the creases must close by a fifth, or else they will not close."""
_MAX_TURN = 0.4
"""Radians by which one step may close a crease. Beyond that its linear model is poor."""
_LEAST_DAMPING = 1e-4
"""With less, the last hundredths of a degree would be bought with ripples in the surface."""
_LEAST_AREA = 0.4
"""Of the area that two tangents spanned at first. Below it they are pushed apart again."""
_AREA_DAMPING = 20
_TRIPLE_SLACK = 1e-6
"""Keeps the system definite where triples repeat one another, or lie on a border that cannot move."""
_INSET = 1e-3
"""How far from a seam's ends it is first sampled, since a tangent vanishes at a pole."""


@dataclass(frozen=True, eq=False)
class Triples:
    """Linear constraints: each middle vertex lies between the other two, in a ratio."""

    vertices: Ints
    """(triples, 3)"""
    ratios: Floats
    """(triples,) how far along from the first to the last."""

    @property
    def _factors(self) -> Floats:
        return np.stack([1 - self.ratios, -np.ones(len(self.ratios)), self.ratios], axis=1)

    def residuals(self, points: Floats) -> Floats:
        """(triples, 3) from each middle one of the (vertices, 3) points to where it belongs."""
        return (self._factors[:, None] @ points[self.vertices])[:, 0]

    def moves(self, multipliers: Floats, count: int) -> Floats:
        """(count, 3) the transpose of `residuals`, applied to (triples, 3) Lagrange multipliers."""
        shares = self._factors[..., None] * multipliers[:, None]
        return sum_by(self.vertices.ravel(), shares.reshape(-1, 3), count)


@dataclass(frozen=True, eq=False)
class Creases:
    """Samples along seams, at which the tangents are linear in the control points."""

    vertices: Ints
    """(seams, points) those on each seam and beside it, padded to one length."""
    stencils: Floats
    """(seams, 3, samples, points) their weights in the tangent along the seam, and into either patch."""

    @classmethod
    def of(cls, seams: Sequence[list[Side]], samples_per_degree: int) -> "Creases":
        """Samples at Chebyshev nodes, between which a polynomial cannot stray far."""
        sizes = {len(a.row) for a, _ in seams}
        turns = np.linspace(0, np.pi, samples_per_degree * (max(sizes) - 1) + 1)
        t = (0.5 - np.cos(turns) / 2).clip(_INSET, 1 - _INSET)
        bases = {n: bezier.bernstein(n - 1, t) for n in sizes}
        slopes = {n: bezier.points(bezier.derivative(np.eye(n)), t) for n in sizes}
        vertices = np.empty((len(seams), 3, max(sizes)), np.int32)
        stencils = np.zeros((len(seams), 3, len(t), 3, max(sizes)))
        for seam, (a, b) in enumerate(seams):
            n = len(a.row)
            vertices[seam] = a.row[0]
            vertices[seam, :, :n] = a.row, a.inner, b.inner
            stencils[seam, 0, :, 0, :n] = slopes[n]
            for line, side in (1, a), (2, b):
                stencils[seam, line, :, line, :n] = bases[n] * (side.inner != side.row)
                stencils[seam, line, :, 0] = -stencils[seam, line, :, line]
        return cls(vertices.reshape(len(seams), -1), stencils.reshape(len(seams), 3, len(t), -1))

    def angles(self, points: Floats) -> Floats:
        """(seams, samples) signed dihedral angles in radians, for (vertices, 3) points. Smooth is zero."""
        along, left, right = self._tangents(points)
        a, b = cross(along, left), cross(right, along)
        return np.arctan2(dot(cross(a, b), along), dot(a, b) * length(along))

    def areas(self, points: Floats) -> Floats:
        """(seams, 2 * samples) the area that the tangents span, on one side and then on the other."""
        along, left, right = self._tangents(points)
        return np.hstack([length(cross(along, left)), length(cross(right, along))])

    def jacobian(self, points: Floats) -> Floats:
        """(seams, 3 * samples, 3 * points) the derivatives of `angles`, then of the logarithms of `areas`."""
        along, left, right = self._tangents(points)
        speeds, none = length(along), np.zeros_like(along)
        a, b = (scaled(n, reciprocal(dot(n, n))) for n in (cross(along, left), cross(right, along)))
        # Shearing a cross tangent along the seam changes no angle, which gives the derivative by `along`.
        sheared = scaled(scaled(a, dot(left, along)) + scaled(b, dot(right, along)), reciprocal(speeds))
        by_tangents = (
            (sheared, scaled(a, -speeds), scaled(b, -speeds)),
            (cross(left, a), cross(a, along), none),
            (cross(b, right), none, cross(along, b)),
        )
        blocks = [self.stencils.transpose(0, 2, 3, 1) @ np.stack(block, axis=2) for block in by_tangents]
        return np.hstack(blocks).reshape(len(speeds), -1, 3 * self.vertices.shape[1])

    def _tangents(self, points: Floats) -> Floats:
        return np.moveaxis(self.stencils @ points[self.vertices][:, None], 1, 0)


def close_creases(points: Floats, creases: Creases, kept: Triples, freedom: Floats) -> Job[Floats]:
    """The (vertices, 3) points, moved a little so that the angles vanish, while the `kept` triples hold.

    `freedom` is (vertices, 3, 3), and projects each one's move onto the directions that it may take. This is
    Levenberg and Marquardt's method on the angles themselves, so the ratio and the shear between the two
    patches' tangents are free to vary along a seam.
    """
    points, first_areas = points.copy(), creases.areas(points)
    groups = creases.vertices, kept.vertices
    firsts = np.concatenate([group[:, 0].repeat(group.shape[1]) for group in groups])
    clusters = components(firsts, np.concatenate([group.ravel() for group in groups]), len(points))
    excesses = [np.inf] * _PATIENCE
    for step in range(_MAX_STEPS):
        widest = np.abs(creases.angles(points)).max(axis=1)
        is_creased = widest > _GOAL
        excesses.append(widest[is_creased].sum())
        if not is_creased.any() or excesses[-1] > 0.8 * excesses[-1 - _PATIENCE]:
            break
        is_active = flags(clusters[creases.vertices[is_creased, 0]], len(points))[clusters]
        numbers = np.cumsum(is_active, dtype=np.int32) - 1
        seams, triples = (is_active[group[:, 0]] for group in groups)
        job = _step(
            points[is_active],
            Creases(numbers[creases.vertices[seams]], creases.stencils[seams]),
            Triples(numbers[kept.vertices[triples]], kept.ratios[triples]),
            freedom[is_active],
            first_areas[seams],
            max(0.4**step, _LEAST_DAMPING),
        )
        points[is_active] += yield from nth(job, step, _MAX_STEPS)
    return points


def _step(
    points: Floats,
    creases: Creases,
    kept: Triples,
    freedom: Floats,
    first_areas: Floats,
    least_damping: float,
) -> Job[Floats]:
    """(vertices, 3) the shortest move that closes the linearised angles, as far as the damping lets it.

    A thin corner is cheap to turn, so corners would be squeezed until they folded. The areas are therefore
    held too, and the more firmly the more they have shrunk.
    """
    angles, jacobian = creases.angles(points), creases.jacobian(points)
    widest = np.abs(angles).max(axis=1, keepdims=True)
    shrinkage = (creases.areas(points) * reciprocal(first_areas)).clip(0.05, 2)
    turns = -angles * _MAX_TURN / np.maximum(widest, _MAX_TURN)
    wanted = np.hstack([turns, np.log(_LEAST_AREA / shrinkage).clip(0, _MAX_TURN)])
    damping = np.hstack([np.maximum(widest**2, least_damping) + 0 * angles, _AREA_DAMPING * shrinkage**4])
    weights = reciprocal(np.linalg.norm(jacobian, axis=2) * np.sqrt(damping))
    jacobian *= weights[..., None]

    # One seam's samples say nearly the same thing. Whitening them is a block Jacobi preconditioner.
    variances, axes = np.linalg.eigh(jacobian @ jacobian.swapaxes(1, 2))
    whitening = axes.swapaxes(1, 2) / np.sqrt(variances + 1)[..., None]
    jacobian, slack = whitening @ jacobian, 1 / (variances.ravel() + 1)
    slack = np.append(slack, np.full(kept.vertices.size, _TRIPLE_SLACK))
    columns = (3 * creases.vertices[..., None] + indices(3)).reshape(len(angles), -1)

    def move(multipliers: Floats) -> Floats:
        of_angles, of_triples = np.split(multipliers, [wanted.size])
        bends = of_angles.reshape(len(angles), 1, -1) @ jacobian
        moves = sum_by(columns.ravel(), bends.ravel(), points.size).reshape(-1, 3)
        return np.einsum("vij,vj->vi", freedom, moves + kept.moves(of_triples.reshape(-1, 3), len(points)))

    def effect(multipliers: Floats) -> Floats:
        moves = move(multipliers)
        turns = (jacobian @ moves.ravel()[columns][..., None]).ravel()
        return np.append(turns, kept.residuals(moves)) + slack * multipliers

    target = np.append(whitening @ (wanted * weights)[..., None], -kept.residuals(points))
    return move((yield from conjugate_gradients(effect, target)))
