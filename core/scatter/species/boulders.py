"""Rocks: a ball that is split along random planes, and then displaced by a fractal."""

import numpy as np

from ...arrays import Floats
from ...mesh import Mesh, subdivide
from ...mesh.primitives import icosahedron
from ...noise import Waves
from ...vectors import scaled, unit
from .growth import Dice, Part, assembled

GREY = 0.2, 0.19, 0.175
_PLANES, _SHARPNESS = 20, 50
_BURIED = 0.3
"""The share of its lower half that shows above the ground."""


def boulder(dice: Dice, radii: tuple[float, float, float]) -> Mesh:
    ball = subdivide(icosahedron(1.0), 14)
    outwards = unit(ball.positions)
    # How far each direction goes before it meets a plane. A high norm of them all wears the edges round.
    nearness = np.maximum(outwards @ dice.directions(_PLANES).T / dice.between(0.6, 0.95, _PLANES), 0)
    points = scaled(outwards, (1 + (nearness**_SHARPNESS).sum(axis=1)) ** (-1 / _SHARPNESS))
    elsewhere = 50 * dice.directions(1)
    lumps, pits = (_fractal(points + elsewhere, size) for size in (1.0, 0.22))
    points = scaled(points, 1.2 + 0.035 * lumps + 0.012 * pits) * radii + (0, 0, _BURIED * radii[2])
    shades = np.exp(0.1 * pits + 0.1 * lumps) * np.interp(points[:, 2] / radii[2], (0, 0.5), (0.6, 1))
    return assembled(Part(points, ball.corner_verts.reshape(-1, 3), np.outer(shades, GREY), False))


def _fractal(points: Floats, size: float) -> Floats:
    return Waves.of(0, 32, 2.5, 0.9).values(points / size)
