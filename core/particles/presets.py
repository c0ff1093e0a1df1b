"""The presets, drawn for an emitter two units across, and their scaling to any other."""

import math
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..settings.particles import ParticleSettings, StrandSettings
from .meadow import full_count

S = TypeVar("S", ParticleSettings, StrandSettings)


def _colours(*stops: tuple[float, ...]) -> dict[str, Any]:
    names = "first_colour", "middle_colour", "last_colour"
    return {name: (*stop, 1.0)[:4] for name, stop in zip(names, stops, strict=True)}


_BY_SPEED = _colours((0.01, 0.08, 0.7), (0.02, 0.65, 0.45), (1.0, 0.12, 0.01))

# `count` is for 250 frames, at 24 a second.
# fmt: off
_PARTICLES: dict[str, dict[str, Any]] = {
    "FOUNTAIN": dict(count=40_000, speed=10.0, lifetime=46.0, size=0.05, spread=0.12),
    "FIRE": dict(
        count=7_000, lifetime=28.0, speed=0.5, size=0.75, spread=0.8, variation=0.6,
        gravity=0.0, wind=(0.0, 0.0, 9.0), drag=1.6, turbulence=5.0, eddy_size=1.3, scatter=0.05,
        size_ramp=(0.5, 1.0, 0.25), brightness=4.0, friction=0.0, bounce=0.0,
        **_colours((1.0, 0.42, 0.08, 0.9), (1.0, 0.17, 0.012, 0.6), (0.8, 0.04, 0.0, 0.1)),
    ),
    "SMOKE": dict(
        count=6_000, lifetime=90.0, speed=0.8, size=0.45, spread=0.5, variation=0.5,
        gravity=0.0, wind=(0.25, 0.0, 2.8), drag=1.2, turbulence=1.3, eddy_size=2.2,
        size_ramp=(0.5, 1.5, 0.4), display="VOLUME", brightness=0.04, friction=0.0, bounce=0.0,
        **_colours(*[(0.45, 0.45, 0.47)] * 3),
    ),
    "CLOUD": dict(
        count=2_000, lifetime=120.0, speed=0.08, size=0.6, spread=math.pi, variation=0.7, emit_from="VOLUME",
        gravity=0.0, drag=1.0, turbulence=0.1, size_ramp=(0.2, 1.0, 0.2), display="VOLUME", brightness=0.45,
        **_colours(*[(0.98, 0.98, 0.98)] * 3),
    ),
    "SPARKS": dict(
        count=1_200, lifetime=32.0, speed=10.0, size=0.05, spread=0.9, variation=0.6, drag=0.6,
        bounce=0.5, spawn="TRAIL", spawn_count=48, spawn_lifetime=5.0, spawn_speed=0.1, spawn_size=0.7,
        size_ramp=(1.0, 0.8, 0.2), brightness=6.0,
        **_colours((1.0, 0.7, 0.3), (1.0, 0.3, 0.03), (0.5, 0.03, 0.0)),
    ),
    "SNOW": dict(
        count=4_000, lifetime=150.0, speed=0.0, size=0.03, variation=0.4,
        gravity=0.0, wind=(0.2, 0.0, -2.0), drag=3.0, turbulence=0.8, eddy_size=1.2,
        on_hit="STICK", size_ramp=(1.0, 1.0, 0.7), brightness=0.25, **_colours(*[(0.95, 0.97, 1.0)] * 3),
    ),
    "FLOW": dict(
        count=12_000, lifetime=150.0, size=0.035, variation=0.0, emit_from="UPSTREAM", motion="CARRIED",
        wind=(2.0, 0.0, 0.0), bounce=0.0, friction=0.0, size_ramp=(1.0, 1.0, 1.0), colour_by="SPEED",
        brightness=0.5, **_BY_SPEED,
    ),
    "WATERFALL": dict(
        count=6_000, lifetime=90.0, speed=0.8, size=0.11, spread=math.pi, bounce=0.2, friction=0.0,
        variation=0.15, drag=0.3, size_ramp=(0.6, 1.0, 0.8),
        **_colours((0.2, 0.5, 0.85), (0.45, 0.72, 0.95), (0.9, 0.96, 1.0)),
    ),
}
_STRANDS: dict[str, dict[str, Any]] = {
    "GRASS": {},
    "FUR": dict(
        count=160_000, length=0.11, width=0.0038, aim="NORMAL", spread=0.25, droop=0.15, turbulence=0.18,
        clumping=0.35, clump_size=0.035, variation=0.35, comb=0.65, fit_features=1.0,
        **_colours((0.1, 0.04, 0.012), (0.42, 0.19, 0.05), (0.75, 0.55, 0.3)),
    ),
    "HAIR": dict(
        count=12_000, length=1.6, width=0.006, taper=0.7, aim="NORMAL", spread=0.15, droop=9.0,
        turbulence=0.5, clumping=0.5, clump_size=0.16, variation=0.25, segments=14, drape=True,
        **_colours((0.03, 0.012, 0.005), (0.13, 0.045, 0.014), (0.26, 0.11, 0.035)),
    ),
    "STREAMLINES": dict(
        count=120, width=0.025, taper=0.0, turbulence=0.0, variation=0.0, segments=80, wind=(1.0, 0.0, 0.0),
        **_BY_SPEED,
    ),
}
# fmt: on
_REAL_GRASS = 0.45
"""The length in metres of a meadow's tallest stalks."""
_MOST_BLADES = 300_000
_THICK = 3
"""Grass that is seen from above needs this many times the blades that hide the ground at a slant."""

