"""Scatter's promises, checked by brute force."""

import numpy as np
import pytest

from facetry.core import InputError
from facetry.core.formats.placements import AXES, in_axes
from facetry.core.mesh import Attribute, subdivide
from facetry.core.mesh.primitives import icosahedron
from facetry.core.scatter import Surface, scatter, scatter_preset, variants_of
from facetry.core.scatter.spacing import first_come
from facetry.core.space import Camera
from facetry.core.space.viewpoint import Viewpoint
from facetry.core.terrain import Heightfield

SIZES = np.array([(0.3, 1.0), (0.9, 2.0)])


def ground(height=lambda x, y: 0 * x, side=41, mask="", **masks):
    """A square from -50 to 50."""
    x, y = np.meshgrid(*[np.linspace(-50, 50, side, dtype=np.float32)] * 2)
    mesh = Heightfield(np.float32(height(x, y)), (100 / (side - 1),) * 2).to_mesh()
    x, y = mesh.positions[:, :2].T
    layers = {name: Attribute("POINT", "FLOAT", np.float32(at(x, y))) for name, at in masks.items()}
    return Surface.of(mesh.with_attributes(layers), mask)


def placed(surface=None, *others, **changes):
    return scatter(surface or ground(), SIZES, scatter_preset("CUSTOM", **changes), *others)


def gaps(a, b):
    return np.linalg.norm(a.position[:, None] - b.position, axis=2) - a.footprint[:, None] - b.footprint


def turned(rotations, vector):
    w, axis = rotations[:, :1], rotations[:, 1:]
    return vector + 2 * np.cross(axis, np.cross(axis, vector) + w * vector)


@pytest.mark.parametrize("count", [1, 2, 777, 30_000])
@pytest.mark.parametrize("side", [2, 41])
def test_the_count_is_exact_even_where_they_cannot_fit(count, side):
    found = placed(ground(side=side), count=count)
    assert len(found) == len(np.unique(found.position, axis=0)) == count
    assert np.abs(found.position).max() <= 50.001


def test_a_density_counts_only_the_ground_that_is_allowed():
    assert len(placed(density=0.05)) == 500
    half = ground(mask="paint", paint=lambda x, y: (x + 50) / 100)
    assert len(found := placed(half, density=0.05, clumping=0.0)) == 250
    assert found.position[:, 0].mean() == pytest.approx(50 / 3, abs=3)


@pytest.mark.parametrize("axes", [2, 3])
def test_rounds_keep_what_one_dart_at_a_time_would(axes):
    random = np.random.default_rng(0)
    points, radii, times = (
        random.random((400, axes)),
        random.choice([0.01, 0.03, 0.1], 400),
        random.random(400),
    )
    kept = []
    for dart in np.argsort(times):
        if (np.linalg.norm(points[kept] - points[dart], axis=1) >= radii[kept] + radii[dart]).all():
            kept.append(dart)
    assert np.flatnonzero(first_come(points, radii, times)).tolist() == sorted(kept)


def test_each_keeps_its_own_room_and_stays_off_an_earlier_scatter():
    first = placed(count=900)
    second = placed(None, [first], count=700, seed=1)
    assert (gaps(first, first) + 9 * np.eye(900)).min() > -1e-4 < gaps(first, second).min()
    assert np.allclose(first.footprint, first.scale * SIZES[first.variant, 0])
    assert 1 / 1.3 <= first.scale.min() < 0.85 and 1.15 < first.scale.max() <= 1.3


def test_asking_for_more_moves_none():
    fewer, more = placed(count=1000), placed(count=1050)
    assert set(map(tuple, fewer.position)) < set(map(tuple, more.position))


def test_in_a_crowd_asking_for_more_moves_few():
    fewer, more = placed(count=5000), placed(count=5100)
    assert np.isin(fewer.id, more.id).mean() > 0.97


def test_a_road_takes_only_what_stood_on_it_and_higher_land_only_lifts_them():
    before = placed(count=800, clumping=0.0)
    after = placed(ground(lambda x, y: 0.3 * x + 9, road=lambda x, y: abs(y) < 1), count=800, clumping=0.0)
    assert np.abs(after.position[:, 1]).min() >= 2.5
    assert np.allclose(after.position[:, 2], 0.3 * after.position[:, 0] + 9, atol=1e-4)
    assert np.isin(before.id[np.abs(before.position[:, 1]) > 5], after.id).mean() > 0.99


