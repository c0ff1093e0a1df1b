"""Which triangles of a mesh touch or pass through each other, by the separating axis theorem.

One signed number answers both questions. A pair's separation is positive where there is a gap between the
two, zero where they touch or lie on each other, and negative where each reaches through the other.
"""

import numpy as np

from ..arrays import Flags, Floats, Ints, concatenate_columns, indices, planar, rows
from ..jobs import Job
from ..vectors import cross, dot, length, reciprocal, unit
from .bvh import BVH, Pairs
from .triangles import Triangles

Corners = list[Floats]
"""Three (pairs, 3) arrays."""


def contacts_job(triangles: Triangles, margin: float, among: Ints | None = None) -> Job[tuple[Ints, Ints]]:
    """The (pairs,) first and second triangles whose separation is at most `margin`.

    A negative margin finds only those that cross by that much. The vertices and edges that a pair shares do
    not count. With (n,) triangles `among`, every pair has one of those, and may come up twice.
    """
    found, done = [(indices(0), indices(0))], 0
    expected = 4 * len(triangles.verts if among is None else among)
    if expected:
        tester = _Tester(triangles, margin)
        for first, second in _candidates(triangles, max(margin, 0), among):
            found.append(tester.in_contact(first, second))
            done += len(first)
            yield done / (done + expected)
    first, second = concatenate_columns(found)
    return first, second


def _candidates(triangles: Triangles, margin: float, among: Ints | None) -> Pairs:
    lows, highs = triangles.box
    if among is None:
        yield from (BVH(lows, highs + margin, triangles.order) if margin else triangles.bvh).pairs()
        return
    is_among = np.zeros(len(lows), bool)
    is_among[among] = True
    tree, others = BVH(rows(lows, among), rows(highs, among) + margin), np.flatnonzero(~is_among)
    for first, second in tree.pairs():
        yield among.take(first), among.take(second)
    for first, second in tree.overlapping(rows(lows, others), rows(highs, others) + margin):
        yield others.take(first), among.take(second)


class _Tester:
    def __init__(self, triangles: Triangles, margin: float) -> None:
        self._triangles, self._margin, self._verts = triangles, margin, planar(triangles.verts)

    def in_contact(self, first: Ints, second: Ints) -> tuple[Ints, Ints]:
        """Those of the (n,) pairs that are."""
        for _ in range(2):  # Nearly all are settled by one lying to one side of the other's plane.
            ours, theirs = rows(self._verts, first).T, rows(self._verts, second).T
            is_shared = (ours == theirs[0]) | (ours == theirs[1]) | (ours == theirs[2])
            a, b, c = self._triangles.corners(second)
            normals = unit(cross(b - a, c - a))
            heights = np.stack([dot(corner - a, normals) for corner in self._triangles.corners(first)])
            heights[is_shared] = np.nan
            gaps = np.maximum(np.fmin.reduce(heights), -np.fmax.reduce(heights))
            kept = np.flatnonzero(~(gaps > self._margin))
            first, second = second.take(kept), first.take(kept)

        ours, theirs = rows(self._verts, first).T, rows(self._verts, second).T
        shared = ours[:, None] == theirs
        counts = shared.sum(axis=(0, 1))
        is_found = (counts > 2) & (self._margin >= 0)
        for count, test in enumerate((self._apart, self._at_a_vertex, self._at_an_edge)):
            pairs = np.flatnonzero(counts == count)
            # Each is turned so that its first corner is the odd one out: the shared one, or the one that is not.
            corners = (
                self._turned(verts[:, pairs], (shared[..., pairs].any(axis=axis) == (count < 2)).argmax(axis=0))
                for verts, axis in ((ours, 1), (theirs, 0))
            )
            is_found[pairs] = test(*corners)
        return first[is_found], second[is_found]

    def _turned(self, verts: Ints, firsts: Ints) -> Corners:
        turned = np.take_along_axis(verts, (firsts + np.arange(3)[:, None]) % 3, axis=0)
        return [rows(self._triangles.planar_points, column) for column in turned]

    def _apart(self, ours: Corners, theirs: Corners) -> Flags:
        return _are_within(ours, theirs, self._margin)

    def _at_a_vertex(self, ours: Corners, theirs: Corners) -> Flags:
        """They meet anywhere else only if the far side of one meets the other."""
        return _are_within(ours[1:], theirs, self._margin) | _are_within(theirs[1:], ours, self._margin)

    def _at_an_edge(self, ours: Corners, theirs: Corners) -> Flags:
        """They meet anywhere else only if they are folded together."""
        hinge = unit(ours[2] - ours[1])
        a, b = (cross(hinge, corners[0] - ours[1]) for corners in (ours, theirs))
        gaps = length(cross(a, b)) * reciprocal(np.maximum(length(a), length(b)))
        return (dot(a, b) >= 0) & (gaps <= self._margin)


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
        left = left.take(kept)
        points, vectors = ([rows(each, kept) for each in arrays] for arrays in (points, vectors))
    is_within = np.zeros(count, bool)
    is_within[left] = True
    return is_within
