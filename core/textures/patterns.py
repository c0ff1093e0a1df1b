"""Pictures that repeat, to put through a projection."""

from functools import cache

import numpy as np

from ..arrays import Floats
from ..noise import white_noise


@cache
def tile(name: str, size: int = 512) -> Floats:
    """(size, size, 4) linear colours that repeat."""
    v, u = (np.mgrid[:size, :size] + 0.5) / size
    if name == "BRICKS":
        courses = np.floor(8 * v).astype(int)
        along = 4 * u + courses % 2 / 2
        tints = 1 + 0.3 * white_noise(0, 0, courses, np.floor(along).astype(int) % 4)
        colours = np.where(
            ((8 * v % 1 < 0.125) | (along % 1 < 0.0625))[..., None],
            (0.5, 0.48, 0.44),
            tints[..., None] * (0.36, 0.09, 0.045),
        )
    else:
        is_dark = (np.floor(8 * u) + np.floor(8 * v) * (name == "CHECKER")) % 2 == 1
        colours = np.where(
            is_dark[..., None],
            np.stack([0.04 + 0.5 * u * u, 0.08 + 0.3 * v * v, 0.45 - 0.35 * u], axis=-1),
            0.8,
        )
    return np.concatenate([colours, np.ones((size, size, 1))], axis=2)
