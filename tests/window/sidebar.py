"""Run by Blender, with a window: the installed extension, used by mouse and keyboard."""

import sys
from pathlib import Path

import bmesh
import bpy
from bl_ext.user_default.facetry.addon.blender.progress import Progress
from bl_ext.user_default.facetry.addon.live import rebuild as live
from bl_ext.user_default.facetry.addon.live.preview import UNFINISHED
from bl_ext.user_default.facetry.addon.recipes.build_record import BuildRecord
from bl_ext.user_default.facetry.addon.tools.mesh import reports, wings
from bl_ext.user_default.facetry.addon.ui import seam_overlay as seam_angles

sys.path.append(str(Path(__file__).parent))
import driver as ui


def faces(name="Suzanne"):
    return len(bpy.data.objects[name].data.polygons)


def step():
    return bpy.data.objects["Suzanne"].facetry.steps[0].npatch


def start_with(add, **options):
    with ui.in_region():
        bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.type == "MESH"])
        add(**options)
        bpy.ops.view3d.view_selected()
        bpy.ops.ed.undo_push()
    yield


def clicking_the_button_smooths():
    yield from start_with(bpy.ops.mesh.primitive_monkey_add)
    yield from ui.screenshot("before")
    yield from ui.click("npatch")
    yield from ui.until(lambda: faces() == 500 * 16, "the result")
    yield from ui.screenshot("recipe")


def a_changed_setting_rebuilds():
    yield from ui.enter("npatch.segments", 2)
    yield from ui.until(lambda: faces() == 500 * 4, "the rebuild")


def undo_and_redo_keep_the_result_and_its_settings_together():
    for redo, segments in (False, 4), (False, 1), (True, 4), (True, 2):
        yield from ui.undo(redo)
        yield from ui.until(lambda n=segments: faces() == 500 * n * n, f"{segments} segments")
        recipe = ui.active().facetry
        assert [entry.npatch.segments for entry in recipe.steps] == [segments] * (segments > 1)
        assert not live.problem_of(ui.active())


def the_result_follows_a_drag_of_the_original():
    def height():
        return max(vertex.co.z for vertex in bpy.data.objects["Suzanne"].data.vertices)

    yield from ui.click("edit_original")
    yield from ui.over_viewport()
    for key, text in ("A", ""), ("G", ""), ("Z", ""), ("NUMPAD_2", "2"):
        yield from ui.press(key, **({"unicode": text} if text else {}))
    yield from ui.until(lambda: height() > 2.9, "the result to follow in mid-drag")
    yield from ui.press("ESC")
    yield from ui.until(lambda: height() < 1.1, "the result to go back")
    yield from ui.screenshot("cage")
    yield from ui.click("finish_editing")
    assert ui.active().name == "Suzanne" and "Suzanne (original)" not in bpy.data.objects


def the_result_follows_the_camera_after_reopening():
    step().detail = "CAMERA"
    yield from ui.until(lambda: faces() > 2000, "detail by camera")
    bpy.ops.wm.save_as_mainfile(filepath=f"{bpy.app.tempdir}/saved.blend")
    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath, load_ui=False)
    yield from (None, None, None)
    bpy.data.objects["Camera"].location *= 50
    yield from ui.until(lambda: faces() == 500, "a far camera")
    bpy.data.objects["Camera"].location /= 50
    step().detail = "UNIFORM"
    yield from ui.until(lambda: faces() == 2000, "uniform detail")


def an_edited_result_pauses_live():
    ui.active().data.vertices[0].co.z += 1
    yield from ui.enter("npatch.segments", 3)
    yield from ui.until(lambda: live.problem_of(ui.active()) == live.EDITED, "the pause")
    assert faces() == 2000
    yield from ui.screenshot("paused")
    yield from ui.click("rebuild")
    assert faces() == 4500 and len(bpy.data.meshes["Suzanne (edited)"].polygons) == 2000


def a_row_of_the_report_selects_its_elements():
    yield from start_with(bpy.ops.mesh.primitive_monkey_add)
    yield from ui.unfold("inspect")
    yield from ui.click("inspect_mesh")
    yield from ui.hover("make_solid")
    yield from ui.click("select_finding")
    assert ui.active().mode == "EDIT" and ui.active().data.total_face_sel > 0
    assert ui.active().data.total_face_sel == reports.record_of(ui.active())["intersecting_faces"]
    yield from ui.screenshot("report")


