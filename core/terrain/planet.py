"""Planets: continents with shelves, plains and belts of mountains, on a ball grown from an icosahedron."""

from functools import partial

import numpy as np

from ..arrays import Floats, smoothstep
from ..jobs import Job
from ..mesh import Mesh
from ..noise import Waves
from ..settings.terrain import ErosionSettings, TerrainSettings
from ..vectors import length, unit
from .sketch import sketch_job

_OCEAN = 0.62
"""The share of the surface that is under a sea level of 0."""
_HIGHEST = 0.022
"""In radii. The Earth's are a fifteenth of that, and could not be seen."""


def planet_job(settings: TerrainSettings, limit: float) -> Job[Mesh]:
    """A ball with about as many points as a square of the same levels."""
    shared = {
        d.name: getattr(settings, d.name) for d in ErosionSettings.describe() if hasattr(settings, d.name)
    }
    shared |= {
        "levels": max(settings.levels - 2, 0),
        "relief": 1.0,
        "roughness": min(settings.roughness + 0.2, 1),
        "sea": "ON" if settings.has_sea else "OFF",
    }
    ball, shaping = _icosahedron(settings.size / 2), partial(_continents, settings)
    return sketch_job(ball, ErosionSettings(**shared), limit, shaping=shaping)


def _continents(settings: TerrainSettings, points: Floats, fractal: Floats) -> Floats:
    """How far to raise each of (n, 3) points on the ball. The (n,) fractal roughens the coasts."""
    places, fractal = unit(points), (fractal - fractal.mean()) / np.float32(fractal.std() or 1)
    swirl = Waves.of(settings.seed, 12, 1.5, 1.0)
    places = places + 0.03 * swirl.gradients(0.8 * places)[:, [1, 2, 0]]
    crust = Waves.of(settings.seed + 1, 32, 2.5, 1.1).values(0.9 * places) + 0.6 * fractal
    crust -= 0.8 * places @ (3 * crust @ places / len(crust))  # Or one side could be all ocean.
    inland = (crust - np.float32(np.quantile(crust, _OCEAN))) / np.float32(crust.std() or 1)

    # Mountains stand along the borders between plates, which are a contour of other noise.
    plates = Waves.of(settings.seed + 2, 16, 2.0, 1.0).values(0.8 * places) + 0.25 * fractal
    belts = smoothstep(np.abs(plates), 0.6, -0.15) * smoothstep(inland, -0.15, 0.45)
    sea_bed = -0.5 * smoothstep(inland, -0.15, -0.6)
    return np.float32(_HIGHEST * settings.relief * settings.size / 2) * (
        0.16 * inland.clip(-1, 1.5) + sea_bed + 0.85 * belts
    ) - (length(points) - np.float32(settings.size / 2))


def _icosahedron(radius: float) -> Mesh:
    turns = 2 * np.pi * np.arange(10) / 10
    belt = np.stack([2 * np.cos(turns), 2 * np.sin(turns), (-1.0) ** np.arange(10)], axis=1) / np.sqrt(5)
    faces = [
        face for i in range(10) for face in ([i, (i + 1) % 10, (i + 2) % 10], [i, (i + 2) % 10, 10 + i % 2])
    ]
    return Mesh.from_faces(
        radius * np.array([*belt, (0, 0, 1), (0, 0, -1)]),
        [f[::-1] if n % 4 > 1 else f for n, f in enumerate(faces)],
    )
