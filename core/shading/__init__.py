"""Lights and shadows, baked into vertex colours or rendered with flat, Gouraud or Phong shading."""

from ..settings.shading import BakeSettings, RenderSettings
from .baking import bake_lighting
from .lights import Light
from .paints import Paint
from .picture import Picture
from .rendering import render
from .surroundings import Surroundings

__all__ = [
    "BakeSettings",
    "Light",
    "Paint",
    "Picture",
    "RenderSettings",
    "Surroundings",
    "bake_lighting",
    "render",
]
