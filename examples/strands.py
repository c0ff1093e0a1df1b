"""Grass, fur, hair and streamlines."""

from pathlib import Path

import bpy
import studio


def make(picture: Path) -> None:
    studio.new_scene()
    bpy.ops.mesh.primitive_circle_add(radius=1.2, fill_type="NGON", location=(-5.6, 0, 0.01))
    studio.paint(bpy.context.object, (0.03, 0.02, 0.01), roughness=1)
    bpy.ops.facetry.grow_strands(preset="GRASS", length=0.6, width=0.02, count=9000)

    bpy.ops.mesh.primitive_monkey_add(location=(-2.4, 0, 1.2))
    studio.paint(bpy.context.object, (0.3, 0.12, 0.03), roughness=1)
    bpy.ops.facetry.grow_strands(preset="FUR")

    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.7, location=(0.5, 0, 1.5))
    head = studio.paint(bpy.context.object, (0.8, 0.55, 0.42))
    bpy.ops.object.shade_smooth()
    scalp = [vertex.index for vertex in head.data.vertices if vertex.co.z + 0.8 * vertex.co.y > 0.3]
    head.vertex_groups.new(name="Scalp").add(scalp, 1, "REPLACE")
    bpy.ops.facetry.grow_strands(preset="HAIR", density="Scalp", length=1.8)

    bpy.ops.mesh.primitive_uv_sphere_add(location=(4.5, 0, 1.5))
    bpy.ops.object.shade_smooth()
    studio.paint(bpy.context.object, (0.8, 0.8, 0.8))
    bpy.ops.facetry.grow_strands(preset="STREAMLINES")

    for text, x in ("Grass", -5.6), ("Fur", -2.4), ("Hair", 0.5), ("Streamlines", 4.5):
        studio.caption(text, x, -2.6, size=0.3)
    studio.photograph(picture, (0, 0, 1.1), width=14.6, size=(1500, 500), rise=0.3)
