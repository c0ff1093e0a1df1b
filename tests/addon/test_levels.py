"""Levels of detail that are simplified from level 0."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from facetry.addon import catalogue, cli
from facetry.addon.live import rebuild
from facetry.addon.recipes.tool import tool_for
from facetry.addon.ui.level_figures import figures_of
from facetry.core.jobs import finish
from facetry.core.limits import DEFAULT_LIMIT
from support import fbx, scenes

ops = bpy.ops.facetry


def levels_of(name, count=3):
    return [bpy.data.objects[f"{name}_LOD{number}"] for number in range(count)]


def triangles(objects):
    return [len(obj.data.loops) - 2 * len(obj.data.polygons) for obj in objects]


def globe(name="Globe", radius=1):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=4, radius=radius)
    bpy.context.object.name = name
    return bpy.context.object


def test_level_0_is_what_the_user_had_and_each_next_has_a_quarter():
    obj = globe()
    before = scenes.contents(obj)
    ops.make_lods()
    levels = levels_of("Globe")
    assert levels[0] == obj and scenes.contents(obj) == before and not obj.facetry.steps
    assert triangles(levels) == [1280, 320, 80]
    assert [(level.visible_get(), level.hide_render) for level in levels] == [(1, 0), (0, 1), (0, 1)]


def test_a_level_keeps_the_rig_the_shape_keys_and_their_drivers():
    obj = scenes.character()
    ops.make_lods(levels=2)
    level = levels_of("Hero", 2)[1]
    ops.show_level(level=1)
    bpy.context.scene.frame_set(11)
    assert np.abs(scenes.positions(scenes.evaluated(level))).max(axis=0) == pytest.approx((2, 1, 2), rel=0.35)
    assert level.find_armature() and level.vertex_groups.keys() == obj.vertex_groups.keys()
    assert list(level.data.materials) == list(obj.data.materials)


def test_levels_share_a_texture_that_is_baked_before_or_after_they_are_made():
    obj = globe()
    ops.make_lods()
    ops.bake_texture(size=16)
    for again in False, True:
        if again:
            ops.make_lods()
        assert {level.active_material for level in levels_of("Globe")} == {obj.active_material} != {None}
        assert len(bpy.data.images) == 1
        assert {level.data.uv_layers.active.name for level in levels_of("Globe")} == {
            obj.data.uv_layers.active.name
        }


def test_levels_follow_a_setting_and_an_edit_of_level_0():
    obj = globe()
    ops.simplify(ratio=0.5)
    ops.make_lods()
    obj.facetry.steps[0].simplify.ratio = 0.75
    assert triangles(levels_of("Globe")) == [960, 240, 60]
    ops.restore_original()
    obj.data.transform(Matrix.Scale(3, 4))
    obj.shape_key_add(name="Basis")
    obj.data.update()
    scenes.run_live()
    for level in levels_of("Globe")[1:]:
        assert scenes.positions(level.data).max() == pytest.approx(1, abs=0.1)
        assert "press Rebuild" in rebuild.problem_of(level)
    ops.rebuild()
    assert all(
        scenes.positions(level.data).max() > 2.7 and level.data.shape_keys for level in levels_of("Globe")
    )


def bounds(obj):
    points = [obj.matrix_world @ vertex.co for vertex in obj.data.vertices]
    return np.array([np.min(points, axis=0), np.max(points, axis=0)])


def test_levels_stay_on_level_0_when_it_is_moved_or_its_transform_is_applied():
    obj = globe("Ball")
    obj.location.x = 5
    ops.make_lods()
    assert obj.parent.location.x == 5
    obj.location.y, obj.scale = 3, (2, 2, 2)
    for action in bpy.context.view_layer.update, bpy.ops.object.transform_apply:
        action()
        ops.rebuild()
        bpy.context.view_layer.update()
        for level in levels_of("Ball"):
            np.testing.assert_allclose(bounds(level), [(3, 1, -2), (7, 5, 2)], atol=0.3)


def test_a_new_material_waits_for_rebuild_and_the_shape_does_not():
    obj = globe()
    ops.make_lods(levels=2)
    level = levels_of("Globe", 2)[1]
    scenes.run_live()
    obj.data.materials.append(bpy.data.materials.new("Paint"))
    obj.data.transform(Matrix.Scale(3, 4))
    obj.data.update()
    scenes.run_live()
    assert scenes.positions(level.data).max() > 2.7 and "materials" in rebuild.problem_of(level)
    ops.rebuild()
    assert level.data.materials.keys() == ["Paint"]


def test_making_them_again_keeps_what_was_tuned():
    globe()
    ops.make_lods()
    levels_of("Globe")[1].facetry.steps[0].level.ratio = 0.5
    for ratio, last in (0.25, 160), (0.5, 320):
        ops.make_lods(ratio=ratio)
        assert triangles(levels_of("Globe")) == [1280, 640, last]


def test_levels_from_elsewhere_are_shown_and_set_aside_and_never_deleted():
    scenes.select(coarse := scenes.ball("Rock_LOD1"), finest := globe("Rock_LOD0"))
    ops.show_level(level=1)
    assert coarse.visible_get() and not finest.visible_get()
    ops.make_lods(levels=2, group=False)
    assert bpy.data.objects.keys() == ["Rock_LOD0", "Rock_LOD1", "Rock_LOD1 (edited)"]
    assert (finest.name, coarse.name) == ("Rock_LOD0", "Rock_LOD1 (edited)") and finest.visible_get()


def test_the_parts_of_a_character_share_each_levels_triangles():
    rig = scenes.character().parent
    parts = [globe("Big"), globe("Small", 0.1)]
    for part in parts:
        part.modifiers.new("Rig", "ARMATURE").object = rig
    scenes.select(*parts)
    ops.make_lods(levels=2)
    big, small = triangles([bpy.data.objects["Big_LOD1"], bpy.data.objects["Small_LOD1"]])
    assert big + small == pytest.approx(640, rel=0.02) and big > 8 * small


@pytest.mark.parametrize("parent_type", ["OBJECT", "BONE"])
def test_the_group_moves_nothing(parent_type):
    rig, obj = scenes.character().parent, globe()
    rig.location, rig.rotation_euler, obj.location = (1, 2, 3), (1, 0, 1), (4, 0, 0)
    obj.parent, obj.parent_type, obj.parent_bone = rig, parent_type, "top"
    obj.matrix_parent_inverse = Matrix.Translation((0, 5, 0))
    bpy.context.view_layer.update()
    placed = np.array(obj.matrix_world)
    for _ in range(2):
        ops.make_lods()
        bpy.context.view_layer.update()
        assert obj.parent.parent == rig and list(obj.parent.children) == levels_of("Globe")
        for level in levels_of("Globe"):
            np.testing.assert_allclose(np.array(level.matrix_world), placed, atol=1e-5)


def test_one_level_is_shown_at_a_time():
    globe()
    ops.make_lods()
    for number in 2, 0:
        ops.show_level(level=number)
        shown = levels_of("Globe")[number]
        assert [obj for obj in levels_of("Globe") if obj.visible_get() or not obj.hide_render] == [shown]
        assert bpy.context.selected_objects == [shown] == [bpy.context.object]
    with pytest.raises(RuntimeError, match="The last level is 2"):
        ops.show_level(level=3)


def test_the_error_is_in_the_scene_and_gives_the_distance_for_a_pixel():
    obj = globe()
    obj.scale = 10, 10, 10
    ops.make_lods()
    bpy.context.view_layer.update()
    _, middle, coarse = figures_of(obj)
    # A chord of a sphere with n triangles sags by about 5 r / n.
    assert 0.5 < coarse.error / (5 * 10 / 80) < 1.5 and 3 < coarse.error / middle.error < 6
    assert coarse.distance == pytest.approx(coarse.error * 1920 * 50 / 36)


@pytest.mark.parametrize("by_command", [False, True])
@pytest.mark.parametrize("make", [globe, scenes.character])
def test_an_fbx_has_a_lod_group(make, by_command, tmp_path):
    name, path = make().name, str(tmp_path / "levels.fbx")
    if by_command:
        scenes.reopen(tmp_path / "in.blend")
        assert cli.run(["make_lods", str(tmp_path / "in.blend"), path]) == 0
    else:
        ops.make_lods()
        bpy.ops.export_scene.fbx(filepath=path)
    assert fbx.lod_groups(path) == [[[f"{name}_LOD{number}", name == "Hero"] for number in range(3)]]


def test_levels_of_a_box_do_not_ask_for_a_setting_that_they_lack():
    bpy.ops.mesh.primitive_cube_add()
    tool = tool_for(catalogue.LEVELS)
    outcome = finish(tool.run([bpy.context.object], tool.settings(), DEFAULT_LIMIT))
    assert outcome.warnings == ["Each object keeps at least 12 triangles"]
