from contextlib import contextmanager
from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from facetry.core import TopologyError
from facetry.core.hashing import fingerprint
from facetry.core.mesh import Attribute, Mesh, WingedMesh, triangulate
from support import shapes
from support.checks import area, assert_valid

TETRAHEDRON = Mesh.from_faces(np.eye(4, 3), [[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]])


def test_the_record_of_an_edge():
    winged = WingedMesh(shapes.grid(2, 1))  # 3 4 5 above 0 1 2.
    between = winged.edge_between
    assert winged.wings(between(1, 4)) == (
        1,
        4,
        0,
        1,
        between(0, 1),
        between(4, 3),
        between(5, 4),
        between(1, 2),
    )


def test_walks_round_a_vertex_a_face_and_a_border():
    winged = WingedMesh(shapes.grid(2, 2))
    ring = winged.neighbours(4)
    assert np.roll(ring, -ring.index(5)).tolist() == [5, 7, 3, 1]
    assert sorted(winged.faces_at(4)) == [0, 1, 2, 3] and winged.faces_at(0) == [0]
    assert winged.vertices_of(3) == [4, 5, 8, 7]
    assert len(winged.border_from(winged.edge_between(0, 1))) == 8
    with pytest.raises(TopologyError, match="not on a border"):
        winged.border_from(winged.edge_between(1, 4))


@given(st.integers(0, 10**6), st.integers(1, 14))
def test_any_mesh_is_kept_whole(seed, faces):
    tangle = shapes.tangle(seed, faces=faces)
    mesh = Mesh.from_faces(tangle.positions, shapes.faces_of(tangle), [(0, 1), (0, 9), (2, 9)])
    winged = WingedMesh(mesh)
    winged.validate()
    assert set(winged.cut_edges) >= set(np.flatnonzero(mesh.edge_face_counts > 2))
    apart, together = winged.to_mesh(), winged.to_mesh(rejoin=True)
    assert_valid(apart)
    assert np.array_equal(apart.positions[apart.corner_verts], mesh.positions[mesh.corner_verts])
    assert fingerprint(together) == fingerprint(mesh)


def test_cuts_are_reported():
    touching = WingedMesh(shapes.merged(shapes.joined(shapes.cube(), shapes.cube(at=(2, 2, 2)))))
    assert touching.source.positions[touching.cut_vertices].tolist() == [[1, 1, 1]]
    assert not len(touching.cut_edges) and touching.shells().tolist() == [0] * 6 + [1] * 6


@pytest.mark.parametrize("column", ["start", "face", "next", "previous"])
def test_the_validator_notices_any_one_wrong_entry(column):
    for side in range(24):
        winged = WingedMesh(shapes.cube())
        entries = getattr(winged.edges, column)
        entries[side] = (entries[side] + 1) % 6
        with pytest.raises(TopologyError, match="Broken"):
            winged.validate()


def test_a_tetrahedron_is_built_from_nothing():
    winged = WingedMesh(Mesh.from_faces([], []))
    a, b, c, d = (winged.make_vertex(point) for point in np.eye(4, 3))
    for face in [a, b, c], [a, d, b], [a, c, d], [b, d, c]:
        winged.add_face(face)
    assert shapes.faces_of(winged.to_mesh()) == shapes.faces_of(TETRAHEDRON)


@given(st.permutations(range(20)))
def test_faces_can_be_added_in_any_order(order):
    ball = shapes.icosphere(0)
    winged = WingedMesh(Mesh.from_faces(ball.positions, []))
    for face in order:
        winged.add_face(shapes.faces_of(ball)[face])
    winged.validate()
    assert len(winged.edges) == 30 and not len(winged.border_loops().sides)


@pytest.mark.parametrize(
    ("mesh", "ends"),
    [
        (TETRAHEDRON, (0, 1)),
        (Mesh.from_faces(np.eye(3), [[0, 1, 2]]), (0, 1)),
        (shapes.grid(2, 1), (1, 4)),
        (triangulate(shapes.torus(tube_sides=3)), (0, 10)),
    ],
    ids=["tetrahedron", "triangle", "across a strip", "round a thin tube"],
)
def test_the_link_condition(mesh, ends):
    winged = WingedMesh(mesh)
    with pytest.raises(TopologyError, match="would pinch"):
        winged.collapse_edge(winged.edge_between(*ends))


