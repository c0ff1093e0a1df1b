"""Taking out of a fitted bake what its rays and its fit put in."""

import numpy as np

from ..arrays import Flags, Floats, Ints, rows, run_starts, sum_by
from ..vectors import reciprocal, scaled
from .sampling import FaceSamples

_BLURS = 5
_MOST_NOISE = 0.025
"""In the square root of light."""
_DEVIATIONS = 3
"""How far a sample may move, in medians of how far the blur would move each."""
_UNDERSHOOT = 0.7


def denoised(corners: Ints, groups: Ints, light: Floats, is_buried: Flags) -> Floats:
    """(n, 3) ambient light, at samples in triangles with (n, 3) corners, less the pattern of its rays.

    It is blurred among small triangles whose corners share (corners,) `groups`. No sample moves by more than
    the noise, so shadows and creases keep their shape.
    """
    keys = corners[:, 0].astype(np.int64) << 32 | corners[:, 1]
    _, triangles, counts = np.unique(keys, return_inverse=True, return_counts=True)
    chosen = np.flatnonzero((counts.take(triangles) == 1) & ~is_buried)
    if not len(chosen):
        return light
    members, count = groups.take(rows(corners, chosen).T).ravel(), int(groups.max()) + 1
    shares = reciprocal(np.bincount(members, minlength=count).astype(np.float32))
    blurred = looks = np.sqrt(rows(light, chosen))
    for _ in range(_BLURS):
        means = scaled(sum_by(members, np.tile(blurred, (3, 1)), count), shares)
        blurred = rows(means, members.reshape(3, -1)).mean(axis=0)
    noise = min(_DEVIATIONS * float(np.median(np.abs(blurred - looks))), _MOST_NOISE)
    light = light.copy()
    light[chosen] = np.square(blurred.clip(looks - noise, looks + noise))
    return light


def without_undershoot(fitted: Floats, samples: FaceSamples, light: Floats, groups: Ints) -> Floats:
    """(corners, 3) with no corner much darker than all the (n, 3) light on its triangles.

    To reach up to a patch of sun on a large face, a fit tilts the far corner below black.
    """
    firsts = np.flatnonzero(run_starts(samples.corners[:, 0]) | run_starts(samples.corners[:, 1]))
    members = groups.take(rows(samples.corners, firsts).T).ravel()
    floors = np.full((3, int(groups.max()) + 1), np.inf, np.float32)
    for floor, channel in zip(floors, light.T.astype(np.float32), strict=True):
        np.minimum.at(floor, members, np.tile(np.minimum.reduceat(channel, firsts), 3))
    return np.maximum(fitted, _UNDERSHOOT * rows(np.nan_to_num(floors.T, posinf=0), groups))
