import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facetry.core.graphs import components
from facetry.core.space import Camera
from facetry.core.space.binning import points_in_boxes
from facetry.core.space.nearness import coincident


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
