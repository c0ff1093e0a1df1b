"""The plants and rocks of the presets, in metres, with their feet at the origin."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from ...arrays import Floats
from ...mesh import Mesh
from ...noise import Waves, uniform
from ..placements import Placements
from .boulders import boulder
from .growth import Dice
from .plants import birch, oak, shrub, spruce

_VARIANTS: dict[str, dict[str, Callable[[Dice], Mesh]]] = {
    "CONIFERS": {
        "Spruce": partial(spruce, height=20, girth=0.17, bare=0.08),
        "Old Spruce": partial(spruce, height=24, girth=0.15, bare=0.24),
        "Narrow Spruce": partial(spruce, height=21, girth=0.13, bare=0.12),
        "Broad Spruce": partial(spruce, height=17, girth=0.22, bare=0.06),
        "Young Spruce": partial(spruce, height=11, girth=0.22, bare=0.04),
    },
    "BROADLEAF": {
        "Oak": partial(oak, height=16, girth=0.45),
        "Tall Oak": partial(oak, height=20, girth=0.33),
        "Broad Oak": partial(oak, height=14, girth=0.55),
        "Young Oak": partial(oak, height=10, girth=0.38),
        "Birch": partial(birch, height=17),
    },
    "BUSHES": {
        "Shrub": partial(shrub, height=1.7, spread=0.9),
        "Tall Shrub": partial(shrub, height=2.6, spread=0.6),
        "Low Shrub": partial(shrub, height=1.1, spread=1.3),
        "Round Shrub": partial(shrub, height=1.5, spread=1.1),
    },
    "ROCKS": {
        "Boulder": partial(boulder, radii=(0.6, 0.5, 0.45)),
        "Slab": partial(boulder, radii=(0.8, 0.55, 0.25)),
        "Block": partial(boulder, radii=(0.55, 0.45, 0.55)),
        "Long Rock": partial(boulder, radii=(0.85, 0.4, 0.38)),
        "Stone": partial(boulder, radii=(0.35, 0.3, 0.22)),
    },
}
_STAND = 60
"""The width of a patch of one shade, in footprints."""


@cache
def variants_of(preset: str) -> dict[str, Mesh]:
    """Each of a preset's items by name. They have the vertex colours `colour`, and plants a mask `leaf`."""
    return {name: grow(Dice(seed)) for seed, (name, grow) in enumerate(_VARIANTS[preset].items())}


def tints(preset: str, placements: Placements, tint: tuple[float, ...]) -> Floats:
    """(n, 4) a factor on each one's colours: a shade of its own, times one that its neighbours share."""
    across = np.float32(_STAND * placements.footprint[:1000].mean()) if len(placements) else 1
    shared = Waves.of(7, 8, 2.0, 0.5).values(placements.position / (across or 1))
    lighter, yellower = (2 * uniform(0, 3, placements.id, 2) - 1).T
    yellower = (yellower + 0.5 * shared) * np.float32(0.2 if preset == "ROCKS" else 1)
    shifts = np.array([[0.22, 0.22, 0.22, 0], [0.24, 0.08, -0.06, 0]], np.float32)
    return np.exp(np.stack([lighter, yellower], axis=1) @ shifts) * np.array([*tint, 1], np.float32)
