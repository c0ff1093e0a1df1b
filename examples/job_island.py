"""Sketch an island, erode it, grow grass, add a waterfall, and export tiles for Unity."""

from pathlib import Path

import bpy
import studio


def make(picture: Path) -> None:
    studio.new_scene()
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=8, y_subdivisions=8, size=20, location=(0, 0, 0.7))
    for vertex in bpy.context.object.data.vertices:
        vertex.co.z = max(4.2 - 0.62 * vertex.co.xy.length, -0.6)
    bpy.ops.facetry.terrain_from_mesh(levels=4, erosion=0.7, sea="ON", relief=0.7)
    land = bpy.context.object
    bpy.ops.facetry.export_heightmap(filepath=str(picture.with_name("island.raw")), engine="UNITY", tiles=2)
    assert len(list(picture.parent.glob("island_?_?.raw"))) == 4
    bpy.ops.facetry.grow_strands(count=40_000)

    studio.select(land)
    bpy.context.scene.cursor.location = 0.3, -1.5, 0
    bpy.ops.facetry.add_particles(preset="WATERFALL", frame_start=-90, frame_end=20)
    studio.photograph(picture, (0, 0, 1.6), width=18, size=studio.GALLERY, rise=0.55)
