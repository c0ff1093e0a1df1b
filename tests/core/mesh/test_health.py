from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetry.core.mesh import (
    Attribute,
    Mesh,
    RepairSettings,
    WingedMesh,
    inspect,
    repair,
    subdivide,
    triangulate,
)
from facetry.core.mesh.health.separation import fan_counts
from support import shapes
from support.checks import area, area_vectors, assert_valid, open_edges, volume

BALL, CUBE = shapes.icosphere(), shapes.cube()
EDGE_TO_EDGE = shapes.merged(shapes.joined(CUBE, shapes.cube(at=(2, 2, 0))))
FACE_TO_FACE = shapes.merged(shapes.joined(CUBE, shapes.cube(at=(2, 0, 0))))
CORNER_TO_CORNER = shapes.merged(shapes.joined(CUBE, shapes.cube(at=(2, 2, 2))))
FINNED = shapes.with_faces(CUBE, [*shapes.faces_of(CUBE), [6, 7, 8]], [(3, 3, 0)])
HOLLOW = shapes.joined(CUBE, shapes.flipped(shapes.cube(0.5)))
CARD = shapes.joined(shapes.grid(), shapes.flipped(shapes.grid()))
BOWL = shapes.holed(shapes.lathe([(0.1, -1), (0.7, -0.7), (1, 0)], 8), 17)


def mended(mesh, **settings):
    result, done = repair(mesh, RepairSettings(**settings))
    assert_valid(result)
    return result, done


@pytest.mark.parametrize(
    ("mesh", "expected", "defects"),
    [
        (CUBE, {"euler": 2, "genus": 0, "area": 24, "volume": 8, "poles": 8, "shells": 1}, []),
        (shapes.torus(), {"euler": 0, "genus": 1, "poles": 0}, []),
        (shapes.joined(shapes.torus(), shapes.cube(at=(9, 0, 0))), {"shells": 2, "genus": 1}, []),
        (shapes.grid(), {"border_edges": 12, "border_loops": 1, "genus": 0, "volume": None}, []),
        (BOWL, {"border_loops": 1, "holes": 0}, []),
        (CARD, {"shells": 2, "duplicate_vertices": 16}, []),
        (HOLLOW, {"volume": 7, "shells": 2}, []),
        (shapes.holed(shapes.grid(5, 5), 12), {"border_loops": 2, "holes": 1, "genus": 0}, ["holes"]),
        (shapes.holed(shapes.grid(), 4), {"border_loops": 2, "holes": 0, "openings": 1}, []),
        (shapes.holed(CUBE, 0), {"holes": 0, "openings": 1, "border_edges": 4}, []),
        (shapes.holed(triangulate(CUBE), 0), {"holes": 1, "border_edges": 3}, ["holes"]),
        (
            shapes.holed(shapes.grid(4, 4), 5, 10),
            {"openings": 2, "border_loops": 3, "genus": None},
            ["non_manifold_vertices"],
        ),
        (shapes.soup(CUBE), {"seam_edges": 24, "shells": 6, "holes": 0, "volume": 8}, ["seam_edges"]),
        (shapes.flipped(BALL, 3, 40), {"flipped_faces": 2, "genus": 0, "border_loops": 0}, ["flipped_faces"]),
        (shapes.flipped(CUBE), {"flipped_faces": 6, "volume": 8}, ["flipped_faces"]),
        (shapes.flipped(HOLLOW), {"inward_faces": 6, "volume": 7}, []),
        (shapes.moebius(), {"border_loops": 1, "genus": None, "euler": 0}, ["twisted_edges"]),
        (
            EDGE_TO_EDGE,
            {"non_manifold_edges": 1, "shells": 1, "border_loops": 0, "genus": None, "volume": 16},
            ["non_manifold_edges"],
        ),
        (
            CORNER_TO_CORNER,
            {"non_manifold_vertices": 1, "shells": 2, "genus": None},
            ["non_manifold_vertices"],
        ),
        (FINNED, {"non_manifold_edges": 1, "border_edges": 2, "border_loops": 1}, ["non_manifold_edges"]),
        (
            Mesh.from_faces([*CUBE.positions, (5, 0, 0), (6, 0, 0)], shapes.faces_of(CUBE), [(0, 8)]),
            {"genus": 0, "shells": 1, "euler": 3},
            ["loose_edges", "loose_vertices"],
        ),
        (Mesh.from_faces([], []), {"shells": 0, "genus": None, "area": 0}, []),
    ],
)
def test_reports(mesh, expected, defects):
    report = inspect(mesh)
    assert {name: report.figures[name] for name in expected} == pytest.approx(expected)
    assert report.defects == defects
    assert all(type(value) in (bool, int, float, type(None)) for value in report.figures.values())


