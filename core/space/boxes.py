"""Axis-aligned bounding boxes, each as its (2, 3) low and high corners."""

import numpy as np

from ..arrays import Floats, Ints

_MARGIN = 1e-3
"""By which a box is grown, as a fraction of its longest side."""


def box_round(points: Floats) -> Floats:
    """(..., 2, 3) round each set of (..., n, 3) points, with a margin for rounding."""
    low, high = points.min(axis=-2), points.max(axis=-2)
    margin = _MARGIN * (high - low).max(axis=-1, keepdims=True)
    return np.stack([low - margin, high + margin], axis=-2)


def meeting(boxes: Floats, box: Floats) -> Ints:
    """The numbers of those of (n, 2, 3) boxes that touch or overlap this one."""
    return np.flatnonzero(((boxes[:, 1] >= box[0]) & (boxes[:, 0] <= box[1])).all(axis=1))
