"""What Inspect finds beyond topology, and its verdicts."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from facetry.core.mesh import Attribute, InspectSettings, Mesh, inspect, repair, subdivide, triangulate
from facetry.core.mesh.health.uv_checks import uv_faults_job
from facetry.core.space.binning import GENERIC_ROTATION
from support import shapes

CUBE, BALL = shapes.cube(), shapes.icosphere(2)
HOLLOW = shapes.joined(CUBE, shapes.flipped(shapes.cube(0.9)))


def placed(mesh, scale=1, at=0, turn=None):
    points = mesh.positions * np.array(scale, float) + at
    return replace(mesh, positions=np.float32(points if turn is None else points @ turn))


def verdict(*meshes):
    return inspect(shapes.joined(*meshes)).verdicts["print"]


@pytest.mark.parametrize(
    ("meshes", "expected"),
    [
        ([CUBE], "Closed solid"),
        ([HOLLOW], "Closed solid"),
        ([HOLLOW, shapes.cube(0.3)], "Closed solid"),
        ([shapes.torus(), placed(BALL, 0.3)], "Closed solid"),
        ([CUBE, shapes.cube(0.5, at=(1.5, 0, 0))], "Closed solid"),
        ([CUBE, shapes.cube(at=(1, 1.1, 1.2))], "Not a solid: 6 intersecting faces"),
        ([CUBE, shapes.cube(at=(1, 0, 0))], "Not a solid: 2 intersecting faces"),
        ([CUBE, shapes.cube(0.5)], "Not a solid: 1 buried shell"),
        ([CUBE, shapes.cube(0.5, at=(0.5, 0, 0))], "Not a solid: 1 buried shell"),
        ([CUBE, shapes.cube(0.5), shapes.cube(0.2)], "Not a solid: 2 buried shells"),
        ([shapes.grid(1, 1)], "Not a solid: 4 open edges"),
        ([Mesh.from_faces([], [])], "Not a solid: no faces"),
    ],
)
@pytest.mark.parametrize(
    "pose", [{}, {"scale": 1e-3, "at": 0.05, "turn": GENERIC_ROTATION}], ids=["square", "askew"]
)
def test_the_verdict_for_printing(meshes, expected, pose):
    assert verdict(*(placed(mesh, **pose) for mesh in meshes)) == expected


def test_a_two_sided_card_is_closed_but_no_solid():
    card = shapes.with_faces(shapes.grid(1, 1), [(0, 1, 3), (0, 3, 2), (1, 0, 2), (1, 2, 3)])
    assert verdict(card) == "Not a solid: 1 flat shell"


def test_split_seams_are_no_crossings_even_if_rounding_has_moved_them():
    report = inspect(shapes.jittered(shapes.soup(BALL), 0, 1e-6))
    assert report.defects == ["seam_edges"]


def test_a_shell_is_buried_in_a_host_with_holes_but_not_in_a_bowl_or_a_room():
    inner, up = placed(BALL, 0.05), BALL.positions[BALL.corner_verts].reshape(-1, 3, 3).mean(axis=1)
    at_the_axes = np.flatnonzero(up.max(axis=1) > 0.97)
    report = inspect(shapes.joined(inner, shapes.holed(BALL, *at_the_axes)))
    assert len(at_the_axes) and report.places["buried_shells"].tolist() == list(range(320))
    for host in shapes.holed(BALL, *np.flatnonzero(up[:, 2] > 0.5)), shapes.flipped(BALL):
        assert not inspect(shapes.joined(inner, host)).figures["buried_shells"]


def test_repair_leaves_crossings_and_buried_shells():
    mesh = shapes.joined(CUBE, shapes.cube(at=(1, 1.1, 1.2)), shapes.cube(0.1, at=(-0.5, 0, 0)))
    assert repair(mesh)[0] is mesh and inspect(mesh).defects == ["intersecting_faces", "buried_shells"]


@pytest.mark.parametrize(
    ("mesh", "thickness", "count"),
    [
        (subdivide(CUBE, 20), 1.9, 0),
        (CUBE, 2, 0),
        (CUBE, 2.01, 6),
        (placed(CUBE, (1, 1, 0.05)), 0.2, 2),
        (shapes.flipped(placed(CUBE, (0.1, 0.1, 0.01))), 0.03, 2),
        (HOLLOW, 0.11, 12),
        (HOLLOW, 0.09, 0),
        (shapes.joined(CUBE, shapes.cube(0.9, at=(0, 0, 1.89))), 0.2, 0),
        (shapes.joined(CUBE, shapes.cube(at=(0, 0, 2.01))), 0.2, 0),
        (subdivide(triangulate(shapes.cone()), 16), 0.1, 0),
        (subdivide(triangulate(shapes.cylinder(3)), 16), 0.2, 0),
        (placed(shapes.cylinder(3), (0.02, 0.02, 1)), 0.2, 3),
        (placed(shapes.cylinder(12), (0.02, 0.02, 1)), 0.2, 12),
    ],
    ids=[
        *("edges", "exactly", "just under", "plate", "inside out", "wall", "thick wall", "overlap", "gap"),
        *("tip", "wedges", "three-sided rod", "round rod"),
    ],
)
def test_thin_faces(mesh, thickness, count):
    assert inspect(mesh, settings=InspectSettings(min_thickness=thickness)).figures["thin_faces"] == count


def test_a_needle_is_thin_only_where_it_is_narrower_than_the_size():
    heights = np.linspace(0, 10, 41)
    needle = shapes.lathe([(1.001 - height / 10, height) for height in heights], 16)
    thin = inspect(needle, settings=InspectSettings(min_thickness=0.4)).places["thin_faces"]
    assert 7.7 <= needle.positions[needle.faces_at(thin)[0].corner_verts, 2].min() <= 8.1


def with_uvs(corners):
    points = np.arange(3 * len(corners))
    mesh = Mesh.from_faces(
        np.column_stack([points // 3, points % 3 == 1, points % 3 == 2]), points.reshape(-1, 3)
    )
    return mesh.with_attributes({"UVMap": Attribute("CORNER", "FLOAT2", np.float32(corners).reshape(-1, 2))})


def test_uvs_that_touch_do_not_overlap_and_those_with_no_area_are_missing():
    lower, upper = [(0, 0), (1, 0), (0, 1)], [(1, 1), (0, 1), (1, 0)]
    inside, point, stray = (
        [(0.1, 0.1), (0.1, 0.2), (0.2, 0.1)],
        [(0.9, 0.9)] * 3,
        [(0, 0), (np.inf, 0), (0, np.nan)],
    )
    report = inspect(with_uvs([lower, upper, inside, point, stray, np.add(upper, 1e6)]))
    assert report.places["overlapping_uvs"].tolist() == [0, 2] and report.places["missing_uvs"].tolist() == [
        3,
        4,
    ]
    assert report.verdicts["games"] == "6 triangles, no bones, UVs missing on 2 faces, UVs overlap on 2 faces"
    assert report.defects == [] and inspect(CUBE).verdicts["games"] == "12 triangles, no bones, no UV map"


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_uvs_agree_with_brute_force(seed):
    random = np.random.default_rng(seed)
    corners = np.float32(random.random((200, 1, 2)) + 0.03 * random.normal(size=(200, 3, 2))).astype(float)
    pairs = np.array(list(combinations(range(200), 2)))
    both = corners[pairs]
    across = (np.roll(both, 1, axis=2) - both).reshape(-1, 6, 2)[..., ::-1] * (1, -1)
    spans = np.einsum("ptcx,pax->ptac", both, across)
    meet = (spans.min(axis=3).max(axis=1) < spans.max(axis=3).min(axis=1)).all(axis=1)
    assert inspect(with_uvs(corners)).places["overlapping_uvs"].tolist() == np.unique(pairs[meet]).tolist()


def test_a_stack_of_uvs_takes_few_steps_and_hides_nothing_beside_it():
    """Each step tries one block of pairs, and the stack has enough for thousands."""
    random, leaf = np.random.default_rng(0), np.array([(0, 0), (1, 0), (0, 1)])
    stack = leaf + 0.1 * random.random((30_000, 3, 2))
    uvs = np.concatenate([stack, [leaf * 0.001 + 0.3, leaf * 0.001 + 0.9]]).reshape(-1, 2)
    job, steps = uv_faults_job(uvs, np.arange(len(uvs)).reshape(-1, 3), np.arange(30_002)), 0
    with pytest.raises(StopIteration) as end:
        while steps < 100:
            steps, _ = steps + 1, next(job)
    assert np.flatnonzero(~end.value.value[1]).tolist() == [30_001]