def test_a_report_says_where():
    broken = shapes.flipped(shapes.holed(BALL, 70), 3, 40)
    places = inspect(broken).places
    assert places["flipped_faces"].tolist() == [3, 40]
    assert set(broken.edges[places["holes"]].ravel()) == set(shapes.faces_of(BALL)[70])


def test_area_and_volume_are_measured_in_the_world():
    figures = inspect(CUBE, np.diag([-1.0, 2, 3, 1])).figures
    assert (figures["area"], figures["volume"]) == pytest.approx((88, 48))


@pytest.mark.parametrize(
    "mesh",
    [CUBE, shapes.grid(), BOWL, CARD, HOLLOW, shapes.moebius(), shapes.holed(shapes.cylinder(12), 12, 13)],
)
def test_a_sound_mesh_comes_back_as_it_is(mesh):
    assert repair(mesh)[0] is mesh


@pytest.mark.parametrize(
    ("mesh", "shells"), [(EDGE_TO_EDGE, 2), (FACE_TO_FACE, 2), (CORNER_TO_CORNER, 2), (FINNED, 2)]
)
def test_parts_that_touch_are_parted_whole(mesh, shells):
    result, _ = mended(mesh)
    report = inspect(result)
    assert not report.defects and report.figures["shells"] == shells
    assert area(result) == pytest.approx(area(mesh)) and open_edges(result) == 3 * (mesh is FINNED)


def test_a_wall_inside_a_box_comes_free():
    box = shapes.lathe([(1, 0), (1, 1), (1, 2)], 4)
    result, _ = mended(shapes.with_faces(box, [*shapes.faces_of(box), [4, 5, 6, 7]]))
    assert result.count("FACE") == 11 and open_edges(result) == 4


def test_a_solid_that_touches_itself_along_one_edge():
    ring = shapes.torus(0.9, 6, 4)
    points = ring.positions.copy()
    points[[3, 9]] = points[[0, 6]]
    pinched = Mesh.from_faces(
        *(lambda m: (m.positions, shapes.faces_of(m)))(shapes.merged(replace(ring, positions=points)))
    )
    result, _ = mended(pinched)
    assert (result.edge_face_counts == 2).all() and not inspect(result).figures["non_manifold_vertices"]


@given(st.integers(0, 10**6))
def test_a_wrecked_ball_comes_back(seed):
    random = np.random.default_rng(seed)
    faces = shapes.faces_of(shapes.flipped(shapes.holed(BALL, *random.choice(80, 2)), *random.choice(78, 35)))
    faces += [faces[number] for number in random.choice(78, 3)]
    result, _ = mended(shapes.soup(shapes.with_faces(BALL, faces)))
    assert not inspect(result).defects and result.count("FACE") == 80
    assert volume(result) == pytest.approx(volume(BALL), rel=0.01)


@given(
    st.integers(0, 10**6), st.integers(1, 14), st.booleans(), st.lists(st.booleans(), min_size=6, max_size=6)
)
def test_any_tangle_is_mended_to_a_valid_mesh(seed, faces, is_split, switches):
    mesh = shapes.tangle(seed, faces=faces)
    mesh = shapes.soup(mesh) if is_split else mesh
    names = "stitch_seams", "remove_degenerate", "remove_duplicates", "separate", "orient", "fill_holes"
    settings = dict(zip(names, switches, strict=True))
    result, _ = mended(mesh, **settings)
    if settings["separate"]:
        assert (
            result.edge_face_counts.max(initial=0) <= 2 and fan_counts(WingedMesh(result)).max(initial=0) <= 1
        )


@pytest.mark.parametrize("seed", [10, 40, 171, 244, 452, 877, 923])
def test_a_tangle_whose_mends_undo_each_other_comes_to_rest(seed):
    mesh = shapes.tangle(seed, faces=1 + seed % 14)
    result, _ = mended(mesh := shapes.soup(mesh) if seed % 3 == 0 else mesh)
    assert repair(result)[0] is result
    mended(mesh, cap_open_ends=True, turn_rooms=True)


