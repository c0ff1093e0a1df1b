"""Run by Blender, with a window: the README's six jobs, by mouse and keyboard.

Scripts stand in only for Blender's own part: modelling, selecting, naming files, and glTF.
"""

import re
import sys
from math import isqrt
from pathlib import Path

import bmesh
import bpy
import numpy as np
from bl_ext.user_default.facetry.addon.blender.progress import Progress
from bl_ext.user_default.facetry.addon.live import rebuild as live
from bl_ext.user_default.facetry.addon.recipes.build_record import BuildRecord

sys.path.append(str(Path(__file__).parent))
import driver as ui

FOLDER = Path(bpy.app.tempdir)
mesh = bpy.ops.mesh


def do(operator, **options):
    with ui.in_region():
        operator(**options)
    return ui.active()


def clear():
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.meshes])


def select(*objects):
    ui.window().view_layer.update()
    for obj in ui.window().view_layer.objects:
        obj.select_set(obj in objects)
    ui.window().view_layer.objects.active = objects[0]


def meshes():
    return [obj for obj in bpy.context.scene.objects if obj.type == "MESH" and obj.visible_get()]


def faces(*objects):
    return sum(len(obj.data.polygons) for obj in objects)


def colours(obj):
    return np.array([item.color[:3] for item in obj.data.color_attributes[0].data])


def image_on(obj):
    return next(node.image for node in obj.active_material.node_tree.nodes if node.type == "TEX_IMAGE")


def points(obj):
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([vertex.co for vertex in evaluated.data.vertices])


def made_by(tool):
    yield from ui.until(lambda: tool in ui.active().facetry.steps and not Progress.shown, tool)


def rebuilt_by(change):
    obj = ui.active()
    before = BuildRecord.on(obj.data).steps
    yield from change
    yield from ui.until(lambda: BuildRecord.on(obj.data).steps != before, f"'{obj.name}' to rebuild")
    assert not live.problem_of(obj)


def through_gltf(**options):
    path = str(FOLDER / "scene.glb")
    do(bpy.ops.export_scene.gltf, filepath=path, **options)
    clear()
    do(bpy.ops.import_scene.gltf, filepath=path)


def add_rigged_ball_with_a_hole():
    rig = do(bpy.ops.object.armature_add)
    ball = do(mesh.primitive_ico_sphere_add, location=(0, 0, 2))
    shape = bmesh.new()
    shape.from_mesh(ball.data)
    shape.faces.remove(next(iter(shape.faces)))
    shape.to_mesh(ball.data)
    ball.vertex_groups.new(name="Bone").add(range(len(ball.data.vertices)), 1, "REPLACE")
    ball.parent = ball.modifiers.new("Rig", "ARMATURE").object = rig
    for frame, rig.pose.bones[0].location.x in (1, 0), (20, 1):
        rig.pose.bones[0].keyframe_insert("location", frame=frame)


def a_character_is_repaired_smoothed_shaded_and_still_moves():
    clear()
    add_rigged_ball_with_a_hole()
    through_gltf()
    ball = meshes()[0]
    yield from ui.unfold("repair")
    yield from ui.click("repair_mesh")
    yield from ui.until(lambda: (len(ball.data.vertices), faces(ball)) == (42, 80), "a closed ball")
    yield from ui.unfold()
    yield from ui.click("npatch")
    yield from ui.until(lambda: faces(ball) == 1280, "a smooth ball")

    yield from ui.unfold("levels")
    yield from ui.click("make_lods")
    yield from ui.until(lambda: ball.name.endswith("_LOD0") and not Progress.shown, "the levels")

    floor = do(mesh.primitive_plane_add, size=20)
    select(ball)
    yield from ui.unfold("light")
    yield from ui.choose("bake_lighting", "term", "OCCLUSION")
    yield from ui.click("bake_lighting")
    yield from made_by("bake_lighting")

    yield from ui.screenshot("job_character")

    bpy.data.objects.remove(floor)
    through_gltf(export_vertex_color="ACTIVE")
    assert sorted(map(faces, meshes())) == [80, 320, 1280]
    for level in meshes():
        assert colours(level).min() < 0.3 and colours(level).max() > 0.9
        bpy.context.scene.frame_set(20)
        moved = points(level)
        bpy.context.scene.frame_set(1)
        assert np.allclose(moved - points(level), (1, 0, 0), atol=0.01)


