"""The caps' triangles as a half-edge mesh, on which many edges flip or triangles split at once."""

from dataclasses import dataclass, replace

import numpy as np

from ....arrays import Flags, Floats, Ints, first_equal, flags, indices, pair_keys, planar, rows, sum_by
from ....graphs import restrict_successors
from ....hashing import mix
from ....tolerances import SLIVER
from ....vectors import cross, dot, length, unit
from .rims import Rims

_FLIP_ROUNDS = 48
_COCIRCULAR = 1e-3
"""Radians by which the two angles that face an edge must exceed a straight one, for it to flip."""
_FOLD = -0.3
"""Two triangles are folded if the cosine between their normals is below this."""


def following(sides: Ints) -> Ints:
    """The next half-edge round the triangle of each."""
    return sides + np.where(sides % 3 == 2, -2, 1)


def find_sides(starts: Ints, stops: Ints, among_starts: Ints, among_stops: Ints) -> Ints:
    """(n,) the index of each directed pair among (m,) others, or -1."""
    keys = np.append(among_starts, starts).astype(np.int64) << 32 | np.append(among_stops, stops)
    found = first_equal(keys)[len(among_starts) :]
    return np.where(found < len(among_starts), found, -1)


@dataclass(eq=False)
class CapTriangles:
    """Triangles on nodes. The first nodes are the rims' corners, and the rest are new vertices.

    Half-edge `3 * t + k` runs from corner `k` of triangle `t` to the next. Edits are made in place.
    """

    points: Floats
    """(nodes, 3) in float64."""
    owners: Ints
    """(nodes,) the cap of each."""
    rim_verts: Ints
    """(rim nodes,) the mesh's vertex for each."""
    joined: Ints
    """(n,) the `pair_keys` of the mesh's edges between rim vertices, which no flip may double."""
    starts: Ints
    """(half-edges,) the node that each leaves."""
    twins: Ints
    """(half-edges,) the one that runs back along each, or -1 on a rim."""

    @classmethod
    def of(cls, points: Floats, owners: Ints, verts: Ints, joined: Ints, triangles: Ints) -> "CapTriangles":
        """Link up (triangles, 3) rim nodes."""
        starts, stops = triangles.ravel().astype(np.intp), np.roll(triangles, -1, axis=1).ravel()
        twins = find_sides(stops, starts, starts, stops).astype(np.intp)
        return cls(planar(points.astype(np.float64)), owners, verts, joined, starts, twins)

    @property
    def triangles(self) -> Ints:
        """(triangles, 3) nodes."""
        return self.starts.reshape(-1, 3)

    @property
    def stops(self) -> Ints:
        """(half-edges,) the node that each reaches."""
        return np.roll(self.triangles, -1, axis=1).ravel()

    @property
    def triangle_owners(self) -> Ints:
        """(triangles,) the cap of each."""
        return self.owners.take(self.starts[::3])

    def corners(self) -> list[Floats]:
        """Three (triangles, 3) arrays: the first, second and third corner of each."""
        return [rows(self.points, nodes) for nodes in self.triangles.T]

    def area_vectors(self) -> Floats:
        """(triangles, 3) along each normal, and as long as the area."""
        a, b, c = self.corners()
        return cross(b - a, c - a) / 2

    def node_normals(self) -> Floats:
        """(nodes, 3) the normals of the triangles at each, averaged by area."""
        return unit(sum_by(self.starts, np.repeat(self.area_vectors(), 3, axis=0), len(self.points)))

    def bends(self, rims: Rims) -> Floats:
        """(half-edges,) the cosine between the normals of the faces on each, the mesh's included."""
        normals, border = unit(self.area_vectors()), np.flatnonzero(self.twins < 0)
        sides = find_sides(self.starts[border], self.starts[following(border)], rims.nodes, rims.next_nodes)
        beyond = rows(normals, self.twins // 3)
        beyond[border] = rows(rims.normals, sides)
        return dot(np.repeat(normals, 3, axis=0), beyond)

    def only(self, caps: Flags) -> "CapTriangles":
        """A copy with just the triangles of the caps that (caps,) flags mark, and all the nodes."""
        kept = np.flatnonzero(caps.take(self.owners.take(self.starts)))
        twins = restrict_successors(self.twins.take(kept), kept, len(self.starts)).astype(np.intp)
        return replace(self, points=self.points.copy("F"), starts=self.starts.take(kept), twins=twins)

    def split(self, chosen: Ints) -> Ints:
        """Give each of (n,) triangles a node at its centroid. Returns the (3 * n,) half-edges round them."""
        a, b, c = self.triangles[chosen].T
        middles = len(self.points) + np.arange(len(chosen))
        centroids = (rows(self.points, a) + rows(self.points, b) + rows(self.points, c)) / 3
        self.points = planar(np.concatenate([self.points, centroids]))
        self.owners = np.append(self.owners, self.owners.take(a))

        first, second = 3 * chosen, len(self.starts) + 6 * np.arange(len(chosen))
        third = second + 3
        self.starts = np.append(self.starts, np.stack([b, c, middles, c, a, middles], axis=1))
        self.starts[first + 2] = middles
        self.twins = np.append(self.twins, np.full(6 * len(chosen), -1))
        outer = np.concatenate([first, second, third])
        self._move_sides(np.concatenate([first, first + 1, first + 2]), outer, np.arange(len(self.starts)))
        self._link(outer + 1, np.concatenate([second, third, first]) + 2)
        return outer

    def flip_edges(self, sides: Ints | None = None) -> None:
        """Flip edges towards a Delaunay triangulation (Lawson 1977), starting from these (n,) half-edges.

        Each round flips as many as share no triangle, and the next looks only at the edges round those.
        """
        places, claims = np.arange(len(self.starts)), np.empty(len(self.starts) // 3, np.intp)
        sides = np.flatnonzero(self.twins > places) if sides is None else sides
        for _ in range(_FLIP_ROUNDS):
            sides = np.minimum(sides, self.twins.take(sides))
            sides = np.unique(sides[sides >= 0])
            sides = sides[self._gains_by_flipping(sides)]
            if not len(sides):
                return
            sides = self._flip_some(sides, places, claims)

    def flip_chords(self, nodes: Flags) -> None:
        """Flip the edges that join two rim nodes among the flagged ones, where that leads to a new node."""
        places, first_new = np.arange(len(self.starts)), len(self.rim_verts)
        is_end = nodes & (indices(len(nodes)) < first_new)
        sides = np.flatnonzero(is_end.take(self.starts) & is_end.take(self.stops) & (self.twins >= 0))
        sides = sides[self.starts.take(following(following(sides))) >= first_new]
        if len(sides := np.unique(np.minimum(sides, self.twins.take(sides)))):
            self._flip_some(sides, places, np.empty(len(places) // 3, np.intp))

    def _flip_some(self, sides: Ints, places: Ints, claims: Ints) -> Ints:
        """Flip those of (n,) edges that share no triangle. Returns the rest, and those round a flip.

        `places` is as for `_move_sides`, and `claims` is (triangles,) scratch.
        """
        sides = sides[np.argsort(mix(sides))]
        pairs = np.stack([sides, self.twins.take(sides)], axis=1)
        claims[pairs.ravel() // 3] = np.repeat(sides, 2)
        wins = (claims.take(pairs // 3) == sides[:, None]).all(axis=1)
        pairs = pairs[wins]
        pairs = pairs[self._are_new(*self.starts.take(following(following(pairs))).T)].T

        ahead = following(pairs)
        behind = following(ahead)
        self.starts[pairs] = self.starts[behind[::-1]]
        outer = np.append(pairs, ahead)
        self._move_sides(np.append(behind[::-1], ahead), outer, places)
        self._link(*behind)
        return np.append(outer, sides[~wins])

    def _gains_by_flipping(self, sides: Ints) -> Flags:
        """(n,) whether a flip would undo a fold, or else make an edge Delaunay without making a fold."""
        ahead, twins = following(sides), self.twins.take(sides)
        a, b, c, d = (
            rows(self.points, self.starts.take(side))
            for side in (sides, ahead, following(ahead), following(following(twins)))
        )
        ca, cb, da, db = unit(a - c), unit(b - c), unit(a - d), unit(b - d)
        left, right, new_left, new_right = cross(ca, cb), cross(db, da), cross(da, ca), cross(cb, db)
        sine_of_sum = length(left) * dot(da, db) + length(right) * dot(ca, cb)
        bend, new_bend = dot(unit(left), unit(right)), dot(unit(new_left), unit(new_right))
        gains = np.where(
            np.minimum(bend, new_bend) < _FOLD, new_bend > bend + 0.1, sine_of_sum < -_COCIRCULAR
        )
        return gains & (np.minimum(length(new_left), length(new_right)) > 100 * SLIVER)

    def _are_new(self, a: Ints, b: Ints) -> Flags:
        """(n,) whether an edge between each pair of nodes would be the only one between their vertices."""
        verts = self.vertices()
        a, b = verts.take(a), verts.take(b)
        is_end = flags(np.append(a, b), int(verts.max()) + 1).take(verts)
        sides = np.flatnonzero(is_end.take(self.starts))
        starts, stops = self.starts.take(sides), self.starts.take(following(sides))
        both = is_end.take(stops)
        known = pair_keys(verts.take(starts[both]), verts.take(stops[both]))
        if (np.maximum(a, b) <= self.rim_verts.max()).any():
            known = np.append(known, self.joined)
        firsts = first_equal(np.append(known, pair_keys(a, b)))[len(known) :]
        return (firsts == len(known) + indices(len(a))) & (a != b)

    def vertices(self, first_new: int | None = None) -> Ints:
        """(nodes,) a number for the vertex of each. Those of the new ones run on from `first_new`."""
        first = int(self.rim_verts.max()) + 1 if first_new is None else first_new
        return np.append(self.rim_verts, first + indices(len(self.points) - len(self.rim_verts)))

    def _move_sides(self, old: Ints, new: Ints, places: Ints) -> None:
        """Keep the twins of (n,) half-edges that move. `places` is (half-edges,) from 0, lent as scratch."""
        places[old] = new
        twins = self.twins.take(old)
        self.twins[new] = -1
        self._link(new[twins >= 0], places.take(twins[twins >= 0]))
        places[old] = old

    def _link(self, a: Ints, b: Ints) -> None:
        self.twins[a], self.twins[b] = b, a
