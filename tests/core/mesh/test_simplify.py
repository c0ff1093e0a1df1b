from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facetry.core import SettingError
from facetry.core.jobs import finish
from facetry.core.mesh import (
    Attribute,
    SimplifySettings,
    closest_point,
    inspect,
    sample_surface,
    simplify,
    subdivide,
    triangulate,
)
from facetry.core.mesh.simplification.simplifier import Context
from facetry.core.mesh.simplification.simplify import share_budget, simplify_job
from support import shapes
from support.checks import area, area_vectors, assert_valid, cracks, farthest, open_edges, radii, volume


def simplified(mesh, **settings):
    result = simplify(mesh, SimplifySettings(**settings))
    assert_valid(result)
    return result


def sheet(cells=24, height=lambda x, y: 0 * x):
    """Over the square from -1 to 1."""
    mesh = shapes.grid(cells, cells)
    x, y, _ = (2 * (mesh.positions - mesh.positions.min(axis=0)) / cells - 1).T
    return replace(mesh, positions=np.float32([x, y, height(x, y)]).T)


def hills(cells=24):
    return sheet(cells, lambda x, y: 0.2 * np.cos(4 * x) * np.sin(3 * y))


def corner_points(mesh):
    return mesh.positions[mesh.corner_verts]


def centres(mesh):
    return mesh.over_faces(np.add, corner_points(mesh)) / mesh.face_sizes[:, None]


def distances(old, new):
    return closest_point(new, sample_surface(old, 2000).position).distance


@pytest.mark.parametrize("count", [640, 100, 20, 6])
def test_a_sphere_lands_on_the_count_and_stays_one(count):
    result = simplified(shapes.icosphere(3), triangles=count)
    assert result.count("FACE") == count and len(result.positions) == count // 2 + 2 and not cracks(result)
    assert ((area_vectors(result) * centres(result)).sum(axis=1) > 0).all()


def test_the_result_straddles_the_old_surface_and_keeps_its_volume():
    sphere = shapes.icosphere(4)
    result = simplified(sphere, triangles=200)
    # With its vertices on the sphere it would lose 6%.
    assert volume(result) == pytest.approx(volume(sphere), rel=0.01)


def test_a_finely_cut_cube_becomes_the_cube():
    result = simplified(subdivide(shapes.cube(), 9), triangles=12)
    assert result.count("FACE") == 12 and farthest(shapes.cube().positions, result.positions) < 1e-4


def test_a_mesh_within_the_count_is_left_as_it_is():
    cube = shapes.cube()
    assert simplify(cube, SimplifySettings(triangles=12)) is cube


def test_a_ratio_leaves_a_box_a_box():
    made = finish(simplify_job(shapes.cube(), SimplifySettings(), Context()))
    assert made.mesh.count("FACE") == 6 and made.is_floored


def test_nothing_sinks_through_the_floor():
    rock = subdivide(triangulate(shapes.jittered(shapes.icosphere(1), 0, 0.2)), 3)
    result = simplified(rock, triangles=24)
    assert (result.positions.min(axis=0) > rock.positions.min(axis=0) - 1e-5).all()


def test_a_handle_stays_and_says_so():
    made = finish(
        simplify_job(shapes.torus(sides=24, tube_sides=12), SimplifySettings(triangles=4), Context())
    )
    assert len(made.mesh.positions) - len(made.mesh.edges) + made.mesh.count("FACE") == 0
    assert not cracks(made.mesh) and "not 4: its holes" in made.warnings[0]


def test_a_terrain_keeps_its_outline_and_has_no_overhang():
    result = simplified(hills(40), ratio=0.05)
    from_above = area_vectors(result)[:, 2]
    assert (
        result.count("FACE") in (159, 160) and from_above.min() > 0 and from_above.sum() == pytest.approx(4)
    )


def test_a_count_out_of_reach_does_not_ruin_the_shape():
    tile = sheet(24, lambda x, y: np.maximum(0.5 - np.maximum(np.abs(x), np.abs(y)), 0))
    assert distances(tile, simplified(tile, triangles=10, lock_borders=True)).max() < 0.05


def test_rough_land_gets_no_overhang_even_at_a_locked_border():
    land = sheet(60, lambda x, y: 0.5 * np.abs(np.sin(5 * x + np.cos(7 * y))) + 0.3 * np.abs(np.sin(6 * y)))
    for asked in {"ratio": 0.25}, {"ratio": 0.04, "lock_borders": True}:
        assert area_vectors(simplified(land, **asked))[:, 2].min() > 0


