import bmesh
import bpy
import numpy as np
import pytest

from facetry.addon.catalogue import NPATCH
from facetry.addon.live import rebuild as live
from facetry.addon.recipes.build import build
from facetry.addon.recipes.storage import StoredStep, recipe_of
from facetry.addon.recipes.tool import tool_for
from facetry.core.jobs import finish
from facetry.core.limits import DEFAULT_LIMIT
from facetry.core.surfaces import NPatchSettings
from support import scenes

ops = bpy.ops.facetry


def smoothed(make=scenes.character, **settings):
    obj = make()
    ops.npatch(**{"segments": 2, **settings})
    return obj, obj.facetry.steps[0].npatch


def kept_meshes():
    return [data for data in bpy.data.meshes if data.use_fake_user]


def test_restore_gives_everything_back():
    obj = scenes.character()
    obj.data.normals_split_custom_set_from_vertices([(0, 0.6, 0.8)] * 42)
    before = scenes.everything()
    ops.npatch()
    ops.restore_original()
    assert scenes.everything() == before and not recipe_of(obj) and scenes.is_valid(obj.data)


def test_a_changed_setting_rebuilds_at_once_unless_live_is_off(tmp_path):
    smoothed()
    scenes.reopen(tmp_path / "later.blend")
    obj = bpy.context.object
    obj.facetry.steps["npatch"].npatch.segments = 3
    assert len(obj.data.polygons) == 720
    obj.facetry.live = False
    obj.facetry.steps["npatch"].npatch.segments = 5
    assert len(obj.data.polygons) == 720
    obj.facetry.live = True
    assert len(obj.data.polygons) == 2000 and not kept_meshes()


def test_a_change_that_keeps_the_topology_matches_a_fresh_build():
    obj, settings = smoothed()
    settings.strength = 0.3
    changed = scenes.contents(obj)
    ops.restore_original()
    ops.npatch(segments=2, strength=0.3)
    assert changed == scenes.contents(obj)


def test_a_refused_setting_leaves_the_result_and_says_why():
    obj, settings = smoothed()
    settings.vertex_group = "tail"
    assert len(obj.data.polygons) == 320 and "no vertex group 'tail'" in live.problem_of(obj)
    settings.vertex_group = ""
    assert not live.problem_of(obj)


def test_later_steps_replay_over_a_changed_one():
    obj = scenes.ball()
    steps = [StoredStep(tool_for(NPATCH), NPatchSettings(segments=n)) for n in (2, 3)]
    finish(build([obj], lambda subject: steps, DEFAULT_LIMIT))
    assert len(obj.data.polygons) == 80 * 4 * 9
    obj.facetry.steps[0].npatch.segments = 4
    assert len(obj.data.polygons) == 80 * 16 * 9
    ops.remove_step(index=0)
    assert len(obj.data.polygons) == 80 * 9
    ops.remove_step(index=0)
    assert len(obj.data.polygons) == 80 and not recipe_of(obj)


def test_a_rebuild_keeps_what_the_user_gave_the_result():
    obj, settings = smoothed()
    obj.data.materials[1] = bpy.data.materials.new("silk")
    obj.modifiers.new("Thick", "SOLIDIFY")
    obj.data.shape_keys.key_blocks["tall"].slider_max = 3
    settings.segments = 3
    for action in lambda: None, ops.restore_original:
        action()
        assert obj.data.materials.keys() == ["skin", "silk"] and obj.modifiers.keys() == ["Rig", "Thick"]
        assert obj.data.shape_keys.key_blocks["tall"].slider_max == 3
        assert {face.material_index for face in obj.data.polygons} == {0, 1}


def test_renamed_bones_and_shape_keys_stay_renamed():
    obj, settings = smoothed(vertex_group="top")
    obj.parent.data.bones["top"].name = "head"
    obj.data.shape_keys.key_blocks["tall"].name = "stretch"
    settings.segments = 3
    assert len(obj.data.polygons) == 720 and settings.vertex_group == "head"
    ops.restore_original()
    assert obj.vertex_groups.keys() == ["head", "unused", "bottom"]
    assert obj.data.shape_keys.key_blocks.keys() == ["Basis", "stretch", "wide"] and not kept_meshes()