@pytest.mark.parametrize(
    ("switch", "mesh", "defect"),
    [
        ("stitch_seams", shapes.soup(CUBE), "seam_edges"),
        ("remove_duplicates", shapes.joined(CUBE, CUBE), "duplicate_faces"),
        ("separate", EDGE_TO_EDGE, "non_manifold_edges"),
        ("orient", shapes.flipped(CUBE, 2), "flipped_faces"),
        ("fill_holes", shapes.holed(BALL, 2), "holes"),
    ],
)
def test_each_step_can_be_switched_off(switch, mesh, defect):
    assert inspect(mended(mesh, **{switch: False})[0]).defects == [defect]
    result, done = mended(mesh)
    assert not inspect(result).defects and done


def test_a_small_part_beside_a_huge_one_is_left_alone():
    ground = Mesh.from_faces(shapes.grid(1, 1).positions * 1e4 - (0, 0, 1), [[0, 1, 3, 2]])
    result, done = mended(shapes.joined(shapes.soup(replace(BALL, positions=BALL.positions / 100)), ground))
    assert done == {"edges stitched": 120} and result.count("FACE") == 81


def test_a_ring_of_vertices_in_one_place_becomes_a_tip():
    squashed = triangulate(shapes.lathe([(1, 0), (0, 1), (0, 1)], 12))
    result, _ = mended(squashed)
    assert not inspect(result).defects and open_edges(result) == 0 and volume(result) == pytest.approx(1)


@pytest.mark.parametrize("prepare", [lambda mesh: mesh, triangulate])
def test_t_junctions_between_parts_are_closed(prepare):
    lid = subdivide(shapes.with_faces(CUBE, shapes.faces_of(CUBE)[:1]), 3)
    result, _ = mended(prepare(shapes.joined(shapes.holed(CUBE, 0), lid)), remove_loose=True)
    assert not inspect(result).defects and open_edges(result) == 0 and area(result) == pytest.approx(24)


@pytest.mark.parametrize("tolerance", [0.1, 10])
def test_a_wider_tolerance_never_stitches_less(tolerance):
    result, _ = mended(shapes.soup(BALL), tolerance=tolerance)
    assert len(result.positions) == 42 and open_edges(result) == 0


def test_open_ends_are_capped_on_request_and_flat_sheets_never():
    assert open_edges(mended(BOWL, cap_open_ends=True)[0]) == 0
    assert mended(shapes.grid(), cap_open_ends=True)[1] == {}


def test_two_rooms_with_one_wall_both_stay_closed():
    faces = {frozenset(face): face for face in shapes.faces_of(FACE_TO_FACE)}
    result, _ = mended(shapes.with_faces(FACE_TO_FACE, list(faces.values())))
    assert open_edges(result) in (0, 4) and inspect(result).figures["non_manifold_edges"] == 0
    assert sorted(np.bincount(WingedMesh(result).shells())) in ([6, 6], [1, 10])


def test_a_double_sided_solid_is_left_alone():
    assert mended(shapes.joined(BALL, shapes.flipped(BALL)))[1] == {}


def test_stitching_keeps_colours_and_hard_edges_and_says_what_it_left():
    soup = shapes.soup(CUBE)
    colours = np.repeat(np.linspace(0, 1, 6, dtype=np.float32), 16).reshape(24, 4)
    result, _ = mended(soup.with_attributes({"Col": Attribute("POINT", "FLOAT_COLOR", colours)}))
    assert np.array_equal(result.attributes["Col"].values, colours) and open_edges(result) == 0
    assert result.attributes["sharp_edge"].values.all()
    assert mended(shapes.with_weights(soup, own=colours[:, 0]))[1] == {
        "seam edges left, as stitching would lose data or collapse a face": 12
    }


def test_a_tolerance_bridges_wider_gaps():
    cracked = shapes.jittered(shapes.soup(BALL), 0, 0.002)
    assert open_edges(mended(cracked)[0]) == 240 and open_edges(mended(cracked, tolerance=0.03)[0]) == 0


def test_a_reversed_copy_of_part_of_a_solid_is_spare():
    faces = shapes.faces_of(BALL)
    result, done = mended(shapes.with_faces(BALL, [*(face[::-1] for face in faces[:30]), *faces]))
    assert done == {"duplicate faces removed": 30} and shapes.faces_of(result) == faces


def with_plan_uvs(mesh):
    return mesh.with_attributes({"uv": Attribute("CORNER", "FLOAT2", mesh.positions[mesh.corner_verts, :2])})


