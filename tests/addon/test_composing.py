"""Stamps and paths, as steps that follow other objects."""

from functools import partial

import bpy
import numpy as np
import pytest

from facetry.addon.blender import progress
from facetry.addon.blender.progress import Progress
from facetry.addon.live import handlers, preview, rebuild
from facetry.addon.recipes import checkpoints
from facetry.addon.recipes.build_record import BuildRecord
from support import scenes

ops = bpy.ops.facetry


def hills(levels=5):
    ops.add_terrain(preset="HILLS", levels=levels, erosion=0)
    return bpy.context.object


def sketched():
    bpy.ops.mesh.primitive_grid_add(size=20, x_subdivisions=4, y_subdivisions=4)
    ops.terrain_from_mesh(levels=3, erosion=0)
    return bpy.context.object


def imported(folder):
    hills()
    ops.export_heightmap(filepath=str(folder / "hills.raw"))
    bpy.data.objects.remove(bpy.context.object)
    ops.import_heightmap(filepath=str(folder / "hills.raw"), size=20, height=1)
    return bpy.context.object


def peak(**settings):
    bpy.ops.mesh.primitive_cone_add(radius1=4, depth=6, location=(-4, 4, 3))
    cone = bpy.context.object
    ops.stamp_terrain(**settings)
    return cone


def road(**settings):
    curve = scenes.path([(-9, -5, 0), (9, -5, 0)])
    ops.carve_path(**settings)
    return curve


def in_world(land):
    return scenes.positions(land.data) @ np.array(land.matrix_world)[:3, :3].T + land.location


def summit(land):
    points = in_world(land)
    return points[points[:, 2].argmax(), :2]


def middle_of(land, mask):
    return np.average(in_world(land)[:, 1], weights=scenes.column(land.data.attributes[mask].data, "value"))


def is_previewed(land):
    return BuildRecord.on(land.data).steps == preview.UNFINISHED


def drag(guide, land):
    guide.location.y += 1
    while handlers.tick() == 0 and not is_previewed(land):
        pass


@pytest.fixture
def previews_of_any_size(monkeypatch):
    monkeypatch.setattr(preview, "_FEWEST_VERTICES", 0)


@pytest.mark.parametrize(
    "make", [lambda _: hills(), lambda _: sketched(), imported], ids=["preset", "sketch", "file"]
)
def test_land_follows_its_guides_after_reopening_and_heals_when_they_are_deleted(make, tmp_path):
    name = make(tmp_path).name
    before = scenes.positions(bpy.context.object.data)
    peak(), road()
    scenes.reopen(tmp_path / "composed.blend")
    scenes.run_live()
    land, cone, curve = (bpy.data.objects[each] for each in (name, "Cone", "Path"))
    assert summit(land) == pytest.approx((-4, 4), abs=1) and cone.hide_render

    cone.location.x += 8
    for point in curve.data.splines[0].points:
        point.co.y = -7
    scenes.run_live()
    assert summit(land) == pytest.approx((4, 4), abs=1)
    assert middle_of(land, "road") == pytest.approx(-7, abs=0.1)

    scenes.select(cone, curve)
    bpy.ops.object.delete()
    scenes.run_live()
    assert np.array_equal(scenes.positions(land.data), before) and "road" not in land.data.attributes
    assert "was deleted" in rebuild.problem_of(land)


def test_guides_act_where_they_are_seen_on_land_that_is_moved_turned_and_scaled():
    land = hills()
    land.location, land.rotation_euler.z, land.scale = (1, 0, -1), 0.4, (1.5, -1.2, 2)
    peak(), road()
    bpy.ops.mesh.primitive_cube_add(location=(5, 5, 3))
    house = bpy.context.object
    ops.stamp_terrain(mode="FLATTEN")
    on_plot = scenes.column(land.data.attributes["plot"].data, "value") == 1
    assert in_world(land)[on_plot, 2] == pytest.approx(2, abs=0.05) and not house.hide_render
    assert summit(land) == pytest.approx((-4, 4), abs=1)
    assert middle_of(land, "road") == pytest.approx(-5, abs=0.1)


