from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetry.core import InputError, LimitError
from facetry.core.formats import read_patches, write_patches
from facetry.core.mesh import Attribute, Mesh, inspect, subdivide
from facetry.core.mesh.chains import chains
from facetry.core.mesh.health.winding import flip_faces
from facetry.core.space import Camera, Placement
from facetry.core.surfaces import (
    SurfaceSettings,
    bezier,
    cage_from_nets,
    nets_of,
    patch_surface,
    preset_cage,
    revolve,
    splines,
)
from facetry.core.surfaces.patches.control import Control
from facetry.core.surfaces.patches.editing import extend_patches, split_patches
from facetry.core.surfaces.patches.smoothing import make_smooth
from facetry.core.surfaces.patches.tessellation import patch_topology
from support import shapes
from support.checks import area_vectors, assert_valid, distance_to, farthest, open_edges, radii, volume
from support.data import public_file

TEAPOTS = ["teapot.bpt", "teapot.bez", "teapot.newell", "teapot_comments.bpt", "teapot_order44_crlf.bpt"]


def surface(cage, placement=None, **settings):
    result = patch_surface(cage, SurfaceSettings(**settings), placement)
    assert_valid(result)
    return result


def seam_angles(cage):
    _, nets, topology = patch_topology(Control.of(cage, "BEZIER"))
    return np.degrees(topology.seam_angles(nets)[topology.edge_face_counts == 2])


def every_edge(cage):
    return np.ones(len(cage.edges), bool)


def edges_where(cage, test):
    return test(*cage.positions[cage.edges].T).all(axis=0)


@pytest.mark.parametrize(
    ("preset", "patches", "borders", "genus"),
    [("SHEET", 1, 4, 0), ("TUBE", 4, 8, 0), ("BALL", 8, 0, 0), ("RING", 16, 0, 1), ("VASE", 16, 4, 0)],
)
@pytest.mark.parametrize("segments", [1, 2, 5, 70])
def test_presets_are_sound(preset, patches, borders, genus, segments):
    result = patch_surface(preset_cage(preset), SurfaceSettings(segments=segments))
    report = inspect(result)
    assert result.count("FACE") == patches * segments**2 and open_edges(result) == borders * segments
    assert report.figures["genus"] == genus and not set(report.defects) - {"holes"}
    assert "sharp_edge" not in result.attributes


def test_a_ball_is_round_with_exact_normals_and_whole_uvs():
    ball = surface(preset_cage("BALL"))
    assert np.abs(radii(ball.positions) - 1).max() < 6e-4 and volume(ball) > 4
    assert radii(ball.custom_normals() - ball.positions[ball.corner_verts]).max() < 0.004
    uvs = np.pad(ball.attributes["UVMap"].values, ((0, 0), (0, 1)))
    islands = area_vectors(Mesh.from_faces(uvs, np.split(np.arange(len(uvs)), ball.face_offsets[1:-1])))[:, 2]
    assert islands.min() > 0 and 0.9 < islands.sum() <= 1 and uvs.min() == 0 and uvs.max() == 1


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 5))
def test_the_surface_is_the_patch(seed, m, n):
    net = np.stack([*np.mgrid[: m + 1, : n + 1], np.zeros((m + 1, n + 1))], -1)
    net = np.float32(net + np.random.default_rng(seed).normal(0, 0.1, net.shape))
    cage = cage_from_nets([net])
    assert np.array_equal(nets_of(cage)[0], net)
    result, (u, v) = surface(cage, segments=4), np.mgrid[0:1:5j, 0:1:5j].reshape(2, -1)
    nearest = np.linalg.norm(bezier.patch_points(net, u, v)[:, None] - result.positions, axis=2)
    assert nearest.min(axis=1).max() < 1e-5
    normals = result.attributes["custom_normal"].values[nearest.argmin(axis=1)]
    np.testing.assert_allclose(np.abs((normals * bezier.patch_normals(net, u, v)).sum(axis=1)), 1, atol=1e-5)


