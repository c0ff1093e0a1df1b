"""Grass, fur and hair."""

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

from support import scenes


def roots(obj):
    data = scenes.evaluated(obj)
    return scenes.column(data.attributes["position"].data, "vector", 3)[
        :: len(data.points) // len(data.curves)
    ]


@pytest.mark.parametrize("render_levels", [None, 1, 3])
def test_fur_stays_on_a_deforming_surface(render_levels):
    skin = scenes.character()
    if render_levels:
        smooth = skin.modifiers.new("Smooth", "SUBSURF")
        smooth.levels, smooth.render_levels = 1, render_levels
        skin.modifiers.new("Puff", "DISPLACE").strength = 0.1
    bpy.ops.facetry.grow_strands(preset="FUR", count=200)
    fur = bpy.context.object
    skin.parent.pose.bones["top"].location = 1, 0, 0
    if render_levels:
        smooth.levels = render_levels
    bpy.context.scene.frame_set(11)
    tree = BVHTree.FromObject(skin, bpy.context.evaluated_depsgraph_get())
    assert max(tree.find_nearest(root)[3] for root in roots(fur)) < 1e-4
    assert np.ptp(roots(fur), axis=0).max() > 3.3


def test_fur_follows_a_surface_that_is_subdivided_only_in_renders():
    skin = scenes.character()
    smooth = skin.modifiers.new("Smooth", "SUBSURF")
    smooth.levels = 0
    bpy.ops.facetry.grow_strands(preset="FUR", count=200)
    fur = bpy.context.object
    skin.parent.pose.bones["top"].location, smooth.levels = (1, 0, 0), 2
    bpy.context.scene.frame_set(11)
    tree = BVHTree.FromObject(skin, bpy.context.evaluated_depsgraph_get())
    assert max(tree.find_nearest(root)[3] for root in roots(fur)) < 1e-4


def test_fur_is_on_the_surface_at_both_levels_and_near_it_at_any_other():
    skin = scenes.character()
    smooth = skin.modifiers.new("Smooth", "SUBSURF")
    bpy.ops.facetry.grow_strands(preset="FUR", count=200)
    fur = bpy.context.object
    skin.parent.pose.bones["top"].location = 1, 0, 0
    bpy.context.scene.frame_set(11)
    for smooth.levels, gap in (1, 1e-4), (2, 1e-4), (3, 0.12):
        tree = BVHTree.FromObject(skin, bpy.context.evaluated_depsgraph_get())
        assert max(tree.find_nearest(root)[3] for root in roots(fur)) < gap


def test_fur_that_could_not_follow_in_a_render_is_refused():
    scenes.character().modifiers.new("Thick", "SOLIDIFY").show_viewport = False
    with pytest.raises(RuntimeError, match=r"'Thick' gives .* other vertices in renders"):
        bpy.ops.facetry.grow_strands(preset="FUR", count=20)


def test_roots_have_the_surfaces_uvs():
    bpy.ops.mesh.primitive_plane_add(location=(3, 0, 0), rotation=(0, 0, 1))
    bpy.ops.facetry.grow_strands(count=50)
    grass = bpy.context.object
    uvs = scenes.column(grass.data.attributes["surface_uv_coordinate"].data, "vector", 2)
    np.testing.assert_allclose(uvs * 2 - 1, roots(grass)[:, :2], atol=1e-5)
    assert grass.data.surface == grass.parent and grass.data.surface_uv_map == "UVMap"


def test_grass_keeps_to_gentle_dry_land_and_the_terrain_keeps_its_recipe():
    bpy.ops.facetry.add_terrain(preset="ISLAND", levels=6)
    land = bpy.context.object
    bpy.ops.facetry.grow_strands(count=2000)
    points = roots(bpy.context.object)
    tree = BVHTree.FromObject(land, bpy.context.evaluated_depsgraph_get())
    slopes = scenes.column(land.data.attributes["slope"].data, "value")
    nearby = [
        slopes[list(land.data.polygons[tree.find_nearest(point)[2]].vertices)].min() for point in points
    ]
    assert max(nearby) < 0.42 < slopes.max() and np.quantile(points[:, 2], 0.02) > 0
    scenes.select(land)
    bpy.ops.facetry.apply_recipe()
    assert not land.facetry.steps


def test_groomed_strands_are_kept_by_a_rebuild():
    fur = scenes.fur()
    fur.data.points[3].position = 7, 7, 7
    fur.facetry.steps[0].grow_strands.count = 30
    assert len(fur.data.curves) == 20
    bpy.ops.facetry.rebuild()
    assert len(fur.data.curves) == 30 and bpy.data.hair_curves["Ball Fur (edited)"].points[3].position.x == 7


def test_blades_keep_their_colours_through_gltf(tmp_path):
    scenes.fur()
    bpy.ops.facetry.convert_to_mesh()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "fur.glb"), use_selection=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "fur.glb"))
    data = bpy.context.selected_objects[0].data
    assert len(data.polygons) == 20 * 4 * 2 and data.uv_layers
    assert 0.1 < np.ptp(scenes.column(data.color_attributes[0].data, "color", 4)[:, 0]) < 0.8
