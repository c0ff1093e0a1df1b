"""A four-wide bounding volume hierarchy that answers many queries at once, a level at a time."""

from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from itertools import combinations

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, indices, planar, rows
from ..vectors import dot, length, scaled, unit

_BRANCHING = 4
_BITS = 20
_GUARDS = sum(1 << (_BITS + axis * (_BITS + 1)) for axis in range(3))
"""A corner is three fields of one integer, with a guard bit above each. One subtraction then compares
all three axes: a guard survives where its field had no need to borrow."""
_SPREAD = (np.arange(1024, dtype=np.int64)[:, None] >> np.arange(10) & 1) @ 8 ** np.arange(10, dtype=np.int64)
"""Each number of ten bits, with two zeros put between its bits."""
_FILTER_ABOVE = 3
"""With more nodes than this for each query, it pays to call the node filter."""

Pairs = Iterator[tuple[Ints, Ints]]
"""Blocks of two (pairs,) arrays of indices."""
NodeFilter = Callable[[int, Ints, Ints], Flags]
"""Given a level and (pairs,) queries and nodes, the (pairs,) flags of those that are worth descending."""


class BVH:
    """A complete tree over boxes with (n, 3) low and high corners, built by median splits. It needs one box.

    The children of node `i` are the nodes from `4 * i` of the next level, and leaf `i` is box `order[i]`.
    Boxes that have only moved can pass the (n,) `order` of an earlier tree, which saves sorting them. Splits
    use only the first so many `axes`.
    """

    def __init__(self, lows: Floats, highs: Floats, order: Ints | None = None, axes: int = 3) -> None:
        self.order = _median_order((lows + highs)[:, :axes]) if order is None else order
        low, high = rows(planar(lows), self.order), rows(planar(highs), self.order)
        self.boxes: list[tuple[Floats, Floats]] = []
        """For each level below the root, the (nodes, 3) low and high corners. The last is the leaves."""
        while len(low) > 1 or not self.boxes:
            self.boxes.insert(0, (low, high))
            low, high = _over_siblings(np.minimum, low), _over_siblings(np.maximum, high)
        self.low, self.high = low[0].astype(float), high[0].astype(float)
        self._scale = (2**_BITS - 1) / np.maximum(self.high - self.low, 1e-30)

    @cached_property
    def _levels(self) -> list[tuple[Ints, Ints]]:
        return [
            (_by_parent(self._packed(low), _GUARDS - (_GUARDS >> _BITS)), _by_parent(self._packed(high), 0))
            for low, high in self.boxes
        ]

    def overlapping(self, lows: Floats, highs: Floats, node_filter: NodeFilter | None = None) -> Pairs:
        """Blocks of (query, box) pairs that overlap or very nearly do, for (queries, 3) corners."""
        inside = [
            (highs[:, axis] >= self.low[axis]) & (lows[:, axis] <= self.high[axis]) for axis in range(3)
        ]
        near = np.flatnonzero(reduce(np.logical_and, inside))
        for block in blocks(len(near), _BRANCHING):
            active = near[block]
            low = self._packed(rows(lows, active)) - _GUARDS
            high = self._packed(rows(highs, active)) | _GUARDS
            pending = [(0, np.arange(len(active)), np.zeros(len(active), np.intp))]
            while pending:
                level, queries, nodes = pending.pop()
                overlap, child_lows = (
                    table.take(nodes, axis=1, mode="wrap") for table in self._levels[level][::-1]
                )
                overlap -= rows(low, queries)
                overlap &= np.subtract(rows(high, queries), child_lows, out=child_lows)
                children, kept = _surviving_guards(overlap)
                nodes, queries = _BRANCHING * rows(nodes, kept) + children, rows(queries, kept)
                real = nodes < len(self.boxes[level][0])
                if node_filter and len(nodes) > _FILTER_ABOVE * len(active):
                    real &= node_filter(level, rows(active, queries), nodes * real)
                if not real.all():
                    queries, nodes = queries.compress(real), nodes.compress(real)
                if level + 1 < len(self._levels):
                    pending += [(level + 1, queries[part], nodes[part]) for part in blocks(len(nodes), 2)]
                elif len(nodes):
                    yield rows(active, queries), rows(self.order, nodes)

    def pairs(self) -> Pairs:
        """Blocks of (box, box) pairs that overlap each other, each pair once."""
        for level, (lows, highs) in enumerate(self._levels):
            siblings = []
            for a, b in combinations(range(_BRANCHING), 2):
                overlap = ((highs[a] | _GUARDS) - lows[b]) & ((highs[b] | _GUARDS) - lows[a]) & _GUARDS
                siblings.append(_BRANCHING * np.flatnonzero(overlap == _GUARDS) + np.array([[a], [b]]))
            first, second = np.concatenate(siblings, axis=1)
            for block in blocks(len(first), _BRANCHING):
                yield from self._descend(level, first[block], second[block])

    def _descend(self, level: int, first: Ints, second: Ints) -> Pairs:
        if level + 1 == len(self._levels):
            real = np.maximum(first, second) < len(self.order)
            yield rows(self.order, first.compress(real)), rows(self.order, second.compress(real))
            return
        lows, highs = self._levels[level + 1]
        low, high = (table.take(first, axis=1, mode="clip")[:, None] for table in (lows, highs))
        overlap = (high | _GUARDS) - lows.take(second, axis=1, mode="clip")
        overlap &= highs.take(second, axis=1, mode="clip") - (low - _GUARDS)
        children, parents = _surviving_guards(overlap.reshape(_BRANCHING * _BRANCHING, -1))
        first = _BRANCHING * rows(first, parents) + (children >> 2)
        second = _BRANCHING * rows(second, parents) + (children & 3)
        for block in blocks(len(first), _BRANCHING if level + 2 < len(self._levels) else 1):
            yield from self._descend(level + 1, first[block], second[block])

    def along_segments(self, starts: Floats, stops: Floats) -> Pairs:
        """As `overlapping`, for segments with (queries, 3) ends.

        Long ones skip the nodes far from their line.
        """

        def near_the_line(level: int, queries: Ints, nodes: Ints) -> Flags:
            centres, radii = self._spheres[level]
            origins = rows(starts, queries)
            direction, offset = unit(rows(stops, queries) - origins), rows(centres, nodes) - origins
            offset -= scaled(direction, dot(direction, offset))
            return dot(offset, offset) <= radii.take(nodes) ** 2

        return self.overlapping(np.minimum(starts, stops), np.maximum(starts, stops), near_the_line)

    @cached_property
    def _spheres(self) -> list[tuple[Floats, Floats]]:
        rounding = 1e-5 * float(length(self.high - self.low))
        return [((low + high) / 2, length(high - low) / 2 + rounding) for low, high in self.boxes]

    def _packed(self, corners: Floats) -> Ints:
        quantised = np.subtract(corners.T, self.low[:, None], order="C")
        quantised *= self._scale[:, None]
        x, y, z = quantised.clip(0, 2**_BITS - 1, out=quantised).astype(np.int64)
        return x | y << _BITS + 1 | z << 2 * (_BITS + 1)