def test_leaves_are_thinned_and_enlarged_and_panes_are_not():
    random, card = np.random.default_rng(0), sheet(1)
    turns = np.linalg.qr(random.normal(size=(200, 3, 3)))[0]
    for are_leaves in True, False:
        cards = [
            card.positions @ (turn if are_leaves else np.eye(3)) + random.normal(0, 9, 3) for turn in turns
        ]
        mesh = shapes.joined(*(replace(card, positions=np.float32(points)) for points in cards))
        result = simplified(mesh)
        assert result.count("FACE") == 100 and (area(result) == pytest.approx(800, rel=1e-3)) == are_leaves
        assert len(result.positions) == 200 or not are_leaves


def test_flat_faces_stay_flat_when_their_bevel_goes():
    turns = np.linspace(0, np.pi / 2, 5)
    rim = np.transpose([0.97 + 0.03 * np.cos(turns), 0.97 + 0.03 * np.sin(turns)])
    mesh = shapes.lathe([*(rim[::-1] * (1, -1)), *rim], sides=24)
    points = mesh.positions
    normals = (
        points
        - np.clip(points, -0.97, 0.97) * (0, 0, 1)
        - 0.97 * points * (1, 1, 0) / radii(points[:, :2])[:, None]
    )
    result = simplified(
        shapes.with_normals(mesh, (normals / radii(normals)[:, None])[mesh.corner_verts], "CORNER")
    )
    on_cap = (np.abs(area_vectors(result)[:, 2]) > 0.05)[result.corner_faces]
    assert np.abs(result.custom_normals()[on_cap, 2]).min() > np.cos(np.radians(8))


def test_symmetry_allows_for_a_sculptor_and_says_when_there_is_none():
    settings = SimplifySettings(symmetry="X")
    made = finish(simplify_job(shapes.jittered(shapes.icosphere(3), 0, 5e-4), settings, Context()))
    assert not made.warnings and farthest(made.mesh.positions, made.mesh.positions * (-1, 1, 1)) < 0.005
    made = finish(simplify_job(shapes.jittered(shapes.icosphere(3), 0, 0.02), settings, Context()))
    assert "not symmetric along its own X axis" in made.warnings[0]


def test_a_left_and_a_right_part_get_equal_shares():
    right = shapes.jittered(shapes.icosphere(2), 0)
    left = shapes.flipped(replace(right, positions=right.positions * np.float32([-1, 1, 1])))
    parts = [(mesh, Context(), 1) for mesh in (left, hills(), right)]
    shares = finish(share_budget(parts, SimplifySettings(triangles=300)))
    assert shares[0] == shares[2] < 150


def test_locked_borders_keep_every_bit():
    tile = hills()
    made = finish(simplify_job(tile, SimplifySettings(ratio=0.01, lock_borders=True), Context()))
    rim = tile.positions[np.abs(tile.positions[:, :2]).max(axis=1) == 1]
    assert open_edges(made.mesh) == 96 and {*map(tuple, rim)} <= {*map(tuple, made.mesh.positions)}
    assert "keeps the locked borders" in made.warnings[0]


def test_uv_seams_and_material_borders_stay_where_they_were():
    mesh = hills()
    is_right, is_far = (centres(mesh)[:, :2] > 0.25).T
    uvs = corner_points(mesh)[:, :2] + np.float32(10) * is_right[mesh.corner_faces, None]
    layers = {
        "UV": Attribute("CORNER", "FLOAT2", uvs),
        "material_index": Attribute("FACE", "INT", np.int32(is_far)),
    }
    result = simplified(mesh.with_attributes(layers), ratio=0.1)
    is_right, is_far = (centres(result)[:, :2] > 0.25).T
    expected = corner_points(result)[:, :2] + 10 * is_right[result.corner_faces, None]
    np.testing.assert_allclose(result.attributes["UV"].values, expected, atol=0.04)
    assert np.array_equal(result.material_indices, is_far)
    assert area_vectors(result)[is_far, 2].sum() == pytest.approx(1.5, rel=0.01)


def test_a_marked_edge_loop_stays_a_loop():
    mesh = hills()
    is_marked = (mesh.positions[mesh.edges][..., 0] == 0).all(axis=1)
    result = simplified(
        mesh.with_attributes({"sharp_edge": Attribute("EDGE", "BOOLEAN", is_marked)}), ratio=0.1
    )
    ends = result.positions[result.edges[result.flagged("sharp_edge", "EDGE")]]
    assert np.abs(ends[..., 0]).max() < 0.02 and np.abs(np.diff(ends[..., 1])).sum() == pytest.approx(2)