def test_a_picture_is_stamped_where_its_empty_shows_it():
    land = hills()
    before = scenes.positions(land.data)
    pixels = np.zeros((9, 9, 4), np.float32)
    pixels[5:8, 1:4], pixels[6, 2] = 0.5, 1
    picture = bpy.data.images.new("Peak", 9, 9, float_buffer=True, is_data=True)
    picture.pixels = pixels.ravel()
    bpy.ops.object.empty_add(type="IMAGE")
    bpy.context.object.data, bpy.context.object.empty_display_size = picture, 10
    ops.stamp_terrain(erosion=0)
    lifts = (scenes.positions(land.data) - before)[:, 2]
    assert lifts.max() == pytest.approx(2) and before[lifts.argmax(), :2] == pytest.approx((-2.5, 2.5))


def test_steps_go_in_the_order_of_stamps_rivers_roads_and_water():
    land = hills()
    ops.add_water()
    first, second, cone = road(), road(kind="RIVER"), peak()
    guides = [getattr(getattr(step, step.tool), "source", None) for step in land.facetry.steps]
    assert guides == [None, cone, second, first, None]
    ops.remove_step(index=1)
    assert not cone.hide_render and cone.display_type == "TEXTURED"


def test_the_next_call_goes_to_the_land_and_not_to_its_stamp():
    land, cone = hills(), peak()
    ops.stamp_terrain(mode="FLATTEN")
    ops.erode_terrain()
    assert land.facetry.steps.keys() == ["add_terrain", "stamp_terrain", "erode_terrain"]
    assert land.facetry.steps[1].stamp_terrain.mode == "FLATTEN" and not cone.facetry.steps


def test_a_planet_and_a_guide_that_follows_its_land_are_refused():
    land = hills()
    curve = scenes.path([(-9, -5, 0), (9, -5, 0)])
    curve.modifiers.new("Drape", "SHRINKWRAP").target = land
    with pytest.raises(RuntimeError, match="each depend on the other"):
        ops.carve_path()
    land.facetry.steps[0].add_terrain.preset = "PLANET"
    with pytest.raises(RuntimeError, match="is a planet"):
        peak()


@pytest.mark.usefixtures("previews_of_any_size")
def test_a_drag_is_previewed_and_then_refined_to_what_a_full_rebuild_gives():
    land = hills()
    cone, curve = peak(), road()
    ops.add_water()
    scenes.run_live()
    for guide in cone, curve, cone:
        drag(guide, land)
        assert is_previewed(land)
    assert summit(land) == pytest.approx((-4, 6), abs=1)
    assert middle_of(land, "road") == pytest.approx(-4, abs=0.1)
    scenes.run_live()
    refined = scenes.contents(land)
    checkpoints.forget()
    scenes.select(land)
    ops.rebuild()
    assert scenes.contents(land) == refined and not is_previewed(land)


@pytest.mark.usefixtures("previews_of_any_size")
def test_a_preview_that_was_saved_is_refined_on_opening(tmp_path):
    land, cone = hills(), peak()
    scenes.run_live()
    drag(cone, land)
    assert is_previewed(land)
    scenes.reopen(tmp_path / "dragged.blend")
    scenes.run_live()
    assert not is_previewed(bpy.data.objects["Hills"]) and not rebuild.problem_of(bpy.data.objects["Hills"])


@pytest.mark.usefixtures("previews_of_any_size")
def test_an_edit_of_a_preview_is_kept():
    land, cone = hills(), peak()
    scenes.run_live()
    drag(cone, land)
    land.data.vertices[0].co.z = 50
    land.data.update()
    scenes.run_live()
    assert land.data.vertices[0].co.z == 50 and rebuild.problem_of(land)


@pytest.mark.usefixtures("previews_of_any_size")
def test_a_drag_does_not_restart_the_build_that_its_preview_needs(monkeypatch):
    hills()
    cone = peak()
    scenes.run_live()
    checkpoints.forget()
    monkeypatch.setattr(rebuild, "Progress", partial(Progress, first_slice=1e-4))
    monkeypatch.setattr(progress, "SLICE", 1e-4)
    for _ in range(200):
        cone.location.x += 0.01
        handlers.tick()
        if checkpoints.closest(()):
            return
    pytest.fail("Each move started the build afresh")
