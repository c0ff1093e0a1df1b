"""The light of emissive surfaces.

A gathering ray that hits one takes its light, which suits those that are large, near or dim. The bright ones
are sampled as points too, like lamps. The power heuristic (Veach and Guibas 1995) shares the light between
the two ways, so that neither leaves spots.
"""

from operator import attrgetter

import numpy as np

from ...arrays import Floats, concatenate_columns, flags, rows
from ...jobs import Job
from ...space.bvh import morton_order
from ...vectors import dot, reciprocal, scaled
from ..lighting import Samples
from ..shadows import Shadows
from .lines import Hits
from .scatter import paint_at, patches, positions_on

_BRIGHT = 0.99
"""A radiance below this makes no more noise than the sky does."""
_CANDIDATES = 16_000
_FAINTEST = 1e-6
_EMISSION = attrgetter("emission")


class Glow:
    """The emissive surfaces among some shadows, for about so many `directions`. Both sides of a face glow."""

    def __init__(self, shadows: Shadows, directions: int) -> None:
        self._directions, self._density = directions, 0.0
        self._points: list[tuple[Floats, Floats, Floats]] = []
        if not (found := list(patches(shadows, attrgetter("is_emissive")))):
            return
        totals = np.array([each.area for each in found])
        counts = np.ceil(_CANDIDATES * np.sqrt(totals) / np.sqrt(totals).sum()).astype(int).clip(16)
        triangles, weights = concatenate_columns(
            each.scatter(each.areas, count) for each, count in zip(found, counts, strict=True)
        )
        areas = np.repeat(totals / counts, counts)
        positions = positions_on(shadows, triangles, weights) - shadows.origin
        colours = paint_at(shadows, _EMISSION, triangles, positions)
        order = morton_order(positions)
        powers = (areas * _brightness(colours)).take(order).cumsum()
        if powers[-1]:
            count = 2 * directions
            chosen = order.take(powers.searchsorted((np.arange(count) + 0.5) / count * powers[-1]))
            self._density = float(count / powers[-1])
            """The points on a unit of area, for a unit of brightness."""
            places = positions[chosen].astype(np.float32)
            self._points = list(zip(places, shadows.normals(triangles[chosen]), colours[chosen], strict=True))

    def at_hits(self, shadows: Shadows, hits: Hits, count: int) -> Floats | None:
        """(3, count) the rays' share of the radiance that each finds, or None if none finds any."""
        glows = np.zeros(len(hits.rays), bool)
        for casters, chosen, own in shadows.split(hits.triangles):
            if casters.glows:
                glows[chosen] = casters.is_emissive.take(casters.scenery.prototypes.of(own))
        if not len(chosen := np.flatnonzero(glows)):
            return None
        place = hits.triangles[chosen], rows(hits.positions, chosen)
        colours, radiance = paint_at(shadows, _EMISSION, *place), np.zeros((3, count), np.float32)
        shares = 1 - self._points_share(
            _brightness(colours), hits.distances[chosen] ** 2, hits.cosines[chosen]
        )
        # Only some of the rays that meet a veil stop at it.
        shares /= paint_at(shadows, attrgetter("opacity"), *place).mean(axis=1).clip(0.05, 1)
        radiance[:, hits.rays[chosen]] = scaled(colours, shares).T
        return radiance

    def from_points(self, shadows: Shadows, samples: Samples) -> Job[Floats]:
        """(3, n) the points' share of the light on some samples."""
        origins = np.asfortranarray(samples.ray_origins - shadows.origin, np.float32)
        starts, normals = (
            rows(origins, samples.origin_indices),
            np.asfortranarray(samples.normals, np.float32),
        )
        light = np.zeros((3, len(starts)), np.float32)
        for number, (position, normal, colour) in enumerate(self._points):
            yield number / len(self._points)
            offsets, brightness = position - starts, colour.max()
            inverses = reciprocal(squares := dot(offsets, offsets))
            cosines, facing = (each * np.sqrt(inverses) for each in (offsets @ normal, dot(offsets, normals)))
            weights = self._points_share(brightness, squares, cosines) * np.abs(cosines) * facing * inverses
            weights /= np.float32(np.pi * self._density)
            for side in 1, -1:
                if len(lit := np.flatnonzero((weights > _FAINTEST) & (cosines * side < 0))):
                    is_used = flags(own := samples.origin_indices.take(lit), len(origins))
                    lamp = shadows.origin + position + side * shadows.lift * normal
                    through = shadows.towards(origins.T.compress(is_used, axis=1), lamp)
                    through = through.take((is_used.cumsum() - 1).take(own), axis=1)
                    light[:, lit] += (colour / brightness)[:, None] * weights.take(lit) * through
        return light

    def _points_share(self, brightness: Floats, squares: Floats, cosines: Floats) -> Floats:
        """(n,) by how densely each way samples the surface, at (n,) squared distances from the receivers."""
        points, rays = (
            self._density * brightness * squares,
            np.abs(cosines) * (self._directions / (2 * np.pi)),
        )
        return np.square(points * reciprocal(np.hypot(points, rays)))


def _brightness(colours: Floats) -> Floats:
    brightest = colours.max(axis=1)
    return brightest * (brightest > _BRIGHT)