_DIMENSIONS = {
    **dict.fromkeys(("size", "scatter", "eddy_size"), (1, 0)),
    **dict.fromkeys(("speed", "spawn_speed"), (1, -1)),
    **dict.fromkeys(("wind", "turbulence", "gravity"), (1, -2)),
    **dict.fromkeys(("lifetime", "spawn_lifetime"), (0, 1)),
    "drag": (0, -1),
}
"""The powers of length and of time in each setting."""
_SLOWEST = 4
"""Under real gravity, a larger effect is a slower one. Past this factor, gravity is raised instead."""


def particle_preset(
    preset: str = "FOUNTAIN", across: float = 2.0, frame_rate: float = 24.0, **given: Any
) -> ParticleSettings:
    """A preset for an emitter this far across, with any settings that are given in place of its own."""
    reference = replace(ParticleSettings(preset=preset), **_PARTICLES[preset])
    scale = max(across / 2, _SLOWEST**-2) if reference.gravity else across / 2
    slowing = min(math.sqrt(scale), _SLOWEST) if reference.gravity else 1
    fitted = _scaled(reference, {name: scale**a * slowing**b for name, (a, b) in _DIMENSIONS.items()})
    fitted = _scaled(fitted, dict.fromkeys(("lifetime", "spawn_lifetime"), frame_rate / 24))
    frames = given.get("frame_end", reference.frame_end) - given.get("frame_start", reference.frame_start) + 1
    return replace(
        fitted, **{"count": round(reference.count * max(frames * 24 / frame_rate, 25) / 250), **given}
    )


def strand_preset(preset: str = "GRASS", across: float = 2.0, **given: Any) -> StrandSettings:
    """A preset of strands for an emitter this far across, with any given settings in place of its own."""
    reference = replace(StrandSettings(preset=preset), **_STRANDS[preset])
    fitted = _scaled(reference, dict.fromkeys(("length", "width", "clump_size"), across / 2))
    return replace(fitted, **given)


def meadow_preset(across: float, area: float, is_terrain: bool, metre: float = 1.0) -> StrandSettings:
    """Grass for ground of this width and area. It has its real size, unless the ground is too small for that.

    A terrain under 100 m is a model of a landscape, whose blades are short and broad enough to be seen.
    """
    real, fitting = _REAL_GRASS * metre, across / (220 if is_terrain else 8)
    grass = strand_preset("GRASS", 8 * min(real, fitting))
    if is_terrain and fitting < real:
        return replace(_scaled(grass, {"width": 5}), count=_MOST_BLADES)
    grass = _scaled(grass, {"width": float(np.interp(grass.length / real, (0.6, 1), (1, 0.6)))})
    wanted = full_count(area, grass)
    count = int(np.clip(round(_THICK * wanted, -3), grass.count, _MOST_BLADES))
    return replace(grass, count=count, near_camera=wanted > 1.5 * _MOST_BLADES)


def _scaled(settings: S, factors: dict[str, float]) -> S:
    def times(value: Any, factor: float) -> Any:
        return (
            tuple(times(x, factor) for x in value)
            if isinstance(value, tuple)
            else float(f"{value * factor:.3g}")
        )

    return replace(settings, **{name: times(getattr(settings, name), by) for name, by in factors.items()})
