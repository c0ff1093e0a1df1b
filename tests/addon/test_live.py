"""Following sources, as the timer of a Blender with a window does, and undoing what that has built."""

import bpy
import numpy as np
import pytest

import facetry
from facetry.addon.live import rebuild as live
from facetry.addon.tools.voxels.data import read_cells
from support import scenes

ops = bpy.ops.facetry


def follow(change):
    """Make a change, and let Live follow it. That must leave every link as it is."""
    scenes.run_live()
    change()
    bpy.context.view_layer.update()
    links = scenes.links()
    scenes.run_live()
    assert scenes.links() == links


def light(obj):
    return scenes.column(obj.data.color_attributes["Col"].data, "color", 4)[:, :3]


@pytest.mark.parametrize(
    ("tool", "settings"),
    [
        ("voxelize", {"resolution": 4}),
        ("voxelize", {"resolution": 4, "form": "INSTANCES"}),
        ("add_particles", {"count": 9, "frame_end": 2}),
        ("grow_strands", {"count": 9}),
        ("draw_lines", {}),
        ("bake_lighting", {}),
    ],
)
@pytest.mark.parametrize("is_disabled", [False, True])
def test_undo_after_a_live_rebuild_is_safe_with_or_without_the_add_on(tool, settings, is_disabled):
    source = scenes.in_view()
    bpy.ops.ed.undo_push()
    getattr(ops, tool)("EXEC_DEFAULT", True, **settings)
    before = scenes.everything()
    for _ in range(3):  # By the last two, Blender sees no difference in the result.
        bpy.ops.ed.undo_push()
    follow(lambda: (setattr(source, "scale", (1, 2, 3)), bpy.ops.ed.undo_push()))
    assert scenes.everything() | {"objects": 0} != before | {"objects": 0}
    if is_disabled:
        facetry.unregister()
    bpy.ops.ed.undo()
    if not is_disabled:
        scenes.run_live()
        assert scenes.everything() == before
    for _ in range(4):
        bpy.ops.ed.undo()
        bpy.context.view_layer.update()
    assert scenes.everything()["census"]["objects"] == ["Ball", "Camera", "Sun"]


def test_a_changed_resolution_can_be_undone_with_the_add_on_disabled():
    scenes.ball()
    ops.voxelize(resolution=4)
    for _ in range(4):
        bpy.ops.ed.undo_push()
    links = scenes.links()
    bpy.context.object.facetry.steps[0].voxelize.resolution = 9
    assert scenes.links() == links
    facetry.unregister()
    bpy.ops.ed.undo()
    assert scenes.links() == links and all(map(scenes.is_valid, bpy.data.meshes))


def test_global_undo_is_left_alone():
    scenes.ball()
    ops.voxelize(resolution=4)
    bpy.ops.ed.undo_push()
    bpy.context.object.facetry.steps[0].voxelize.resolution = 9
    bpy.ops.ed.undo_push()
    seen = []
    bpy.app.handlers.undo_pre.append(lambda *_: seen.append(bpy.context.preferences.edit.use_global_undo))
    bpy.ops.ed.undo()
    assert seen == [True]


def test_a_build_that_undo_restored_in_part_is_made_whole():
    obj = scenes.ball()
    ops.bake_texture(size=8)
    bpy.ops.ed.undo_push()
    first = scenes.pixels(bpy.data.images[0])
    obj.name = obj.data.name = "Renamed"  # So undo reloads the recipe and its record, but not the image.
    bpy.ops.ed.undo_push()
    obj.facetry.steps[0].bake_texture.seed = 1
    bpy.ops.ed.undo()
    scenes.run_live()
    assert (
        bpy.context.object.facetry.steps[0].bake_texture.seed == 0
        and scenes.pixels(bpy.data.images[0]) == first
    )


def _paint_vertices(source):
    for item in source.data.color_attributes[0].data:
        item.color = 0, 0, 1, 1
    source.data.update()


def _paint_image(source):
    bpy.data.images["Skin"].pixels = 0, 0, 1, 1
    bpy.data.images["Skin"].update_tag()


def _swap_image(source):
    source.active_material.node_tree.nodes["Image Texture"].image = bpy.data.images["Blue"]


