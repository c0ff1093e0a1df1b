"""Four presets, each under the cage that shapes it."""

from pathlib import Path

import bpy
import studio

SHAPES = {  # Where each stands, and its colour.
    "SHEET": ((-3.9, 0.3, 0.15), (0.75, 0.27, 0.08)),
    "VASE": ((-1.35, 0, 1), (0.05, 0.3, 0.42)),
    "BALL": ((1.1, 0, 1), (0.8, 0.6, 0.15)),
    "RING": ((3.8, 0.3, 0.4), (0.25, 0.45, 0.15)),
}


def make(picture: Path) -> None:
    studio.new_scene()
    for preset, (place, colour) in SHAPES.items():
        bpy.context.scene.cursor.location = place
        bpy.ops.facetry.add_patch(preset=preset, segments=12)
        cage = studio.paint(bpy.context.object, colour, roughness=0.25).parent
        cage.rotation_euler.z = 0.35
        studio.outline(cage)
        studio.caption(preset.title(), place[0], -2.2)
    studio.photograph(picture, (0, 0, 0.55), width=10.6, size=(1280, 480))
