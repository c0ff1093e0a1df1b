"""Moving the points that are left, so that their faces lie as close as they can to the old surface.

A collapse places its point well, but a flat face between such points cuts through a bulge. This is the
geometry step of mesh optimisation (Hoppe et al. 1993), with distances measured along the faces' normals.
"""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from ...arrays import (
    Floats,
    Ints,
    flags,
    indices,
    offsets,
    ragged,
    ragged_blocks,
    rows,
    run_minima,
    stable_argsort,
    sum_by,
)
from ...hashing import mix
from ...jobs import finish
from ...solvers import conjugate_gradients
from ...space.barycentric import barycentric_axes
from ...vectors import dot, length, reciprocal, scaled, unit
from .collapse import Collapser
from .facing import area_vectors

_SAMPLES = 24
"""About the most that are taken round one point."""
_STEPS = 4
_STIFFNESS = 0.03
"""How hard a point is held to where it was, beside the pull of the samples on it."""
_OVERHANG = 0.2
"""How far outside its face a sample may lie and still pull fully, in barycentric coordinates."""
_OUTLIER = 3
"""How far above it, as a multiple of the mean error of the collapses there."""
_TIE = 1e-5
"""Distances that differ by less than this share of a face's size differ only by rounding."""


class Fit:
    """Samples of the old surface, each tied to a place on a new face."""

    def __init__(self, done: Collapser, old: Floats, old_triangles: Ints, areas: Floats) -> None:
        """The old surface is (points, 3) positions and (3, faces) triangles, with an area for each point."""
        self._done = done
        self.points = np.flatnonzero(flags(done.triangles, len(old)))
        """(left,) those that are still in use. The rest of this class numbers them from 0."""
        numbers = np.full(len(old) + 1, -1)
        numbers[self.points] = indices(len(self.points))
        self.triangles, self.homes = numbers.take(done.triangles), numbers.take(done.homes())
        self._mirror = done.mirror and replace(
            done.mirror, twins=numbers.take(done.mirror.twins.take(self.points))
        )
        self._start, self._old = rows(done.quadrics.positions.T, self.points), old
        crowds = np.bincount(self.homes + 1, minlength=len(self.points) + 1)[1:]
        self._is_free = (crowds > 1) & ~(done.locked | done.on_border).take(self.points)

        # A curved surface is furthest out at its points, and furthest in at its faces' centres.
        centres = old_triangles[:, ::2]
        shares = np.append(np.minimum(_SAMPLES / (2 * crowds), 1), [0]).take(self.homes)
        lots = mix(indices(len(old))) / 2.0**64
        self._vertices, self._centres = (
            np.flatnonzero(lots < shares),
            centres[:, (lots < shares).take(centres[0])],
        )
        sampled = np.concatenate([self._vertices, self._centres[0]])
        homes, samples = self.homes.take(sampled), self._sampled(old)

        frames = _frames(self._start, self.triangles)
        self._faces = _nearest_faces(frames, self.triangles, samples, homes)
        self._barycentric, heights, spans = _in_frames(frames, self._faces, samples)
        # A sample that is far above its face or beside it belongs to another, such as the one over a crease.
        reaches = _OUTLIER * done.quadrics.distances(self.points).take(homes) + _TIE * spans
        trust = np.clip(2 * reaches - np.abs(heights), 0, reaches) * reciprocal(reaches)
        trust *= np.clip(2 + self._barycentric.min(axis=0) / _OVERHANG, 0, 1)
        self._pulls = (
            self._barycentric * trust * (areas.take(sampled) / shares.take(sampled)).astype(np.float32)
        )
        self._couplings = np.empty((3, 3, self.triangles.shape[1]), np.float32)
        for row, column in combinations_with_replacement(range(3), 2):
            sums = sum_by(self._faces, self._pulls[row] * self._barycentric[column], self.triangles.shape[1])
            self._couplings[row, column] = self._couplings[column, row] = sums

    def positions(self) -> Floats:
        """(left, 3) at rest. A point stays where it was if moving it would turn a face over."""
        moves, done, mirror = self.moves(self._start, self._old), self._done, self._mirror
        moves = mirror.balanced(moves) if mirror else moves
        faces, facing = (
            indices(len(done.faces)),
            replace(done.facing, points=done.facing.points[:, self.points]),
        )
        while len(faces):
            triangles = self.triangles.take(faces, axis=1)
            turned = facing.flipped((self._start + moves).T, triangles, done.faces.take(faces))
            is_held = flags(triangles[:, turned], len(moves)) & moves.any(axis=1)
            if mirror:
                is_held |= is_held.take(mirror.twins) & (mirror.twins >= 0)
            moves[is_held], faces = 0, np.flatnonzero(is_held.take(self.triangles).any(axis=0))
        return self._start + moves

    def moves(self, new: Floats, old: Floats, longest: Floats | float = np.inf) -> Floats:
        """(left, 3) that bring the new surface closest to the old, given one pose of each.

        They keep within the old bounding box, so that feet stay on the floor. None is longer than `longest`,
        which can be (left,).
        """
        triangles, count = self.triangles, len(new)
        normals, corners = unit(area_vectors(new.T, triangles)).T, triangles.ravel()

        def heights(vectors: Floats) -> Floats:
            return np.einsum("ikf,if->kf", vectors.take(triangles, axis=1), normals)

        def forces(at_corners: Floats) -> Floats:
            return np.stack([sum_by(corners, (at_corners * axis).ravel(), count) for axis in normals])

        def response(moves: Floats) -> Floats:
            pushes = forces(np.einsum("jkf,kf->jf", self._couplings, heights(scales * moves)))
            return scales * pushes + _STIFFNESS * moves

        gaps = dot(
            self._sampled(old) - rows(new, triangles[0].take(self._faces)), rows(normals.T, self._faces)
        )
        pulls = forces(np.stack([sum_by(self._faces, pull * gaps, len(normals.T)) for pull in self._pulls]))
        diagonal = sum_by(corners, np.einsum("kkf->kf", self._couplings).ravel(), count)
        scales = self._is_free / np.sqrt(diagonal + _TIE)  # Jacobi's preconditioner.
        moves = (scales * finish(conjugate_gradients(response, scales * pulls, max_iterations=_STEPS))).T
        moves = (new + moves).clip(old.min(axis=0), old.max(axis=0)) - new
        return scaled(moves, np.minimum(length(moves), longest) * reciprocal(length(moves)))

    def _sampled(self, old: Floats) -> Floats:
        """(samples, 3) on one (points, 3) pose of the old surface."""
        centres = old.T.take(self._centres, axis=1).mean(axis=1)
        return np.concatenate([old.T.take(self._vertices, axis=1), centres], axis=1).T


