"""Voxelise a textured truck to .vox, and bring it back."""

from pathlib import Path

import bpy
import studio


def make(picture: Path) -> None:
    studio.new_scene()
    bpy.ops.mesh.primitive_cube_add(location=(-0.55, 0, 1.15), scale=(1.3, 0.8, 0.8))
    bpy.ops.facetry.project_texture(pattern="STRIPES")
    for place, size, colour in (
        ((1.35, 0, 0.9), (0.55, 0.75, 0.55), (0.8, 0.08, 0.04)),
        ((1.5, 0, 1.15), (0.42, 0.77, 0.2), (0.1, 0.3, 0.5)),
    ):
        bpy.ops.mesh.primitive_cube_add(location=place, scale=size)
        studio.paint(bpy.context.object, colour)
    for x in -1.1, 1.25:
        bpy.ops.mesh.primitive_cylinder_add(
            radius=0.38, depth=1.85, location=(x, 0, 0.38), rotation=(1.5708, 0, 0)
        )
        studio.paint(bpy.context.object, (0.02, 0.02, 0.02))
    studio.select(*(obj for obj in bpy.data.objects if obj.type == "MESH"))
    bpy.ops.facetry.voxelize(resolution=40, palette_size=16)
    faces = len(bpy.context.object.data.polygons)
    bpy.ops.facetry.export_vox(filepath=str(path := picture.with_name("truck.vox")))

    studio.new_scene()
    bpy.ops.facetry.import_vox(filepath=str(path))
    assert len(bpy.context.object.data.polygons) == faces
    bpy.context.object.rotation_euler.z = -0.6
    studio.photograph(picture, (0, 0, 0.9), width=5.2, size=studio.GALLERY, rise=0.4)
