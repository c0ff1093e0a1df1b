"""Tessellation patterns: how one face is cut, given the number of segments on each of its sides."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Floats, Ints, indices, offsets, rows
from .edges import find_edges

_MAX_CACHED_RATE = 24
_WEIGHT_STEP = 2.0**-28
"""A float32 times a multiple of this is exact in float64. So the two faces at an edge give its
points the very same UV, in whatever order their sums are taken."""


@dataclass(frozen=True, eq=False)
class Pattern:
    """A tessellated face. Its points and edges are numbered round the outline first, then inside."""

    rates: tuple[int, ...]
    """The number of segments on each side."""
    weights: Floats
    """(points, sides) each point as a mix of the face's corners: barycentric, or bilinear."""
    outline_sides: Ints
    """(outline,) the side on which each point of the outline lies."""
    outline_steps: Ints
    """(outline,) how many segments along its side each lies. Step 0 is the corner."""
    face_offsets: Ints
    """(cells + 1,) where each cell's corners start."""
    corner_points: Ints
    """(corners,) the point at each corner of a cell."""
    corner_edges: Ints
    """(corners,) the edge that leaves each."""
    inner_edges: Ints
    """(inner edges, 2) points."""
    grid: tuple[int, int]
    """A quad's segments along its first two sides. Its inner points are that grid's, row by row."""
    pole_weights: Floats
    """(n, sides) one more sample for each cell on a collapsed side, so that each has its own UV there."""
    corner_samples: Ints
    """(corners,) as `corner_points`, but with those samples, which are numbered after the points."""

    @property
    def inner_weights(self) -> Floats:
        """(inner points, sides) the rows of `weights` that are not on the outline."""
        return self.weights[len(self.outline_sides) :]

    @property
    def sample_weights(self) -> Floats:
        """(samples, sides) `weights`, followed by `pole_weights`."""
        return np.concatenate([self.weights, self.pole_weights]) if len(self.pole_weights) else self.weights


def rounded(weights: Floats) -> Floats:
    """Weights of any shape, rounded so that their products with float32 values are exact in float64."""
    return np.rint(weights / _WEIGHT_STEP) * _WEIGHT_STEP


def pattern(rates: tuple[int, ...]) -> Pattern:
    """The pattern for a triangle or a quad, or for any face whose rates are all 1.

    The face gets a regular grid at its highest rate. On a side with a lower rate, each grid point
    snaps to the nearest point that the side really has, and the cells that collapse are dropped.
    A quad's side can have rate 0, which makes it a single point: a pole.
    """
    return (_cached_pattern if max(rates) <= _MAX_CACHED_RATE else _pattern)(rates)


def _pattern(rates: tuple[int, ...]) -> Pattern:
    sides, counts = len(rates), np.array(rates)
    firsts = offsets(counts)
    outline = int(firsts[-1])
    on_side = np.repeat(indices(sides), counts)
    steps = indices(outline) - firsts[on_side]
    weights = np.zeros((outline, sides))
    weights[indices(outline), on_side] = (counts[on_side] - steps) / counts[on_side]
    weights[indices(outline), (on_side + 1) % sides] = steps / counts[on_side]
    ring = np.stack([indices(outline), (indices(outline) + 1) % outline], axis=1)
    size = max(rates[0::2]) or max(rates), max(rates[1::2]) or max(rates)
    if max(rates) == min(rates) == 1:
        corners = indices(sides)
        return Pattern(
            rates,
            weights,
            on_side,
            steps,
            offsets(np.array([sides])),
            corners,
            corners,
            ring[:0],
            size,
            weights[:0],
            corners,
        )

    grid, cells, rims = _triangle_grid(max(rates)) if sides == 3 else _quad_grid(*size)
    points = np.full(len(grid), -1, np.int32)
    for first, rate, rim in zip(firsts, rates, rims, strict=False):
        points[rim] = (first + _snapped(len(rim) - 1, rate)) % outline
    inside = np.flatnonzero(points < 0)
    points[inside] = outline + indices(len(inside))
    weights = np.concatenate([weights, rows(grid, inside)])

    # Only the cells at the rim can collapse. In a quad they are also the only ones whose edges need finding.
    interior, interior_edges, edges = (
        grid_topology(size[0] - 1, size[1] - 1) if sides == 4 else (cells[:0], cells[:0], ring[:0])
    )
    at_rim = points[cells]
    kept = at_rim != np.roll(at_rim, -1, axis=1)
    sizes = kept.sum(axis=1)
    kept &= (sizes > 2)[:, None]
    edges, corner_edges = find_edges(
        offsets(sizes[sizes > 2]), at_rim[kept], np.concatenate([ring, outline + edges])
    )
    corner_points = np.append(at_rim[kept], outline + interior.astype(np.int32))

    on_poles = [rim for rim, rate in zip(rims, rates, strict=True) if not rate]
    at_poles = np.isin(cells, np.concatenate(on_poles) if on_poles else ())
    pole_corners = np.flatnonzero(at_poles[kept])
    owners = np.nonzero(kept)[0][pole_corners]
    on_pole = at_poles[owners, :, None]
    pole_weights = (grid[cells[owners]] * on_pole).sum(axis=1) / on_pole.sum(axis=1)
    corner_samples = corner_points.copy() if on_poles else corner_points
    corner_samples[pole_corners] = len(weights) + indices(len(owners))
    return Pattern(
        rates,
        rounded(weights),
        on_side,
        steps,
        offsets(np.append(sizes[sizes > 2], np.full(len(interior), sides))),
        corner_points,
        np.append(corner_edges, outline + interior_edges.astype(np.int32)),
        edges[outline:],
        size,
        rounded(pole_weights),
        corner_samples,
    )


_cached_pattern = lru_cache(maxsize=1024)(_pattern)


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


def _quad_grid(across: int, along: int) -> tuple[Floats, Ints, list[Ints]]:
    """(points, 4) weights, the (cells, 4) points of the cells at the rim, and the points along each side."""
    u, v = np.linspace(0, 1, across + 1), np.linspace(0, 1, along + 1)[:, None]
    weights = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], axis=-1)
    at = indices(u.size * v.size).reshape(v.size, u.size)
    at_rim = np.ones((along, across), bool)
    at_rim[1:-1, 1:-1] = False
    cells = at[:-1, :-1][at_rim][:, None] + np.array([0, 1, across + 2, across + 1], np.int32)
    return weights.reshape(-1, 4), cells, [at[0], at[:, -1], at[-1, ::-1], at[::-1, 0]]


def grid_topology(columns: int, rows: int) -> tuple[Ints, Ints, Ints]:
    """For a grid of points, numbered row by row: (cells, 4) points and edges, and (edges, 2) points."""
    across, along = max(columns - 1, 0), max(rows - 1, 0)
    row = indices(along)[:, None]
    first = indices(across)[:, None] + np.zeros(4, np.int32)  # Each row of cells is the first, moved on.
    points = (first + np.array([0, 1, columns + 1, columns], np.int32)).ravel() + columns * row
    level = across * rows
    steps = np.tile(np.array([across, columns] * 2, np.int32), across)
    edges = (first + np.array([0, level + 1, across, level], np.int32)).ravel() + steps * row
    ends = np.empty((level + columns * along, 2), np.int32)
    for part, count, step in (ends[:level], across, 1), (ends[level:], columns, columns):
        if len(part):
            pairs = (indices(count)[:, None] + np.array([0, step], np.int32)).ravel()
            np.add(pairs, columns * indices(len(part) // count)[:, None], out=part.reshape(-1, 2 * count))
    return points.reshape(-1, 4), edges.reshape(-1, 4), ends
