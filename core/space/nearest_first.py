"""Branch and bound over a BVH: the best triangle for each of many queries, such as a ray's first hit.

All the queries descend together. Where they reach many nodes, each query's nearer nodes are followed down to
their triangles first. What those give rules out most of its farther nodes, which are then never opened.
"""

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, concatenate_columns, rows, run_minima, run_starts
from .bvh import BVH
from .cylinders import Cylinders
from .triangles import Triangles, triangle_boxes

_PADDING = 2e-6
"""Boxes are larger by this much, which is many times what float32 can round a test of one by."""
_ABSENT = -1e15
"""The half size of a child that its parent lacks. No query comes near such a box."""
_MAX_LIMIT = 1e20
"""More than any bound on a real box, and less than any on an absent one."""
_NONE = np.iinfo(np.int32).max
"""No triangle. It loses a tie with any."""
_MAX_PAIRS = 1 << 18
"""More (query, node) pairs than this are dealt with in turn, which bounds the memory."""
_MIN_PAIRS = 1024
"""Putting fewer than this in order costs more than it saves."""
_MAX_WIDTH = 32
"""With more nodes than this for each query, following them one at a time would take quadratic time."""
_COST = 8
"""Of a pair, for `blocks`."""


class Queries(Protocol):
    """A batch of queries, each of which gives every triangle a cost and wants the cheapest."""

    limits: Floats
    """(queries,) the highest cost that is of interest."""
    first_width: float
    """On the first descent, if the queries reach more nodes each than this, all but their nearest wait."""
    later_width: float
    """The same, for the nodes that have waited."""

    def box_costs(
        self, queries: Ints, centres: Floats, halves: Floats, limits: Floats
    ) -> tuple[Floats, Flags]:
        """(pairs, 4) lower bounds on the cost in (3, pairs, 4) boxes, and which are within (pairs, 4) limits.

        The arguments are float32 copies, which may be overwritten.
        """

    def cull(self, level: int, queries: Ints, nodes: Ints, limits: Floats) -> Flags | None:
        """(pairs,) which nodes of a BVH level pass a second, finer test, or None to keep them all.

        It may lower the (queries, 4) limits, to costs that some triangle is sure to meet.
        """

    def triangle_costs(self, queries: Ints, corners: list[Floats]) -> tuple[Ints, Floats]:
        """The (found,) pairs that have a cost, and those costs. Triangles have three (pairs, 3) corners."""


class _Pairs(NamedTuple):
    """Nodes that queries have still to open, in order of query."""

    queries: Ints
    nodes: Ints
    bounds: Floats

    def select(self, chosen: Flags) -> "_Pairs":
        kept = np.flatnonzero(chosen)
        return _Pairs(*(rows(values, kept) for values in self))


class _Best:
    """Each query's cheapest triangle so far."""

    def __init__(self, limits: Floats) -> None:
        self.triangles, self.costs = np.full(len(limits), _NONE, np.int32), limits.clip(-1, _MAX_LIMIT)
        self.limits = np.repeat(self.costs.astype(np.float32), 4).reshape(-1, 4)
        """(queries, 4) the costs again, once for each child of a node."""

    def offer(self, queries: Ints, triangles: Ints, costs: Floats) -> None:
        """Keep the better of these (pairs,) candidates, which are in order of query."""
        kept = np.flatnonzero(costs <= rows(self.costs, queries))
        if not len(kept):
            return
        queries, triangles, costs = rows(queries, kept), rows(triangles, kept), rows(costs, kept)
        starts = np.flatnonzero(run_starts(queries))
        improved, lowest = rows(queries, starts), np.minimum.reduceat(costs, starts)
        tied = np.where(lowest == rows(self.costs, improved), rows(self.triangles, improved), _NONE)
        self.costs[improved] = lowest
        lower_limits(self.limits, improved, lowest)
        winners = np.where(costs == rows(self.costs, queries), triangles, _NONE)
        self.triangles[improved] = np.minimum(np.minimum.reduceat(winners, starts), tied)


