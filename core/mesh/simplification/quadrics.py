"""The quadric error metric of Garland and Heckbert (1997), in several poses at once.

A quadric sums the squared distances to some planes: `x @ A @ x + 2 * b @ x + c`. Here `x` is measured from
the quadric's own vertex, so nothing large cancels and float32 is enough. Arrays have their components first.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from ...arrays import Flags, Floats, Ints, blocks

_POSITION, _MATRIX, _LINEAR, _CONSTANT = np.s_[:3], np.s_[3:12], np.s_[12:15], 15
_DIAGONAL = np.s_[3:12:4]
_TINY = np.float32(1e-30)
_EVENNESS = 3e-7
"""The weight of plain distance beside distance to the planes. It keeps triangles even where all is flat."""
_DAMPING = 0.5
"""How much the planes that a lift slides along resist it. Sliding drags textures and makes spikes."""
_SLIP = 0.1
"""The weight of the distance by which a vertex is pulled off its seam, when both ends are on one."""


class Freedom(NamedTuple):
    """Where the vertex that replaces each of (n,) edges may go."""

    low: Floats
    high: Floats
    """The range of its place along the edge, from 0 to 1."""
    at_end: Flags
    """Whether it must take the very place of one end."""
    slips: Flags
    """Whether the other end has to leave a seam."""


def plane_matrices(owners: Ints, normals: Floats, weights: Floats, count: int) -> Floats:
    """(3, 3, count) the quadrics' `A`, for planes through their vertices.

    Each plane has one of (3, n) normals and (n,) weights, and counts for each of its (k, n) owners.
    """
    matrices = np.zeros((3, 3, count), np.float32)
    for row, column in combinations_with_replacement(range(3), 2):
        terms = (weights * normals[row] * normals[column]).astype(np.float64)
        matrices[row, column] = matrices[column, row] = sum(np.bincount(o, terms, count) for o in owners)
    return matrices


@dataclass(frozen=True, eq=False)
class Quadrics:
    table: Floats
    """(16, poses, vertices) each one's position, `A`, `b` and `c`. The first pose is the mesh at rest."""
    lifts: Floats
    """(poses, 1) 1 for a pose in which vertices may leave their edges, and otherwise 0."""

    @classmethod
    def of(cls, poses: list[Floats], matrices: list[Floats], lifting: int, importance: Floats) -> "Quadrics":
        """From each pose's (3, vertices) positions and `plane_matrices`. The first so many are `lifting`."""
        table = np.zeros((16, len(poses), poses[0].shape[1]), np.float32)
        for pose, (positions, matrix) in enumerate(zip(poses, matrices, strict=True)):
            table[_POSITION, pose], table[_MATRIX, pose] = positions, matrix.reshape(9, -1) * importance
        table[_DIAGONAL] += _EVENNESS * table[_DIAGONAL].sum(axis=0)
        return cls(table, (np.arange(len(poses))[:, None] < lifting).astype(np.float32))

    @property
    def positions(self) -> Floats:
        """(3, vertices) at rest."""
        return self.table[_POSITION, 0]

    @property
    def pose_count(self) -> int:
        """The number of poses of the surface itself."""
        return int(self.lifts.sum())

    def weights(self, vertices: Ints) -> Floats:
        """(n,) the total weight of each one's planes, which is about the area that it stands for."""
        return self.table[_DIAGONAL].take(vertices, axis=2).sum(axis=(0, 1))

    def distances(self, vertices: Ints) -> Floats:
        """(n,) the root mean square distance from each to its planes, at rest."""
        own = self.table[:, 0].take(vertices, axis=1)
        return np.sqrt(np.maximum(own[_CONSTANT], 0) / (own[_DIAGONAL].sum(axis=0) + _TINY))

    def costs(self, ends: Ints, freedom: Freedom) -> Floats:
        """(n,) the error after collapsing each of (2, n) edges."""
        costs = np.empty(ends.shape[1], np.float32)
        for block in blocks(len(costs), 16 * len(self.lifts)):
            costs[block] = _Collapse(self, ends[:, block], Freedom(*(part[block] for part in freedom))).cost
        return costs

    def merged(self, ends: Ints, freedom: Freedom) -> tuple[Floats, Floats]:
        """For (2, n) edges: each new vertex's (n,) place along its edge, and its column of `table`."""
        places, columns = (
            np.empty(ends.shape[1], np.float32),
            np.empty_like(self.table, shape=(16, len(self.lifts), ends.shape[1])),
        )
        for block in blocks(len(places), 16 * len(self.lifts)):
            collapse = _Collapse(self, ends[:, block], Freedom(*(part[block] for part in freedom)))
            places[block] = collapse.place
            collapse.fill(columns[..., block])
        return places, columns


def _dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("i...,i...->...", a, b)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("ij...,j...->i...", matrices.reshape(3, *vectors.shape), vectors)


class _Collapse:
    """The best vertex to replace each of some edges.

    It is at one `place` along the edge in every pose, so that every layer can simply be interpolated. From
    there it is lifted, in each pose, in the direction in which the error falls fastest.
    """

    def __init__(self, quadrics: Quadrics, ends: Ints, freedom: Freedom) -> None:
        first, second = (quadrics.table.take(end, axis=2, mode="wrap") for end in ends)
        self.start, self.edge = first[_POSITION], second[_POSITION] - first[_POSITION]
        edge = self.edge

        # The sum of the two quadrics, measured from the first end.
        pull = _times(second[_MATRIX], edge) - second[_LINEAR]
        self.matrix = first[_MATRIX] + second[_MATRIX]
        self.linear = first[_LINEAR] - pull
        self.constant = first[_CONSTANT] + second[_CONSTANT] + _dot(edge, pull - second[_LINEAR])

        # The error at `place * edge + lift * up` is a quadratic in those two numbers.
        along = _times(self.matrix, edge)
        self.up = up = self.linear + 0.5 * along
        up *= quadrics.lifts * ~freedom.at_end / np.sqrt(_dot(up, up) + _TINY)
        weight = self.matrix[::4].sum(axis=0)
        stiffness = _dot(up, _times(self.matrix, up))
        softness = 1 / (stiffness + _DAMPING * (weight - stiffness) + _TINY)
        coupling, slope = _dot(up, along), _dot(up, self.linear)

        # With the best lift for each place, what is left is a parabola.
        square = (_dot(edge, along) - coupling * softness * coupling).sum(axis=0)
        half_slope = (_dot(edge, self.linear) - coupling * softness * slope).sum(axis=0)
        height = (self.constant - slope * softness * slope).sum(axis=0)
        square = np.maximum(square, _TINY)
        place = np.minimum(np.maximum(-half_slope, freedom.low * square), freedom.high * square) / square
        self.place = np.where(freedom.at_end, np.rint(place), place)
        self.lift = -softness * (slope + self.place * coupling)
        self.cost = np.maximum(height + self.place * (2 * half_slope + self.place * square), 0)
        if freedom.slips.any():
            lighter = np.minimum(first[_DIAGONAL].sum(axis=0), second[_DIAGONAL].sum(axis=0))
            self.cost += _SLIP * freedom.slips * (lighter * _dot(edge, edge)).sum(axis=0)

    def fill(self, columns: Floats) -> None:
        """Write the new vertices, with their quadrics measured from them, into (16, poses, n) columns."""
        step = self.place * self.edge + self.lift * self.up
        columns[_POSITION], columns[_MATRIX] = self.start + step, self.matrix
        columns[_LINEAR] = self.linear + _times(self.matrix, step)
        columns[_CONSTANT] = self.constant + _dot(step, self.linear + columns[_LINEAR])
