"""Particle systems (Reeves 1983): emitters, forces and collisions, baked or drawn as strands."""

from ..settings.particles import ParticleSettings, StrandSettings
from .bake import Bake, Moment
from .presets import particle_preset, strand_preset
from .simulation import simulate
from .stage import Body, Force, Stage
from .strands import Strands, grow_strands

__all__ = [
    "Bake",
    "Body",
    "Force",
    "Moment",
    "ParticleSettings",
    "Stage",
    "StrandSettings",
    "Strands",
    "grow_strands",
    "particle_preset",
    "simulate",
    "strand_preset",
]
