import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetry.core.mesh import Attribute, Mesh, triangulate
from support import shapes
from support.checks import area_vectors, assert_valid, open_edges


def assert_tiles(outline):
    polygon = Mesh.from_faces([(x, y, 0) for x, y in outline], [range(len(outline))])
    cut = triangulate(polygon)
    assert_valid(cut)
    areas = area_vectors(cut)[:, 2]
    assert len(areas) == len(outline) - 2 and areas.min() > 0
    assert areas.sum() == pytest.approx(area_vectors(polygon)[:, 2].sum())


@given(st.lists(st.floats(0.1, 1), min_size=4, max_size=60))
def test_a_star_is_tiled(radii):
    turns = 2 * np.pi * np.arange(len(radii)) / len(radii)
    assert_tiles(list(zip(radii * np.cos(turns), radii * np.sin(turns), strict=True)))


def test_a_comb_with_straight_corners_is_tiled():
    teeth = [p for x in range(8, 0, -2) for p in [(x, 3), (x - 1, 3), (x - 1, 1), (x - 2, 1)]]
    assert_tiles([*((x, 0) for x in range(9)), *teeth])


def test_a_spiral_is_tiled():
    turns = np.linspace(1, 20, 120)
    outer, inner = ([((t + w) * np.cos(t), (t + w) * np.sin(t)) for t in turns] for w in (2, 0))
    assert_tiles(outer + inner[::-1])


def test_layers_follow_their_faces_and_corners():
    solid = shapes.cylinder(12)
    cut = triangulate(
        solid.with_attributes(
            {
                "place": Attribute("CORNER", "FLOAT_VECTOR", solid.positions[solid.corner_verts]),
                "size": Attribute("FACE", "INT", solid.face_sizes),
                "old": Attribute("EDGE", "BOOLEAN", np.ones(36, bool)),
            }
        )
    )
    assert open_edges(cut) == 0
    assert np.array_equal(cut.attributes["place"].values, cut.positions[cut.corner_verts])
    assert np.bincount(cut.attributes["size"].values)[[4, 12]].tolist() == [24, 20]
    assert cut.attributes["old"].values.sum() == 36
