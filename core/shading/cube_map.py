"""Values by direction, on the six faces of a cube about the origin."""

import numpy as np

from ..arrays import Floats
from ..vectors import dot
from .picture import Picture

_X, _Y, _Z = (np.roll(np.eye(3), shift, axis=1) for shift in (1, 2, 0))
_HALF = np.stack([_Z - _X - _Y, 2 * _X, 2 * _Y], axis=1)
FACES = np.concatenate([_HALF, -_HALF])
"""(6, 3, 3) squares: a corner, and the edges that its columns and its rows run along.

Each point of the last three is opposite the same point of the first three.
"""


def grid_steps(side: int) -> Floats:
    """(side², 2) the column and the row of each cell of a grid, row by row."""
    return np.indices((side, side), np.float32).reshape(2, -1)[::-1].T


def pixel_points(squares: Floats, side: int) -> Floats:
    """(squares, side², 3) the middles of the pixels on (squares, 3, 3) squares."""
    return squares[:, :1] + (grid_steps(side) + 0.5) / side @ squares[:, 1:]


def look_up(pixels: Floats, directions: Floats) -> Floats:
    """(n, channels) a (6, side, side, channels) cube map in (n, 3) directions, filtered within each face."""
    side, heights = pixels.shape[1], directions @ np.concatenate([_Z, -_Z]).T
    faces = heights.argmax(axis=1)
    points = directions / np.maximum(heights.max(axis=1, keepdims=True), 1e-30) - FACES[faces, 0]
    u, v = (np.clip(dot(points, FACES[faces, edge]) / 4, 0.5 / side, 1 - 0.5 / side) for edge in (1, 2))
    strip = Picture(pixels.reshape(6 * side, side, -1), extension="EXTEND")
    return strip.at(np.stack([u, (faces + v) / 6], axis=1))
