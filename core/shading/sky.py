"""A world whose light varies with direction, as a few suns and a dome."""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from ..arrays import Floats, Ints, blocks, concatenate_columns, indices, sum_by
from ..vectors import cross, dot, length, reciprocal, scaled, unit
from .cube_map import FACES, grid_steps, pixel_points
from .lights import Light
from .occluders import orthonormal_basis

Panorama: TypeAlias = Callable[[Floats, int], Floats]
"""Gives the (squares, side, side, 3) radiance through the pixels of squares like a cube map's `FACES`."""

_CELLS = 32
"""Along each edge of the dome's cube map."""
_SEARCH = 10
"""Samples along each edge of a cell. The real sun, at half a degree, cannot fall between them."""
_GLINT = 1e-3
"""A sample with this share of all the light is of something too small to measure without a closer look."""
_CLOSE_SAMPLES = 200_000
_SUN_CONTRAST = 20
"""A sun is at least this many times brighter than the whole sky's mean."""
_SUN_SHARE = 0.02
_SUN_GAP = math.radians(1)
"""Bright patches with this much between them are separate suns."""
_MOST_SUNS = 4
_OPEN_LINES = 48


@dataclass(frozen=True, eq=False)
class Sky:
    """The light from infinitely far away. The dome is what is left once the suns are taken out."""

    suns: Sequence[Light]
    axes: Floats = field(repr=False)
    """(cells, 3) unit vectors. Each points at one cell of the dome, and away from another."""
    powers: Floats = field(repr=False)
    """(2, cells, 3) the RGB radiance times the solid angle of the cells ahead, and of those behind."""

    def open_light(self, normals: Floats) -> Floats:
        """(n, 3) what the dome gives white surfaces with (n, 3) unit normals, if nothing is in the way."""
        _, directions, powers = sky_lines(self, _OPEN_LINES)
        light = np.empty((len(normals), 3), np.float32)
        for block in blocks(len(normals), _OPEN_LINES // 2):
            cosines = normals[block].astype(np.float32) @ directions.reshape(-1, 3).T
            light[block] = np.maximum(cosines, 0, out=cosines) @ powers.reshape(-1, 3)
        return light


World: TypeAlias = Sky | tuple[float, ...]
"""A sky, or the linear RGB radiance of an even one."""


def suns_of(world: World) -> Sequence[Light]:
    """The parts of it that shine as lamps do."""
    return world.suns if isinstance(world, Sky) else ()


def mean_radiance(world: World) -> tuple[float, ...]:
    """Its linear RGB over all directions, suns included."""
    if not isinstance(world, Sky):
        return world
    total = world.powers.sum(axis=(0, 1)) + sum(np.array(sun.power) for sun in world.suns)
    return tuple((total / (4 * np.pi)).tolist())


def survey(panorama: Panorama) -> World:
    """Measure a world: all of it as a cube map, and then its brightest specks from close up."""
    radiance = np.nan_to_num(panorama(FACES, _CELLS * _SEARCH), posinf=0).clip(0)
    if np.abs(radiance - radiance[0, 0, 0]).max() <= 1e-5 * radiance.max():
        return tuple(radiance[0, 0, 0].tolist())
    squares = _divided(FACES, _CELLS)
    radiance = radiance.reshape(6, _CELLS, _SEARCH, _CELLS, _SEARCH, 3).swapaxes(2, 3)
    samples = _samples(squares, indices(len(squares)), radiance.reshape(-1, _SEARCH, _SEARCH, 3))
    middles = unit(squares[:, 0] + squares[:, 1:].sum(axis=1) / 2)

    cells, directions, _, powers = samples
    strengths = powers @ np.ones(3, np.float32)
    if len(glints := directions[strengths > _GLINT * strengths.sum()]):
        is_near = (middles @ glints.T).max(axis=1) > math.cos(1.8 / _CELLS)
        near = np.flatnonzero(is_near)
        side = int(np.clip(math.sqrt(_CLOSE_SAMPLES / len(near)), 2 * _SEARCH, 256))
        close = _samples(squares, near, np.nan_to_num(panorama(squares[near], side), posinf=0).clip(0))
        is_far = ~is_near.take(cells)
        samples = concatenate_columns([[each.compress(is_far, axis=0) for each in samples], close])
    cells, directions, solid_angles, powers = samples
    suns = _take_suns(directions, solid_angles, powers)
    return Sky(suns, middles[: len(middles) // 2], sum_by(cells, powers, len(middles)).reshape(2, -1, 3))


def _divided(squares: Floats, side: int) -> Floats:
    """(squares * side², 3, 3) each square cut into a grid of them."""
    edges = squares[:, 1:] / side
    corners = squares[:, :1] + grid_steps(side) @ edges
    return np.concatenate([corners.reshape(-1, 1, 3), np.repeat(edges, side * side, axis=0)], axis=1)


def _samples(squares: Floats, cells: Ints, radiance: Floats) -> list[Floats]:
    """For the pixels of some squares: their (n,) cells, (n, 3) directions, (n,) solid angles and powers."""
    side, chosen = radiance.shape[1], squares[cells].astype(np.float32)
    points = pixel_points(chosen, side).reshape(-1, 3)
    inverse = 1 / length(points)
    areas = length(cross(chosen[:, 1], chosen[:, 2])) / side**2
    solid_angles = np.repeat(areas, side * side) * inverse * inverse * inverse
    powers = scaled(radiance.reshape(-1, 3), solid_angles)
    return [np.repeat(cells, side * side), scaled(points, inverse), solid_angles, powers]


def _take_suns(directions: Floats, solid_angles: Floats, powers: Floats) -> list[Light]:
    """The strongest patches that are far brighter than the rest. Their (n, 3) powers are set to zero."""
    strengths = powers @ np.ones(3, np.float32)
    total = strengths.sum(dtype=float)
    bright = np.flatnonzero(strengths > solid_angles * _SUN_CONTRAST * total / (4 * np.pi))
    patches: list[Ints] = []
    while strengths[bright].sum() > _SUN_SHARE * total and len(patches) < 8 * _MOST_SUNS:
        peak = bright[(strengths[bright] / solid_angles[bright]).argmax()]
        distances = length(directions[bright] - directions[peak])
        order = np.argsort(distances)
        count = 1 + (np.diff(distances[order], append=np.inf) > _SUN_GAP).argmax()
        patches.append(bright[order[:count]])
        bright = bright[order[count:]]
    suns = []
    for patch in sorted(patches, key=lambda patch: -strengths[patch].sum())[:_MOST_SUNS]:
        weights = strengths[patch].astype(float)
        middle = unit(weights @ directions[patch])
        distances = length(directions[patch] - middle)
        order = np.argsort(distances)
        # Half of a disc's light is within 1 / sqrt(2) of its radius. Glare hardly moves that median.
        radius = math.sqrt(2) * distances[order[np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]]
        is_compact = weights @ distances**2 < weights.sum() * 0.3**2
        if weights.sum() > _SUN_SHARE * total and is_compact:
            matrix = np.eye(4)
            matrix[:3, :3] = orthonormal_basis(middle).T
            power = directions[patch] @ middle @ powers[patch]
            suns.append(Light("SUN", tuple(power.tolist()), matrix, float(radius)))
            powers[patch] = 0
    return suns


@lru_cache(4)
def sky_lines(sky: Sky, count: int) -> tuple[Floats, Floats, Floats]:
    """The dome as up to `count` lines, each with a distant light at both ends. They crowd where it is bright.

    Cells are clustered by variance minimisation (Viriyothai and Debevec 2009), and then by Lloyd's method.
    Returns the (lines, 3) unit axes, and for the ends ahead and behind the (lines, 2, 3) mean direction and
    the (lines, 2, 3) RGB light that a white surface gets by facing it.
    """
    strengths = sky.powers.sum(axis=2, dtype=float)
    weights = strengths.sum(axis=0) + 1e-6 * strengths.mean() + 1e-30

    def cluster(members: Ints) -> tuple[float, int, Ints, Floats]:
        offsets = sky.axes[members] - np.average(sky.axes[members], 0, weights[members])
        variances, ways = np.linalg.eigh(scaled(offsets, weights[members]).T @ offsets)
        return -variances.sum() * (len(members) > 1), members[0], members, offsets @ ways[:, 2] > 1e-9

    clusters = [cluster(indices(len(weights)))]
    while len(clusters) < count and clusters[0][3].any():
        _, _, members, is_beyond = heapq.heappop(clusters)
        for half in members[is_beyond], members[~is_beyond]:
            heapq.heappush(clusters, cluster(half))
    axes = unit(np.array([weights[members] @ sky.axes[members] for _, _, members, _ in clusters]))
    for _ in range(4):
        labels = np.abs(sky.axes @ axes.T).argmax(axis=1)
        is_turned = dot(sky.axes, axes[labels]) < 0
        sums = sum_by(labels, scaled(sky.axes, np.where(is_turned, -weights, weights)), len(axes))
        axes = unit(sums + 1e-9 * weights.min() * axes)
    ends, strengths = np.concatenate([2 * labels + is_turned, 2 * labels + ~is_turned]), strengths.ravel()
    moments = sum_by(ends, scaled(np.concatenate([sky.axes, -sky.axes]), strengths), 2 * len(axes))
    directions = scaled(moments, reciprocal(sum_by(ends, strengths, len(moments))))
    powers = sum_by(ends, sky.powers.reshape(-1, 3), len(moments)) / np.pi
    return axes, directions.astype(np.float32).reshape(-1, 2, 3), powers.astype(np.float32).reshape(-1, 2, 3)
