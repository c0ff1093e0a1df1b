"""Pairs of shapes that look alike, of which one is damaged and the other may be meant."""

from dataclasses import replace

import numpy as np
import pytest

from facetry.core.mesh import Attribute, Mesh, RepairSettings, inspect, repair, subdivide, triangulate
from support import shapes
from support.checks import assert_valid, open_edges, volume

CLOSE = RepairSettings(cap_open_ends=True, turn_rooms=True)
BALL, SCAN = shapes.icosphere(2), shapes.jittered(shapes.icosphere(4), 0, 0.002)


def placed(mesh, scale=1, at=(0, 0, 0)):
    return replace(mesh, positions=np.float32(mesh.positions * scale + at))


def with_second_material(mesh, first_face):
    slots = np.int32(np.arange(mesh.count("FACE")) >= first_face)
    return mesh.with_attributes({"material_index": Attribute("FACE", "INT", slots)})


def finned(mesh, heights):
    """With a triangle of each height standing on an edge."""
    faces, count = shapes.faces_of(mesh), len(mesh.positions)
    edges = [faces[40 * number + 20][:2] for number in range(len(heights))]
    tips = [mesh.positions[edge].mean(axis=0) * (1 + up) for edge, up in zip(edges, heights, strict=True)]
    return shapes.with_faces(mesh, faces + [[*edge, count + n] for n, edge in enumerate(edges)], tips)


@pytest.mark.parametrize("settings", [RepairSettings(), CLOSE])
def test_the_tiny_fins_of_a_scan_are_removed(settings):
    result, done = repair(shapes.holed(finned(SCAN, [0.01, -0.02, 0.03, 0.04]), 5000), settings)
    assert_valid(result)
    figures = inspect(result).figures
    assert done["stray faces removed"] == 4 and len(result.positions) == len(SCAN.positions)
    assert (figures["shells"], figures["border_edges"]) == (1, 0)
    assert figures["volume"] == pytest.approx(volume(SCAN)) and repair(result, settings)[0] is result


def with_own_uvs(mesh):
    uvs = mesh.positions[mesh.corner_verts, :2] + np.float32(mesh.corner_faces >= 5120)[:, None]
    return mesh.with_attributes({"uv": Attribute("CORNER", "FLOAT2", uvs)})


def with_mirror_image(mesh):
    return shapes.joined(placed(mesh, at=(2, 0, 0)), shapes.flipped(placed(mesh, (-1, 1, 1), (-2, 0, 0))))


@pytest.mark.parametrize(
    "mesh",
    [
        finned(SCAN, [0.5]),
        finned(BALL, [0.001]),
        with_second_material(finned(SCAN, [0.02]), 5120),
        with_own_uvs(finned(SCAN, [0.02])),
        with_mirror_image(finned(SCAN, [0.02])),
    ],
    ids=["large", "on a coarse mesh", "own material", "own UVs", "repeated"],
)
def test_a_fin_that_may_be_meant_stays(mesh):
    assert repair(mesh)[0].count("FACE") == mesh.count("FACE")


def box_without(size, cuts, *places):
    """A box of quads, less the one nearest to each place on a box from -1 to 1."""
    box = subdivide(shapes.cube(), cuts)
    centres = np.array([box.positions[face].mean(axis=0) for face in shapes.faces_of(box)])
    gaps = [np.linalg.norm(centres - place, axis=1).argmin() for place in places]
    return placed(shapes.holed(box, *gaps), np.array(size) / 2)


@pytest.mark.parametrize("turn", [lambda mesh: mesh, shapes.flipped], ids=["house", "room"])
@pytest.mark.parametrize(
    "mesh",
    [
        box_without((5, 4, 2.6), 3, (0, 1, 0)),
        box_without((5, 4, 2.6), 7, (0, 1, 0)),
        box_without((5, 4, 2.6), 7, (0, 1, 0), (0.3, 1, 0)),
        box_without((5, 4, 2.6), 3, (0, 0, 1)),
        box_without((2, 2, 2), 3, (0, 1, -0.7)),
        triangulate(box_without((0.5, 0.4, 0.26), 3, (0, 1, 0))),
    ],
    ids=["window", "small window", "wide window", "skylight", "door", "model"],
)
def test_a_lone_window_is_an_opening(mesh, turn):
    mesh = turn(mesh)
    assert repair(mesh)[0] is mesh and inspect(mesh).figures["openings"] == 1
    assert not open_edges(repair(mesh, CLOSE)[0])


