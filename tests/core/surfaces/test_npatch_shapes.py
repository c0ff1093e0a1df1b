"""Shapes that plain N-patches spoil, beside their round look-alikes."""

from dataclasses import replace

import numpy as np
import pytest

from facetry.core.mesh import Mesh, triangulate
from facetry.core.surfaces import NPatchSettings, npatch
from support import shapes
from support.checks import distance_to, radii, volume


def smooth(mesh):
    return npatch(mesh, NPatchSettings(segments=4))


def growth(mesh):
    return volume(smooth(mesh)) / volume(mesh)


def reshaped(mesh, positions):
    return replace(mesh, positions=np.float32(positions))


def prism(section, depth=4):
    count = len(section)
    walls = [[n, n + count, (n + 1) % count + count, (n + 1) % count] for n in range(count)]
    points = [(x, y, z) for y in (0, depth) for x, z in section]
    return Mesh.from_faces(points, [*walls, range(count), range(2 * count - 1, count - 1, -1)])


@pytest.mark.parametrize("prepare", [lambda mesh: mesh, triangulate])
@pytest.mark.parametrize("radius", [0.03, 0.002])
@pytest.mark.parametrize(("sides", "flatness"), [(3, 1), (6, 1), (4, 1 / 8)])
def test_a_crooked_twig_gains_no_more_than_a_straight_one(sides, flatness, radius, prepare):
    straight = shapes.lathe([(radius, z) for z in range(5)], sides)
    straight = reshaped(straight, straight.positions * [flatness, 1, 1])
    crooks = np.repeat([(0, 0, 0), (0.2, 0.1, 0), (0, -0.1, 0), (0.1, 0.2, 0), (0.5, 0.2, 0)], sides, axis=0)
    circle = 2 * np.pi / (sides * np.sin(2 * np.pi / sides))
    assert 1 < growth(prepare(reshaped(straight, straight.positions + crooks))) < min(1.05 * circle, 1.7)


@pytest.mark.parametrize("radius", [0.03, 0.005])
def test_a_wire_hoop_becomes_round_and_keeps_its_gauge(radius):
    hoop = shapes.torus(radius, 12, 6)
    turned = hoop.positions[:, [1, 2, 0]]
    result = smooth(replace(hoop, shape_keys={"turned": turned}))
    gauge = np.hypot(radii(result.positions[:, :2]) - 1, result.positions[:, 2]) / radius
    assert gauge.min() > 0.85 and gauge.max() < 1.15
    np.testing.assert_allclose(result.shape_keys["turned"], result.positions[:, [1, 2, 0]], atol=1e-5)


@pytest.mark.parametrize("prepare", [lambda mesh: mesh, triangulate])
@pytest.mark.parametrize("degrees", [15, 30, 45, 60])
def test_a_shaft_does_not_dip_between_cones(degrees, prepare):
    x, z = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    spool = shapes.lathe([(0.5 + x, -1.3 - z), (0.5, -1.3), (0.5, 1.3), (0.5 + x, 1.3 + z)])
    points = smooth(prepare(spool)).positions
    assert radii(points[np.abs(points[:, 2]) < 1, :2]).min() > 0.485


def test_a_waist_of_even_steps_is_still_rounded():
    turns = np.radians(np.arange(-60, 61, 30))
    points = smooth(shapes.lathe(np.stack([2 - np.cos(turns), np.sin(turns)], axis=1), 12)).positions
    waist = points[np.abs(points[:, 2]) < 0.49]
    assert np.abs(np.hypot(2 - radii(waist[:, :2]), waist[:, 2]) - 1).max() < 0.01  # Its steps are 0.034 off.


def test_a_shell_keeps_its_volume_where_its_sides_would_sink():
    turns = np.arange(8) * np.pi / 4
    star = prism(np.stack([np.cos(turns), np.sin(turns)], axis=1) * np.tile([[1], [0.55]], (4, 1)), 0.5)
    assert growth(shapes.flat(triangulate(shapes.jittered(star, 0, 0.004)))) > 0.995


def test_a_wide_bore_in_a_square_plate_is_still_rounded():
    plate = shapes.lathe([(0.9, 0), (1, 0), (1, 0.3), (0.9, 0.3)], 8, closed=True)
    points = plate.positions.copy()
    points[9:24:2, :2] *= 2**0.5
    bore = radii(smooth(shapes.flat(reshaped(plate, points))).positions[:, :2])
    assert bore.min() > 0.89  # Its flats are at 0.831.


@pytest.mark.parametrize(
    ("steep", "shallow", "upper"), [(60, 30, 1), (70, 25, 1), (60, 20, 1.3), (55, 15, 1)]
)
def test_a_barn_keeps_its_gambrel_roof(steep, shallow, upper):
    (a, b), (c, d) = np.cos(np.radians([steep, shallow])), np.sin(np.radians([steep, shallow]))
    side = [(a + upper * b, 0), (a + upper * b, 1.5), (upper * b, 1.5 + c)]
    barn = shapes.flat(prism([*side, (0, 1.5 + c + upper * d), *((-x, z) for x, z in side[::-1])]))
    assert distance_to(barn, smooth(barn).positions).max() < 1e-5


@pytest.mark.parametrize(("facets", "height"), [(4, 1), (5, 0.7), (6, 1.4)])
def test_a_vault_is_still_rounded(facets, height):
    turns = np.linspace(0, np.pi, facets + 1)
    assert growth(shapes.flat(prism(np.stack([np.cos(turns), height * np.sin(turns)], axis=1)))) > 1.03


def test_a_cut_stone_keeps_its_facets_and_a_squashed_ball_does_not():
    profile = [(0.35, -0.6), (0.5, -0.52), (0.75, -0.33), (0.85, -0.22), (1, 0), (0.9, 0.2), (0.65, 0.33)]
    stone = shapes.lathe(profile, 12)
    turns = np.radians(np.tile(np.add.outer([0, 90, 180, 270], [25, 42, 70]).ravel(), len(profile)))
    outline = np.stack([1.3 * np.cos(turns), np.sin(turns)], axis=1) * radii(stone.positions[:, :2])[:, None]
    assert growth(shapes.flat(reshaped(stone, np.hstack([outline, stone.positions[:, 2:]])))) < 1.002
    turns = np.linspace(0, np.pi, 7)[1:-1]
    ball = shapes.lathe(np.stack([np.sin(turns), -np.cos(turns)], axis=1), 12)
    assert growth(shapes.flat(reshaped(ball, ball.positions * [1, 2, 0.5]))) > 1.1
