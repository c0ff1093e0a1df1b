import numpy as np
import pytest

from facetry.core.mesh import triangulate
from facetry.core.space.triangles import Triangles
from facetry.core.space.winding import axis_crossings, winding_numbers
from support import shapes

HEADINGS = np.vstack([np.eye(3), -np.eye(3)])


def triangles_of(*meshes):
    mesh = triangulate(shapes.joined(*meshes))
    return Triangles(mesh.positions, mesh.corner_verts.reshape(-1, 3))


@pytest.mark.parametrize(("x", "number"), [(-2, 0), (-0.8, 1), (-0.3, 0), (0.7, 2), (1.5, 1), (2.6, 0)])
def test_solids_add_one_and_cavities_take_one_whichever_way_the_ray_goes(x, number):
    cavity = shapes.flipped(shapes.cube(0.3, at=(-0.25, 0, 0)))
    triangles = triangles_of(shapes.cube(), shapes.cube(0.9, at=(1.3, 0, 0)), cavity)
    assert winding_numbers(triangles, np.tile((x, 0.11, 0.23), (6, 1)), HEADINGS).tolist() == [number] * 6


def test_a_ray_can_start_behind_its_origin():
    cube, origin, heading = triangles_of(shapes.cube()), np.array([(0.1, 0.2, 0.5)]), np.array([(0.3, 0, -1)])
    for behind, expected in (0, [(1.5, 1)]), (0.6, [(-0.5, -1), (1.5, 1)]):
        found = axis_crossings(cube, origin, heading, behind)
        np.testing.assert_allclose(sorted(zip(found.distances, found.signs, strict=True)), expected)


@pytest.mark.parametrize("seed", range(3))
def test_the_count_is_the_solid_angle(seed):
    """The angle is by the formula of Van Oosterom and Strackee, on shells that pass through themselves."""
    random = np.random.default_rng(seed)
    triangles = triangles_of(
        *(shapes.jittered(each, seed, 0.3) for each in (shapes.icosphere(), shapes.torus()))
    )
    points = random.normal(0, 0.6, (300, 3))
    rays = triangles.points[triangles.verts.T][:, None] - points[:, None]
    a, b, c = rays / np.linalg.norm(rays, axis=-1, keepdims=True)
    angles = np.arctan2((a * np.cross(b, c)).sum(-1), 1 + (a * b + b * c + c * a).sum(-1))
    expected = np.rint(angles.sum(axis=1) / (2 * np.pi))
    assert len(set(expected)) > 2
    np.testing.assert_array_equal(winding_numbers(triangles, points, random.normal(size=(300, 3))), expected)
