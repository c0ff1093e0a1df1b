"""How one face is cut, given the number of segments on each of its sides."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Floats, Ints, indices, offsets, rows
from .edges import find_edges

_WEIGHT_STEP = 2.0**-28
"""A float32 times a multiple of this is exact in float64. So the two faces at an edge give its
points the very same UV, in whatever order their sums are taken."""


@dataclass(frozen=True, eq=False)
class Pattern:
    """A cut-up face. Its points and edges are numbered round the outline first, then inside."""

    rates: tuple[int, ...]
    weights: Floats
    """(points, sides) each point as a mix of the face's corners: barycentric, or bilinear."""
    outline_sides: Ints
    """(outline,) the side on which each point of the outline lies..."""
    outline_steps: Ints
    """...and how many segments along it. Step 0 is the corner."""
    face_offsets: Ints
    corner_points: Ints
    corner_edges: Ints
    inner_edges: Ints
    """(inner edges, 2) points."""

    @property
    def inner_weights(self) -> Floats:
        return self.weights[len(self.outline_sides) :]


def rounded(weights: Floats) -> Floats:
    return np.rint(weights / _WEIGHT_STEP) * _WEIGHT_STEP


@lru_cache(maxsize=256)
def pattern(rates: tuple[int, ...]) -> Pattern:
    """The pattern for a triangle or a quad, or for any face whose rates are all 1.

    The face gets a regular grid at its highest rate. On a side with a lower rate, each grid point
    snaps to the nearest point that the side really has, and the cells that collapse are dropped.
    """
    sides, counts = len(rates), np.array(rates)
    firsts = offsets(counts)
    outline = int(firsts[-1])
    on_side = np.repeat(indices(sides), counts)
    steps = indices(outline) - firsts[on_side]
    weights = np.zeros((outline, sides))
    weights[indices(outline), on_side] = (counts[on_side] - steps) / counts[on_side]
    weights[indices(outline), (on_side + 1) % sides] = steps / counts[on_side]

    cells = indices(sides)[None]
    if max(rates) > 1:
        grid, cells, rims = _triangle_grid(max(rates)) if sides == 3 else _quad_grid(rates)
        points = np.full(len(grid), -1, np.int32)
        for first, rate, rim in zip(firsts, rates, rims, strict=False):
            points[rim] = (first + _snapped(len(rim) - 1, rate)) % outline
        inside = np.flatnonzero(points < 0)
        points[inside] = outline + indices(len(inside))
        weights, cells = np.concatenate([weights, rows(grid, inside)]), points[cells]

    kept = cells != np.roll(cells, -1, axis=1)
    sizes = kept.sum(axis=1)
    face_offsets, corner_points = offsets(sizes[sizes > 2]), cells[kept & (sizes > 2)[:, None]]
    ring = np.stack([indices(outline), (indices(outline) + 1) % outline], axis=1)
    edges, corner_edges = find_edges(face_offsets, corner_points, ring)
    return Pattern(
        rates, rounded(weights), on_side, steps, face_offsets, corner_points, corner_edges, edges[outline:]
    )


def _snapped(fine: int, coarse: int) -> Ints:
    """The nearest of `coarse` steps to each of `fine` steps.

    Ties go to the nearer end, since the other way leaves a triangle with no area at the corner.
    """
    steps = np.arange(fine + 1)
    return (2 * steps * coarse + fine - (2 * steps < fine)) // (2 * fine)


def _triangle_grid(rate: int) -> tuple[Floats, Ints, list[Ints]]:
    """(points, 3) weights, (cells, 3) points, and the points along each side."""
    j, i = np.indices((rate + 1, rate + 1))
    present = i + j <= rate
    at = np.cumsum(present).reshape(present.shape) - 1
    weights = np.stack([rate - i - j, i, j], axis=-1)[present] / rate
    upward = np.stack([at[:-1, :-1], at[:-1, 1:], at[1:, :-1]], axis=-1)[present[:-1, 1:]]
    downward = np.stack([at[:-1, 1:], at[1:, 1:], at[1:, :-1]], axis=-1)[present[1:, 1:]]
    return weights, np.concatenate([upward, downward]), [at[0], at[:, ::-1].diagonal(), at[::-1, 0]]


def _quad_grid(rates: tuple[int, ...]) -> tuple[Floats, Ints, list[Ints]]:
    """(points, 4) weights, (cells, 4) points, and the points along each side."""
    u, v = np.meshgrid(*(np.linspace(0, 1, max(rates[axis::2]) + 1) for axis in (0, 1)))
    at = indices(u.size).reshape(u.shape)
    weights = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], axis=-1)
    cells = np.stack([at[:-1, :-1], at[:-1, 1:], at[1:, 1:], at[1:, :-1]], axis=-1)
    return weights.reshape(-1, 4), cells.reshape(-1, 4), [at[0], at[:, -1], at[-1, ::-1], at[::-1, 0]]