def materials_by_height(obj):
    return {
        (face.center.z > 0, obj.data.materials[face.material_index].name)
        for face in obj.data.polygons
        if abs(face.center.z) > 0.4
    }


@pytest.mark.parametrize("action", ["rebuild", "restore_original", "edit_original"])
def test_materials_stay_on_their_faces(action):
    obj, _ = smoothed()
    obj.data.materials[1] = bpy.data.materials.new("silk")
    bpy.data.materials["cloth"].name = "renamed"
    bpy.ops.object.material_slot_move(direction="DOWN" if obj.active_material_index == 0 else "UP")
    getattr(ops, action)()
    if action == "edit_original":
        ops.finish_editing()
    assert obj.data.materials.keys() == ["silk", "skin"]
    assert materials_by_height(obj) == {(True, "skin"), (False, "silk")}


def test_things_are_known_by_their_contents_when_names_and_places_change():
    obj, settings = smoothed()
    keys, groups = obj.data.shape_keys.key_blocks, obj.vertex_groups
    keys["tall"].name, keys["wide"].name = "A", "B"
    obj.active_shape_key_index = 2
    bpy.ops.object.shape_key_move(type="UP")
    groups[0].name, groups[2].name, groups[0].name = "spare", "top", "bottom"
    obj.data.uv_layers["Lightmap"].name = "Baked"
    settings.segments = 3
    found = scenes.contents(obj)
    assert len(found["faces"]) == 720 and list(found["keys"]) == ["Basis", "B", "A"]
    assert np.max(found["keys"]["A"], axis=0)[2] == 2 and found["weights"][0] == {"top": 1}
    assert set(found["uvs"]) == {"UVMap", "Baked"} and obj.data.uv_layers.active.name == "Baked"
    assert [d.data_path for d in obj.data.shape_keys.animation_data.drivers] == ['key_blocks["B"].value']


def test_a_renamed_bone_survives_beside_a_new_group():
    obj, _ = smoothed()
    obj.parent.data.bones["top"].name = "head"
    obj.vertex_groups.new(name="extra")
    ops.rebuild()
    assert obj.vertex_groups.keys() == ["head", "unused", "bottom", "extra"] and not kept_meshes()


def test_a_vertex_group_may_have_an_attribute_s_name():
    obj = scenes.character()
    obj.vertex_groups["top"].name = "Dirt"
    names = obj.vertex_groups.keys(), sorted(obj.data.color_attributes.keys())
    for action in ops.npatch, ops.rebuild, ops.restore_original:
        action()
        assert (obj.vertex_groups.keys(), sorted(obj.data.color_attributes.keys())) == names


def test_shape_keys_follow_the_cage():
    obj, _ = smoothed()
    ops.edit_original()
    bpy.ops.object.mode_set(mode="OBJECT")
    cage = bpy.context.object
    keys = cage.data.shape_keys.key_blocks
    cage.shape_key_remove(keys["wide"])
    jaw = cage.shape_key_add(name="jaw", from_mix=False)
    scenes.drive(jaw, "slider_max", cage.data.shape_keys, 'key_blocks["Basis"].value')
    keys["tall"].name, keys[1].vertex_group = "stretch", "top"
    ops.finish_editing()
    key = obj.data.shape_keys
    assert key.key_blocks.keys() == ["Basis", "stretch", "jaw"] and key.key_blocks[1].vertex_group == "top"
    drivers = {d.data_path: d.driver.variables[0].targets[0].id for d in key.animation_data.drivers}
    assert drivers.pop('key_blocks["jaw"].slider_max') == key and not any("jaw" in path for path in drivers)
    bpy.context.scene.frame_set(11)
    assert key.key_blocks["stretch"].value == 1


def test_the_cage_is_where_the_result_is_after_an_applied_transform():
    obj, _ = smoothed(scenes.ball)
    obj.scale, obj.location = (2, 2, 2), (3, 0, 0)
    bpy.ops.object.transform_apply()
    placed = scenes.positions(obj.data)
    ops.edit_original()
    ops.finish_editing()
    np.testing.assert_allclose(scenes.positions(obj.data), placed, atol=1e-4)
    assert list(bpy.data.objects) == [obj]