@given(st.integers(0, 10**6), st.sampled_from(["UNIFORM", "TOLERANCE"]), st.integers(1, 3))
def test_nets_that_coincide_in_any_way_give_a_valid_cage_and_surface(seed, detail, segments):
    random = np.random.default_rng(seed)
    nets = [random.integers(0, 2, (*random.integers(2, 4, 2), 3)).astype(float) for _ in range(3)]
    cage = cage_from_nets(nets)
    assert_valid(cage)
    for found, net in zip(nets_of(cage), nets, strict=True):  # turned over where its neighbours need it
        assert np.array_equal(found, net) or np.array_equal(found, net.swapaxes(0, 1))
    surface(cage, detail=detail, segments=segments, tolerance=0.1)


def test_patches_of_different_degrees_weld():
    curve = np.array([(0, 0, 0), (0, 1, 1), (0, 2, 0)], float)
    left, right = (
        [line + np.array([x, 0, 0]) for x in xs]
        for line, xs in ((curve, (-1, 0)), (bezier.elevate(curve), (0, 1, 2)))
    )
    assert open_edges(surface(cage_from_nets([left, right]), segments=3)) == 18


@pytest.mark.parametrize(
    ("mesh", "patches"),
    [
        (shapes.grid(6, 9), 6),
        (shapes.holed(shapes.grid(6, 6), 0, 1, 2, 6, 7, 8, 12, 13, 14), 3),
        (subdivide(shapes.cube(), 3), 6),
        (shapes.torus(0.4, 12, 6), 8),
        (shapes.flipped(shapes.grid(6, 3), 1, 7), 2),
        (shapes.joined(shapes.grid(), shapes.torus(0.4, 3, 3)), 2),
    ],
    ids=["grid", "L", "cube", "torus", "flipped faces", "two parts"],
)
def test_networks_of_bicubic_patches_are_recognised(mesh, patches):
    used, numbers = np.unique(mesh.corner_verts, return_inverse=True)
    mesh = Mesh.from_faces(mesh.positions[used], numbers.reshape(-1, 4))
    result = surface(mesh, segments=3)
    assert [net.shape for net in nets_of(mesh)] == [(4, 4, 3)] * patches
    assert open_edges(result) == open_edges(mesh) and not inspect(result).figures["flipped_faces"]


@pytest.mark.parametrize(
    ("mesh", "basis", "message", "domain", "count"),
    [
        (shapes.grid(4, 3), "BEZIER", "3, 6, 9", "EDGE", 4),
        (shapes.cube(), "BEZIER", "3, 6, 9", "EDGE", 4),
        (shapes.cylinder(), "BEZIER", "2 of these faces are not", "FACE", 2),
        (shapes.moebius(), "BEZIER", "its own back", "EDGE", 1),
        (shapes.cube(), "BSPLINE", "plain grid", "POINT", 8),
        (shapes.grid(2, 5), "BSPLINE", "at least 4 by 4", "FACE", 10),
    ],
)
def test_a_mesh_that_does_not_fit_says_why_and_where(mesh, basis, message, domain, count):
    with pytest.raises(InputError, match=message) as raised:
        surface(mesh, basis=basis)
    assert (raised.value.domain, len(raised.value.elements)) == (domain, count)


@pytest.mark.parametrize("ends", ["CLAMPED", "OPEN"])
def test_a_b_spline_grid_is_the_product_of_its_curves(ends):
    cage = shapes.jittered(shapes.grid(5, 4), 0, 0.2)
    lines = splines.points(cage.positions.reshape(5, 6, 3), np.linspace(0, 1, 7), ends)
    expected = splines.points(lines.swapaxes(0, 1), np.linspace(0, 1, 5), ends).reshape(-1, 3)
    result = surface(cage, basis="BSPLINE", ends=ends, segments=2)
    assert len(result.positions) == 35 and farthest(expected, result.positions) < 1e-5


def test_a_closed_b_spline_closes_and_its_uvs_do_not_run_back():
    ring = shapes.torus(0.4, 7, 5)
    cells = np.stack(np.divmod(np.arange(35), 7), axis=1)[:, None] + [(0, 0), (0, 1), (1, 1), (1, 0)]
    result = surface(
        ring.with_attributes({"uv": Attribute("CORNER", "FLOAT2", np.float32(cells.reshape(-1, 2)))}),
        basis="BSPLINE",
        segments=4,
    )
    assert inspect(result).figures["genus"] == 1 and not inspect(result).defects
    np.testing.assert_allclose(
        np.ptp(result.attributes["uv"].values.reshape(-1, 4, 2), axis=1), 0.25, atol=1e-5
    )


