"""Recognising an affine transform of a set of points from a few numbers that were noted beforehand."""

import numpy as np

from ..arrays import Floats, blocks
from ..vectors import extent

_LANDMARKS = 32


_MOMENT_WEIGHTS = np.cos(np.arange(1021) ** 2, dtype=np.float32)


def moments(points: Floats) -> list[float]:
    """The sums of x, y, z and 1, each point with a weight that is as good as random."""
    weights = np.resize(_MOMENT_WEIGHTS, len(points))
    sums = [
        np.append(weights[block] @ points[block], weights[block].sum()) for block in blocks(len(points), 16)
    ]
    return np.nan_to_num(np.sum([np.zeros(4), *sums], axis=0)).tolist()


def landmarks(positions: Floats) -> list[list[float]]:
    return positions[:: max(1, len(positions) // _LANDMARKS)].tolist()


def fit_affine(before: Floats, after: Floats) -> Floats | None:
    """The one matrix that has moved all these points, if they have moved and there is one."""
    if before.shape != after.shape or np.array_equal(before, after) or not np.isfinite(after).all():
        return None
    centre = before.mean(axis=0)
    points = np.column_stack([before - centre, np.ones(len(before))])
    shift = np.linalg.lstsq(points, after - before, rcond=1e-6)[0]
    if np.abs(points @ shift - (after - before)).max() > 1e-5 * (extent(after) + np.abs(after).max()):
        return None
    matrix = np.eye(4)
    matrix[:3] += np.column_stack([shift[:3].T, shift[3] - centre @ shift[:3]])
    return matrix
