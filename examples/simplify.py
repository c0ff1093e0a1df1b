"""A rigged tentacle and its levels of detail, which bend as it does."""

from pathlib import Path

import bpy
import numpy as np
import studio

BONES, RINGS, SIDES, HEIGHT = 4, 144, 64, 3.2


def add_tentacle() -> bpy.types.Object:
    heights, turns = np.meshgrid(np.linspace(0, 1, RINGS + 1), np.arange(SIDES) / SIDES, indexing="ij")
    ridges = 1 + 0.1 * np.cos(2 * np.pi * (4 * turns + 2 * heights))
    radii = 0.55 * ridges * (1 - heights**3) ** 0.5 * (1 - 0.55 * heights) + 1e-3
    points = np.dstack(
        [radii * np.cos(2 * np.pi * turns), radii * np.sin(2 * np.pi * turns), HEIGHT * heights]
    )
    low = np.arange(RINGS * SIDES).reshape(RINGS, SIDES)
    faces = np.dstack([low, np.roll(low, -1, axis=1), np.roll(low, -1, axis=1) + SIDES, low + SIDES])
    bpy.ops.object.add(type="MESH")
    obj = studio.paint(studio.paint(bpy.context.object, (0.85, 0.35, 0.1)), (0.9, 0.85, 0.7))
    obj.name = "Tentacle"
    obj.data.from_pydata(points.reshape(-1, 3), [], faces.reshape(-1, 4).tolist())
    obj.data.polygons.foreach_set("material_index", (low // SIDES // 18 % 4 == 2).ravel())
    obj.data.shade_smooth()

    bpy.ops.object.add(type="ARMATURE", enter_editmode=True)
    rig, parent = bpy.context.object, None
    for number in range(BONES):
        bone = rig.data.edit_bones.new(f"Joint {number}")
        bone.head.z, bone.tail.z = HEIGHT * number / BONES, HEIGHT * (number + 1) / BONES
        bone.parent, parent = parent, bone
        group = obj.vertex_groups.new(name=bone.name)
        for ring, height in enumerate(heights[:, 0]):
            weight = 1 - abs(np.clip(BONES * height - 0.5, 0, BONES - 1) - number)
            if weight > 0:
                group.add(range(ring * SIDES, (ring + 1) * SIDES), weight, "REPLACE")
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone, bend in zip(rig.pose.bones, (0, 0.35, -0.8, -0.9), strict=True):
        bone.rotation_mode, bone.rotation_euler.z = "XYZ", bend
    obj.parent = obj.modifiers.new("Rig", "ARMATURE").object = rig
    return obj


def make(picture: Path) -> None:
    studio.new_scene()
    studio.select(add_tentacle())
    bpy.ops.facetry.make_lods(levels=4)
    for number in range(4):
        level, x = bpy.data.objects[f"Tentacle_LOD{number}"], 2.4 * number - 3.8
        posed = level.evaluated_get(bpy.context.evaluated_depsgraph_get())
        bpy.ops.object.add(type="MESH", location=(x, 0, 0))
        shown = bpy.context.object
        shown.data, level.hide_render = bpy.data.meshes.new_from_object(posed), True
        if number:
            studio.outline(shown, 0.003 * 1.6**number)
        studio.caption(f"{len(shown.data.loop_triangles):,}", x, -1.7)
    studio.photograph(picture, (0, 0, 1.15), width=10.4)
