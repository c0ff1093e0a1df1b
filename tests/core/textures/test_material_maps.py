from dataclasses import replace

import numpy as np
import pytest

from facetry.core import InputError
from facetry.core.jobs import finish
from facetry.core.mesh import Attribute, Mesh
from facetry.core.scene import Model
from facetry.core.shading import Paint, Picture
from facetry.core.shading.expressions import apply, attribute, complement, texture
from facetry.core.space.mask_packing import pack_masks_job
from facetry.core.textures import MapSettings, Target, bake_maps
from facetry.core.textures.map_images import map_images
from facetry.core.textures.unwrapping import unwrap_tightly_job
from support import shapes

RED, GREEN, BLUE = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
PAINTS = [Paint(RED), Paint(GREEN), Paint(BLUE)]


def sheet(height=0.0, low=(0, 0), high=(1, 1), faces_up=True):
    places = np.float32([low, (high[0], low[1]), high, (low[0], high[1])])[:: 1 if faces_up else -1]
    mesh = Mesh.from_faces(np.insert(places, 2, height, axis=1), [range(4)])
    return mesh.with_attributes({"UVMap": Attribute("CORNER", "FLOAT2", places)})


def baked(low, *sources, paints=PAINTS, **settings):
    models = [Model.of(mesh, material=number) for number, mesh in enumerate(sources)]
    return bake_maps([Target(low, models)], paints, MapSettings(**{"size": 64, **settings}))


def at_faces(result, name, target=0):
    """A map's value in the middle of each quad."""
    values, uvs = result.maps[name], result.meshes[target].attributes["UVMap"].values
    column, row = (uvs.reshape(-1, 4, 2).mean(axis=1) * len(values)).astype(int).T
    return values[row, column]


def test_a_face_takes_its_own_side_of_a_thin_part_though_the_other_is_nearer():
    result = baked(sheet(-0.03), sheet(0), sheet(-0.025, faces_up=False))
    assert result.maps["colour"].tolist() == list(RED) and result.maps["normal"].tolist() == [0.5, 0.5, 1]


def test_a_part_that_has_a_simple_version_of_its_own_is_not_painted_on_its_neighbour():
    strap = {"low": (0.3, 0.3), "high": (0.7, 0.7)}
    result = baked(shapes.joined(sheet(0.01), sheet(0.09, **strap)), sheet(0), sheet(0.1, **strap), reach=0.2)
    assert at_faces(result, "colour").tolist() == [list(RED), list(GREEN)]


def test_a_part_that_has_none_is_painted_on_the_surface_beneath_it_with_a_true_outline():
    result = baked(sheet(), sheet(), sheet(0.1, (17 / 64, 21 / 64), (42 / 64, 39 / 64)))
    expected = np.zeros((64, 64))
    expected[21:39, 17:42] = 1
    assert np.array_equal(result.maps["colour"][..., 1], expected)


def test_a_decal_punches_no_hole_in_the_surface_beneath_it():
    alphas = Picture(np.float32([[[1, 1, 1], [0.3, 0.3, 0.3]]]), is_blocky=True)
    decal = Paint(
        GREEN, transparency=apply(lambda values: values[:, :1], texture(alphas, attribute("UVMap")[0])[0])
    )
    maps = baked(sheet(), sheet(), sheet(0.01), paints=[Paint(RED), decal]).maps
    assert maps["alpha"].tolist() == [1] and maps["transmission"].tolist() == [0]
    assert (maps["colour"][:, :32] == RED).all() and (maps["colour"][:, 32:] == GREEN).all()


@pytest.mark.parametrize(("size", "is_hull"), [(1.02, True), (1.3, False)])
def test_an_outline_stays_one_sided_and_casts_no_shade_as_a_room_does(size, is_hull):
    ball = shapes.icosphere(1)
    around = shapes.flipped(replace(ball, positions=ball.positions * np.float32(size)), *range(80))
    target = Target(ball, [Model.of(ball), Model.of(around, material=1)])
    result = bake_maps([target], [Paint(), Paint(culls_backs=True)], MapSettings(size=32))
    assert result.culls_backs == is_hull == (result.maps["occlusion"].min() > 0.9)


def test_a_ray_that_misses_takes_the_closest_colour():
    result = baked(sheet(), sheet(high=(0.3, 1)), sheet(low=(0.7, 0)))
    assert (result.maps["colour"][:, :32] == RED).all() and (result.maps["colour"][:, 32:] == GREEN).all()


def test_an_even_slope_still_gets_its_normal_map():
    slope = replace(
        wide := sheet(0, (-1, -1), (2, 2)),
        positions=wide.positions @ np.float32([[1, 0, 0.1], [0, 1, 0], [0, 0, 1]]),
    )
    normals = baked(sheet(), slope).maps["normal"]
    assert normals == pytest.approx(
        np.tile(np.array([-0.1, 0, 1]) / 1.01**0.5 / 2 + 0.5, (64, 64, 1)), abs=1e-4
    )


