"""Nothing of the user's is lost: sculpts, marks, paint, changed materials, and edits under a new tool."""

import bpy
import numpy as np
import pytest

from facetry.addon.live import rebuild as live
from support import scenes

ops = bpy.ops.facetry
LAYER_TOOLS = {
    "bake_lighting": {},
    "project_texture": {},
    "bake_texture": {"size": 8},
    "bake_normal_map": {"size": 8},
}
every_layer_tool = pytest.mark.parametrize("tool", LAYER_TOOLS)


def use(tool):
    getattr(ops, tool)(**LAYER_TOOLS[tool])


def cube():
    scenes.lamp()
    bpy.ops.mesh.primitive_cube_add()
    return bpy.context.object


def shown(obj):
    return scenes.positions(scenes.evaluated(obj))


def kept(blocks):
    return [block for block in blocks if block.use_fake_user]


@every_layer_tool
def test_a_multires_sculpt_outlasts_a_step_that_keeps_the_topology(tool):
    obj = cube()
    scenes.sculpt_multires(obj)
    sculpt = shown(obj)
    use(tool)
    assert np.array_equal(shown(obj), sculpt)
    scenes.sculpt_multires(obj)  # This one is on the result alone.
    sculpt = shown(obj)
    for action in ops.rebuild, lambda: ops.bake_texture(size=4), ops.restore_original:
        action()
        assert np.array_equal(shown(obj), sculpt) and not kept(bpy.data.meshes)


@pytest.mark.parametrize(
    ("tool", "settings"),
    [
        ("npatch", {"segments": 2}),
        ("displace", {}),
        ("erode_terrain", {"levels": 1}),
        ("simplify", {"triangles": 6}),
        ("make_lods", {"segments": 2}),
        ("dual_mesh", {}),
    ],
)
def test_new_topology_is_refused_under_a_multires_sculpt(tool, settings):
    scenes.sculpt_multires(obj := cube())
    sculpt = shown(obj)
    with pytest.raises(RuntimeError, match="would lose its Multires detail"):
        getattr(ops, tool)(**settings)
    assert np.array_equal(shown(obj), sculpt)


@pytest.mark.parametrize("action", ["rebuild", "restore_original"])
def test_a_sculpt_on_a_result_pauses_live_and_is_kept(action):
    obj = scenes.ball()
    ops.npatch(segments=2)
    scenes.sculpt_multires(obj)
    sculpt = shown(obj)
    obj.facetry.steps[0].npatch.segments = 3
    assert np.array_equal(shown(obj), sculpt) and live.problem_of(obj) == live.EDITED
    getattr(ops, action)()
    (obj.data,) = kept(bpy.data.meshes)
    assert np.array_equal(shown(obj), sculpt)


def test_a_sculpt_rides_on_a_change_that_keeps_the_topology():
    obj = scenes.ball()
    ops.npatch(segments=2)
    scenes.sculpt_multires(obj)
    sculpt = shown(obj)
    for strength in 0.5, 1:
        obj.facetry.steps[0].npatch.strength = strength
        assert np.allclose(shown(obj), sculpt, atol=1e-5) == (strength == 1)


@pytest.mark.parametrize("tool", [*LAYER_TOOLS, "average_normals"])
def test_a_skin_modifier_keeps_its_radii(tool):
    obj = cube()
    obj.modifiers.new("Skin", "SKIN")
    obj.data.skin_vertices[0].data[3].radius = 0.6, 0.1
    skin = shown(obj)
    getattr(ops, tool)(**LAYER_TOOLS.get(tool, {}))
    assert np.array_equal(shown(obj), skin) and len(skin) > 8


def test_skin_radii_are_carried_to_new_topology():
    obj = cube()
    obj.modifiers.new("Skin", "SKIN")
    obj.data.skin_vertices[0].data[3].radius = 0.75, 0.75
    ops.npatch(segments=2)
    assert {vertex.radius[0] for vertex in obj.data.skin_vertices[0].data} == {0.25, 0.375, 0.5, 0.75}


@every_layer_tool
def test_a_step_that_keeps_the_topology_changes_no_other_layer(tool):
    scenes.lamp()
    obj = scenes.character()
    obj.data.normals_split_custom_set_from_vertices([(0, 0.6, 0.8)] * 42)
    scenes.mark_freestyle(obj)
    obj.data.polygons[5].hide = True
    before, normals = scenes.contents(obj), scenes.normals(obj.data)
    use(tool)
    ops.rebuild()
    after = scenes.contents(obj)
    assert {name: after["layers"][name] for name in before["layers"]} == before["layers"]
    assert (after["weights"], after["keys"]) == (before["weights"], before["keys"])
    assert np.array_equal(scenes.normals(obj.data), normals) and obj.data.polygons[5].hide
    assert not kept(bpy.data.meshes)


