import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetry.core import InputError, LimitError, SettingError
from facetry.core.mesh import Attribute, Mesh, subdivide, triangulate
from facetry.core.mesh.normals import MeshGeometry
from facetry.core.space import Camera, MirrorPlane, Placement
from facetry.core.surfaces import NPatchSettings, npatch
from support import shapes
from support.checks import (
    area_vectors,
    assert_valid,
    cracks,
    distance_to,
    farthest,
    open_edges,
    radii,
    volume,
)

SPHERE = shapes.with_normals(shapes.icosphere(), shapes.icosphere().positions)


def smooth(mesh, placement=None, **settings):
    return npatch(mesh, NPatchSettings(**{"detail": "UNIFORM", **settings}), placement)


def one_patch(sides, seed=0):
    random = np.random.default_rng(seed)
    corners = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])[:sides] + random.normal(
        0, 0.05, (sides, 3)
    )
    normals = random.normal((0, 0, 1), 0.2, (sides, 3))
    normals /= radii(normals)[:, None]

    def beside(i, j):
        p, n = corners, normals[i % sides]
        i, j = i % sides, j % sides
        return (2 * p[i] + p[j] - np.dot(p[j] - p[i], n) * n) / 3

    return shapes.with_normals(Mesh.from_faces(corners, [range(sides)]), normals), corners, normals, beside


def test_a_triangle_follows_the_published_formulas():
    patch, corners, _, beside = one_patch(3)
    edge_points = np.array([beside(i, j) for i in range(3) for j in range(3) if i != j])
    centre = edge_points.mean(axis=0) + (edge_points.mean(axis=0) - corners.mean(axis=0)) / 2
    middle = (corners.sum(axis=0) + 3 * edge_points.sum(axis=0) + 6 * centre) / 27
    third = (8 * corners[0] + 12 * beside(0, 1) + 6 * beside(1, 0) + corners[1]) / 27
    assert farthest([middle, third], smooth(patch, segments=3).positions) < 1e-6


def test_a_quad_follows_the_published_formulas():
    patch, p, _, b = one_patch(4)
    inner = sum(
        6 * (b(i, i + 1) + b(i, i + 3)) + 3 * (b(i + 1, i + 2) + b(i + 3, i + 2))
        - 4 * p[i] - 2 * (p[(i + 1) % 4] + p[i - 1]) - p[i - 2]
        for i in range(4)
    ) / 9  # fmt: skip
    middle = (p.sum(axis=0) + 3 * sum(b(i, i + 1) + b(i, i - 1) for i in range(4)) + 9 * inner) / 64
    np.testing.assert_allclose(smooth(patch, segments=2).positions[-1], middle, atol=1e-6)


@pytest.mark.parametrize("sides", [3, 4])
@pytest.mark.parametrize("kind", ["LINEAR", "QUADRATIC"])
def test_the_normal_half_way_along_an_edge(sides, kind):
    patch, p, n, _ = one_patch(sides)
    d, expected = p[1] - p[0], n[0] + n[1]
    if kind == "QUADRATIC":
        middle = expected - 2 * d * d.dot(expected) / d.dot(d)
        expected = expected + middle / np.linalg.norm(middle)
    normals = smooth(patch, segments=2, normals=kind).attributes["custom_normal"].values
    np.testing.assert_allclose(normals[sides], expected / np.linalg.norm(expected), atol=1e-6)


@pytest.mark.parametrize("mesh", [SPHERE, shapes.icosphere(), shapes.flat(shapes.soup(shapes.icosphere()))])
def test_an_icosphere_comes_ten_times_nearer_the_sphere(mesh):
    result = smooth(mesh)
    assert np.abs(radii(result.positions) - 1).max() == pytest.approx(0.0056, abs=1e-4)
    assert open_edges(result) == 0
    assert radii(result.custom_normals() - result.positions[result.corner_verts]).max() < 0.04


@pytest.mark.parametrize("segments", [1, 2, 3, 7, 64])
def test_faces_are_squared_and_vertices_stay(segments):
    for mesh, sides in (shapes.icosphere(0), 3), (shapes.torus(), 4):
        result = smooth(mesh, segments=segments)
        assert result.face_sizes.tolist() == [sides] * mesh.count("FACE") * segments**2
        assert np.array_equal(result.positions[: len(mesh.positions)], mesh.positions)