def test_a_ball_collapses_all_the_way_to_a_tetrahedron():
    winged = WingedMesh(shapes.icosphere())
    for edge in [*range(120)] * 4:
        try:
            winged.collapse_edge(edge)
        except TopologyError:
            continue
    assert (len(winged.vertices), len(winged.edges), len(winged.faces)) == (4, 6, 4)


def test_faces_that_share_a_run_of_edges_join():
    winged = WingedMesh(shapes.grid(1, 1))
    new = winged.split_face(0, 0, 3, via=[(0.3, 0.4, 0), (0.5, 0.4, 0), (0.7, 0.8, 0)])
    assert sorted(map(len, shapes.faces_of(winged.to_mesh()))) == [6, 6]
    assert sorted(winged.vertices_of(winged.join_faces(0, new))) == [0, 1, 2, 3] and len(winged.vertices) == 4


def test_layers_follow_edits():
    sheet = shapes.grid(2, 2)
    uvs = Attribute("CORNER", "FLOAT2", sheet.positions[sheet.corner_verts, :2])
    winged = WingedMesh(shapes.with_weights(sheet.with_attributes({"uv": uvs}), x=sheet.positions[:, 0] / 2))
    rest, middle = winged.split_edge(winged.edge_between(1, 4), 0.25)
    winged.split_edge(rest)
    winged.split_face(0, middle, 3)
    winged.flip_edge(winged.make_edge_face(3, 4, 8)[0])
    result = winged.to_mesh()
    np.testing.assert_allclose(result.attributes["uv"].values, result.positions[result.corner_verts, :2])
    np.testing.assert_allclose(result.weights.dense("x", 11), result.positions[:, 0] / 2)
    assert area(result) == pytest.approx(4)


picks = st.integers(0, 10**4)
POINT = (0.5, 0.5, 0.5)