def test_freestyle_marks_on_a_result_are_an_edit():
    obj = scenes.ball()
    ops.npatch(segments=2)
    scenes.mark_freestyle(obj)
    obj.facetry.steps[0].npatch.segments = 3
    assert live.problem_of(obj) == live.EDITED and all(scenes.layers(obj.data)["freestyle_edge"])
    ops.npatch(segments=2)
    assert any(scenes.layers(obj.data)["freestyle_edge"]) and all(scenes.layers(obj.data)["freestyle_face"])


PICTURES = {
    "bake_texture": {"size": 8},
    "bake_normal_map": {"size": 8},
    "project_texture": {},
    "voxelize": {"resolution": 3},
    "make_backdrop": {"samples": 1},
}


@pytest.mark.parametrize("tool", PICTURES)
@pytest.mark.parametrize("ending", ["remove_step", "restore_original", "delete"])
@pytest.mark.parametrize("is_saved", [False, True])
def test_a_painted_image_is_never_deleted(tool, ending, is_saved, tmp_path):
    scenes.in_view()
    getattr(ops, tool)(**PICTURES[tool])
    (image,) = bpy.data.images
    image.pixels[:4] = 1, 0, 1, 1
    if is_saved:
        image.pack()
    if ending == "delete":
        data = bpy.context.object.data
        bpy.ops.object.delete()
        bpy.data.meshes.remove(data)
        ops.add_patch()
    else:
        getattr(ops, ending)()
    scenes.reopen(tmp_path / "later.blend")
    assert [image.pixels[:3] for image in bpy.data.images] == [(1, 0, 1)]


def test_paint_survives_muting_and_a_second_texture_over_it():
    obj = cube()
    ops.bake_texture(size=8)
    image, shader = bpy.data.images[0], obj.active_material.node_tree.nodes["Principled BSDF"]
    image.pixels[:3] = 1, 0, 1

    def feeding():
        return [link.from_node.image for link in shader.inputs["Base Color"].links]

    for mute in True, False:
        obj.facetry.steps[0].mute = mute
        assert feeding() == [image] * (not mute)
    ops.project_texture()
    assert feeding() == [bpy.data.images["Facetry Checker"]]
    ops.remove_step(index=1)
    assert feeding() == [image] and image.pixels[:3] == (1, 0, 1)


def test_changes_to_a_textured_material_stay_in_use():
    obj = cube()
    ops.bake_texture(size=8)
    tree = obj.active_material.node_tree
    shader, tint = tree.nodes["Principled BSDF"], tree.nodes.new("ShaderNodeHueSaturation")
    tree.links.new(shader.inputs["Base Color"].links[0].from_socket, tint.inputs["Color"])
    tree.links.new(tint.outputs[0], shader.inputs["Base Color"])
    obj.facetry.steps[0].bake_texture.target = "VERTICES"
    assert tint.inputs["Color"].links[0].from_node.type == "VERTEX_COLOR"
    ops.restore_original()
    assert obj.active_material.node_tree == tree and shader.inputs["Base Color"].links[0].from_node == tint


def test_a_changed_node_group_pauses_live_and_is_kept():
    ops.add_particles(count=5, frame_end=2)
    obj = bpy.context.object
    (tree := obj.modifiers[0].node_group).nodes.new("GeometryNodeTransform")
    obj.facetry.steps[0].add_particles.count = 6
    assert live.problem_of(obj) == live.EDITED
    ops.rebuild()
    assert kept(bpy.data.node_groups) == [tree] and len(obj.data.vertices) == 6


def _join(obj):
    bpy.ops.mesh.primitive_monkey_add(location=(5, 0, 0))
    scenes.select(obj, bpy.context.object)
    bpy.ops.object.join()


def _separate(obj):
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="DESELECT")
    bpy.ops.object.mode_set(mode="OBJECT")
    obj.data.polygons[0].select = True
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.separate()
    bpy.ops.object.mode_set(mode="OBJECT")


def _extrude(obj):
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.extrude_faces_move(TRANSFORM_OT_shrink_fatten={"value": 0.5})
    bpy.ops.object.mode_set(mode="OBJECT")


def _repair(obj):
    scenes.delete_faces(obj.data, [0])
    ops.repair_mesh()


