from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetry.core.mesh import Attribute, Mesh, weld
from support import shapes
from support.checks import assert_valid, open_edges


def test_a_soup_closes_across_rounding():
    welded = weld(shapes.jittered(shapes.soup(shapes.icosphere()), 0, 1e-6))
    assert_valid(welded)
    assert (len(welded.positions), open_edges(welded)) == (42, 0)


@pytest.mark.parametrize("offset", [(0, 0, 0), (2, 0, 0), (2, 2, 0), (2, 2, 2)])
@pytest.mark.parametrize("split", [False, True])
def test_cubes_that_touch_or_overlap_stay_two_cubes(offset, split):
    pair = shapes.joined(shapes.cube(), shapes.cube(at=offset))
    welded = weld(shapes.soup(pair) if split else pair)
    assert (len(welded.positions), len(welded.edges), open_edges(welded)) == (16, 24, 0)


@pytest.mark.parametrize("step", [1, -1])
def test_a_doubled_sheet_stays_two_sheets(step):
    sheet = shapes.grid(2, 2)
    back = Mesh.from_faces(sheet.positions, [face[::step] for face in shapes.faces_of(sheet)])
    assert len(weld(shapes.soup(shapes.joined(sheet, back))).positions) == 18


@pytest.mark.parametrize("difference", ["weights", "shape key", "attribute"])
def test_vertices_that_differ_stay_apart(difference):
    halves = shapes.soup(shapes.grid(2, 1))
    right = np.float32([0] * 4 + [1] * 4)
    differing = {
        "weights": shapes.with_weights(halves, jaw=right),
        "shape key": replace(halves, shape_keys={"open": halves.positions + right[:, None]}),
        "attribute": halves.with_attributes({"heat": Attribute("POINT", "FLOAT", right)}),
    }
    assert len(weld(halves).positions) == 6
    assert len(weld(differing[difference]).positions) == 8


def test_a_mark_on_either_half_of_a_seam_survives():
    halves = shapes.soup(shapes.grid(2, 1))
    for marked in 1, 7:
        seam = Attribute("EDGE", "BOOLEAN", np.arange(8) == marked)
        welded = weld(halves.with_attributes({"seam": seam}))
        assert welded.edge_face_counts[welded.attributes["seam"].values].tolist() == [2]


@given(st.integers(0, 10**6))
def test_any_soup_welds_to_a_valid_mesh_with_the_same_faces(seed):
    soup = shapes.soup(shapes.tangle(seed))
    welded = weld(soup)
    assert_valid(welded)
    assert np.array_equal(welded.positions[welded.corner_verts], soup.positions[soup.corner_verts])
