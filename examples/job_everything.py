"""Save a file with every kind of result, reopen it, change a setting on each, and render it without the
add-on.
"""

from pathlib import Path

import bpy
import studio

import facetry
from facetry.addon.recipes.build_record import BuildRecord

# Each tool, what it is first called with, and the change.
CALLS = {
    "npatch": ({"segments": 2}, {"segments": 3}),
    "add_patch": ({}, {"segments": 5}),
    "add_terrain": ({"levels": 5, "size": 2}, {"seed": 1}),
    "add_particles": ({"preset": "FIRE", "count": 150, "frame_start": -20, "frame_end": 5}, {"count": 200}),
    "grow_strands": ({"preset": "FUR", "count": 1000, "width": 0.03}, {"length": 0.3}),
    "bake_lighting": ({}, {"least_squares": True}),
    "voxelize": ({"resolution": 8}, {"resolution": 10}),
    "project_texture": ({"pattern": "BRICKS"}, {"projection": "SPHERICAL"}),
    "bake_texture": ({"size": 64}, {"pattern": "WOOD"}),
    "bake_normal_map": ({"size": 64}, {"seed": 1}),
    "displace": ({"detail": "UNIFORM", "segments": 2}, {"height": 0.3}),
    "make_backdrop": ({"samples": 2}, {"sharpness": 2}),
    "draw_lines": ({"collection": "Drawn"}, {"crease_angle": 0.1}),
}


def build() -> None:
    studio.new_scene()
    scene = bpy.context.scene
    bpy.ops.object.light_add(type="SUN", rotation=(0.7, 0, 0.5))
    bpy.ops.object.camera_add(location=(0, -26, 17), rotation=(1.02, 0, 0))
    scene.camera, scene.render.resolution_percentage = bpy.context.object, 20
    for number, (tool, (settings, _)) in enumerate(CALLS.items()):
        scene.cursor.location = 2.6 * (number % 5 - 2), 3.4 * (1 - number // 5), 0.1
        if tool not in ("add_patch", "add_terrain"):
            bpy.ops.mesh.primitive_ico_sphere_add(location=(*scene.cursor.location.xy, 0.9), radius=0.9)
        if tool == "draw_lines":
            bpy.data.collections.new("Drawn").objects.link(bpy.context.object)
        getattr(bpy.ops.facetry, tool)(**settings)
        bpy.context.object.name = tool


def change_each() -> None:
    for tool, (_, change) in CALLS.items():
        obj = bpy.data.objects[tool]
        step, before = obj.facetry.steps[0], BuildRecord.on(obj.data).steps
        for name, value in change.items():
            setattr(getattr(step, step.tool), name, value)
        studio.select(obj)
        bpy.ops.facetry.rebuild()
        assert BuildRecord.on(obj.data).steps != before, f"{tool} did not follow its setting"


def make(picture: Path) -> None:
    build()
    bpy.ops.wm.save_as_mainfile(filepath=str(path := picture.with_name("everything.blend")))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    change_each()
    bpy.ops.wm.save_mainfile()
    facetry.unregister()
    bpy.ops.wm.open_mainfile(filepath=str(path))
    bpy.data.objects["Sun"].hide_render = True
    studio.photograph(picture, (0, 0.4, 1), width=14, size=studio.GALLERY, rise=0.62)
    facetry.register()
