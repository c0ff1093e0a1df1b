"""Terrain's colours, for the formats that cannot hold the nodes that make them."""

from typing import Any

import bpy

from ..blender.console import silenced
from ..blender.materials import vertex_coloured
from ..blender.objects import own_data
from ..blender.scratch import NAME, holder, temporary
from ..tools.terrain.material import palette_of

_LAYER = "Land"


def bake_land_colours(obj: Any) -> None:
    """Have Cycles put the default material's colour on the vertices, and show that in its place."""
    if not (obj.type == "MESH" and len(obj.data.polygons) and palette_of(obj.data)) or obj.data.library:
        return
    data = own_data([obj])
    if len(data.materials) > 1 or data.color_attributes:  # The user has painted it, which is kept as it is.
        return
    data.color_attributes.active_color = layer = data.color_attributes.new(_LAYER, "BYTE_COLOR", "POINT")
    data.color_attributes.default_color_name = name = layer.name
    scene: Any
    with holder(data) as land, temporary(bpy.data.scenes.new(NAME)) as scene:
        scene.collection.objects.link(land)
        scene.render.engine, scene.cycles.samples = "CYCLES", 1
        chosen = {"active_object": land, "selected_objects": [land], "selected_editable_objects": [land]}
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0], **chosen), silenced():
            land.select_set(True)
            bpy.ops.object.bake(type="DIFFUSE", pass_filter={"COLOR"}, target="VERTEX_COLORS")
    data.materials[0] = vertex_coloured(name)