def a_report_lasts_until_the_mesh_is_edited():
    yield from ui.click("close_mesh")
    yield from ui.until(lambda: reports.record_of(ui.active())["border_edges"] == 0, "a closed head")
    yield from ui.until(lambda: not bpy.app.timers.is_registered(reports._compare_touched), "rest")
    assert reports.record_of(ui.active())
    with ui.in_region():
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.transform.translate(value=(0, 0, 0.1))
    yield from ui.until(lambda: not reports.record_of(ui.active()), "the report to go")


def the_wings_of_a_clicked_edge_are_shown_and_walked():
    with ui.in_region():
        bpy.ops.object.mode_set(mode="OBJECT")
    yield from start_with(bpy.ops.mesh.primitive_ico_sphere_add, subdivisions=1, enter_editmode=True)
    bpy.context.scene.tool_settings.mesh_select_mode = False, True, False
    bpy.context.window_manager.facetry_show_wings = True
    view = ui.region("WINDOW")
    yield from ui.move(view.x + view.width / 2, view.y + view.height / 2)
    yield from ui.press("LEFTMOUSE")
    wing = wings.active_record(ui.active()).wings["right_previous"].index
    yield from ui.unfold("wings")
    yield from ui.screenshot("wings")
    yield from ui.click("walk_wing")
    assert wings.active_record(ui.active()).edge.index == wing
    with ui.in_region():
        bpy.ops.object.mode_set(mode="OBJECT")


def a_patch_surface_follows_its_cage_and_then_rests():
    def height():
        return max(vertex.co.z for vertex in bpy.data.objects["Vase"].data.vertices)

    yield from start_with(bpy.ops.facetry.add_patch)
    yield from ui.unfold("patches")
    bpy.context.window_manager.facetry_show_seam_angles = True
    yield from ui.click("edit_original")
    cage = bmesh.from_edit_mesh(ui.active().data)
    for element in *cage.faces, *cage.edges, *cage.verts:
        element.select = False
    bpy.context.scene.tool_settings.mesh_select_mode = True, False, False
    max(cage.verts, key=lambda vertex: vertex.co.z + vertex.co.x / 100).select = True
    yield from ui.over_viewport()
    for key, text in ("G", ""), ("Z", ""), ("NUMPAD_1", "1"):
        yield from ui.press(key, **({"unicode": text} if text else {}))
    yield from ui.until(lambda: height() > 1.9, "the surface to follow in mid-drag")
    yield from ui.press("RET")
    yield from ui.screenshot("patches")
    assert seam_angles.measure(bpy.data.objects["Vase"])[0].max() > 1

    updates = []
    bpy.app.handlers.depsgraph_update_post.append(lambda *_: updates.append(1))
    yield from (None,) * 20
    assert len(updates) < 3, "Live keeps waking itself"
    yield from ui.click("make_smooth")
    yield from ui.until(lambda: seam_angles.measure(bpy.data.objects["Vase"])[0].max() < 0.1, "smooth seams")
    yield from ui.unfold()
    yield from ui.click("finish_editing")
    assert (ui.active().name, ui.active().mode) == ("Vase", "OBJECT")


def new_materials_wait_for_rebuild_and_can_be_undone():
    def material():
        return bpy.data.objects["Vase"].active_material

    with ui.in_region():
        bpy.ops.ed.undo_push()
        bpy.data.objects["Vase Cage"].data.materials.append(bpy.data.materials.new("Glaze"))
        bpy.data.objects["Vase Cage"].data.update()
        bpy.ops.ed.undo_push()
    yield from ui.until(lambda: "Rebuild" in live.problem_of(ui.active()), "Live to ask for Rebuild")
    yield from ui.click("rebuild")
    assert material()
    for _ in range(2):
        yield from ui.undo()
    assert not material()


def terrain_follows_its_sketch():
    yield from start_with(bpy.ops.mesh.primitive_grid_add, x_subdivisions=4, y_subdivisions=4, size=8)
    sketch = ui.active()
    yield from ui.unfold("terrain")
    yield from ui.click("terrain_from_mesh")
    yield from ui.until(lambda: ui.active() != sketch, "the terrain")
    land = ui.active()
    sketch.data.vertices[12].co.z = 2
    sketch.data.update()
    yield from ui.until(lambda: land.data.vertices[12].co.z > 1.999, "the peak")
    yield from ui.screenshot("terrain")