def test_one_segment_leaves_ngons_whole():
    assert sorted(smooth(shapes.cylinder(), segments=1).face_sizes) == [4] * 8 + [8] * 2


def test_a_flat_quad_keeps_its_bilinear_grid():
    quad = Mesh.from_faces([(0, 0, 0), (3, 0, 0), (2, 2, 0), (0, 1, 0)], [range(4)])
    np.testing.assert_allclose(smooth(quad, segments=5).positions, subdivide(quad, 5).positions, atol=1e-6)


@pytest.mark.parametrize("prepare", [lambda mesh: mesh, triangulate, shapes.soup])
def test_a_cube_stays_exactly_a_cube(prepare):
    result = smooth(shapes.flat(prepare(shapes.cube())), segments=5)
    assert (np.abs(result.positions).max(axis=1) == 1).all()
    assert (np.count_nonzero(result.custom_normals(), axis=1) == 1).all()
    assert result.attributes["sharp_edge"].values.sum() == 12 * 5


@pytest.mark.parametrize("height", [1, 0.01, 50])
@pytest.mark.parametrize("prepare", [lambda mesh: mesh, triangulate, shapes.soup])
def test_a_cylinder_gets_a_round_rim_and_keeps_flat_caps(prepare, height):
    result = smooth(shapes.flat(prepare(shapes.cylinder(8, height))))
    normals, points = result.custom_normals(), result.positions[result.corner_verts]
    on_caps = np.abs(normals[:, 2]) > 0.5
    np.testing.assert_allclose(np.abs(points[on_caps, 2]), height, rtol=1e-6)
    assert np.abs(radii(points[~on_caps, :2]) - 1).max() < 0.012  # The octagon is 0.076 off.
    assert open_edges(result) == 0


def test_a_thin_hoop_becomes_round():
    hoop = shapes.flat(shapes.lathe([(1, 0), (1.02, 0), (1.02, 0.02), (1, 0.02)], 10, closed=True))
    assert radii(smooth(hoop).positions[:, :2]).min() > 0.995  # Unsmoothed, 0.951.


@pytest.mark.parametrize("sides", [8, 32])
def test_a_cone_stays_a_cone(sides):
    x, y, z = smooth(shapes.flat(shapes.cone(sides))).positions.T
    assert np.abs(np.hypot(x, y) - (1 - z / 2))[z > 0].max() < 0.025


def test_a_long_bevelled_bar_does_not_balloon():
    bar = shapes.lathe([(0.9, -20.1), (1, -20), (1, 20), (0.9, 20.1)], 12)
    assert radii(smooth(bar).positions[:, :2]).max() < 1.05  # Plain N-patches reach 4.


BANDS = {
    "step": [(0.52, 0), (0.52, 0.2), (0.5, 0.2)],
    "ramp": [(0.52, 0), (0.5, 0.2)],
    "chamfer": [(0.52, 0), (0.52, 0.18), (0.5, 0.2)],
    "bead": [(0.5, 0), (0.52, 0.1), (0.5, 0.2)],
    "none": [(0.5, 0)],
}


@pytest.mark.parametrize("band", BANDS)
@pytest.mark.parametrize("prepare", [lambda mesh: mesh, triangulate, shapes.flat])
def test_a_barrel_keeps_its_waist(band, prepare):
    barrel = shapes.lathe([*BANDS[band], *((radius, 3 - z) for radius, z in BANDS[band][::-1])])
    points = smooth(prepare(barrel)).positions
    waist = radii(points[np.abs(points[:, 2] - 1.5) < 1, :2])
    assert waist.max() == pytest.approx(0.5) and waist.min() > 0.495  # The octagon's flats are at 0.462.


def with_smooth_normals(mesh):
    """As an exporter records smooth shading."""
    normals = np.zeros_like(mesh.positions)
    np.add.at(normals, mesh.corner_verts, MeshGeometry(mesh, mesh.positions).flat_normals)
    return shapes.with_normals(triangulate(mesh), normals / radii(normals)[:, None])


