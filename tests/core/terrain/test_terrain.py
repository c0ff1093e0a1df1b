from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetry.core.jobs import finish
from facetry.core.mesh import Attribute, inspect, subdivide, triangulate
from facetry.core.mesh.layers import NORMALS, SHARP_FACE
from facetry.core.mesh.normals import MeshGeometry
from facetry.core.mesh.smoothing import average_normals, shading_normals
from facetry.core.noise import white_noise
from facetry.core.terrain import (
    ErosionSettings,
    Heightfield,
    SketchSettings,
    TerrainSettings,
    grow_terrain,
    terrain_from_mesh,
)
from facetry.core.terrain.drainage import Grid, flow_accumulation, route_depressions, solve_downstream
from facetry.core.terrain.heightfield import fill_voids
from facetry.core.terrain.land import refine_job
from facetry.core.terrain.midpoint import upsample, with_margin, without_margin
from support import shapes
from support.checks import assert_valid, radii

SQUARES = ["MOUNTAINS", "HILLS", "DUNES", "ISLAND", "MESA"]


def heights(**settings):
    return grow_terrain(TerrainSettings(**{"levels": 6, **settings})).heights


def test_noise_has_zero_mean_no_grain_and_depends_only_on_its_keys():
    x, y = np.arange(-200, 200)[None], np.arange(400)[:, None]
    values = white_noise(7, 3, x, y)
    assert abs(values.mean()) < 0.005 and values.std() == pytest.approx(3**-0.5, rel=0.01)
    assert max(abs((values * np.roll(values, 1, axis)).mean()) for axis in (0, 1)) < 0.005
    assert (
        white_noise(7, 3, np.array([-150]), np.array([9])) == values[9, 50] != white_noise(8, 3, x, y)[9, 50]
    )


def test_midpoints_lie_on_cubics_so_the_first_edges_leave_no_crease():
    x, y = np.mgrid[-2:8, -2:7].astype(np.float32)
    u, v = np.mgrid[0:5.1:0.5, 0:4.1:0.5]
    np.testing.assert_allclose(without_margin(upsample(x**3 - 2 * x * y**2)), u**3 - 2 * u * v**2, atol=1e-4)
    assert np.array_equal(without_margin(with_margin(x)), x)


@pytest.mark.parametrize("preset", SQUARES)
def test_more_levels_keep_the_large_shapes(preset):
    np.testing.assert_allclose(
        heights(preset=preset, erosion=0, levels=8)[::4, ::4], heights(preset=preset, erosion=0), atol=1e-4
    )
    coarse, fine = heights(preset=preset, levels=7), heights(preset=preset, levels=8)[::2, ::2]
    assert np.corrcoef(coarse.ravel(), fine.ravel())[0, 1] > 0.98


@pytest.mark.parametrize("preset", SQUARES)
@pytest.mark.parametrize("erosion", [0, 1])
def test_tiles_match_exactly(preset, erosion):
    here, east, north = (
        heights(preset=preset, erosion=erosion, levels=7, tiling="ENDLESS", tile_x=x, tile_y=y)
        for x, y in ((-1, 5), (0, 5), (-1, 6))
    )
    assert (
        np.array_equal(here[:, -1], east[:, 0])
        and np.array_equal(here[-1], north[0])
        and not np.array_equal(here, east)
    )
    loop = heights(preset=preset, erosion=erosion, levels=7, tiling="WRAP")
    assert np.array_equal(loop[0], loop[-1]) and np.array_equal(loop[:, 0], loop[:, -1])
    assert np.abs(loop[1] - loop[-2]).mean() <= 2 * np.abs(loop[2:] - loop[:-2]).mean(axis=1).max()


def test_displacement_is_set_by_roughness_level_and_direction():
    def detail(axis=0, **settings):
        return np.abs(
            np.diff(
                heights(preset="HILLS", erosion=0, **settings)[::2]
                if axis
                else heights(preset="HILLS", erosion=0, **settings)[:, ::2],
                4,
                axis,
            )
        ).mean()

    assert detail(roughness=0.8) > 3 * detail() > 9 * detail(level_scales=(1.0,) * 4 + (0.0,) * 9)
    assert detail(1, grain=1, wind=0) > 2 * detail(0, grain=1, wind=0)