def test_a_child_stays_on_its_vertex_through_welding():
    obj = scenes.ball()
    obj.modifiers.new("Split", "EDGE_SPLIT").split_angle = 0
    bpy.ops.object.modifier_apply(modifier="Split")
    child = bpy.data.objects.new("Child", None)
    child.parent, child.parent_type, child.parent_vertices = obj, "VERTEX", (200, 0, 0)
    place = scenes.positions(obj.data)[200]
    for action in ops.npatch, ops.restore_original:
        action()
        assert np.array_equal(scenes.positions(obj.data)[child.parent_vertices[0]], place)


EDITS = {
    "sculpt": lambda obj: setattr(obj.data.vertices[50].co, "x", 3),
    "paint": lambda obj: setattr(obj.data.color_attributes["Dirt"].data[9], "color", (1, 0, 0, 1)),
    "weights": lambda obj: obj.vertex_groups["top"].add([77], 0.123, "REPLACE"),
    "uv": lambda obj: setattr(obj.data.uv_layers[0].data[9], "uv", (5, 5)),
    "key": lambda obj: setattr(obj.data.shape_keys.key_blocks["wide"].data[9], "co", (5, 5, 5)),
    "new key": lambda obj: obj.shape_key_add(name="smile"),
    "seam": lambda obj: setattr(obj.data.edges[99], "use_seam", True),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("action", ["rebuild", "restore_original"])
def test_an_edited_result_pauses_live_and_is_kept(edit, action):
    obj, settings = smoothed()
    EDITS[edit](obj)
    edited = scenes.contents(obj)
    settings.segments = 3
    assert scenes.contents(obj) == edited and live.problem_of(obj) == live.EDITED
    getattr(ops, action)()
    assert len(obj.data.polygons) == (720 if action == "rebuild" else 80) and not live.problem_of(obj)
    (kept,) = kept_meshes()
    assert scenes.contents(bpy.data.objects.new("Kept", kept)) == edited


def test_looking_at_the_result_in_edit_mode_is_no_edit():
    obj, settings = smoothed()
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="INVERT")
    bpy.ops.object.mode_set(mode="OBJECT")
    settings.segments = 3
    assert len(obj.data.polygons) == 720


@pytest.mark.parametrize("action", ["rebuild", "restore_original"])
def test_an_applied_transform_reaches_the_original(action):
    obj, _ = smoothed(scenes.ball)
    obj.scale, obj.location = (3, 3, 3), (10, 0, 0)
    bpy.ops.object.transform_apply()
    getattr(ops, action)()
    radii = np.linalg.norm(scenes.positions(obj.data) - (10, 0, 0), axis=1)
    np.testing.assert_allclose(radii, 3, atol=0.03)


@pytest.mark.parametrize("linked", [False, True])
def test_a_duplicate_goes_its_own_way(linked):
    first, _ = smoothed()
    before = scenes.contents(first)
    second = scenes.duplicate(first, linked)
    second.facetry.steps[0].npatch.segments = 3
    ops.edit_original()
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.subdivide()
    ops.finish_editing()
    assert len(second.data.polygons) == 320 * 9
    scenes.select(first)
    ops.rebuild()
    assert scenes.contents(first) == before


def test_selected_users_of_one_mesh_go_on_sharing_it():
    first = scenes.ball()
    second = scenes.duplicate(first, linked=True)
    scenes.select(first, second)
    for action, faces in (ops.npatch, 1280), (ops.rebuild, 1280), (ops.restore_original, 80):
        action()
        assert first.data == second.data and len(first.data.polygons) == faces
    assert len(bpy.data.meshes) == 1


