"""What covers each point of the land: layers whose weights sum to one, and the colour that they make."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Floats, blocks
from .climates import CLIMATES, Climate
from .heightfield import MASKS, Heightfield

LAYERS = "grass", "forest", "scree", "sand", "mud", "rock", "snow"
"""From the lowest to the one that lies on top. Land has each as an attribute of its points."""
Cover = dict[str, Floats]
"""The weight of each of `LAYERS`, in any one shape. They sum to one at every point."""


def cover_of(land: Heightfield, climate: Climate = CLIMATES["ALPINE"]) -> Cover:
    """(rows, columns) weights: those among the land's masks, or else worked out from its shape."""
    if all(name in land.masks for name in LAYERS):
        return {name: land.masks[name] for name in LAYERS}
    site = {name: land.mask(name).ravel() for name in MASKS}
    weights = np.empty((len(LAYERS), land.heights.size), np.float32)
    for block in blocks(land.heights.size, 4):
        claims = _claims({name: values[block] for name, values in site.items()}, climate)
        left = weights[0, block]
        left[:] = 1
        for number in range(len(LAYERS) - 1, 0, -1):
            left -= np.multiply(left, claims[LAYERS[number]], out=weights[number, block])
    return dict(zip(LAYERS, weights.reshape(-1, *land.heights.shape), strict=True))


def colours_of(cover: Mapping[str, Floats], climate: Climate = CLIMATES["ALPINE"]) -> Floats:
    """(..., 4) opaque linear colours, for weights of shape (...)."""
    weights = [cover[name].ravel() for name in LAYERS]
    palette = np.array([(*climate.colours[name], 1) for name in LAYERS], np.float32)
    colours = np.empty((len(weights[0]), 4), np.float32)
    for block in blocks(len(colours), 4):
        np.matmul(np.stack([each[block] for each in weights]).T, palette, out=colours[block])
    colours[:, 3] = 1
    return colours.reshape(*cover[LAYERS[0]].shape, 4)


def _claims(site: Mapping[str, Floats], climate: Climate) -> dict[str, Floats | float]:
    """How much each layer takes of the ground that those above it leave."""
    height, slope = site["height"], 90 * site["slope"]
    return {
        "snow": _ramp(height - climate.snow_line, 0.2) * _ramp(45 - slope, 15),
        "rock": _ramp(slope - climate.cliffs, 15),
        "mud": 0.0,
        "sand": min(climate.desert, 1),
        "scree": _ramp(height - climate.tree_line - 0.15, 0.2),
        "forest": _ramp(climate.tree_line - height, 0.2) * climate.woods,
    }


def _ramp(values: Floats, width: float) -> Floats:
    """From 0 to 1, over this width about zero."""
    return (values * (1 / width) + 0.5).clip(0, 1)
