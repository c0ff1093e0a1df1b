"""Euler operators (Baumgart 1972): the local edits that leave a winged-edge mesh valid.

Each checks first and edits after, so one that is refused changes nothing.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Floats, Ints
from ...errors import TopologyError
from ..layers import Domain
from .structure import WingedStructure


class WingedMesh(WingedStructure):
    """A mesh that can be walked and edited one element at a time."""

    def make_vertex(self, position: ArrayLike) -> int:
        """A vertex at a (3,) position with no edges, for `add_face` to use."""
        return self._new_vertex(_point(position), -1)

    def make_edge_vertex(self, vertex: int, face: int, position: ArrayLike) -> tuple[int, int]:
        """MEV: a spur from a vertex to a (3,) position, in one of its faces or in the open for face -1.

        Returns the new edge and the new vertex.
        """
        point, leaving = _point(position), self._leaving(vertex)
        out = self._side_in(vertex, face) if leaving or face != -1 else -1
        tip = self._new_vertex(point, self._mixed("POINT", self.vertices.source[[vertex, vertex]], 0))
        spur = self._new_edge(vertex, tip)
        self._attach(spur, out)
        self.edges.face[[spur, spur ^ 1]] = face
        self.edges.corner[[spur, spur ^ 1]] = self.edges.corner[out] if face >= 0 else -1
        return spur >> 1, tip

    def kill_edge_vertex(self, edge: int) -> None:
        """KEV: remove a spur and its tip."""
        self._require(self.edges, edge)
        spur = next((side for side in (2 * edge, 2 * edge + 1) if self._next(side) == side ^ 1), None)
        if spur is None:
            raise TopologyError(f"Edge {edge} is no spur: both its ends have other edges")
        face, tip = self._face(spur), self._start(spur ^ 1)
        if face >= 0:
            if len(self._outline(face)) < 5:
                raise TopologyError(f"Face {face} would be left with fewer than three sides")
            self.faces.side[face] = self._next(spur ^ 1)
        self._remove_edge(edge)
        self.vertices.free(tip)

    def make_edge_face(self, face: int, a: int, b: int) -> tuple[int, int]:
        """MEF: an edge across a face from `a` to `b`. Returns it, and the new face on its right."""
        self._require(self.faces, face)
        from_a, from_b = self._side_in(a, face), self._side_in(b, face)
        if a == b or self.edge_between(a, b) is not None:
            raise TopologyError(f"Vertices {a} and {b} are joined already")
        side = self._new_edge(a, b)
        self._attach(side, from_a)
        self._attach(side ^ 1, from_b)
        self.edges.corner[[side, side ^ 1]] = self.edges.corner[[from_a, from_b]]
        self._claim(side, face)
        return side >> 1, self._new_face(side ^ 1, self.faces.source.item(face))

    def kill_edge_face(self, edge: int) -> int:
        """KEF: remove an edge and its right face. Returns the left one, which takes over."""
        _, _, left, right, *_ = self.wings(edge)
        if left == right or min(left, right) < 0:
            raise TopologyError(f"Edge {edge} does not lie between two faces")
        remaining = self._next(2 * edge)
        self._remove_edge(edge)
        self._claim(remaining, left)
        self.faces.free(right)
        return left

    def split_face(self, face: int, a: int, b: int, via: Sequence[ArrayLike] = ()) -> int:
        """Cut a face from `a` to `b`, through new vertices at (n, 3) positions `via`.

        Returns the new face.
        """
        points = [_point(position) for position in via]
        self._require(self.faces, face)
        if self._side_in(a, face) == self._side_in(b, face):
            raise TopologyError("A cut must end at a different vertex")
        for point in points:
            _, a = self.make_edge_vertex(a, face, point)
        return self.make_edge_face(face, a, b)[1]

    def join_faces(self, a: int, b: int) -> int:
        """Make one face of two that meet along one run of edges. Returns the one that is left."""
        outline, other = self._outline(a), self._outline(b)
        shared = [side >> 1 for side in outline if self._face(side ^ 1) == b]
        corners = {self._start(side) for side in outline + other}
        size = len(outline) + len(other) - 2 * len(shared)
        if a == b or not shared or size < 3 or len(corners) != size + len(shared) - 1:
            raise TopologyError(f"Faces {a} and {b} do not meet along exactly one run of edges")
        self._require_simple(a, b)
        joined, spurs = self.kill_edge_face(shared[0]), shared[1:]
        # The run may wrap round the start of the outline, so it is pruned from both directions.
        for edge in spurs + spurs[::-1]:
            if edge in self.edges and any(self._next(side) == side ^ 1 for side in (2 * edge, 2 * edge + 1)):
                self.kill_edge_vertex(edge)
        return joined

    def split_edge(self, edge: int, share: float = 0.5) -> tuple[int, int]:
        """Put a vertex at the fraction `share` along an edge.

        Returns the edge from there on, and the vertex.
        """
        start, end, *_ = self.wings(edge)
        if not 0 <= share <= 1:
            raise TopologyError(f"The share must be from 0 to 1, not {share}")
        vertices, edges, side = self.vertices, self.edges, 2 * edge
        point = (1 - share) * vertices.position[start] + share * vertices.position[end]
        middle = self._new_vertex(point, self._mixed("POINT", vertices.source[[start, end]], share))
        after, before = self._next(side), self._previous(side ^ 1)
        left = self._mixed("CORNER", edges.corner[[side, after]], share)
        right = self._mixed("CORNER", edges.corner[[self._next(side ^ 1), side ^ 1]], share)

        rest = self._new_edge(middle, end, edges.source.item(side))
        if after != side ^ 1:
            self._link(rest, after)
            self._link(before, rest ^ 1)
        self._link(side, rest)
        self._link(rest ^ 1, side ^ 1)
        edges.start[side ^ 1], vertices.side[end] = middle, rest ^ 1
        edges.face[[rest, rest ^ 1]] = edges.face[[side, side ^ 1]]
        edges.corner[[rest, rest ^ 1, side ^ 1]] = left, edges.corner[side ^ 1], right
        return rest >> 1, middle

    def flip_edge(self, edge: int) -> None:
        """Turn the edge between two triangles into their other diagonal."""
        start, end, left, right, *_ = self.wings(edge)
        if min(left, right) < 0 or not len(self._outline(left)) == len(self._outline(right)) == 3:
            raise TopologyError(f"Edge {edge} does not lie between two triangles")
        (up, a, b), (down, c, d) = self._loop(2 * edge), self._loop(2 * edge + 1)
        if self._start(b) == self._start(d) or self.edge_between(self._start(b), self._start(d)) is not None:
            raise TopologyError(f"The other diagonal of edge {edge} exists already")
        for column in self.edges.start, self.edges.corner:
            column[[up, down]] = column[[d, b]]
        for face, sides in (left, (up, b, c)), (right, (down, d, a)):
            for side, following in zip(sides, (*sides[1:], sides[0]), strict=True):
                self._link(side, following)
            self._claim(sides[0], face)
        self.vertices.side[[start, end]] = c, a

    def collapse_edge(self, edge: int, keep: int | None = None) -> int:
        """Merge an edge's ends: into the one to `keep`, or else half way. Triangles on it vanish."""
        start, end, *_ = self.wings(edge)
        if keep not in (None, start, end):
            raise TopologyError(f"Vertex {keep} is not an end of edge {edge}")
        self._check_link(edge)
        side, (kept, gone) = (2 * edge + 1, (end, start)) if keep == end else (2 * edge, (start, end))
        vertices, edges = self.vertices, self.edges
        if keep is None:
            vertices.position[kept] = (vertices.position[start] + vertices.position[end]) / 2
            vertices.source[kept] = self._mixed("POINT", vertices.source[[kept, gone]], 0.5)

        edges.start[self._leaving(gone)] = kept
        edges.corner[self._next(side)] = edges.corner[side]
        remaining = [self._next(side), self._next(side ^ 1)]
        for dying in side, side ^ 1:
            self._link(self._previous(dying), self._next(dying))
        vertices.side[kept] = remaining[0]
        vertices.free(gone)
        edges.free(edge)
        for first in remaining:
            face, second = self._face(first), self._next(first)
            if face >= 0 and self._next(second) == first:  # Two sides are left, so they become one edge.
                successor, edges.corner[first] = self._face(second ^ 1), edges.corner[second ^ 1]
                self._remove_edge(second >> 1)
                self.faces.free(face)
                face = edges.face[first] = successor
            if face >= 0:
                self.faces.side[face] = first
        return kept

    def add_face(self, vertices: Sequence[int]) -> int:
        """A face on existing vertices, anticlockwise. Its missing edges are made."""
        self._require(self.vertices, *vertices)
        if len(set(vertices)) != len(vertices) or len(vertices) < 3:
            raise TopologyError("A face needs three or more different vertices")
        pairs = list(zip(vertices, [*vertices[1:], vertices[0]], strict=True))
        found = [self._free_side(a, b) for a, b in pairs]
        for arriving, leaving in zip([found[-1], *found], found, strict=False):
            if min(arriving, leaving) >= 0:
                self._gap_for(arriving, leaving)

        sides = [
            side if side >= 0 else self._loose_edge(*pair) for side, pair in zip(found, pairs, strict=True)
        ]
        for arriving, leaving in zip([sides[-1], *sides], sides, strict=False):
            if (gap := self._gap_for(arriving, leaving)) != arriving:
                first, last, beyond = self._next(arriving), self._previous(leaving), self._next(gap)
                for a, b in (arriving, leaving), (gap, first), (last, beyond):
                    self._link(a, b)
        for side in sides:  # A corner takes its data from the face across either of its edges.
            beside = self.edges.corner[[self._next(side ^ 1), self._previous(side) ^ 1]]
            self.edges.corner[side] = beside.max()
        neighbour = max(self._face(side ^ 1) for side in sides)
        return self._new_face(sides[0], self.faces.source.item(neighbour) if neighbour >= 0 else -1)

    def delete_face(self, face: int) -> None:
        """Remove a face, with the edges and vertices that nothing else uses."""
        sides = self._outline(face)
        corners = {self._start(side) for side in sides}
        self.edges.face[sides] = self.edges.corner[sides] = -1
        self.faces.free(face)
        for edge in sorted({side >> 1 for side in sides if self._face(side ^ 1) < 0}):
            self._remove_edge(edge)
        for vertex in sorted(corners):
            if self.vertices.side[vertex] < 0:
                self.vertices.free(vertex)

    # Checks.

    def _side_in(self, vertex: int, face: int) -> int:
        side = next((side for side in self._leaving(vertex) if self._face(side) == face), None)
        if side is None:
            raise TopologyError(f"Vertex {vertex} is not on {f'face {face}' if face >= 0 else 'a border'}")
        return side

    def _require_simple(self, *faces: int) -> None:
        for face in faces:
            if face >= 0 and len(set(corners := self.vertices_of(face))) != len(corners):
                raise TopologyError(f"Face {face} passes through a vertex twice: split it, or kill its spur")

    def _check_link(self, edge: int) -> None:
        """The link condition (Dey et al. 1999): the two ends may share only what lies on the edge itself.

        All the open space beyond the borders counts as one more face.
        """
        start, end, left, right, *_ = self.wings(edge)
        self._require_simple(left, right)
        outlines = [list(self._loop(side)) for side in (2 * edge, 2 * edge + 1) if self._face(side) >= 0]
        triangles = [outline for outline in outlines if len(outline) == 3]
        apexes = [self._start(back) for _, _, back in triangles]
        faces = [{self._face(side) for side in self._leaving(vertex)} for vertex in (start, end)]
        neighbours = self.neighbours(start)
        beyond = [{self._face(on ^ 1), self._face(back ^ 1)} for _, on, back in triangles]
        if (
            left == right
            or neighbours.count(end) > 1
            or faces[0] & faces[1] != {left, right}
            or sorted(set(neighbours) & set(self.neighbours(end))) != sorted(apexes)
            or any(len(outer) == 1 or (min(left, right) >= 0 and outer & {left, right}) for outer in beyond)
            or (len(beyond) == 2 and beyond[0] == beyond[1] and self._are_triangles(beyond[0]))
        ):
            raise TopologyError(f"Collapsing edge {edge} would pinch or flatten the surface")

    def _are_triangles(self, faces: set[int]) -> bool:
        return all(face >= 0 and len(self._outline(face)) == 3 for face in faces)

    def _free_side(self, a: int, b: int) -> int:
        """The side from `a` to `b` that has no face, or -1 if there is room to make one."""
        leaving = self._leaving(a)
        joining = [side for side in leaving if self._start(side ^ 1) == b]
        free = [side for side in joining or leaving if self._face(side) < 0]
        if leaving and not free:
            what = f"The edge from {a} to {b}" if joining else f"Vertex {a}"
            raise TopologyError(f"{what} has no room for another face, wound that way")
        return free[0] if joining else -1

    def _gap_for(self, arriving: int, leaving: int) -> int:
        """A border side after which the fans that lie between these two can be put instead."""
        if self._next(arriving) == leaving:
            return arriving
        gap = leaving ^ 1
        while self._face(gap) >= 0:
            gap = self._next(gap) ^ 1
        if gap == arriving:
            raise TopologyError(f"The face would shut others off from vertex {self._start(leaving)}")
        return gap

    # The edits that the operators are made of.

    def _link(self, side: int, following: int) -> None:
        self.edges.next[side], self.edges.previous[following] = following, side
        self._rings = None

    def _claim(self, first: int, face: int) -> None:
        self.edges.face[list(self._loop(first))], self.faces.side[face] = face, first

    def _new_vertex(self, point: Floats, source: int) -> int:
        vertices, vertex = self.vertices, self.vertices.add()
        vertices.position[vertex], vertices.side[vertex], vertices.source[vertex] = point, -1, source
        self._rings = None
        return vertex

    def _new_face(self, first: int, source: int) -> int:
        face = self.faces.add()
        self.faces.source[face] = source
        self._claim(first, face)
        return face

    def _new_edge(self, a: int, b: int, source: int = -1) -> int:
        """The side from `a` to `b` of an edge that is not yet attached to any other."""
        edges, side = self.edges, 2 * self.edges.add()
        for new, vertex in (side, a), (side ^ 1, b):
            edges.start[new], edges.face[new], edges.corner[new], edges.source[new] = vertex, -1, -1, source
            self._link(new, new ^ 1)
            if self.vertices.side[vertex] < 0:
                self.vertices.side[vertex] = new
        return side

    def _attach(self, side: int, before: int) -> None:
        """Put a new side into the ring at its start, in the corner from which `before` leaves."""
        if before >= 0:
            self._link(self._previous(before), side)
            self._link(side ^ 1, before)

    def _loose_edge(self, a: int, b: int) -> int:
        gaps = [self._side_in(vertex, -1) if self._leaving(vertex) else -1 for vertex in (a, b)]
        side = self._new_edge(a, b)
        self._attach(side, gaps[0])
        self._attach(side ^ 1, gaps[1])
        return side

    def _remove_edge(self, edge: int) -> None:
        for side in 2 * edge, 2 * edge + 1:
            after = self._next(side ^ 1)
            self.vertices.side[self._start(side)] = -1 if after == side else after
            self._link(self._previous(side), after)
        self.edges.free(edge)

    def _mixed(self, domain: Domain, ends: Ints, fraction: float) -> int:
        """A source that lies this fraction of the way from one source to another."""
        a, b = ends.tolist()
        if max(a, b) < 0:
            return -1
        real, mixes = self.source.count(domain), self._mixes[domain]
        mix: dict[int, float] = {}
        for source, weight in (a if a >= 0 else b, 1 - fraction), (b if b >= 0 else a, fraction):
            for part, amount in (mixes[source - real] if source >= real else {source: 1.0}).items():
                mix[part] = mix.get(part, 0) + weight * amount
        mixes.append(mix)
        return real + len(mixes) - 1


def _point(position: ArrayLike) -> Floats:
    point = np.asarray(position, np.float32)
    if point.shape != (3,) or not np.isfinite(point).all():
        raise TopologyError(f"A position must be three finite numbers, not {position!r}")
    return point
