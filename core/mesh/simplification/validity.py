"""Which of many edge collapses can be made together, with no face flipped and the topology unchanged."""

import numpy as np

from ...arrays import GOLDEN, Flags, Floats, Ints, first_equal, flags, indices
from .facing import Facing


class Proposal:
    """Collapses of edges that share no point, in order of cost, of which some are yet to be withdrawn.

    Collapse `i` would make the point numbered `count + i`. So the highest point of a face that goes wrong
    names the dearest collapse that had a part in it, and that is the one to withdraw.
    """

    def __init__(
        self, triangles: Ints, edges: Ints, collapsing: Ints, count: int, twins: Ints | None
    ) -> None:
        """The (3, faces) triangles and (2, edges) edges on `count` points, and (2, n) of those edges.

        Each collapse stands or falls with the one of its (n,) twins, if there are any.
        """
        self._collapsing, self._count, self._twins = collapsing, count, twins
        self.is_standing = np.ones(collapsing.shape[1], bool)
        self.is_refused = ~self.is_standing
        """(n,) those that were withdrawn for a fault of their own."""
        self._numbers = np.arange(count, dtype=np.intp)
        self._numbers[collapsing] = count + np.arange(collapsing.shape[1])
        moves = flags(collapsing, count)
        self._faces = _touching(triangles, moves)
        self._triangles = triangles.take(self._faces, axis=1)
        self._edges = edges.take(_touching(edges, moves), axis=1)
        self._dying = np.flatnonzero(_is_collapsed(self._numbers.take(self._triangles)))

    def dying_faces(self) -> Ints:
        """(n,) those that the standing collapses remove."""
        return self._faces.take(self._dying)

    def settle(
        self, positions: Floats, facing: Facing, sources: Ints, valences: Ints, fewest: Ints, most: int
    ) -> None:
        """Withdraw collapses until the rest do no harm, and remove no more faces than `most`.

        `positions` is (3, count + n), and `sources` the (faces,) number of each in `facing`. `valences`
        counts the faces at each point, and `fewest` those that it must keep.
        """
        collapsing, numbers, count = self._collapsing, self._numbers, self._count
        spare = np.concatenate(
            [valences - fewest, valences[collapsing].sum(axis=0) - fewest[collapsing].min(axis=0)]
        )
        facing, sources = facing.with_merged(collapsing), sources.take(self._faces)
        triangles, edges, own_sources = self._triangles, self._edges, sources
        is_single = ~repeats(self._triangles.take(self._dying, axis=1))
        while True:
            dying = numbers.take(self._triangles.take(self._dying, axis=1))
            still = np.flatnonzero(_is_collapsed(dying))
            self._dying, dying, is_single = (
                self._dying.take(still),
                dying.take(still, axis=1),
                is_single.take(still),
            )
            is_starving = (spare < np.bincount(dying.ravel(), minlength=len(spare))).take(dying).any(axis=0)
            moved = numbers.take(triangles)
            is_flipped = facing.flipped(positions, moved, own_sources) & ~_is_collapsed(moved)
            faulty = np.concatenate([doubled_points(dying)[is_starving], moved[:, is_flipped].max(axis=0)])
            withdrawn = np.concatenate([faulty, _pinches(numbers.take(edges), dying[:, is_single])]) - count
            self.is_refused[withdrawn := withdrawn[withdrawn >= 0]] = True
            if not (len(withdrawn) or len(withdrawn := self._surplus(dying, most))):
                return

            if self._twins is not None:
                withdrawn = np.concatenate([withdrawn, self._twins[withdrawn]])
            self.is_standing[withdrawn], restored = False, collapsing[:, withdrawn]
            numbers[restored] = restored
            suspects = flags(restored, count)  # Their neighbours may have relied on them.
            faces = _touching(self._triangles, suspects)
            triangles, own_sources = self._triangles.take(faces, axis=1), sources.take(faces)
            edges = self._edges.take(_touching(self._edges, suspects), axis=1)

    def _surplus(self, dying: Ints, most: int) -> Ints:
        """The collapses that come after those which remove `most` of the (3, n) dying faces."""
        removed = np.bincount(doubled_points(dying) - self._count, minlength=len(self.is_standing))
        is_surplus = self.is_standing & (np.cumsum(removed) - removed >= most)
        return np.flatnonzero(is_surplus if self._twins is None else is_surplus & is_surplus[self._twins])


def _touching(elements: Ints, points: Flags) -> Ints:
    """(found,) those of (k, n) edges or triangles that have one of these points."""
    return np.flatnonzero(points.take(elements, mode="wrap").any(axis=0))


def repeats(triangles: Ints) -> Flags:
    """(n,) which of (3, n) triangles are on the same points as an earlier one, as the back of a sheet is."""
    low, high = triangles.min(axis=0).astype(np.int64), triangles.max(axis=0)
    keys = (low << 32 | high).view(np.uint64) * GOLDEN + triangles.sum(axis=0, dtype=np.int64).view(np.uint64)
    return first_equal(keys) != indices(len(low))


def doubled_points(collapsed: Ints) -> Ints:
    """(n,) the point that each of (3, n) collapsed triangles has twice."""
    return np.where(collapsed[0] == collapsed[1], collapsed[0], collapsed[2])


def _is_collapsed(triangles: Ints) -> Flags:
    a, b, c = triangles
    return (a == b) | (b == c) | (c == a)


def _pinches(edges: Ints, dying: Ints) -> Ints:
    """(found,) the higher point of each of (2, n) edges that breaks the link condition (Dey et al. 1999).

    Two edges may become one only where the triangle between them collapses, as the (3, m) `dying` ones do.
    """
    keys, allowed = (
        np.sort(each.max(axis=0).astype(np.int64) << 32 | each.min(axis=0)) for each in (edges, dying)
    )
    doubled = keys[1:][keys[1:] == keys[:-1]]
    if np.array_equal(doubled, allowed):
        return doubled[:0]
    places = np.searchsorted(allowed, doubled) + np.arange(len(doubled)) - np.searchsorted(doubled, doubled)
    return doubled[np.append(allowed, [-1]).take(places, mode="clip") != doubled] >> 32
