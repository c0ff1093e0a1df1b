"""Which of many edge collapses can be made together, with no face flipped and the topology unchanged."""

import numpy as np

from ...arrays import Flags, Floats, Ints, blocks, flags, sum_by
from ...vectors import cross, dot, length, reciprocal, scaled, unit

_TURN = 0.2
"""The cosine of the most that a face may turn from the way that it faced at the start."""
_SLIVER = 2e-3
"""The least that a face may keep of twice its area over its squared sides. An equilateral one has 0.29."""
_ROUNDING = 1e-6


def _shapes(positions: Floats, triangles: Ints) -> tuple[Floats, Floats]:
    """For (3, vertices) positions and (3, n) triangles: twice their (n, 3) area vectors, and their (n,) sizes."""
    a, b, c = (positions.take(corner, axis=1, mode="wrap") for corner in triangles)
    ab, ac = (b - a).T, (c - a).T
    return cross(ab, ac), 2 * (dot(ab, ab) + dot(ac, ac) - dot(ab, ac))


def area_vectors(positions: Floats, triangles: Ints) -> Floats:
    """(n, 3) along the normal of each of (3, n) triangles on (3, vertices) positions, and twice its area long."""
    vectors = np.empty((3, triangles.shape[1]), np.float32).T
    for block in blocks(len(vectors), 8):
        vectors[block] = _shapes(positions, triangles[:, block])[0]
    return vectors


def facing_of(positions: Floats, triangles: Ints) -> Floats:
    """(4, n) each triangle's unit normal, and how thin it may become. One with no area faces as its neighbours do."""
    facing = np.empty((4, triangles.shape[1]), np.float32)
    for block in blocks(facing.shape[1], 8):
        vectors, sizes = _shapes(positions, triangles[:, block])
        areas = length(vectors)
        facing[:3, block] = scaled(vectors, reciprocal(areas)).T
        facing[3, block] = np.minimum(areas * reciprocal(sizes) / 4, _SLIVER) - _ROUNDING
    if len(flat := np.flatnonzero(facing[3] < 0)):
        facing[:3, flat] = 0
        around = sum(sum_by(corner, facing[:3].T, positions.shape[1]) for corner in triangles)
        facing[:3, flat] = unit(np.asarray(around)[triangles[:, flat]].sum(axis=0)).T
    return facing


def flipped(positions: Floats, triangles: Ints, facing: Floats, sources: Ints) -> Flags:
    """(n,) which of (3, n) triangles have turned over or become slivers, given their (n,) columns of `facing`."""
    found = np.empty(len(sources), bool)
    for block in blocks(len(found), 8):
        vectors, sizes = _shapes(positions, triangles[:, block])
        before = facing.take(sources[block], axis=1, mode="wrap")
        found[block] = dot(vectors, before.T) < _TURN * length(vectors) + before[3] * sizes
    return found


class Proposal:
    """Collapses of edges that share no vertex, in order of cost.

    Collapse `i` would make the vertex numbered `count + i`. So the highest vertex of a face that goes wrong names
    the dearest collapse that had a part in it, and that is the one to withdraw.
    """

    def __init__(self, triangles: Ints, edges: Ints, collapsing: Ints, positions: Floats) -> None:
        """The (3, faces) triangles, (2, edges) edges, (2, n) of those, and (3, count + n) positions."""
        self._collapsing, self._positions = collapsing, positions
        self._count = count = positions.shape[1] - collapsing.shape[1]
        self._numbers = np.arange(count)
        self._numbers[collapsing] = count + np.arange(collapsing.shape[1])
        moves = flags(collapsing, count)
        self._faces = _touching(triangles, moves)
        self._triangles = triangles.take(self._faces, axis=1)
        self._edges = edges.take(_touching(edges, moves), axis=1)
        self._dying = np.flatnonzero(_is_collapsed(self._numbers.take(self._triangles)))

    def dying_faces(self) -> Ints:
        """(n,) those that the collapses remove."""
        return self._faces.take(self._dying)

    def valid(
        self, facing: Floats, sources: Ints, valences: Ints, on_border: Flags, twins: Ints | None, most: int
    ) -> tuple[Flags, Flags]:
        """(n,) the collapses that are left after withdrawing any that do harm, and with each its (n,) twin.

        `sources` is each face's column of `facing`. `valences` counts the faces at each vertex.
        """
        collapsing, numbers, count = self._collapsing, self._numbers, self._count
        # A vertex with fewer faces is the tip of a lost ear, or on a shell that has become two faces back to back.
        fewest = np.minimum(3 - 2 * on_border.view(np.int8), valences)
        spare = np.concatenate(
            [valences - fewest, valences[collapsing].sum(axis=0) - fewest[collapsing].min(axis=0)]
        )
        is_valid, sources = np.ones(collapsing.shape[1], bool), sources.take(self._faces)
        is_refused = ~is_valid
        triangles, edges, own_sources = self._triangles, self._edges, sources
        while True:
            dying = numbers.take(self._triangles.take(self._dying, axis=1))
            is_dying = _is_collapsed(dying)
            self._dying, dying = self._dying[is_dying], dying[:, is_dying]
            starved = (spare < np.bincount(dying.ravel(), minlength=len(spare))).take(dying).any(axis=0)
            moved = numbers.take(triangles)
            turned = flipped(self._positions, moved, facing, own_sources) & ~_is_collapsed(moved)
            guilty = [
                dying[:, starved].max(axis=0),
                moved[:, turned].max(axis=0),
                _pinches(numbers.take(edges), dying),
            ]
            withdrawn = np.concatenate(guilty) - count
            is_refused[withdrawn := withdrawn[withdrawn >= 0]] = True
            if not len(withdrawn):
                removed = np.bincount(dying.max(axis=0) - count, minlength=len(is_valid))
                is_surplus = np.cumsum(removed) - removed >= most
                is_surplus &= twins is None or is_surplus[twins]
                if not len(withdrawn := np.flatnonzero(is_valid & is_surplus)):
                    return is_valid, is_refused
            withdrawn = withdrawn if twins is None else np.concatenate([withdrawn, twins[withdrawn]])
            is_valid[withdrawn], restored = False, collapsing[:, withdrawn]
            numbers[restored] = restored

            # Their neighbours may have relied on them.
            suspects = flags(restored, count)
            faces = _touching(self._triangles, suspects)
            triangles, own_sources = self._triangles.take(faces, axis=1), sources.take(faces)
            edges = self._edges.take(_touching(self._edges, suspects), axis=1)


def _touching(elements: Ints, vertices: Flags) -> Ints:
    """(found,) those of (k, n) edges or triangles that have one of these vertices."""
    return np.flatnonzero(vertices.take(elements, mode="wrap").any(axis=0))


def _is_collapsed(triangles: Ints) -> Flags:
    a, b, c = triangles
    return (a == b) | (b == c) | (c == a)


def _pinches(edges: Ints, dying: Ints) -> Ints:
    """(found,) the higher vertex of each of (2, n) edges that breaks the link condition (Dey et al. 1999).

    Two edges may become one only where the triangle between them collapses, as the (3, m) `dying` ones do.
    """
    keys, allowed = (np.sort(each.max(axis=0) << 32 | each.min(axis=0)) for each in (edges, dying))
    doubled = keys[1:][keys[1:] == keys[:-1]]
    if np.array_equal(doubled, allowed):
        return doubled[:0]
    earlier = np.arange(len(doubled)) - np.searchsorted(doubled, doubled)
    return (
        doubled[
            np.append(allowed, -1).take(np.searchsorted(allowed, doubled) + earlier, mode="clip") != doubled
        ]
        >> 32
    )
