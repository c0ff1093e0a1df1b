"""Placing many items on a surface, and growing plants and rocks to place."""

from ..settings.scatter import ScatterSettings, scatter_preset
from .habitat import Surface
from .placements import Placements
from .scattering import scatter
from .species import variants_of

__all__ = ["Placements", "ScatterSettings", "Surface", "scatter", "scatter_preset", "variants_of"]