@pytest.mark.parametrize("repaint", [_paint_vertices, _paint_image, _swap_image])
def test_voxels_follow_a_repainted_source(repaint):
    source = scenes.ball()
    bpy.data.images.new("Blue", 1, 1).generated_color = 0, 0, 1, 1
    if repaint is _paint_vertices:
        source.data.color_attributes.active_color = source.data.color_attributes.new(
            "Paint", "FLOAT_COLOR", "POINT"
        )
        source.data.color_attributes.render_color_index = 0
    else:
        scenes.textured(source, [1, 0, 0, 1], size=1)
    ops.voxelize(resolution=3)
    follow(lambda: repaint(source))
    voxels = read_cells(bpy.context.object)
    assert voxels.palette.colours[voxels.colours, :3].tolist() == [[0, 0, 255]] * len(voxels.colours)


def test_light_on_voxels_follows_their_source_to_a_brighter_place():
    scenes.lamp("POINT", (10, 0, 3), energy=100)
    source = scenes.ball()
    ops.voxelize(resolution=3)
    ops.bake_lighting()
    blocks = bpy.context.object
    dim = light(blocks).max()
    follow(lambda: setattr(source.location, "x", 10))
    assert (scenes.positions(blocks.data) + blocks.location)[:, 0].mean() == pytest.approx(10, abs=0.1)
    assert light(blocks).max() > 5 * dim > 0


def test_new_materials_wait_for_rebuild_while_the_shape_follows():
    cage = scenes.cage()
    ops.patch_surface()
    surface = bpy.context.object

    def change():
        cage.data.materials[0], cage.data.vertices[0].co.z = bpy.data.materials.new("glaze"), 9
        cage.data.update()

    follow(change)
    assert scenes.positions(surface.data)[:, 2].max() == 9 and "Rebuild" in live.problem_of(surface)
    ops.rebuild()
    assert surface.data.materials.keys() == ["glaze"] and not live.problem_of(surface)


def test_linked_duplicates_follow_their_source_together():
    cage = scenes.cage()
    ops.patch_surface()
    first = bpy.context.object
    second = scenes.duplicate(first, linked=True)
    follow(lambda: (setattr(cage.data.vertices[0].co, "z", 9), cage.data.update()))
    assert first.data == second.data and scenes.positions(first.data)[:, 2].max() == 9


def test_a_duplicate_of_a_light_bake_follows_the_lamps():
    scenes.lamp("POINT", (10, 0, 3), energy=100)
    first = scenes.ball()
    ops.bake_lighting()
    second = scenes.duplicate(first, linked=False)
    follow(lambda: setattr(second.location, "x", 10))
    assert light(second).max() > 5 * light(first).max() > 0


@pytest.mark.parametrize("tool", ["voxelize", "bake_texture", "add_particles", "grow_strands"])
def test_changing_a_duplicate_leaves_the_first_as_it_looks(tool):
    def look():
        return (
            [scenes.pixels(image) for image in images],
            [scenes.nodes(tree) for tree in trees],
            scenes.points_of(first).tolist(),
        )

    scenes.ball()
    getattr(ops, tool)(**{(name := {"voxelize": "resolution", "bake_texture": "size"}.get(tool, "count")): 4})
    first, images, trees = bpy.context.object, bpy.data.images[:], bpy.data.node_groups[:]
    before, meshes = look(), {data: len(data.vertices) for data in bpy.data.meshes}
    second = scenes.duplicate(first, linked=True)
    setattr(getattr(second.facetry.steps[0], tool), name, 9)
    assert look() == before and not live.problem_of(second) and second.data != first.data
    assert all(len(data.vertices) == count for data, count in meshes.items())


def test_an_appended_light_bake_stays_until_it_is_rebuilt(tmp_path):
    scenes.lamp()
    scenes.ball()
    ops.bake_lighting()
    baked = light(bpy.context.object)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    scenes.bring_in(tmp_path / "library.blend", "Ball")
    for action in lambda: None, lambda: scenes.reopen(tmp_path / "other.blend"):
        action()
        obj = bpy.data.objects["Ball"]
        follow(lambda obj=obj: setattr(obj.location, "x", obj.location.x + 1))
        assert np.array_equal(light(obj), baked) and live.problem_of(obj) == live.FOREIGN
    sun = scenes.lamp(color=(1, 0, 0))
    scenes.select(obj)
    ops.rebuild()
    follow(lambda: setattr(sun.data, "color", (0, 1, 0)))
    assert light(obj).max(axis=0).argmax() == 1 and not live.problem_of(obj)


def test_a_reopened_light_bake_goes_on_following(tmp_path):
    scenes.lamp()
    scenes.ball()
    ops.project_texture()
    ops.bake_lighting()
    scenes.reopen(tmp_path / "a.blend")
    follow(lambda: setattr(bpy.data.lights[0], "color", (0, 1, 0)))
    assert light(bpy.context.object).max(axis=0)[0] == 0


