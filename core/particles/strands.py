"""Strands, each of which is the whole path of one particle (Reeves 1983)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats, Ints, indices, offsets, rows
from ..colours import ramp
from ..errors import InputError
from ..jobs import Job, finish, portion
from ..limits import DEFAULT_LIMIT, check_size
from ..noise import uniform
from ..settings.particles import ParticleSettings, StrandSettings
from ..vectors import length, reciprocal, scaled
from .bake import Bake
from .clumps import clump_guides
from .coat import Coat
from .emitters import Sites
from .meadow import patchiness, sow
from .simulation import World, simulate_job
from .stage import Stage
from .substrate import Substrate, at_sites

_POINT_BYTES = 32
_DETOUR = 3
"""A streamline may be this many times as long as its domain."""
_GRASS_SHADES = (0.65, 0.7, 0.6, 1), (1.15, 1.25, 0.9, 1), (1.6, 1.55, 1.2, 1)
_FUR_SHADES = (0.8, 0.8, 0.8, 1), (1.1, 1.1, 1.1, 1), (1.25, 1.25, 1.25, 1)
"""Factors on the surface's colour from root to tip. Strands shade each other, so most are over 1."""


@dataclass(frozen=True, eq=False)
class Strands:
    """Polylines with a width and a colour, end to end."""

    offsets: Ints
    """(strands + 1,) where each one's points start."""
    positions: Floats
    """(points, 3) in scene units."""
    radii: Floats
    """(points,) in scene units."""
    colours: Floats
    """(points, 4) linear RGBA."""
    roots: Sites | None = None
    """Where they stand on the emitter."""


def grow_strands(settings: StrandSettings, stage: Stage, limit: float = DEFAULT_LIMIT) -> Strands:
    """Grass, fur, hair or streamlines from the stage's emitter. `limit` is the largest result, in bytes."""
    return finish(strands_job(settings, stage, limit))


def check_strands(settings: StrandSettings, limit: float) -> None:
    """Refuse settings whose strands could be over `limit` bytes."""
    points = settings.count * (settings.segments + 3) * (_DETOUR if settings.preset == "STREAMLINES" else 1)
    check_size(points * _POINT_BYTES, limit, "The strands", "lower Count or Segments")


def strands_job(
    settings: StrandSettings, stage: Stage, limit: float, substrate: Substrate | None = None
) -> Job[Strands]:
    """`grow_strands`, as a job."""
    check_strands(settings, limit)
    if settings.preset == "STREAMLINES":
        return _streamlines(settings, stage)
    return _hair(settings, stage, substrate or Substrate())


def _hair(settings: StrandSettings, stage: Stage, substrate: Substrate) -> Job[Strands]:
    """Find the roots, fly a particle from each, and cut its path to length."""
    flight, count = _flight(settings), settings.segments + 1
    lengths, shades = (1 - settings.variation * uniform(settings.seed, 11, indices(settings.count), 2)).T
    colliders, widths = [*stage.colliders, *[stage.emitter] * settings.drape], np.ones_like(lengths)
    trims = np.ones_like(lengths)
    if settings.is_grass:
        roots, widening = sow(stage.emitter, settings, substrate)
        widths *= widening
    else:
        coat = Coat(stage.emitter, settings)
        roots, trims = yield from portion(coat.roots_job(flight), 0, 0.3)
        if settings.comb:
            stage, flight = replace(stage, emitter=coat.combed()), replace(flight, aim="NORMAL")
    if substrate.lengths is not None:
        painted = at_sites(substrate.lengths, roots).clip(0, 1)
        trims, widths = trims * painted, widths * np.sqrt(painted)

    stage = replace(stage, colliders=colliders, gravity=(0, 0, -1), frame_rate=settings.segments)
    bake = yield from portion(simulate_job(flight, stage, np.inf, roots), 0.3, 0.7)
    paths = bake.position[bake.rows :].reshape(count, -1, 3)  # All are born together, and die together.
    from_root, tints = paths - paths[0], shades[:, None]
    if settings.is_grass:
        heights, breadths, patches = patchiness(paths[0], settings)
        lengths, widths, tints = lengths * heights, widths * breadths, tints * patches
    if colliders:
        from_root = _cut(from_root, lengths * trims)
    else:
        flown = length(np.diff(from_root, axis=0)).sum(axis=0)
        from_root *= (settings.length * lengths * trims * reciprocal(flown))[:, None]
    paths = paths[0] + from_root
    yield 0.8
    along = np.linspace(0, 1, count, dtype=np.float32)
    if settings.clumping and settings.clump_size:
        guides = clump_guides(paths[0], from_root[1], settings.clump_size)
        paths += (paths.take(guides, axis=1) - paths) * (settings.clumping * along[:, None] * trims)[
            ..., None
        ]
    yield 0.9
    stops: Any = settings.colours
    if settings.match_surface and substrate.colours:
        stops, tints = _GRASS_SHADES if settings.is_grass else _FUR_SHADES, tints * substrate.colours(roots)
    factors = np.ones((settings.count, 1, 4), np.float32)
    factors[:, 0, :3] = tints
    radii = np.outer(widths, settings.width / 2 * (1 - settings.taper * along**2))
    return Strands(
        count * indices(settings.count + 1),
        paths.transpose(1, 0, 2).reshape(-1, 3),
        radii.ravel(),
        np.minimum(ramp(stops, along) * factors, 1).reshape(-1, 4),
        roots,
    )