def test_the_result_follows_edits_to_the_original():
    obj, _ = smoothed()
    before = scenes.census()
    ops.edit_original()
    cage = bpy.context.object
    assert cage.mode == "EDIT" and cage.hide_render and len(cage.data.polygons) == 80
    next(iter(bmesh.from_edit_mesh(cage.data).verts)).co.z = -4
    obj.facetry.steps[0].npatch.segments = 3
    assert scenes.positions(obj.data)[0, 2] == -4 and cage.mode == "EDIT"

    bpy.ops.object.mode_set(mode="OBJECT")
    cage.shape_key_add(name="smile", from_mix=False).slider_max = 2
    cage.vertex_groups.new(name="lips").add([0], 1, "REPLACE")
    cage.data.materials.append(bpy.data.materials["skin"])
    ops.finish_editing()
    assert bpy.context.object == obj and scenes.census()["meshes"] == before["meshes"]
    assert obj.data.shape_keys.key_blocks["smile"].slider_max == 2
    assert obj.vertex_groups["lips"].weight(0) == 1 and len(obj.data.materials) == 3


@pytest.mark.parametrize("action", ["restore_original", "apply_recipe"])
def test_ending_a_recipe_puts_its_cage_away(action):
    obj, _ = smoothed(scenes.ball)
    ops.edit_original()
    getattr(ops, action)()
    assert list(bpy.data.objects) == [obj] and list(bpy.data.meshes) == [obj.data]


def test_apply_keeps_the_result_alone():
    obj, _ = smoothed()
    result = scenes.contents(obj)
    ops.apply_recipe()
    assert scenes.contents(obj) == result and not recipe_of(obj) and len(bpy.data.meshes) == 1


def test_a_deleted_original_is_reported():
    obj, _ = smoothed()
    bpy.data.meshes.remove(obj.facetry.original)
    with pytest.raises(RuntimeError, match="The original of 'Hero' was deleted"):
        ops.rebuild()
    ops.apply_recipe()
    assert len(obj.data.polygons) == 320


def test_a_recipe_from_a_newer_release_is_left_alone():
    obj, _ = smoothed()
    obj.facetry.version += 1
    with pytest.raises(RuntimeError, match="from a newer Facetry"):
        ops.rebuild()


def test_a_failure_in_edit_mode_stays_in_edit_mode():
    obj = scenes.ball()
    bpy.ops.object.mode_set(mode="EDIT")
    with pytest.raises(RuntimeError, match="needs a camera"):
        ops.npatch(detail="CAMERA")
    assert obj.mode == "EDIT"


def test_a_cage_stands_for_its_surface_and_editing_it_can_be_finished():
    bpy.ops.facetry.add_patch()
    surface = bpy.context.object
    bpy.ops.facetry.edit_original()
    bpy.ops.facetry.bake_texture(size=8)
    assert (
        surface.facetry.steps.keys() == ["patch_surface", "bake_texture"] and not surface.parent.facetry.steps
    )
    bpy.ops.facetry.finish_editing()
    assert bpy.context.object == surface


@pytest.mark.parametrize("tool", ["voxelize", "grow_strands", "add_particles"])
def test_what_is_made_from_a_cage_is_made_from_its_surface(tool):
    bpy.ops.facetry.add_patch()
    surface = bpy.context.object
    scenes.select(surface.parent)
    getattr(bpy.ops.facetry, tool)(**{"voxelize": {"resolution": 4}}.get(tool, {"count": 5}))
    bpy.ops.facetry.edit_original()
    assert bpy.context.object == surface


def test_steps_can_be_reordered_and_stay_folded():
    obj = scenes.ball()
    ops.bake_texture(target="VERTICES")
    ops.npatch(segments=3)
    obj.facetry.steps["npatch"].expanded = False
    ops.move_step(index=1, to=0)
    assert [(step.tool, step.expanded) for step in obj.facetry.steps] == [
        ("npatch", False),
        ("bake_texture", True),
    ]
    moved = scenes.contents(obj)
    ops.restore_original()
    ops.npatch(segments=3)
    ops.bake_texture(target="VERTICES")
    assert scenes.contents(obj) == moved


def test_a_generator_stays_first():
    ops.add_terrain(levels=2)
    ops.npatch()
    with pytest.raises(RuntimeError, match="must stay first"):
        ops.move_step(index=1, to=0)


