"""Choosing how far ambient occlusion looks."""

import numpy as np

from ...jobs import Job
from ..shadows import Shadows
from .lines import hemisphere, trace
from .scatter import seeds

_SEEDS, _LINES = 1000, 24
_INDOORS = 0.7
"""A point is indoors if this share of its rays end on the fronts of faces."""
_INTERIOR = 0.2
"""A scene has an interior if this share of its points are."""
_SHARE_OF_A_ROOM = 0.35


def occlusion_reach(shadows: Shadows) -> Job[np.float32]:
    """Any distance out of doors. An interior hides all the sky, so there it is a part of the way across."""
    _, starts = seeds(shadows, _SEEDS)
    if not len(starts.normals):
        return np.float32(np.inf)
    lengths = np.zeros((_LINES, len(starts.normals)))
    for number, bundle in enumerate(trace(shadows, starts, hemisphere(_LINES))):
        yield number / _LINES
        lengths[number, bundle.hits.rays] = bundle.hits.distances * (bundle.hits.cosines > 0)
    is_indoors = (lengths > 0).mean(axis=0) > _INDOORS
    if is_indoors.mean() < _INTERIOR:
        return np.float32(np.inf)
    # Each ray counts by its length, so the room decides, and not its crevices.
    return np.float32(
        _SHARE_OF_A_ROOM * np.square(lengths[:, is_indoors]).sum() / lengths[:, is_indoors].sum()
    )
