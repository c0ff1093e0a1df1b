"""Which way each face must go on facing."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Flags, Floats, Ints, blocks, rows, sum_by
from ...vectors import cross, dot, length, reciprocal, scaled, unit

_OWN_TURN = 0.2
"""The cosine of the most that a face may turn from its own first normal."""
_AGREEMENT = 0.3
"""Or else, the least that its normal may agree with the mean of the old surface round it."""
_SLIVER = 2e-3
"""The least that a face may keep of twice its area over its squared sides. An equilateral one has 0.29."""
_UPRIGHT = 0.02
"""A mesh is a height field if this much of every normal is along one axis."""
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Facing:
    """A face may stay near its own first normal, or lie as the surface round it does on the whole.

    The first tells the two sides of a thin part apart. The second lets ribs and grooves be smoothed away.
    """

    faces: Floats
    """(4, faces at the start) each one's unit normal, and how thin it may become."""
    points: Floats
    """(4, points) the sum of the area vectors that each stands for, and of the areas."""
    up: Floats | None = None
    """(3,) for a height field, its up axis, so long that each normal's part along it must be at least 1."""

    @classmethod
    def of(cls, positions: Floats, triangles: Ints) -> "Facing":
        """From (3, points) positions and (3, faces) triangles."""
        faces, areas = np.empty((4, triangles.shape[1]), np.float32), np.empty(triangles.shape[1], np.float32)
        for block in blocks(len(areas), 8):
            vectors, sizes = _shapes(positions, triangles[:, block])
            areas[block] = length(vectors)
            faces[:3, block] = scaled(vectors, reciprocal(areas[block])).T
            faces[3, block] = np.minimum(areas[block] * reciprocal(sizes) / 4, _SLIVER) - _ROUNDING
        shares = np.concatenate([faces[:3] * areas, [areas]]).T / 6
        points = np.ascontiguousarray(sum_round(triangles, shares, positions.shape[1]).T)
        flat = np.flatnonzero(faces[3] < 0)  # These have only rounding for a normal.
        faces[:3, flat] = unit(points[:3, triangles[:, flat]].sum(axis=1).T).T
        axes = np.concatenate([np.eye(3), -np.eye(3)], dtype=np.float32)
        lowest = np.concatenate([faces[:3].min(axis=1), -faces[:3].max(axis=1)])
        return cls(
            faces, points, 2 * axes[lowest.argmax()] / lowest.max() if lowest.max() > _UPRIGHT else None
        )

    def with_merged(self, ends: Ints) -> "Facing":
        """With one more point for each of (2, n) edges, which stands for both its ends."""
        return replace(
            self, points=np.concatenate([self.points, self.points.take(ends, axis=1).sum(axis=1)], axis=1)
        )

    def flipped(self, positions: Floats, triangles: Ints, sources: Ints) -> Flags:
        """(n,) which of (3, n) triangles have turned over or become slivers, given their first numbers."""
        found = np.empty(len(sources), bool)
        for block in blocks(len(found), 8):
            vectors, sizes = _shapes(positions, triangles[:, block])
            own, areas = self.faces.take(sources[block], axis=1, mode="wrap"), length(vectors)
            least = own[3] * sizes
            found[block] = dot(vectors, own.T) < _OWN_TURN * areas + least
            if len(turned := np.flatnonzero(found[block] & (areas > 0))):
                around = self.points.take(triangles[:, block].take(turned, axis=1), axis=1).sum(axis=1)
                needed = (_AGREEMENT * areas.take(turned) + least.take(turned)) * around[3]
                found[block.start + turned] = dot(rows(vectors, turned), around.T) <= needed
            if self.up is not None:
                found[block] |= vectors @ self.up < areas
        return found


def sum_round(triangles: Ints, values: Floats, count: int) -> Floats:
    """(count, ...) for each point, the sum of the (n, ...) values of its own among (3, n) triangles."""
    a, b, c = (sum_by(corner, values, count) for corner in triangles)
    return a + b + c


def area_vectors(positions: Floats, triangles: Ints) -> Floats:
    """(n, 3) the normals of (3, n) triangles on (3, points) positions, each twice its area long."""
    vectors = np.empty((3, triangles.shape[1]), np.float32).T
    for block in blocks(len(vectors), 8):
        vectors[block] = _shapes(positions, triangles[:, block])[0]
    return vectors


def _shapes(positions: Floats, triangles: Ints) -> tuple[Floats, Floats]:
    """The `area_vectors`, and the (n,) sums of the squares of the sides."""
    a, b, c = (positions.take(corner, axis=1, mode="wrap") for corner in triangles)
    ab, ac = (b - a).T, (c - a).T
    return cross(ab, ac), 2 * (dot(ab, ab) + dot(ac, ac) - dot(ab, ac))
