"""Light a small level into vertex colours, cull what the camera's path never sees, and export it."""

from pathlib import Path

import bpy
import lighting
import studio


def make(picture: Path) -> None:
    studio.new_scene()
    scene, parts = bpy.context.scene, lighting.level()
    bpy.ops.facetry.bake_lighting(refine=True, face_budget=1500)
    bpy.ops.facetry.preview_lighting()
    bpy.ops.facetry.apply_recipe()  # Culling edits the mesh, so the light is made final first.

    bpy.ops.object.camera_add(location=(-1.5, -9, 5), rotation=(1.1, 0, 0))
    scene.camera, scene.frame_end = bpy.context.object, 4
    for frame, scene.camera.location.x in (1, -1.5), (4, 1.5):
        scene.camera.keyframe_insert("location", frame=frame)
    before = sum(len(obj.data.polygons) for obj in parts)
    bpy.ops.facetry.cull_hidden(mode="ANIMATION", action="DELETE")
    assert 0.5 * before < sum(len(obj.data.polygons) for obj in parts) < before
    bpy.ops.export_scene.gltf(filepath=str(picture.with_name("level.glb")))
    assert b"COLOR_0" in picture.with_name("level.glb").read_bytes()
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.type == "LIGHT"])
    studio.photograph(picture, (0, 0, 0.6), width=7, size=studio.GALLERY, rise=0.6, is_dusk=True)
