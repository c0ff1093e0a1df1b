"""Where grass grows, and how it varies from place to place.

No count covers a landscape, so blades thin out with the square of their distance from the camera, and widen
in proportion to it. A ray from the camera then meets as much grass at any distance (Cook et al. 2007).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Flags, Floats, indices, rows, smoothstep
from ..colours import ramp
from ..errors import InputError
from ..noise import Waves, uniform
from ..scatter.habitat import Habitat, Surface
from ..settings.particles import StrandSettings
from ..settings.scatter import ScatterSettings
from ..space import Camera
from ..space.area_sampling import AreaDistribution
from ..space.quartering import Quartering, longest_sides
from ..space.viewpoint import Viewpoint
from ..terrain.cover import ATTRIBUTES
from ..vectors import cross, length
from .emitters import Sites, site_density
from .stage import Body
from .substrate import Substrate

_LEAF_AREA = 4.0
"""In a full sward, the blades' length times their width, summed over a unit of ground."""
_FERTILITY = {"grass": 1.0, "forest": 0.75, "mud": 0.7}
_GENTLE = 0.42, 0.3
"""The values of a terrain's slope between which grass takes hold."""
_OUT_OF_FRAME = 0.04
"""The density there, as a share of that in the frame."""
_NEAR, _FAR = 5, 300
"""In lengths of a blade: the least radius of full density, and the distance at which grass fades out."""
_WIDEST = 0.3
"""A distant blade's width, as a share of its length."""
_LUSH_TO_DRY = (0.6, 0.8, 0.55), (0.9, 1.0, 0.8), (1.1, 1.05, 1.0), (2.0, 1.4, 1.7)
_STALKS = 0.04
"""The share of blades that have gone to seed, and stand above the rest."""


def full_count(area: float, settings: StrandSettings) -> float:
    """How many blades hide this much ground."""
    return _LEAF_AREA * area / max(settings.length * settings.width, 1e-30)


def sow(body: Body, settings: StrandSettings, substrate: Substrate) -> tuple[Sites, Floats | float]:
    """The roots, and (blades,) factors on their widths that make up for thinning."""
    habitat = _habitat(body, settings, substrate)
    if not settings.near_camera:
        return _sample(habitat, habitat.weights, settings), 1.0
    attention = _Attention.on(habitat, substrate.cameras, settings.length)
    habitat = habitat.take(np.flatnonzero(attention.reaches(*habitat.balls)))
    whole = np.stack(habitat.corners, axis=1)
    tree = Quartering.of(whole, attention.varies_over)
    owners, blends = tree.roots.take(tree.leaves), rows(tree.weights, tree.leaves)
    corners = blends @ whole[owners]
    a, b, c = corners.transpose(1, 0, 2)
    pieces = replace(
        habitat.take(owners),
        weights=(blends @ habitat.weights[owners, :, None])[..., 0],
        areas=length(cross(b - a, c - a)) / 2,
    )
    distances, shares = attention.at((a + b + c) / 3, longest_sides(corners) / 2)
    wanted = full_count(1, settings) * pieces.areas * pieces.weights.mean(axis=1)
    radius = _full_radius(distances, wanted * shares, settings.count, attention.near)
    densities = shares * _thinning(distances, radius)
    sites = _sample(replace(pieces, keys=indices(len(owners))), pieces.weights * densities[:, None], settings)
    chosen = sites.triangles[:, 0]
    fullness = densities.take(chosen) * (settings.count / float(wanted @ densities))
    widest = max(_WIDEST * settings.length / max(settings.width, 1e-30), 1)
    roots = Sites(pieces.keys.take(chosen)[:, None], sites.weights @ blends[chosen])
    return roots, np.clip(fullness**-0.5, 1, widest).astype(np.float32)


def _habitat(body: Body, settings: StrandSettings, substrate: Substrate) -> Habitat:
    """A Density of the user's takes the place of the land's own rules."""
    masks, density = substrate.masks if body.density is None else {}, site_density(body, settings)
    if ATTRIBUTES["grass"] in masks:
        fertility = sum(masks[ATTRIBUTES[layer]] * np.float32(part) for layer, part in _FERTILITY.items())
        if np.max(fertility) < 0.6:  # A desert has only its sand to offer.
            fertility = fertility + masks[ATTRIBUTES["sand"]]
        corners = np.take(fertility, body.triangles.T)
        density = (smoothstep(corners, 0.5, 0.9) * (corners.min(axis=0) > 0.35)).T
    if "slope" in masks:
        density = density * smoothstep(masks["slope"].take(body.triangles), *_GENTLE)
    surface = Surface(body.at(0).astype(np.float32), body.triangles, masks, density)
    habitat = Habitat.of(surface, ScatterSettings(habitat="DRY", max_slope=np.pi, up="NORMAL"))
    if habitat.areas.sum() > 0:
        return habitat
    if body.density is not None:
        raise InputError(f"'{settings.density}' leaves the emitter no area: paint it, or widen Density Range")
    raise InputError(
        "It is all water, rock or snow: choose a Density to say where grass grows"
        if "slope" in masks
        else "The emitter has no area: give it faces"
    )