@pytest.mark.parametrize("basis", ["BEZIER", "BSPLINE"])
def test_layers_are_mixed_as_the_points_are(basis):
    cage = shapes.jittered(shapes.grid(6, 3), 1, 0.2)
    layers = {
        "uv": Attribute("CORNER", "FLOAT2", cage.positions[cage.corner_verts, :2]),
        "colour": Attribute("POINT", "FLOAT_VECTOR", cage.positions),
        "material_index": Attribute("FACE", "INT", np.int32(np.arange(18) % 6 > 2)),
    }
    result = surface(
        shapes.with_weights(cage.with_attributes(layers), x=(cage.positions[:, 0] + 1) / 9), basis=basis
    )
    assert set(result.attributes) - {"sharp_edge"} == {*layers, "custom_normal"}
    np.testing.assert_allclose(
        result.attributes["uv"].values, result.positions[result.corner_verts, :2], atol=1e-5
    )
    np.testing.assert_allclose(result.attributes["colour"].values, result.positions, atol=1e-5)
    np.testing.assert_allclose(
        result.weights.dense("x", len(result.positions)), (result.positions[:, 0] + 1) / 9, atol=1e-5
    )
    x = result.positions[result.corner_verts[::4], 0]
    assert (
        not result.attributes["material_index"].values[x < 2].any()
        and result.attributes["material_index"].values[x > 3.6].all()
    )


def test_a_crease_is_sharp():
    box = surface(subdivide(shapes.cube(), 3), segments=2)
    assert box.attributes["sharp_edge"].values.sum() == 24
    assert (np.abs(box.custom_normals()).max(axis=1) > 0.999999).all()


@pytest.mark.parametrize("preset", ["SHEET", "BALL", "VASE"])
def test_a_tolerance_is_met(preset):
    cage = preset_cage(preset)
    result = surface(cage, detail="TOLERANCE", tolerance=0.004)
    truth = np.random.default_rng(0).permutation(surface(cage, segments=23).positions)[:300]
    assert 0.0008 < distance_to(result, truth).max() <= 0.004
    assert inspect(result).figures["border_loops"] == (preset != "BALL")


def test_detail_follows_the_camera_and_the_limit_holds():
    near, far = (Placement(camera=Camera.looking_at((0, -d, 0), (0, 0, 0))) for d in (10, 100))
    counts = [
        surface(preset_cage("RING"), placement, detail="CAMERA").count("FACE") for placement in (near, far)
    ]
    assert counts[0] > 30 * counts[1]
    with pytest.raises(LimitError, match="lower Segments"):
        patch_surface(preset_cage("RING"), SurfaceSettings(segments=1024), limit=10**9)


@pytest.mark.parametrize("preset", ["SHEET", "BALL", "RING", "VASE"])
@pytest.mark.parametrize("position", [0.5, 0.25])
def test_splitting_keeps_the_shape_the_weld_and_the_layers(preset, position):
    cage = preset_cage(preset)
    cage = cage.with_attributes({"uv": Attribute("CORNER", "FLOAT2", cage.positions[cage.corner_verts, :2])})
    split = split_patches(cage, np.arange(len(cage.edges)) == cage.corner_edges[18], position)
    assert_valid(split)
    before, after = surface(cage, segments=16), surface(split, segments=2)
    assert len(nets_of(split)) > len(nets_of(cage)) and farthest(after.positions, before.positions) < 1e-5
    assert (
        inspect(after).figures["border_loops"] == inspect(before).figures["border_loops"]
        and volume(after) > 0
    )
    np.testing.assert_allclose(
        split.attributes["uv"].values, split.positions[split.corner_verts, :2], atol=1e-6
    )


@pytest.mark.parametrize("preset", ["TUBE", "BALL", "VASE"])
@pytest.mark.parametrize("is_flipped", [False, True])
def test_splitting_leaves_generated_uvs_where_they_were_and_extending_makes_room(preset, is_flipped):
    def places_and_uvs(cage, segments):
        result = surface(cage, segments=segments)
        return np.hstack([result.positions[result.corner_verts], result.attributes["UVMap"].values])

    cage = preset_cage(preset)
    split = cage = flip_faces(cage, np.full(cage.count("FACE"), is_flipped))
    for corner in 18, 1:
        split = split_patches(split, np.arange(len(split.edges)) == split.corner_edges[corner], 0.25)
    after, before = places_and_uvs(split, 1), places_and_uvs(cage, 16)
    after = after[radii(after[:, :2]) > 1e-6]  # A pole has a UV for each face at it.
    assert np.abs(after[:, None] - before).max(axis=2).min(axis=1).max() < 1e-5
    if preset != "BALL":
        uvs = places_and_uvs(extend_patches(split, split.edge_face_counts == 1), 1)[:, 3:]
        assert uvs.min() == 0 and uvs.max() == 1


