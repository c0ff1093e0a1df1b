"""The kinds of land. Each shapes the fractal point by point, so tiles and levels still agree."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..settings.terrain import TerrainSettings

_SLIP_FACE = np.tan(np.radians(33))
_LEE = 0.22
"""The fraction of a dune's length that its slip face takes."""
_DUNES_HEIGHT = 0.03
_CREST_LOSS = 1.6  # the fractal takes this much of the height, so the crests stand closer to stay as steep


@dataclass(frozen=True)
class Landform:
    """One preset's shaping of the fractal, and its weather."""

    shape: Callable[[Floats, TerrainSettings], Floats]
    """From the (side, side) fractal to heights of about 0 to 1."""
    height: float
    """As a fraction of the terrain's side."""
    falloff: float
    """The ratio of each level's displacement to that of the one before."""
    rain: float = 1.0
    """A factor on the strength of erosion."""
    firmness: float = 1.0
    """A factor on the angle of scree."""


def _smoothstep(values: Floats, low: float, high: float) -> Floats:
    t = ((values - np.float32(low)) / np.float32(high - low)).clip(0, 1)
    return t * t * (3 - 2 * t)


def _across(fractal: Floats) -> tuple[Floats, Floats]:
    """Each point's place on the tile, from -1 to 1."""
    steps = np.linspace(-1, 1, len(fractal), dtype=np.float32)
    return steps[None], steps[:, None]


def _mountains(fractal: Floats, settings: TerrainSettings) -> Floats:
    """Low ground is flattened, as if it had silted up. A tile on its own is highest in the middle."""
    raised = fractal * np.float32(0.8) + np.float32(0.55)
    if settings.tiling == "SINGLE":
        x, y = _across(fractal)
        raised += np.float32(1.5) * (1 - _smoothstep(np.sqrt(x * x + y * y), 0, 1.3)) - np.float32(0.6)
    return (raised + np.sqrt(raised * raised + np.float32(0.12))) * np.float32(0.36) - np.float32(0.05)


def _hills(fractal: Floats, settings: TerrainSettings) -> Floats:
    return fractal * np.float32(0.5) + np.float32(0.5)


def _island(fractal: Floats, settings: TerrainSettings) -> Floats:
    x, y = _across(fractal)
    land = 1 - _smoothstep(np.sqrt(x * x + y * y), -0.15, 1)
    return (
        land * (1 + fractal * np.float32(0.55))
        + fractal * np.sqrt(land) * np.float32(0.12)
        - np.float32(0.14)
    )


def _mesa(fractal: Floats, settings: TerrainSettings) -> Floats:
    """Two beds of hard rock, each over an apron of its own rubble."""
    fractal = fractal + np.float32(0.12)
    cliffs = 0.3 * _smoothstep(fractal, 0.05, 0.11) + 0.3 * _smoothstep(fractal, 0.26, 0.31)
    return (
        cliffs
        + 0.25 * _smoothstep(fractal, -0.3, 0.12)
        + 0.1 * _smoothstep(fractal, 0.1, 0.3)
        + 0.05 * fractal
    )


def _dunes(fractal: Floats, settings: TerrainSettings) -> Floats:
    """Saw teeth down the wind, which the fractal bends. A tile holds a whole number of them each way."""
    count = _LEE * _SLIP_FACE / _DUNES_HEIGHT / max(settings.relief, 0.05) * _CREST_LOSS
    east, north = (round(count * part) for part in (np.cos(settings.wind), np.sin(settings.wind)))
    x, y = (
        np.arange(len(fractal)) * waves % (len(fractal) - 1) / (len(fractal) - 1) for waves in (east, north)
    )
    phase = ((x[None] + y[:, None]).astype(np.float32) + np.float32(0.8) * fractal) % 1
    windward = phase / np.float32(1 - _LEE)
    profile = np.where(windward < 1, windward * windward * (2 - windward), (1 - phase) / np.float32(_LEE))
    return profile * (np.float32(0.72) + np.float32(0.2) * np.sin(5 * fractal)) + np.float32(0.3) * fractal


LANDFORMS = {
    "MOUNTAINS": Landform(_mountains, 0.2, 0.5),
    "HILLS": Landform(_hills, 0.1, 0.42, rain=0.3),
    "DUNES": Landform(_dunes, _DUNES_HEIGHT, 0.36, rain=0),
    "ISLAND": Landform(_island, 0.15, 0.52),
    "MESA": Landform(_mesa, 0.08, 0.47, rain=0.12, firmness=1.5),
}
