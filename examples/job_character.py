"""Import a rigged glTF, repair and smooth it, make levels of detail, bake occlusion, export and play it."""

from pathlib import Path

import bmesh
import bpy
import numpy as np
import studio


def write_a_character(path: Path) -> None:
    """A monkey with a hole in it, on two bones, that nods."""
    studio.new_scene()
    bpy.ops.object.armature_add(location=(0, 0, 0.1))
    rig = bpy.context.object
    bpy.ops.mesh.primitive_monkey_add(location=(0, 0, 1))
    bpy.ops.object.shade_smooth()
    head = studio.paint(bpy.context.object, (0.75, 0.42, 0.2))
    shape = bmesh.new()
    shape.from_mesh(head.data)
    shape.faces.remove(max(shape.faces, key=lambda face: face.calc_center_median().z))
    shape.to_mesh(head.data)
    head.vertex_groups.new(name="Bone").add(range(len(head.data.vertices)), 1, "REPLACE")
    head.parent = head.modifiers.new("Rig", "ARMATURE").object = rig
    for frame, turn in (1, 0), (20, 0.3):
        rig.pose.bones[0].rotation_quaternion = 1, 0, turn, 0
        rig.pose.bones[0].keyframe_insert("rotation_quaternion", frame=frame)
    bpy.ops.export_scene.gltf(filepath=str(path))


def skinned() -> list[bpy.types.Object]:
    return [obj for obj in bpy.context.scene.objects if obj.type == "MESH" and obj.vertex_groups]


def make(picture: Path) -> None:
    write_a_character(path := picture.with_name("character.glb"))
    studio.new_scene()
    bpy.ops.import_scene.gltf(filepath=str(path))
    studio.select(*skinned())
    bpy.ops.facetry.repair_mesh()
    bpy.ops.facetry.npatch(segments=4)
    bpy.ops.facetry.make_lods()
    bpy.ops.facetry.bake_lighting(term="OCCLUSION")
    bpy.ops.export_scene.gltf(filepath=str(path), export_vertex_color="ACTIVE")

    studio.new_scene()
    bpy.ops.import_scene.gltf(filepath=str(path))
    levels = sorted(skinned(), key=lambda obj: -len(obj.data.polygons))
    assert len(levels) > 1 and all(obj.data.color_attributes for obj in levels)
    poses = []
    for frame in 1, 12:
        bpy.context.scene.frame_set(frame)
        poses.append(np.array(levels[0].evaluated_get(bpy.context.evaluated_depsgraph_get()).bound_box))
    assert np.abs(poses[0] - poses[1]).max() > 0.1, "it does not move"
    bpy.data.batch_remove(levels[1:])
    studio.photograph(picture, (0, 0, 1), width=4, size=studio.GALLERY, rise=0.2)
