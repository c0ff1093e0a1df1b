import struct
import zlib

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from facetry.addon import cli
from facetry.addon.blender.images import read_image, write_exr
from facetry.core.formats.png import png_bytes, write_png
from support import scenes
from support.data import public_file

ops = bpy.ops.facetry


def grid():
    points = scenes.positions(bpy.context.object.data)
    return points[:, 2].reshape(-1, int(np.argmax(np.diff(points[:, 0]) < 0)) + 1)


def shares(heights):
    return (heights - heights.min()) / np.ptp(heights)


def first_row_of_png(path):
    """Decoded without Blender. In the first row, the filters that look upwards see zeros."""
    contents, data, at = path.read_bytes(), b"", 8
    width, _, depth, kind = struct.unpack(">IIBB", contents[16:26])
    assert (depth, kind) == (16, 0)
    while at < len(contents):
        (size,) = struct.unpack(">I", contents[at : at + 4])
        data += contents[at + 8 : at + 8 + size] * (contents[at + 4 : at + 8] == b"IDAT")
        at += size + 12
    method, *row = zlib.decompress(data)[: 1 + 2 * width]
    for i in range(2, len(row)):
        row[i] = (row[i] + (0, row[i - 2], 0, row[i - 2] // 2, row[i - 2])[method]) % 256
    return np.frombuffer(bytes(row), ">u2")


def test_the_sea_and_the_material_follow_the_preset_and_the_user_s_own_stays():
    ops.add_terrain(preset="ISLAND", levels=4)
    land = bpy.context.object
    settings = land.facetry.steps[0].add_terrain
    assert len(land.children) == 1 and {"height", "slope", "flow", "sediment"} <= set(
        land.data.attributes.keys()
    )
    settings.preset = "DUNES"
    assert list(bpy.data.objects) == [land] and land.data.materials.keys() == ["Facetry Dunes Land"]
    land.data.materials[0] = bpy.data.materials.new("own")
    settings.preset = "PLANET"
    assert land.data.materials.keys() == ["own"] and scenes.borders(land.data) == 0
    with pytest.raises(RuntimeError, match="has no original"):
        ops.restore_original()
    with pytest.raises(RuntimeError, match="A planet has no heightmap"):
        ops.export_heightmap(filepath="planet.raw")


def test_land_follows_its_sketch():
    sketch = scenes.cage()
    ops.terrain_from_mesh(levels=3)
    sketch.data.vertices[10].co.z = 4
    ops.rebuild()
    assert scenes.positions(bpy.context.object.data)[10, 2] == pytest.approx(4)


def test_a_planet_is_the_same_while_its_sketch_is_in_edit_mode():
    sketch = scenes.ball()
    ops.terrain_from_mesh(levels=2)
    land = bpy.context.object
    before = scenes.contents(land)
    sketch.hide_set(False)
    scenes.select(sketch)
    bpy.ops.object.mode_set(mode="EDIT")
    land.facetry.live = True
    for seed in 1, 0:
        land.facetry.steps[0].terrain_from_mesh.seed = seed
        scenes.run_live()
        assert (scenes.contents(land) == before) == (seed == 0)


def test_unity_tiles_start_in_the_south_and_share_one_range(tmp_path):
    ops.add_terrain(levels=6)
    ops.export_heightmap(
        filepath=str(tmp_path / "land"), engine="UNITY", tiles=2, masks=True, normal_map=True
    )
    expected = np.rint(65535 * shares(grid()))
    for x, y in np.ndindex(2, 2):
        tile = np.fromfile(tmp_path / f"land_{x}_{y}.raw", "<u2").reshape(33, 33)
        assert np.abs(tile - expected[32 * y : 32 * y + 33, 32 * x : 32 * x + 33]).max() <= 1
    assert len(list(tmp_path.iterdir())) == 20
    normals = read_image(tmp_path / "land_normal_0_0.png")[..., :3] * 2 - 1
    np.testing.assert_allclose(np.linalg.norm(normals, axis=2), 1, atol=1e-3)


def test_unreal_gets_its_own_size_north_first_with_no_colour_management(tmp_path):
    ops.add_terrain(levels=7, erosion=0)
    ops.export_heightmap(filepath=str(tmp_path / "land.png"), engine="UNREAL")
    row = first_row_of_png(tmp_path / "land.png") / 65535
    assert np.abs(row - np.interp(np.linspace(0, 128, 127), range(129), shares(grid())[-1])).max() < 0.01


@pytest.mark.parametrize("name", ["land.exr", "land.raw", "land.r16"])
def test_an_export_comes_back(name, tmp_path):
    ops.add_terrain(levels=5, preset="ISLAND")
    before = grid()
    ops.export_heightmap(filepath=str(tmp_path / name), engine="UNITY" if "raw" in name else "GODOT")
    ops.import_heightmap(
        filepath=str(tmp_path / name), size=20, height=0 if "exr" in name else np.ptp(before)
    )
    np.testing.assert_allclose(grid() + before.min() * ("exr" not in name), before, atol=1e-4)
    assert not bpy.data.images


@pytest.mark.parametrize("shape", [(5, 7), (4, 3, 3)])
def test_blender_reads_every_bit_of_our_png(shape, tmp_path):
    samples = np.random.default_rng(0).integers(0, 65536, shape)
    write_png(tmp_path / "a.png", np.asfortranarray(samples / 65535))
    assert (np.rint(read_image(tmp_path / "a.png")[..., :3] * 65535) == np.atleast_3d(samples)).all()


def test_a_sketched_terrain_exports_too(tmp_path):
    scenes.cage()
    ops.terrain_from_mesh(levels=3, relief=0, erosion=0)
    ops.export_heightmap(filepath=str(tmp_path / "ridge.exr"))
    assert read_image(tmp_path / "ridge.exr")[128, [0, 128, 256], 0] == pytest.approx([0, 0.5, 0], abs=0.01)


def test_a_sketch_from_an_obj_file_grows_and_exports_upright(tmp_path):
    def grown(name):
        ops.terrain_from_mesh(levels=3, erosion=0, sea="ON")
        ops.export_heightmap(filepath=str(tmp_path / name))
        return read_image(tmp_path / name)[..., 0]

    sketch = scenes.cage()
    native = grown("native.exr")
    sketch.data.transform(Matrix.Rotation(-np.pi / 2, 4, "X"))
    sketch.rotation_euler.x = np.pi / 2
    bpy.context.object.matrix_basis = Matrix()
    np.testing.assert_allclose(grown("turned.exr"), native, atol=1e-4)
    assert bpy.context.object.children[0].matrix_world[2][2] == pytest.approx(1)


@pytest.mark.parametrize(
    ("scale", "turn", "expected"),
    [((-1, 1, 1), 0, np.fliplr), ((1, 1, -1), 0, np.negative), ((1, 1, 1), 90, lambda z: np.rot90(z, -1))],
)
def test_an_export_is_turned_and_mirrored_with_its_object(scale, turn, expected, tmp_path):
    ops.add_terrain(levels=4)
    bpy.context.object.scale, bpy.context.object.rotation_euler.z = scale, np.radians(turn)
    ops.export_heightmap(filepath=str(tmp_path / "land.exr"))
    np.testing.assert_allclose(read_image(tmp_path / "land.exr")[..., 0], expected(grid()), atol=1e-5)


@pytest.mark.parametrize("preset", ["MOUNTAINS", "HILLS", "DUNES", "MESA"])
def test_endless_tiles_exported_alone_meet_in_sixteen_bits(preset, tmp_path):
    ops.add_terrain(preset=preset, levels=6, tiling="ENDLESS", tile_y=40)
    ops.export_heightmap(filepath=str(tmp_path / "south.raw"))
    options = ["--preset", preset, "--levels", "6", "--tiling", "endless", "--tile-y", "41"]
    assert cli.run(["terrain", str(tmp_path / "north.raw"), *options]) == 0
    south, north = (np.fromfile(tmp_path / f"{name}.raw", "<u2") for name in ("south", "north"))
    assert np.array_equal(south[-65:], north[:65]) and np.ptp(south) > 5000


def test_a_wrapping_tile_stays_seamless_when_eroded_again_and_in_its_normal_map(tmp_path):
    ops.add_terrain(levels=5, tiling="WRAP")
    ops.erode_terrain(levels=1)
    ops.export_heightmap(filepath=str(tmp_path / "land.exr"), normal_map=True)
    for values in grid(), read_image(tmp_path / "land_normal.png"):
        assert np.array_equal(values[0], values[-1]) and np.array_equal(values[:, 0], values[:, -1])


def test_real_land_keeps_its_size_in_any_units_and_step_and_has_rivers(tmp_path):
    bpy.context.scene.unit_settings.scale_length = 0.01
    ops.import_heightmap(filepath=str(public_file("srtm_colorado.asc")), step=10)
    assert np.ptp(scenes.positions(bpy.context.object.data)[:, 0]) == pytest.approx(1_012_830, rel=1e-4)
    ops.export_heightmap(filepath=str(tmp_path / "land.exr"), masks=True)
    assert 3000 < read_image(tmp_path / "land.exr")[..., 0].max() <= 3345
    assert read_image(tmp_path / "land_flow.png")[..., 0].max() > 0.5


def test_a_real_picture_keeps_its_sixteen_bits_and_takes_detail():
    path = public_file("new_zealand_16bit.png")
    ops.import_heightmap(filepath=str(path), height=65535)
    plain = grid()
    np.testing.assert_allclose(plain[-1], first_row_of_png(path), atol=0.02)
    ops.erode_terrain(levels=1, erosion=0)
    assert grid().shape == (511, 511) and np.array_equal(grid()[::2, ::2], plain)


MOUNTAIN = np.round(900 + 1200 * np.sin(np.arange(48) / 16)[:, None] * np.sin(np.arange(64) / 20), 1)


def write_coded(path, heights, code):
    whole = np.rint((heights + 10_000) * 10 if code == "TERRAIN_RGB" else (heights + 32_768) * 256).astype(
        int
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(png_bytes((whole[..., None] >> [16, 8, 0] & 255) / 255, depth=8))
    return str(path)


@pytest.mark.parametrize("code", ["TERRAIN_RGB", "TERRARIUM"])
@pytest.mark.parametrize("heights", [MOUNTAIN, MOUNTAIN / 100], ids=["mountain", "plain"])
def test_a_colour_coded_picture_gives_true_heights(code, heights, tmp_path):
    ops.import_heightmap(filepath=write_coded(tmp_path / "tile.png", heights, code))
    np.testing.assert_allclose(grid(), heights, atol=0.051)
    assert 0.01 < bpy.context.object.dimensions.z / bpy.context.object.dimensions.x < 0.25


def test_a_web_map_s_tile_has_the_width_that_its_numbers_give(tmp_path):
    ops.import_heightmap(filepath=write_coded(tmp_path / "12/2134/1457.png", MOUNTAIN, "TERRAIN_RGB"))
    assert bpy.context.object.dimensions.x == pytest.approx(6_800 * 63 / 64, rel=0.005)  # At 46 degrees.
    np.testing.assert_allclose(grid(), MOUNTAIN, atol=0.051)


@pytest.mark.parametrize("colours", [((0.4, 0.5, 0.2), (0.6, 0.7, 0.5)), ((0, 0, 0.3), (0, 1, 1))])
def test_a_tinted_picture_is_refused_until_its_encoding_is_given(colours, tmp_path):
    low, high = np.array(colours)
    (path := tmp_path / "map.png").write_bytes(png_bytes(low + shares(MOUNTAIN)[..., None] * (high - low), 8))
    with pytest.raises(RuntimeError, match="set Encoding"):
        ops.import_heightmap(filepath=str(path))
    ops.import_heightmap(filepath=str(path), encoding="GREY")
    np.testing.assert_allclose(shares(grid()), shares(MOUNTAIN), atol=0.02)


def test_the_voids_of_pictures_are_filled(tmp_path):
    pixels, heights = np.full((5, 5, 4), 0.5), np.full((5, 5), 40.0)
    pixels[2, 2], heights[2, 2] = 0, -9999
    write_png(tmp_path / "a.png", pixels)
    write_exr(tmp_path / "a.exr", heights)
    for name in "a.png", "a.exr":
        ops.import_heightmap(filepath=str(tmp_path / name))
        assert np.ptp(grid()) < 1e-4 < grid().min()


def test_an_exr_from_0_to_1_is_not_flat(tmp_path):
    write_exr(tmp_path / "a.exr", shares(MOUNTAIN))
    ops.import_heightmap(filepath=str(tmp_path / "a.exr"), size=1000)
    assert np.ptp(grid()) == pytest.approx(120)


@pytest.mark.parametrize("levels", [0, 1])
def test_tiles_still_meet_when_eroded_after_being_applied_or_painted(levels):
    borders = []
    for number in 0, 1:
        ops.add_terrain(levels=5, tiling="ENDLESS", tile_x=number)
        before = grid()
        if number:
            bpy.context.object.vertex_groups.new(name="roads").add([500], 1, "REPLACE")
        else:
            ops.apply_recipe()
        ops.erode_terrain(levels=levels)
        points = scenes.positions(bpy.context.object.data)
        assert levels or np.abs(grid() - before).max() > 0.05
        border = points[points[:, 0] == (-10 if number else 10)]
        borders.append(border[border[:, 1].argsort(), 1:])
    assert len(borders[0]) == 32 * 2**levels + 1
    np.testing.assert_allclose(*borders, atol=1e-6)


def test_a_truncated_picture_and_a_wrong_engine_are_refused(tmp_path):
    ops.add_terrain(levels=7)
    ops.export_heightmap(filepath=str(tmp_path / "land.png"))
    (tmp_path / "cut.png").write_bytes((tmp_path / "land.png").read_bytes()[:3000])
    with pytest.raises(RuntimeError, match="cut short"):
        ops.import_heightmap(filepath=str(tmp_path / "cut.png"))
    with pytest.raises(RuntimeError, match=r"Unity takes \.raw, not"):
        ops.export_heightmap(filepath=str(tmp_path / "land.exr"), engine="UNITY")
    assert len(bpy.data.objects) == 1 and not bpy.data.images


def test_the_command_line_writes_heightmaps_with_no_mesh(tmp_path):
    raw = tmp_path / "new" / "land.raw"
    assert (
        cli.run(["terrain", str(raw), "--levels", "6", "--level-scales", "1,0.5"]) == 0
        and not bpy.data.meshes
    )
    ops.add_terrain(levels=6, level_scales=(1, 0.5, *[1] * 11))
    assert np.abs(np.fromfile(raw, "<u2").reshape(65, 65) / 65535 - shares(grid())).max() < 1e-4
    assert cli.run(["export_heightmap", str(raw), str(tmp_path / "land.png"), "--tiles", "2"]) == 0
    assert len(first_row_of_png(tmp_path / "land_x1_y0.png")) == 32


def test_a_sketch_that_is_selected_with_its_land_gets_no_levels_of_its_own():
    sketch = scenes.cage()
    sketch.name = "Sketch"
    ops.terrain_from_mesh(levels=2, erosion=0)
    land = bpy.context.object
    sketch.hide_set(False)
    sketch.select_set(True)
    ops.make_lods(levels=2)
    assert (sketch.name, land.name) == ("Sketch", "Sketch Terrain_LOD0")
    assert "Sketch Terrain_LOD1" in bpy.data.objects
    assert ops.rebuild() == {"FINISHED"}


@pytest.mark.parametrize("active", [0, 1])
def test_land_and_the_grass_on_it_are_restored_together(active):
    sketch = scenes.cage()
    ops.terrain_from_mesh(levels=2, erosion=0)
    land = bpy.context.object
    ops.grow_strands(count=20)
    bpy.context.view_layer.objects.active = (land, bpy.context.object)[active]
    land.select_set(True)
    ops.restore_original()
    assert list(bpy.data.objects) == bpy.context.selected_objects == [sketch]
