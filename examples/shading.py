"""One ball with flat, Gouraud and Phong shading, from Facetry's own renderer."""

from pathlib import Path

import bpy
import studio

from facetry.addon.blender.default_scene import add_camera, add_lights


def make(picture: Path) -> None:
    studio.new_scene()
    bpy.ops.mesh.primitive_uv_sphere_add(segments=14, ring_count=9)
    bpy.ops.object.shade_smooth()
    studio.paint(bpy.context.object, (0.7, 0.12, 0.06))
    add_camera(is_orthographic=False)
    add_lights()
    bpy.context.scene.render.resolution_percentage = 70
    bpy.ops.facetry.render_shaded(
        shading="COMPARE",
        shininess=150,
        specular=0.08,
        shadows=False,
        filepath=str(picture.with_suffix(".png")),
    )
