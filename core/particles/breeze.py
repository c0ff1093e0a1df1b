"""The scene's wind, reduced to what playback needs to sway grass."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..settings.particles import ParticleSettings
from ..vectors import length, scaled, unit
from .forces import Forces
from .stage import Stage

MOMENTS = 32
"""How many times a wind that changes is sampled. A colour ramp has room for no more."""
_GIVE = 0.45
"""The tangent of the angle by which a wind of strength 1 leans a blade's tip."""
_FLATTEST = 2.0


@dataclass(frozen=True, eq=False)
class Breeze:
    leans: Floats
    """(moments, 3) from the first frame to the last, where it blows hardest: the push on an upright unit."""
    exposures: Floats
    """(blades,) from 0 to 1, how much of that each one feels."""


def breeze_at(roots: Floats, stage: Stage, sway: float) -> Breeze | None:
    """That of the stage's wind fields at (blades, 3) roots, or None if they are still."""
    winds = [force for force in stage.forces if force.kind == "WIND"]
    if not (winds and sway):
        return None
    forces = Forces(ParticleSettings(gravity=0), replace(stage, forces=winds))
    last = max(len(track) for wind in winds for track in (wind.strengths, wind.matrices)) - 1
    frames, probes = np.linspace(0, last, MOMENTS if last else 1), roots[:4096]
    pushes = np.stack([forces.at(probes, frame)[0] for frame in frames])
    moment, probe = np.unravel_index(length(pushes).argmax(), pushes.shape[:2])
    if not (strongest := length(pushes[moment, probe])):
        return None
    leans = _FLATTEST * np.tanh(_GIVE / _FLATTEST * sway * length(pushes[:, probe]))
    exposures = np.minimum(length(forces.at(roots, frames[moment])[0]) / strongest, 1)
    return Breeze(scaled(unit(pushes[:, probe]), leans), exposures)
