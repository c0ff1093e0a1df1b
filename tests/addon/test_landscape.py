"""Add Landscape, judged by what its camera's rays meet."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

from support import scenes


def add(**settings):
    bpy.context.scene.render.resolution_percentage = 1
    bpy.ops.facetry.add_landscape(grass=50, **settings)
    return bpy.data.objects


@pytest.mark.parametrize(
    ("preset", "seed", "size"), [("ALPINE", 5, 0), ("VALLEY", 6, 0), ("AUTUMN", 7, 20), ("SUNSET", 8, 5000)]
)
def test_from_the_bottom_of_the_picture_come_meadow_water_forest_mountains_and_sky(preset, seed, size):
    objects, met = add(preset=preset, seed=seed, size=size, levels=6), []
    objects["Haze"].hide_viewport = objects["Mountains Backdrop"].hide_viewport = True
    for name in "Rocks", "Land Sketch", "Mountains Sketch":
        objects[name].hide_viewport = True
    objects["Mountains"].display_type = "SOLID"
    scene, depsgraph = bpy.context.scene, bpy.context.evaluated_depsgraph_get()
    eye, top = scene.camera.matrix_world, scene.camera.data.view_frame(scene=scene)[0]
    for height in np.linspace(-1, 1, 60):
        way = eye.to_3x3() @ Vector((0, height * top.y, top.z))
        hit = scene.ray_cast(depsgraph, eye.translation, way)[4]
        met.append("Sky" if not hit else "Forest" if hit.name in ("Conifers", "Broadleaf") else hit.name)
    order = list(dict.fromkeys(met))
    assert order == ["Land", "Land Water", "Forest", "Mountains", "Sky"]
    assert met.count("Land") >= 5 <= met.count("Mountains")


def test_each_part_keeps_a_recipe_that_builds_it_again():
    objects = add(levels=4)
    tools = sorted(step.tool for obj in objects for step in obj.facetry.steps)
    assert tools == [
        "add_water",
        "grow_strands",
        "make_backdrop",
        *["scatter"] * 2,
        *["terrain_from_mesh"] * 2,
    ]
    assert objects["Mountains"].hide_render
    for name in "Land", "Conifers":
        before = scenes.positions(objects[name].data)
        scenes.select(objects[name])
        bpy.ops.facetry.rebuild()
        assert np.array_equal(scenes.positions(objects[name].data), before)


def test_a_backdrop_s_haze_is_that_of_the_air_between_its_card_and_each_part():
    scenes.camera((0, -20, 0))
    bpy.context.scene.render.resolution_percentage = 3
    black = bpy.data.materials.new("Black")
    black.use_nodes = True
    black.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = 0, 0, 0, 1
    for place in (-2, 0, 0), (3, 10, 0):
        bpy.ops.mesh.primitive_plane_add(size=3, location=place, rotation=(np.pi / 2, 0, 0))
        bpy.context.object.data.materials.append(black)
    scenes.select(*(obj for obj in bpy.data.objects if obj.type == "MESH"))
    bpy.ops.facetry.make_backdrop(samples=1, haze=10, haze_colour=(1, 1, 1))
    (image,) = bpy.data.images
    row = np.reshape(image.pixels, (image.size[1], -1, 4))[image.size[1] // 2]
    near, far = row[row[:, 3] == 1][[2, -3], 0] ** 2.2
    assert near < 0.03 and far == pytest.approx(1 - np.exp(-1), abs=0.04) and len(bpy.data.materials) == 2