def a_forest_is_scattered_and_follows_its_seed():
    yield from start_with(bpy.ops.mesh.primitive_plane_add, size=250)
    land = ui.active()
    yield from ui.unfold("scatter")
    yield from ui.click("scatter", across=0.3)
    yield from ui.until(lambda: ui.active() != land, "the forest")
    first = ui.active().data.vertices[0].co.copy()
    yield from ui.enter("scatter.seed", 3)
    yield from ui.until(lambda: ui.active().data.vertices[0].co != first, "other places")
    yield from ui.screenshot("scatter")


def a_dragged_stamp_is_previewed_refined_and_undone():
    def summit():
        return max(bpy.data.objects["Hills"].data.vertices, key=lambda vertex: vertex.co.z).co.x

    def is_previewed():
        return BuildRecord.on(bpy.data.objects["Hills"].data).steps == UNFINISHED

    yield from start_with(bpy.ops.facetry.add_terrain, preset="HILLS", levels=8)
    with ui.in_region():
        bpy.ops.curve.primitive_bezier_curve_add(radius=9, location=(0, -7, 0))
        bpy.ops.facetry.carve_path()
        bpy.ops.mesh.primitive_cone_add(radius1=4, depth=4, location=(0, 3, 2))
        bpy.ops.ed.undo_push()
    yield from ui.unfold("terrain")
    yield from ui.click("stamp_terrain", across=0.2)
    yield from ui.until(lambda: ui.active().name == "Hills" and abs(summit()) < 1, "the peak")
    yield from ui.unfold()
    yield from ui.screenshot("stamp")
    with ui.in_region():
        for obj in bpy.context.scene.objects:
            obj.select_set(obj.name == "Cone")
        bpy.context.view_layer.objects.active = bpy.data.objects["Cone"]
    yield from ui.over_viewport()
    for key in "G", "X":
        yield from ui.press(key)
    ui.window().event_simulate("NUMPAD_5", "PRESS", unicode="5")
    yield from ui.until(is_previewed, "the preview")
    assert abs(summit() - 5) < 1
    yield from ui.press("RET")
    yield from ui.until(lambda: not is_previewed(), "the refined land")
    yield from ui.screenshot("stamp moved")
    for redo, place in (False, 0), (True, 5):
        yield from ui.undo(redo)
        yield from ui.until(lambda x=place: not is_previewed() and abs(summit() - x) < 1, "the peak's return")
        assert not live.problem_of(bpy.data.objects["Hills"])
    bpy.data.objects.remove(bpy.data.objects["BézierCurve"])
    yield from ui.until(lambda: "road" not in bpy.data.objects["Hills"].data.attributes, "the road to go")


def large_land_is_seen_whole():
    yield from start_with(bpy.ops.facetry.add_terrain, levels=7, size=4000)
    yield from ui.screenshot("large terrain")
    with ui.in_region():
        space = bpy.context.space_data
    assert space.region_3d.view_distance + 4000 < space.clip_end


def a_heightmap_comes_back_with_a_recipe():
    yield from start_with(bpy.ops.facetry.add_terrain, levels=6, size=4000)
    path = f"{bpy.app.tempdir}land.exr"
    with ui.in_region():
        bpy.ops.facetry.export_heightmap(filepath=path)
    yield from start_with(bpy.ops.facetry.import_heightmap, filepath=path, size=4000)
    height = ui.active().dimensions.z
    yield from ui.unfold("terrain")
    yield from ui.enter("import_heightmap.exaggeration", 2)
    yield from ui.until(lambda: abs(ui.active().dimensions.z - 2 * height) < 0.01, "twice the height")
    yield from ui.screenshot("heightmap")


def particles_rebake_when_their_emitter_moves_and_not_when_the_frame_does():
    yield from start_with(bpy.ops.mesh.primitive_plane_add)
    emitter = ui.active()
    yield from ui.unfold("particles")
    with ui.in_region():
        bpy.ops.facetry.add_particles("INVOKE_DEFAULT", preset="FIRE")
    yield from ui.until(lambda: ui.active() != emitter, "the bake")
    fire = ui.active()
    yield from ui.enter("add_particles.count", 900)
    yield from ui.until(lambda: len(fire.data.vertices) == 900, "the rebake")
    yield from ui.screenshot("particles")
    baked = fire.facetry.built
    bpy.context.scene.frame_set(40)
    yield from (None,) * 5
    assert fire.facetry.built == baked
    emitter.location.x = 1
    yield from ui.until(lambda: fire.facetry.built != baked, "the fire to follow")
    fire.facetry.live, emitter.location.x = False, 2
    yield from ui.until(lambda: live.problem_of(fire) == live.STALE, "the warning")


