"""A constrained Delaunay triangulation inside each of a mesh's triangles, all of them edited at once.

The mesh's own triangles are the parents. A corner is held as barycentric weights in its parent, so every
layer can be carried exactly. A parent's sides are never flipped, and are split for all the parents that lie
along them, across split seams too. So the surface neither moves nor cracks.
"""

from copy import deepcopy

import numpy as np

from ...arrays import Flags, Floats, Ints, first_equal, flags, indices, max_by, pair_keys, rows
from ...hashing import mix
from ...space.barycentric import edge_functions
from ...space.binning import points_in_boxes
from ...space.coincidence import coincident
from ...vectors import complex_cross, cross, dot, length, reciprocal
from ..edges import rotate_corners
from ..mesh import Mesh
from ..seams import rounding_tolerance

FREE, CUT = -1, 3
"""A side is free to flip, or lies along a cut, or else along its parent's side 0, 1 or 2."""
_COCIRCULAR = 1e-6
"""In radians. A flip must gain this much, or rounding could flip a rectangle's diagonal for ever."""
_MOST_FLIP_ROUNDS = 64


def has_area(corners: Floats, tolerance: float) -> Flags:
    """(n,) whether the triangles with (3, n, 3) corners are wider than a tolerance."""
    sides = np.roll(corners, 1, axis=0) - corners
    return length(cross(sides[0], sides[1])) > tolerance * length(sides).max(axis=0)


