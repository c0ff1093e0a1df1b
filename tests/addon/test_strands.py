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
    np.testing.assert_allclose(
        uvs * 2 - 1, scenes.column(grass.data.points, "position", 3)[::5, :2], atol=1e-5
    )
    assert grass.data.surface == grass.parent and grass.data.surface_uv_map == "UVMap"


def test_grass_keeps_to_gentle_dry_land_and_the_terrain_keeps_its_recipe():
    bpy.ops.facetry.add_terrain(preset="ISLAND", levels=6)
    land = bpy.context.object
    bpy.ops.facetry.grow_strands(count=2000)
    points = scenes.blades(bpy.context.object)[:, 0].mean(axis=1)
    tree = BVHTree.FromObject(land, bpy.context.evaluated_depsgraph_get())
    slopes = scenes.column(land.data.attributes["slope"].data, "value")
    nearby = [
        slopes[list(land.data.polygons[tree.find_nearest(point)[2]].vertices)].min() for point in points
    ]
    assert max(nearby) < 0.42 < slopes.max() and np.quantile(points[:, 2], 0.02) > 0
    scenes.select(land)
    bpy.ops.facetry.apply_recipe()
    assert not land.facetry.steps


def lengths_of(paths):
    return np.linalg.norm(np.diff(paths, axis=1), axis=2).sum(axis=1)


@pytest.mark.parametrize("tilt", [0, 0.6])
def test_grass_on_wide_ground_has_its_real_size_and_follows_the_camera(tilt):
    bpy.ops.mesh.primitive_plane_add(size=4000, rotation=(0, tilt, 0))
    ground, camera = bpy.context.object, scenes.camera()
    camera.location, camera.rotation_euler = (0, 500, 1.7), (np.pi / 2, 0, 0)
    scenes.select(ground)
    bpy.ops.facetry.grow_strands(count=3000)
    for y in 500, -900:
        blades = scenes.blades(bpy.context.object)
        paths, widths = blades.mean(axis=2), np.linalg.norm(blades[:, 0, 0] - blades[:, 0, 1], axis=1)
        assert len(paths) == 3000 and 0.3 < lengths_of(paths).max() < 0.6
        distances = np.linalg.norm(paths[:, 0] - (0, y, 0), axis=1)
        assert np.median(distances) < 40 and (paths[:, 0, 1] > y).mean() > 0.8
        assert widths[distances > 50].mean() > 1.5 * widths[distances < 6].mean()
        camera.location.y = -900
        bpy.ops.facetry.rebuild()


def test_grass_sways_downwind_about_its_roots_and_converts_as_it_stands():
    bpy.ops.mesh.primitive_plane_add(rotation=(0, 0, 1))
    ground = bpy.context.object
    bpy.ops.facetry.grow_strands(count=300)
    still = scenes.blades(grass := bpy.context.object).mean(axis=2)
    bpy.ops.object.effector_add(type="WIND", rotation=(0, np.pi / 2, 0))
    scenes.select(grass)
    bpy.ops.facetry.rebuild()
    poses = []
    for frame in 40, 1, 40:
        bpy.context.scene.frame_set(frame)
        poses.append((blades := scenes.blades(grass)).mean(axis=2))
    assert np.array_equal(poses[0], poses[2]) and np.abs(poses[0] - poses[1]).max() > 0.02
    np.testing.assert_allclose(poses[0][:, 0], still[:, 0], atol=1e-5)
    np.testing.assert_allclose(lengths_of(poses[0][:, ::4]), lengths_of(still[:, ::4]), atol=1e-5)
    x, y, _ = (poses[0] - still)[:, -1].mean(axis=0)
    assert x > 0.01 and x > 3 * abs(y)
    bpy.ops.facetry.convert_to_mesh()
    copied = scenes.positions(bpy.context.object.data) @ np.array(ground.matrix_world)[:3, :3].T
    np.testing.assert_allclose(np.sort(copied, axis=0), np.sort(blades.reshape(-1, 3), axis=0), atol=2e-3)


def test_blades_have_the_material_of_their_object():
    bpy.ops.mesh.primitive_plane_add()
    bpy.ops.facetry.grow_strands(count=5)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    shown = [each.object.data.materials[-1].name for each in instances if each.is_instance]
    assert shown == ["Facetry Grass"]


def test_fur_takes_its_colour_from_a_texture_and_its_length_from_a_group():
    bpy.ops.mesh.primitive_plane_add()
    skin, image = bpy.context.object, bpy.data.images.new("Halves", 2, 1)
    image.pixels = [1, 0, 0, 1, 0, 0, 1, 1]
    skin.data.materials.append(material := bpy.data.materials.new("Pelt"))
    if material.node_tree is None:
        material.use_nodes = True
    tree = material.node_tree
    picture = tree.nodes.new("ShaderNodeTexImage")
    picture.image, picture.interpolation = image, "Closest"
    tree.links.new(picture.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    skin.vertex_groups.new(name="Long").add([2, 3], 1, "REPLACE")
    bpy.ops.facetry.grow_strands(
        count=200, preset="FUR", length_group="Long", length=0.2, variation=0, clumping=0
    )
    data = bpy.context.object.data
    paths = scenes.column(data.points, "position", 3).reshape(-1, 5, 3)
    red, _, blue, _ = scenes.column(data.attributes["colour"].data, "color", 4)[::5].T
    assert np.array_equal(red > blue, paths[:, 0, 0] < 0)
    np.testing.assert_allclose(lengths_of(paths), 0.1 * (paths[:, 0, 1] + 1), atol=1e-4)
    bpy.ops.facetry.grow_strands(preset="FUR", count=200, first_colour=(0, 1, 0, 1))
    assert not scenes.column(data.attributes["colour"].data, "color", 4)[::5, 0].any()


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
