"""Measuring how a lamp's light varies with direction and distance, from what falls on cubes round it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, sum_by
from ..vectors import length, reciprocal
from .cube_map import FACES, pixel_points
from .lights import FALLOFF_DISTANCES, sun_places

_PROFILE_SIDE, _FALLOFF_SIDE = 96, 8
_PICTURE_SIDE = 256
_SUN_SIDE, _SUN_SAMPLES_ACROSS = 32, 192
_EVEN = 0.01
"""Light that varies by less than this share is taken as even."""


class Emission(NamedTuple):
    """Factors on a lamp's light. See `Light`."""

    colour: Floats
    """(3,)"""
    profile: Floats | None = None
    falloff: Floats | None = None
    picture: Floats | None = None


def measure_emission(light_on: Callable[[Floats, int], Floats]) -> Emission:
    """`light_on` gives the (squares, side, side, 3) light on the pixels of squares like a cube map's `FACES`.

    The lamp is a point at the origin. A plain one would give 1 to a square that faces it from one unit away.
    """

    def on_cubes(sizes: Floats, side: int) -> tuple[Floats, Floats]:
        """The (sizes, pixels) distances, and the (sizes, pixels, 3) light over a plain lamp's."""
        light = light_on((sizes[:, None, None, None] * FACES).reshape(-1, 3, 3), side)
        distances = sizes[:, None] * length(pixel_points(FACES, side).reshape(-1, 3))
        return distances, light.reshape(len(sizes), -1, 3) * (distances**3 / sizes[:, None])[..., None]

    distances, shells = on_cubes(np.append(FALLOFF_DISTANCES[0] / 2, FALLOFF_DISTANCES), _FALLOFF_SIDE)
    brightest = shells.sum(axis=(0, 2)).argmax()
    falloff = np.interp(FALLOFF_DISTANCES, distances[:, brightest], shells[:, brightest].sum(axis=1))
    (distances,), (profile,) = on_cubes(np.ones(1), _PROFILE_SIDE)
    if has_falloff := not _is_even(falloff):
        profile *= reciprocal(np.interp(distances, FALLOFF_DISTANCES, falloff))[:, None]
    colour = profile.mean(axis=0)
    cube_map = (profile * reciprocal(colour)).astype(np.float32).reshape(6, _PROFILE_SIDE, _PROFILE_SIDE, 3)
    return Emission(colour, None if _is_even(profile) else cube_map, falloff if has_falloff else None)


def measure_picture(
    light_on: Callable[[Floats, int], Floats], sides: tuple[float, float], far: Emission
) -> Emission:
    """An area lamp's light across its face. `far` is what `measure_emission` found for the same nodes.

    The lamp is a rectangle at the origin with no spread. A plain one would give 1 to all that is under it.
    """
    width, height = sides
    (picture,) = light_on(
        np.array([[(-width / 2, -height / 2, -1), (width, 0, 0), (0, height, 0)]]), _PICTURE_SIDE
    )
    if far.falloff is not None:
        picture = picture * reciprocal(np.interp([1], FALLOFF_DISTANCES, far.falloff))
    colour, is_even = picture.mean(axis=(0, 1)), _is_even(picture.reshape(-1, 3))
    return Emission(
        colour, None, far.falloff, None if is_even else (picture * reciprocal(colour)).astype(np.float32)
    )


def measure_sun(
    light_on: Callable[[Floats, int], Floats], marked_on: Callable[[Floats, int], Floats], radius: float
) -> Emission:
    """A sun's light across its disc, which covers an angle of twice the `radius`.

    Each pixel takes one random ray to the sun. `marked_on` takes the same rays to a sun whose colour is
    (1 + x, 1 + y, 1), where x and y are the direction to it in its own space.
    """
    square = np.array([[(-1, -1, -1), (2, 0, 0), (0, 2, 0)]], float)
    colours, marks = (each(square, _SUN_SAMPLES_ACROSS).reshape(-1, 3) for each in (light_on, marked_on))
    is_hit = (marks[:, 2] > 0) & np.isfinite(colours).all(axis=1)
    colours, across = colours[is_hit] / marks[is_hit, 2:], marks[is_hit, :2] / marks[is_hit, 2:] - 1
    if not len(colours) or not radius or _is_even(colours):
        return Emission(colours.sum(axis=0, dtype=float) / max(len(colours), 1))
    x, y = ((sun_places(across, radius) + 0.5) * _SUN_SIDE).clip(0, _SUN_SIDE - 1).astype(np.intp).T
    cells, colour = x + _SUN_SIDE * y, colours.mean(axis=0, dtype=float)
    means = sum_by(cells, colours, _SUN_SIDE**2) / np.bincount(cells, minlength=_SUN_SIDE**2).clip(1)[:, None]
    picture = (means * reciprocal(colour)).astype(np.float32).reshape(_SUN_SIDE, _SUN_SIDE, 3)
    return Emission(colour, picture=picture)


def _is_even(values: Floats) -> bool:
    return bool(np.ptp(values, axis=0).max() <= _EVEN * values.max())