def a_marble_jug_is_drawn_true_to_scale():
    clear()
    yield from ui.unfold("patches")
    yield from ui.choose("add_patch", "preset", "VASE", row=0)
    yield from ui.until(ui.active, "the vase")
    jug = ui.active()
    width = jug.dimensions.x
    max(jug.parent.data.vertices, key=lambda vertex: vertex.co.z + vertex.co.x / 100).co.x += 0.5
    jug.parent.data.update()
    yield from ui.until(lambda: jug.dimensions.x > width + 0.2, "the spout")
    yield from ui.unfold("textures")
    yield from ui.choose("bake_texture", "pattern", "MARBLE", row=1)
    yield from made_by("bake_texture")
    assert image_on(jug).packed_file and np.std(image_on(jug).pixels[:][::4]) > 0.05
    yield from ui.screenshot("job_jug")

    yield from ui.unfold("drawing")
    yield from ui.browse("export_drawing")
    yield from ui.choose("export_drawing", "view", "FIRST_ANGLE")
    yield from ui.enter("scale", 50)
    yield from ui.accept(sheet := FOLDER / "jug.svg")
    yield from ui.until(sheet.exists, "the sheet")
    across, down = np.array(re.findall(r"([\d.]+),([\d.]+)", sheet.read_text()), float).T
    side = (across < np.mean([across.min(), across.max()])) & (down < np.mean([down.min(), down.max()]))
    drawn = np.ptp(across[side]), np.ptp(down[side])
    assert np.allclose(drawn, jug.dimensions.yz * 1000 / 50, atol=0.1), drawn


def an_island_gets_grass_and_a_waterfall_and_becomes_tiles():
    clear()
    sketch = do(mesh.primitive_grid_add, x_subdivisions=4, y_subdivisions=4, size=2)
    for vertex in sketch.data.vertices:
        vertex.co.z = 0.4 - 0.5 * vertex.co.xy.length
    yield from ui.unfold("terrain")
    yield from ui.click("terrain_from_mesh")
    yield from made_by("terrain_from_mesh")
    land = ui.active()
    before = points(land)
    yield from rebuilt_by(ui.enter("terrain_from_mesh.erosion", 1))
    assert np.abs(points(land) - before).max() > 0.001

    yield from ui.browse("export_heightmap")
    yield from ui.choose("export_heightmap", "engine", "UNITY")
    yield from ui.enter("tiles", 2)
    yield from ui.accept(FOLDER / "island")
    yield from ui.until(lambda: len(list(FOLDER.glob("island_?_?.raw"))) == 4, "four tiles")
    tiles = np.array([np.fromfile(FOLDER / f"island_{x}_0.raw", "<u2") for x in (0, 1)])
    west, east = tiles.reshape(2, -1, isqrt(tiles.shape[1]))
    assert np.array_equal(west[:, -1], east[:, 0]) and np.ptp(west) > 30_000

    yield from ui.unfold("particles")
    yield from ui.choose("grow_strands", "preset", "GRASS", row=1)
    yield from made_by("grow_strands")
    assert len(ui.active().data.curves) > 1000
    ui.active().hide_set(True)  # It is slow to draw without a GPU.
    select(land)
    bpy.context.scene.cursor.location, bpy.context.scene.frame_end = (0.1, -0.2, 0), 30
    yield from ui.choose("add_particles", "preset", "WATERFALL", row=0)
    yield from made_by("add_particles")
    assert ui.active().facetry.steps[0].add_particles.collider == land
    yield from ui.unfold()
    yield from rebuilt_by(ui.enter("add_particles.count", 500))
    bpy.context.scene.cursor.location = 0, 0, 0
    yield from ui.screenshot("job_island")


def a_level_is_lit_culled_and_exported():
    clear()
    scene = bpy.context.scene
    do(bpy.ops.object.light_add, type="SUN", rotation=(1, 0, 0))
    scene.camera = do(bpy.ops.object.camera_add, rotation=(1.3, 0, 0))
    for scene.frame_end, scene.camera.location in (1, (-2, -20, 6)), (2, (2, -20, 6)):
        scene.camera.keyframe_insert("location", frame=scene.frame_end)
    floor = do(mesh.primitive_grid_add, size=8)
    select(floor, block := do(mesh.primitive_cube_add, location=(0, 0, 1)))
    yield from ui.unfold("light")
    yield from ui.choose("bake_lighting", "term", "LIGHT")
    yield from ui.click("bake_lighting")
    yield from made_by("bake_lighting")
    yield from ui.unfold()
    yield from ui.click("apply_recipe")  # Or culling counts as an edit, and pauses Live.

    yield from ui.unfold("cull")
    yield from ui.choose("cull_hidden", "mode", "ANIMATION")
    yield from ui.choose("cull_hidden", "action", "DELETE")
    yield from ui.click("cull_hidden")
    yield from ui.until(lambda: faces(block) < 6, "the culling")
    assert faces(block) == 4, "each end of the path sees one side"
    kept = faces(floor)
    assert 80 < kept < 100
    yield from ui.screenshot("job_level")
    through_gltf(export_vertex_color="ACTIVE")
    floor = bpy.data.objects["Grid"]
    assert faces(floor) == 2 * kept and colours(floor).max() > 3 * colours(floor).min()


