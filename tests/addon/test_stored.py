"""Files that released versions saved. Each was made in Blender 4.2, and is never saved again."""

from pathlib import Path

import bpy
import numpy as np
import pytest

import facetry
from facetry.addon.live import rebuild as live
from facetry.addon.recipes.storage import read_steps
from support import scenes

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    ("name", "settings", "faces"),
    [
        ("Cube", {"segments": 3, "strength": 0.5}, 54),
        ("Vase", {"segments": 3}, 144),
        ("Island", {"preset": "ISLAND", "levels": 4, "seed": 7}, 256),
        ("Plane Terrain", {"levels": 3, "seed": 2}, 64),
    ],
)
def test_a_recipe_of_format_1_keeps_its_settings_and_rebuilds(name, settings, faces):
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "format_1.blend"))
    obj, meshes = bpy.data.objects[name], len(bpy.data.meshes)
    (step,) = read_steps(obj)
    assert {key: getattr(step.settings, key) for key in settings} == settings
    with bpy.context.temp_override(selected_objects=[obj], active_object=obj):
        assert bpy.ops.facetry.rebuild() == {"FINISHED"}
    assert len(obj.data.polygons) == faces
    assert len(bpy.data.meshes) == meshes, "the stored result was taken for a user's edit"


def test_every_kind_of_result_of_format_1_opens_unedited_and_follows_a_change():
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "format_1_everything.blend"))
    results = [obj for obj in bpy.data.objects if read_steps(obj)]
    assert len(results) == 13
    for obj in results:
        scenes.select(obj)
        bpy.ops.facetry.rebuild()
    assert not [name for names in scenes.census().values() for name in names if "(edited)" in name]
    fire, blocks = bpy.data.objects["add_particles"], bpy.data.objects["voxelize"]
    fire.facetry.steps[0].add_particles.count, blocks.facetry.steps[0].voxelize.resolution = 77, 1
    assert (len(fire.data.vertices), len(blocks.data.polygons)) == (77, 6)


@pytest.mark.parametrize("file", ["format_1", "format_1_everything", "format_1_worked_on"])
def test_opening_changes_nothing_that_a_blender_without_the_add_on_shows(file):
    facetry.unregister()
    bpy.ops.wm.open_mainfile(filepath=str(STORED / f"{file}.blend"))
    before = scenes.everything()
    facetry.register()
    bpy.ops.wm.open_mainfile(filepath=str(STORED / f"{file}.blend"))
    scenes.run_live()
    assert scenes.everything() == before
    assert not [live.problem_of(obj) for obj in bpy.data.objects if obj.data and live.problem_of(obj)]


def worked_on(name):
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "format_1_worked_on.blend"))
    scenes.run_live()
    scenes.select(bpy.data.objects[name])
    return bpy.data.objects[name]


@pytest.mark.parametrize("name", ["Blocks", "Instances", "Fire", "Fur", "Surface", "Lit"])
def test_live_follows_the_sources_of_format_1(name):
    obj = worked_on(name)
    source, built = bpy.data.objects[f"{name} Source"], obj.data.facetry.stamp
    if name == "Lit":
        source.data.energy *= 2
    else:
        source.data.vertices[0].co.z -= 1
        source.data.update()
    links = scenes.links()
    scenes.run_live()
    assert obj.data.facetry.stamp != built and not live.problem_of(obj) and scenes.links() == links


@pytest.mark.parametrize("name", ["Blocks", "Surface"])
def test_deleting_a_result_of_format_1_shows_its_source(name):
    worked_on(name)
    bpy.ops.object.delete()
    source = bpy.data.objects[f"{name} Source"]
    assert (source.display_type, source.hide_render) == ("TEXTURED", False)


def test_paint_on_a_bake_of_format_1_stays_through_a_rebuild_and_is_kept_after():
    obj, image = worked_on("Painted"), bpy.data.images["Painted Marble"]
    bpy.ops.facetry.rebuild()
    shader = obj.active_material.node_tree.nodes["Principled BSDF"]
    assert shader.inputs["Base Color"].links[0].from_node.image == image and shader.inputs["Normal"].is_linked
    bpy.ops.facetry.restore_original()
    assert image.use_fake_user and image.pixels[:3] == (1, 0, 1) and image.users == 1


def test_a_sculpt_that_format_1_flattened_comes_back_with_its_original():
    obj = worked_on("Flattened")
    bpy.ops.facetry.rebuild()
    bpy.ops.facetry.restore_original()
    assert np.abs(scenes.positions(scenes.evaluated(obj))).max() > 1.15


@pytest.mark.parametrize("how", ["append", "link"])
@pytest.mark.parametrize("name", ["Lit", "Surface", "Fire"])
def test_a_result_of_format_1_arrives_with_no_original_and_unchanged(name, how):
    layers = scenes.layers(worked_on(name).data)
    scenes.bring_in(STORED / "format_1_worked_on.blend", name, how)
    assert set(bpy.context.scene.objects.keys()) <= {name, f"{name} Source"}
    if how == "append" and name == "Lit":
        scenes.run_live()
        bpy.data.objects[name].location.x += 1
    scenes.run_live()
    assert scenes.layers(bpy.context.scene.objects[name].data) == layers


def test_a_light_bake_of_format_1_goes_on_without_bounces_or_a_fit():
    obj = worked_on("Lit")
    stored = scenes.column(obj.data.color_attributes["Col"].data, "color", 4)
    bpy.ops.facetry.rebuild()
    (step,) = read_steps(obj)
    assert (step.settings.bounces, step.settings.least_squares, step.settings.auto_distance) == (
        0,
        False,
        False,
    )
    assert np.allclose(scenes.column(obj.data.color_attributes["Col"].data, "color", 4), stored, atol=0.01)
    bpy.ops.facetry.bake_lighting(attribute="New")
    assert read_steps(obj)[1].settings.bounces and read_steps(obj)[1].settings.least_squares
