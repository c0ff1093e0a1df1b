"""Cutting a triangle into rows, so that a patch that curves one way gets few cells the other way."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..arrays import Floats, Ints, indices, ragged
from ..mesh.edges import find_edges
from ..mesh.patterns import Pattern, pattern, rounded
from ..vectors import scaled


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


def sorted_outline(rates: tuple[int, ...], counts: tuple[int, ...]) -> Ints:
    """(points,) round a triangle whose sides are in order of their rates: the number of each in this one.

    The sides of this one have `counts` points each. Its pattern is the other's, turned or mirrored.
    """
    order = sorted(range(3), key=rates.__getitem__)
    firsts, is_mirrored = (0, counts[0], counts[0] + counts[1]), (order[1] - order[0]) % 3 == 2
    steps = [(side, step) for side in order for step in range(counts[side])]
    return np.array([firsts[s] + (counts[s] - n if is_mirrored else n) for s, n in steps]) % sum(counts)


@lru_cache(maxsize=2048)
def _in_rows(rates: tuple[int, ...]) -> Pattern:
    weights, cells = _rows(*sorted(rates))
    outline, corners = sum(rates), sorted_outline(rates, (1, 1, 1))
    numbers = np.append(sorted_outline(rates, rates), np.arange(outline, len(weights))).astype(np.int32)
    mixes = weights[np.argsort(numbers)][:, np.argsort(corners)]
    points = numbers[cells if (corners[1] - corners[0]) % 3 == 1 else cells[:, ::-1]].ravel()
    on_side, steps = (each.astype(np.int32) for each in ragged(np.zeros(3, np.int32), np.array(rates)))
    starts, ring = 3 * indices(len(cells) + 1), (indices(outline)[:, None] + indices(2)) % outline
    edges, corner_edges = find_edges(starts, points, ring)
    return Pattern(
        rates, mixes, on_side, steps, starts, points, corner_edges, edges[outline:], (0, 0), mixes[:0], points
    )


@lru_cache(maxsize=1024)
def _rows(base: int, right: int, left: int) -> tuple[Floats, Ints]:
    """(points, 3) weights and (cells, 3) points, for rates that rise. Rows grow from the apex to the base."""
    rates, apex = np.array([base, right, left]), base + right
    on_side, steps = ragged(np.zeros(3, np.int32), rates)
    along = (steps / rates[on_side])[:, None]
    rim = np.eye(3)[on_side] * (1 - along) + np.eye(3)[(on_side + 1) % 3] * along
    inner: list[tuple[int, int, float]] = []
    cells: list[tuple[int, int, int]] = []
    above, reached = [apex], 0
    for row in range(1, right + 1):
        stop = (2 * row * left + right) // (2 * right)
        lefts = [(apex + step) % len(rim) for step in range(reached, stop + 1)]
        width, first = -(-base * row // right), len(rim) + len(inner) if row < right else 1
        if row < right:
            inner += [(lefts[-1], apex - row, step / width) for step in range(1, width)]
        below = [lefts[-1], *range(first, first + width - 1), apex - row]
        cells += _strip(above, below, lefts)
        above, reached = below, stop
    starts, stops, across = np.reshape(inner, (-1, 3)).T
    inside = scaled(rim[starts.astype(int)], 1 - across) + scaled(rim[stops.astype(int)], across)
    return rounded(np.concatenate([rim, inside])), np.array(cells)


def _strip(above: list[int], below: list[int], lefts: list[int]) -> list[tuple[int, int, int]]:
    """The cells between two rows of points. `lefts` is the points down the strip's left end."""
    cells, top, bottom = [], 0, 0
    tops, bottoms = len(above) - 1, len(below) - 1
    while top < tops or bottom < bottoms:
        if top == tops or (bottom < bottoms and (2 * bottom + 1) * tops <= (2 * top + 1) * bottoms):
            cells.append((above[top], below[bottom], below[bottom + 1]))
            bottom += 1
        else:
            cells.append((above[top], below[bottom], above[top + 1]))
            top += 1
    return [(a, b, cells[0][2]) for a, b in pairwise(lefts)] + cells[1:]