def morton_order(centres: Floats) -> Ints:
    """(n,) an `order` for a BVH, along a Z curve through (n, 3) centres (Morton 1966).

    Its boxes are looser than those of median splits, but it is several times quicker to find. That suits
    a tree that is walked only once.
    """
    places = centres.T - centres.T.min(axis=1, keepdims=True)
    cells = (places * ((2**_BITS - 1) / max(float(places.max()), 1e-30))).astype(np.intp)
    return np.argsort(morton_codes(cells))


def morton_codes(cells: Ints) -> Ints:
    """(n,) the places along a Z curve of (3, n) cells, whose coordinates have up to 20 bits."""
    coarse, fine = (
        reduce(np.bitwise_or, (rows(_SPREAD << axis, cells[axis] >> shift & 1023) for axis in range(3)))
        for shift in (10, 0)
    )
    return coarse << 30 | fine


def _surviving_guards(differences: Ints) -> tuple[Ints, Ints]:
    """The rows and columns of the packed differences in which all three guard bits are still set."""
    differences &= _GUARDS
    found, (count, width) = np.flatnonzero(differences == _GUARDS), differences.shape
    starts = np.searchsorted(found, width * np.arange(count + 1))
    lines = np.arange(count).repeat(starts[1:] - starts[:-1])
    return lines, found - width * lines


def _over_siblings(combine: np.ufunc, corners: Floats) -> Floats:
    padded = rows(corners, np.minimum(indices(-(-len(corners) // _BRANCHING) * _BRANCHING), len(corners) - 1))
    return reduce(combine, (padded[child::_BRANCHING] for child in range(_BRANCHING)))


def _by_parent(corners: Ints, filler: int) -> Ints:
    """(children, parents) packed corners, with `filler` for the children that the last parent lacks."""
    return (
        np.append(corners, np.full(-len(corners) % _BRANCHING, filler, np.int64))
        .reshape(-1, _BRANCHING)
        .T.copy()
    )


def _median_order(centres: Floats) -> Ints:
    """(n,) an order of (n, axes) centres in which each aligned run of a power of two is split at its median.

    Each run is split along its own longest axis.
    """
    count = len(centres)
    size = 1 << (count - 1).bit_length()
    coordinates = np.full((centres.shape[1], count + 1), np.nan, np.float32)  # The filler sorts last.
    coordinates[:, :count] = (centres - centres[0]).T
    order = np.minimum(np.arange(size), count)
    while size > _BRANCHING:
        runs = order[: -(-count // size) * size].reshape(-1, size)
        sample = coordinates.take(runs[:, :: max(1, size // 16)].T, axis=1, mode="wrap")
        axes = np.nan_to_num(np.fmax.reduce(sample, axis=1) - np.fmin.reduce(sample, axis=1)).argmax(axis=0)
        keys = rows(coordinates.ravel(), runs + axes[:, None] * (count + 1))
        halves = np.argpartition(keys, size // 2, axis=1) + size * np.arange(len(runs))[:, None]
        order, size = rows(order, halves.ravel()), size // 2
    return order[order < count]