def baked_light_follows_its_lamp():
    def brightest():
        return max(item.color[0] for item in bpy.data.objects["Suzanne"].data.color_attributes["Col"].data)

    yield from start_with(bpy.ops.mesh.primitive_monkey_add)
    yield from ui.unfold("light")
    yield from ui.click("bake_lighting")
    yield from ui.until(lambda: ui.active().facetry.steps, "the bake")
    yield from ui.screenshot("light")
    bpy.data.objects["Light"].location *= 30
    yield from ui.until(lambda: brightest() < 0.1, "the light to fade")


def a_lightmap_is_baked_previewed_and_undone():
    def light():
        return bpy.data.images["Lightmap"].pixels[:]

    yield from start_with(bpy.ops.mesh.primitive_monkey_add, location=(0, 0, 1))
    bpy.data.objects["Light"].location = 3, -2, 5
    with ui.in_region():
        bpy.ops.mesh.primitive_plane_add(size=5)
        bpy.data.objects["Suzanne"].select_set(True)
        bpy.ops.ed.undo_push()
    settings = bpy.context.window_manager.operator_properties_last("facetry.bake_lighting")
    settings.target, settings.size, settings.samples = "IMAGE", 256, 8
    yield from ui.unfold("light")
    yield from ui.screenshot("lightmap_settings")
    yield from ui.click("bake_lighting")
    yield from ui.until(lambda: ui.active().facetry.steps, "the bake")
    yield from ui.click("preview_lighting")
    yield from ui.screenshot("lightmap")
    yield from ui.hover("image.save_as")
    yield from ui.press("LEFTMOUSE")
    yield from ui.until(ui.is_browsing, "the file browser")
    yield from (None, None, None)
    yield from ui.accept(path := Path(bpy.app.tempdir, "light.png"))
    yield from ui.until(path.exists, "the file")
    first = light()
    assert bpy.data.images.load(str(path)).pixels[:] == first
    bpy.data.objects["Light"].location.x = -3
    with ui.in_region():
        bpy.ops.ed.undo_push(message="Move")
    yield from ui.until(lambda: light() != first, "the light to follow")
    yield from ui.undo()
    yield from ui.until(lambda: light() == first, "the first bake")
    for name in "target", "size", "samples":
        bpy.context.window_manager.operator_properties_last("facetry.bake_lighting").property_unset(name)


def voxels_follow_their_source():
    yield from start_with(bpy.ops.mesh.primitive_monkey_add)
    source = ui.active()
    yield from ui.unfold("voxels")
    yield from ui.click("voxelize")
    yield from ui.until(lambda: ui.active() != source, "the voxels")
    yield from ui.screenshot("voxels")
    source.scale.z = 3
    yield from ui.until(lambda: ui.active().dimensions.z > 5, "the voxels to follow")


def a_solid_follows_its_sources_even_in_edit_mode():
    yield from start_with(bpy.ops.mesh.primitive_monkey_add)
    source = ui.active()
    yield from ui.unfold("solid")
    yield from ui.screenshot("solid_before")
    yield from ui.click("make_solid")
    yield from ui.until(lambda: ui.active() != source, "the solid")
    solid = ui.active()
    yield from ui.screenshot("solid")
    with ui.in_region():
        solid.select_set(False)
        ui.window().view_layer.objects.active = source
        bpy.ops.object.mode_set(mode="EDIT")
    with ui.in_region():
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.transform.resize(value=(1, 1, 3))
    yield from ui.until(lambda: solid.dimensions.z > 5, "the solid to follow")
    assert bpy.context.mode == "EDIT_MESH" and source.mode == "EDIT"
    with ui.in_region():
        bpy.ops.object.mode_set(mode="OBJECT")


def a_projection_follows_its_empty_and_a_drawing_its_camera():
    def first_u():
        return ui.active().data.uv_layers["Projected"].data[0].uv.x

    yield from start_with(bpy.ops.mesh.primitive_cube_add)
    with ui.in_region():
        bpy.ops.facetry.project_texture(projection="PLANAR")
    yield from ui.unfold("textures")
    yield from ui.screenshot("textures")
    before, ui.active().children[0].location.x = first_u(), 1
    yield from ui.until(lambda: first_u() < before - 0.4, "the UVs to follow")
    yield from start_with(bpy.ops.mesh.primitive_cube_add)
    yield from ui.unfold("drawing")
    yield from ui.click("draw_lines")
    yield from ui.until(lambda: ui.active().type == "CURVE", "the drawing")
    yield from ui.screenshot("drawing")
    bpy.data.objects["Camera"].location, bpy.data.objects["Camera"].rotation_euler = (0, 0, 9), (0, 0, 0)
    yield from ui.until(lambda: len(ui.active().data.splines) == 1, "one square")
    bpy.data.objects.remove(ui.active())