@pytest.mark.parametrize("edit", [_extrude, _join, _separate, _repair, lambda obj: ops.dual_mesh()])
@pytest.mark.parametrize("first", ["project_texture", "npatch", "bake_lighting"])
def test_light_is_baked_on_what_the_user_sees(first, edit):
    obj = cube()
    getattr(ops, first)()
    edit(obj)
    seen = {each: scenes.contents(each) for each in bpy.context.selected_objects}
    for action in ops.bake_lighting, ops.rebuild:
        action()
        for each, before in seen.items():
            after = scenes.contents(each)
            assert [after[part] for part in ("positions", "faces", "uvs")] == [
                before[part] for part in ("positions", "faces", "uvs")
            ]
            assert "Col" in after["colours"] and len(after["materials"]) == len(before["materials"])


def test_a_sculpted_terrain_is_eroded_as_it_is():
    ops.add_terrain(preset="ISLAND", levels=5)
    land = bpy.context.object
    for vertex in land.data.vertices[400:600]:
        vertex.co.z += 50
    ops.erode_terrain()
    assert scenes.positions(land.data)[:, 2].max() > 20 and land.facetry.steps.keys() == ["erode_terrain"]
    assert len(land.children) == 1 and land.data.materials.keys() == ["Facetry Tropical Land"]


def test_the_low_poly_original_is_kept_when_its_steps_are_applied():
    obj = scenes.ball()
    ops.npatch(segments=2)
    obj.data.vertices[50].co.x = 3
    ops.bake_texture(size=8)
    assert [len(data.polygons) for data in kept(bpy.data.meshes)] == [80]


@pytest.mark.parametrize("is_sculpted", [False, True])
def test_applying_the_scale_keeps_the_recipe_unless_it_hides_an_edit(is_sculpted):
    obj = scenes.character()
    ops.npatch(segments=4)
    for key in obj.data.shape_keys.key_blocks if is_sculpted else ():
        key.data[1].co.x += 0.01
    obj.scale, obj.location = (2, 3, 2), (7, 0, 0)
    bpy.ops.object.transform_apply()
    ops.bake_texture(size=8)
    assert obj.facetry.steps.keys() == ["npatch", "bake_texture"][is_sculpted:]
    assert abs(scenes.positions(obj.data)[:, 0].mean() - 7) < 0.1


def test_children_stay_where_they_are_when_their_parent_is_restored():
    ops.add_patch()
    surface, child = bpy.context.object, scenes.ball(location=(1, 2, 3))
    child.parent, surface.location.z, surface.parent.location.x, surface.parent.scale.y = surface, 2, 5, 2
    scenes.select(surface)
    place, cage = np.array(child.matrix_world), surface.parent
    ops.restore_original()
    bpy.context.view_layer.update()
    assert child.parent == cage and np.allclose(child.matrix_world, place, atol=1e-5)


@pytest.mark.parametrize(
    "file", ["KayKit_Knight.glb", "CesiumMilkTruck.glb", "Horse.glb", "male02.obj", "slotted_disk.stl"]
)
def test_on_real_models_no_step_takes_another_s_result_for_an_edit(file):
    meshes = scenes.imported(file)
    before = [scenes.contents(obj) for obj in meshes[:3]]
    steps = {
        "project_texture": {},
        "npatch": {"segments": 2},
        "bake_texture": {"size": 16},
        "bake_lighting": {"term": "OCCLUSION", "samples": 2, "attribute": "Shade"},
    }
    for tool, settings in steps.items():
        getattr(ops, tool)(**settings)
    assert all(obj.facetry.steps.keys() == list(steps) for obj in meshes)
    for mute in True, False:
        meshes[0].facetry.steps["npatch"].mute = mute
        assert not live.problem_of(meshes[0])
    ops.restore_original()
    assert [scenes.contents(obj) for obj in meshes[:3]] == before and not kept(bpy.data.meshes)


def test_paint_is_kept_again_after_an_undo():
    scenes.ball()
    ops.bake_texture(size=8)
    bpy.data.images[0].pixels[:3] = 1, 0, 1
    bpy.ops.ed.undo_push()
    for seed in 1, 2:  # As the redo panel does.
        ops.bake_texture("EXEC_DEFAULT", True, size=8, seed=seed)
        assert [image.pixels[:3] for image in kept(bpy.data.images)] == [(1, 0, 1)]
        bpy.ops.ed.undo()