def _frames(positions: Floats, triangles: Ints) -> Floats:
    """(13, faces) each one's first corner, its `barycentric_axes`, and its size."""
    a, b, c = (rows(positions, corner) for corner in triangles)
    return np.concatenate(
        [a.T, *(axis.T for axis in barycentric_axes(a, b, c)), [length(b - a) + length(c - a)]]
    )


def _in_frames(frames: Floats, faces: Ints, points: Floats) -> tuple[Floats, Floats, Floats]:
    """The (3, n) barycentric coordinates and the heights of (n, 3) points, and their faces' sizes."""
    own = frames.take(faces, axis=1, mode="wrap")
    u, v, heights = np.einsum("kin,in->kn", own[3:12].reshape(3, 3, -1), points.T - own[:3])
    return np.stack([1 - u - v, u, v]), heights, own[12]


def _nearest_faces(frames: Floats, triangles: Ints, samples: Floats, homes: Ints) -> Ints:
    """(n,) for each of (n, 3) samples, about the nearest of the faces round its home."""
    fans, sizes = stable_argsort(triangles.ravel()) % triangles.shape[1], np.bincount(triangles.ravel())
    starts, found = offsets(sizes), np.zeros(len(homes), np.intp)
    for block in ragged_blocks(16 * sizes.take(homes)):
        owners, slots = ragged(starts.take(homes[block]), sizes.take(homes[block]))
        faces = fans.take(slots)
        barycentric, heights, spans = _in_frames(frames, faces, rows(samples[block], owners))
        distances = np.abs(heights) + spans * (
            _TIE * (slots & 15).astype(np.float32) - np.minimum(barycentric.min(axis=0), 0)
        )
        nearest = np.flatnonzero(distances == run_minima(owners, distances))
        found[block.start + owners.take(nearest)] = faces.take(nearest)
    return found