@pytest.mark.parametrize("position", [0.5, 0.1])
def test_splitting_keeps_a_marked_seam_whole(position):
    cage = shapes.grid(6, 3)
    marks = Attribute("EDGE", "BOOLEAN", edges_where(cage, lambda x, y, z: x == 3))
    split = split_patches(cage.with_attributes({"seam": marks}), every_edge(cage), position)
    assert np.array_equal(split.attributes["seam"].values, edges_where(split, lambda x, y, z: x == 3))


def test_a_t_junction_is_no_border_to_extend_and_is_not_smoothed_apart():
    first, *others = nets_of(preset_cage("RING"))
    cage = cage_from_nets([*bezier.split(first, 0.3, -2), *others])
    with pytest.raises(InputError, match="open border"):
        extend_patches(cage, every_edge(cage))
    with pytest.raises(InputError, match="would come apart") as raised:
        make_smooth(cage, every_edge(cage))
    assert np.array_equal(raised.value.elements, np.flatnonzero(cage.edge_face_counts == 1))


def test_extending_a_rim_adds_a_smooth_ring():
    vase = preset_cage("VASE")
    longer = extend_patches(vase, vase.edge_face_counts == 1)
    assert len(nets_of(longer)) == 20 and open_edges(longer) == 12 and seam_angles(longer).max() < 0.01
    with pytest.raises(InputError, match="open border"):
        extend_patches(vase, vase.edge_face_counts == 2)


@given(
    st.integers(0, 10**6),
    st.sampled_from(["G1", "C1"]),
    st.sampled_from([shapes.grid(9, 6), preset_cage("RING")]),
)
def test_making_smooth_closes_every_angle_and_is_then_at_rest(seed, continuity, base):
    cage = shapes.jittered(base, seed, 0.02)
    smooth = make_smooth(cage, every_edge(cage), continuity)
    assert seam_angles(cage).max() > 1 and seam_angles(smooth).max() < 0.02
    np.testing.assert_allclose(
        make_smooth(smooth, every_edge(cage), continuity).positions, smooth.positions, atol=1e-5
    )


def test_making_smooth_moves_only_the_chosen_seam_and_as_little_as_it_can():
    cage = shapes.grid(9, 3)
    cage = replace(
        cage, positions=np.float32(cage.positions + np.outer(cage.positions[:, 0] % 3 == 0, (0, 0, 0.3)))
    )
    smooth = make_smooth(cage, edges_where(cage, lambda x, y, z: x == 3), "C1")
    np.testing.assert_allclose(
        (smooth.positions - cage.positions)[:10, 2], [0, 0, 0.1, -0.2, 0.1, 0, 0, 0, 0, 0], atol=1e-6
    )


@pytest.mark.parametrize("prepare", [lambda mesh: mesh, shapes.flipped])
def test_an_open_surface_keeps_its_side_through_its_nets(prepare):
    sheet = shapes.grid()
    bowl = prepare(
        replace(
            sheet,
            positions=np.float32(sheet.positions + np.outer(radii(sheet.positions - 1.5) ** 2, (0, 0, 0.2))),
        )
    )
    sides = [
        np.sign(area_vectors(surface(cage))[:, 2].sum()) for cage in (bowl, cage_from_nets(nets_of(bowl)))
    ]
    assert sides[0] == sides[1]


def test_smoothing_a_revolved_polyline_keeps_its_size():
    points = np.array([(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 2)])
    cage = revolve(np.stack([points[:-1], points[1:]], axis=1))
    smooth = make_smooth(cage, every_edge(cage))
    assert (
        volume(surface(smooth)) == pytest.approx(volume(surface(cage)), rel=0.1)
        and seam_angles(smooth).max() < 0.1
    )


