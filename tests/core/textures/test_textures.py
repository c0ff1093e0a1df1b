from dataclasses import replace

import numpy as np
import pytest

from facetry.core.mesh import Attribute, Mesh, Weights, subdivide
from facetry.core.scene import Model, Scenery
from facetry.core.scene.raster import spans
from facetry.core.settings.textures import PATTERNS
from facetry.core.shading import Picture
from facetry.core.textures import (
    DisplaceSettings,
    ProjectionSettings,
    Solid,
    SolidSettings,
    bake_solid,
    displace,
    normals_from_detail,
    normals_from_heights,
    project,
    unwrap,
)
from support.sights import CUBE, SQUARE, placed

UVS = (SQUARE.positions[:, :2] + 1) / 2
SHEET = SQUARE.with_attributes({"uv": Attribute("CORNER", "FLOAT2", UVS)})


def ball(segments=6):
    mesh = subdivide(CUBE, segments)
    return replace(mesh, positions=mesh.positions / np.linalg.norm(mesh.positions, axis=1)[:, None])


@pytest.mark.parametrize("pattern", PATTERNS)
def test_gradients_are_the_slopes_of_the_values(pattern):
    solid, points = (
        Solid(SolidSettings(pattern=pattern), footprint=0.02),
        np.random.default_rng(0).random((400, 3)) - 0.5,
    )
    slopes = (
        np.stack([solid.values(points + h) - solid.values(points - h) for h in np.eye(3) * 2e-4], axis=1)
        / 4e-4
    )
    assert np.abs(solid.gradients(points) - slopes).mean() < 0.02 * np.abs(slopes).mean()
    assert 0 <= solid.values(points).min() < 0.2 and 0.8 < solid.values(points).max() <= 1


@pytest.mark.parametrize("projection", ["CYLINDRICAL", "SPHERICAL"])
def test_no_face_is_smeared_across_the_seam_or_at_a_pole(projection):
    mesh = ball()
    uvs = project(
        mesh,
        ProjectionSettings(projection=projection),
        placed(turn=np.array([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]])),
    )
    assert np.ptp(uvs.reshape(-1, 4, 2), axis=1).max() < 0.26 and np.ptp(uvs[:, 0]) > 1


def test_a_box_reads_the_right_way_on_every_side_and_follows_its_transform():
    a, b, c, _ = project(CUBE).reshape(6, 4, 2).transpose(1, 0, 2)
    assert ((b - a)[:, 0] * (c - b)[:, 1] - (b - a)[:, 1] * (c - b)[:, 0] == 1).all()
    moved = project(
        SQUARE,
        ProjectionSettings(projection="PLANAR", repeats=(2.0, 3.0), offset=(0.5, 0.0)),
        placed((1, 0, 0)),
    )
    np.testing.assert_allclose(moved, (UVS - (0.5, 0)) * (2, 3) - (0.5, 0), atol=1e-6)


@pytest.mark.parametrize("mesh", [CUBE, ball()])
def test_an_unwrap_fits_the_square_with_no_overlap(mesh):
    uvs, hits = unwrap(mesh), np.zeros((200, 200), int)
    for block in spans(200 * uvs.astype(float), Model.of(mesh).corners, 200, 200):
        for _, row, first, count in zip(*block, strict=True):
            hits[row, first : first + count] += 1
    assert uvs.min() > 0 and uvs.max() < 1 and hits.max() == 1 and hits.mean() > 0.4


@pytest.mark.parametrize(
    "change", [lambda uvs: uvs, lambda uvs: uvs * (-1, 1) + (4, -2), lambda uvs: uvs + 0.5]
)
def test_a_bake_holds_the_solids_colour_at_every_point_seams_included(change):
    mesh, settings = ball(), SolidSettings(pattern="CLOUDS", scale=9.0)
    uvs = change(unwrap(mesh, 0.03))
    found = Picture(bake_solid(mesh, uvs, settings, 256)).at(uvs)
    np.testing.assert_allclose(found, Solid(settings).colours(mesh.positions[mesh.corner_verts]), atol=0.015)


def test_a_ramp_of_heights_leans_the_normal_back_and_tiling_joins_the_edges():
    ramp = np.tile(np.arange(8, dtype=np.float32)[:, None] / 8, (1, 4))
    np.testing.assert_allclose(
        normals_from_heights(ramp, 1, tiles=False) * 2 - 1,
        np.full((8, 4, 3), (0, -(0.5**0.5), 0.5**0.5)),
        atol=1e-6,
    )
    assert (normals_from_heights(ramp, 1)[[0, -1], :, 1] > 0.9).all()


def test_detail_lends_its_normals_to_a_mirrored_map_too():
    tilted = subdivide(
        replace(
            SQUARE,
            positions=2 * SQUARE.positions + SQUARE.positions[:, :1] * np.array([0, 0, 0.2], np.float32),
        ),
        30,
    )
    for uvs, red in (UVS, -1), (UVS * (-1, 1), 1):
        normals = (
            normals_from_detail(SQUARE, uvs.astype(np.float32), Scenery([Model.of(tilted)]), 0.3, 64) * 2 - 1
        )
        np.testing.assert_allclose(
            normals, np.full((64, 64, 3), np.array([0.1 * red, 0, 1]) / 1.01**0.5), atol=1e-4
        )


def test_faces_go_only_where_the_texture_needs_them():
    y, x = (np.mgrid[:256, :256] + 0.5) / 128 - 1
    bump = Picture(np.exp(-((x - 0.4) ** 2 + y**2) * 60)[..., None].astype(np.float32))
    mesh = displace(SHEET, DisplaceSettings(height=0.3, midlevel=0, tolerance=0.002), bump, "uv")
    middles = mesh.positions[mesh.corner_verts[Model.of(mesh).corners]].mean(axis=1)
    assert np.abs(middles[:, 2] - 0.3 * bump.at(middles[:, :2] / 2 + 0.5)[:, 0]).max() < 0.003
    assert (np.hypot(middles[:, 0] - 0.4, middles[:, 1]) < 0.4).mean() > 0.8
    np.testing.assert_allclose(
        mesh.attributes["uv"].values * 2 - 1, mesh.positions[mesh.corner_verts, :2], atol=1e-5
    )


@pytest.mark.parametrize("base", ["FLAT", "NPATCH"])
@pytest.mark.parametrize("welds", [True, False])
def test_seams_and_hard_edges_do_not_crack(base, welds):
    split = Mesh.from_faces(CUBE.positions[CUBE.corner_verts], np.arange(24).reshape(6, 4))
    split = split.with_attributes({"uv": Attribute("CORNER", "FLOAT2", unwrap(split))})
    if not welds:
        split = replace(
            split,
            weights=Weights(
                ("bone",), np.arange(24), np.zeros(24, int), np.arange(24, dtype=np.float32) / 24
            ),
        )
    noise = Picture(np.random.default_rng(0).random((8, 8, 1), np.float32))
    mesh = displace(split, DisplaceSettings(base=base, height=0.3), noise, "uv")
    _, places = np.unique(mesh.positions.round(4) + 0, axis=0, return_inverse=True)
    assert np.abs(mesh.positions).max() > 1.05 and set(mesh.attributes) <= {"uv", "sharp_edge"}
    assert (
        Mesh.from_faces(
            mesh.positions, np.split(places.ravel()[mesh.corner_verts], mesh.face_offsets[1:-1])
        ).edge_face_counts
        == 2
    ).mean() > 0.999
