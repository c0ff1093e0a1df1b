"""Which triangles of a mesh touch or pass through each other, by the separating axis theorem.

One signed number answers both questions. A pair's separation is positive where there is a gap between the
two, zero where they touch or lie on each other, and negative where each reaches through the other.
"""

from itertools import chain

import numpy as np

from ..arrays import BLOCK, Flags, Floats, Ints, blocks, concatenate_columns, flags, indices, rows
from ..jobs import Job
from ..vectors import cross, dot, length, reciprocal, unit
from .bvh import BVH, Pairs, morton_order
from .triangles import Triangles

Corners = list[Floats]
"""Three (pairs, 3) arrays."""
_SIEVE_COST = 8
"""For `blocks`."""


def contacts_job(triangles: Triangles, margin: float, among: Ints | None = None) -> Job[tuple[Ints, Ints]]:
    """The (pairs,) first and second triangles whose separation is at most `margin`.

    A negative margin finds only those that cross by that much. The vertices and edges that a pair shares do
    not count. With (n,) triangles `among`, every pair has one of those.
    """
    found, done = [(indices(0), indices(0))], 0
    expected = 4 * len(triangles.verts if among is None else among)
    if expected:
        sieve = _Sieve(triangles, -margin) if margin < 0 and among is None else None
        for first, second in _batched(_candidates(triangles, margin, among)):
            done += len(first)
            if sieve:
                first, second = sieve.straddling(first, second)
            near = in_contact(triangles, first, second, margin) if len(first) else first
            found.append((first.take(near), second.take(near)))
            yield done / (done + expected)
    first, second = concatenate_columns(found)
    return first, second


def _batched(pairs: Pairs) -> Pairs:
    """Small blocks joined, since the tests take hundreds of calls however few the pairs."""
    waiting, count = [], 0
    for block in chain(pairs, [None]):
        if block:
            waiting.append(block)
            count += len(block[0])
        if count > (BLOCK if block else 0):
            first, second = concatenate_columns(waiting)
            yield first, second
            waiting, count = [], 0


class _Sieve:
    """A quick test that most pairs fail: to cross, each must reach to both sides of the other's plane."""

    def __init__(self, triangles: Triangles, depth: float) -> None:
        self._points, self._verts = triangles.planar_points.T, np.array(triangles.verts.T, np.intp, order="C")
        self._planes, self._depth = (
            np.empty((4, len(triangles.verts))),
            depth / 2,
        )  # Half is left for rounding.
        for block in blocks(len(triangles.verts), _SIEVE_COST):
            a, b, c = (rows(self._points.T, column) for column in self._verts[:, block])
            normals = unit(cross(b - a, c - a))
            self._planes[:3, block], self._planes[3, block] = normals.T, dot(normals, a)

    def straddling(self, first: Ints, second: Ints) -> tuple[Ints, Ints]:
        """Those of (pairs,) triangles that pass."""
        for _ in range(2):
            passes = np.empty(len(first), bool)
            for block in blocks(len(first), _SIEVE_COST):
                planes = self._planes.take(second[block], axis=1, mode="wrap")
                verts = self._verts.take(first[block], axis=1, mode="wrap")
                heights = np.einsum("acn,an->cn", self._points.take(verts, axis=1, mode="wrap"), planes[:3])
                below, above = planes[3] - heights.min(axis=0), heights.max(axis=0) - planes[3]
                passes[block] = np.minimum(below, above) >= self._depth
            first, second = second.compress(passes), first.compress(passes)
        return first, second


def _candidates(triangles: Triangles, margin: float, among: Ints | None) -> Pairs:
    """Pairs whose boxes come within the margin. A negative one rules out the many that only touch."""
    lows, highs = triangles.box
    if among is None:
        order = morton_order(lows + highs) if margin < 0 else triangles.order
        yield from (BVH(lows, highs + margin, order) if margin else triangles.bvh).pairs()
        return
    tree = BVH(rows(lows, among), rows(highs, among) + margin)
    others = np.flatnonzero(~flags(among, len(lows)))
    for first, second in tree.pairs():
        yield among.take(first), among.take(second)
    for first, second in tree.overlapping(rows(lows, others), rows(highs, others) + margin):
        yield others.take(first), among.take(second)