def parts_are_baked_into_one_material_that_follows_their_counts():
    def parts():
        return [obj for obj in bpy.data.objects if obj.facetry.steps]

    def layouts():
        return {block["facetry_layout"] for obj in parts() for block in (obj.data, obj.active_material)}

    yield from start_with(bpy.ops.mesh.primitive_monkey_add)
    with ui.in_region():
        bpy.ops.mesh.primitive_torus_add(location=(3, 0, 0))
        bpy.data.objects["Suzanne"].select_set(True)
        bpy.ops.facetry.simplify("EXEC_DEFAULT", True, ratio=0.5)
    bpy.context.window_manager.operator_properties_last("facetry.bake_maps").size = 128
    yield from ui.unfold("bake_maps")
    yield from ui.click("bake_maps")
    yield from ui.until(lambda: all(len(obj.facetry.steps) == 2 for obj in parts()), "the bake")
    yield from ui.screenshot("bake_maps")
    (before,) = layouts()
    ui.active().facetry.live = bpy.data.objects["Suzanne"].facetry.live = True
    ui.active().facetry.steps[0].simplify.ratio = 0.2
    with ui.in_region():
        bpy.ops.ed.undo_push(message="Ratio")
    yield from ui.until(lambda: len(layouts()) == 1 and before not in layouts(), "both to be baked again")
    yield from ui.undo()
    yield from ui.until(lambda: layouts() == {before}, "the first bake")
    assert len({obj.active_material for obj in parts()}) == 1


def steps_are_muted_moved_folded_and_compared():
    def steps():
        return ui.active().facetry.steps

    yield from ui.unfold()
    yield from start_with(bpy.ops.mesh.primitive_monkey_add)
    with ui.in_region():
        bpy.ops.facetry.npatch(segments=2)
        bpy.ops.facetry.bake_texture(size=256)
        bpy.ops.facetry.bake_lighting(bounces=0, samples=8)
        for number in 0, 2:
            steps()[number].expanded = False
        bpy.ops.ed.undo_push()
    ui.viewport().spaces.active.shading.color_type = "TEXTURE"
    ui.viewport().tag_redraw()
    yield from ui.hover("steps[0].mute", across=ui.from_the_right(1))
    yield from ui.press("LEFTMOUSE")
    yield from ui.until(lambda: faces() == 500, "the muted step to go")
    yield from ui.screenshot("muted")
    yield from ui.undo()
    yield from ui.until(lambda: faces() == 2000, "it to come back")
    yield from ui.click("move_step", across=ui.from_the_right(2))
    assert [step.tool for step in steps()] == ["bake_texture", "npatch", "bake_lighting"]
    yield from ui.screenshot("after")
    for number in 1, 2:  # So that the buttons below them are in view.
        steps()[number].expanded = False
    for shown in 500, 2000:
        yield from ui.until(lambda: not Progress.shown, "Live to rest")
        ui.viewport().tag_redraw()
        yield from ui.click("show_before")
        assert len(ui.active().evaluated_get(bpy.context.evaluated_depsgraph_get()).data.polygons) == shown
        yield from ui.screenshot(f"showing_{shown}")


def undo_takes_back_the_pixels_that_live_baked():
    def pixels():
        return bpy.data.images["Suzanne Marble"].pixels[:]

    first = pixels()
    yield from ui.enter("bake_texture.seed", 7)
    yield from ui.until(lambda: pixels() != first, "the new bake")
    with ui.in_region():
        bpy.ops.ed.undo_push()
    for _ in range(2):
        yield from ui.undo()
    yield from ui.until(lambda: pixels() == first, "the first bake")


