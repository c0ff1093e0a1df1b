"""Many meshes together, as a camera sees them: clipping, intersections and the rasteriser."""

from .raster import ZBuffer, rasterise
from .scenery import Model, Scenery
from .view import View

__all__ = ["Model", "Scenery", "View", "ZBuffer", "rasterise"]