@pytest.mark.parametrize("domain", ["POINT", "CORNER"])
def test_a_stripe_of_colour_on_a_flat_sheet_keeps_its_edges(domain):
    mesh = sheet()
    stripe = np.float32(np.abs(mesh.positions[:, [0] * 4] - 0.25) < 0.2)
    layer = Attribute(domain, "FLOAT_COLOR", stripe if domain == "POINT" else stripe[mesh.corner_verts])
    result = simplified(mesh.with_attributes({"Col": layer}), triangles=40)
    assert np.abs(closest_point(result, mesh.positions).interpolate(result, "Col") - stripe).max() < 0.02


def test_custom_normals_stay_split_at_a_crease_and_smooth_elsewhere():
    mesh = subdivide(triangulate(shapes.cylinder(24)), 3)
    points, is_cap = corner_points(mesh), (np.abs(centres(mesh)[:, 2]) > 0.999)[mesh.corner_faces]
    normals = np.where(is_cap[:, None], points * (0, 0, 1), points * (1, 1, 0))
    result = simplified(shapes.with_normals(mesh, normals / radii(normals)[:, None], "CORNER"), triangles=60)
    points, is_cap = corner_points(result), (np.abs(centres(result)[:, 2]) > 0.99)[result.corner_faces]
    normals = result.custom_normals()
    assert np.abs(normals[:, 2]) == pytest.approx(1.0 * is_cap, abs=1e-3)
    assert (normals * points)[~is_cap].sum(axis=1).min() > 0.93


def test_a_seam_that_cannot_be_welded_stays_shut():
    mesh = shapes.soup(shapes.icosphere(3))
    is_upper = np.float32(centres(mesh)[:, 2] > 0).repeat(3)
    result = simplified(shapes.with_weights(mesh, upper=is_upper), ratio=0.1)
    assert result.count("FACE") == 128 and open_edges(result) and not cracks(result)
    assert set(result.weights.dense("upper", len(result.positions)).round(5)) == {0, 1}


def test_the_two_sides_of_a_sheet_stay_together():
    result = simplified(shapes.joined(front := triangulate(hills()), shapes.flipped(front)), ratio=0.1)
    is_front = area_vectors(result)[:, 2] > 0
    assert is_front.mean() == 0.5 and farthest(centres(result)[is_front], centres(result)[~is_front]) < 1e-6


def test_a_shape_key_keeps_the_edges_that_it_needs_and_moves_nothing_else():
    mesh = sheet(32)
    bump = np.maximum(0.1 - radii(mesh.positions - (0.5, 0.5, 0)) ** 2, 0)
    key = mesh.positions + np.float32(np.outer(bump, (0, 0, 3)))
    result = simplified(replace(mesh, shape_keys={"Basis": mesh.positions, "Bump": key}), ratio=0.1)
    moved = result.shape_keys["Bump"]
    assert distances(replace(mesh, positions=key), replace(result, positions=moved)).max() < 0.01
    assert np.array_equal(result.shape_keys["Basis"], result.positions)
    assert (moved == result.positions)[result.positions[:, 0] < 0].all()


def test_an_elbow_keeps_its_edge_loops():
    arm = shapes.lathe([(0.3, z) for z in np.linspace(-3, 3, 61)], sides=12)

    def bent(mesh):
        x, y, z = mesh.positions.T
        lower = mesh.weights.dense("lower", len(x))[:, None]
        return replace(
            mesh, positions=np.float32((1 - lower) * mesh.positions + lower * np.transpose([z, y, -x]))
        )

    lower = np.clip(0.5 + arm.positions[:, 2], 0, 1)
    arm = shapes.with_weights(arm, upper=1 - lower, lower=lower)
    settings = SimplifySettings(ratio=0.1)
    blind = finish(simplify_job(arm, settings, Context(bones=frozenset()))).mesh
    errors = [distances(bent(arm), bent(result)).mean() for result in (simplify(arm, settings), blind)]
    assert errors[0] < 0.02 and errors[0] < errors[1] / 5


def test_a_vertex_group_protects_its_region():
    sphere = shapes.icosphere(4)
    height = sphere.positions[:, 2]
    weights = np.select([height > 0.9, height < -0.5], [1, 0.5])
    result = simplified(shapes.with_weights(sphere, keep=weights), vertex_group="keep")
    assert {*map(tuple, sphere.positions[height > 0.9])} <= {*map(tuple, result.positions)}
    heights = result.positions[:, 2]
    assert (heights < -0.5).sum() > 2 * (np.abs(heights) < 0.25).sum()