@pytest.mark.parametrize("flange", [0.55, 0.7, 0.9, 1, 1.3, 4])
@pytest.mark.parametrize("prepare", [lambda mesh: mesh, triangulate, with_smooth_normals])
def test_a_spool_keeps_its_waist_however_wide_its_flanges(flange, prepare):
    spool = shapes.lathe([(flange, 0), (flange, 0.2), (0.5, 0.2), (0.5, 2.8), (flange, 2.8), (flange, 3)])
    result = smooth(prepare(spool))
    widths = radii(result.positions[np.abs(result.positions[:, 2] - 1.5) < 0.7, :2])
    assert widths.min() > 0.49 and widths[widths < 0.6].max() < 0.51
    assert "sharp_edge" not in result.attributes  # It is shaded as it was.
    normals = np.zeros_like(result.positions)
    normals[result.corner_verts] = result.custom_normals()
    np.testing.assert_allclose(normals[result.corner_verts], result.custom_normals(), atol=1e-5)


def test_a_barrel_with_custom_normals_keeps_its_waist_and_its_shading():
    barrel = shapes.lathe([*BANDS["step"], *((radius, 3 - z) for radius, z in BANDS["step"][::-1])])
    leans = np.repeat([-1, 1, 1, -1, -1, 1], 8)[:, None]
    normals = np.hstack([barrel.positions[:, :2] / radii(barrel.positions[:, :2])[:, None], leans]) / 2**0.5
    result = smooth(shapes.with_normals(triangulate(barrel), normals))
    waist = radii(result.positions[np.abs(result.positions[:, 2] - 1.5) < 1, :2])
    assert waist.max() == pytest.approx(0.5) and waist.min() > 0.495
    np.testing.assert_allclose(result.attributes["custom_normal"].values[:48], normals, atol=1e-6)


def test_a_smooth_shaded_board_is_no_pillow():
    board = replace(shapes.cube(), positions=shapes.cube().positions * np.float32([1, 1, 0.02]))
    assert np.abs(smooth(board).positions[:, 2]).max() == pytest.approx(0.02)


def test_a_smooth_shaded_coin_gets_round_and_stays_flat():
    points = smooth(shapes.cylinder(8, 0.05)).positions
    assert np.abs(points[:, 2]).max() == pytest.approx(0.05)
    assert radii(points[np.abs(points[:, 2]) < 0.04, :2]).min() > 0.99


def test_a_column_does_not_follow_normals_that_lean_towards_a_missing_cap():
    column = shapes.holed(shapes.cylinder(16, 6), 16, 17)
    points = smooth(shapes.with_normals(triangulate(column), column.positions * [1, 1, 1 / 6])).positions
    assert np.abs(radii(points[:, :2]) - 1).max() < 0.005


def test_a_bent_blade_keeps_its_volume():
    section = np.array([(0.002, 0), (-0.001, 0.003), (-0.001, -0.003)])
    blade = triangulate(shapes.lathe(section + np.array([1, 0]), 12, closed=True))
    assert volume(smooth(blade)) > volume(blade)


@pytest.mark.parametrize("pitch", [20, 33, 45])
def test_a_house_keeps_its_roof(pitch):
    gable = [(1, 0), (1, 1), (0, 1 + np.tan(np.radians(pitch))), (-1, 1), (-1, 0)]
    walls = [[n, n + 5, (n + 1) % 5 + 5, (n + 1) % 5] for n in range(5)]
    points = [(x, y, z) for y in (0, 3) for x, z in gable]
    house = shapes.flat(Mesh.from_faces(points, [*walls, range(5), range(9, 4, -1)]))
    assert volume(smooth(house)) == pytest.approx(volume(house))


def hipped_house():
    points = [(x, y, z) for z in (0, 1) for x, y in ((-2, -1), (2, -1), (2, 1), (-2, 1))]
    walls = [[n, (n + 1) % 4, (n + 1) % 4 + 4, n + 4] for n in range(4)]
    roof = [[4, 5, 9, 8], [5, 6, 9], [6, 7, 8, 9], [7, 4, 8]]
    return Mesh.from_faces([*points, (-1, 0, 1.7), (1, 0, 1.7)], [[3, 2, 1, 0], *walls, *roof])


PROPS = {
    "hipped house": hipped_house(),
    "plinth": shapes.lathe([(1, 0), (0.5, 0.4)], 4),
    "nut": shapes.lathe([(0.9, 0), (1, 0.08), (1, 0.5), (0.9, 0.58)], 6),
    "obelisk": shapes.lathe([(1, 0), (0.8, 5), (0.01, 6)], 4),
    "chamfered box": shapes.lathe([(0.9, 0), (1, 0.07), (1, 1), (0.9, 1.07)], 4),
    "deep panels": shapes.lathe([(0.5, 0.06), (0.7, 0), (0.7, 0.3), (0.5, 0.24)], 4),
    "shallow panels": shapes.lathe([(0.5, 0.02), (0.7, 0), (0.7, 0.3), (0.5, 0.28)], 4),
}