def in_contact(triangles: Triangles, first: Ints, second: Ints, margin: float) -> Ints:
    """(found,) indices into (pairs,) triangles, of those whose separation is at most the margin."""
    left = np.arange(len(first))
    for _ in range(2):  # Nearly all are settled by one lying to one side of the other's plane.
        ours, theirs = rows(triangles.verts, first).T, rows(triangles.verts, second).T
        a, b, c = triangles.corners(second)
        normals = unit(cross(b - a, c - a))
        heights = np.stack([dot(corner - a, normals) for corner in triangles.corners(first)])
        heights[(ours == theirs[0]) | (ours == theirs[1]) | (ours == theirs[2])] = np.nan
        kept = np.flatnonzero(~(np.maximum(np.fmin.reduce(heights), -np.fmax.reduce(heights)) > margin))
        first, second, left = second.take(kept), first.take(kept), left.take(kept)

    ours, theirs = rows(triangles.verts, first).T, rows(triangles.verts, second).T
    is_shared = ours[:, None] == theirs
    counts = is_shared.sum(axis=(0, 1))
    is_found = (counts > 2) & (margin >= 0)
    for count, test in enumerate((_are_within, _meet_beyond_a_vertex, _are_folded)):
        if len(pairs := np.flatnonzero(counts == count)):
            shape, triangle = (
                _odd_corner_first(
                    triangles, verts[:, pairs], is_shared[..., pairs].any(axis=axis) == (count < 2)
                )
                for verts, axis in ((ours, 1), (theirs, 0))
            )
            is_found[pairs] = test(shape, triangle, margin)
    return left[is_found]


def _odd_corner_first(triangles: Triangles, verts: Ints, is_odd: Flags) -> Corners:
    """The corners at (3, pairs) verts, each triangle turned to start at the one that is flagged."""
    turned = np.take_along_axis(verts, (is_odd.argmax(axis=0) + np.arange(3)[:, None]) % 3, axis=0)
    return [rows(triangles.planar_points, column) for column in turned]


def _meet_beyond_a_vertex(ours: Corners, theirs: Corners, margin: float) -> Flags:
    """Triangles that share their first corner meet elsewhere only if the far side of one meets the other."""
    return _are_within(ours[1:], theirs, margin) | _are_within(theirs[1:], ours, margin)


def _are_folded(ours: Corners, theirs: Corners, margin: float) -> Flags:
    """Triangles that share all but their first corner meet elsewhere only if they lie on each other."""
    hinge = unit(ours[2] - ours[1])
    a, b = (cross(hinge, corners[0] - ours[1]) for corners in (ours, theirs))
    return (dot(a, b) >= 0) & (length(cross(a, b)) * reciprocal(np.maximum(length(a), length(b))) <= margin)


def _are_within(shape: Corners, triangle: Corners, margin: float) -> Flags:
    """(pairs,) whether no axis parts a segment or a triangle from a triangle by more than the margin."""
    count, origin = len(shape[0]), triangle[0]
    points = [corner - origin for corner in (*triangle, *shape)]
    ends = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)][: 6 if len(shape) == 3 else 4]
    sides = [points[stop] - points[start] for start, stop in ends]
    normal = cross(sides[0], sides[1])

    # Each axis is the cross product of two of these vectors. Those within the plane part coplanar pairs.
    vectors, left = [*sides, normal], np.arange(count)
    stages = [[(-1, side) for side in range(3)], [(-1, side) for side in range(3, len(sides))]]
    stages += [[(0, 1), *[(3, 4)] * (len(shape) == 3)]]
    stages += [[(ours, theirs) for theirs in range(3)] for ours in range(3, len(sides))]
    for stage in stages:
        is_near = np.ones(len(left), bool)
        for i, j in stage:
            axis = cross(vectors[i], vectors[j])
            size = length(axis)
            spans = np.stack([dot(point, axis) for point in points])
            gaps = np.maximum(spans[3:].min(0) - spans[:3].max(0), spans[:3].min(0) - spans[3:].max(0))
            is_near &= gaps <= margin * size
        kept = np.flatnonzero(is_near)
        if not len(left := left.take(kept)):
            break
        points, vectors = ([rows(each, kept) for each in arrays] for arrays in (points, vectors))
    return flags(left, count)
