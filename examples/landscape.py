"""What Add Landscape gives, through its own camera."""

from pathlib import Path

import bpy
import studio


def make(picture: Path) -> None:
    studio.new_scene()
    bpy.context.scene.render.resolution_x, bpy.context.scene.render.resolution_y = size = 1600, 700
    bpy.context.scene.render.resolution_percentage = studio.PERCENTAGE
    bpy.ops.facetry.add_landscape(**{} if studio.PERCENTAGE >= 100 else {"levels": 7, "grass": 10_000})
    studio.render(picture, size, "AgX")
