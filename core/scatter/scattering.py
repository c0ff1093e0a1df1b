"""Scatter: throw darts at the ground that the rules allow, and keep the first that have room."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, concatenate_columns, planar, rows
from ..errors import InputError
from ..jobs import Job, finish
from ..limits import DEFAULT_LIMIT, check_size
from ..noise import uniform
from ..settings.scatter import ScatterSettings
from ..space.viewpoint import Viewpoint
from ..vectors import sphere_points, unit, width
from .darts import Darts, Thrower
from .habitat import Habitat, Surface
from .placements import Placements, orientations
from .spacing import clear_of, first_come

_BYTES_AN_ITEM = 300
_TRIAL_DARTS = 30_000
_FULL = 0.33
"""The share of the ground that footprints cover when they start to give way. Darts jam at 0.55."""
_NATURAL = {"CONIFERS": 0.3, "BROADLEAF": 0.3, "BUSHES": 0.012, "ROCKS": 0.008, "CUSTOM": 0.08}
"""The share of the best ground that the footprints of an automatic amount cover."""
_FEWEST, _MOST_AUTOMATIC = 30, 200_000
_LEAST_YIELD = 0.05
"""If fewer of a round's darts than this find room, the footprints shrink."""
_SMALLEST_LAND = 100
"""In metres. A terrain that is narrower is a model of a landscape."""


@dataclass(frozen=True, eq=False)
class Scattering:
    placements: Placements
    scale: float
    """The usual scale of an item."""
    room: float
    """The share of its footprint's radius that each has to itself: under 1 if too many were asked for."""


def scatter(
    surface: Surface,
    sizes: Floats,
    settings: ScatterSettings,
    earlier: Sequence[Placements] = (),
    viewpoint: Viewpoint | None = None,
    limit: float = DEFAULT_LIMIT,
) -> Placements:
    """Places for items whose radii and heights are the (variants, 2) `sizes`, in the surface's units."""
    obstacles = [(each.position, each.footprint) for each in earlier]
    return finish(scatter_job(surface, sizes, settings, obstacles, viewpoint, limit)).placements


def scatter_job(
    surface: Surface,
    sizes: Floats,
    settings: ScatterSettings,
    obstacles: Sequence[tuple[Floats, Floats]],
    viewpoint: Viewpoint | None,
    limit: float,
    metre: float = 1.0,
) -> Job[Scattering]:
    """`scatter`, as a job. Each obstacle is (n, 3) positions and (n,) radii. `metre` is in the same units."""
    if settings.amount == "COUNT":
        _check_count(settings.count, limit)
    scale = settings.scale or _usual_scale(surface, sizes, settings, metre)
    radii = (scale * np.asarray(sizes)[:, 0]).astype(np.float32)
    reach = scale * float(np.max(sizes)) * (1 + settings.variation)
    habitat = Habitat.of(surface, settings)
    yield 0.1
    habitat = habitat.seen_from(viewpoint, reach) if viewpoint else habitat
    thrower = Thrower(habitat, settings, radii, reach, viewpoint)
    footprints = radii * np.float32(settings.spacing)
    count, room, time = _plan(thrower, footprints)
    _check_count(count, limit)
    yield 0.2

    axes = 3 if surface.stands_outwards(settings) or settings.max_slope > np.radians(75) else 2
    kept, start = thrower.throw(0, 0), 0.0
    others, other_radii = concatenate_columns(obstacles) if obstacles else (kept.positions, kept.scales)
    while len(kept) < count:
        darts = thrower.throw(start, time)
        yield 0.3 + 0.6 * len(kept) / count
        before, thrown = len(kept), len(darts)
        if len(others):
            own = room * darts.scales * rows(footprints, darts.variants)
            is_clear = clear_of(darts.positions[:, :axes], own, planar(others[:, :axes]), room * other_radii)
            darts = darts.take(np.flatnonzero(is_clear))
        darts = Darts.joined([kept, darts]) if before else darts
        own = room * darts.scales * rows(footprints, darts.variants)
        kept = darts.take(np.flatnonzero(first_come(darts.positions[:, :axes], own, darts.times)))
        if thrown > 100 and len(kept) - before < _LEAST_YIELD * thrown:
            room *= 0.75
        wanted = 1.8 * (count - len(kept) + 10) / max(len(kept) - before, 1) * (time - start)
        start, time = time, time + min(wanted, time)
    yield 0.9
    kept = kept.take(np.sort(np.argpartition(kept.times, count - 1)[:count])) if count else kept
    rotations = _rotations(kept, habitat, settings, surface.stands_outwards(settings))
    own = kept.scales * rows(footprints, kept.variants)
    placements = Placements(kept.positions, rotations, scale * kept.scales, kept.variants, own, kept.ids)
    return Scattering(placements, scale, room)


