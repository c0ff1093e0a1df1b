"""Cutting a triangle into rows, so that a patch that curves one way gets few cells the other way."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..arrays import Floats, Ints, indices, offsets
from ..mesh.edges import find_edges
from ..mesh.patterns import Pattern, pattern, rounded


def row_pattern(rates: tuple[int, ...]) -> Pattern:
    """As `pattern`, but a triangle with unequal rates is cut into rows along its coarsest side.

    Rates (n, n, 1), as on a cylinder's wall, give a strip of 2n - 1 cells, and (n, 1, 1) a fan of n.
    """
    return _in_rows(rates) if len(rates) == 3 and min(rates) < max(rates) else pattern(rates)


def triangle_counts(rates: Ints) -> Ints:
    """(faces,) the triangles in the `row_pattern` of (faces, 4) rates. A triangle's fourth rate is 0."""
    a, b, c, d = rates.T
    outline, least = a + b + c + d, np.minimum(np.minimum(a, b), c)
    middle = outline - least - np.maximum(np.maximum(a, b), c)
    in_rows = (middle - 1) * (least - 1) - np.gcd(middle, least) + 1
    return outline - 2 + np.where(d > 0, 2 * (np.maximum(a, c) - 1) * (np.maximum(b, d) - 1), in_rows)


@lru_cache(maxsize=1024)
def _in_rows(rates: tuple[int, ...]) -> Pattern:
    counts = np.array(rates)
    firsts, outline = offsets(counts).tolist(), sum(rates)
    on_side = np.repeat(indices(3), counts)
    steps = indices(outline) - offsets(counts)[on_side]
    along = (steps / counts[on_side])[:, None]
    rim = np.eye(3)[on_side] * (1 - along) + np.eye(3)[(on_side + 1) % 3] * along

    # Rows run from the left side to the right one, and grow from the apex down to the base.
    base = rates.index(min(rates))
    right, left = (base + 1) % 3, (base + 2) % 3
    depth, apex = min(rates[left], rates[right]), firsts[left]
    weights: list[Floats] = list(rim)
    cells: list[tuple[int, int, int]] = []
    above, down_left, down_right = [apex], 0, 0
    for row in range(1, depth + 1):
        to_left, to_right = ((2 * row * rates[side] + depth) // (2 * depth) for side in (left, right))
        lefts = [(apex + step) % outline for step in range(down_left, to_left + 1)]
        rights = [(apex - step) % outline for step in range(to_right, down_right - 1, -1)]
        width = -(-rates[base] * row // depth)
        first = len(weights) if row < depth else firsts[base] + 1
        if row < depth:
            start, stop = rim[lefts[-1]], rim[rights[0]]
            weights.extend(start + np.outer(np.arange(1, width) / width, stop - start))
        below = [lefts[-1], *range(first, first + width - 1), rights[0]]
        cells += _strip(above, below, lefts, rights)
        above, down_left, down_right = below, to_left, to_right

    points, starts = np.array(cells, np.int32).ravel(), 3 * indices(len(cells) + 1)
    ring = np.stack([indices(outline), (indices(outline) + 1) % outline], axis=1)
    edges, corner_edges = find_edges(starts, points, ring)
    mixes = rounded(np.array(weights))
    return Pattern(
        rates, mixes, on_side, steps, starts, points, corner_edges, edges[outline:], (0, 0), mixes[:0], points
    )


def _strip(
    above: list[int], below: list[int], lefts: list[int], rights: list[int]
) -> list[tuple[int, int, int]]:
    """The cells between two rows of points. One of the strip's two ends may have several segments."""
    cells, top, bottom = [], 0, 0
    tops, bottoms = len(above) - 1, len(below) - 1
    while top < tops or bottom < bottoms:
        if top == tops or (bottom < bottoms and (2 * bottom + 1) * tops <= (2 * top + 1) * bottoms):
            cells.append((above[top], below[bottom], below[bottom + 1]))
            bottom += 1
        else:
            cells.append((above[top], below[bottom], above[top + 1]))
            top += 1
    if len(lefts) > 2:
        cells[:1] = [(a, b, cells[0][2]) for a, b in pairwise(lefts)]
    elif len(rights) > 2:
        (hub,) = set(cells[-1]) - {rights[0], rights[-1]}
        cells[-1:] = [(a, b, hub) for a, b in pairwise(rights)]
    return cells