@pytest.mark.parametrize("is_changed", [False, True])
def test_changes_to_nodes_are_seen_with_no_seal_to_go_by(is_changed):
    obj = scenes.ball()
    ops.bake_texture(size=8)
    ops.add_particles(count=5, frame_end=2)
    material, tree = obj.active_material, bpy.data.node_groups[0]
    for block in material, tree:
        block["facetry_seal"] = "3.6 of another Blender"
    if is_changed:
        tree.nodes.new("GeometryNodeTransform")
        material.node_tree.nodes["Principled BSDF"].inputs["Metallic"].default_value = 1
    ops.rebuild()
    scenes.select(obj)
    ops.restore_original()
    assert len(kept(bpy.data.node_groups)) == len(obj.material_slots) == is_changed


def test_muting_a_step_does_not_wipe_painted_weights():
    bpy.ops.mesh.primitive_grid_add()
    obj = bpy.context.object
    obj.vertex_groups.new().add([0], 1, "REPLACE")
    ops.erode_terrain()
    obj.vertex_groups[0].add([5], 0.5, "REPLACE")
    obj.facetry.steps[0].mute = True
    assert obj.vertex_groups[0].weight(5) == 0.5 and live.problem_of(obj) == live.EDITED


def test_work_on_the_sea_stays():
    ops.add_terrain(preset="ISLAND", levels=3)
    settings, (sea,) = bpy.context.object.facetry.steps[0].add_terrain, bpy.context.object.children
    sea.scale = 99, 99, 1
    settings.seed, settings.preset = 1, "MOUNTAINS"
    assert sea.users_scene and sea.scale.x == 99


def test_custom_normals_on_a_result_are_an_edit():
    obj = scenes.ball()
    ops.npatch(segments=2)
    obj.data.normals_split_custom_set_from_vertices([(0, 0.6, 0.8)] * len(obj.data.vertices))
    obj.facetry.steps[0].npatch.strength = 0.5
    assert live.problem_of(obj) == live.EDITED


def test_a_skin_modifier_on_a_result_goes_on_working():
    obj = cube()
    ops.bake_lighting()
    obj.modifiers.new("Skin", "SKIN")
    count = len(shown(obj))
    for action in ops.rebuild, ops.restore_original:
        action()
        assert len(shown(obj)) == count > 8


def test_a_level_with_a_modifier_of_its_own_is_kept_when_levels_are_made_again():
    scenes.ball()
    ops.make_lods()
    bpy.data.objects["Ball_LOD2"].modifiers.new("Mine", "DECIMATE")
    ops.make_lods()
    assert bpy.data.objects.keys() == ["Ball", "Ball_LOD0", "Ball_LOD1", "Ball_LOD2", "Ball_LOD2 (edited)"]
    assert len(bpy.data.objects["Ball"].children) == 3


def test_a_duplicate_keeps_the_projector_when_the_first_is_restored():
    first = cube()
    ops.project_texture()
    first.children[0].location.x = 0.3
    ops.rebuild()
    second, before = scenes.duplicate(first, linked=False), scenes.contents(first)["uvs"]
    scenes.select(first)
    ops.restore_original()
    scenes.select(second)
    ops.rebuild()
    np.testing.assert_allclose(scenes.contents(second)["uvs"]["Projected"], before["Projected"], atol=1e-6)


def test_light_that_was_applied_on_the_way_is_no_paint():
    obj = cube()
    ops.bake_lighting()
    obj.data.vertices[0].co.z -= 1
    ops.project_texture()
    ops.bake_lighting()
    assert obj.facetry.steps.keys() == ["project_texture", "bake_lighting"]


def test_edited_voxels_that_took_a_step_still_give_their_source_back():
    source = cube()
    ops.voxelize(resolution=2)
    bpy.context.object.data.vertices[0].co.z -= 1
    ops.bake_lighting()
    assert source.hide_render
    bpy.ops.object.delete()
    assert not source.hide_render


@pytest.mark.parametrize("tool", ["add_terrain", "voxelize"])
def test_a_shape_key_on_a_generated_result_is_kept_aside_by_a_rebuild(tool):
    cube()
    getattr(ops, tool)(**{"levels": 2} if tool == "add_terrain" else {"resolution": 2})
    obj = bpy.context.object
    obj.shape_key_add()
    obj.shape_key_add(name="Quake").data[0].co.z = 7
    ops.rebuild()
    (copy,) = kept(bpy.data.meshes)
    assert not obj.data.shape_keys and copy.shape_keys.key_blocks["Quake"].data[0].co.z == 7
