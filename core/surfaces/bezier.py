"""Bezier curves and tensor-product patches of any degree, any number at once.

A curve is (..., degree + 1, dimensions) control points, and a patch is a (..., u, v, dimensions) net.
The functions that take an `axis` work on either: on a net, -3 is the u direction and -2 is v.
"""

from math import comb
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..vectors import cross, dot, length, reciprocal, scaled, unit

_NUDGES = 1e-7, 1e-4, 1e-2
"""How far inside a patch to look for a normal that vanishes: as little as rounding allows."""


def bernstein(degree: int, t: ArrayLike) -> Floats:
    """(..., degree + 1) the weight of each control point at `t`."""
    at, powers = np.asarray(t, float)[..., None], np.arange(degree + 1)
    return np.array([float(comb(degree, i)) for i in powers]) * at**powers * (1 - at) ** powers[::-1]


def apply_matrix(matrix: Floats, control: ArrayLike, axis: int = -2) -> Floats:
    """The control points times a (new, old) matrix, along an axis: (..., old, d) becomes (..., new, d)."""
    return np.moveaxis(matrix @ np.moveaxis(np.asarray(control, float), axis, -2), -2, axis)


def points(control: ArrayLike, t: ArrayLike, axis: int = -2) -> Floats:
    """The points at (n,) parameters `t` from 0 to 1: (..., degree + 1, d) becomes (..., n, d)."""
    return apply_matrix(bernstein(np.shape(control)[axis] - 1, np.atleast_1d(t)), control, axis)


def derivative(control: ArrayLike, axis: int = -2) -> Floats:
    """(..., degree, d) the control points of the derivative, which is a curve or patch of one degree less."""
    given = np.asarray(control, float)
    degree = given.shape[axis] - 1
    return degree * np.diff(given, axis=axis) if degree else np.zeros_like(given)


def normals(control: ArrayLike, t: ArrayLike) -> Floats:
    """(..., n, d) a curve's principal normals at (n,) parameters, or zero where it is straight."""
    return unit(_curvature_vectors(control, t))


def curvature(control: ArrayLike, t: ArrayLike) -> Floats:
    """(..., n) a curve's curvature at (n,) parameters, which is one over the radius."""
    return length(_curvature_vectors(control, t))


def _curvature_vectors(control: ArrayLike, t: ArrayLike) -> Floats:
    first, second = points(derivative(control), t), points(derivative(derivative(control)), t)
    inverse_speed_squared = reciprocal(dot(first, first))[..., None]
    return (second - first * dot(first, second)[..., None] * inverse_speed_squared) * inverse_speed_squared


def split(control: ArrayLike, t: float = 0.5, axis: int = -2) -> tuple[Floats, Floats]:
    """The (..., degree + 1, d) parts before and after `t`, by de Casteljau's construction."""
    level = np.moveaxis(np.asarray(control, float), axis, 0)
    before, after = [], []
    while len(level):
        before.append(level[0])
        after.append(level[-1])
        level = (1 - t) * level[:-1] + t * level[1:]
    return np.stack(before, axis), np.stack(after[::-1], axis)


def elevate(control: ArrayLike, by: int = 1, axis: int = -2) -> Floats:
    """(..., degree + 1 + by, d) the same shape at a higher degree."""
    n = np.shape(control)[axis] - 1
    if not by:
        return np.asarray(control, float)
    table = [
        [comb(n, j) * comb(by, i - j) / comb(n + by, i) if i >= j else 0 for j in range(n + 1)]
        for i in range(n + by + 1)
    ]
    return apply_matrix(np.array(table), control, axis)


def to_power(control: ArrayLike, axis: int = -2) -> Floats:
    """(..., degree + 1, d) the coefficients of 1, t, t^2 and so on."""
    n = np.shape(control)[axis] - 1
    table = [[(-1) ** (i + j) * comb(n, i) * comb(i, j) for j in range(n + 1)] for i in range(n + 1)]
    return apply_matrix(np.array(table, float), control, axis)


def from_power(coefficients: ArrayLike, axis: int = -2) -> Floats:
    """(..., degree + 1, d) the control points, from the coefficients of 1, t, t^2 and so on."""
    n = np.shape(coefficients)[axis] - 1
    table = [[comb(i, j) / comb(n, j) for j in range(n + 1)] for i in range(n + 1)]
    return apply_matrix(np.array(table), coefficients, axis)


def patch_points(nets: ArrayLike, u: ArrayLike, v: ArrayLike) -> Floats:
    """(..., n, dimensions) a point for each of n pairs of parameters."""
    given = np.asarray(nets, float)
    *batch, across, along, dimensions = given.shape
    us, vs = np.broadcast_arrays(np.atleast_1d(u), np.atleast_1d(v))
    weights = bernstein(across - 1, us)[:, :, None] * bernstein(along - 1, vs)[:, None, :]
    return weights.reshape(len(us), across * along) @ given.reshape(*batch, across * along, dimensions)


def patch_normals(nets: ArrayLike, u: ArrayLike, v: ArrayLike) -> Floats:
    """(..., n, 3) unit normals along du x dv, at n pairs of parameters.

    Where that product vanishes, as on a collapsed edge, the normal is its limit from inside.
    """
    given = np.asarray(nets, float)
    flat = given.reshape(-1, *given.shape[-3:])
    us, vs = np.broadcast_arrays(np.atleast_1d(u).astype(float), np.atleast_1d(v).astype(float))
    du, dv = derivative(flat, -3), derivative(flat, -2)

    def nudged(patches: Any, samples: Any, nudge: float) -> Floats:
        """Zero where they vanish."""
        at = [t[samples] + nudge * (0.5 - t[samples]) for t in (us, vs)]
        a, b = patch_points(du[patches], *at), patch_points(dv[patches], *at)
        product, lengths = cross(a, b), (length(a), length(b))
        # At the point itself a tangent can be mere rounding. Just inside, it is small and true.
        least = 1e-9 * (lengths[0] * lengths[1] if nudge else np.maximum(*lengths) ** 2)
        size = length(product)
        return scaled(product, reciprocal(size * (size > least)))

    found = nudged(np.s_[:], np.s_[:], 0)
    for nudge in _NUDGES:
        if not (missing := dot(found, found) == 0).any():
            break
        patches, samples = np.flatnonzero(missing.any(axis=1)), np.flatnonzero(missing.any(axis=0))
        block = np.ix_(patches, samples)
        found[block] += scaled(nudged(patches, samples, nudge), missing[block])
    return found.reshape(*given.shape[:-3], len(us), 3)


def patch_curvatures(nets: ArrayLike, u: ArrayLike, v: ArrayLike) -> tuple[Floats, Floats]:
    """The (..., n) Gaussian and mean curvatures at n pairs of parameters.

    The mean is positive where a patch bends towards its normal.
    """
    du, dv, normal = derivative(nets, -3), derivative(nets, -2), patch_normals(nets, u, v)
    a, b = patch_points(du, u, v), patch_points(dv, u, v)
    e, f, g = dot(a, a), dot(a, b), dot(b, b)
    uu, uv, vv = (
        dot(patch_points(second, u, v), normal)
        for second in (derivative(du, -3), derivative(du, -2), derivative(dv, -2))
    )
    per_area = reciprocal(np.maximum(e * g - f * f, 0))
    return (uu * vv - uv * uv) * per_area, (e * vv - 2 * f * uv + g * uu) * per_area / 2