def test_chains():
    found = chains(np.array([(5, 2), (9, 7), (2, 0), (8, 9), (7, 8), (3, 5)]))
    assert [(vertices.tolist(), closed) for vertices, closed in found] == [
        ([0, 2, 5, 3], False),
        ([9, 7, 8], True),
    ]
    with pytest.raises(InputError, match="branch"):
        chains(np.array([(0, 1), (0, 2), (0, 3)]))


@pytest.mark.parametrize("name", TEAPOTS)
def test_every_teapot_is_the_teapot(name, tmp_path):
    nets = read_patches(public_file(name))
    cage = cage_from_nets(nets)
    result = surface(cage)
    assert (len(nets), len(cage.positions), result.count("FACE"), open_edges(result)) == (
        32,
        290,
        2048,
        16 * 8,
    )
    assert volume(result) > 20 and not inspect(result).figures["flipped_faces"]
    poles = radii(result.positions[result.corner_verts, :2]) < 1e-6
    assert poles.sum() == 64 and (np.abs(result.custom_normals()[poles, 2]) > 0.9999).all()
    write_patches(tmp_path / "again.bpt", nets_of(cage))
    assert np.array_equal(np.float32(read_patches(tmp_path / "again.bpt")), np.float32(nets))


BILINEAR = "1\n1 1\n0 0 0\n0 1 0\n1 0 0\n1 1 1\n"
INDEXED = "1\n" + ",".join("1234" * 4) + "\n4\n0,0,0\n0,1,0\n1,0,0\n1,1,1\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# caf\u00e9\r\n\r\n" + BILINEAR.replace("\n", " # note\r\n"),
        BILINEAR.replace(" ", ";\t").replace("\n", "\r"),
        BILINEAR.replace("\n", " "),
        BILINEAR.replace("0 1 0", "0,0 1,000 0"),
        BILINEAR.replace("1 1\n0 0 0", "2 2\n0 0 0E0"),
    ],
)
def test_a_file_as_people_save_it(text, tmp_path):
    (tmp_path / "patch").write_bytes(text.encode())
    assert read_patches(tmp_path / "patch")[0].tolist() == [[[0, 0, 0], [0, 1, 0]], [[1, 0, 0], [1, 1, 1]]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BILINEAR[:-6], "line 5: the file ends before the end of patch 1"),
        (BILINEAR + "7\n", "line 7: there are more numbers"),
        ("99999999999\n" + BILINEAR[2:], "line 1: the number of patches must be"),
        ("9999\n" + BILINEAR[2:], "line 1: the file is far too short to hold 9,999 patches"),
        (BILINEAR.replace("1 1\n0", "1 99\n0"), "line 2: the size of patch 1 must be"),
        (BILINEAR.replace("0 1 0", "0 one 0"), "line 4: 'one' is not a number"),
        (BILINEAR.replace("0 1 0", "0 nan 0"), "line 4: nan is not a usable"),
        (
            INDEXED.replace("1,2,3", "1,5,3", 1),
            "line 2: a vertex's index must be a whole number from 1 to 4, not 5",
        ),
        (INDEXED[:-6], "line 6: the file ends before the end of the vertices"),
        ("# nothing\n", "is empty"),
    ],
)
def test_a_bad_file_names_its_line(text, message, tmp_path):
    (tmp_path / "patch").write_text(text)
    with pytest.raises(InputError, match=message):
        read_patches(tmp_path / "patch")


@pytest.mark.parametrize("detail", ["UNIFORM", "TOLERANCE"])
@pytest.mark.parametrize("axis", [-3, -2])
def test_a_side_welds_to_a_part_of_another(detail, axis):
    ring = preset_cage("RING")
    first, *others = nets_of(ring)
    result = surface(cage_from_nets([*bezier.split(first, 0.3, axis), *others]), detail=detail)
    assert open_edges(result) == 0
    assert volume(result) == pytest.approx(volume(surface(ring, segments=32)), rel=0.02)


def test_the_tip_of_a_cone_shades_as_its_sides_do():
    cone = surface(revolve([[(1, 0, 0), (0, 0, 1)]]))
    np.testing.assert_allclose(cone.custom_normals()[:, 2], 0.5**0.5, atol=0.01)
    assert cone.attributes["sharp_edge"].values.sum() == 4 * 8