def test_a_source_that_is_elsewhere_is_refused():
    with pytest.raises(InputError, match="nowhere near"):
        baked(sheet(), sheet(5))


def test_a_fine_texture_is_averaged_in_linear_light():
    checks = np.indices((768, 768)).sum(axis=0) % 2
    paint = Paint((1.0,), Picture(np.dstack([checks] * 3).astype(np.float32), is_srgb=True), "UVMap")
    assert baked(sheet(), sheet(), paints=[paint], size=50).maps["colour"] == pytest.approx(
        [0.5] * 3, abs=1e-3
    )


def test_occlusion_beside_a_wall_is_the_form_factor():
    wall = Mesh.from_faces([(0, -50, 0), (0, 50, 0), (0, 50, 0.5), (0, -50, 0.5)], [range(4)])
    occlusion = baked(sheet(), sheet(), wall, occlusion_distance=100, reach=0.01).maps["occlusion"]
    x = (np.arange(64) + 0.5) / 64
    assert np.abs(occlusion[32, :, 0] - (1 + x / np.hypot(x, 0.5)) / 2).max() < 0.07


def test_only_parts_of_one_body_shade_each_other():
    def darkest(body):
        meshes = sheet(), sheet(0.05, faces_up=False)
        targets = [
            Target(mesh, [Model.of(mesh)], body=own) for mesh, own in zip(meshes, (None, body), strict=True)
        ]
        return bake_maps(targets, settings=MapSettings(size=32)).maps["occlusion"].min()

    assert darkest(None) < 0.2 and darkest("lid") == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_curvature_marks_ridges_and_grooves_across_seams(sign):
    cube = shapes.flat(shapes.cube() if sign > 0 else shapes.flipped(shapes.cube(), *range(6)))
    result = baked(cube, cube, size=192)
    assert at_faces(result, "curvature") == pytest.approx(0.5)
    bends = sign * (result.maps["curvature"] - 0.5)
    assert bends.min() > -0.01 and bends.max() > 0.1


@pytest.mark.parametrize(
    ("pane", "glass", "is_glazed"), [(0.4, True, True), (0.4, False, False), (2, True, False)]
)
def test_a_small_pane_becomes_glass_and_a_large_one_keeps_its_alpha(pane, glass, is_glazed):
    meshes, paints = (sheet(), sheet(1, high=(pane, pane))), [Paint(RED), Paint(BLUE, transparency=(0.75,))]
    targets = [Target(mesh, [Model.of(mesh, material=number)]) for number, mesh in enumerate(meshes)]
    result = bake_maps(targets, paints, MapSettings(size=64, glass=glass))
    images = map_images(result.maps)
    assert ("alpha" in images.constants, "Transmission" in images.pixels) == (is_glazed, is_glazed)
    assert at_faces(result, "transmission" if is_glazed else "alpha", 1) == pytest.approx(
        0.75 if is_glazed else 0.25, abs=0.01
    )
    assert not images.is_cut_out


def test_targets_of_any_scale_get_one_texel_density():
    cube, scales = shapes.cube(), [(1, 1, 1), (-3, 3, 3)]
    matrices = [np.diag([*scale, 1.0]) for scale in scales]
    result = bake_maps(
        [Target(cube, [Model.of(cube, m)], m) for m in matrices], settings=MapSettings(size=64)
    )
    small, large = (
        np.ptp(mesh.attributes["UVMap"].values.reshape(6, 4, 2), axis=1) for mesh in result.meshes
    )
    assert large == pytest.approx(3 * small, rel=1e-3) and result.maps["normal"].ndim == 1


def ramp(turns=3, steps=60):
    """Seen from above, it covers itself."""
    angles = np.repeat(np.linspace(0, 2 * np.pi * turns, steps), 2)
    points = np.stack([np.cos(angles), np.sin(angles)], axis=1) * np.tile([1, 2], steps)[:, None]
    faces = 2 * np.arange(steps - 1)[:, None] + [0, 1, 3, 2]
    return Mesh.from_faces(np.column_stack([points, angles / 20]), faces)


@pytest.mark.parametrize(
    ("mesh", "least"), [(shapes.icosphere(3), 0.5), (shapes.torus(0.4, 24, 12), 0.45), (ramp(), 0.3)]
)
def test_an_atlas_is_well_filled_and_no_two_faces_overlap(mesh, least):
    uvs = finish(unwrap_tightly_job(mesh, 0.004))
    faces = uvs.reshape(-1, mesh.uniform_size, 2)
    following = np.roll(faces, -1, axis=1)
    sides, ways = following - faces, faces.mean(axis=1)[:, None, None] - faces
    hits = (sides[..., 0] * ways[..., 1] > sides[..., 1] * ways[..., 0]).all(axis=2).sum(axis=1)
    areas = (faces[..., 0] * following[..., 1] - faces[..., 1] * following[..., 0]).sum(axis=1) / 2
    assert 0 <= uvs.min() < uvs.max() <= 1 and hits.max() == 1 and areas.min() > 0 and areas.sum() > least


