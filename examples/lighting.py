"""A small level with its light baked, and the three shadings of one model."""

from pathlib import Path

import bpy
import studio


def level(x: float = 0) -> list[bpy.types.Object]:
    """A floor of few faces with a wall and some columns, under two coloured lamps."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=8, y_subdivisions=8, size=5, location=(x, 0, 0.02))
    parts = [bpy.context.object]
    bpy.ops.mesh.primitive_grid_add(
        x_subdivisions=8, y_subdivisions=3, size=1, location=(x, 2.5, 1), rotation=(1.5708, 0, 0)
    )
    bpy.context.object.scale = 5, 2, 1
    parts.append(bpy.context.object)
    for place in (-1.4, 0.9), (0, 0.9), (1.4, 0.9), (0.5, -1):
        bpy.ops.mesh.primitive_cylinder_add(
            vertices=10, radius=0.25, depth=1.4, location=(x + place[0], place[1], 0.7)
        )
        parts.append(bpy.context.object)
    for place, colour in ((-1.2, -0.9, 1.7), (1, 0.55, 0.2)), ((2, -0.2, 2), (0.25, 0.5, 1)):
        bpy.ops.object.light_add(type="SPOT", location=(x + place[0], *place[1:]), radius=0.12)
        lamp = bpy.context.object.data
        lamp.energy, lamp.color, lamp.spot_size = 110, colour, 3.1
    studio.select(*parts)
    return parts


def make(picture: Path) -> None:
    studio.new_scene()
    for x, title, settings in (
        (-6, "No bounces", {"bounces": 0}),
        (0, "The defaults", {}),
        (6, "Refined", {"refine": True}),
    ):
        level(x)
        bpy.ops.facetry.bake_lighting(**settings)
        bpy.ops.facetry.preview_lighting()
        bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.type == "LIGHT"])
        studio.caption(title, x, -3.3, shade=0.6)
    studio.photograph(picture, (0, 0, 0.45), width=18, size=(1400, 480), rise=0.9, is_dusk=True)
