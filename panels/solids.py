"""The Make Solid panel."""

from typing import Any

import bpy

from ..addon.catalogue import MAKE_SOLID
from ..addon.recipes.storage import recipe_of
from .common import FoldedPanel, draw_tool


class SolidPanel(FoldedPanel):
    bl_idname = "FACETRY_PT_solid"
    bl_label = "Make Solid"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        if MAKE_SOLID.name in getattr(recipe_of(context.object), "steps", ()):
            export: Any = self.layout.operator("wm.stl_export", text="Export STL", icon="EXPORT")
            export.export_selected_objects = True
        else:
            draw_tool(self.layout, context, MAKE_SOLID)


classes = (SolidPanel,)
