"""The particle presets, each from one call."""

from pathlib import Path

import bpy
import studio


def make(picture: Path) -> None:
    studio.new_scene()
    for number, preset in enumerate(("FOUNTAIN", "FIRE", "SMOKE", "CLOUD", "SPARKS", "SNOW")):
        x = 3.6 * (number - 2.5)
        if preset == "CLOUD":
            bpy.ops.mesh.primitive_ico_sphere_add(location=(x, 0, 2), scale=(1.2, 0.8, 0.5))
        else:
            is_wide = preset in ("FIRE", "SNOW")
            height = 3.6 if preset == "SNOW" else 0.02
            bpy.ops.mesh.primitive_circle_add(
                radius=0.9 if is_wide else 0.55, fill_type="NGON", location=(x, 0, height)
            )
            bpy.context.object.hide_render = True
        bpy.ops.facetry.add_particles(preset=preset)
        studio.caption(preset.title(), x, -2.4, shade=0.6)
    studio.photograph(picture, (0, 0, 1.4), width=22, size=(1500, 480), rise=0.3, is_dusk=True)
