"""Fractal terrain: growing it, eroding it, and turning it into a mesh."""

from ..settings.terrain import ErosionSettings, SketchSettings, TerrainSettings
from .heightfield import Heightfield
from .land import grow_terrain
from .sketch import terrain_from_mesh

__all__ = [
    "ErosionSettings",
    "Heightfield",
    "SketchSettings",
    "TerrainSettings",
    "grow_terrain",
    "terrain_from_mesh",
]