@pytest.mark.parametrize("kind", ["refined", "voxels", "terrain"])
def test_show_before_changes_the_viewport_alone(kind):
    obj = scenes.ball(location=(3, 0, 0))
    if kind == "terrain":
        ops.add_terrain(levels=3)
        obj = bpy.context.object
    before = scenes.positions(obj.data) + obj.location
    ops.voxelize(resolution=3) if kind == "voxels" else ops.npatch(segments=2)
    obj, after = bpy.context.object, scenes.everything()
    ops.show_before()
    np.testing.assert_allclose(scenes.positions(scenes.evaluated(obj)) + obj.location, before, atol=1e-5)
    assert scenes.everything()["meshes"] == after["meshes"] and not obj.modifiers[0].show_render
    ops.show_before()
    assert scenes.everything() == after


def test_a_result_that_is_converted_to_another_type_is_an_ordinary_object():
    scenes.in_view()
    ops.draw_lines()
    bpy.ops.object.convert(target="MESH")
    assert not ops.rebuild.poll()
    ops.npatch(segments=1)
    assert bpy.context.object.facetry.steps.keys() == ["npatch"]


@pytest.mark.parametrize("subdivisions", [1, 32, 64])
def test_a_flat_grid_s_original_follows_an_applied_transform_exactly(subdivisions):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=subdivisions, y_subdivisions=subdivisions)
    obj = bpy.context.object
    ops.project_texture()
    obj.scale, obj.rotation_euler = (2, 3, 1), (0.3, 0.2, 1)
    bpy.ops.object.transform_apply()
    placed = scenes.positions(obj.data)
    ops.restore_original()
    np.testing.assert_allclose(scenes.positions(obj.data), placed, atol=1e-5)
    assert not kept_meshes()


@pytest.mark.parametrize("then", ["setting", "tool"])
def test_terrain_gets_an_applied_transform_back(then):
    ops.add_terrain(preset="ISLAND", levels=6)
    land = bpy.context.object
    land.rotation_euler.z, land.scale = 0.7, (2, 2, 2)
    bpy.context.view_layer.update()
    placed, sea = np.array(land.matrix_world), np.array(land.children[0].matrix_world)
    bpy.ops.object.transform_apply()
    if then == "tool":
        ops.bake_texture(size=8)
    else:
        land.facetry.steps[0].add_terrain.seed = 1
    bpy.context.view_layer.update()
    np.testing.assert_allclose([land.matrix_world, land.children[0].matrix_world], [placed, sea], atol=1e-3)
    assert land.facetry.steps[0].tool == "add_terrain" and not live.problem_of(land) and not kept_meshes()


@pytest.mark.parametrize("mode", ["EDIT", "SCULPT", "VERTEX_PAINT", "WEIGHT_PAINT", "TEXTURE_PAINT"])
def test_visiting_a_mode_and_adding_an_empty_group_is_no_edit(mode):
    obj = scenes.ball()
    obj.shape_key_add()
    obj.shape_key_add().data[0].co.x = -0.0
    ops.project_texture()
    for each in mode, "OBJECT":
        bpy.ops.object.mode_set(mode=each)
    obj.vertex_groups.new(name="later")
    ops.npatch(segments=2)
    assert len(obj.facetry.steps) == 2 and obj.vertex_groups.keys() == ["later"] and not kept_meshes()


def test_other_tools_see_the_result_while_it_shows_before():
    obj, _ = smoothed(scenes.ball, segments=4)
    ops.voxelize(resolution=16)
    expected = scenes.positions(bpy.context.object.data)
    ops.restore_original()
    ops.show_before()
    ops.voxelize(resolution=16)
    assert np.array_equal(scenes.positions(bpy.context.object.data), expected)
    assert len(scenes.evaluated(obj).polygons) == 80


def test_a_cage_whose_result_is_deleted_is_an_ordinary_object():
    obj, _ = smoothed(scenes.ball)
    ops.edit_original()
    bpy.ops.object.mode_set(mode="OBJECT")
    cage = bpy.context.object
    scenes.select(obj)
    bpy.ops.object.delete()
    assert not (cage.hide_render or any(cage.lock_location)) and cage.display_type == "TEXTURED"
