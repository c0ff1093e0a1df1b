import numpy as np
import pytest

from facetry.core.space.bvh import BVH
from facetry.core.space.segments import intersect_segments
from facetry.core.space.triangles import Triangles


def pairs(blocks):
    return {pair for queries, boxes in blocks for pair in zip(queries.tolist(), boxes.tolist(), strict=True)}


@pytest.mark.parametrize("count", [1, 2, 4, 5, 17, 64, 333])
@pytest.mark.parametrize("flat", [False, True])
def test_the_tree_finds_exactly_the_boxes_that_overlap(count, flat):
    random = np.random.default_rng(count)
    lows, asked = (random.integers(0, 20, (n, 3)) * [1.0, 1, not flat] for n in (count, 200))
    highs, reach = (low + random.integers(0, 5, low.shape) * [1, 1, not flat] for low in (lows, asked))
    overlap = ((asked[:, None] <= highs) & (reach[:, None] >= lows)).all(axis=2)
    assert pairs(BVH(lows, highs).overlapping(asked, reach)) == pairs([np.nonzero(overlap)])


def test_long_segments_cross_what_a_linear_solve_says():
    random = np.random.default_rng(1)
    corners = random.random((400, 1, 3)) + 0.1 * random.normal(size=(400, 3, 3))
    starts, stops = random.random((2, 150, 3))
    found = intersect_segments(
        Triangles(corners.reshape(-1, 3), np.arange(1200).reshape(-1, 3)), starts, stops
    )
    a, b, c = corners.transpose(1, 0, 2)
    columns = np.stack(np.broadcast_arrays(b - a, c - a, (starts - stops)[:, None]), axis=-1)
    u, v, t = np.moveaxis(np.linalg.solve(columns, (starts[:, None] - a)[..., None])[..., 0], -1, 0)
    crossed = (u > 0) & (v > 0) & (u + v < 1) & (t > 0) & (t < 1)
    assert crossed.sum() > 100 and pairs([(found.segments, found.triangles)]) == pairs([np.nonzero(crossed)])
    np.testing.assert_allclose(found.fractions, t[found.segments, found.triangles])