def voxels_follow_a_brush_on_their_source_and_live_waits_for_a_render():
    yield from start_with(bpy.ops.mesh.primitive_monkey_add)
    source, scene = ui.active(), bpy.context.scene
    with ui.in_region():
        bpy.ops.facetry.bake_texture(size=64)
        bpy.ops.facetry.voxelize(resolution=16)
        blocks = ui.active()
        bpy.ops.facetry.edit_original()
        bpy.ops.object.mode_set(mode="TEXTURE_PAINT")
    yield from ui.take_a_brush("TEXTURE_PAINT")
    built, view = blocks.facetry.built, ui.region("WINDOW")
    yield from ui.drag(view.x + view.width / 2 - 80, view.y + view.height / 2, 160)
    yield from ui.until(lambda: blocks.facetry.built != built, "the voxels to take the paint")
    with ui.in_region():
        bpy.ops.object.mode_set(mode="OBJECT")
        scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 2, False
        scene.frame_end, scene.render.resolution_percentage, scene.render.filepath = 12, 5, bpy.app.tempdir
        bpy.context.preferences.view.render_display_type = "NONE"
        bpy.ops.render.render("INVOKE_DEFAULT", animation=True)
    built = blocks.facetry.built
    while bpy.app.is_job_running("RENDER"):
        assert blocks.facetry.built == built
        source.rotation_euler.z += 0.05
        yield
    yield from ui.until(lambda: blocks.facetry.built != built, "the voxels to catch up")


def a_mesh_is_simplified_and_its_levels_are_shown():
    yield from start_with(bpy.ops.mesh.primitive_ico_sphere_add, subdivisions=5)
    bpy.context.window_manager.operator_properties_last("facetry.simplify").ratio = 0.25
    yield from ui.unfold("simplify")
    yield from ui.screenshot("simplify")
    yield from ui.click("simplify")
    yield from ui.until(lambda: faces("Icosphere") == 1280, "a quarter of the triangles")
    yield from ui.unfold("levels")
    yield from ui.click("make_lods")
    yield from ui.until(lambda: "Icosphere_LOD0" in bpy.data.objects, "the levels")
    yield from ui.screenshot("levels")
    ui.active().facetry.steps[0].simplify.ratio = 0.5
    yield from ui.until(lambda: faces("Icosphere_LOD2") == 160, "the levels to follow")
    yield from ui.unfold()


def escape_cancels_a_long_click():
    yield from start_with(bpy.ops.mesh.primitive_grid_add, x_subdivisions=150, y_subdivisions=150)
    draft = bpy.context.window_manager.operator_properties_last("facetry.npatch")
    draft.detail, draft.segments = "UNIFORM", 25
    yield from ui.click("npatch")
    yield from ui.until(lambda: Progress.shown, "progress")
    yield from ui.press("ESC")
    assert faces("Grid") == 150**2 and not ui.active().facetry.steps and not Progress.shown


def escape_cancels_a_long_rebuild():
    bpy.context.window_manager.operator_properties_last("facetry.npatch").segments = 1
    yield from ui.click("npatch")
    ui.active().facetry.steps[0].npatch.segments = 25
    yield from ui.until(lambda: Progress.shown, "progress")
    yield from ui.press("ESC")
    yield from ui.until(lambda: not Progress.shown, "the end of the job")
    assert faces("Grid") == 150**2
    assert live.problem_of(ui.active()) == live.CANCELLED


ui.run(
    clicking_the_button_smooths,
    a_changed_setting_rebuilds,
    undo_and_redo_keep_the_result_and_its_settings_together,
    the_result_follows_a_drag_of_the_original,
    the_result_follows_the_camera_after_reopening,
    an_edited_result_pauses_live,
    a_row_of_the_report_selects_its_elements,
    a_report_lasts_until_the_mesh_is_edited,
    the_wings_of_a_clicked_edge_are_shown_and_walked,
    a_patch_surface_follows_its_cage_and_then_rests,
    new_materials_wait_for_rebuild_and_can_be_undone,
    terrain_follows_its_sketch,
    a_forest_is_scattered_and_follows_its_seed,
    a_dragged_stamp_is_previewed_refined_and_undone,
    large_land_is_seen_whole,
    a_heightmap_comes_back_with_a_recipe,
    particles_rebake_when_their_emitter_moves_and_not_when_the_frame_does,
    baked_light_follows_its_lamp,
    a_lightmap_is_baked_previewed_and_undone,
    voxels_follow_their_source,
    a_solid_follows_its_sources_even_in_edit_mode,
    a_projection_follows_its_empty_and_a_drawing_its_camera,
    parts_are_baked_into_one_material_that_follows_their_counts,
    steps_are_muted_moved_folded_and_compared,
    undo_takes_back_the_pixels_that_live_baked,
    voxels_follow_a_brush_on_their_source_and_live_waits_for_a_render,
    a_mesh_is_simplified_and_its_levels_are_shown,
    escape_cancels_a_long_click,
    escape_cancels_a_long_rebuild,
)