def _check_count(count: int, limit: float) -> None:
    check_size(count * _BYTES_AN_ITEM, limit, f"{count:,} items", "lower Count or Density")


def _usual_scale(surface: Surface, sizes: Floats, settings: ScatterSettings, metre: float) -> float:
    """The user's own items keep their size. Plants and rocks shrink to suit a model."""
    across, tallest = width(surface.positions), float(np.max(sizes))
    if settings.preset == "CUSTOM":
        return 1.0
    if "metre" in surface.masks and across < _SMALLEST_LAND * metre:
        return float(surface.masks["metre"][0]) / metre * (6 if surface.is_rounded else 1)
    return 1.0 if across > 1.5 * tallest else across / (8 * tallest)


def _plan(thrower: Thrower, footprints: Floats) -> tuple[int, float, float]:
    """How many to place, the share of their radii that fits, and a time by which they should be placed.

    A trial tells how many darts stick. Darts whose areas sum to `a` times the ground's cover about
    a / (1 + 2a) of it.
    """
    settings, total = thrower.settings, float(thrower.rates.sum())
    trial = thrower.throw(0, _TRIAL_DARTS / total) if total else ()
    if not isinstance(trial, Darts) or not len(trial):
        where = " that the camera sees" * bool(thrower.viewpoint)
        raise InputError(
            f"The rules allow no ground{where}: widen them, flip faces that point down, or set Up to Normal"
        )
    sticking = total * len(trial) / _TRIAL_DARTS
    item_area = np.pi * float(np.mean((trial.scales * rows(footprints, trial.variants)) ** 2))
    weighted = thrower.habitat.areas * thrower.habitat.weights.mean(axis=1)
    allowed = float(weighted @ (thrower.ceilings / np.maximum(thrower.habitat.peaks, 1e-9)))
    if settings.amount == "AUTO":
        natural = np.pi * float(np.mean(thrower.radii**2)) * max(settings.spacing, 0.3) ** 2
        count = int(
            min(max(_NATURAL[settings.preset] * sticking / max(natural, item_area), 1), _MOST_AUTOMATIC)
        )
        count = max(count, min(_FEWEST, int(0.5 * _FULL * allowed / max(natural, item_area))))
    else:
        count = settings.count if settings.amount == "COUNT" else round(settings.density * allowed)

    ground = total**2 / float(thrower.rates @ thrower.ceilings)
    cover = count * item_area / ground
    room = min(1.0, np.sqrt(_FULL / cover)) if cover else 1.0
    return count, float(room), 1.04 * (count + 20) / sticking / (1 - 2 * min(cover, _FULL))


def _rotations(darts: Darts, habitat: Habitat, settings: ScatterSettings, stands_outwards: bool) -> Floats:
    turns, bearings, leans = uniform(settings.seed, 2, darts.ids, 3).T
    tilts = sphere_points(np.cos(np.float32(settings.lean) * leans), np.float32(2 * np.pi) * bearings)
    if align := 1.0 if stands_outwards else settings.align:
        tilts[:, 2] -= np.float32(align)
        tilts = unit(tilts + np.float32(align) * rows(habitat.normals, darts.triangles))
    return orientations(tilts, np.float32(settings.turn) * (2 * turns - 1))
