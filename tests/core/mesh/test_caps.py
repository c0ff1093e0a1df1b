"""The shape of a hole's cap, and the layers on its new vertices."""

from dataclasses import replace

import numpy as np
import pytest

from facetry.core.mesh import Attribute, Mesh, RepairSettings, WingedMesh, repair, subdivide, triangulate
from facetry.core.mesh.health.filling import fill
from facetry.core.mesh.health.measures import Measures
from facetry.core.mesh.health.openings import Openings
from facetry.core.mesh.transfer import without_faces
from facetry.core.space.segments import intersect_segments
from facetry.core.space.triangles import Triangles
from support import shapes
from support.checks import area, area_vectors, assert_valid, open_edges, radii, volume

BALL = shapes.icosphere(4)


def cut(mesh, is_gone):
    """Without the faces whose middles pass a test of x, y and z."""
    middles = mesh.over_faces(np.add, mesh.positions[mesh.corner_verts]) / mesh.face_sizes[:, None]
    return without_faces(mesh, is_gone(*middles.T))


def closed(mesh):
    """The mesh with every opening capped, and its new vertices."""
    result, _ = repair(mesh, RepairSettings(cap_open_ends=True))
    assert_valid(result)
    assert (result.edge_face_counts == 2).all()
    assert repair(result, RepairSettings(cap_open_ends=True))[0] is result
    return result, result.positions[len(mesh.positions) :]


def crossings(mesh):
    """Edges that pass through a triangle with which they share no vertex."""
    triangles = triangulate(mesh).corner_verts.reshape(-1, 3)
    starts, stops = mesh.positions[mesh.edges.T].astype(float)
    hits = intersect_segments(Triangles(mesh.positions, triangles), starts, stops, tolerance=-1e-5)
    shares = (mesh.edges[hits.segments, :, None] == triangles[hits.triangles, None]).any(axis=(1, 2))
    return np.count_nonzero(~shares & (np.abs(hits.fractions - 0.5) < 0.4999))


def open_lathe(profile, sides=32):
    whole = shapes.lathe(profile, sides)
    return shapes.holed(whole, whole.count("FACE") - 1)


HOLED = cut(BALL, lambda x, y, z: z > 0.85)


@pytest.mark.parametrize("height", [0.95, 0.85, 0.65])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_a_ball_gets_its_curve_and_its_density_back(height, scale):
    holed = cut(BALL, lambda x, y, z: z > height)
    result, new = closed(replace(holed, positions=holed.positions * np.float32(scale)))
    assert np.abs(radii(new / scale) - 1).max() < (1 - height) / 7  # A flat cap is off by the whole depth.
    assert 0.7 < len(new) / (len(BALL.positions) - len(holed.positions)) < 1.4
    assert np.array_equal(result.positions[: len(holed.positions)], holed.positions * np.float32(scale))


def test_a_ball_with_a_planar_rim_is_domed():
    _, new = closed(open_lathe([(np.sin(t), -np.cos(t)) for t in np.linspace(0.1, 2.6, 20)]))
    assert len(new) and np.abs(radii(new) - 1).max() < 0.02


def test_a_scrap_in_the_hole_is_joined_to_the_curve():
    result, new = closed(cut(BALL, lambda x, y, z: (z > 0.88) & (z < 0.985)))
    assert np.abs(radii(new) - 1).max() < 0.01
    assert len(result.positions) - len(result.edges) + result.count("FACE") == 2


FILLET = [(0.8 + 0.2 * np.cos(t), 0.8 + 0.2 * np.sin(t)) for t in np.linspace(0, np.pi / 2, 6)]
BOX = subdivide(shapes.cube(), 12)