def test_dunes_have_a_gentle_windward_side_and_a_slip_face():
    slopes = np.degrees(np.arctan(np.diff(heights(preset="DUNES", levels=9, wind=0), axis=1) * 512 / 20))
    assert (
        (slopes > 0).mean() > 0.6
        and np.median(slopes[slopes > 0]) < 13
        and 27 < -np.median(slopes[slopes < -5]) < 36
    )


@given(st.integers(0, 10**6), st.booleans())
def test_every_point_drains_to_an_outlet(seed, wraps):
    random, grid = np.random.default_rng(seed), Grid((9, 11), (1, 2), wraps)
    land, outlets = random.integers(0, 20, 99).astype(np.float32), np.arange(99) % 40 == 0
    downhill = np.where(outlets, np.arange(99), grid.receivers(land, seed, 0)[0])
    receivers, _ = route_depressions(grid, land, downhill, outlets)
    flow = flow_accumulation(receivers, np.ones(99))
    assert flow[outlets].sum() == 99
    assert np.array_equal(flow, 1 + np.bincount(receivers[~outlets], flow[~outlets], 99))
    shares = np.where(outlets, 0, random.random(99))
    z = solve_downstream(receivers, shares, land)
    np.testing.assert_allclose(z, shares * z[receivers] + land, rtol=1e-5)


def test_flow_is_conserved_on_land_with_many_ridges():
    land = heights(levels=8, erosion=0).ravel()
    receivers = Grid((257, 257), (1, 1), False).receivers(land, 0, 0)[0]
    flow, moves = flow_accumulation(receivers, np.ones_like(land)), receivers != np.arange(len(land))
    assert np.array_equal(flow, 1 + np.bincount(receivers[moves], flow[moves], len(land)))