POINTS = [(0, 0, 0), (2, 0, 0), (1, 1, 0), (1, -1, 0), (0.5, 0, 0), (-1, 0, 0), (3, 0, 0)]
FRAME = [[5, 0, 2], [0, 5, 3], [1, 6, 2], [6, 1, 3]]


@pytest.mark.parametrize("sliver", [[[0, 1, 4]], []], ids=["flat face", "T-junction"])
def test_a_flat_face_or_a_t_junction_goes_without_leaving_a_gap(sliver):
    result, _ = mended(
        with_plan_uvs(Mesh.from_faces(POINTS, [[0, 4, 2], [4, 1, 2], [1, 0, 3], *FRAME, *sliver]))
    )
    assert open_edges(result) == 4 and area_vectors(result)[:, 2].min() > 0.2
    np.testing.assert_allclose(result.attributes["uv"].values, result.positions[result.corner_verts, :2])


@pytest.mark.parametrize("prepare", [lambda mesh: mesh, shapes.soup])
def test_an_edge_with_no_length_collapses(prepare):
    points = BALL.positions.copy()
    points[BALL.edges[0, 0]] = points[BALL.edges[0, 1]]
    result, _ = mended(prepare(replace(BALL, positions=points)))
    assert result.count("FACE") == 78 and not inspect(result).defects


def test_a_face_that_a_shape_key_opens_is_not_degenerate():
    hidden = replace(
        CUBE, positions=CUBE.positions * 0, shape_keys={"Basis": CUBE.positions * 0, "pop": CUBE.positions}
    )
    assert repair(hidden)[1] == {}


def test_a_filled_hole_has_its_neighbours_uvs_and_material():
    sheet = with_plan_uvs(shapes.holed(shapes.grid(6, 6), 7, 8, 14))
    slots = Attribute("FACE", "INT", np.int32([0, 0] + [3] * 31))
    result, done = mended(sheet.with_attributes({"material_index": slots}))
    assert done == {"holes filled": 1} and open_edges(result) == 24 and area(result) == pytest.approx(36)
    np.testing.assert_allclose(result.attributes["uv"].values, result.positions[result.corner_verts, :2])
    assert (result.attributes["material_index"].values[33:] == 3).all()


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_hole_across_a_uv_seam_is_unfolded_from_one_island(mirror):
    sheet = with_plan_uvs(shapes.holed(shapes.grid(3, 3), 4))
    uvs = sheet.attributes["uv"].values
    uvs[np.isin(sheet.corner_faces, [4, 6, 7])] += 50
    uvs[:, 0] *= mirror
    result, _ = mended(sheet, hole_sides=4)
    offsets = (
        result.attributes["uv"].values[-4:] * [mirror, 1] - result.positions[result.corner_verts[-4:], :2]
    )
    assert np.ptp(offsets, axis=0).max() < 1e-4


def test_openings_are_filled_up_to_a_size_on_request():
    tube = shapes.holed(shapes.cylinder(12, 5), 12, 13)  # Each end is 4.8% of the wall.
    for settings in {}, {"hole_area": 0.04}, {"hole_sides": 11}:
        assert mended(tube, **settings)[1] == {"openings left, as they may be meant": 2}
    for settings in {"hole_area": 0.05}, {"hole_sides": 12}:
        assert mended(tube, **settings)[1] == {"holes filled": 2}


def test_custom_normals_turn_over_only_if_they_were_wrong_too():
    wrong = shapes.flipped(BALL, 0, 1)
    normals = wrong.positions[wrong.corner_verts]
    normals[:3] *= -1
    result, _ = mended(shapes.with_normals(wrong, normals, "CORNER"))
    np.testing.assert_allclose(result.custom_normals(), result.positions[result.corner_verts])


def test_many_shells_each_find_their_way_out():
    boxes = [shapes.cube(0.4, (x, y, 0)) for x in range(6) for y in range(6)]
    pile = triangulate(shapes.joined(*(shapes.flipped(box) if n % 3 else box for n, box in enumerate(boxes))))
    assert volume(mended(pile)[0]) == pytest.approx(36 * 0.8**3, rel=1e-4)


def test_loose_geometry_stays_attached_unless_it_is_to_go():
    mesh = Mesh.from_faces(
        [*CORNER_TO_CORNER.positions, (9, 9, 9), (8, 8, 8)], shapes.faces_of(CORNER_TO_CORNER), [(7, 15)]
    )
    assert len(mended(mesh)[0].positions) == 18 and len(mended(mesh, remove_loose=True)[0].positions) == 16