@pytest.mark.parametrize("name", PROPS)
@pytest.mark.parametrize("prepare", [lambda mesh: mesh, lambda mesh: shapes.soup(triangulate(mesh))])
def test_a_prop_of_flat_panels_keeps_its_shape(name, prepare):
    prop = shapes.flat(prepare(PROPS[name]))
    assert distance_to(prop, smooth(prop).positions).max() < 1e-5
    if "panels" not in name:  # Those would only sink, which they may not in any case.
        assert distance_to(prop, smooth(prop, keep_chamfers=False).positions).max() > 1e-3


def test_each_shell_is_judged_by_itself():
    ball = shapes.icosphere(0)
    ball = replace(ball, positions=ball.positions * 0.1 + np.float32([0, 0, 9]))
    points = smooth(shapes.flat(shapes.joined(hipped_house(), ball))).positions
    assert points[points[:, 2] < 5].max(axis=0) == pytest.approx([2, 1, 1.7])
    assert radii(points[points[:, 2] > 5] - [0, 0, 9]).min() > 0.09  # Its faces are at 0.079.


def test_a_countersunk_nut_keeps_its_flats_and_gets_a_round_bore():
    nut = shapes.lathe([(0.4, 0.1), (0.5, 0), (0.9, 0), (1, 0.08), (1, 0.5), (0.4, 0.5)], 12, closed=True)
    positions = nut.positions.copy()
    positions[25:60:2, :2] *= np.cos(np.pi / 6)
    nut = shapes.flat(replace(nut, positions=positions))
    points = smooth(nut).positions
    assert distance_to(nut, points[radii(points[:, :2]) > 0.7]).max() < 1e-5
    assert radii(points[points[:, 2] > 0.499, :2]).min() > 0.398  # Unsmoothed, 0.386.


def test_a_low_roof_keeps_its_ridge_at_a_mirror():
    section = [(0, 1.3), (1, 1), (1, 0), (0, 0)]
    points = [(x, y, z) for y in (0, 3) for x, z in section]
    faces = [*([n, n + 1, n + 5, n + 4] for n in range(3)), [3, 2, 1, 0], [4, 5, 6, 7]]
    half = shapes.flat(Mesh.from_faces(points, faces))
    result = smooth(half, Placement(mirrors=(MirrorPlane(np.array([1.0, 0, 0])),)))
    assert distance_to(half, result.positions).max() < 1e-5


def test_half_of_an_octagon_is_no_roof():
    whole = shapes.cylinder()
    half = shapes.flat(shapes.with_faces(whole, shapes.faces_of(whole)[:4]))
    assert volume(smooth(half)) > 1.03 * volume(half)


def with_a_t_junction(is_filled):
    """A ball with a vertex half way along one side of an edge, and perhaps a sliver in the slit."""
    (a, b, c), *others = shapes.faces_of(ball := shapes.icosphere())
    faces = [*others, [a, 42, c], [42, b, c], *[[a, b, 42]] * is_filled]
    return shapes.with_faces(ball, faces, [ball.positions[[a, b]].mean(axis=0)])


@pytest.mark.parametrize("detail", ["UNIFORM", "TOLERANCE"])
@pytest.mark.parametrize("prepare", [lambda mesh: mesh, shapes.soup])
def test_a_t_junction_stays_closed(detail, prepare):
    ball = with_a_t_junction(False)
    normals = ball.positions / radii(ball.positions)[:, None]
    result = smooth(prepare(shapes.with_normals(ball, normals)), detail=detail)
    slit = result.positions[np.unique(result.edges[result.edge_face_counts == 1])]
    assert np.linalg.svd(slit - slit.mean(axis=0))[1][1] < 1e-6  # They are all on one line.
    assert np.median(radii(result.positions)) > 0.99


def test_a_face_with_no_area_opens_no_sliver():
    ball = with_a_t_junction(True)
    result = smooth(ball.with_attributes({"last": Attribute("FACE", "BOOLEAN", np.arange(82) == 81)}))
    assert radii(area_vectors(result))[result.attributes["last"].values].sum() < 1e-6


