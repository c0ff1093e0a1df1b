"""Collapsing edges in mirrored pairs, so that a symmetric mesh stays so."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Flags, Floats, Ints, indices, pair_keys, rows
from ...vectors import cross, dot, extent, length
from ..mesh import Mesh
from ..queries import closest_point
from .quadrics import Freedom

_MISMATCH = 2e-3
"""How far a vertex may be from the image of its twin, as a fraction of the mesh's size."""


@dataclass(frozen=True, eq=False)
class Mirror:
    """The symmetry of a mesh across the plane on which one coordinate is constant."""

    axis: int
    twins: Ints
    """(vertices,) the image of each: itself if it is on the plane, and -1 if it has none."""
    plane: float = 0.0
    """The value of that coordinate on the plane."""

    def orbits(self, vertices: Ints) -> Ints:
        """One number for each of these vertices and its twin."""
        return np.maximum(vertices, self.twins.take(vertices))

    def holds(self, ends: Ints) -> Flags:
        """(2, n) the ends that have a twin, on edges whose other end has none."""
        has_twin = self.twins.take(ends) >= 0
        return has_twin & ~has_twin[::-1]

    def leading(self, ends: Ints, edges: Ints) -> Ints:
        """Those of (n,) edges that can collapse with their images, or that need none."""
        own = ends.take(edges, axis=1)
        on_plane = self.twins.take(own) == own
        return edges[
            (self._images(ends, edges) >= 0) & (on_plane[0] == on_plane[1])
            | (self.twins.take(own) < 0).any(axis=0)
        ]

    def with_twins(self, ends: Ints, edges: Ints) -> tuple[Ints, Ints]:
        """The edges with its image after each, and for every one the place of its image, or its own."""
        images = self._images(ends, edges)
        is_pair = (images >= 0) & (images != edges)
        is_listed = np.stack([np.ones_like(is_pair), is_pair], axis=1)
        steps = np.stack([1 * is_pair, -1 * is_pair], axis=1)[is_listed]
        return np.stack([edges, images], axis=1)[is_listed], np.arange(len(steps)) + steps

    def agreed(self, ends: Ints, twins: Ints, places: Floats, freedom: Freedom) -> Freedom:
        """The freedom that puts the vertices of twin edges at the same place along them."""
        is_reversed = self.twins.take(ends[0]) == ends[1].take(twins)
        theirs = np.where(is_reversed, 1 - places[twins], places[twins])
        at_end = freedom.at_end | freedom.at_end[twins]
        is_crossing = is_reversed & (twins == indices(len(twins)))
        # The earlier of two leads, unless only the later is held to an end.
        follows = np.where(
            freedom.at_end == freedom.at_end[twins], twins < indices(len(twins)), ~freedom.at_end
        )
        places = np.where(is_crossing, np.float32(0.5), np.where(follows, theirs, places))
        return Freedom(places, places, at_end & ~is_crossing, freedom.slips)

    def balance(self, positions: Floats, twins: Ints, ends: Ints, at_end: Flags) -> None:
        """Make the (3, n) new vertices of (2, n) edges the images of their (n,) twins."""
        paired = np.flatnonzero((self.twins.take(ends) >= 0).all(axis=0) & ~at_end)
        positions[:, paired] = (
            positions[:, paired] + _flip(self.axis)[:, None] * positions[:, twins[paired]]
        ) / 2
        positions[self.axis, paired] += self.plane

    def follow(self, ends: Ints, numbers: Ints) -> None:
        """Pair the vertices that (2, n) edges have collapsed to, given every vertex's new number."""
        self.twins[ends[0]] = self.twins.take(ends).max(axis=0)
        self.twins[:] = np.where(self.twins < 0, -1, numbers.take(self.twins))

    def balanced(self, moves: Floats) -> Floats:
        """(vertices, 3) moves that are the same for twins."""
        return np.where(self.twins[:, None] < 0, moves, (moves + moves[self.twins] * _flip(self.axis)) / 2)

    def _images(self, ends: Ints, edges: Ints) -> Ints:
        """(n,) the edge that is the image of each, or -1."""
        keys, wanted = pair_keys(*ends), pair_keys(*self.twins.take(ends.take(edges, axis=1)))
        order = np.argsort(keys)
        found = order.take(np.searchsorted(keys[order], wanted), mode="clip")
        return np.where(keys[found] == wanted, found, -1)


def mirror_twins(mesh: Mesh, axis: int) -> Ints:
    """(vertices,) for each, the one that is nearest to its image while it is nearest to that one's, or -1."""
    images, count = mesh.positions * _flip(axis), len(mesh.positions)
    hits = closest_point(mesh, images)
    nearest = mesh.corner_verts[hits.corners[indices(count), hits.weights.argmax(axis=1)]].astype(np.intp)
    is_near = length(images - rows(mesh.positions, nearest)) <= _MISMATCH * extent(mesh.positions)
    return np.where(is_near & (nearest.take(nearest) == indices(count)), nearest, -1)


def mirrored_diagonals(mesh: Mesh, axis: int) -> Flags:
    """(quads,) `flips` for `loop_triangles` that cut each quad as its image is cut, and fold none."""
    firsts = mesh.face_offsets[:-1][mesh.face_sizes == 4]
    a, b, c, d = (rows(mesh.positions, mesh.corner_verts.take(firsts + n)).astype(float) for n in range(4))
    folds, other_folds = (
        dot(cross(b - a, c - a), cross(c - a, d - a)) <= 0,
        dot(cross(c - b, d - b), cross(d - b, a - b)) <= 0,
    )
    # The diagonal goes through the corner that is furthest in one slanted direction, or in its image.
    corners = np.stack([a, b, c, d])
    corners[..., axis] = np.abs(corners[..., axis])
    return np.where(folds != other_folds, folds, (corners @ [1, np.e, np.pi]).argmax(axis=0) % 2 == 1)


def _flip(axis: int) -> Floats:
    return 1 - 2 * np.eye(3, dtype=np.float32)[axis]