@pytest.mark.parametrize(
    "mesh",
    [
        open_lathe([(1, z) for z in range(5)]),
        open_lathe([(1, -1), (1, 0), (1, 0.8), (0.8, 1)]),
        open_lathe([(2 - z / 4, z / 8) for z in range(6)]),
        open_lathe([(1, -1), *FILLET]),
        open_lathe([(np.sin(t), -np.cos(t)) for t in np.linspace(0.1, 1.9, 20)]),
        cut(BOX, lambda x, y, z: z > 0.99),
        cut(BOX, lambda x, y, z: (z > 0.99) & (np.hypot(x, y) < 0.7)),
        cut(BOX, lambda x, y, z: (z > 0.99) & (x > y)),
    ],
    ids=["tube", "chamfer", "cone", "fillet", "bust", "side", "in a side", "half a side"],
)
def test_what_ends_in_a_plane_is_flat_and_gets_no_vertices(mesh):
    assert not len(closed(mesh)[1])


def test_a_ragged_cut_through_a_limb_does_not_balloon():
    limb = triangulate(shapes.lathe([(1, z / 5) for z in range(20)], 32))
    result, new = closed(cut(limb, lambda x, y, z: z > 2 + 0.3 * x))
    assert (np.abs(new[:, 2] - 2 - 0.3 * new[:, 0]) < 0.1).all() and not crossings(result)


@pytest.mark.parametrize(
    "is_gone",
    [
        lambda x, y, z: (np.abs(z) < 0.15) & (x < 0.8),
        lambda x, y, z: (np.abs(z - 0.15 * np.arctan2(y, x)) < 0.12) & (x > -0.97),
        lambda x, y, z: (np.abs(z - 0.9 * (x * x - y * y)) < 0.15) & (x < 0.6),
    ],
    ids=["belt", "helix", "seam of a tennis ball"],
)
def test_a_slit_that_winds_round_a_ball_is_closed_along_it(is_gone):
    result, new = closed(cut(BALL, is_gone))
    assert not crossings(result) and np.abs(radii(new) - 1).max() < 0.03
    assert area(result) == pytest.approx(area(BALL), rel=0.01)


def test_a_cap_stays_flatter_rather_than_pass_through_another_part():
    lid = shapes.cube(0.5, (0, 0, 1.47))
    holed = shapes.joined(HOLED, lid)
    result, new = closed(holed)
    assert not crossings(result) and 0.9 < new[:, 2].max() < 0.97


def test_a_shape_key_that_turns_and_stretches_the_mesh_does_so_to_the_cap():
    matrix = np.float32([[0, 2, 0], [0, 0.3, -1], [1, 0, 0.5]])
    far = HOLED.positions * np.where(HOLED.positions[:, 2:] < 0, np.float32(2), np.float32(1))
    keys = {"Basis": HOLED.positions, "Turned": HOLED.positions @ matrix + 5, "Far": far}
    result, new = closed(replace(HOLED, shape_keys=keys))
    assert np.array_equal(result.shape_keys["Basis"], result.positions)
    assert np.array_equal(result.shape_keys["Far"][-len(new) :], new)
    assert np.abs(result.shape_keys["Turned"] - (result.positions @ matrix + 5)).max() < 0.003


def test_new_vertices_carry_every_layer():
    x, points = HOLED.positions[:, 0], HOLED.positions
    mesh = shapes.with_weights(shapes.with_normals(HOLED, points), left=(1 - x) / 2, right=(1 + x) / 2)
    layers = {
        "UVMap": Attribute("CORNER", "FLOAT2", points[HOLED.corner_verts, :2]),
        "colour": Attribute("POINT", "FLOAT_COLOR", np.abs(points[:, [0, 1, 2, 2]])),
        "side": Attribute("POINT", "INT", np.where(x > 0, 7, 3).astype(np.int32)),
        "material_index": Attribute("FACE", "INT", np.full(HOLED.count("FACE"), 2, np.int32)),
    }
    result, new = closed(mesh.with_attributes(layers))
    values = {name: layer.values for name, layer in result.attributes.items()}
    corners = result.positions[result.corner_verts]
    assert np.abs(values["UVMap"] - corners[:, :2]).max() < 0.02
    assert radii(values["custom_normal"] - corners).max() < 0.06
    assert not result.flagged("sharp_edge", "EDGE").any()
    assert np.abs(values["colour"][-len(new) :, 2] - 0.85).max() < 0.04
    assert (values["side"][-len(new) :] == np.where(new[:, 0] > 0, 7, 3))[np.abs(new[:, 0]) > 0.15].all()
    assert (values["material_index"] == 2).all()
    left, right = (result.weights.dense(name, len(result.positions)) for name in ("left", "right"))
    assert (
        np.abs(left + right - 1).max() < 1e-4 and np.abs(right - left - result.positions[:, 0]).max() < 0.02
    )