def test_clumping_gathers_them():
    def unevenness(clumping):
        counts = np.histogram2d(*placed(count=600, clumping=clumping).position[:, :2].T, bins=14)[0]
        return counts.var() / counts.mean()

    assert unevenness(0.0) < 0.9 and unevenness(1.0) > 1.4


@pytest.mark.parametrize(
    ("rules", "lowest", "highest"),
    [
        ({}, -50, 22.5),
        ({"min_slope": np.radians(20), "max_slope": np.radians(30)}, -22.5, -2.5),
        ({"height_range": (0.0, 0.25)}, -50, 0),
        ({"moisture_range": (0.3, 0.5)}, -22.5, 2.5),
    ],
)
def test_rules(rules, lowest, highest):
    """The slope is (x + 50) / 80."""
    slope = ground(lambda x, y: (x + 50) ** 2 / 160, moisture=lambda x, y: (x + 50) / 100)
    x = placed(slope, count=500, clumping=0.0, **rules).position[:, 0]
    assert lowest <= x.min() < lowest + 5 and highest - 6 < x.max() <= highest


def test_nothing_stands_in_water_and_rules_that_allow_nothing_say_so():
    assert placed(ground(water=lambda x, y: x < 0), count=300).position[:, 0].min() >= 0
    with pytest.raises(InputError, match="allow no ground"):
        placed(ground(water=lambda x, y: x < 99))


def test_they_stand_upright_on_a_slope_and_outwards_on_a_ball():
    up = np.array([0, 0, 1.0])
    leaning = turned(placed(ground(lambda x, y: x / 2), count=200, lean=0.1).rotation, up)
    assert 0.08 < np.arccos(leaning[:, 2].clip(max=1)).max() <= 0.1001
    square = turned(placed(ground(lambda x, y: x / 2), count=9, lean=0.0, align=1.0).rotation, up)
    assert np.allclose(square, np.array([-1, 0, 2]) / 5**0.5, atol=1e-5)
    on_a_ball = placed(Surface.of(subdivide(icosahedron(20), 3)), count=300, lean=0.0)
    outwards = on_a_ball.position / np.linalg.norm(on_a_ball.position, axis=1, keepdims=True)
    assert (turned(on_a_ball.rotation, up) * outwards).sum(axis=1).min() > 0.78 and outwards[
        :, 2
    ].min() < -0.9


def test_a_camera_keeps_them_in_view_and_thins_them_evenly_over_its_picture():
    camera = Camera.looking_at((0, -50, 1), (0, 0, 0))
    settings = scatter_preset("CUSTOM", count=3000, clumping=0.0, scale=0.01)
    x, y, _ = scatter(ground(side=2), SIZES, settings, (), Viewpoint([camera], True, 2.0)).position.T
    assert (np.abs(x) < 0.43 * (y + 50) + 0.1).all()
    counts = np.histogram(np.hypot(x, y + 50), [4, 8, 16, 32, 64])[0]
    assert counts.max() < 1.2 * counts.min()


@pytest.mark.parametrize("axes", AXES)
def test_an_engine_s_rotation_turns_its_copy_of_a_model_as_ours_turns_ours(axes):
    found, point = placed(count=20, lean=1.0), np.array([0.3, -0.5, 0.8])
    positions, rotations = in_axes(found.position, found.rotation, axes)
    theirs = positions + turned(np.roll(rotations, 1, axis=1), AXES[axes] @ point)
    assert np.allclose(theirs, (found.position + turned(found.rotation, point)) @ AXES[axes].T, atol=1e-2)


@pytest.mark.parametrize(
    ("preset", "lowest", "highest"),
    [("CONIFERS", 10, 26), ("BROADLEAF", 9, 23), ("BUSHES", 0.8, 3.5), ("ROCKS", 0.2, 1)],
)
def test_presets_have_their_real_size_and_reach_into_the_ground(preset, lowest, highest):
    assert len(variants_of(preset)) >= 4
    for mesh in variants_of(preset).values():
        assert mesh.positions[:, 2].min() < -0.05 and lowest < mesh.positions[:, 2].max() < highest