class RandomEdits(RuleBasedStateMachine):
    @initialize(
        mesh=st.sampled_from(
            [
                TETRAHEDRON,
                shapes.cube(),
                shapes.icosphere(0),
                shapes.grid(),
                triangulate(shapes.grid(2, 2)),
                triangulate(shapes.torus(0.4, 4, 3)),
                shapes.tangle(1, faces=5),
            ]
        )
    )
    def start(self, mesh):
        self.mesh = WingedMesh(mesh)

    def pick(self, table, number):
        """Mostly one that is alive."""
        alive = np.flatnonzero(table.alive)
        return int(alive[number % len(alive)]) if len(alive) and number % 50 != 49 else number % 40

    def corner(self, face, number):
        corners = self.mesh.vertices_of(face)
        return corners[number % len(corners)]

    def counts(self):
        return np.array([len(self.mesh.vertices), len(self.mesh.edges), len(self.mesh.faces)])

    def topology(self):
        """Shells, border loops and genus, found by walking, with a border loop counted as a face."""
        mesh, unseen = self.mesh, set(np.flatnonzero(self.mesh.vertices.alive).tolist())
        alone = sum(not mesh.edges_at(vertex) for vertex in unseen)
        shells = 0
        while unseen:
            shells, frontier = shells + 1, [unseen.pop()]
            while frontier:
                reached = unseen.intersection(mesh.neighbours(frontier.pop()))
                unseen -= reached
                frontier += reached
        open_sides = {
            s for e in np.flatnonzero(mesh.edges.alive) for s in (2 * e, 2 * e + 1) if mesh.edges.face[s] < 0
        }
        loops = alone
        while open_sides:
            loops, side = loops + 1, open_sides.pop()
            while (side := mesh.edges.next[side]) in open_sides:
                open_sides.remove(side)
        return shells, loops, shells - (self.counts() @ [1, -1, 1] + loops) / 2

    @contextmanager
    def edit(self, change=None, keeps_topology=True):
        before, topology, counts = deepcopy(self.mesh), self.topology(), self.counts()
        try:
            yield
        except TopologyError:
            for table in "vertices", "edges", "faces":
                assert fingerprint(vars(getattr(self.mesh, table))) == fingerprint(
                    vars(getattr(before, table))
                )
        else:
            assert change is None or (self.counts() - counts).tolist() == change
            assert not keeps_topology or self.topology() == topology

    @rule(face=picks, corner=picks, outside=st.booleans())
    def make_edge_vertex(self, face, corner, outside):
        face = self.pick(self.mesh.faces, face)
        with self.edit([1, 1, 0]):
            self.mesh.make_edge_vertex(self.corner(face, corner), -1 if outside else face, POINT)

    @rule(newest=st.integers(1, 3))
    def kill_edge_vertex(self, newest):
        with self.edit([-1, -1, 0]):
            self.mesh.kill_edge_vertex(self.mesh.edges.size - newest)

    @rule(face=picks, a=picks, b=picks, via=st.integers(0, 2))
    def split_face(self, face, a, b, via):
        face = self.pick(self.mesh.faces, face)
        with self.edit([via, via + 1, 1]):
            self.mesh.split_face(face, self.corner(face, a), self.corner(face, b), [POINT] * via)

    @rule(edge=picks)
    def kill_edge_face(self, edge):
        with self.edit([0, -1, -1]):
            self.mesh.kill_edge_face(self.pick(self.mesh.edges, edge))

    @rule(edge=picks)
    def join_faces(self, edge):
        with self.edit():
            self.mesh.join_faces(*self.mesh.wings(self.pick(self.mesh.edges, edge))[2:4])

    @rule(edge=picks)
    def split_edge(self, edge):
        with self.edit([1, 1, 0]):
            self.mesh.split_edge(self.pick(self.mesh.edges, edge))

    @rule(edge=picks)
    def flip_edge(self, edge):
        with self.edit([0, 0, 0]):
            self.mesh.flip_edge(self.pick(self.mesh.edges, edge))

    @rule(edge=picks, end=st.sampled_from([None, 0, 1]))
    def collapse_edge(self, edge, end):
        edge = self.pick(self.mesh.edges, edge)
        with self.edit():
            self.mesh.collapse_edge(edge, None if end is None else self.mesh.wings(edge)[end])

    @rule(face=picks)
    def delete_face(self, face):
        with self.edit(keeps_topology=False):
            self.mesh.delete_face(self.pick(self.mesh.faces, face))

    @rule(corners=st.lists(picks, min_size=3, max_size=4))
    def add_face(self, corners):
        with self.edit(keeps_topology=False):
            self.mesh.add_face([self.pick(self.mesh.vertices, corner) for corner in corners])

    @rule()
    def compact(self):
        outlines = {face: self.mesh.vertices_of(face) for face in np.flatnonzero(self.mesh.faces.alive)}
        with self.edit([0, 0, 0]):
            vertices, _, faces = self.mesh.compact()
        assert all(self.mesh.vertices_of(faces[f]) == vertices[old].tolist() for f, old in outlines.items())

    @invariant()
    def the_structure_and_the_euler_formula_hold(self):
        self.mesh.validate()
        genus = self.topology()[2]
        assert genus >= 0 and genus == int(genus)

    @invariant()
    def the_whole_mesh_queries_agree_with_the_walks(self):
        mesh = self.mesh
        for (starts, sides), table, walk in (
            (mesh.vertex_rings(), mesh.vertices, mesh.edges_at),
            (mesh.face_rings(), mesh.faces, mesh.edges_of),
        ):
            for number in np.flatnonzero(table.alive):
                assert sorted(sides[starts[number] : starts[number + 1]] // 2) == sorted(walk(number))
        if all(
            len(set(face)) == len(face) for face in map(mesh.vertices_of, np.flatnonzero(mesh.faces.alive))
        ):
            assert_valid(mesh.to_mesh())


TestRandomEdits = RandomEdits.TestCase
TestRandomEdits.settings = settings(max_examples=50, stateful_step_count=40)
