import numpy as np
import pytest

from facetry.core import InputError
from facetry.core.mesh import Attribute, Mesh, NormalSettings, average_normals, subdivide
from facetry.core.scene import Model, Scenery, View, rasterise
from facetry.core.shading import (
    BakeSettings,
    Light,
    Paint,
    RenderSettings,
    Surroundings,
    bake_lighting,
    render,
)
from facetry.core.shading.casters import Casters
from facetry.core.shading.cube_map import pixel_points
from facetry.core.shading.expressions import attribute
from facetry.core.shading.occluders import Occluders
from facetry.core.shading.sky import survey
from facetry.core.space import Camera
from facetry.core.space.segments import intersect_segments
from facetry.core.vectors import unit
from support.sights import CUBE, SQUARE, boxes, jumble, placed

SOLID = Paint()
FLAT_CUBE = CUBE.with_attributes({"sharp_face": Attribute("FACE", "BOOLEAN", np.ones(6, bool))})


def soup(scenery):
    return np.stack(scenery.triangles.corners())


def baked(mesh, lights=(), world=(0, 0, 0), others=None, eye=None, paint=SOLID, **settings):
    around = Surroundings(lights, world, eye=eye, others=Casters(others or Scenery([]), [paint]))
    result = bake_lighting(mesh, around, BakeSettings(**{"least_squares": False, "bounces": 0, **settings}))
    return result, result.attributes["Col"].values[:, 0]


def point(at, power=10.0, **details):
    return Light("POINT", (power,) * 3, placed(at), **details)


@pytest.mark.parametrize("seed", range(6))
def test_shadow_rays_agree_with_segments_wherever_the_lamp_is(seed):
    scenery, random = jumble(seed)[0], np.random.default_rng(100 + seed)
    points, lamp = (
        random.normal(size=(3000, 3)).astype(np.float32),
        random.normal(size=3) * (0.5 if seed % 2 else 9),
    )
    occluders = Occluders(soup(scenery), np.zeros(3))
    expected = np.isin(
        np.arange(3000), intersect_segments(scenery.triangles, points, 0 * points + lamp).segments
    )
    assert expected.mean() > 0.05 and (occluders.blocked(points.T, lamp) != expected).sum() == 0
    way = lamp / np.linalg.norm(lamp)
    found = np.concatenate([hit[beyond > 0] for hit, beyond, *_ in occluders.hits_along(points.T, way)])
    assert (
        len(set(found) ^ set(intersect_segments(scenery.triangles, points, points + 99 * way).segments)) == 0
    )


