"""Rivers, lakes and the sea as objects, and the land's material."""

import bpy
import numpy as np
import pytest

from facetry.addon.blender.attributes import carried_names
from facetry.addon.recipes import checkpoints
from facetry.addon.tools.terrain import land as land_tools
from support import scenes

ops = bpy.ops.facetry


def watered(**settings):
    ops.add_terrain(levels=5, **settings)
    ops.add_water()
    return bpy.context.object, bpy.data.objects[f"{bpy.context.object.name} Water"]


def test_water_is_a_child_that_follows_its_land():
    land, water = watered(preset="ISLAND")
    assert len(land.children) == 2 and water.data.polygons and not water.data.validate()
    before = scenes.positions(water.data)
    land.facetry.steps[0].add_terrain.seed = 1
    assert not np.array_equal(scenes.positions(water.data), before)
    scenes.select(water)
    ops.add_water(rivers=0, lakes=0)
    assert len(land.facetry.steps) == 2 and not water.data.polygons


def test_water_that_the_user_has_edited_stays():
    land, water = watered()
    water.data.vertices[0].co.z += 1
    edited = scenes.positions(water.data)
    land.facetry.steps[1].add_water.width = 3
    assert np.array_equal(scenes.positions(water.data), edited)


def test_a_sea_that_the_user_has_scaled_gets_no_shallows_in_the_wrong_place():
    ops.add_terrain(levels=4, preset="ISLAND")
    (sea,) = bpy.context.object.children
    sea.scale *= 4
    ops.rebuild()
    assert sea.scale.x == 40 and min(each.value for each in sea.data.attributes["depth"].data) > 50


def test_restoring_a_mesh_takes_its_water_and_its_cover_away():
    ops.add_terrain(levels=5)
    ops.apply_recipe()
    land = bpy.context.object
    before = scenes.positions(land.data), set(carried_names(land.data))
    ops.add_water()
    ops.restore_original()
    assert list(bpy.data.objects) == [land] and set(carried_names(land.data)) == before[1]
    assert np.array_equal(scenes.positions(land.data), before[0])


def test_adding_water_does_not_erode_the_land_again(monkeypatch):
    monkeypatch.setattr(land_tools.AddTerrain, "is_slow", lambda *_: True)
    ops.add_terrain(levels=5)
    grown = checkpoints.closest([""])[1]
    ops.add_water()
    _, land, _ = checkpoints.closest([""])
    assert land is grown


@pytest.mark.parametrize("preset", ["ISLAND", "DUNES", "PLANET"])
def test_each_material_reads_only_what_its_mesh_has(preset):
    land, _ = watered(preset=preset)
    for obj in land, *land.children:
        nodes = obj.active_material.node_tree.nodes
        names = {node.attribute_name for node in nodes if node.type == "ATTRIBUTE"} - {"road"}
        assert names and (names <= set(obj.data.attributes.keys()) or not obj.data.polygons)
        assert all(link.is_valid for link in obj.active_material.node_tree.links)
    assert land.data.color_attributes.active_color_name == "Land"


def test_a_colour_setting_reaches_the_material_and_the_vertices():
    ops.add_terrain(levels=4, preset="DUNES")
    land = bpy.context.object
    land.facetry.steps[0].add_terrain.sand_colour = 0, 0, 0.5
    assert land.data.color_attributes["Land"].data[9].color[:] == pytest.approx((0, 0, 0.5, 1))
    sand = next(node for node in land.active_material.node_tree.nodes if node.label == "Sand")
    assert sand.inputs[2].links[0].from_node.color_ramp.evaluate(0.5)[:3] == pytest.approx(
        (0, 0, 0.5), abs=0.05
    )
    assert len(bpy.data.materials) == 1
