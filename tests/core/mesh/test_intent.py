"""Repair mends damage, and leaves what may be meant."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetry.core.mesh import Attribute, Mesh, RepairSettings, inspect, repair, subdivide, triangulate
from support import shapes
from support.checks import area, assert_valid, open_edges, volume

EVERYTHING = RepairSettings(cap_open_ends=True, turn_rooms=True)
BALL = shapes.icosphere(2)


def placed(mesh, scale=1, at=(0, 0, 0)):
    return replace(mesh, positions=np.float32(mesh.positions * scale + at))


def tube(radius=1, sides=16, height=5):
    return shapes.holed(shapes.lathe([(radius, 0), (radius, height)], sides), sides, sides + 1)


def polygon_area(radius, sides):
    return sides * radius**2 * np.sin(2 * np.pi / sides) / 2


def centres(mesh):
    return np.array([mesh.positions[face].mean(axis=0) for face in shapes.faces_of(mesh)])


def house():
    """A box of small quads, with two of them left out of one wall."""
    box = subdivide(shapes.cube(), 5)
    gaps = [np.linalg.norm(centres(box) - (1, y, 0), axis=1).argmin() for y in (-0.4, 0.4)]
    return shapes.holed(box, *gaps)


MEANT = {
    "open room": (shapes.flipped(shapes.holed(shapes.cube(), 0)), 1, 5),
    "empty room": (shapes.flipped(shapes.cube(2)), 0, 6),
    "furnished room": (shapes.joined(shapes.flipped(shapes.cube()), shapes.cube(0.2, (0, 0, -0.8))), 0, 6),
    "sky": (shapes.flipped(placed(BALL, 100)), 0, 320),
    "outline": (shapes.joined(BALL, shapes.flipped(placed(BALL, 1.02))), 0, 320),
    "tunnel": (shapes.flipped(tube(0.1)), 2, 16),
    "tube": (tube(), 2, 0),
    "square tube": (tube(sides=4), 2, 0),
    "vase": (shapes.holed(shapes.lathe([(0.5, 0), (1, 1), (0.9, 1.5), (0.3, 1.7)], 16), 49), 1, 0),
    "windows": (house(), 2, 0),
    "tower": (shapes.holed(shapes.lathe([(1, z) for z in range(4)], 12), 13, 17), 2, 0),
    "crate of things": (shapes.joined(shapes.holed(shapes.cube(), 5), shapes.cube(0.3, (0, 0, 0.5))), 1, 0),
    "jar with a lid": (
        shapes.joined(
            shapes.holed(shapes.cylinder(16), 17), shapes.holed(shapes.lathe([(0.8, 1), (0.8, 3)], 16), 16)
        ),
        1,
        0,
    ),
}


@pytest.mark.parametrize("name", MEANT)
def test_what_may_be_meant_is_left_and_reported_and_mended_on_request(name):
    mesh, openings, inward = MEANT[name]
    report = inspect(mesh)
    assert repair(mesh)[0] is mesh and not report.defects
    assert (report.figures["openings"], report.figures["inward_faces"]) == (openings, inward)
    result, _ = repair(mesh, EVERYTHING)
    assert_valid(result)
    assert not open_edges(result) and volume(result) > 0 and not inspect(result).figures["inward_faces"]


def test_a_solid_that_is_inside_out_is_turned_even_in_a_room():
    assert volume(repair(shapes.flipped(placed(shapes.torus(tube_sides=8), 50)))[0]) > 0
    room = shapes.flipped(shapes.joined(shapes.cube(3), shapes.cube(0.5)))
    assert volume(repair(room)[0]) == pytest.approx(1 - 216)


def test_a_twig_far_from_the_middle_is_not_taken_for_inside_out():
    twigs = shapes.joined(*(placed(tube(0.1, 5), at=(0, 0, z)) for z in (-90, -30, 30, 90)))
    assert inspect(twigs).figures["inward_faces"] == 0 and repair(twigs)[0] is twigs


@pytest.mark.parametrize("height", [0.1, 2, 30])
@pytest.mark.parametrize(("outer", "inner"), [(32, 32), (24, 7), (4, 4)])
@pytest.mark.parametrize("prepare", [lambda mesh: mesh, lambda mesh: shapes.soup(triangulate(mesh))])
def test_a_pipe_gets_rings(height, outer, inner, prepare):
    pipe = prepare(shapes.joined(tube(1, outer, height), shapes.flipped(tube(0.8, inner, height))))
    assert inspect(pipe).figures["holes"] == 2
    result, done = repair(pipe)
    assert_valid(result)
    ring, report = polygon_area(1, outer) - polygon_area(0.8, inner), inspect(result)
    assert done["holes filled"] == 2 and not report.defects
    assert (report.figures["genus"], report.figures["shells"], open_edges(result)) == (1, 1, 0)
    assert (volume(result), area(result)) == pytest.approx((ring * height, area(pipe) + 2 * ring), rel=1e-4)


@given(st.integers(0, 10**6))
def test_a_plate_with_many_bores_gets_its_faces_back(seed):
    random = np.random.default_rng(seed)
    cells = random.permutation(9)[: random.integers(1, 10)]
    sides = random.integers(3, 12, len(cells))
    bores = [
        shapes.flipped(placed(tube(0.4, count, 1), at=(cell % 3 - 1, cell // 3 - 1, 0)))
        for cell, count in zip(cells, sides, strict=True)
    ]
    plate = shapes.joined(tube(3, random.integers(4, 20), 1), *bores)
    result, _ = repair(plate)
    assert_valid(result)
    assert inspect(result).figures["genus"] == len(cells) and not open_edges(result)
    assert area(result) == pytest.approx(
        area(plate) + 2 * volume(result), rel=1e-4
    )  # No face overlaps another.


def test_one_pipe_inside_another_makes_two():
    walls = [tube(1), shapes.flipped(tube(0.8)), tube(0.6), shapes.flipped(tube(0.4))]
    result, _ = repair(shapes.joined(*walls), EVERYTHING)
    assert volume(result) == pytest.approx(5 * polygon_area(1, 16) * (1 - 0.64 + 0.36 - 0.16), rel=1e-4)


def test_a_ring_keeps_to_one_uv_island_and_a_hard_edge():
    pipe = shapes.joined(tube(), shapes.flipped(tube(0.8)))
    uvs = pipe.positions[pipe.corner_verts, :2] + np.float32(50) * (pipe.corner_faces >= 16)[:, None]
    result, _ = repair(pipe.with_attributes({"uv": Attribute("CORNER", "FLOAT2", uvs)}))
    assert np.ptp(result.attributes["uv"].values[128:].reshape(-1, 3, 2), axis=1).max() < 2
    assert result.attributes["sharp_edge"].values.sum() == 64


def test_a_face_that_is_left_standing_in_a_hole_is_joined_up():
    faces = shapes.faces_of(BALL)
    beside = [number for number, face in enumerate(faces) if len({*face} & {*faces[300]}) == 2]
    result, _ = repair(shapes.holed(BALL, *beside))
    assert sorted(map(sorted, shapes.faces_of(result))) == sorted(map(sorted, faces))


@pytest.mark.parametrize("segments", [1, 3])
def test_a_ragged_hole_is_filled_beside_a_fair_opening(segments):
    ball = shapes.jittered(shapes.icosphere(4), 0, 0.002)
    torn = shapes.holed(ball, *np.flatnonzero(centres(ball)[:, 2] > 0.9))
    result, done = repair(shapes.joined(subdivide(torn, segments), placed(tube(), at=(5, 0, 0))))
    assert done == {"holes filled": 1, "openings left, as they may be meant": 2} and open_edges(result) == 32


def test_a_hole_with_a_fin_on_its_rim_is_filled_at_once():
    a, b, _ = shapes.faces_of(BALL)[0]
    faces = [*shapes.faces_of(BALL)[1:], [a, b, 162], [b, a, 163]]
    finned = shapes.with_faces(BALL, faces, [1.3 * BALL.positions[a], 0.7 * BALL.positions[a]])
    result, _ = repair(finned)
    assert repair(result)[0] is result and not inspect(result).defects


def test_a_two_sided_surface_keeps_both_sides_whatever_is_wrong_with_one():
    both = shapes.joined(BALL, shapes.flipped(BALL))
    beside = next(
        n for n, face in enumerate(shapes.faces_of(BALL)) if len({*face} & {*shapes.faces_of(BALL)[9]}) == 2
    )
    for damaged in shapes.holed(both, 9), shapes.flipped(both, 9, 400), shapes.holed(both, 9, 320 + beside):
        result, done = repair(damaged)
        assert "duplicate faces removed" not in done and result.count("FACE") >= damaged.count("FACE")
        assert volume(result) == pytest.approx(0, abs=0.05)


def test_a_hem_with_a_back_keeps_it():
    sheet = shapes.grid(4, 4)
    hem = Mesh.from_faces(sheet.positions, [face[::-1] for face in shapes.faces_of(sheet)[:4]])
    assert repair(shapes.joined(sheet, hem))[0].count("FACE") == 20


def test_the_scale_of_an_object_does_not_change_what_is_a_hole():
    ball = shapes.holed(BALL, 5)
    assert [inspect(ball, np.diag([size] * 3 + [1])).figures["holes"] for size in (0.01, 1, 100)] == [1, 1, 1]


def test_a_gap_with_a_post_standing_in_it_is_left():
    ground = shapes.holed(shapes.grid(7, 7), 24)
    assert repair(ground)[1] == {"holes filled": 1}
    post = placed(shapes.holed(shapes.lathe([(0.2, 0), (0.2, 3)], 6), 6), at=(3.5, 3.5, 0))
    assert "holes filled" not in repair(shapes.joined(ground, post))[1]
