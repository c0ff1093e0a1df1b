"""A courtyard of a few large faces: with a lightmap, with one of occlusion, and the lightmap itself."""

from pathlib import Path

import bpy
import studio
from mathutils import Matrix

BLOCKS = (
    ((0, 0, 0.05), (5, 5, 0.1), (0.8, 0.75, 0.65)),
    ((0, 2.4, 1.2), (5, 0.2, 2.2), (0.85, 0.85, 0.8)),
    ((2.4, -0.1, 1.2), (0.2, 4.8, 2.2), (0.8, 0.15, 0.08)),
    ((-1.2, -1.2, 0.5), (0.8, 0.8, 0.8), (0.1, 0.45, 0.6)),
    *(((x, 0.9, 1.2), (0.2, 0.2, 2.2), (0.85, 0.85, 0.8)) for x in (-2.2, -0.9, 0.4)),
    *(((x / 2 - 2.2, 1.5, 2.35), (0.2, 2, 0.1), (0.45, 0.25, 0.1)) for x in range(6)),
)
"""Each one's place, size and colour."""


def courtyard(x: float) -> list[bpy.types.Object]:
    parts = []
    for place, size, colour in BLOCKS:
        bpy.ops.mesh.primitive_cube_add(size=1, location=place, scale=size)
        parts.append(studio.paint(bpy.context.object, colour))
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.7, location=(1.2, -0.8, 0.8))
    bpy.ops.object.shade_smooth()
    parts.append(studio.paint(bpy.context.object, (0.85, 0.85, 0.85)))
    studio.select(*parts)
    for part in parts:
        part.matrix_world = (
            Matrix.Translation((x, 0.8, 0)) @ Matrix.Rotation(0.45, 4, "Z") @ part.matrix_world
        )
    return parts


def lay_out(image: bpy.types.Image, x: float) -> None:
    """The image on the floor, in no light but its own."""
    bpy.ops.mesh.primitive_plane_add(size=4.6, location=(x, 1.3, 0.02))
    bpy.context.object.scale.y = 1.7
    tree = studio.paint(bpy.context.object, (0, 0, 0)).active_material.node_tree
    (texture := tree.nodes.new("ShaderNodeTexImage")).image = image
    tree.links.new(texture.outputs["Color"], tree.nodes["Material Output"].inputs["Surface"])


def make(picture: Path) -> None:
    studio.new_scene()
    bpy.ops.object.light_add(type="SUN", rotation=(0.35, -0.85, 0.45))
    sun = bpy.context.object
    sun.data.energy, sun.data.color, sun.data.angle = 2.4, (1, 0.9, 0.75), 0.03
    bpy.context.scene.world = bpy.data.worlds.new("Blue")
    bpy.context.scene.world.color = 0.12, 0.18, 0.3
    size, parts = max(512 * studio.PERCENTAGE // 100, 128), []
    for x, title, term in (-6.2, "Lightmap", "LIGHT"), (6.2, "Occlusion", "OCCLUSION"):
        parts += courtyard(x)
        bpy.ops.facetry.bake_lighting(target="IMAGE", term=term, size=size)
        bpy.ops.facetry.preview_lighting()
        bpy.ops.facetry.apply_recipe()
        for part in parts:  # So that the next courtyard stands alone.
            part.hide_render = True
        studio.caption(title, x, -3.5, shade=0.6)
    for part in parts:
        part.hide_render = False
    bpy.data.objects.remove(sun)
    lay_out(bpy.data.images["Lightmap"], 0)
    studio.caption("Its atlas", 0, -3.5, shade=0.6)
    studio.photograph(picture, (0, 0, 1.2), width=20, size=(1400, 500), rise=0.7, is_dusk=True)
