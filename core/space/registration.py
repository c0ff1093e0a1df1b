"""Recognising an affine transform of a set of points from a few numbers that were noted beforehand."""

import numpy as np

from ..arrays import Floats
from ..hashing import mix
from ..vectors import extent

_LANDMARKS = 32
_MOMENT_WEIGHTS = np.cos(np.arange(1021) ** 2, dtype=np.float32)


def moments(points: Floats) -> list[float]:
    """The sums of x, y, z and 1 over (n, 3) points, each with a weight that is as good as random."""
    rounds, rest = divmod(len(points), len(_MOMENT_WEIGHTS))
    sums = np.full((len(_MOMENT_WEIGHTS), 4), float(rounds))
    sums[:, :3] = points[rest:].reshape(rounds, len(sums), 3).sum(axis=0, dtype=float)
    sums[:rest] += np.column_stack([points[:rest], np.ones(rest)])
    return np.nan_to_num((_MOMENT_WEIGHTS[:, None] * sums).sum(axis=0)).tolist()


def landmarks(positions: Floats) -> list[list[float]]:
    """Some of the points, scattered so that they do not all fall on one line of a grid."""
    picks = (mix(np.arange(_LANDMARKS)) % np.uint64(max(len(positions), 1))).astype(np.intp)
    return (positions[picks] if len(positions) > _LANDMARKS else positions).tolist()


def rank_of(points: Floats) -> int:
    """0 if they coincide, 1 if they lie on a line, 2 in a plane, and otherwise 3."""
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return int(np.count_nonzero(spreads > 1e-5 * (spreads[0] + np.abs(points).max())))


def fit_affine(before: Floats, after: Floats) -> Floats | None:
    """The one matrix that has moved all these points, if they have moved and there is one.

    Points in a plane leave it open what becomes of their normal, so that is taken to turn with them.
    """
    if before.shape != after.shape or np.array_equal(before, after) or not np.isfinite(after).all():
        return None
    centre, rank = before.mean(axis=0), rank_of(before)
    if rank == 2:
        axes = np.linalg.svd(before - centre, full_matrices=False)[0][:, :2].T
        normals = [np.cross(*axes @ (each - each.mean(axis=0))) for each in (before, after)]
        before, after = (
            np.vstack([each, each.mean(axis=0) + normal / (np.linalg.norm(normal) ** 0.5 or 1)])
            for each, normal in zip((before, after), normals, strict=True)
        )
    points = np.column_stack([before - centre, np.ones(len(before))])
    shift = np.linalg.lstsq(points, after - before, rcond=1e-6)[0]
    if np.abs(points @ shift - (after - before)).max() > 1e-5 * (extent(after) + np.abs(after).max()):
        return None
    matrix = np.eye(4)
    matrix[:3] += np.column_stack([shift[:3].T, shift[3] - centre @ shift[:3]])
    return matrix