def test_erosion_drains_the_pits_and_keeps_the_range():
    def pits(z):
        return (
            z[1:-1, 1:-1]
            < np.min([np.roll(z, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y], axis=0)[
                1:-1, 1:-1
            ]
        ).sum()

    raw, land = heights(levels=8, erosion=0), grow_terrain(TerrainSettings(levels=8))
    assert pits(land.heights) < pits(raw) / 3 and 0.7 * raw.max() < land.heights.max() < 1.15 * raw.max()
    assert all(
        0 <= land.mask(name).min() < land.mask(name).max() <= 1
        for name in ("height", "slope", "flow", "sediment")
    )


@pytest.mark.parametrize(
    "sketch",
    [
        shapes.grid(4, 4),
        triangulate(shapes.grid()),
        shapes.cylinder(),
        shapes.icosphere(0),
        shapes.tangle(1),
        shapes.tangle(2),
    ],
)
def test_land_passes_through_its_sketch(sketch):
    sketch = shapes.jittered(sketch, 0, 0.2)
    land = terrain_from_mesh(sketch, SketchSettings(levels=4, erosion=1))
    assert_valid(land)
    np.testing.assert_allclose(land.positions[: len(sketch.positions)], sketch.positions, atol=1e-5)
    assert radii(land.positions).max() < 2 * radii(sketch.positions).max()


def test_a_smooth_ball_stays_round_and_closed():
    ball = terrain_from_mesh(shapes.icosphere(0), SketchSettings(levels=4, relief=0, erosion=0))
    assert np.abs(radii(ball.positions) - 1).max() < 0.005 and not inspect(ball).defects


def test_a_slab_grows_into_a_flat_rock():
    cube = shapes.cube()
    slab = replace(cube, positions=cube.positions * np.float32([8, 3, 1]))
    rock = terrain_from_mesh(slab)
    np.testing.assert_allclose(rock.positions[:8], slab.positions, atol=1e-5)
    assert np.ptp(rock.positions[:, 2]) < 2.5 * np.ptp(slab.positions[:, 2])


def test_what_is_no_land_is_only_weathered_unless_a_direction_is_given():
    sheet = shapes.grid(8, 8)
    x, y, _ = sheet.positions.T
    tube = replace(sheet, positions=np.stack([np.cos(0.7 * x), y, np.sin(0.7 * x)], axis=1))
    auto, up = (
        radii(finish(refine_job(tube, ErosionSettings(direction=way), 1e9)).positions - tube.positions).max()
        for way in ("AUTO", "UP")
    )
    assert 0.01 < auto < 0.1 < 0.3 < up


def test_painted_flat_ground_stays_flat_and_the_peak_stays_the_peak():
    sketch = shapes.grid(4, 4)
    points = sketch.positions.copy()
    points[18, 2] = 1.2
    sketch = shapes.with_weights(replace(sketch, positions=points), rough=points[:, 0] > 1)
    x, y, z = terrain_from_mesh(sketch, SketchSettings(vertex_group="rough", erosion=1)).positions.T
    assert (
        not z[x <= 1].any()
        and z[x > 1].std() > 0.05
        and np.hypot(x[z.argmax()] - 3, y[z.argmax()] - 3) < 0.35
    )


@pytest.mark.parametrize("peak", [0.3, 0.6, 3])
@pytest.mark.parametrize("seed", range(4))
def test_no_land_rises_above_a_sketched_peak_and_its_top_is_not_cut_flat(peak, seed):
    points = (sketch := shapes.grid(4, 4)).positions.copy()
    points[[12, 13], 2] = peak, 0.8 * peak
    z = terrain_from_mesh(replace(sketch, positions=points), SketchSettings(seed=seed)).positions[:, 2]
    assert z.argmax() == 12 and z[12] == pytest.approx(peak)
    assert np.count_nonzero(z > 0.995 * peak) < 20


def test_a_heightfield_goes_to_a_mesh_and_back_by_either_way():
    land = Heightfield(np.float32(np.add.outer(np.arange(5), 2 * np.arange(9))), (1.0, 1.0))
    mesh = land.to_mesh()
    assert_valid(mesh)
    assert (
        np.array_equal(Heightfield.of_grid(mesh).heights, land.heights)
        and Heightfield.of_grid(shapes.cube()) is None
    )
    np.testing.assert_allclose(
        Heightfield.seen_from_above(mesh, 17).heights, land.resampled(9, 17).heights, atol=1e-4
    )
    np.testing.assert_allclose(
        mesh.attributes["UVMap"].values, mesh.positions[mesh.corner_verts, :2] / (8, 4) + 0.5
    )


def test_voids_take_the_slope_round_them():
    ramp = np.float32(np.add.outer(np.arange(61), np.arange(50)))
    voids = np.zeros(ramp.shape, bool)
    voids[20:40, 10:33] = True
    found = fill_voids(np.where(voids, np.float32(-32768), ramp), voids)
    assert np.array_equal(found[~voids], ramp[~voids]) and np.abs(found - ramp).max() < 3


@pytest.mark.parametrize("shading", ["flat", "marked", "custom", "split"])
def test_erosion_keeps_a_box_s_edges_sharp(shading):
    box = subdivide(shapes.cube(), 8)
    custom = average_normals(box)
    box = {
        "flat": box.with_attributes(
            {SHARP_FACE: Attribute("FACE", "BOOLEAN", np.ones(box.count("FACE"), bool))}
        ),
        "marked": custom.with_attributes({NORMALS: None}),
        "custom": custom,
        "split": shapes.soup(box),
    }[shading]
    shape = MeshGeometry(worn := finish(refine_job(box, ErosionSettings(), 1e9)), worn.positions)
    agreement = (shading_normals(shape) * shape.flat_normals).sum(axis=1)
    assert np.abs(worn.positions).max(axis=1).std() > 0 and np.quantile(agreement, 0.02) > 0.95


def test_eroded_ground_is_shaded_smooth():
    ground = grow_terrain(TerrainSettings(levels=4, erosion=0)).to_mesh()
    flat = Attribute("FACE", "BOOLEAN", np.ones(ground.count("FACE"), bool))
    worn = finish(refine_job(ground.with_attributes({SHARP_FACE: flat}), ErosionSettings(), 1e9))
    assert SHARP_FACE not in worn.attributes
