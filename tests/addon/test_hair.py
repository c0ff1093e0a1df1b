"""Groomed hair, as particles or as Curves, outlasts every change of its surface."""

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

from facetry.addon.recipes.bindings import bindings_kept
from facetry.addon.recipes.storage import quietly
from support import scenes
from support.checks import farthest
from support.rebuilding import TURN, changes, pose_by_key, slide

ops = bpy.ops.facetry


def groom(obj, use_modifier_stack):
    obj.modifiers.new("Hair", "PARTICLE_SYSTEM")
    settings = obj.particle_systems[0].settings
    settings.type, settings.count, settings.hair_length = "HAIR", 30, 0.5
    settings.use_modifier_stack = use_modifier_stack
    bpy.ops.object.mode_set(mode="PARTICLE_EDIT")
    bpy.context.scene.tool_settings.particle_edit.select_mode = "TIP"
    bpy.ops.particle.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(0, 0, 0.2))
    bpy.ops.object.mode_set(mode="OBJECT")


def strands(obj):
    system = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).particle_systems[0]
    return np.array([[key.co[:] for key in particle.hair_keys] for particle in system.particles])


@pytest.mark.parametrize("extra", ["nothing", "pose", "subdivision", "modifier stack", "hidden hair"])
def test_groomed_hair_stays_where_it_was(extra):
    obj = scenes.ball(location=(1, 2, 3))
    if extra in ("subdivision", "modifier stack"):
        obj.modifiers.new("Fine", "SUBSURF")
    groom(obj, extra == "modifier stack")
    if extra == "pose":
        pose_by_key(obj)
    before = strands(obj)
    obj.modifiers["Hair"].show_viewport = extra != "hidden hair"
    for _ in changes(obj, is_coarse="Fine" in obj.modifiers):
        obj.modifiers["Hair"].show_viewport = True
        after, surface = strands(obj), BVHTree.FromObject(obj, bpy.context.evaluated_depsgraph_get())
        assert np.abs(after - before).max() < 0.16 and not obj.particle_systems[0].is_global_hair
        assert max(surface.find_nearest(root)[3] for root in after[:, 0]) < 0.02
        obj.modifiers["Hair"].show_viewport = extra != "hidden hair"
    assert farthest(after[:, -1], before[:, -1]) < 0.04


def test_hair_keeps_its_shape_when_no_surface_is_left():
    obj = scenes.ball()
    groom(obj, False)
    before = strands(obj)
    with bindings_kept([obj]):
        obj.data.clear_geometry()
    np.testing.assert_allclose(strands(obj), before, atol=1e-5)


def groom_curves(obj):
    """A short strand on each face, in an object that stands elsewhere than its surface."""
    hair = bpy.data.objects.new("Fur", bpy.data.hair_curves.new("Fur"))
    bpy.context.scene.collection.objects.link(hair)
    hair.data.surface, hair.matrix_world = obj, TURN
    add_strands(hair, obj.data.polygons)
    return hair


def add_strands(hair, faces):
    bpy.context.view_layer.update()
    to_hair, first = hair.matrix_world.inverted() @ hair.data.surface.matrix_world, len(hair.data.points)
    hair.data.add_curves([2] * len(faces))
    for number, face in enumerate(faces):
        for end in 0, 1:
            hair.data.points[first + 2 * number + end].position = to_hair @ (
                face.center + 0.02 * end * face.normal
            )


def curve_points(hair):
    """(strands, 2, 3) in the space of their surface."""
    to_surface = hair.data.surface.matrix_world.inverted() @ hair.matrix_world
    return np.array([to_surface @ point.position for point in hair.data.points]).reshape(-1, 2, 3)


def root_gap(hair):
    data = hair.data.surface.data
    tree = BVHTree.FromPolygons(scenes.positions(data).tolist(), [face.vertices for face in data.polygons])
    return max(tree.find_nearest(root)[3] for root in curve_points(hair)[:, 0])


def test_groomed_curves_move_with_the_surface_and_come_back():
    obj = scenes.ball(location=(1, 2, 3))
    obj.scale = 1, 2, 0.5
    hair = groom_curves(obj)
    before, names = curve_points(hair), hair.data.attributes.keys()
    for _ in changes(obj):
        after = curve_points(hair)
        assert root_gap(hair) < 1e-5
        np.testing.assert_allclose(np.diff(after, axis=1), np.diff(before, axis=1), atol=1e-5)
    np.testing.assert_allclose(after, before, atol=1e-5)
    assert hair.data.attributes.keys() == names


def test_curves_that_are_added_later_follow_a_change_of_shape_alone():
    obj = scenes.ball()
    hair = groom_curves(obj)
    ops.npatch()
    add_strands(hair, list(obj.data.polygons)[::50])
    before = curve_points(hair)
    for strength in 0.3, 0, 0.7, 1:
        obj.facetry.steps[0].npatch.strength = strength
        assert root_gap(hair) < 1e-5
    np.testing.assert_allclose(curve_points(hair), before, atol=1e-5)


def test_generated_strands_are_left_to_their_recipe():
    obj = scenes.ball()
    bpy.ops.mesh.uv_texture_add()
    ops.grow_strands(preset="FUR", count=50)
    fur = bpy.context.object
    fur.facetry.live = False
    before = [point.position[:] for point in fur.data.points]
    scenes.select(obj)
    ops.npatch()
    assert fur.data.surface == obj and [point.position[:] for point in fur.data.points] == before


def test_curves_are_right_after_undoing_live_changes():
    groom_curves(scenes.ball())
    ops.npatch()
    for _ in range(4):
        bpy.ops.ed.undo_push()
    for segments in 1, 2, 5:
        with quietly():
            bpy.data.objects["Ball"].facetry.steps[0].npatch.segments = segments
        bpy.ops.ed.undo_push()
        slide(bpy.data.objects["Ball"], segments)
    for step in [bpy.ops.ed.undo] * 3 + [bpy.ops.ed.redo] * 3:
        step()
        scenes.run_live()
        assert root_gap(bpy.data.objects["Fur"]) < 1e-5