def test_a_sliver_that_stands_on_edge_opens_no_fin():
    ball = with_a_t_junction(True)
    positions = ball.positions.copy()
    positions[42] *= 0.998
    flagged = {"last": Attribute("FACE", "BOOLEAN", np.arange(82) == 81)}
    ball = replace(ball, positions=positions).with_attributes(flagged)
    result = smooth(ball)
    area = radii(area_vectors(result))[result.attributes["last"].values].sum()
    assert area < 5 * radii(area_vectors(ball))[81]


def test_two_faces_with_no_area_are_not_welded_into_one():
    needles = Mesh.from_faces([(0, 0, 0), (1, 0, 0), (0.5, 0, 0)] * 2, [[0, 1, 2], [3, 5, 4]])
    assert len({frozenset(face) for face in shapes.faces_of(smooth(needles, segments=2))}) == 8


def test_an_edge_with_three_faces_is_marked_sharp():
    ball = shapes.icosphere()
    faces = shapes.faces_of(ball)
    result = smooth(shapes.with_faces(ball, [*faces, [*faces[0][:2], 42]], [(0, 0, 0)]))
    assert np.array_equal(result.attributes["sharp_edge"].values, result.edge_face_counts == 3)


def test_a_concave_quad_does_not_fold():
    dart = Mesh.from_faces([(0, 0, 0), (2, -1, 0), (0.3, 0, 0), (2, 1, 0)], [range(4)])
    assert (area_vectors(smooth(dart))[:, 2] > 0).all()


def test_a_flat_panel_stays_flat_up_to_its_bevel():
    puck = shapes.flat(shapes.lathe([(0.95, -1), (1, -0.95), (1, 0.95), (0.95, 1)], 12))
    assert np.abs(smooth(puck, keep_chamfers=False).positions[:, 2]).max() == pytest.approx(1, abs=1e-6)


def test_a_machined_part_keeps_its_chamfer():
    part = shapes.flat(triangulate(shapes.lathe([*((1, z / 2) for z in range(-6, 2)), (0.5, 1)], 48)))
    for keep in True, False:
        points = smooth(part, keep_chamfers=keep).positions
        assert ((radii(points[:, :2]) + points[:, 2]).max() < 1.501) == keep


def test_a_low_poly_vase_is_no_machined_part():
    vase = shapes.flat(triangulate(shapes.lathe([(1 + 0.2 * np.sin(z), z / 2) for z in range(9)], 8)))
    assert np.array_equal(smooth(vase).positions, smooth(vase, keep_chamfers=False).positions)


def test_a_sliver_beside_a_hole_does_not_fold_over():
    washer = shapes.flat(triangulate(shapes.lathe([(1, 0), (1.1, 0), (1.1, 1), (1, 1)], 8, closed=True)))
    result = smooth(washer, segments=6)
    assert ((area_vectors(result) * result.custom_normals()[::3]).sum(axis=1) > 0).all()


def test_marked_edges_stay_sharp():
    ring = shapes.torus(tube_sides=4)
    rims = np.ptp(ring.positions[ring.edges, 2], axis=1) < 1e-6
    points = smooth(ring.with_attributes({"sharp_edge": Attribute("EDGE", "BOOLEAN", rims)})).positions
    section = np.abs(radii(points[:, :2]) - 1) + np.abs(points[:, 2])
    assert np.abs(section - 0.4).max() < 0.01  # Round in plan, and still a square in section.


def test_custom_normals_are_respected_unless_told_otherwise():
    sheet = shapes.jittered(shapes.grid(), 1, 0.1)
    upward = shapes.with_normals(sheet, np.tile([0, 0, 1], (16, 1)))
    assert (smooth(upward, normals="LINEAR").custom_normals()[:, 2] == 1).all()
    assert smooth(upward, curve_from="ANGLE").custom_normals()[:, 2].min() < 0.999


def test_flat_shading_stored_as_custom_normals_is_rounded():
    ball = shapes.icosphere()
    facets = area_vectors(ball) / radii(area_vectors(ball))[:, None]
    imported = shapes.with_normals(ball, np.repeat(facets, 3, axis=0), "CORNER")
    imported = imported.with_attributes({"sharp_edge": Attribute("EDGE", "BOOLEAN", np.ones(120, bool))})
    assert radii(smooth(imported).positions).min() > 0.99


