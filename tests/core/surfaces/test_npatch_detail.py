"""Where N-Patch spends its triangles."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from facetry.core import LimitError, SettingError
from facetry.core.mesh import Attribute, triangulate
from facetry.core.surfaces import NPatchSettings, npatch
from facetry.core.surfaces.detail import coarser
from facetry.core.surfaces.row_patterns import row_pattern, triangle_counts
from support import shapes
from support.checks import assert_valid, distance_to, open_edges, radii


def smooth(mesh, **settings):
    return npatch(mesh, NPatchSettings(**settings))


def triangles(mesh):
    return int((mesh.face_sizes - 2).sum())


def test_rows_tile_a_triangle_and_are_counted_exactly():
    for rates in product((1, 2, 3, 4, 7, 12), repeat=3):
        layout = row_pattern(rates)
        areas = np.linalg.det(layout.weights[layout.corner_points.reshape(-1, 3)])
        assert areas.min() > 1e-4 and areas.sum() == pytest.approx(1)
        assert len(areas) == triangle_counts(np.array([[*rates, 0]]))[0]
        along = layout.weights[np.arange(sum(rates)), (layout.outline_sides + 1) % 3]
        np.testing.assert_allclose(
            along * np.take(rates, layout.outline_sides), layout.outline_steps, atol=1e-6
        )
    for rates in product((1, 2, 5), repeat=4):
        assert (np.diff(row_pattern(rates).face_offsets) - 2).sum() == triangle_counts(np.array([rates]))[0]


def test_a_cylinder_of_triangles_is_cut_only_round_its_axis():
    result = smooth(shapes.flat(triangulate(shapes.cylinder(8, 3))), detail="TOLERANCE", tolerance=0.0055)
    assert result.count("FACE") < 220  # A grid of four segments has 448.


@pytest.mark.parametrize("budget", [300, 777, 1500])
@pytest.mark.parametrize(
    "mesh", [shapes.icosphere(), shapes.torus(), shapes.flat(shapes.soup(shapes.cylinder())), shapes.cube()]
)
def test_a_budget_is_met_and_never_passed(mesh, budget):
    result = smooth(mesh, triangles=budget)
    assert_valid(result)
    assert 0.98 * budget <= triangles(result) <= budget and open_edges(result) == 0


def test_a_budget_goes_where_the_surface_curves():
    ball = shapes.icosphere(0)
    pebble = replace(ball, positions=ball.positions / 20 + np.float32([0, 0, 3]))
    mesh = shapes.flat(shapes.joined(ball, pebble, shapes.cube(1, (5, 0, 0))))
    mesh = mesh.with_attributes(
        {"part": Attribute("FACE", "INT", np.repeat(np.int32([0, 1, 2]), [20, 20, 6]))}
    )
    uniform = smooth(mesh, segments=4)
    result = smooth(mesh, triangles=triangles(uniform))
    assert np.bincount(result.attributes["part"].values)[2] == 6
    truth = smooth(mesh, segments=7).positions
    assert distance_to(result, truth).max() < 0.75 * distance_to(uniform, truth).max()


def test_budgets_that_cannot_be_met():
    assert smooth(shapes.flat(shapes.cube()), triangles=1000).count("FACE") == 6
    assert triangles(smooth(shapes.icosphere(), triangles=80)) == 80
    assert triangles(smooth(shapes.icosphere(), triangles=5000, max_segments=2)) == 320
    with pytest.raises(SettingError, match="80 already"):
        smooth(shapes.icosphere(), triangles=79)
    with pytest.raises(LimitError, match="lower Triangles"):
        smooth(shapes.icosphere(), triangles=10**9)


def test_a_setting_of_one_mode_chooses_that_mode():
    given = (
        {},
        {"segments": 4},
        {"triangles": 9},
        {"detail": "BUDGET", "segments": 2, "triangles": 9},
        {"detail": "AUTO", "segments": 2},
    )
    assert [NPatchSettings(**each).detail for each in given] == [
        "AUTO",
        "UNIFORM",
        "BUDGET",
        "BUDGET",
        "AUTO",
    ]
    assert coarser(NPatchSettings(triangles=4000), np.eye(3)) == NPatchSettings(triangles=1000)


def test_automatic_detail_is_uniform_unless_much_is_flat():
    assert smooth(shapes.torus()).face_sizes.tolist() == [4] * 60 * 16
    floor = replace(shapes.grid(20, 20), positions=shapes.grid(20, 20).positions * 50 + np.float32([9, 9, 0]))
    scene = shapes.flat(shapes.joined(shapes.cylinder(), floor))
    result = smooth(scene)
    assert result.count("FACE") < 500
    assert np.count_nonzero(np.abs(radii(result.positions[:, :2]) - 1) < 0.02) >= 32  # Small, but rounded.
    keyed = replace(scene, shape_keys={"Basis": scene.positions, "wave": np.sin(scene.positions)})
    assert smooth(keyed).count("FACE") == smooth(keyed, segments=4).count("FACE")