@pytest.mark.parametrize("is_appended", [False, True])
def test_a_light_bake_that_is_reopened_at_another_frame_is_still_in_its_own_scene(tmp_path, is_appended):
    sun = scenes.lamp()
    for frame in 9, 1:
        sun.rotation_euler.x = frame / 9
        sun.keyframe_insert("rotation_euler", frame=frame)
    scenes.ball()
    ops.bake_lighting()
    baked = light(bpy.context.object)
    if is_appended:
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
        scenes.bring_in(tmp_path / "library.blend", "Ball")
        scenes.lamp()
        scenes.run_live()
    bpy.context.scene.frame_set(9)
    scenes.reopen(tmp_path / "a.blend")
    scenes.run_live()
    obj = bpy.data.objects["Ball"]
    assert np.array_equal(light(obj), baked) and live.problem_of(obj) == live.FOREIGN * is_appended
    follow(lambda: setattr(bpy.data.lights[0], "color", (0, 1, 0)))
    assert light(obj)[:, 0].any() == is_appended


def test_voxels_of_a_drawing_of_themselves_come_to_rest():
    scenes.in_view()
    ops.draw_lines()
    ops.voxelize(resolution=3)
    follow(lambda: None)
    assert {live.problem_of(obj) for obj in bpy.data.objects if obj.data} <= {"", live.CYCLE}


@pytest.mark.parametrize("is_linked", [False, True])
def test_undo_is_safe_after_a_drag_that_is_cancelled_and_so_pushes_no_step(is_linked):
    obj = scenes.ball()
    ops.bake_texture(size=8)
    name = scenes.duplicate(obj, is_linked).name
    for _ in range(3):
        bpy.ops.ed.undo_push()
    before = scenes.everything()
    for seed in 1, 0:
        bpy.context.object.facetry.steps[0].bake_texture.seed = seed
    bpy.ops.ed.undo()
    scenes.run_live()
    assert scenes.everything() == before and bpy.data.objects[name].active_material in bpy.data.materials[:]


def test_duplicated_voxels_follow_their_source_together():
    source = scenes.ball()
    ops.voxelize(resolution=4)
    first = bpy.context.object
    second = scenes.duplicate(first, linked=False)
    follow(lambda: (setattr(source.scale, "z", 3), scenes.textured(source, [1, 0, 0, 1])))
    assert first.dimensions.z == second.dimensions.z == pytest.approx(6)


def test_voxels_that_are_copied_with_their_source_follow_the_copy():
    source = scenes.ball()
    ops.voxelize(resolution=4)
    source.select_set(True)
    bpy.ops.object.duplicate()
    source, blocks = sorted(bpy.context.selected_objects, key=lambda obj: "Voxels" in obj.name)
    follow(lambda: setattr(source.scale, "z", 3))
    assert blocks.dimensions.z == pytest.approx(6) and source.hide_render


def test_linking_a_result_leaves_a_namesake_of_its_source_alone(tmp_path):
    scenes.cage()
    ops.patch_surface()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    mine = scenes.cage()
    bpy.ops.wm.link(directory=f"{tmp_path}/library.blend/Object/", filename="Grid Surface")
    assert (mine.name, mine.display_type, mine.hide_render) == ("Grid", "TEXTURED", False)


def test_undo_and_redo_show_the_pixels_of_each_bake():
    scenes.ball()
    bpy.ops.ed.undo_push()
    seen = []
    for seed in 1, 2:
        ops.bake_texture("EXEC_DEFAULT", True, size=8, seed=seed)
        seen.append(scenes.pixels(bpy.data.images[0]))
    for action, expected in zip((bpy.ops.ed.undo, bpy.ops.ed.redo), seen, strict=True):
        action()
        assert scenes.pixels(bpy.data.images[0]) == expected


def test_a_linked_duplicate_of_a_mesh_in_edit_mode_casts_its_shadow():
    scenes.lamp(location=(0, 0, 9))
    lit = scenes.ball()
    ops.bake_lighting(bounces=0)
    bright = light(lit).max()

    def shade():
        scenes.duplicate(scenes.ball(location=(0, 0, 5), radius=3), linked=True).location.x = 50
        bpy.ops.object.mode_set(mode="EDIT")

    follow(shade)
    assert light(lit).max() == 0 < bright
