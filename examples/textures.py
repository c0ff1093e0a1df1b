"""Solid textures, a projection, and displacement beside its normal map."""

from pathlib import Path

import bpy
import studio


def make(picture: Path) -> None:
    studio.new_scene()
    tools = bpy.ops.facetry
    for number, title in enumerate(("Marble", "Wood", "Granite", "Projected", "Displaced", "Normal map")):
        place = 2.6 * (number - 2.5), 0, 1
        if number in (1, 2):
            bpy.ops.mesh.primitive_cube_add(location=(*place[:2], 0.8), size=1.6, rotation=(0, 0, 0.6))
        elif number == 3:
            bpy.ops.mesh.primitive_cylinder_add(location=(*place[:2], 0.9), radius=0.9, depth=1.8)
        else:
            bpy.ops.mesh.primitive_uv_sphere_add(location=place)
            bpy.ops.object.shade_smooth()
        if number < 3:
            tools.bake_texture(pattern=title.upper())
        elif number == 3:
            tools.project_texture(projection="CYLINDRICAL", pattern="BRICKS", repeats=(3, 1))
        else:
            studio.paint(bpy.context.object, (0.45, 0.3, 0.2), roughness=0.5)
            tools.displace(base="NPATCH")
        if number == 5:
            tools.bake_normal_map(size=512)
        studio.caption(title, place[0], -1.9, size=0.3)
    studio.photograph(picture, (0, 0, 0.7), width=16, size=(1500, 380), rise=0.4)