class SearchTree:
    """A BVH over at least one triangle, from (vertices, 3) points and (triangles, 3) verts.

    It works in a unit space, in which the triangles are centred and reach at most 1 along each axis. So
    float32 serves for the boxes, whatever the mesh's size and however far it is from the origin.
    """

    def __init__(self, points: Floats, verts: Ints) -> None:
        used = np.zeros(len(points), bool)
        used[verts] = True
        columns = np.array(points.T, np.float64, order="C")
        in_use = columns if used.all() else columns.compress(used, axis=1)
        low, high = in_use.min(axis=1), in_use.max(axis=1)
        self.centre = (low + high) / 2
        self.scale = 2.0 ** int(np.frexp((high - low).max() / 2)[1])
        """The length of a unit. It is a power of two, so that dividing by it rounds nothing."""
        self.half_size = (high - low) / 2 / self.scale
        unit_points = self.to_unit(columns.T).clip(-1, 1)  # Only points that no triangle uses are clipped.
        self.triangles = Triangles(unit_points, verts)
        self.bvh = BVH(*triangle_boxes(unit_points.astype(np.float32), verts))
        self._levels = [_child_boxes(*corners) for corners in self.bvh.boxes]

    @cached_property
    def cylinders(self) -> Cylinders:
        """Tighter bounds on distance, which only closest points need."""
        return Cylinders(self.triangles, self.bvh)

    def to_unit(self, points: Floats) -> Floats:
        """(n, 3) points in the unit space."""
        return (points - self.centre) / self.scale

    def search(self, batch: Queries) -> Ints:
        """(queries,) the cheapest triangle within each query's limit, or -1. A tie goes to the lowest."""
        count, best = len(batch.limits), _Best(batch.limits)
        pending = [(0, _Pairs(np.arange(count), np.zeros(count, np.intp), np.zeros(count, np.float32)))]
        width = batch.first_width
        while pending:
            first_level, pairs = pending.pop()
            pairs = pairs.select(pairs.bounds <= rows(best.limits.ravel(), 4 * pairs.queries))
            for level in range(first_level, len(self._levels) + 1):
                if len(pairs.nodes) > _MAX_PAIRS:
                    pending.append((level, _Pairs(*(values[_MAX_PAIRS:] for values in pairs))))
                    pairs = _Pairs(*(values[:_MAX_PAIRS] for values in pairs))
                if (is_far := _are_far(pairs, width)) is not None:
                    pending.append((level, pairs.select(is_far)))
                    pairs = pairs.select(~is_far)
                if level and (is_kept := batch.cull(level - 1, *pairs[:2], best.limits)) is not None:
                    pairs = pairs.select(is_kept)
                if not len(pairs.nodes):
                    break
                if level < len(self._levels):
                    pairs = self._children(batch, level, pairs, best.limits)
                else:
                    self._test_leaves(batch, pairs, best)
            width = batch.later_width
        return np.where(best.triangles == _NONE, -1, best.triangles)

    def _children(self, batch: Queries, level: int, pairs: _Pairs, limits: Floats) -> _Pairs:
        """The children of each pair's node that could hold a triangle within its query's limit."""
        found = []
        for block in blocks(len(pairs.nodes), _COST):
            queries, nodes = pairs.queries[block], pairs.nodes[block]
            boxes = self._levels[level].take(nodes, axis=1, mode="wrap")
            bounds, is_open = batch.box_costs(queries, boxes[:3], boxes[3:], rows(limits, queries))
            kept = np.flatnonzero(is_open)
            parents = kept >> 2
            found.append(
                (rows(queries, parents), rows(nodes << 2, parents) | kept & 3, rows(bounds.ravel(), kept))
            )
        return _Pairs(*concatenate_columns(found))

    def _test_leaves(self, batch: Queries, pairs: _Pairs, best: _Best) -> None:
        for block in blocks(len(pairs.nodes), _COST):
            queries, triangles = pairs.queries[block], rows(self.bvh.order, pairs.nodes[block])
            found, costs = batch.triangle_costs(queries, self.triangles.corners(triangles))
            best.offer(rows(queries, found), rows(triangles, found), costs)


def lower_limits(limits: Floats, queries: Ints, costs: Floats) -> None:
    """Lower the rows of (queries, 4) limits to (n,) costs, for (n,) distinct queries."""
    lowered = per_child(np.minimum(costs, rows(limits.ravel(), 4 * queries)))
    limits.view(np.complex128)[queries, 0] = lowered.view(np.complex128)[:, 0]  # One element is a whole row.


def per_child(values: Floats) -> Floats:
    """(k, queries, 4) float32 from (k, queries), once for each child. numpy is slow to broadcast by four."""
    return np.repeat(values.astype(np.float32), 4).reshape(*values.shape, 4)


def _child_boxes(lows: Floats, highs: Floats) -> Floats:
    """(6, parents, 4) the centres and then the half sizes of boxes with (nodes, 3) corners."""
    count = len(lows)
    table = np.zeros((6, count + -count % 4), np.float32)
    table[:3, :count], table[3:, :count] = (lows + highs).T / 2, (highs - lows).T / 2 + _PADDING
    table[3:, count:] = _ABSENT
    return table.reshape(6, -1, 4)


def _are_far(pairs: _Pairs, width: float) -> Flags | None:
    """(pairs,) whether each should wait for its query's nearer nodes, or None if there is no gain in that."""
    count = len(pairs.nodes)
    if count < _MIN_PAIRS or not width < count / np.count_nonzero(run_starts(pairs.queries)) <= _MAX_WIDTH:
        return None
    return pairs.bounds > run_minima(pairs.queries, pairs.bounds)
