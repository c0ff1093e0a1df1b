from dataclasses import replace

import numpy as np
import pytest

from facetry.core.jobs import finish
from facetry.core.mesh import Attribute, Mesh, Weights
from facetry.core.mesh.cutting.assembly import assembled
from facetry.core.mesh.cutting.segments import Chords, cut_along
from facetry.core.mesh.cutting.triangulation import Triangulation
from facetry.core.mesh.normals import MeshGeometry
from facetry.core.mesh.seams import weld
from facetry.core.mesh.triangulation import loop_triangles
from support.sights import CUBE

SPLIT_CUBE = Mesh.from_faces(CUBE.positions[CUBE.corner_verts], np.arange(24).reshape(6, 4))
TOLERANCE = 1e-4


def scribbled(mesh, seed, count=40):
    """Cut along random chords. Some end on sides, run along them or repeat. Gives their ends too."""
    random, triangles = np.random.default_rng(seed), loop_triangles(mesh)
    net = Triangulation(mesh, triangles, mesh.positions, TOLERANCE)
    ends = random.random((count, 2, 3)) * (random.random((count, 2, 3)) < 0.7) + [1e-9, 0, 0]
    ends /= ends.sum(axis=2, keepdims=True)
    chords = Chords(random.choice(np.flatnonzero(net.has_area), count), ends)
    finish(cut_along(net, chords.select(np.arange(count + 5) % count)))
    result = assembled(net)[0]
    assert result.count("FACE") == mesh.count("FACE") + net.added_faces
    assert not len(result.repeated_corners(result.corner_verts))
    return result, ends @ mesh.positions[mesh.corner_verts[triangles[chords.parents]]]


@pytest.mark.parametrize("seed", range(4))
def test_every_chord_becomes_edges_and_the_solid_is_unchanged(seed):
    mesh, chords = scribbled(CUBE, seed)
    shape = MeshGeometry(mesh, mesh.positions)
    assert (mesh.edge_face_counts == 2).all() and shape.areas.sum() == pytest.approx(24)
    assert shape.areas.min() > 0
    assert ((shape.flat_normals * shape.corner_points).sum(axis=1) > 0.99).all()
    starts, stops = mesh.positions[mesh.edges.T]
    points = (0.37 * chords[:, 0] + 0.63 * chords[:, 1])[:, None]
    shares = ((points - starts) * (stops - starts)).sum(axis=2) / ((stops - starts) ** 2).sum(axis=1)
    gaps = np.linalg.norm(starts + shares.clip(0, 1)[..., None] * (stops - starts) - points, axis=2)
    assert gaps.min(axis=1).max() < 3 * TOLERANCE


def test_split_seams_stay_split_and_still_meet_exactly():
    mesh, _ = scribbled(SPLIT_CUBE, 0)
    assert (mesh.edge_face_counts == 1).sum() > 24 and (weld(mesh, 0).edge_face_counts == 2).all()


def test_faces_with_no_area_are_split_with_their_neighbours():
    points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 0, 0)]
    pinched = Mesh.from_faces(points, [[0, 2, 1], [0, 4, 3], [0, 3, 2], [1, 2, 3], [0, 1, 4], [4, 1, 3]])
    assert (scribbled(pinched, 1)[0].edge_face_counts == 2).all()


def test_every_layer_is_carried_and_other_faces_are_left_alone():
    points = [
        (0, 0, 0),
        (2, 0, 0),
        (2, 1, 0),
        (1, 2, 0),
        (0, 1, 0),
        (5, 5, 5),
        (6, 5, 5),
        (7, 5, 5),
        (8, 5, 5),
    ]
    mesh = Mesh.from_faces(points, [[0, 1, 2, 3, 4], [5, 6, 7, 8]], loose_edges=[(0, 5)])
    at, is_low = mesh.positions, (mesh.positions[mesh.edges, 1] == 0).all(axis=1)
    layers = {
        "UV": Attribute("CORNER", "FLOAT2", at[mesh.corner_verts, :2] / 2),
        "uv_seam": Attribute("EDGE", "BOOLEAN", is_low),
        "material_index": Attribute("FACE", "INT", np.array([3, 1], np.int32)),
    }
    weights = Weights(("x",), np.arange(9, dtype=np.int32), np.zeros(9, np.int32), at[:, 0] / 8)
    cut, _ = scribbled(replace(mesh, attributes=layers, weights=weights, shape_keys={"Twice": 2 * at}), 2)
    assert (cut.positions[:9] == at).all() and cut.corner_verts[:4].tolist() == [5, 6, 7, 8]
    assert cut.edges[cut.edge_face_counts == 0].tolist() == [[0, 5]]
    assert cut.material_indices.tolist() == [1] + [3] * (cut.count("FACE") - 1)
    assert (cut.flagged("uv_seam", "EDGE") == (cut.positions[cut.edges, 1] == 0).all(axis=1)).all()
    np.testing.assert_allclose(
        cut.attributes["UV"].values, cut.positions[cut.corner_verts, :2] / 2, atol=1e-6
    )
    np.testing.assert_allclose(cut.shape_keys["Twice"], 2 * cut.positions, atol=1e-6)
    assert len(cut.weights.values) == len(cut.positions)
    np.testing.assert_allclose(cut.weights.values, cut.positions[cut.weights.vertices, 0] / 8, atol=1e-6)