class Triangulation:
    """Corner `3 * t + k` is a corner of triangle `t`, and stands for the side that leaves it too.

    `triangles` is the (parents, 3) corners of the mesh, and `positions` its (vertices, 3) vertices in the
    space where lengths and angles count. Points nearer to each other than `tolerance` there are one point.
    """

    def __init__(self, mesh: Mesh, triangles: Ints, positions: Floats, tolerance: float) -> None:
        self.mesh, self.triangles, self.tolerance = mesh, triangles, tolerance
        verts = mesh.corner_verts.take(triangles)
        a, b, c = corners = rows(positions, verts.T).astype(float)
        base, doubled_areas = length(b - a), length(cross(b - a, c - a))
        apexes = (dot(c - a, b - a) + 1j * doubled_areas) * reciprocal(base)
        self._outlines = np.stack([0 * apexes, base + 0j, apexes], axis=1)
        self.has_area = has_area(corners, tolerance)
        """(parents,) the others are only ever split along with their neighbours."""

        self.node_count = len(positions)
        self.parents = indices(len(triangles))
        """(triangles,)"""
        self.nodes = coincident(mesh.positions, rounding_tolerance(mesh.positions)).take(verts.ravel())
        """(corners,) a number for each position. New ones follow the mesh's vertices."""
        self.weights = np.tile(np.eye(3), (len(triangles), 1))
        """(corners, 3) barycentric."""
        self.places = self._outlines.ravel().copy()
        """(corners,) complex, in the parent's plane."""
        self.lines = np.tile(np.arange(3, dtype=np.int8), len(triangles))
        """(corners,) what each side lies along: see `FREE`."""

    def copy(self) -> "Triangulation":
        """One to try edits on."""
        return deepcopy(self, {id(shared): shared for shared in (self.mesh, self.triangles, self._outlines)})

    @property
    def is_face_cut(self) -> Flags:
        """(faces,) whether each of the mesh's faces has gained any point."""
        added = self.parents[len(self.triangles) :]
        return flags(self.mesh.corner_faces.take(self.triangles[added, 0]), self.mesh.count("FACE"))

    @property
    def added_faces(self) -> int:
        """How many more faces the mesh would have. One that is cut at all becomes triangles."""
        return (
            len(self.parents) - len(self.triangles) + int((self.mesh.face_sizes[self.is_face_cut] - 3).sum())
        )

    @property
    def sides(self) -> Floats:
        """(triangles, 3) complex vectors."""
        places = self.places.reshape(-1, 3)
        return np.roll(places, -1, axis=1) - places

    def place(self, parents: Ints, weights: Floats) -> Floats:
        """(n,) complex, for (n, 3) barycentric weights in (n,) parents."""
        return (rows(self._outlines, parents) * weights).sum(axis=1)

    def locate(self, parents: Ints, weights: Floats) -> tuple[Ints, Floats]:
        """The (n,) triangles that hold points, and their (n, 3) weights there. The parents must have area."""
        if not len(parents):
            return indices(0), weights
        # The parents are laid side by side as right triangles, so one grid serves them all.
        is_asked = flags(parents, len(self.triangles))
        side = int(np.sqrt(is_asked.sum())) + 1
        cells = 1.5 * np.stack(np.divmod(is_asked.cumsum(), side), axis=1)
        near = np.flatnonzero(is_asked.take(self.parents))
        corners = rows(self.weights[:, 1:], 3 * near + indices(3)[:, None]) + rows(cells, self.parents[near])
        points = weights[:, 1:] + rows(cells, parents)
        found, local, best = (
            np.zeros(len(points), np.intp),
            np.eye(3)[0 * parents],
            np.full(len(points), -np.inf),
        )
        for boxes, inside in points_in_boxes(points, corners.min(axis=0) - 1e-7, corners.max(axis=0) + 1e-7):
            offsets = corners.take(boxes, axis=1) - rows(points, inside)
            areas = edge_functions(offsets[..., 0], offsets[..., 1])
            np.maximum.at(best, inside, depths := areas.min(axis=0))
            deepest = np.flatnonzero(depths == best.take(inside))
            found[inside[deepest]], local[inside[deepest]] = near[boxes[deepest]], areas.T[deepest]
        local = np.maximum(local, 1e-300)
        return found, local / local.sum(axis=1, keepdims=True)

    def keys(self, sides: Ints) -> Ints:
        """(n,) a number that sides share if they are one edge."""
        is_inner = np.isin(self.lines.take(sides), (FREE, CUT))
        ends = pair_keys(self.nodes.take(sides), self.nodes.take(rotate_corners(sides, 1)))
        return mix(ends, (self.parents.take(sides // 3) + 1) * is_inner)

    def along(self, sides: Ints) -> tuple[Ints, Ints]:
        """All the (found,) sides on the edges of (n,) sides, and the first of those that each matches."""
        ends = flags(self.nodes.take([sides, rotate_corners(sides, 1)]), self.node_count)
        near = self._between(ends)
        firsts = first_equal(self.keys(np.concatenate([sides, near])))[len(sides) :]
        return near[firsts < len(sides)], firsts[firsts < len(sides)]

    def _between(self, nodes: Flags) -> Ints:
        """(n,) the sides that have a flagged node at both ends."""
        is_flagged = nodes.take(self.nodes).reshape(-1, 3)
        return np.flatnonzero(is_flagged & np.roll(is_flagged, -1, axis=1))

    def split_triangles(self, triangles: Ints, local: Floats) -> Ints:
        """Put a node inside each of (n,) distinct triangles, at (n, 3) weights. Returns the (n,) nodes."""
        nodes, corners = self._new_nodes(len(triangles)), 3 * triangles[:, None] + indices(3)
        weights = np.einsum("nk,nkc->nc", local, rows(self.weights, corners))
        copies = self._duplicate(np.tile(triangles, 2)).reshape(2, -1)
        for apex, children in enumerate([triangles, *copies]):
            self._move(3 * children + apex, nodes, weights)
            self.lines[3 * children + apex] = self.lines[3 * children + (apex + 2) % 3] = FREE
        return nodes

    def split_sides(self, sides: Ints, fractions: Floats, room: float = np.inf) -> Ints:
        """Put a node at (n,) fractions along (n,) sides, until about `room` triangles have been added.

        Where two would split one triangle, the earlier does. Returns the (n,) nodes, or -1 for the others.
        """
        found, requests = self.along(sides)
        is_granted = self._first_claims(found // 3, requests, len(sides))
        is_granted &= np.cumsum(np.bincount(requests, minlength=len(sides)) * is_granted) <= room
        nodes = np.full(len(sides), -1, np.int32)
        nodes[is_granted] = self._new_nodes(int(is_granted.sum()))
        found, requests = found[is_granted[requests]], requests[is_granted[requests]]
        is_forward = self.nodes.take(found) == self.nodes.take(sides.take(requests))
        shares = np.where(is_forward, fractions.take(requests), 1 - fractions.take(requests))
        added = nodes.take(requests)
        while len(found):  # A triangle with two corners in one place has an edge twice, and takes two turns.
            is_first = (firsts := first_equal(found // 3)) == indices(len(found))
            copies = self._bisect(found[is_first], shares[is_first, None], added[is_first])
            copies = copies.take(is_first.cumsum().take(firsts) - 1)
            found = np.where(found == rotate_corners(found[firsts], 1), 3 * copies + found % 3, found)
            found, shares, added = found[~is_first], shares[~is_first], added[~is_first]
        return nodes

    def _bisect(self, sides: Ints, fractions: Floats, nodes: Ints) -> Ints:
        """Each triangle keeps the start of its side. Returns the (n,) new triangles, which have the ends."""
        ends = rotate_corners(sides, 1)
        weights = (1 - fractions) * self.weights[sides] + fractions * self.weights[ends]
        copies = self._duplicate(sides // 3)
        starts = 3 * copies + sides % 3
        self._move(ends, nodes, weights)
        self._move(starts, nodes, weights)
        self.lines[ends] = self.lines[rotate_corners(starts, 2)] = FREE
        return copies

    def twins(self, sides: Ints) -> Ints:
        """(n,) the other side on the edge of each of (n,) free sides."""
        found, firsts = self.along(sides)
        totals = np.bincount(firsts, found, len(sides)).astype(np.intp)
        return totals.take(first_equal(self.keys(sides))) - sides

    def quadrilaterals(self, sides: Ints, twins: Ints) -> Floats:
        """(4, n) the places of the start and the end of each side, its apex, and its twin's apex."""
        return self.places.take([sides, twins, rotate_corners(sides, 2), rotate_corners(twins, 2)])

    def can_flip(self, quadrilaterals: Floats) -> Flags:
        """(n,) whether each of (4, n) is convex by a margin that rounding cannot take away."""
        a, b, c, d = quadrilaterals
        heights = np.minimum(complex_cross(a - c, d - c), complex_cross(d - c, b - c))
        return heights > np.abs(d - c) * self.tolerance / 4

    def flip(self, sides: Ints, twins: Ints) -> None:
        """Flip (n,) free sides in convex quadrilaterals. Where two share a triangle, the earlier does."""
        requests = np.tile(indices(len(sides)), 2)
        is_granted = self._first_claims(np.concatenate([sides, twins]) // 3, requests, len(sides))
        ours, theirs = (
            np.concatenate([a[is_granted], b[is_granted]]) for a, b in ((sides, twins), (twins, sides))
        )
        # Each triangle gives up the end of the old edge for the other's apex.
        lost, apexes = rotate_corners(ours, 1), rotate_corners(theirs, 2)
        self.lines[ours] = self.lines[rotate_corners(theirs, 1)]
        self.lines[lost] = FREE
        self._move(lost, self.nodes[apexes], self.weights[apexes])

    def make_delaunay(self, nodes: Ints) -> None:
        """Flip free sides to be rid of thin triangles (Lawson 1977), working outwards from (n,) nodes."""
        for _ in range(_MOST_FLIP_ROUNDS):
            is_changed = flags(nodes, self.node_count).take(self.nodes).reshape(-1, 3)
            triangles = np.flatnonzero(is_changed[:, 0] | is_changed[:, 1] | is_changed[:, 2])
            near = self._between(flags(self.nodes.reshape(-1, 3)[triangles], self.node_count))
            near = near[(self.lines[near] == FREE) & self.has_area[self.parents[near // 3]]]
            firsts = near.take(first_equal(keys := self.keys(near)))
            order = np.flatnonzero(firsts != near)
            order = order[np.argsort(keys[order])]  # In no order of place, so that few wait for each other.
            sides, twins = firsts[order], near[order]
            a, b, c, d = corners = self.quadrilaterals(sides, twins)
            opposite = np.abs(np.angle((b - c) * (a - c).conj())) + np.abs(np.angle((a - d) * (b - d).conj()))
            if not (is_due := (opposite > np.pi + _COCIRCULAR) & self.can_flip(corners)).any():
                return
            nodes = self.nodes[rotate_corners(sides[is_due], 2)]
            self.flip(sides[is_due], twins[is_due])

    def _first_claims(self, triangles: Ints, requests: Ints, count: int) -> Flags:
        """(count,) whether each request is the earliest on all the (n,) triangles that it claims."""
        earliest = count - max_by(triangles, count - requests, len(self.parents))
        return flags(requests, count) & ~flags(requests[earliest.take(triangles) != requests], count)

    def _new_nodes(self, count: int) -> Ints:
        self.node_count += count
        return self.node_count - count + indices(count)

    def _duplicate(self, triangles: Ints) -> Ints:
        corners = (3 * triangles[:, None] + indices(3)).ravel()
        self.parents = np.append(self.parents, self.parents[triangles])
        self.nodes, self.weights, self.places, self.lines = (
            np.concatenate([table, table[corners]])
            for table in (self.nodes, self.weights, self.places, self.lines)
        )
        return len(self.parents) - len(triangles) + indices(len(triangles))

    def _move(self, corners: Ints, nodes: Ints, weights: Floats) -> None:
        self.nodes[corners], self.weights[corners] = nodes, weights
        self.places[corners] = self.place(self.parents[corners // 3], weights)
