"""Bare rock: where it shows, and the ledges and crags that it weathers into."""

import numpy as np

from ..arrays import Floats, smoothstep
from .stages import Stage

_BEDS = (0.18, 0.85), (0.057, 0.6)
"""Each series of beds: its thickness as a share of the relief, and how much it steepens its cliffs."""
_FOLDS, _CRAGS = 0.085, 0.015
"""As shares of the relief."""
_TABLE = 2048


def bare_rock(stage: Stage, slopes: Floats, hardness: Floats) -> Floats:
    """(points,) from 0 under soil to 1 on steep, hard and high ground, from (points,) values of each."""
    return smoothstep(slopes + 0.25 * hardness + 0.3 * stage.altitudes, 0.6, 1.1)


def outcrops(stage: Stage, heights: Floats, hardness: Floats, joints: Floats) -> Floats:
    """(points,) how far bare rock stands out: hard beds as cliffs, and crags along the zeros of `joints`.

    `hardness` and `joints` are (points,) coarse and fine noise from about -1 to 1.
    """
    thinnest = 3 * stage.cell / (stage.relief or 1)
    depths = np.linspace(-0.5, 1.5, _TABLE)
    ledges = np.zeros(_TABLE)
    for thickness, steepening in _BEDS:
        turns = depths / thickness
        ledges += (
            steepening
            * thickness
            * np.sin(2 * np.pi * turns + 2 * np.sin(2.3 * turns))
            * (thickness > thinnest)
        )
    beds = (heights - stage.heights.min()) / np.float32(stage.relief or 1) + _FOLDS * hardness
    places = ((beds + 0.5) * (_TABLE / 2)).astype(np.int32)
    steps = (ledges / (2 * np.pi)).astype(np.float32).take(places, mode="clip")
    steps *= smoothstep(hardness + joints, -0.6, 0.5)  # A ledge pinches out, and never rings a peak.
    return np.float32(stage.relief) * (steps + _CRAGS * (0.35 - np.abs(joints)))
