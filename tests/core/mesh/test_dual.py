from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetry.core.mesh import Attribute, Mesh, dual, inspect, triangulate
from support import shapes
from support.checks import area, area_vectors, assert_valid, farthest, open_edges, volume


def test_a_cube_and_an_octahedron_are_each_other_s_duals():
    octahedron = dual(shapes.cube())
    assert octahedron.face_sizes.tolist() == [3] * 8 and volume(octahedron) == pytest.approx(4 / 3)
    assert farthest(3 * dual(octahedron).positions, shapes.cube().positions) < 1e-6


@pytest.mark.parametrize(
    "mesh", [shapes.icosphere(), shapes.flipped(shapes.icosphere(), 7), shapes.soup(shapes.icosphere())]
)
def test_an_icosphere_becomes_twelve_pentagons_and_hexagons(mesh):
    result = dual(mesh)
    assert np.bincount(result.face_sizes)[5:].tolist() == [12, 30] and not inspect(result).defects


@pytest.mark.parametrize(
    "sheet", [shapes.grid(1, 1), triangulate(shapes.grid()), shapes.holed(shapes.grid(), 4)]
)
def test_a_sheet_keeps_its_outline(sheet):
    uvs = Attribute("CORNER", "FLOAT2", sheet.positions[sheet.corner_verts, :2])
    result = dual(sheet.with_attributes({"uv": uvs}))
    assert_valid(result)
    assert result.count("FACE") == len(sheet.positions) and open_edges(result) == 2 * open_edges(sheet)
    assert area_vectors(result)[:, 2].sum() == pytest.approx(area(sheet))
    np.testing.assert_allclose(
        result.attributes["uv"].values, result.positions[result.corner_verts, :2], atol=1e-6
    )


def test_attributes_swap_and_the_rig_stays_on_the_points():
    cube = shapes.cube()
    layers = {
        "corner of cube": Attribute("POINT", "FLOAT_VECTOR", cube.positions),
        "side of cube": Attribute("FACE", "INT", np.arange(6, dtype=np.int32)),
        "material_index": Attribute("FACE", "INT", np.full(6, 2, np.int32)),
    }
    rich = shapes.with_weights(cube.with_attributes(layers), top=cube.positions[:, 2] > 0)
    result = dual(replace(rich, shape_keys={"big": 2 * cube.positions}))
    swapped = result.attributes
    assert [layer.domain for layer in swapped.values()] == ["FACE", "POINT", "FACE"]
    centres = result.positions[result.corner_verts].reshape(8, 3, 3).sum(axis=1)
    assert np.array_equal(swapped["corner of cube"].values, centres)
    assert swapped["side of cube"].values.tolist() == list(range(6))
    assert swapped["material_index"].values.tolist() == [2] * 8
    assert np.array_equal(result.weights.dense("top", 6), (result.positions[:, 2] + 1) / 2)
    assert np.array_equal(result.shape_keys["big"], 2 * result.positions)


def test_a_face_on_a_uv_seam_stays_in_one_island_and_its_material():
    sheet = triangulate(shapes.grid(4, 4))
    is_right = sheet.positions[sheet.corner_verts, 0].reshape(-1, 3).mean(axis=1) > 2
    uvs = sheet.positions[sheet.corner_verts, :2] + np.float32(50) * np.repeat(is_right, 3)[:, None]
    layers = {
        "uv": Attribute("CORNER", "FLOAT2", uvs),
        "material_index": Attribute("FACE", "INT", np.int32(is_right)),
    }
    result = dual(sheet.with_attributes(layers))
    islands = result.attributes["material_index"].values[result.corner_faces]
    local = result.attributes["uv"].values - 50 * islands[:, None]
    assert np.abs(local - result.positions[result.corner_verts, :2]).max() < 0.7
    assert (local[islands == 0, 0] <= 2).all() and (local[islands == 1, 0] >= 2).all()


@given(st.integers(0, 10**6), st.integers(1, 14))
def test_any_tangle_has_a_valid_dual_and_keeps_its_loose_edge(seed, faces):
    tangle = shapes.tangle(seed, faces=faces)
    result = dual(Mesh.from_faces(tangle.positions, shapes.faces_of(tangle), [(0, 9)]))
    assert_valid(result)
    loose = result.positions[result.edges[result.edge_face_counts == 0]].tolist()
    assert tangle.positions[[0, 9]].tolist() in loose
