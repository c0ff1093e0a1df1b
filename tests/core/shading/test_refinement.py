"""A refined bake, blended across its faces as a game would show it, against shadows worked out by hand."""

import numpy as np
import pytest

from facetry.core.mesh import Attribute, Mesh, subdivide
from facetry.core.mesh.normals import MeshGeometry
from facetry.core.mesh.seams import weld
from facetry.core.mesh.triangulation import loop_triangles
from facetry.core.scene import Model, Scenery
from facetry.core.shading import BakeSettings, Light, Paint, Surroundings, bake_lighting
from facetry.core.shading.casters import Casters
from facetry.core.space.barycentric import spread_weights
from support.sights import CUBE, SQUARE, boxes, placed

SUN = Light("SUN", (0.8 * np.pi,) * 3)
TURN = np.array([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]])


def refined(mesh, lights, others=None, world=(0, 0, 0), matrix=None, **settings):
    casters = Casters(others or Scenery([]), [Paint()])
    around = Surroundings(lights, world, matrix=placed() if matrix is None else matrix, others=casters)
    return bake_lighting(mesh, around, BakeSettings(**{"refine": True, "bounces": 0, **settings}))


def blended(mesh):
    """Points all over each triangle, the light that is shown there, and the area that each stands for."""
    corners, weights = loop_triangles(mesh), spread_weights(200)
    a, b, c = (points := mesh.positions[mesh.corner_verts[corners]]).transpose(1, 0, 2)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2 / len(weights)
    light = mesh.attributes["Col"].values[corners, 0] @ weights.T
    return (weights @ points).reshape(-1, 3), light.ravel(), areas.repeat(len(weights))


def error(mesh, expected):
    """The root mean square over the surface."""
    points, light, areas = blended(mesh)
    return np.sqrt(np.average((light - expected(points)) ** 2, weights=areas))


@pytest.mark.parametrize("least_squares", [True, False])
@pytest.mark.parametrize("scale, at", [(1, 0), (0.01, 0), (100, 2000), ((-1, 1, 1), 0)])
def test_a_slanted_shadow_is_sharp_for_a_few_faces(scale, at, least_squares):
    matrix = placed((at, at, 0), scale)
    box = boxes(matrix @ placed((0, 0, 1), 0.4, TURN))
    mesh = refined(SQUARE, [SUN], box, matrix=matrix, least_squares=least_squares)
    points, light, _ = blended(mesh)
    outside = np.abs(points @ TURN)[:, :2].max(axis=1) - 0.4
    assert mesh.count("FACE") < 50
    np.testing.assert_allclose(light[outside > 0.002], 0.8, atol=0.02)
    np.testing.assert_allclose(light[outside < -0.002], 0, atol=0.02)


def test_a_patch_of_sun_is_found_however_far_it_is_from_any_vertex_or_sample():
    slabs = (
        placed((0.3 + 2.005 * x, 0.1 + 2.005 * y, 1), (2, 2, 0.01)) for x, y in (*np.eye(2), *-np.eye(2))
    )
    points, light, areas = blended(refined(SQUARE, [SUN], boxes(*slabs)))
    assert light @ (areas * (light > 1e-3)) == pytest.approx(0.8 * 0.01**2, rel=0.1)
    assert np.abs(points[light > 0.05] - (0.3, 0.1, 0)).max() < 0.007


def test_a_lamp_among_its_shadows_cuts_them_all_the_way_round():
    turns = np.arange(12) * np.pi / 6
    rim = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    shade = Mesh.from_faces(0.08 * rim + (0, 0, 0.27), [range(12)])
    lamp = Light("POINT", (1,) * 3, placed((0, 0, 0.3)))
    mesh = refined(SQUARE, [lamp], Scenery([Model.of(shade)]), term="SHADOW")
    points, light, _ = blended(mesh)
    sides = (rim + np.roll(rim, 1, axis=0)) / 2 / np.cos(np.pi / 12)
    outside = (points @ sides.T).max(axis=1) - 0.8 * np.cos(np.pi / 12)
    assert (
        mesh.count("FACE") < 150
        and light[outside > 0.01].min() > 0.97
        and light[outside < -0.01].max() < 0.03
    )


def test_a_wide_suns_shadow_is_as_soft_as_its_disc_makes_it():
    def expected(points):
        across = np.clip(points[:, 0] / (2 * np.tan(0.1)), -1, 1)
        return 0.8 * (np.arccos(across) - across * np.sqrt(1 - across**2)) / np.pi

    sun = Light("SUN", SUN.power, radius=0.1)
    assert error(refined(SQUARE, [sun], boxes(placed((5, 0, 2), (5, 5, 1e-3))), samples=96), expected) < 0.02


def test_light_too_bright_to_show_leaves_no_dark_ring():
    lamp = Light("POINT", (30,) * 3, placed((0.2, 0.1, 0.05)))

    def expected(points):
        return np.minimum(30 / (4 * np.pi**2) * 0.05 / np.linalg.norm(points - lamp.position, axis=1) ** 3, 1)

    assert error(refined(SQUARE, [lamp]), expected) < 0.015


def test_the_floor_stays_lit_up_to_a_wall_that_shuts_out_the_sky():
    points, light, _ = blended(refined(SQUARE, [], boxes(placed((50.3, 0, 0), 50)), (1, 1, 1)))
    np.testing.assert_allclose(light[points[:, 0] < 0.29], 0.5, atol=0.03)


def test_no_sun_seeps_under_a_wall_that_is_part_of_the_same_mesh():
    wall = CUBE.positions * (0.02, 2, 0.5) + (0.3, 0, 0.4)
    faces = np.vstack([CUBE.corner_verts.reshape(-1, 4), 8 + SQUARE.corner_verts])
    mesh = Mesh.from_faces(np.vstack([wall, SQUARE.positions]), faces)
    mesh = mesh.with_attributes({"sharp_face": Attribute("FACE", "BOOLEAN", np.ones(7, bool))})
    sun = Light("SUN", SUN.power, placed(turn=np.array([[0.8, 0, 0.6], [0, 1, 0], [-0.6, 0, 0.8]])))
    points, light, _ = blended(refined(mesh, [sun]))
    x, light = points[points[:, 2] == 0, 0], light[points[:, 2] == 0]
    assert light[(x > -0.38) & (x < 0.275)].max() < 0.02 and light[x > 0.325].min() > 0.62


@pytest.mark.parametrize("budget", [0, 1, 10, 100])
def test_the_budget_holds_and_a_solid_with_split_seams_stays_closed(budget):
    cube = Mesh.from_faces(CUBE.positions[CUBE.corner_verts], np.arange(24).reshape(6, 4))
    cube = cube.with_attributes({"UV": Attribute("CORNER", "FLOAT2", cube.positions[:, :2].copy())})
    others = boxes(*(placed((x, 1, 2), 0.15, TURN) for x in np.linspace(-1, 1, 5)))
    mesh = refined(cube, [SUN], others, face_budget=budget)
    assert 6 + budget // 2 <= mesh.count("FACE") <= 6 + budget
    assert (weld(mesh, 0).edge_face_counts == 2).all()
    assert MeshGeometry(mesh, mesh.positions).areas.sum() == pytest.approx(24)
    np.testing.assert_allclose(mesh.attributes["UV"].values, mesh.positions[mesh.corner_verts, :2], atol=1e-6)


def test_even_light_adds_nothing():
    assert refined(subdivide(SQUARE, 4), [SUN], world=(0.1, 0.1, 0.1)).count("FACE") == 16