def test_a_cap_across_a_uv_seam_stays_in_one_island():
    corners = HOLED.positions[HOLED.corner_verts]
    is_east = (HOLED.over_faces(np.add, corners[:, 0]) > 0.5)[HOLED.corner_faces]
    uvs = Attribute("CORNER", "FLOAT2", corners[:, :2] + np.float32(10) * is_east[:, None])
    result, _ = closed(HOLED.with_attributes({"UVMap": uvs}))
    assert np.abs(result.attributes["UVMap"].values[len(corners) :]).max() < 1


def test_the_vertices_of_a_huge_cap_are_bounded_by_its_rim():
    sides = 800
    band = shapes.lathe([(np.sin(t), np.cos(t)) for t in 0.5 + 0.004 * np.arange(5)[::-1]], sides)
    band = shapes.holed(band, band.count("FACE") - 2, band.count("FACE") - 1)
    winged = WingedMesh(band)
    openings = Openings.of(winged, winged.shells(), Measures.of(band).areas)
    result = fill(band, openings, np.arange(2), openings.cosines > 0)
    new = result.positions[len(band.positions) :]
    assert open_edges(result) == sides and sides < len(new) < 8 * sides  # An even density takes 80 times.
    assert np.abs(radii(new) - 1).max() < 0.005


@pytest.mark.parametrize("seed", range(6))
def test_a_rim_that_is_a_tangle_gets_a_manifold_cap(seed):
    result, _ = closed(shapes.jittered(cut(shapes.icosphere(3), lambda x, y, z: z > 0.6), seed, 0.1))
    assert volume(result) > 3


TURNS, COIL, TEETH = 2 * np.pi * np.arange(2000) / 2000, np.linspace(1, 40, 1000), 2.0 * np.arange(2500)


@pytest.mark.parametrize(
    "outline",
    [
        (1 + 0.3 * np.sin(5 * TURNS)) * np.exp(1j * TURNS),
        np.random.default_rng(0).uniform(0.3, 1, 2000) * np.exp(1j * TURNS),
        np.append((COIL + 3) * np.exp(1j * COIL), (COIL * np.exp(1j * COIL))[::-1]),
        np.append(TEETH[:, None] + [0, 9j, 1 + 9j, 1], [TEETH[-1] + 1 - 3j, -3j])[::-1],
        np.concatenate([1j**side * (np.arange(-200, 200) - 200j) for side in range(4)]),
    ],
    ids=["flower", "star", "spiral", "comb", "square"],
)
def test_a_long_concave_outline_is_tiled(outline):
    polygon = Mesh.from_faces(np.c_[outline.real, outline.imag, 0 * outline.real], [range(len(outline))])
    areas = area_vectors(triangulate(polygon))[:, 2]
    assert len(areas) == len(outline) - 2 and areas.min() > 0
    assert areas.sum() == pytest.approx(area_vectors(polygon)[:, 2].sum())


def test_a_pipe_with_a_thousand_sides_gets_rings():
    outer, inner = (shapes.holed(shapes.lathe([(r, -1), (r, 1)], 1000), 1000, 1001) for r in (1, 0.8))
    result, new = closed(shapes.joined(outer, shapes.flipped(inner)))
    assert not len(new) and area(result) == pytest.approx(2 * np.pi * (3.6 + 0.36), rel=1e-4)
