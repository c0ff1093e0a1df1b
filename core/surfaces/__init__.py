"""Curves and curved surfaces."""

from ..settings.surfaces import NPatchSettings, SurfaceSettings
from . import bezier, splines
from .npatch import npatch
from .patches.cages import cage_from_nets, nets_of, preset_cage, revolve
from .patches.tessellation import patch_surface

__all__ = [
    "NPatchSettings",
    "SurfaceSettings",
    "bezier",
    "cage_from_nets",
    "nets_of",
    "npatch",
    "patch_surface",
    "preset_cage",
    "revolve",
    "splines",
]