def test_gouraud_blends_down_a_scan_line_as_by_hand():
    corners = [(20.5, 10.5, 0), (0.5, 250.5, 0), (250.5, 250.5, 0)]
    projection = np.diag([2 / 256, 2 / 256, 0, 1])
    camera = Camera(placed((-128, -128, -5)), projection, 256, 256).clipped(1, 9)
    ((pixels, _, weights),) = rasterise(
        View(Scenery([Model.of(Mesh.from_faces(corners, [[0, 1, 2]]))]), camera)
    ).covered()
    order = Model.of(Mesh.from_faces(corners, [[0, 1, 2]])).corners[0]
    line = weights[pixels // 256 == 75] @ np.array([1.0, 0, 0.67])[order]
    assert (line[0], line[-1]) == pytest.approx((0.7292, 0.9106), abs=0.003)


def test_gouraud_misses_a_highlight_inside_a_quad_and_phong_finds_it():
    scenery, camera = (
        Scenery([Model.of(SQUARE)]),
        Camera.looking_at((0, 0, 3), (0, 0, 0), field_of_view=0.6, width=33, height=33),
    )
    picture = render(
        scenery,
        camera,
        [point((0, 0, 1), 3)],
        settings=RenderSettings(shading="COMPARE", specular=1, shininess=200),
    )
    flat, gouraud, phong = np.split(picture[..., 0], 3, axis=1)
    assert gouraud.max() < 0.02 and phong[16, 16] == 1 and phong[0, 0] < 0.03 and np.ptp(flat) == 0


def test_a_shadow_is_hard_from_a_point_and_soft_from_a_ball():
    floor, roof = subdivide(SQUARE, 40), Scenery([Model.of(SQUARE, placed((5, 0, 1), 5))])
    for radius, is_soft in (0, False), (0.5, True):
        _, shadow = baked(
            floor, [point((0.01, 0, 2), radius=radius)], others=roof, term="SHADOW", domain="POINT"
        )
        x = floor.positions[:, 0]
        assert (shadow[x < -0.6] > 0.999).all() and (shadow[x > 0.6] == 0).all()
        assert (0.3 < shadow[np.abs(x) < 0.01].mean() < 0.7) == is_soft


def test_occlusion_is_one_in_the_open_and_a_half_beside_a_wall():
    assert baked(FLAT_CUBE, term="OCCLUSION")[1].min() == 1
    wall = boxes(placed((501, 0, 0), 500))
    mesh, values = baked(SQUARE, others=wall, term="OCCLUSION")
    np.testing.assert_allclose(values, 0.5, atol=0.03)
    _, near = baked(SQUARE, others=wall, term="OCCLUSION", occlusion_distance=1.0)
    np.testing.assert_allclose(near, np.where(mesh.positions[:, 0] > 0, 0.5, 1), atol=0.03)


@pytest.mark.parametrize("paint", [Paint(), Paint(transparency=attribute("missing")[0])])
def test_least_squares_cures_a_buried_vertex(paint):
    rock, sun = {"others": boxes(placed((1, 1, 0), 0.3)), "paint": paint}, [Light("SUN", (np.pi / 2,) * 3)]
    assert baked(SQUARE, sun, **rock)[1].tolist() == pytest.approx([0.5, 0.5, 0, 0.5], abs=1e-6)
    np.testing.assert_allclose(baked(SQUARE, sun, **rock, least_squares=True)[1], 0.5, atol=0.02)


def test_a_ray_through_the_diagonal_of_a_pane_is_dimmed_once():
    panes = Scenery([Model.of(SQUARE, [placed((0, 0, height), 2) for height in (1, 2)])])
    sun, half = [Light("SUN", (np.pi,) * 3)], Paint(transparency=(0.5,))
    np.testing.assert_allclose(
        baked(subdivide(SQUARE, 32), sun, others=panes, paint=half)[1], 0.25, rtol=1e-5
    )


def test_a_sky_is_split_into_its_sun_and_a_dome_without_losing_light():
    way, radius = np.array([0.6, 0, 0.8]), 0.005

    def panorama(squares, side):
        directions = unit(pixel_points(squares, side).reshape(-1, 3)).reshape(-1, side, side, 3)
        is_sun = np.linalg.norm(directions - way, axis=3, keepdims=True) < radius
        return is_sun * 3 / (np.pi * radius**2) + (directions[..., 2:] > 0) * np.array([0.1, 0.2, 0.4])

    (sun,) = (sky := survey(panorama)).suns
    assert (*sun.power, sun.radius) == pytest.approx(
        (3, 3, 3, radius), rel=0.03
    ) and sun.back @ way > 0.999999
    normals = np.array([(0, 0, 1), (0, 1, 0), (0, 0, -1)])
    np.testing.assert_allclose(sky.open_light(normals)[:, 2], (0.4, 0.2, 0), atol=0.005)


def test_domains_channels_and_clamping():
    sun = [Light("SUN", (2 * np.pi,) * 3)]
    assert sorted(baked(FLAT_CUBE, sun, clamp=False)[1]) == pytest.approx([0] * 20 + [2] * 4)
    assert baked(FLAT_CUBE, sun, precision="BYTE", clamp=False)[1].max() == 1
    assert sorted(baked(FLAT_CUBE, sun, domain="POINT")[1]) == pytest.approx([0] * 4 + [2 / 3] * 4)
    assert np.ptp(baked(FLAT_CUBE, [point((0, 1, 3))], domain="FACE")[1].reshape(6, 4), axis=1).max() == 0
    first, _ = baked(FLAT_CUBE, sun, channel="GREEN")
    colours = (
        baked(first, term="OCCLUSION", others=boxes(placed((0, 0, 3))), channel="ALPHA")[0]
        .attributes["Col"]
        .values
    )
    assert (
        (colours[:, 0] == 1).all() and colours[:, 1].sum() == pytest.approx(4) and colours[:, 3].min() < 0.9
    )


def test_no_light_is_a_message():
    with pytest.raises(InputError, match="no light"):
        baked(SQUARE)


@pytest.mark.parametrize(
    ("weighting", "way"), [("ANGLE", (1, 1, 1)), ("EVEN", (1, 1, 1)), ("AREA", (1, 3, 3))]
)
def test_normals_are_averaged_across_split_seams(weighting, way):
    split = Mesh.from_faces(CUBE.positions[CUBE.corner_verts] * (3, 1, 1), np.arange(24).reshape(6, 4))
    normals = average_normals(split, NormalSettings(weighting=weighting, crease_angle=2)).custom_normals()
    np.testing.assert_allclose(normals, np.sign(split.positions) * way / np.linalg.norm(way), atol=1e-6)
    assert np.abs(average_normals(split).custom_normals()).max(axis=1).min() == 1
