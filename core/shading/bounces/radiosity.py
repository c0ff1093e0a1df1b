"""The light that leaves every surface of a scene, solved once for all the objects that are baked in it.

It is held at sites: the places where rays from the scene's surfaces land, which therefore crowd where they
matter. Each site's own rays are traced once, and linked to the sites nearest their hits. A bounce is then
only a weighted sum along those links, and so is the final gather at a mesh's samples.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

import numpy as np

from ...arrays import Array, Floats, Ints, concatenate_columns, indices, rows
from ...hashing import fingerprint
from ...jobs import Job, nth, portion
from ...settings.shading import LightSettings
from ...vectors import dot
from ..casters import linking_of
from ..lighting import Lighting, Samples
from ..lights import Light
from ..memo import MEMO
from ..shadows import Shadows
from ..sky import World
from .gathering import Gather, gather
from .glow import Glow
from .lines import Bundle, Skylight, hemisphere, radiance_along, trace
from .scatter import paint_at, samples_at, seeds
from .sites import Curve, Sites, Spots

_FEWEST_SITES, _MOST_SITES = 6000, 40_000
_MOST_LINKED = np.iinfo(np.uint16).max
_SEED_LINES = 8
_SITE_LINES = 24
_SETS = 8
"""Neighbouring sites look along different sets of lines, so that their errors cancel."""
_VAST = 2_000_000
"""With more triangles than this each line is slow, so the sites are few and share one set."""
_BACKING = 2e-4
"""How far a site is moved back along the ray that found it, as a share of the way."""
_SOFT_SAMPLES = 8
_LEAST_SLANT = 0.8
"""A surface is a wall to a site if the cosine between their normals is less than this."""


@dataclass(frozen=True, eq=False)
class Radiosity:
    """All of the solution that does not depend on the lamps."""

    key: str
    sites: Sites
    glow: Glow
    samples: Samples
    triangles: Ints
    """(sites,) the one that each is on."""
    albedo: Floats
    """(3, sites)"""
    gathers: Sequence[Gather]
    """Of every so many sites, starting from each in turn."""
    glowing: Floats
    """(3, sites) the light from the points of the glow."""

    @property
    def nbytes(self) -> int:
        """About the memory that it holds."""
        return 3 * sum(each.nbytes for each in self.gathers)

    def radiance(
        self, lights: Sequence[Light], shadows_of: Callable[[Light], Shadows], bounces: int
    ) -> Job[Floats]:
        """(sites + 1, 4) as `Gather.light` takes it, for light that has bounced up to so many times."""
        direct = self.glowing
        for number, light in enumerate(lights):
            shadows = shadows_of(light)
            job = MEMO.get(partial(self._direct, light, shadows), self.key, light, shadows.key)
            direct = direct + (yield from nth(job, number, len(lights)))
        radiance = np.zeros((len(self.sites) + 1, 4), np.float32)
        radiance[:, 3] = 1
        arriving = np.empty_like(direct)
        for bounce in range(bounces):
            for number, each in enumerate(self.gathers):
                arriving[:, number :: len(self.gathers)] = each.light(radiance) if bounce else each.steady
            radiance[:-1, :3] = (self.albedo * (direct + self.sites.blurred(arriving))).T
            yield 1.0
        return radiance

    def _direct(self, light: Light, shadows: Shadows) -> Job[Floats]:
        """(3, sites) from one lamp."""
        lighting = Lighting(self.samples, shadows.origin, LightSettings(samples=_SOFT_SAMPLES))
        diffuse = (yield from lighting.direct([light], lambda _: shadows, None)).diffuse.T
        for casters, chosen, own in shadows.split(self.triangles):
            prototypes = casters.scenery.prototypes
            is_lit = [light.receivers not in linking_of(model).unlit_by for model in prototypes.models]
            diffuse[:, chosen] *= np.take(is_lit, prototypes.owner_models.take(prototypes.owners_of(own)))
        return diffuse


def solve(shadows: Shadows, world: World, settings: LightSettings) -> Job[Radiosity]:
    """For the shadows of diffuse rays."""
    depends_on = shadows.key, world, settings.samples, settings.occlusion_distance
    return MEMO.get(lambda: _solve(fingerprint(depends_on), shadows, world, settings), *depends_on)


def _solve(key: str, shadows: Shadows, world: World, settings: LightSettings) -> Job[Radiosity]:
    is_vast, reach = shadows.starts[-1] > _VAST, settings.occlusion_distance or np.inf
    count = _FEWEST_SITES if is_vast else int(np.clip(shadows.starts[-1] / 2, _FEWEST_SITES, _MOST_SITES))
    triangles, *found = yield from portion(_find_sites(shadows, count), 0, 0.2)
    glow = Glow(shadows, settings.samples)
    curve, spots = Curve(found[0]), Spots(*found)
    order = np.argsort(curve.places(spots), kind="stable")
    triangles, spots = triangles.take(order), spots.subset(order)
    positions, normals, _ = spots
    samples = samples_at(positions + shadows.origin, normals)

    sets = 1 if is_vast or len(order) < _SETS * _SITE_LINES else _SETS
    lines, radiances = hemisphere(sets * _SITE_LINES), radiance_along(world, sets * _SITE_LINES)
    traced, guards = [], np.empty((len(order), 4), np.float32)
    for number, own in enumerate(shares := [slice(first, None, sets) for first in range(sets)]):
        traced.append(bundles := list[Bundle]())
        for bundle in trace(shadows, samples_at(samples.positions[own], normals[own]), lines[own], reach):
            bundles.append(bundle)
            yield 0.2 + 0.5 * (number + len(bundles) / _SITE_LINES) / sets
        guards[own] = _guards(bundles, normals[own], shadows.lift)
    sites, gathers = Sites(curve, spots, guards), []
    for bundles, own in zip(traced, shares, strict=True):
        dome = Skylight(world, normals[own]), radiances[own]
        job = gather(bundles, lines[own], normals[own], dome, (shadows, sites, glow))
        gathers.append((yield from portion(job, 0.7, 0.7)))
    glowing = yield from portion(glow.from_points(shadows, samples), 0.7, 1)
    albedo = paint_at(shadows, attrgetter("albedo"), triangles, positions).T.clip(0, 1)
    return Radiosity(key, sites, glow, samples, triangles, albedo, gathers, glowing)


def _find_sites(shadows: Shadows, count: int) -> Job[list[Array]]:
    """About so many (n,) triangles and the columns of their `Spots`, where rays land and land again."""
    triangles, starts = seeds(shadows, count // 5)
    if not len(triangles):  # A site that faces no way keeps every table from being empty.
        return [indices(1), *np.zeros((2, 1, 3), np.float32), np.zeros(1, bool)]
    found: list[Sequence[Array]] = [
        (triangles, starts.positions - shadows.origin, starts.normals, np.zeros(len(triangles), bool))
    ]
    lines = hemisphere(2 * _SEED_LINES)
    for generation, share in enumerate((0.55, 0.25)):
        landed, own = [], lines[generation::2]
        for number, bundle in enumerate(trace(shadows, starts, own) if len(starts.normals) else ()):
            yield (generation + number / _SEED_LINES) / 2
            hits = bundle.hits
            back = np.outer(np.sign(bundle.cosines[hits.rays]) * hits.distances * _BACKING, own[number])
            positions = hits.positions - back + shadows.lift * hits.normals
            landed.append((hits.triangles, positions, hits.normals, hits.cosines < 0))
        if landed:
            found.append(_thinned(concatenate_columns(landed), int(share * count)))
            _, positions, normals, _ = _thinned(found[-1], count // 4)
            starts = samples_at(positions + shadows.origin, normals)
    triangles, positions, normals, is_back = _thinned(
        concatenate_columns(found), min(2 * count, _MOST_LINKED)
    )
    return [triangles, positions.astype(np.float32), normals, is_back]


def _thinned(sites: Sequence[Array], count: int) -> list[Array]:
    """Up to so many of what `_find_sites` gives, evenly along a curve through them."""
    spots = Spots(*sites[1:])
    if len(spots.positions) <= count:
        return list(sites)
    order = np.argsort(Curve(spots.positions).places(spots), kind="stable")
    return [rows(each, order[np.linspace(0, len(order) - 1, count).astype(int)]) for each in sites]


def _guards(bundles: Sequence[Bundle], normals: Floats, lift: float) -> Floats:
    """(n, 4) the plane of the nearest wall that the rays of each of some sites hit, or zero."""
    guards, nearest = np.zeros((len(normals), 4), np.float32), np.full(len(normals), np.inf, np.float32)
    for hits in (bundle.hits for bundle in bundles):
        is_wall = np.abs(dot(hits.normals, rows(normals, hits.rays))) < _LEAST_SLANT
        nearer = np.flatnonzero(is_wall & (hits.distances < nearest.take(hits.rays)))
        sites, sides = hits.rays.take(nearer), rows(hits.normals, nearer)
        nearest[sites] = hits.distances.take(nearer)
        guards[sites] = np.column_stack([sides, lift - dot(sides, rows(hits.positions, nearer))])
    return guards