CRATE = shapes.holed(shapes.cube(), 5)


@pytest.mark.parametrize(
    "mesh",
    [
        CRATE,
        triangulate(CRATE),
        placed(CRATE, (3, 2, 0.3)),
        placed(CRATE, (1, 1, 4)),
        shapes.holed(shapes.lathe([(0.7, 0), (1, 2)], 4), 5),
        shapes.holed(shapes.lathe([(1, 0), (1, 2)], 3), 4),
    ],
    ids=["crate", "triangulated", "tray", "carton", "planter", "three-sided cup"],
)
def test_a_lone_open_box_gets_a_lid_only_on_request(mesh):
    assert repair(mesh)[0] is mesh and not inspect(mesh).defects
    assert not open_edges(repair(mesh, CLOSE)[0])


def test_a_side_that_is_surely_lost_comes_back():
    a, _, c, _ = shapes.faces_of(shapes.cube())[5]
    with_diagonal = Mesh.from_faces(CRATE.positions, shapes.faces_of(CRATE), [(a, c)])
    half_a_side, rod = shapes.holed(triangulate(shapes.cube()), 3), placed(CRATE, (1, 1, 30))
    for mesh in with_diagonal, half_a_side, rod, shapes.holed(shapes.cylinder(16), 2):
        result, done = repair(mesh)
        assert done == {"holes filled": 1} and not open_edges(result)


def test_a_small_quad_that_a_wall_lacks_is_a_hole():
    assert repair(box_without((2, 2, 2), 9, (0, 1, 0)))[1] == {"holes filled": 1}


@pytest.mark.parametrize(
    ("size", "is_room"), [((4, 3, 2), True), ((6, 1, 2), True), ((2, 2, 2), False), ((4, 3, 1), False)]
)
def test_a_low_room_is_wider_than_it_is_high(size, is_room):
    box = shapes.flipped(placed(shapes.cube(0.5), size))
    assert (volume(repair(box)[0]) < 0) == is_room


def hollow_inside_out(bore, scale=1):
    return placed(shapes.joined(shapes.flipped(BALL), placed(BALL, bore)), scale)


@pytest.mark.parametrize("scale", [0.5, 50])
@pytest.mark.parametrize("bore", [0.75, 0.9])
def test_a_hollow_part_that_is_inside_out_is_turned_whole(bore, scale):
    mesh, right = hollow_inside_out(bore, scale), volume(BALL) * (1 - bore**3) * scale**3
    figures = inspect(mesh).figures
    assert (figures["flipped_faces"], figures["volume"]) == (640, pytest.approx(right, rel=1e-4))
    for settings in RepairSettings(), CLOSE:
        result, _ = repair(mesh, settings)
        assert volume(result) == pytest.approx(right, rel=1e-4) and repair(result, settings)[0] is result


def test_a_wall_as_thin_as_an_outline_is_turned_whole_on_request():
    mesh = hollow_inside_out(0.99)
    assert repair(mesh)[0] is mesh
    assert volume(repair(mesh, CLOSE)[0]) == pytest.approx(volume(BALL) * (1 - 0.99**3), rel=1e-3)


@pytest.mark.parametrize("scale", [0.5, 50])
@pytest.mark.parametrize("signs", [(-1, 1), (-1, -1), (-1, 1, -1), (-1, 1, 1, 1)])
def test_closing_goes_by_nesting_however_small_the_cavity(signs, scale):
    balls = [placed(BALL, scale / 2**depth) for depth in range(len(signs))]
    mesh = shapes.joined(
        *(ball if sign > 0 else shapes.flipped(ball) for ball, sign in zip(balls, signs, strict=True))
    )
    result, right = repair(mesh, CLOSE)[0], sum((-1) ** n * volume(ball) for n, ball in enumerate(balls))
    assert volume(result) == pytest.approx(right, rel=1e-4) and repair(result, CLOSE)[0] is result


def test_closing_makes_no_cavity_of_a_part_that_pokes_out_or_lies_in_a_sound_solid():
    poking = shapes.joined(shapes.flipped(shapes.cube(2)), shapes.cube(0.5, (2, 0, 0)))
    for mesh in poking, shapes.joined(shapes.cube(2), shapes.cube(0.5)):
        assert volume(repair(mesh, CLOSE)[0]) == pytest.approx(65)


