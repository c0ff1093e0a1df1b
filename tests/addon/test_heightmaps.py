"""An import's recipe, and what an export gives an engine."""

import re

import bpy
import numpy as np
import pytest

from facetry.addon import cli
from facetry.addon.blender.attributes import read_attribute
from facetry.addon.blender.images import read_image
from facetry.addon.live.rebuild import problem_of
from facetry.addon.tools.mesh.reports import summary_of
from facetry.addon.tools.terrain.readouts import land_readouts
from facetry.core.colours import to_srgb
from facetry.core.formats.png import write_png
from facetry.core.terrain.climates import CLIMATES
from facetry.core.terrain.cover import COLOUR, LAYERS
from support import scenes
from support.data import public_file

ops = bpy.ops.facetry


def heights():
    return scenes.positions(bpy.context.object.data)[:, 2]


@pytest.mark.parametrize(
    ("name", "size", "span"),
    [("luxembourg_degrees.tif", (56_200, 82_500), (141, 547)), ("olinda_utm.tif", (9899, 9899), (-1, 88))],
)
def test_a_real_geotiff_is_in_metres(name, size, span):
    ops.import_heightmap(filepath=str(public_file(name)))
    assert bpy.context.object.dimensions[:2] == pytest.approx(size, rel=0.005)
    assert (heights().min(), heights().max()) == span


def test_a_damaged_geotiff_is_read_or_refused_in_plain_words(tmp_path):
    whole, random = public_file("luxembourg_degrees.tif").read_bytes(), np.random.default_rng(0)
    for number in range(80):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(0, 800, 3)] = random.integers(0, 256, 3)
        (path := tmp_path / "a.tif").write_bytes(damaged[: None if number > 20 else 300 * number])
        try:
            ops.import_heightmap(filepath=str(path), step=40)
        except RuntimeError as error:
            assert "Traceback" not in str(error)
        else:
            assert number > 20 and np.isfinite(scenes.positions(bpy.context.object.data)).all()


def test_an_import_s_recipe_outlives_its_file(tmp_path):
    (path := tmp_path / "town.tif").write_bytes(public_file("olinda_utm.tif").read_bytes())
    ops.import_heightmap(filepath=str(path), step=2)
    true = heights()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "town.blend"))
    path.unlink()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "town.blend"))
    ops.erode_terrain(erosion=0)
    settings = bpy.context.object.facetry.steps[0].import_heightmap
    settings.exaggeration = 4
    assert np.array_equal(heights(), 4 * true)
    settings.step = 1
    assert "town.tif could not be read" in problem_of(bpy.context.object) and len(heights()) == len(true)
    path.write_bytes(public_file("olinda_utm.tif").read_bytes())
    ops.rebuild()
    assert len(heights()) == 111**2


def test_exporting_over_the_imported_file_does_not_change_the_land(tmp_path):
    write_png(path := tmp_path / "hill.png", np.outer(np.hanning(7), np.hanning(9)) / 2)
    ops.import_heightmap(filepath=str(path))
    before = heights()
    ops.export_heightmap(filepath=str(path))
    ops.rebuild()
    assert np.array_equal(heights(), before)


def test_unreal_s_tiles_join_into_the_land_at_the_scale_that_it_is_told(tmp_path):
    ops.add_terrain(levels=6, size=630, erosion=0)
    ops.export_heightmap(filepath=str(tmp_path / "land.r16"), tiles=2)
    tiles = [
        [np.fromfile(tmp_path / f"land_x{x}_y{y}.r16", "<u2").reshape(32, 32) for x in (0, 1)] for y in (0, 1)
    ]
    side, _, across, _, scale, location = map(float, re.findall(r"-?[\d.]+", summary_of("export_heightmap")))
    metres = ((np.block(tiles) - 32768.0) / 128 * scale + location) / 100
    assert (side, across) == (64, 1000)
    expected = np.interp(np.linspace(0, 64, 64), range(65), heights()[-65:])
    np.testing.assert_allclose(metres[0], expected, atol=0.005)


@pytest.mark.parametrize(("name", "side"), [("land.raw", 32), ("land.png", 127), ("land.exr", 33)])
def test_the_weights_sum_to_one_and_give_the_colour_map(name, side, tmp_path):
    ops.add_terrain(levels=5, size=100)
    ops.export_heightmap(filepath=str(tmp_path / name), splat_map=True, layer_maps=True, colour_map=True)
    splat = np.rint(255 * read_image(tmp_path / "land_splat.png"))
    layers = np.dstack(
        [np.rint(255 * read_image(tmp_path / f"land_{layer}.png")[..., 0]) for layer in LAYERS]
    )
    assert (
        splat.shape == (side, side, 4)
        and (splat.sum(axis=2) == 255).all()
        and (layers.sum(axis=2) == 255).all()
    )
    assert splat[..., 3].any() and np.abs(splat[..., 3] - layers[..., -1]).max() <= 1
    colours = to_srgb(layers / 255 @ np.array(list(CLIMATES["ALPINE"].colours.values())))
    np.testing.assert_allclose(read_image(tmp_path / "land_colour.png")[..., :3], colours, atol=0.02)


def test_the_colour_map_is_the_land_s_own_colour_the_right_way_round(tmp_path):
    ops.add_terrain(preset="ISLAND", levels=5, sand_colour=(0.9, 0.1, 0.1))
    bpy.context.object.scale.y = -1
    ops.export_heightmap(filepath=str(tmp_path / "land.exr"), colour_map=True)
    own = read_attribute(bpy.context.object.data, COLOUR).values.reshape(33, 33, 4)[::-1, :, :3]
    np.testing.assert_allclose(read_image(tmp_path / "land_colour.png")[..., :3], to_srgb(own), atol=0.003)


def test_a_heightmap_of_its_own_size_is_not_passed_off_as_unreal_s(tmp_path, capfd):
    assert cli.run(["terrain", str(tmp_path / "land.png"), "--levels", "5"]) == 0
    said = "".join(capfd.readouterr())
    assert "33 by 33 samples over 20 by 20 m" in said and "In Unreal" not in said


def test_large_land_is_not_clipped_and_the_panel_gives_it_in_metres():
    (space,) = (area.spaces[0] for area in bpy.data.screens["Layout"].areas if area.type == "VIEW_3D")
    ops.add_terrain(levels=4, erosion=0)
    assert space.clip_end == 1000
    bpy.context.object.facetry.steps[0].add_terrain.size = 4000
    bpy.context.view_layer.update()
    assert space.clip_end > 20_000 and space.clip_start < 0.5
    shown = land_readouts(bpy.context.object)
    assert shown["levels"] == "17 by 17, 250 m apart" and shown["relief"].endswith(
        f"{heights().max():,.0f} m high"
    )
