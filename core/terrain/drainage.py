"""Flow routing: the neighbour that receives each point's water, on a grid or any mesh, with pits drained."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, sum_by
from ..graphs import roots
from ..noise import white_noise

_JITTER = 0.7
"""How far noise can outweigh steepness. Always taking the steepest descent gives rivers along the grid."""
_NARROWEST_FRONT = 1000
_DIAGONAL = 1.14
"""A diagonal step counts as this much longer, which makes gullies equally likely in every direction."""


class FlowGraph(Protocol):
    """The points that water flows between, and which are neighbours."""

    @property
    def areas(self) -> Floats | float:
        """The area of the land round each point: (points,), or one for all."""

    def receivers(self, heights: Floats, seed: int, step: int) -> tuple[Ints, Floats]:
        """A (points,) lower neighbour of each point, or itself in a pit, and the (points,) distance to it."""

    def boundary_pairs(self, labels: Ints) -> tuple[Ints, Ints]:
        """Two (pairs,) arrays: the neighbours whose (points,) labels differ."""

    def smoothed(self, values: Floats) -> Floats:
        """(points,) the mean of the values at each point's neighbours."""

    def slopes(self, heights: Floats) -> Floats:
        """(points,) rise over run."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A `FlowGraph` of (rows, columns) points, numbered row by row."""

    shape: tuple[int, int]
    spacing: tuple[float, float]
    wraps: bool

    @property
    def areas(self) -> float:
        """The area of one cell."""
        return self.spacing[0] * self.spacing[1]

    def receivers(self, heights: Floats, seed: int, step: int) -> tuple[Ints, Floats]:
        """The (points,) steepest of eight neighbours, with some noise, and the (points,) distances."""
        rows, columns = self.shape
        here = heights.reshape(self.shape)
        around = np.pad(here, 1, "wrap") if self.wraps else np.pad(here, 1, constant_values=np.inf)
        jitter = 1 + _JITTER * white_noise(seed, step, indices(columns + 8)[None], indices(rows)[:, None])
        steps = np.array([(0, 0), *((y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x)])
        distances = np.hypot(steps[:, 1] * self.spacing[0], steps[:, 0] * self.spacing[1]).astype(np.float32)
        distances[0] = 1
        runs = distances * np.where(steps.all(axis=1), _DIAGONAL, 1).astype(np.float32)
        best, direction = np.zeros(self.shape, np.float32), np.zeros(self.shape, np.int8)
        for number, (y, x) in enumerate(steps[1:], 1):
            drop = (here - around[1 + y : 1 + y + rows, 1 + x : 1 + x + columns]) / runs[number]
            drop *= jitter[:, number : number + columns]
            direction = np.maximum(direction, (drop > best) * np.int8(number))
            np.maximum(best, drop, out=best)
        ys, xs = steps.T.astype(np.int32)
        to_rows, to_columns = (
            indices(rows)[:, None] + ys.take(direction),
            indices(columns) + xs.take(direction),
        )
        to_rows[[0, -1]] %= rows
        to_columns[:, [0, -1]] %= columns
        return (to_rows * columns + to_columns).ravel(), distances.take(direction).ravel()

    def boundary_pairs(self, labels: Ints) -> tuple[Ints, Ints]:
        """Two (pairs,) arrays: the neighbours in a row or a column whose (points,) labels differ."""
        table, columns = labels.reshape(self.shape), self.shape[1]
        differs = [table != np.roll(table, -1, axis) for axis in (0, 1)]
        differs[0][-1] &= self.wraps
        differs[1][:, -1] &= self.wraps
        north, east = map(np.flatnonzero, differs)
        above, beside = (north + columns) % len(labels), east - east % columns + (east + 1) % columns
        return np.append(north, east), np.append(above, beside)

    def smoothed(self, values: Floats) -> Floats:
        """(points,) the mean of the values at the four nearest neighbours."""
        south, north, west, east = self._neighbours(values)
        return ((south + north + west + east) / 4).ravel()

    def slopes(self, heights: Floats) -> Floats:
        """(points,) rise over run, by central differences."""
        south, north, west, east = self._neighbours(heights)
        x, y = (
            (east - west) / np.float32(2 * self.spacing[0]),
            (north - south) / np.float32(2 * self.spacing[1]),
        )
        return np.sqrt(x * x + y * y).ravel()

    def around(self, point: int, radius: float) -> tuple[Ints, Floats]:
        """The (n,) points in a square of this half width round one, and their (n,) distances from it."""
        places, squares = [], []
        for middle, count, step in zip(
            divmod(point, self.shape[1]), self.shape, self.spacing[::-1], strict=True
        ):
            reach = min(int(radius / step), (count - 1) // 2)
            line = middle + np.arange(-reach, reach + 1)
            line = line if self.wraps else line[(line >= 0) & (line < count)]
            places.append(line % count)
            squares.append(((line - middle) * step) ** 2)
        return np.add.outer(places[0] * self.shape[1], places[1]).ravel(), np.sqrt(
            np.add.outer(*squares)
        ).ravel()

    def _neighbours(self, values: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        around = np.pad(values.reshape(self.shape), 1, "wrap" if self.wraps else "edge")
        return around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]


@dataclass(frozen=True, eq=False)
class MeshGraph:
    """A `FlowGraph` along the edges of a mesh."""

    edges: Ints
    """(edges, 2) points."""
    lengths: Floats
    """(edges,)"""
    areas: Floats
    """(points,)"""

    def receivers(self, heights: Floats, seed: int, step: int) -> tuple[Ints, Floats]:
        """The (points,) far ends of the steepest edges, with some noise, and their (points,) lengths."""
        a, b = self.edges.T
        drops = (heights.take(a) - heights.take(b)) / self.lengths
        scores = np.abs(drops) * (1 + _JITTER * white_noise(seed, step, indices(len(a))))
        upper, best = np.where(drops > 0, a, b), np.zeros(len(heights), np.float32)
        np.maximum.at(best, upper, scores)
        chosen = np.flatnonzero((scores == best.take(upper)) & (scores > 0))
        found, distances = indices(len(heights)), np.ones(len(heights), np.float32)
        found[upper[chosen]], distances[upper[chosen]] = (a + b - upper)[chosen], self.lengths[chosen]
        return found, distances

    def boundary_pairs(self, labels: Ints) -> tuple[Ints, Ints]:
        """Two (pairs,) arrays: the ends of the edges across which the (points,) labels differ."""
        a, b = self.edges[labels.take(self.edges[:, 0]) != labels.take(self.edges[:, 1])].T
        return a, b

    def smoothed(self, values: Floats) -> Floats:
        """(points,) the mean of the values at the far ends of each point's edges."""
        return self._means(values.take(self.edges[:, ::-1].ravel()))

    def slopes(self, heights: Floats) -> Floats:
        """(points,) rise over run. The mean square along edges in all directions is half of its square."""
        rises = (heights.take(self.edges[:, 0]) - heights.take(self.edges[:, 1])) / self.lengths
        return np.sqrt(2 * self._means(np.repeat(rises * rises, 2)))

    def _means(self, at_ends: Floats) -> Floats:
        ends, count = self.edges.ravel(), len(self.areas)
        return sum_by(ends, at_ends, count) / np.bincount(ends, minlength=count).clip(1).astype(np.float32)


def route_depressions(
    graph: FlowGraph, heights: Floats, receivers: Ints, outlets: Flags
) -> tuple[Ints, Floats]:
    """New (points,) receivers by which every pit spills over its lowest saddle, and (points,) lake levels.

    `outlets` flags the (points,) at which water leaves. The basins are merged in rounds, as in Boruvka's
    minimum spanning tree, with all the outlets as one basin (after Cordonnier, Bovy and Braun 2019).
    """
    ends = roots(receivers.astype(np.intp))
    pits = np.flatnonzero((ends == indices(len(ends))) & ~outlets)
    numbers = np.zeros(len(ends), np.int32)
    numbers[pits] = 1 + indices(len(pits))
    basins = numbers.take(ends)
    a, b = graph.boundary_pairs(basins)
    saddles = np.maximum(heights.take(a), heights.take(b))
    order = np.argsort(saddles)
    a, b, saddles = a.take(order), b.take(order), saddles.take(order)

    receivers, groups = receivers.copy(), indices(len(pits) + 1)
    levels = np.full(len(groups), -np.inf, np.float32)
    one, other = basins.take(a), basins.take(b)
    while len(a):
        lowest = np.full(len(groups), len(a), np.int32)  # The saddles are in order of height.
        np.minimum.at(lowest, one, indices(len(a)))
        np.minimum.at(lowest, other, indices(len(a)))
        spilling = np.flatnonzero(lowest[1:] < len(a)) + 1
        saddle = lowest[spilling]
        into = indices(len(groups))
        into[spilling] = one[saddle] + other[saddle] - spilling
        flood = np.full(len(groups), -np.inf, np.float32)
        flood[spilling] = saddles[saddle]
        levels = np.maximum(levels, flood.take(groups))

        # Two basins that spill into each other become one lake, which spills in a later round.
        stays = (into[into[spilling]] == spilling) & (spilling < into[spilling])
        into[spilling[stays]] = spilling[stays]
        spilling, saddle = spilling[~stays], saddle[~stays]
        receivers[pits[spilling - 1]] = np.where(one[saddle] == spilling, b[saddle], a[saddle])
        merged = roots(into)
        groups, one, other = merged.take(groups), merged.take(one), merged.take(other)
        apart = np.flatnonzero(one != other)
        a, b, saddles, one, other = (values.take(apart) for values in (a, b, saddles, one, other))
    return receivers, levels.take(basins)


def flow_accumulation(receivers: Ints, amounts: Floats) -> Floats:
    """(points,) each one's own amount plus all that is upstream of it.

    Most points are near a ridge, so they are passed on from the ridges down, each once. The long rivers that
    are left would take a round for each point of their length, and are summed by pointer doubling.
    """
    count, totals, ahead = len(receivers), amounts.astype(np.float32), receivers.astype(np.intp)
    donors = np.bincount(ahead, minlength=count)  # A root is its own, so it is never passed on.
    front, places = np.flatnonzero(donors == 0), np.empty(count, np.intp)
    while len(front) > _NARROWEST_FRONT:
        targets = ahead.take(front)
        np.add.at(totals, targets, totals.take(front))
        np.subtract.at(donors, targets, 1)
        donors[front] = -1
        ready = targets.compress(donors.take(targets) == 0)
        places[ready] = order = np.arange(len(ready))
        front = ready.compress(places.take(ready) == order)

    rivers = np.flatnonzero(donors >= 0)
    places[rivers] = np.arange(len(rivers))
    totals[rivers] = _doubled(places.take(ahead.take(rivers)), totals.take(rivers))
    return totals


def _doubled(receivers: Ints, amounts: Floats) -> Floats:
    """`flow_accumulation` in log2 of the longest path's rounds. Water leaves the roots for an extra point."""
    count = len(receivers)
    ahead, totals = (
        np.append(np.where(receivers == indices(count), count, receivers), [count]),
        np.append(amounts, [0.0]),
    )
    while ahead.min() < count:
        totals = totals + np.bincount(ahead, totals, count + 1)
        ahead = ahead.take(ahead)
    return totals[:count]


def solve_downstream(receivers: Ints, factors: Floats, constants: Floats) -> Floats:
    """The (points,) z for which `z = factors * z[receivers] + constants`, by pointer doubling.

    The factors must be below 1, and 0 at the roots.
    """
    ahead = receivers.astype(np.intp)
    while factors.max(initial=0) > 1e-4:
        constants = constants + factors * constants.take(ahead)
        factors = factors * factors.take(ahead)
        ahead = ahead.take(ahead)
    return constants + factors * constants.take(ahead)
