"""Barycentric coordinates, for many triangles at once."""

import numpy as np

from ..arrays import Floats
from ..vectors import cross, dot, reciprocal, scaled, unit

_PLASTIC_RATIO = 1.324717957244746


def barycentric_axes(a: Floats, b: Floats, c: Floats) -> tuple[Floats, Floats, Floats]:
    """Three (n, 3) axes that measure a point against the triangles with these (n, 3) corners.

    The dot products of `point - a` with them are the u, v and height for which the point is
    `a + u * (b - a) + v * (c - a) + height * normal`. The third axis is that unit normal.
    All three are zero for a triangle with no area.
    """
    normal = cross(b - a, c - a)
    scale = reciprocal(dot(normal, normal))
    return scaled(cross(c - a, normal), scale), scaled(cross(normal, b - a), scale), unit(normal)


def barycentric_planes(a: Floats, b: Floats, c: Floats) -> Floats:
    """(3, n, 4) `barycentric_axes` as plane equations, whose values at a point are its u, v and height."""
    axes = barycentric_axes(a, b, c)
    return np.ascontiguousarray([np.column_stack([axis, -dot(axis, a)]) for axis in axes])


def edge_functions(x: Floats, y: Floats) -> Floats:
    """(3, n) unnormalised barycentric weights of the origin, in 2D triangles with (3, n) corner coordinates.

    Each is twice the signed area between the origin and the side opposite a corner (Pineda 1988).
    Two triangles get exactly opposite values for the side that they share, so no point falls between them.
    """
    areas = np.empty(x.shape, x.dtype)
    for area, (i, j) in zip(areas, ((1, 2), (2, 0), (0, 1)), strict=True):
        np.subtract(x[i] * y[j], y[i] * x[j], out=area)
    return areas


def spread_weights(count: int) -> Floats:
    """(count, 3) barycentric weights that cover a triangle evenly: the R2 sequence, folded into it."""
    places = (0.5 + np.arange(1, count + 1)[:, None] / _PLASTIC_RATIO ** np.array([1, 2])) % 1
    places = np.where(places.sum(axis=1, keepdims=True) > 1, 1 - places, places)
    return np.column_stack([1 - places.sum(axis=1), places]).astype(np.float32)
