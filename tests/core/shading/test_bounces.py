import tracemalloc

import numpy as np
import pytest

from facetry.core.errors import LimitError
from facetry.core.mesh import Attribute, Mesh, subdivide
from facetry.core.scene import Model, Scenery
from facetry.core.shading import BakeSettings, Light, Paint, Surroundings, bake_lighting
from facetry.core.shading.casters import Casters, check_casters
from facetry.core.space.barycentric import edge_functions
from facetry.core.space.binning import candidate_pairs
from support.sights import CUBE, SQUARE, placed

FLAT = {"sharp_face": Attribute("FACE", "BOOLEAN", np.ones(6, bool))}
ROOM = Mesh.from_faces(CUBE.positions, CUBE.corner_verts.reshape(6, 4)[:, ::-1]).with_attributes(FLAT)


def baked(mesh, around, **settings):
    return bake_lighting(mesh, around, BakeSettings(**settings)).attributes["Col"].values[:, :3]


@pytest.mark.parametrize(("bounces", "least_squares"), [(1, True), (4, False), (30, True)])
def test_a_furnace_adds_up_as_a_geometric_series(bounces, least_squares):
    albedo = np.array([0.8, 0.5, 0])
    around = Surroundings(
        shadow_paints=[Paint(tuple(albedo), emission=(0.1,) * 3)], shadow_paint_key="furnace"
    )
    expected = 0.1 * (1 - albedo ** (bounces + 1)) / (1 - albedo)
    found = baked(ROOM, around, bounces=bounces, least_squares=least_squares)
    np.testing.assert_allclose(found, np.broadcast_to(expected, found.shape), rtol=0.02)


def test_no_light_leaks_into_a_box_that_stands_on_sunlit_ground():
    ground = Model.of(SQUARE, placed((0, 0, -0.9), 4))
    others = Casters(Scenery([ground, Model.of(CUBE)]))
    around = Surroundings([Light("SUN", (9, 9, 9))], (1, 1, 1), placed((0, 0, -0.5), 0.9), others)
    assert baked(subdivide(SQUARE, 4), around).max() < 0.002


def test_occlusion_finds_a_distance_in_an_interior_unless_it_is_told_not_to():
    room = subdivide(ROOM, 4)
    found = baked(room, Surroundings(), term="OCCLUSION")
    assert found.max() > 0.9 and 0.1 < found.min() < 0.6
    assert not baked(room, Surroundings(), term="OCCLUSION", auto_distance=False).any()


def test_a_forest_is_not_copied():
    tree, places = subdivide(CUBE, 16), np.random.default_rng(0).uniform(-400, 400, (3000, 2))
    trees = Model.of(tree, [placed((x, y, 3)) for x, y in (*places, (0, 0))])
    around = Surroundings([Light("SUN", (np.pi,) * 3)], others=Casters(Scenery([trees])))
    tracemalloc.start()
    found = baked(subdivide(SQUARE, 2), around, samples=8, bounces=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.max() < 0.1 and peak < 4 * len(trees.corners) * len(trees.matrices)


def test_casters_past_the_limit_are_refused():
    models = [Model.of(subdivide(CUBE, 16))] * 10
    check_casters(models, 1e8)
    with pytest.raises(LimitError, match=r"30,720 triangles.*raise Size Limit"):
        check_casters(models, 1e6)


def test_slivers_meet_all_their_points_and_few_others():
    points = np.random.default_rng(0).uniform(-1, 1, (2, 4000)).astype(np.float32)
    turns = np.linspace(0, 2 * np.pi, 301)
    x, y = (np.float32([0 * turns[1:], along[:-1], along[1:]]) for along in (np.cos(turns), np.sin(turns)))

    def hits(triangles):
        found = candidate_pairs(
            *points, x.min(axis=0), x.max(axis=0), y.min(axis=0), y.max(axis=0), triangles
        )
        fans, chosen = np.concatenate(list(found), axis=1)
        areas = edge_functions(x[:, fans] - points[0, chosen], y[:, fans] - points[1, chosen])
        return sorted(chosen[areas.min(axis=0) >= 0].tolist()), len(chosen)

    (expected, many), (found, few) = hits(None), hits((x, y))
    assert found == expected and len(found) > 3000 and few < many / 3