def _flight(settings: StrandSettings) -> ParticleSettings:
    """Each strand's particle flies for a second, at about a length a second, while it droops under drag."""
    size = settings.length
    return ParticleSettings(
        **{
            name: getattr(settings, name)
            for name in ("count", "density", "density_range", "aim", "spread", "seed")
        },
        frame_end=1,
        lifetime=settings.segments,
        variation=0,
        speed=size,
        drag=settings.droop,
        gravity=settings.droop * size,
        wind=tuple(size * part for part in settings.wind),
        turbulence=size * settings.turbulence * (1 + settings.droop),
        eddy_size=2 * size,
        bounce=0,
        friction=0,
    )


def _cut(paths: Floats, fractions: Floats) -> Floats:
    """The first part of each (points, strands, 3) path. Scaling one that drapes would sink it."""
    places = np.arange(len(paths), dtype=np.float32)[:, None] * fractions
    before = np.minimum(places.astype(np.intp), len(paths) - 2)
    a, b = (paths[at, indices(len(fractions))] for at in (before, before + 1))
    return a + scaled(b - a, places - before)


def _streamlines(settings: StrandSettings, stage: Stage) -> Job[Strands]:
    flight = ParticleSettings(
        count=settings.count,
        seed=settings.seed,
        wind=settings.wind,
        frame_end=1,
        lifetime=_DETOUR * settings.segments,
        variation=0,
        emit_from="UPSTREAM",
        motion="CARRIED",
        bounce=0,
        friction=0,
        substeps=2,
    )
    world = World(flight, stage)
    speed = float(length(world.emit(None).velocity).mean())
    if not (speed and world.domain):
        raise InputError("Nothing flows: set Wind, add a force field, or choose a Velocity Grid")
    domain_length = float(world.domain.sides.max())
    flight = replace(flight, turbulence=speed * settings.turbulence, eddy_size=domain_length / 4)
    stage = replace(stage, frame_rate=settings.segments * speed / domain_length)
    bake: Bake = yield from simulate_job(flight, stage, np.inf)
    order = bake.rows + np.argsort(bake.id[bake.rows :], kind="stable")
    counts = np.bincount(bake.id[bake.rows :])
    starts = offsets(counts)
    along = (indices(len(order)) - np.repeat(starts[:-1], counts)) / np.repeat(counts - 1, counts)
    colours = ramp(settings.colours, np.interp(length(rows(bake.velocity, order)), bake.speed_range, (0, 1)))
    return Strands(
        starts, rows(bake.position, order), settings.width / 2 * (1 - settings.taper * along**2), colours
    )
