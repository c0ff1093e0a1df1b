"""The acceleration of each particle."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, indices
from ..noise import Waves, white_noise
from ..settings.particles import ParticleSettings
from ..vectors import cross, length, scaled, unit
from .stage import Force, Stage, track_at

_WAVES = 16
_OCTAVES = 2.5


def turbulence(points: Floats, seconds: float, size: float, seed: int) -> Floats:
    """(n, 3) a swirling field of mean square 1 at (n, 3) points, whose largest eddies are `size` across.

    Each wave is transverse, so the field has no divergence.
    """
    waves, steps = Waves.of(seed, _WAVES, _OCTAVES, 0.5), indices(_WAVES)
    amplitudes = scaled(
        unit(cross(waves.vectors, white_noise(seed, 93, steps[:, None], indices(3)))), waves.amplitudes
    )
    drift = white_noise(seed, 94, steps) * length(waves.vectors) * (2 * seconds / np.pi)
    return waves.evaluate(points / np.float32(max(size, 1e-9)), amplitudes.T, drift)


@dataclass(frozen=True, eq=False)
class Forces:
    """Gravity, wind, turbulence and the stage's force fields, together."""

    settings: ParticleSettings
    stage: Stage

    def at(self, points: Floats, frame: float) -> tuple[Floats, Floats | float]:
        """The acceleration at (n, 3) points in units a second squared, and the rate of drag a second.

        They are (n, 3) and (n,), or (1, 3) and one number where they are the same everywhere.
        """
        settings, seconds = self.settings, frame / self.stage.frame_rate
        weight = settings.gravity * (settings.motion == "THROWN")
        gravity = track_at(np.atleast_2d(self.stage.gravity), frame)
        acceleration = (np.array([settings.wind]) + weight * gravity).astype(np.float32)
        drag: Floats | float = settings.drag
        if settings.turbulence:
            acceleration = (
                settings.turbulence * turbulence(points, seconds, settings.eddy_size, settings.seed)
                + acceleration
            )
        for force in self.stage.forces:
            matrix = track_at(force.matrices, frame).astype(np.float32)
            offsets = points - matrix[:3, 3]
            distances = length(offsets)
            strength = float(track_at(force.strengths, frame)) * (distances <= force.reach).astype(np.float32)
            if force.falloff:
                strength *= (1 + distances) ** -force.falloff
            if force.kind == "DRAG":
                drag = drag + np.maximum(strength, 0)
            else:
                acceleration = (
                    scaled(self._direction(force, offsets, matrix[:3, :3], seconds), strength) + acceleration
                )
        return acceleration, drag

    def _direction(self, force: Force, offsets: Floats, axes: Floats, seconds: float) -> Floats:
        if force.kind == "FORCE":
            return unit(offsets)
        if force.kind == "TURBULENCE":
            turn = unit(axes.T)
            return turbulence(offsets @ turn.T, seconds, force.size, self.settings.seed + 1) @ turn
        axis = np.broadcast_to(unit(axes[:, 2]), offsets.shape)
        return axis.copy() if force.kind == "WIND" else unit(cross(axis, offsets))
