"""Moving the vertices that are left, so that the faces between them lie as close as they can to the old surface.

Collapses place each vertex well by itself, but a flat face between such vertices cuts through a bulge. This is the
geometry step of mesh optimisation (Hoppe et al. 1993), with distances measured along the faces' normals.
"""

import numpy as np

from ...arrays import (
    Flags,
    Floats,
    Ints,
    offsets,
    ragged,
    ragged_blocks,
    rows,
    run_minima,
    stable_argsort,
    sum_by,
)
from ...space.barycentric import barycentric_axes
from ...vectors import dot, length, reciprocal, scaled, unit
from .validity import area_vectors

_STEPS = 4
_TIE = 1e-5
_OUTLIER = 3
_STIFFNESS = 0.03
"""How hard a vertex is held to where it was, beside the pull of the samples on it."""
_OVERHANG = 0.2
"""How far outside a face a sample may lie and still pull on it, in barycentric coordinates."""


class Fit:
    """Samples of the old surface, each tied to a point of a new face."""

    def __init__(
        self,
        positions: Floats,
        triangles: Ints,
        samples: Floats,
        homes: Ints,
        weights: Floats,
        reaches: Floats,
    ) -> None:
        """(vertices, 3) positions and (3, faces) triangles; (n, 3) samples, a vertex near each, and their weights."""
        self._triangles, self._count = triangles, len(positions)
        a, b, c = (rows(positions, corner) for corner in triangles)
        axes = barycentric_axes(a, b, c)
        frames = np.concatenate(
            [a.T, axes[0].T, axes[1].T, unit(axes[2]).T, [length(b - a) + length(c - a)]], dtype=np.float32
        )

        # Each sample goes to the nearest of the faces round its vertex.
        fans, sizes = (
            stable_argsort(triangles.ravel()) % len(a),
            np.bincount(triangles.ravel(), minlength=len(positions)),
        )
        starts, self._faces = offsets(sizes), np.zeros(len(homes), np.intp)
        for block in ragged_blocks(16 * sizes.take(homes)):
            owners, slots = ragged(starts.take(homes[block]), sizes.take(homes[block]))
            faces = fans.take(slots)
            barycentric, heights, spans = _in_frames(frames, faces, rows(samples[block], owners))
            distances = np.abs(heights) - np.minimum(barycentric.min(axis=0), 0) * spans
            distances += _TIE * spans * (slots % 16)
            nearest = np.flatnonzero(distances == run_minima(owners, distances))
            self._faces[block.start + owners.take(nearest)] = faces.take(nearest)
        barycentric, heights, spans = _in_frames(frames, self._faces, samples)
        self._barycentric = barycentric
        # A sample that is far above its face or beside it belongs to another, such as the one over a crease.
        trust = np.clip(2 - np.abs(heights) / (_OUTLIER * reaches.take(homes) + _TIE * spans + 1e-20), 0, 1)
        self._pulls = barycentric * weights * trust * np.clip(2 + barycentric.min(axis=0) / _OVERHANG, 0, 1)
        self._couplings = np.empty((3, 3, len(a)), np.float32)
        for row, column in zip(*np.triu_indices(3), strict=True):
            sums = sum_by(self._faces, self._pulls[row] * barycentric[column], len(a))
            self._couplings[row, column] = self._couplings[column, row] = sums

    def moves(self, positions: Floats, values: Floats, wanted: Floats, is_free: Flags) -> Floats:
        """(vertices, 3) to add to the (vertices, 3) values, so that they interpolate to the (n, 3) `wanted` ones.

        Only the error along the normals at these positions counts. It is found by conjugate gradients.
        """
        triangles, normals = self._triangles, unit(area_vectors(positions.T, self._triangles)).T
        corners = triangles.ravel()

        def heights(vectors: Floats) -> Floats:
            return np.einsum("ikf,if->kf", vectors.take(triangles, axis=1), normals)

        def gathered(forces: Floats) -> Floats:
            return np.stack([sum_by(corners, (forces * axis).ravel(), self._count) for axis in normals])

        gaps = dot(wanted, rows(normals.T, self._faces)) - (
            heights(values.T).take(self._faces, axis=1) * self._barycentric
        ).sum(axis=0)
        residual = gathered(
            np.stack([sum_by(self._faces, pull * gaps, len(normals.T)) for pull in self._pulls])
        )
        diagonal = sum_by(corners, np.einsum("kkf->kf", self._couplings).ravel(), self._count)
        inverse, moves = reciprocal(diagonal) * is_free, np.zeros_like(residual)
        direction = residual * inverse
        size = (residual * direction).sum(dtype=np.float64)
        for _ in range(_STEPS):
            response = (
                gathered(np.einsum("jkf,kf->jf", self._couplings, heights(direction)))
                + _STIFFNESS * diagonal * direction
            )
            if not (curvature := (direction * response).sum(dtype=np.float64)) > 0:
                break
            moves += float(size / curvature) * direction
            residual -= float(size / curvature) * response
            before, size = size, (residual * inverse * residual).sum(dtype=np.float64)
            direction = residual * inverse + float(size / before) * direction
        return moves.T


def _in_frames(frames: Floats, faces: Ints, points: Floats) -> tuple[Floats, Floats, Floats]:
    """The (3, n) barycentric coordinates of (n, 3) points in their faces, their heights, and the faces' sizes."""
    own = frames.take(faces, axis=1, mode="wrap")
    u, v, heights = np.einsum("kin,in->kn", own[3:12].reshape(3, 3, -1), points.T - own[:3])
    return np.stack([1 - u - v, u, v]), heights, own[12]
