"""Rays from many samples along one set of directions, which spread evenly and so make no noise."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, blocks, rows, sum_by
from ...jobs import Job
from ...vectors import dot, reciprocal, sphere_points
from ..lighting import Samples
from ..lights import golden_lattice
from ..shadows import Shadows
from ..sky import Sky, World

HALVES = slice(0, None, 2), slice(1, None, 2)
"""Of a `hemisphere`. Each is evenly spread too."""


class Hits(NamedTuple):
    """Where some rays end on a surface."""

    rays: Ints
    """(hits,)"""
    triangles: Ints
    """(hits,)"""
    distances: Floats
    """(hits,)"""
    positions: Floats
    """(hits, 3) about the shadows' origin."""
    normals: Floats
    """(hits, 3) of the side that was hit."""
    cosines: Floats
    """(hits,) between that and the way back. It is negative for the back of a face."""


class Bundle(NamedTuple):
    """One ray from each sample along one line, on the side that the sample faces."""

    cosines: Floats
    """(n,) of each sample's normal with the line. It is negative for a ray that goes against the line."""
    through: Floats
    """(channels, n) the share of the world's light that gets to it."""
    hits: Hits


def hemisphere(count: int) -> Floats:
    """(count, 3) unit directions, evenly spread. With their opposites they cover the sphere."""
    heights, turns = golden_lattice(count).T
    return sphere_points(heights, 2 * np.pi * turns)


def trace(shadows: Shadows, samples: Samples, lines: Floats, reach: float = np.inf) -> Iterator[Bundle]:
    """A bundle for each of (count, 3) unit directions."""
    origins = np.ascontiguousarray((samples.ray_origins - shadows.origin).T, np.float32)
    normals = np.ascontiguousarray(samples.normals.T, np.float32)
    ahead = 2 * samples.origin_indices.astype(np.intp)
    for line in lines.astype(np.float32):
        cosines = line @ normals
        triangles, distances, through = shadows.first_hits(origins, line, ahead + (cosines < 0), reach)
        rays = np.flatnonzero(triangles >= 0)
        triangles, distances, ways = (
            rows(triangles, rays),
            rows(distances, rays),
            np.sign(rows(cosines, rays)),
        )
        positions = rows(origins.T, rows(samples.origin_indices, rays)).T + np.outer(line, distances * ways)
        fronts = shadows.normals(triangles)
        facing = -ways * (fronts @ line)
        sides = fronts.T * np.copysign(np.float32(1), facing)
        yield Bundle(cosines, through, Hits(rays, triangles, distances, positions.T, sides.T, facing))


@lru_cache(8)
def radiance_along(world: World, count: int) -> Floats:
    """(count, 3, 2) the RGB radiance of the dome round each line of the `hemisphere`, ahead and behind."""
    if not isinstance(world, Sky):
        return np.broadcast_to(np.array(world, np.float32)[:, None], (count, 3, 2))
    lines = hemisphere(count)
    labels = np.concatenate(
        [np.abs(world.axes[block] @ lines.T).argmax(axis=1) for block in blocks(len(world.axes), count // 16)]
    )
    is_turned = dot(world.axes, lines[labels]) < 0
    ends = np.concatenate([2 * labels + is_turned, 2 * labels + ~is_turned])
    powers = sum_by(ends, world.powers.reshape(-1, 3), 2 * count).reshape(count, 2, 3)
    return (powers.swapaxes(1, 2) * (count / (2 * np.pi))).astype(np.float32)


class Skylight:
    """Adds up the dome's light on samples with (n, 3) normals, a bundle at a time.

    The bundles only tell what share of it is hidden, so it is exact in the open.
    """

    def __init__(self, world: World, normals: Floats) -> None:
        self._open = (
            world.open_light(normals).T if isinstance(world, Sky) else np.array(world, np.float32)[:, None]
        )
        self._is_even = not isinstance(world, Sky)
        self._arriving = self._total = np.zeros((1, 1), np.float32)

    def add(self, bundle: Bundle, radiance: Floats) -> None:
        """With its line's (3, 2) of `radiance_along`."""
        weights = np.abs(bundle.cosines)[None]
        if not self._is_even:
            weights = weights * (radiance + 1e-12).take(bundle.cosines < 0, axis=1)
        self._arriving, self._total = self._arriving + weights * bundle.through, self._total + weights

    def light(self) -> Floats:
        """(3, n)"""
        return self._open * self._arriving * reciprocal(self._total)


def dome_light(
    shadows: Shadows, samples: Samples, world: World, count: int, chosen: slice, reach: float
) -> Job[Floats]:
    """(n, 3) what arrives straight from the dome, as some of a `hemisphere` of `count` lines find it."""
    skylight, radiances = Skylight(world, samples.normals), radiance_along(world, count)[chosen]
    for number, bundle in enumerate(trace(shadows, samples, hemisphere(count)[chosen], reach)):
        yield number / len(radiances)
        skylight.add(bundle, radiances[number])
    return skylight.light().T