def test_strength_and_a_vertex_group_limit_the_curving():
    none, half, full = (smooth(SPHERE, strength=strength).positions for strength in (0, 0.5, 1))
    np.testing.assert_allclose(none, subdivide(SPHERE, 4).positions, atol=1e-6)
    np.testing.assert_allclose(half, (none + full) / 2, atol=1e-6)
    capped = smooth(shapes.with_weights(SPHERE, top=SPHERE.positions[:, 2] > -0.1), vertex_group="top")
    for region, expected in (none[:, 2] > 0.55, full), (none[:, 2] < -0.55, none):
        np.testing.assert_allclose(capped.positions[region], expected[region], atol=1e-6)


@pytest.mark.parametrize("detail", ["UNIFORM", "TOLERANCE"])
@pytest.mark.parametrize("base", [shapes.icosphere(), shapes.cylinder(), shapes.torus()])
@pytest.mark.parametrize("split_normals", [False, True])
def test_seams_that_cannot_be_welded_do_not_crack(base, detail, split_normals):
    soup = shapes.soup(shapes.jittered(base, 2))
    random = np.random.default_rng(0)
    soup = shapes.with_weights(soup, own=random.random(len(soup.positions)))
    if split_normals:
        soup = shapes.with_normals(soup, soup.positions + random.normal(0, 0.2, soup.positions.shape))
    result = smooth(soup, detail=detail, tolerance=0.02, vertex_group="own")
    assert open_edges(result) > 0 and cracks(result) == 0


@pytest.mark.parametrize("shading", [lambda mesh: mesh, shapes.flat])
def test_two_objects_that_share_a_border_still_meet(shading):
    whole = shapes.jittered(shapes.lathe([(0.3, -1), (0.8, -0.6), (1, 0), (0.7, 0.6), (0.2, 1)], 10), 0, 0.02)
    faces = shapes.faces_of(whole)
    parts = [
        smooth(shading(Mesh.from_faces(whole.positions, half)))
        for half in ([*faces[:20], faces[40]], [*faces[20:40], faces[41]])
    ]
    assert cracks(shapes.joined(*parts)) == 0
    rim = parts[0].positions[parts[0].edges[parts[0].edge_face_counts == 1]].reshape(-1, 3)
    assert radii(rim[:, :2]).mean() > 0.99


def test_a_split_fin_stays_on_the_edge_that_it_stands_on():
    a, b = SPHERE.positions[SPHERE.edges[0]]
    result = smooth(shapes.joined(SPHERE, Mesh.from_faces([a, b, a + b], [range(3)])))
    assert len(result.positions) - len(np.unique(np.round(result.positions, 6), axis=0)) == 5


@pytest.mark.parametrize("shading", [lambda mesh: mesh, shapes.flat])
@pytest.mark.parametrize("whole", [shapes.torus(0.6, 12, 8), shapes.torus(0.4, 8, 8)])
def test_a_mirrored_half_is_half_of_the_whole(whole, shading):
    faces = [face for face in shapes.faces_of(whole) if whole.positions[face, 0].min() > -1e-6]
    half = shading(Mesh.from_faces(whole.positions, faces))
    result = smooth(half, Placement(mirrors=(MirrorPlane(np.array([1.0, 0, 0])),)))
    assert farthest(result.positions[result.corner_verts], smooth(shading(whole)).positions) < 1e-5
    on_plane = np.abs(result.positions[result.corner_verts, 0]) < 1e-6
    assert np.abs(result.custom_normals()[on_plane, 0]).max() < 1e-5