@pytest.mark.parametrize(
    "mesh", [shapes.icosphere(3), hills(24), hills(25)], ids=["triangles", "even", "odd"]
)
def test_a_symmetric_mesh_can_stay_so(mesh):
    mesh = shapes.joined(mesh, shapes.cube(0.01, (2, 0, 0)), shapes.cube(0.01, (-2, 0, 0)))
    result = simplified(mesh, ratio=0.15, symmetry="X")
    assert result.count("FACE") == pytest.approx(0.15 * mesh.triangle_count, rel=0.02)
    assert farthest(result.positions, result.positions * (-1, 1, 1)) < 1e-5


def test_shells_too_small_to_see_go_first():
    random = np.random.default_rng(0)
    dust = [shapes.cube(0.002, at) for at in random.normal(0, 1, (300, 3))]
    result = simplified(shapes.joined(shapes.icosphere(3), shapes.cube(0.3, (3, 0, 0)), *dust), triangles=200)
    assert inspect(result).figures["shells"] == 2 and area(result) == pytest.approx(
        4 * np.pi + 6 * 0.36, rel=0.02
    )


def test_loose_parts_stay():
    sphere = shapes.icosphere(2)
    count = len(sphere.positions)
    mesh = type(sphere).from_faces(
        [*sphere.positions, (0, 0, 5), (0, 0, 9)], shapes.faces_of(sphere), [(7, count)]
    )
    result = simplified(mesh)
    (wire,) = result.positions[result.edges[result.edge_face_counts == 0]]
    assert {*map(tuple, wire)} == {(0, 0, 5), tuple(sphere.positions[7])} and result.positions[-1, 2] == 9


@pytest.mark.parametrize("tolerance", [0.03, 0.003])
def test_a_tolerance_holds_and_is_used(tolerance):
    mesh = hills(60)
    errors = closest_point(simplified(mesh, tolerance=tolerance), mesh.positions).distance
    assert tolerance / 2 < errors.max() <= tolerance


def test_a_budget_goes_where_the_error_is():
    """The squared error times the area goes as the radius to the fourth over the count squared."""
    sphere, twice = shapes.icosphere(4), Context(to_world=np.diag([2.0, 2, 2, 1]))
    parts = [(sphere, twice, 1), (sphere, Context(), 3), (sheet(), Context(), 1)]
    large, small, plane = finish(share_budget(parts, SimplifySettings(triangles=2000)))
    assert 1990 < large + 3 * small + plane <= 2000 and plane < 30
    assert large / small == pytest.approx(2 ** (4 / 3), rel=0.3)


def test_the_set_up_that_a_budget_leaves_gives_the_mesh_that_a_fresh_one_does():
    parts = [(mesh, Context(), 1) for mesh in (hills(), shapes.icosphere(3))]
    shares = finish(share_budget(parts, SimplifySettings(triangles=300)))
    for (mesh, context, _), share in zip(parts, shares, strict=True):
        finish(simplify_job(mesh, SimplifySettings(triangles=share, lock_borders=True), context))
        assert context.unclaimed
        made = finish(simplify_job(mesh, SimplifySettings(triangles=share), context))
        assert not context.unclaimed
        assert np.array_equal(made.mesh.positions, simplified(mesh, triangles=share).positions)


def test_giving_a_count_chooses_it_as_the_target():
    assert SimplifySettings(triangles=9).target == "TRIANGLES"
    assert SimplifySettings(triangles=9, target="RATIO").target == "RATIO"
    with pytest.raises(SettingError, match="only one of Ratio and Triangles"):
        SimplifySettings(triangles=9, ratio=0.5)


@given(st.integers(0, 10_000), st.sampled_from([{}, {"symmetry": "X"}, {"tolerance": 0.3}]))
def test_any_tangle_gives_a_valid_mesh_with_no_more_triangles(seed, given):
    mesh = shapes.tangle(seed, vertices=14, faces=20)
    result = simplified(mesh, **given)
    assert 0 < result.triangle_count <= mesh.triangle_count and np.isfinite(result.positions).all()


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.floats(0, 0.9))
def test_a_manifold_keeps_its_holes_and_handles(seed, ratio):
    mesh = shapes.holed(shapes.jittered(shapes.torus(sides=12, tube_sides=8), seed), 0, 20 + seed % 50)
    result = simplified(mesh, ratio=ratio)
    before, after = (len(each.positions) - len(each.edges) + each.count("FACE") for each in (mesh, result))
    assert after == before and inspect(result).figures["genus"] == 1
    assert result.edge_face_counts.max() == 2 and cracks(result) == open_edges(result)
