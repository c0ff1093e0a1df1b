import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetry.core.graphs import components
from facetry.core.space import Camera
from facetry.core.space.barycentric import barycentric_planes
from facetry.core.space.binning import points_in_boxes
from facetry.core.space.boxes import box_round, meeting
from facetry.core.space.coincidence import coincident
from facetry.core.space.packing import pack_shelves
from facetry.core.space.registration import fit_affine, landmarks, moments


@given(st.integers(0, 10**6), st.floats(0.01, 0.3))
def test_coincident_agrees_with_trying_every_pair(seed, reach):
    points = np.random.default_rng(seed).random((80, 3)).astype(np.float32)
    points[70:] = points[:10]
    a, b = np.nonzero(np.linalg.norm(points[:, None].astype(float) - points, axis=2) <= reach)
    assert coincident(points, reach).tolist() == components(a, b, 80).tolist()


@given(st.integers(0, 10**6), st.integers(1, 60))
def test_binning_agrees_with_trying_every_pair(seed, count):
    random = np.random.default_rng(seed)
    points, lows = random.integers(0, 9, (count, 2)).astype(float), random.integers(-2, 10, (30, 2))
    highs = lows + random.integers(0, 5, (30, 2))
    found = sorted(
        pair for block in points_in_boxes(points, lows, highs) for pair in zip(*block, strict=True)
    )
    inside = ((points >= lows[:, None]) & (points <= highs[:, None])).all(axis=2)
    assert found == list(zip(*np.nonzero(inside), strict=True))


def test_negative_zero_is_zero():
    assert coincident(np.float32([[0, 1, 0], [-0.0, 1, 0]]), 0).tolist() == [0, 0]


def test_a_right_angled_view_is_twice_as_wide_as_it_is_deep():
    camera = Camera.looking_at((0, -5, 0), (0, 0, 0), field_of_view=math.pi / 2, width=1000)
    np.testing.assert_allclose(camera.pixels_per_unit(np.array([[0.0, 0, 0], [0, 5, 0]])), [100, 50])
    x, y, _, w = camera.projection @ camera.view @ [5, 0, 0, 1]
    np.testing.assert_allclose([x / w, y / w], [1, 0], atol=1e-12)


def test_barycentric_planes_measure_along_two_sides_and_the_normal():
    a, b, c = np.array([[[1.0, 1, 1]], [[3, 1, 1]], [[2, 5, 1]]])
    point = a + 0.25 * (b - a) + 0.5 * (c - a) + (0, 0, 7)
    np.testing.assert_allclose(barycentric_planes(a, b, c)[:, 0] @ np.append(point, [1]), [0.25, 0.5, 7])
    assert not barycentric_planes(a, b, b).any()


@given(st.integers(0, 10**6), st.integers(1, 30), st.booleans())
def test_packed_rectangles_do_not_overlap(seed, count, overhang):
    sizes = np.random.default_rng(seed).integers(1, 6, (count, 2)).astype(float)
    lows = pack_shelves(sizes, 9, overhang)
    highs = lows + sizes
    assert ((lows[:, None] < highs) & (highs[:, None] > lows)).all(axis=2).sum() == count
    assert lows.min() == 0 and highs[:, 0].max() <= (14 if overhang else 9)


@pytest.mark.parametrize("flatness", [1, 0])
def test_an_affine_transform_is_recognised_from_landmarks_and_moments(flatness):
    points = np.random.default_rng(0).normal(size=(3000, 3)) * (1, 1, flatness)
    matrix = np.array([[0, -2, 0, 5], [2, 0, 0, 0], [0, 0, 2, 1], [0, 0, 0, 1.0]])
    moved = points @ matrix[:3, :3].T + matrix[:3, 3]
    np.testing.assert_allclose(
        fit_affine(*(np.array(landmarks(each)) for each in (points, moved))), matrix, atol=1e-9
    )
    np.testing.assert_allclose(matrix @ moments(points), moments(moved))
    moved[7, 0] += 1
    assert not np.allclose(matrix @ moments(points), moments(moved))


def test_boxes_meet_across_a_rounding_gap_and_no_farther():
    cube = np.array([[0.0, 0, 0], [1, 1, 1]])
    boxes = box_round(np.array([cube + np.array([x, 0, 0]) for x in (0, 1.0001, 1.01, -1)]))
    assert meeting(boxes, boxes[0]).tolist() == [0, 1, 3]
