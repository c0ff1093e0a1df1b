"""The presets, and land grown from a sketch."""

from pathlib import Path

import bpy
import studio

PRESETS = "MOUNTAINS", "ISLAND", "PLANET", "HILLS", "MESA", "DUNES"


def make(picture: Path) -> None:
    studio.new_scene()
    for number, preset in enumerate(PRESETS):
        x, y = 22 * (number % 3 - 1), 14 - 28 * (number // 3)
        is_planet = preset == "PLANET"
        bpy.context.scene.cursor.location = x, y - 8 * is_planet, 8 if is_planet else 0.7
        bpy.ops.facetry.add_terrain(preset=preset, size=15 if is_planet else 20)
        studio.caption(preset.title(), x, y - 13.5, size=1.9)
    studio.photograph(picture, (0, -0.5, 0.5), width=68, size=(1400, 820), rise=0.8)