def test_a_thick_outline_is_known_by_its_material():
    mesh = with_second_material(hollow_inside_out(0.9), 320)
    assert repair(mesh)[0] is mesh and not inspect(mesh).defects


def tube(radius):
    return shapes.holed(shapes.lathe([(radius, 0), (radius, 3)], 16), 16, 17)


@pytest.mark.parametrize("turn", [lambda mesh: mesh, shapes.flipped])
@pytest.mark.parametrize("radii", [(1, 0.8), (1, 0.2), (1, 0.8, 0.6, 0.4)])
def test_closing_gives_a_pipe_rings_whichever_way_its_bore_is_wound(radii, turn):
    result, _ = repair(turn(shapes.joined(*map(tube, radii))), CLOSE)
    assert_valid(result)
    section = 8 * np.sin(np.pi / 8) * sum((-1) ** depth * radius**2 for depth, radius in enumerate(radii))
    assert volume(result) == pytest.approx(3 * section, rel=1e-4)
    assert inspect(result).figures["genus"] == len(radii) // 2 and repair(result, CLOSE)[0] is result


def test_closing_gives_a_cup_a_rim_whichever_way_its_inside_is_wound():
    outside, inside = (shapes.holed(shapes.lathe([(r, 1 - r), (r, 3)], 16), 17) for r in (1, 0.8))
    result, _ = repair(shapes.joined(outside, inside), CLOSE)
    assert volume(result) == pytest.approx(8 * np.sin(np.pi / 8) * (3 - 0.64 * 2.8), rel=1e-4)


def washer(radius, bore, height, sides):
    walls = shapes.holed(shapes.lathe([(1, 0), (1, height)], sides), sides, sides + 1)
    pipe = shapes.joined(placed(walls, (radius, radius, 1)), shapes.flipped(placed(walls, (bore, bore, 1))))
    return repair(pipe)[0]


@pytest.mark.parametrize(
    ("solid", "is_part"),
    [
        (washer(20, 5, 4, 32), True),
        (shapes.lathe([(20, 0), (20, 5), (4, 5), (4, 40)], 32), True),
        (shapes.lathe([(12, 0), (12, 5), (4, 5), (4, 1)], 32), True),
        (washer(5, 0.3, 3, 32), False),
        (washer(40, 30, 3, 4), False),
        (shapes.cube(500), False),
        (shapes.lathe([(90, 0), (80, 40), (50, 75), (10, 90)], 32), False),
    ],
    ids=["washer", "pin", "dish", "room with a pillar", "corridors", "sky box", "dome on the ground"],
)
def test_a_part_in_millimetres_is_no_room(solid, is_part):
    assert (volume(repair(shapes.flipped(solid))[0]) > 0) == is_part


def test_a_scan_that_touches_itself_stays_apart_when_merged_by_position():
    points, (a, b) = SCAN.positions.copy(), SCAN.edges[7]
    points[np.linalg.norm(points[:, None] + points[[a, b]], axis=2).argmin(axis=0)] = points[[a, b]]
    pinched = shapes.merged(finned(replace(SCAN, positions=points), [0.02]))
    assert (pinched.edge_face_counts == 4).any()
    result, _ = repair(pinched)
    assert (shapes.merged(result).edge_face_counts == 2).all() and repair(result)[0] is result


def test_a_cap_is_cut_into_triangles_round_an_edge_that_is_there():
    """A flap on the rim of a funnel makes an ear whose diagonal is an edge already."""
    points = [(0, -1, 0), (0, 1, 0), (-2, 0, 0), (1, 1.5, 0), (3, 0, 0), (1, -1.5, 0), (1, 0, -2)]
    faces = [[0, 2, 1], [0, 1, 6], [1, 3, 6], [3, 4, 6], [4, 5, 6], [5, 0, 6]]
    for seed in range(8):
        result, _ = repair(shapes.jittered(Mesh.from_faces(points, faces), seed, 0.1), CLOSE)
        assert result.uniform_size == 3 and (result.edge_face_counts == 2).all()


def test_closing_makes_no_bore_of_a_post_in_a_collar():
    post = shapes.holed(shapes.lathe([(0.8, 0), (0.8, 4)], 16), 16)
    result, done = repair(shapes.joined(tube(1), post), CLOSE)
    assert "faces flipped" not in done and inspect(result).figures["shells"] == 2


def test_a_hull_that_holds_something_else_too_is_left():
    mesh = shapes.joined(hollow_inside_out(0.9), shapes.cube(0.2))
    assert repair(mesh)[0] is mesh
