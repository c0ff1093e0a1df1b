"""An area lamp with a narrow spread, sampled by direction."""

import math

import numpy as np

from ..arrays import Floats
from ..vectors import sphere_points
from .lights import Light, golden_lattice
from .occluders import orthonormal_basis
from .picture import Picture

BEAM_SAMPLES = 64
_NARROWEST = 1e-3
"""Half the spread, in radians."""


class Beam(Light):
    """The lamp as it lights the points that are `in_beam`. Each sees too little of it to sample its area."""

    def sample_points(self, count: int, seen_from: Floats) -> Floats:
        """(count, 3) directions towards it, each of which carries the same power."""
        half, (shares, turns) = max(self.cone / 2, _NARROWEST), golden_lattice(count).T
        angles = np.linspace(0, half, 64)
        within = math.tan(half) * np.sin(angles) ** 2 - angles + np.sin(2 * angles) / 2
        heights = np.cos(np.interp(shares * within[-1], within, angles))
        return sphere_points(heights, 2 * np.pi * turns) @ orthonormal_basis(self.back)

    def angular_size(self, points: Floats) -> float:
        """Its spread, from wherever it is seen."""
        return self.cone

    def distances(self, offsets: Floats, direction: Floats) -> Floats:
        """(n,) to its plane along a (3,) unit direction, from (n, 3) offsets from it."""
        return offsets @ (-self.back / (direction @ self.back)).astype(offsets.dtype)

    def irradiance(self, offsets: Floats, direction: Floats) -> Floats:
        """(channels, n) at (n, 3) offsets from it, for unit power that all comes from a (3,) direction."""
        on_plane = offsets + self.distances(offsets, direction)[:, None] * direction.astype(offsets.dtype)
        places = on_plane @ np.linalg.pinv(self.matrix[:3, :2] * self.sides).T.astype(offsets.dtype)
        is_on = np.linalg.norm(places, 2 if self.is_round else np.inf, axis=1) <= 0.5
        found = (is_on & self.in_beam(offsets))[None] / np.float32(self.area * (direction @ self.back))
        if self.picture is None:
            return found
        return found * Picture(self.picture, extension="EXTEND").at(places + 0.5).T