def test_a_thousand_charts_keep_apart():
    squares = [sheet(n, high=(1 + n % 7, 1 + n % 3)) for n in range(1000)]
    uvs = finish(unwrap_tightly_job(shapes.joined(*squares), 0.002)).reshape(-1, 4, 2)
    lows, highs = uvs.min(axis=1), uvs.max(axis=1)
    gaps = np.maximum(lows[:, None] - highs, lows - highs[:, None]).max(axis=2) + np.eye(len(uvs))
    assert gaps.min() > 0.0015 and (highs - lows).prod(axis=1).sum() > 0.6


def test_a_cut_out_keeps_its_coverage_and_takes_no_colour_from_its_holes():
    pixels = np.zeros((200, 200, 4), np.float32)
    pixels[..., 2], pixels[:, np.arange(200) % 40 < 13] = 1, (1, 0, 0, 1)
    colour, alpha = texture(Picture(pixels, is_blocky=True), attribute("UVMap")[0])
    result = baked(sheet(), sheet(), paints=[Paint(colour, transparency=complement(alpha))])
    assert result.maps["colour"][..., 2].max() < 0.1 and map_images(result.maps).is_cut_out
    assert result.maps["alpha"].round().mean() == pytest.approx(13 / 40, abs=0.03)


def test_small_shapes_fill_the_hole_in_a_large_one():
    ring = np.pad(np.zeros((6, 6), bool), 2, constant_values=True)
    masks = [np.ones((3, 3), bool)] * 4 + [ring]
    places, turns, side = finish(pack_masks_job(masks))
    cells = np.zeros((side, side), int)
    for mask, (x, y), turn in zip(masks, places, turns, strict=True):
        cells[y : y + len(mask), x : x + len(mask)] += np.rot90(mask, turn)
    assert side == 10 and (cells == 1).all()


def test_a_sliver_between_the_texels_gets_its_colour():
    meshes = sheet(), sheet(1, high=(0.5, 1e-4))
    targets = [
        Target(replace(mesh, attributes={}), [Model.of(mesh, material=n)]) for n, mesh in enumerate(meshes)
    ]
    assert at_faces(bake_maps(targets, PAINTS, MapSettings(size=64)), "colour", 1).tolist() == [list(GREEN)]


@pytest.mark.parametrize("cuts", [1, 3, 40])
def test_a_fine_texture_is_filtered_but_not_across_the_edge_of_its_island(cuts):
    pixels = np.ones((512, 512, 3), np.float32)
    pixels[98:402, 98:402] = (np.indices((304, 304)).sum(axis=0) % 2 * 0.2)[..., None]
    places = np.indices((cuts + 1, cuts + 1, 1)).reshape(3, -1).T / cuts
    firsts = np.arange((cuts + 1) ** 2).reshape(cuts + 1, -1)[:-1, :-1].reshape(-1, 1)
    grid = Mesh.from_faces(places, (firsts + np.array([0, cuts + 1, cuts + 2, 1])).tolist())
    island = Attribute("CORNER", "FLOAT2", (100 + 300 * grid.positions[grid.corner_verts, :2]) / 512)
    paint = Paint(texture(Picture(pixels), attribute("UVMap")[0])[0])
    found = baked(sheet(), grid.with_attributes({"UVMap": island}), paints=[paint], size=16).maps["colour"]
    found = np.broadcast_to(found, (16, 16, 3))
    assert found.max() <= 0.2 and np.abs(found[2:-2, 2:-2] - 0.1).max() < 0.01


@pytest.mark.parametrize("gap", [0, 0.1])
def test_new_normals_are_hard_at_a_right_angle_only_where_the_uvs_part(gap):
    points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (1, 0, -1), (1, 1, -1)]
    square = 0.4 * sheet().attributes["UVMap"].values
    uvs = Attribute("CORNER", "FLOAT2", np.concatenate([square, square + np.float32([0.4 + gap, 0])]))
    fold = Mesh.from_faces(points, [(0, 1, 2, 3), (1, 4, 5, 2)]).with_attributes({"UVMap": uvs})
    target = Target(fold, [Model.of(fold)], renews_normals=True)
    normals = bake_maps([target], PAINTS, MapSettings(size=16, uvs="OWN")).meshes[0].custom_normals()
    assert normals[1] @ normals[4] == pytest.approx(0 if gap else 1, abs=1e-5)
