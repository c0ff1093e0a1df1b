"""Baked maps as the images and factors of one glTF material."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..hashing import fingerprint
from .matching import HOLE, SOLID

IMAGES = {
    "Base Colour": ("colour", "alpha"),
    "Roughness": ("roughness",),
    "Metallic": ("metallic",),
    "Occlusion": ("occlusion",),
    "Transmission": ("transmission",),
    "Emission": ("emission",),
    "Normal": ("normal",),
    "Curvature": ("curvature",),
}
"""The maps that each holds, in the order of its channels.

Roughness, metal and occlusion are apart, since FBX and OBJ cannot pick a channel. glTF's exporter packs them.
"""
_SOFTEST_CUT_OUT = 0.5
"""The share of what is not solid that may be half there, as the rims of cut-outs are."""


@dataclass(frozen=True, eq=False)
class MapImages:
    """Each map is either in an image or among the constants."""

    pixels: dict[str, Floats]
    """(size, size, 1, 3 or 4) linear values, for those of `IMAGES` that are needed."""
    hashes: dict[str, str]
    """Of each image."""
    constants: dict[str, tuple[float, ...]]
    emission_strength: float
    """What the emission is to be multiplied by, since an image holds no more than 1."""
    is_cut_out: bool
    """Whether alpha is best taken as all or nothing, which spares a game sorting the faces."""


def map_images(maps: Mapping[str, Floats]) -> MapImages:
    """From `MaterialMaps.maps`."""
    strength = max(float(maps["emission"].max()), 1)
    maps = {**maps, "emission": maps["emission"] / strength}
    constants = {name: tuple(values.tolist()) for name, values in maps.items() if values.ndim == 1}
    pixels = {}
    for image, names in IMAGES.items():
        if shape := next((maps[name].shape[:2] for name in names if name not in constants), None):
            parts = [maps[name] for name in names if name != "alpha" or name not in constants]
            channels = [channel for part in parts for channel in np.moveaxis(part, -1, 0)]
            channels *= 3 if image == "Transmission" else 1  # glTF's exporter then takes it as it is.
            pixels[image] = np.moveaxis(np.stack([np.broadcast_to(each, shape) for each in channels]), 0, -1)
    alpha = maps["alpha"]
    partial, clear = np.count_nonzero((alpha > HOLE) & (alpha < SOLID)), np.count_nonzero(alpha < SOLID)
    hashes = {name: fingerprint(np.moveaxis(values, -1, 0)) for name, values in pixels.items()}
    return MapImages(pixels, hashes, constants, strength, bool(partial < _SOFTEST_CUT_OUT * clear))
