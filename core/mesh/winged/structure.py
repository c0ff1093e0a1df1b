"""The winged-edge mesh: what it stores, and how to walk over it."""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Ints, first_equal, indices, offsets, renumber, rows
from ...errors import TopologyError
from ...graphs import components, cycles, labelled_cycles, restrict_successors
from ..layers import Domain
from ..mesh import Mesh
from ..transfer import Stencils, merge_edges, transfer_layers
from .building import build_tables
from .tables import Table


class Wings(NamedTuple):
    """One edge's record. Going from `start` to `end`, `left` is on the left. A missing face is -1.

    Each wing is the next or the previous edge, going anticlockwise round the face on that side.
    """

    start: int
    end: int
    left: int
    right: int
    left_previous: int
    left_next: int
    right_previous: int
    right_next: int


class Runs(NamedTuple):
    """One run of sides for each vertex, face or loop. A side's edge is `side // 2`."""

    offsets: Ints
    """(runs + 1,) where each run starts in `sides`."""
    sides: Ints
    """(n,)"""


class WingedStructure:
    """Wings are stored as sides of edges, so a walk never has to ask which way an edge points."""

    def __init__(self, mesh: Mesh) -> None:
        self.source = mesh
        self.vertices, self.edges, self.faces, self._rings = build_tables(mesh)
        self.cut_vertices = np.unique(self.vertices.source[len(mesh.positions) :])
        """The vertices of `source` that were copied, because separate fans met at them."""
        self.cut_edges = np.unique(self.edges.source[2 * len(mesh.edges) :])
        """The edges of `source` that were copied, because they had a third face or a flipped one."""
        self._mixes: dict[Domain, list[dict[int, float]]] = {"POINT": [], "CORNER": []}
        """A source past the end of its domain is one of these mixes of real sources."""

    # One element at a time, in time proportional to the answer.

    def wings(self, edge: int) -> Wings:
        """An edge's two vertices, two faces and four neighbouring edges."""
        self._require(self.edges, edge)
        both, edges = slice(2 * edge, 2 * edge + 2), self.edges
        (left_back, right_back), (left_on, right_on) = edges.previous[both] >> 1, edges.next[both] >> 1
        return Wings(
            *map(int, (*edges.start[both], *edges.face[both], left_back, left_on, right_back, right_on))
        )

    def edges_at(self, vertex: int) -> list[int]:
        """The edges at a vertex, anticlockwise."""
        return [side >> 1 for side in self._leaving(vertex)]

    def neighbours(self, vertex: int) -> list[int]:
        """The vertices that share an edge with this one, anticlockwise."""
        return [self._start(side ^ 1) for side in self._leaving(vertex)]

    def faces_at(self, vertex: int) -> list[int]:
        """The faces round a vertex, anticlockwise."""
        return [face for side in self._leaving(vertex) if (face := self._face(side)) >= 0]

    def edges_of(self, face: int) -> list[int]:
        """The edges round a face, anticlockwise."""
        return [side >> 1 for side in self._outline(face)]

    def vertices_of(self, face: int) -> list[int]:
        """The vertices round a face, anticlockwise."""
        return [self._start(side) for side in self._outline(face)]

    def border_from(self, edge: int) -> list[int]:
        """The edges round the opening that this one borders."""
        wings = self.wings(edge)
        if min(wings.left, wings.right) >= 0:
            raise TopologyError(f"Edge {edge} is not on a border")
        return [side >> 1 for side in self._loop(2 * edge + (wings.left >= 0))]

    def edge_between(self, a: int, b: int) -> int | None:
        """The edge that joins two vertices, or None."""
        return next((side >> 1 for side in self._leaving(a) if self._start(side ^ 1) == b), None)

    # The whole mesh at once.

    def vertex_rings(self) -> Runs:
        """The sides that leave each vertex, anticlockwise."""
        if self._rings is None:
            self._rings = self._runs(
                self.edges.previous ^ 1, self.edges.start, self.vertices.side, self.vertices
            )
        return Runs(*self._rings)

    def face_rings(self) -> Runs:
        """The sides round each face."""
        return self._runs(self.edges.next, self.edges.face, self.faces.side, self.faces)

    def border_loops(self) -> Runs:
        """The sides round each opening. Loose edges border none."""
        sides = self._live_sides()
        sides = sides[self.edges.face.take(sides) < 0]
        starts, order = cycles(restrict_successors(self.edges.next.take(sides), sides, len(self.edges.next)))
        sides = sides.take(order)
        real = np.logical_or.reduceat(self.edges.face.take(sides ^ 1) >= 0, starts[:-1])
        return Runs(offsets(np.diff(starts)[real]), sides[np.repeat(real, np.diff(starts))])

    def shells(self) -> Ints:
        """(faces,) a number for each set of faces that are joined by edges, or -1 for a freed face."""
        left, right = self.edges.face[: 2 * self.edges.size].reshape(-1, 2).T
        joined = np.flatnonzero((left >= 0) & (right >= 0) & self.edges.alive)
        leaders = components(left.take(joined), right.take(joined), self.faces.size)
        alive = self.faces.alive
        return np.where(alive, offsets(alive & (leaders == indices(len(leaders)))).take(leaders), -1)

    def validate(self) -> None:
        """Raise if any invariant of the structure is broken."""
        vertices, edges, faces, sides = self.vertices, self.edges, self.faces, self._live_sides()

        def holds(condition: ArrayLike, invariant: str) -> None:
            if not np.all(condition):
                raise TopologyError(f"Broken winged-edge mesh: {invariant}")

        def refer(numbers: Ints, table: Table, invariant: str) -> None:
            holds(np.isin(numbers, np.flatnonzero(table.alive)), invariant)

        onward, start, face = edges.next[sides], edges.start[sides], edges.face[sides]
        refer(np.concatenate([onward, edges.previous[sides]]) >> 1, edges, "every wing must be an edge")
        refer(start, vertices, "every edge must end at vertices")
        refer(face[face != -1], faces, "every side must have a face or a border")
        holds(start != edges.start[sides ^ 1], "an edge must join two different vertices")
        holds(edges.previous[onward] == sides, "next and previous wings must undo each other")
        holds(edges.start[onward] == edges.start[sides ^ 1], "a wing must begin where its edge ends")
        holds(edges.face[onward] == face, "a wing must be on its edge's face")
        for table, owners, successors, name in (
            (vertices, edges.start, edges.previous ^ 1, "vertex"),
            (faces, edges.face, edges.next, "face"),
        ):
            owned = sides[owners[sides] >= 0]
            starts, order = cycles(restrict_successors(successors[owned], owned, len(successors)))
            attached = np.flatnonzero(table.alive & (table.side[: table.size] >= 0))
            holds(
                np.array_equal(np.sort(owners[owned[order[starts[:-1]]]]), attached),
                f"the edges of a {name} must form one cycle",
            )
            refer(table.side[attached] >> 1, edges, f"a {name}'s edge must exist")
            holds(owners[table.side[attached]] == attached, f"a {name}'s edge must be its own")
        holds(len(attached) == len(faces) and (np.diff(starts) >= 3).all(), "a face must have three sides")

    def compact(self) -> tuple[Ints, Ints, Ints]:
        """Close the gaps that killed elements left.

        Returns the new numbers of the old (vertices,), (edges,) and (faces,), with -1 for those that are
        gone.
        """
        vertex, edge, face = (table.compact() for table in (self.vertices, self.edges, self.faces))
        side = np.append(2 * edge[:-1, None] + indices(2), np.int32(-1))
        edges = self.edges
        edges.start, edges.face = vertex.take(edges.start), face.take(edges.face)
        edges.next, edges.previous = side.take(edges.next), side.take(edges.previous)
        self.vertices.side, self.faces.side = side.take(self.vertices.side), side.take(self.faces.side)
        self._rings = None
        return vertex[:-1], edge[:-1], face[:-1]

    def to_mesh(self, rejoin: bool = False) -> Mesh:
        """The mesh as it now is, with the layers of `source`. `rejoin` closes the cuts again.

        Two cut copies of an edge that still share both vertices become one, since a `Mesh` has no
        room for two.
        """
        tidy = copy(self)
        tidy.vertices, tidy.edges, tidy.faces = copy(self.vertices), copy(self.edges), copy(self.faces)
        tidy.compact()
        (face_offsets, sides), vertices, edges = tidy.face_rings(), tidy.vertices, tidy.edges
        numbers = kept = indices(len(vertices))
        if rejoin:
            copies = np.flatnonzero(np.isin(vertices.source, self.cut_vertices))
            numbers[copies] = copies.take(first_equal(vertices.source[copies]))
            numbers, kept = renumber(numbers)
        starts = numbers.take(edges.start)
        mesh = Mesh(
            rows(vertices.position, kept), face_offsets, starts.take(sides), starts.reshape(-1, 2), sides >> 1
        )
        if len(repeats := mesh.repeated_corners(mesh.corner_verts)):
            face = np.flatnonzero(self.faces.alive)[mesh.corner_faces[repeats[0]]]
            raise TopologyError(f"Face {face} passes through a vertex twice: split it, or kill its spur")
        sources: dict[Domain, Ints | Stencils] = {"EDGE": edges.source[::2], "FACE": tidy.faces.source}
        sources["POINT"] = self._resolved("POINT", vertices.source.take(kept))
        sources["CORNER"] = self._resolved("CORNER", edges.corner.take(sides))
        return merge_edges(transfer_layers(self.source, mesh, sources))

    def _resolved(self, domain: Domain, sources: Ints) -> Ints | Stencils:
        real = self.source.count(domain)
        mixed = np.flatnonzero(sources >= real)
        if not len(mixed):
            return sources
        mixes = [self._mixes[domain][source - real] for source in sources[mixed].tolist()]
        counts = np.ones(len(sources), np.int32)
        counts[mixed] = [len(mix) for mix in mixes]
        mix = Stencils.means(counts, np.repeat(sources, counts))
        places = mix.sources >= real
        parts = [part for mix in mixes for part in sorted(mix.items(), key=lambda part: -part[1])]
        mix.sources[places], mix.weights[places] = zip(*parts, strict=True)
        return mix

    def _runs(self, successors: Ints, owners: Ints, firsts: Ints, table: Table) -> Runs:
        sides = self._live_sides()
        sides = sides[owners.take(sides) >= 0]
        places = restrict_successors(
            np.append(successors.take(sides), firsts[: table.size]), sides, len(successors)
        )
        starts, order, _ = labelled_cycles(places[: len(sides)], owners.take(sides), places[len(sides) :])
        return Runs(starts, sides.take(order))

    def _live_sides(self) -> Ints:
        return np.flatnonzero(np.repeat(self.edges.alive, 2)).astype(np.int32)

    def _require(self, table: Table, *records: int) -> None:
        for record in records:
            if record not in table:
                raise TopologyError(f"There is no number {record} among the {type(table).__name__.lower()}")

    def _start(self, side: int) -> int:
        return self.edges.start.item(side)

    def _face(self, side: int) -> int:
        return self.edges.face.item(side)

    def _next(self, side: int) -> int:
        return self.edges.next.item(side)

    def _previous(self, side: int) -> int:
        return self.edges.previous.item(side)

    def _loop(self, first: int) -> Iterator[int]:
        yield (side := first)
        while (side := self._next(side)) != first:
            yield side

    def _outline(self, face: int) -> list[int]:
        self._require(self.faces, face)
        return list(self._loop(self.faces.side.item(face)))

    def _leaving(self, vertex: int) -> list[int]:
        self._require(self.vertices, vertex)
        first = self.vertices.side.item(vertex)
        sides = [first] if first >= 0 else []
        while sides and (side := self._previous(sides[-1]) ^ 1) != first:
            sides.append(side)
        return sides
