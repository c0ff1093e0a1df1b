"""A wall with a window, on a floor of one face: as it is, refined, and with its new edges drawn."""

from pathlib import Path

import bpy
import studio


def porch(x: float) -> bpy.types.Object:
    bpy.ops.mesh.primitive_plane_add(size=5, location=(x, 0, 0.02))
    parts = [bpy.context.object]
    posts = [(across, 1.3, 0.06, 0.8) for across in (-1.1, -0.3, 0.5)]
    rails = [(-0.3, 0.25, 2, 0.25), (-0.3, 1.3, 1.6, 0.05), (-0.3, 2.25, 2, 0.15)]
    for across, up, width, height in (*posts, *rails, (-2.1, 1.3, 0.2, 0.8), (1.5, 1.3, 0.2, 0.8)):
        bpy.ops.mesh.primitive_cube_add(location=(x + across, 2, up), scale=(width, 0.08, height))
        parts.append(bpy.context.object)
    bpy.ops.mesh.primitive_torus_add(
        major_segments=24,
        minor_segments=8,
        major_radius=0.55,
        location=(x - 1.4, -0.9, 0.8),
        rotation=(1.4, 0, 0),
    )
    bpy.ops.object.shade_smooth()
    studio.select(*parts, bpy.context.object)
    bpy.ops.object.join()
    return bpy.context.object


def make(picture: Path) -> None:
    studio.new_scene()
    bpy.context.scene.world = bpy.data.worlds.new("Sky")
    bpy.context.scene.world.color = 0.1, 0.15, 0.26
    bpy.ops.object.light_add(type="SUN", rotation=(-0.85, 0, 0.35))
    sun = bpy.context.object
    sun.data.energy, sun.data.color = 3.6, (1, 0.8, 0.5)
    for x, refine in (-6, False), (0, True):
        refined = porch(x)
        bpy.ops.facetry.bake_lighting(refine=refine, face_budget=2000)
        bpy.ops.facetry.preview_lighting()
        bpy.ops.facetry.apply_recipe()
        studio.caption(
            f"{'Refined' if refine else 'As it is'}: {len(refined.data.polygons):,} faces", x, -3.3, shade=0.6
        )
    bpy.data.objects.remove(sun)
    bpy.context.collection.objects.link(drawn := refined.copy())
    drawn.location.x += 6
    studio.outline(drawn)
    studio.caption("Its edges", 6, -3.3, shade=0.6)
    studio.photograph(picture, (0, 0, 0.6), width=18, size=(1400, 500), rise=0.9, is_dusk=True)
