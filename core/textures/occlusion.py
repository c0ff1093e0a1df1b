"""Ambient occlusion and curvature, at points of a surface."""

import numpy as np

from ..arrays import Floats, rows, sum_by
from ..jobs import Job
from ..shading.occluders import Occluders
from ..space.bvh import BVH
from ..vectors import dot, reciprocal, sphere_points

_LINES = 32
"""Each gives every point one ray, on whichever side it faces."""
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def occlusion_job(corners: Floats, points: Floats, normals: Floats, distance: float) -> Job[Floats]:
    """(n,) the cosine-weighted share of the sky that is open, within a distance of (n, 3) points.

    The occluders are triangles with (3, triangles, 3) corners. The points must be just clear of them, and
    `normals` is those of the (n, 3) faces that they are on.
    """
    if not corners.size:
        return np.ones(len(points), np.float32)
    occluders, numbers = Occluders(corners, np.zeros(3)), np.arange(_LINES)
    places, (seen, total) = np.ascontiguousarray(points.T), np.zeros((2, len(points)), np.float32)
    for number, direction in enumerate(sphere_points((numbers + 0.5) / _LINES, _GOLDEN_ANGLE * numbers)):
        cosines = normals @ direction.astype(np.float32)
        sides, is_blocked = np.sign(cosines), np.zeros(len(points), bool)
        for under, depths, *_ in occluders.hits_along(places, direction):
            depths *= sides.take(under)
            is_blocked[under[(depths > 0) & (depths < distance)]] = True
        seen += np.abs(cosines) * ~is_blocked
        total += np.abs(cosines)
        yield number / _LINES
    return np.divide(seen, total, out=np.ones_like(seen), where=total > 0)


def curvature(points: Floats, normals: Floats, reaches: Floats, radius: float) -> Floats:
    """(n,) a half where it is flat, towards 1 on ridges and towards 0 in grooves, from (n, 3) samples.

    It is the least-squares fit of how the normals spread, among the samples within (n,) reaches. So it sees
    across seams. A ball of this radius comes out at 0.85.
    """
    bends, squares = np.zeros((2, len(points)), np.float32)
    for first, second in BVH(points - reaches[:, None] / 2, points + reaches[:, None] / 2).pairs():
        step, ours, theirs = (
            rows(points, second) - rows(points, first),
            rows(normals, first),
            rows(normals, second),
        )
        square, is_same_side = dot(step, step), dot(ours, theirs) > -0.5
        weights = (
            np.maximum(1 - square * reciprocal(reaches.take(first) * reaches.take(second)), 0) * is_same_side
        )
        ends = np.concatenate([first, second])
        bends += sum_by(ends, np.tile(weights * dot(step, theirs - ours), 2), len(points))
        squares += sum_by(ends, np.tile(weights * square, 2), len(points))
    bends *= np.float32(radius) * reciprocal(squares)
    return 0.5 + 0.5 * bends / np.hypot(1, bends)
