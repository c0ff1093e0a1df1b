"""Uniform cubic B-splines, and smooth chains of Bezier segments.

A B-spline is (..., points, dimensions), and a chain is (..., segments, 4, dimensions).
"""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Ints
from ..errors import InputError
from ..vectors import dot, length, unit
from . import bezier

Ends: TypeAlias = Literal["OPEN", "CLAMPED", "CLOSED"]
"""An open spline stops short of its end points, a clamped one reaches them, and a closed one is a loop."""

_SWEEPS = 56
"""Each halves the error of a system that is as diagonally dominant as the spline's."""


def spans(count: int, ends: Ends) -> tuple[Ints, Floats]:
    """The (segments, 4) control points that govern each segment, and (segments, 4, 4) weights on them.

    Each Bezier point is the blossom at three of its segment's end knots. A closed spline's indices
    run from -1 to `count + 1`, for the caller to wrap.
    """
    least = 3 if ends == "CLOSED" else 4
    if count < least:
        raise InputError(
            f"A cubic B-spline with {ends.lower()} ends needs {least} points, and this has {count}"
        )
    firsts = np.arange(-1, count - 1) if ends == "CLOSED" else np.arange(count - 3)
    knots = (firsts[:, None] + np.arange(-2, 4)).astype(float)
    if ends == "CLAMPED":
        knots = knots.clip(0, count - 3)
    weights = np.broadcast_to(
        np.eye(4), (len(firsts), 4, 4, 4)
    )  # Segment, Bezier point, de Boor point, weight.
    for level in range(3):
        at = firsts[:, None, None] + (np.arange(4) > level)[:, None]
        low, high = knots[:, None, level:3], knots[:, None, 3 : 6 - level]
        fraction = ((at - low) / (high - low))[..., None]
        weights = (1 - fraction) * weights[:, :, :-1] + fraction * weights[:, :, 1:]
    return firsts[:, None] + np.arange(4), weights[:, :, 0]


def to_bezier(control: ArrayLike, ends: Ends = "CLAMPED") -> Floats:
    """(..., segments, 4, d) the Bezier chain of a B-spline with (..., points, d) control points."""
    given = np.asarray(control, float)
    windows, weights = spans(given.shape[-2], ends)
    return weights @ given.take(windows, axis=-2, mode="wrap")


def from_bezier(chain: ArrayLike, ends: Ends = "CLAMPED") -> Floats:
    """(..., points, d) the B-spline control points of a (..., segments, 4, d) chain, which must be C2."""
    given = np.asarray(chain, float)
    _, weights = spans(given.shape[-3] + 3 * (ends != "CLOSED"), ends)
    windows = np.linalg.inv(weights) @ given
    if ends == "CLOSED":
        return windows[..., 1, :]
    return np.concatenate([windows[..., 0, :], windows[..., -1, 1:, :]], axis=-2)


def points(control: ArrayLike, t: ArrayLike, ends: Ends = "CLAMPED", derivative: int = 0) -> Floats:
    """(..., n, d) points, or derivatives by `t`, at (n,) parameters from 0 to 1 along the whole spline."""
    chain = to_bezier(control, ends)
    count = chain.shape[-3]
    for _ in range(derivative):
        chain = count * bezier.derivative(chain)
    along = np.atleast_1d(t) * count
    segments = np.clip(along.astype(int), 0, count - 1)
    weights = bezier.bernstein(chain.shape[-2] - 1, along - segments)
    return np.einsum("tk,...tkd->...td", weights, chain[..., segments, :, :])


def through(knots: ArrayLike, closed: bool = False) -> Floats:
    """(..., segments, 4, d) the C2 chain through (..., points, d) knots.

    An open one is straight at its ends.
    """
    given = np.asarray(knots, float)
    if given.shape[-2] < 2 + closed:
        raise InputError(f"A curve needs {2 + closed} points, and this has {given.shape[-2]}")
    control = given.copy()  # The B-spline's points, which solve (a + 4b + c) / 6 = knot.
    free = slice(None) if closed else slice(1, -1)
    for _ in range(_SWEEPS):
        ahead, behind = np.roll(control, -1, axis=-2), np.roll(control, 1, axis=-2)
        control[..., free, :] = ((6 * given - ahead - behind) / 4)[..., free, :]
    ahead = np.roll(control, -1, axis=-2)
    chain = np.stack(
        [given, (2 * control + ahead) / 3, (control + 2 * ahead) / 3, np.roll(given, -1, axis=-2)], axis=-2
    )
    return chain if closed else chain[..., :-1, :, :]


def smooth_handles(left: Floats, knots: Floats, right: Floats, equal: bool) -> tuple[Floats, Floats]:
    """The (..., 3) handles, moved the least that makes them collinear (G1), or also `equal` (C1)."""
    back, on = knots - left, right - knots
    if equal:
        return knots - (back + on) / 2, knots + (back + on) / 2
    # The best line through the knot is the handles' principal axis. At a sharp corner that would
    # shrink one of them away, so there they turn half way each and keep their lengths.
    scatter = back[..., :, None] * back[..., None, :] + on[..., :, None] * on[..., None, :]
    axis = np.linalg.eigh(scatter)[1][..., -1]
    axis = axis * np.where(dot(axis, back + on) < 0, -1, 1)[..., None]
    turns_back = dot(unit(back), unit(on)) < 0.49
    axis = np.where(turns_back[..., None], unit(unit(back) + unit(on)), axis)
    handle_lengths = [np.where(turns_back, length(arm), dot(arm, axis))[..., None] for arm in (back, on)]
    return knots - handle_lengths[0] * axis, knots + handle_lengths[1] * axis


def fitted_chain(points: Floats, closed: bool, passes_through: bool) -> Floats:
    """(segments, 4, 3) a C2 curve through (points, 3), or else their B-spline."""
    if passes_through:
        return through(points, closed)
    if len(points) < 4 and not closed:  # Too few for a cubic, so it is their own Bezier curve.
        return bezier.elevate(points, 4 - len(points))[None]
    return to_bezier(points, "CLOSED" if closed else "CLAMPED")


def knots_of(chain: Floats, closed: bool) -> Floats:
    """The knots of a (segments, 4, 3) chain. The spare handles at open ends mirror their partners."""
    if closed:
        return np.stack([np.roll(chain[:, 2], 1, axis=0), chain[:, 0], chain[:, 1]])
    first, last = chain[:1], chain[-1:]
    left, right = [2 * first[:, 0] - first[:, 1], chain[:, 2]], [chain[:, 1], 2 * last[:, 3] - last[:, 2]]
    return np.stack([np.concatenate(part) for part in (left, [chain[:, 0], last[:, 3]], right)])


def chain_of(knots: Floats, closed: bool) -> Floats:
    """The (segments, 4, 3) chain with these (3, knots, 3) left handles, knots and right handles."""
    left, middle, right = knots
    ends, handles = polyline(middle, closed), polyline(left, closed)
    return np.stack([ends[:, 0], right[: len(ends)], handles[:, 1], ends[:, 1]], axis=1)


def polyline(corners: Floats, closed: bool) -> Floats:
    """The (segments, 2, 3) straight segments through (n, 3) corners."""
    sides = np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)
    return sides if closed and len(sides) > 1 else sides[:-1]
