"""The default colours of land, as layers that its masks uncover."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats

Colour = tuple[float, float, float]
Ramp = tuple[str, float, float]
"""A mask, and its values between which a smooth step goes from 0 to 1."""


class Palette(NamedTuple):
    ground: Colour
    rock: Colour
    beach: float
    """The value of the height mask below which there is sand."""
    snow_line: float


PALETTES = {
    "GREEN": Palette((0.055, 0.1, 0.025), (0.11, 0.095, 0.08), -1, 0.64),
    "HILLS": Palette((0.09, 0.16, 0.03), (0.16, 0.14, 0.09), -1, 9),
    "COAST": Palette((0.04, 0.11, 0.025), (0.12, 0.105, 0.085), 0.025, 9),
    "WORLD": Palette((0.06, 0.12, 0.03), (0.16, 0.13, 0.09), 0.02, 0.62),
    "DUNES": Palette((0.55, 0.3, 0.11), (0.52, 0.27, 0.1), -1, 9),
    "MESA": Palette((0.4, 0.21, 0.09), (0.27, 0.085, 0.035), -1, 9),
}
_SAND, _SNOW = (0.55, 0.46, 0.28), (0.85, 0.87, 0.9)


def layers_of(palette: str) -> dict[str, tuple[Any, list[Ramp]]]:
    """Each covers the ones before it with its colour, as far as the product of its ramps says."""
    ground, rock, beach, snow_line = PALETTES[palette]
    silt = tuple((2 * a + b) / 3 for a, b in zip(ground, _SAND, strict=True))
    return {
        "Silt": (silt, [("sediment", 0.2, 1.6)]),
        "Damp": (tuple(0.55 * channel for channel in ground), [("flow", 0.15, 0.5)]),
        "Rock": (rock, [("slope", 0.34, 0.52)]),
        "Above the Trees": (rock, [("height", snow_line - 0.28, snow_line - 0.02)]),
        "Sand": (_SAND, [("height", beach, beach - 0.015)]),
        "Snow": (_SNOW, [("height", snow_line - 0.1, snow_line + 0.1), ("slope", 0.66, 0.5)]),
    }


def colours_of(masks: Mapping[str, Floats], palette: str) -> Floats:
    """(points, 3) linear colours, from each mask's (points,) values."""
    colours = np.tile(np.array(PALETTES[palette].ground, np.float32), (len(masks["height"]), 1))
    for over, ramps in layers_of(palette).values():
        shares = (((masks[name] - start) / (stop - start)).clip(0, 1) for name, start, stop in ramps)
        cover = np.prod([share * share * (3 - 2 * share) for share in shares], axis=0)
        colours += cover[:, None] * (np.float32(over) - colours)
    return colours
