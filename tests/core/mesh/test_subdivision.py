from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetry.core import LimitError
from facetry.core.mesh import Attribute, Mesh, subdivide, triangulate
from support import shapes
from support.checks import area_vectors, assert_valid, open_edges, volume

SQUARE = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])


@pytest.mark.parametrize(
    "choices", [[range(1, 9)] * 3, [(1, 2, 3, 4, 7)] * 4, [(1, 31, 32, 64)] * 3], ids=["tri", "quad", "fine"]
)
def test_every_mix_of_rates_tiles_the_face(choices):
    face = Mesh.from_faces(SQUARE[: len(choices)], [range(len(choices))])
    for rates in product(*choices):
        cut = subdivide(face, rates)
        areas = area_vectors(cut)[:, 2]
        assert areas.min() > 1e-7 and areas.sum() == pytest.approx(len(choices) / 2 - 1), rates
        assert open_edges(cut) == sum(rates) and cut.edge_face_counts.max() <= 2, rates
        assert len(cut.positions) - len(cut.edges) + cut.count("FACE") == 1, rates


@given(st.integers(0, 10**6), st.sampled_from([shapes.cube(), shapes.icosphere(0), shapes.torus()]))
def test_random_rates_leave_a_closed_solid_closed(seed, solid):
    cut = subdivide(solid, np.random.default_rng(seed).integers(1, 7, len(solid.edges)))
    assert_valid(cut)
    assert (cut.edge_face_counts == 2).all()
    assert volume(cut) == pytest.approx(volume(solid), rel=1e-5)


@given(st.integers(0, 10**6))
def test_linear_layers_stay_linear_on_every_domain(seed):
    solid = shapes.icosphere(0) if seed % 2 else shapes.cube()
    points, x = solid.positions, (solid.positions[:, 0] + 1) / 2
    layers = {
        "point": Attribute("POINT", "FLOAT_VECTOR", points),
        "corner": Attribute("CORNER", "FLOAT2", points[solid.corner_verts, :2]),
    }
    rich = shapes.with_weights(solid.with_attributes(layers), left=1 - x, right=x)
    rates = np.random.default_rng(seed).integers(1, 6, len(solid.edges))
    cut = subdivide(replace(rich, shape_keys={"twice": 2 * points}), rates)
    np.testing.assert_allclose(cut.attributes["point"].values, cut.positions, atol=1e-6)
    np.testing.assert_allclose(cut.shape_keys["twice"], 2 * cut.positions, atol=1e-6)
    right = cut.weights.dense("right", len(cut.positions))
    np.testing.assert_allclose(right, (cut.positions[:, 0] + 1) / 2, atol=1e-6)
    # To the last bit, or exporters would split the vertices again.
    assert np.array_equal(cut.attributes["corner"].values, cut.positions[cut.corner_verts, :2])


def test_integers_take_the_nearest_and_edges_hand_down_their_flags():
    square = Mesh.from_faces(SQUARE, [range(4)])
    layers = {
        "point": Attribute("POINT", "INT", np.int32([0, 10, 20, 30])),
        "corner": Attribute("CORNER", "INT", np.int32([0, 10, 20, 30])),
        "edge": Attribute("EDGE", "BOOLEAN", np.array([True, False, False, False])),
        "face": Attribute("FACE", "INT", np.int32([7])),
    }
    cut = subdivide(square.with_attributes(layers), 5)
    nearest = 10 * np.linalg.norm(cut.positions[:, None] - SQUARE, axis=2).argmin(axis=1)
    assert np.array_equal(cut.attributes["point"].values, nearest)
    assert np.array_equal(cut.attributes["corner"].values, nearest[cut.corner_verts])
    assert np.array_equal(cut.attributes["edge"].values, (cut.positions[cut.edges, 1] == 0).all(axis=1))
    assert cut.attributes["face"].values.tolist() == [7] * 25


def test_faces_that_share_two_edges_do_not_duplicate_an_edge():
    pillow = Mesh.from_faces(SQUARE[:3], [[0, 1, 2], [2, 1, 0]])
    assert_valid(subdivide(pillow, 3))


def test_an_oversized_request_is_refused():
    with pytest.raises(LimitError, match=r"1,200,000,000 faces would take .* over the size limit of 3 GB"):
        subdivide(triangulate(shapes.cube()), 10_000)
