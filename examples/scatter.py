"""Hills with each of Scatter's presets, at their defaults."""

from pathlib import Path

import bpy
import scenery
import studio
from mathutils import Vector

PRESETS = "CONIFERS", "BROADLEAF", "BUSHES", "ROCKS"


def make(picture: Path) -> None:
    studio.new_scene()
    bpy.ops.facetry.add_terrain(preset="HILLS", size=1200, levels=scenery.LEVELS - 1)
    bpy.ops.facetry.add_water()
    land = bpy.context.object
    for preset in PRESETS:
        studio.select(land)
        bpy.ops.facetry.scatter(preset=preset)
    scenery.add_sun(24, 250)
    scenery.add_sky(24, 250)
    scenery.look(Vector((190, -380, 130)), Vector((70, 30, 20)), lens=36)
    studio.render(picture, (1400, 600), "AgX")