def _sample(habitat: Habitat, density: Floats, settings: StrandSettings) -> Sites:
    ids, distribution = indices(settings.count), AreaDistribution(habitat.areas.astype(float), density)
    chosen, weights = distribution.sample(uniform(settings.seed, 0, ids), uniform(settings.seed, 1, ids, 4))
    return Sites(habitat.keys.take(chosen)[:, None], weights[:, None])


@dataclass(frozen=True)
class _Attention:
    """How much each place is looked at."""

    viewpoint: Viewpoint
    has_frame: bool
    near: float
    far: float

    @classmethod
    def on(cls, habitat: Habitat, cameras: Sequence[Camera], blade: float) -> "_Attention":
        """With no camera, it is that of someone who stands on the grass nearest to its middle."""
        centres, radii = habitat.balls
        if not (has_frame := bool(cameras)):
            middle = np.average(centres, axis=0, weights=habitat.areas)
            gaps = length(centres - middle.astype(np.float32))
            spot = middle if (gaps < radii).any() else centres[gaps.argmin()]
            cameras = [Camera.looking_at(spot, spot + np.array([0, 1, 0]))]
        viewpoint, blade = Viewpoint(cameras), max(blade, 1e-4 * float(radii.max()), 1e-6)
        gaps = viewpoint.distances(centres) - radii
        is_seen = has_frame & (viewpoint.weights(centres, blade, radii) > 0)
        nearest = float((gaps[is_seen] if is_seen.any() else gaps).min())
        if cameras[0].is_orthographic:  # It sees all of its frame equally well.
            return cls(viewpoint, has_frame, *[float(gaps.max() + 2 * radii.max())] * 2)
        return cls(viewpoint, has_frame, _NEAR * blade, max(_FAR * blade, 3 * nearest))

    def reaches(self, centres: Floats, radii: Floats) -> Flags:
        return self.viewpoint.distances(centres) - radii < 2 * self.far

    def varies_over(self, corners: Floats) -> Flags:
        """(n,) for triangles with (n, 3, 3) corners."""
        centres, sides = corners.mean(axis=1), longest_sides(corners)
        if self.viewpoint.cameras[0].is_orthographic:
            return (sides > 0.2 / self.viewpoint.cameras[0].projection[0, 0]) & (
                self.viewpoint.weights(centres, sides) > 0
            )
        is_large = sides > np.maximum(self.viewpoint.distances(centres), self.near) / 6
        return is_large & self.reaches(centres, sides)

    def at(self, points: Floats, radii: Floats) -> tuple[Floats, Floats]:
        """The (n,) distances of balls, and their (n,) shares of the density that goes with that distance."""
        distances = self.viewpoint.distances(points)
        shares = np.maximum(smoothstep(distances, 2 * self.far, 0.6 * self.far), np.float32(1e-9))
        if self.has_frame:
            shares *= np.maximum(self.viewpoint.weights(points, radii + self.near / _NEAR), _OUT_OF_FRAME)
        return np.maximum(distances, np.float32(self.near)), shares


def _thinning(distances: Floats, radius: float) -> Floats:
    return np.minimum(np.float32(radius) / distances, 1) ** 2


def _full_radius(distances: Floats, wanted: Floats, count: int, least: float) -> float:
    """How far out a count can give (n,) places the blades that they want, by bisection."""
    low, high = least, float(distances.max())
    for _ in range(12):
        radius = (low * high) ** 0.5
        low, high = (radius, high) if wanted @ _thinning(distances, radius) < count else (low, radius)
    return low


def patchiness(roots: Floats, settings: StrandSettings) -> tuple[Floats, ...]:
    """(blades,) factors on their heights and widths, up to 1, and (blades, 3) on their colours.

    Tussocks stand in shorter turf, dry patches lie among lush ones, and a few stalks have gone to seed.
    """
    places = roots / np.float32(max(settings.length, 1e-9))
    tussocks = Waves.of(settings.seed + 1, 10, 3.0, 0.3).values(places / 7)
    drought = Waves.of(settings.seed + 2, 12, 4.5, 0.35).values(places / 45)
    own, age = uniform(settings.seed, 12, indices(len(roots)), 2).T
    is_stalk = age < _STALKS * (1 + 0.7 * drought)
    heights = np.where(is_stalk, 1, 0.42 + 0.45 * smoothstep(tussocks, -1, 1.6))
    dryness = np.where(is_stalk, 1, 0.2 + 0.15 * drought - 0.06 * tussocks + 0.55 * own**2)
    strength = np.float32(min(2 * settings.variation, 1))
    factors = heights, np.where(is_stalk, 0.55, 1), ramp(_LUSH_TO_DRY, dryness)
    return tuple(1 + strength * (each.astype(np.float32) - 1) for each in factors)
