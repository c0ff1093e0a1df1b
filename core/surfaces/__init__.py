"""Curves and curved surfaces."""

from . import bezier, splines
from .npatch import npatch
from .npatch_settings import NPatchSettings
from .patches.cages import cage_from_nets, nets_of, preset_cage, revolve
from .patches.tessellation import SurfaceSettings, patch_surface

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
