"""The small computations that the add-on leans on to recognise edits and find neighbours."""

import numpy as np
import pytest

from facetry.core.graphs import reachable
from facetry.core.mesh.contents import renamed_groups
from facetry.core.space.boxes import box_round, meeting
from facetry.core.surfaces import splines


def test_a_walk_is_breadth_first_and_survives_cycles():
    graph = {"a": "bc", "b": "da", "c": "dc", "d": "", "e": "a"}
    assert reachable("aa", graph.get) == list("abcd")


@pytest.mark.parametrize(
    ("then", "now", "weights_moved", "expected"),
    [
        ("ab", "ax", False, {"b": "x"}),
        ("ab", "ba", False, {"a": "b", "b": "a"}),
        ("ab", "ba", True, {}),
        ("abc", "bax", True, {"c": "x"}),
        ("abc", "bc", False, {}),
        ("ab", "xbc", False, {"a": "x"}),
    ],
)
def test_renamed_groups_are_told_from_reordered_ones(then, now, weights_moved, expected):
    assert renamed_groups(list(then), list(now), lambda: weights_moved) == expected


def test_boxes_meet_across_a_rounding_gap_and_no_farther():
    cube = np.array([[0.0, 0, 0], [1, 1, 1]])
    boxes = box_round(np.array([cube + np.array([x, 0, 0]) for x in (0, 1.0001, 1.01, -1)]))
    assert meeting(boxes, boxes[0]).tolist() == [0, 1, 3]


@pytest.mark.parametrize("closed", [False, True])
def test_a_chain_comes_back_from_its_knots(closed):
    chain = splines.through(np.random.default_rng(0).random((5, 3)), closed)
    assert np.allclose(splines.chain_of(splines.knots_of(chain, closed), closed), chain)