def a_textured_truck_comes_back_from_a_vox_file():
    def palette():
        pixels = np.reshape(image_on(ui.active()).pixels, (-1, 4))
        used = [int(item.uv.x * len(pixels)) for item in ui.active().data.uv_layers[0].data]
        return np.unique(pixels[used].round(2), axis=0)

    clear()
    body = do(mesh.primitive_cube_add, location=(0, 0, 1.2), scale=(2, 0.8, 0.8))
    yield from ui.unfold("textures")
    yield from ui.choose("project_texture", "projection", "BOX", row=0)
    yield from made_by("project_texture")
    axle = {"radius": 0.4, "rotation": (np.pi / 2, 0, 0)}
    select(body, *(do(mesh.primitive_cylinder_add, location=(x, 0, 0.4), **axle) for x in (-1.2, 1.2)))
    yield from ui.unfold("voxels")
    yield from ui.enter("resolution", 20)
    yield from ui.click("voxelize")
    yield from made_by("voxelize")
    sent, count, size = palette(), faces(ui.active()), ui.active().dimensions.copy()
    assert len(sent) > 2
    yield from ui.browse("export_vox")
    yield from ui.accept(path := FOLDER / "truck.vox")
    yield from ui.until(path.exists, "the file")

    yield from ui.browse("import_vox", across=0.25)
    yield from ui.accept(path)
    yield from ui.until(lambda: ui.active().name == "truck", "the import")
    assert faces(ui.active()) == count and np.array_equal(palette(), sent)
    assert np.allclose(ui.active().dimensions / 0.1, size / size.x * 20), "a .vox holds no size"
    yield from ui.screenshot("job_truck")


# Each tool, what it is first called with, and the setting to change: a number to type, or a word to pick.
RESULTS = {
    "npatch": ({"segments": 2}, "segments", 3),
    "add_patch": ({"segments": 2}, "segments", 3),
    "add_terrain": ({"levels": 3, "size": 2}, "levels", 4),
    "add_particles": ({"count": 50}, "count", 60),
    "grow_strands": ({"count": 50}, "count", 60),
    "bake_lighting": ({}, "term", "OCCLUSION"),
    "voxelize": ({"resolution": 4}, "resolution", 5),
    "project_texture": ({}, "projection", "SPHERICAL"),
    "bake_texture": ({"size": 16}, "pattern", "WOOD"),
    "bake_normal_map": ({"size": 16}, "pattern", "WOOD"),
    "displace": ({"detail": "UNIFORM", "segments": 2}, "pattern", "WOOD"),
    "draw_lines": ({"width": 0.3}, "crease_angle", 5),
    "make_backdrop": ({"samples": 1}, "sharpness", 2),
}


def every_result_can_be_changed_after_reopening():
    clear()
    scene = bpy.context.scene
    scene.camera = do(bpy.ops.object.camera_add, location=(0, 0, 50), rotation=(0, 0, 0))
    scene.render.engine, scene.render.resolution_percentage = "CYCLES", 10
    scene.cycles.use_denoising = False  # Debian's Blender has no denoiser.
    for number, (tool, (settings, _, _)) in enumerate(RESULTS.items()):
        scene.cursor.location = 3 * (number % 5 - 2), 3 * (number // 5 - 1), 0
        do(mesh.primitive_ico_sphere_add, subdivisions=1)
        do(getattr(bpy.ops.facetry, tool), **settings).name = tool
    yield from ui.unfold()
    bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / "everything.blend"))
    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath, load_ui=False)
    yield from (None, None, None)

    def change(tool, setting, value):
        yield from ui.choose(tool, setting, value) if isinstance(value, str) else ui.enter(setting, value)
        if not ui.active().facetry.live:
            yield from ui.click("rebuild")

    for tool, (_, setting, value) in RESULTS.items():
        select(bpy.data.objects[tool])
        ui.viewport().tag_redraw()
        yield from rebuilt_by(change(tool, setting, value))
        yield from ui.screenshot(f"job_reopened_{tool}")


ui.run(
    a_character_is_repaired_smoothed_shaded_and_still_moves,
    a_marble_jug_is_drawn_true_to_scale,
    an_island_gets_grass_and_a_waterfall_and_becomes_tiles,
    a_level_is_lit_culled_and_exported,
    a_textured_truck_comes_back_from_a_vox_file,
    every_result_can_be_changed_after_reopening,
)