@pytest.mark.parametrize("mesh", [shapes.icosphere(), shapes.flat(shapes.cylinder()), SPHERE])
def test_a_shape_key_that_turns_the_mesh_turns_the_result(mesh):
    mesh = shapes.jittered(mesh, 3, 0.02)
    turn = np.float32([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    result = smooth(replace(mesh, shape_keys={"Basis": mesh.positions, "turned": mesh.positions @ turn}))
    assert np.array_equal(result.shape_keys["Basis"], result.positions)
    np.testing.assert_allclose(result.shape_keys["turned"], result.positions @ turn, atol=1e-5)


@pytest.mark.parametrize("mesh", [shapes.icosphere(), SPHERE])
def test_a_local_shape_key_leaves_the_far_side_exactly_alone(mesh):
    key = mesh.positions * np.where(mesh.positions[:, 2:] > 0.9, 1.3, 1).astype(np.float32)
    result = smooth(replace(mesh, shape_keys={"bump": key}))
    moved = (result.shape_keys["bump"] != result.positions).any(axis=1)
    assert moved.any() and result.positions[moved, 2].min() > 0


@pytest.mark.parametrize("tolerance", [0.02, 0.004])
@pytest.mark.parametrize(
    "mesh",
    [
        shapes.jittered(shapes.icosphere(0), 0, 0.15),
        shapes.jittered(shapes.torus(), 0),
        triangulate(shapes.torus()),
        shapes.flat(shapes.cylinder()),
    ],
)
def test_a_tolerance_is_met_without_waste(mesh, tolerance):
    result = smooth(mesh, detail="TOLERANCE", tolerance=tolerance)
    assert_valid(result)
    assert open_edges(result) == 0
    truth = np.random.default_rng(0).permutation(smooth(mesh, segments=23).positions)[:300]
    assert tolerance / 5 < distance_to(result, truth).max() <= tolerance


def test_a_tolerance_leaves_flat_faces_alone_and_is_measured_in_the_world():
    assert smooth(shapes.flat(shapes.cube()), detail="TOLERANCE").count("FACE") == 6
    near = smooth(SPHERE, detail="TOLERANCE", tolerance=0.001)
    scaled = smooth(SPHERE, Placement(np.diag([-10.0, 10, 10, 1])), detail="TOLERANCE", tolerance=0.01)
    assert near.count("FACE") == scaled.count("FACE")


def test_far_parts_stay_coarse():
    pair = shapes.joined(SPHERE, replace(SPHERE, positions=SPHERE.positions + np.float32([0, 200, 0])))
    result = smooth(pair, Placement(camera=Camera.looking_at((0, -6, 0), (0, 0, 0))), detail="CAMERA")
    far = (result.positions[result.corner_verts[result.face_offsets[:-1]], 1] > 100).sum()
    assert far == 80 and result.count("FACE") > 20_000 and open_edges(result) == 0


def test_loose_geometry_passes_through():
    ball = shapes.icosphere(0)
    points = [*ball.positions, (5, 0, 0), (6, 0, 0), (7, 0, 0)]
    result = smooth(Mesh.from_faces(points, shapes.faces_of(ball), [(12, 13)]))
    assert result.edges[result.edge_face_counts == 0].tolist() == [[12, 13]]
    assert np.array_equal(result.positions[:15], np.float32(points))


@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.sampled_from(["UNIFORM", "TOLERANCE"]))
def test_any_tangle_gives_a_valid_mesh(seed, is_flat, is_split, detail):
    mesh = shapes.soup(shapes.tangle(seed)) if is_split else shapes.tangle(seed)
    result = smooth(shapes.flat(mesh) if is_flat else mesh, segments=3, detail=detail, tolerance=0.05)
    assert_valid(result)
    assert result.positions.min() > -1 and result.positions.max() < 3


@pytest.mark.parametrize("scale", [1e-7, 1e7])
def test_size_does_not_matter(scale):
    mesh = shapes.flat(shapes.soup(shapes.cylinder()))
    result = smooth(replace(mesh, positions=mesh.positions * np.float32(scale)))
    assert farthest(result.positions / scale, smooth(mesh).positions) < 1e-4


def test_refusals_name_the_cause():
    broken = SPHERE.positions.copy()
    broken[7, 1] = math.nan
    with pytest.raises(InputError, match="Vertex 7 has a NaN"):
        smooth(replace(SPHERE, positions=broken))
    with pytest.raises(InputError, match="Vertex 7 of shape key 'wink' has a NaN"):
        smooth(replace(SPHERE, shape_keys={"wink": broken}))
    with pytest.raises(LimitError, match=r"327,680 faces .* lower Segments"):
        npatch(SPHERE, NPatchSettings(segments=64), limit=10**6)
    with pytest.raises(LimitError, match="raise Tolerance"):
        npatch(SPHERE, NPatchSettings(detail="TOLERANCE", tolerance=1e-9), limit=10**6)
    with pytest.raises(InputError, match="needs a camera"):
        smooth(SPHERE, detail="CAMERA")
    with pytest.raises(SettingError, match="no vertex group 'arm'"):
        smooth(SPHERE, vertex_group="arm")
