"""The Drawing and Cull Hidden panels."""

import bpy

from ..addon.catalogue import CULL_HIDDEN, DRAW_LINES, EXPORT_DRAWING, EXPORT_PASSES
from ..addon.ui.layout import draw_button
from .common import FoldedPanel, draw_note, draw_tool


class DrawingPanel(FoldedPanel):
    bl_idname = "FACETRY_PT_drawing"
    bl_label = "Drawing"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column(align=True)
        for entry in DRAW_LINES, EXPORT_DRAWING, EXPORT_PASSES:
            draw_button(column, entry)
        if not context.scene.camera:
            draw_note(self.layout, "The scene has no camera")


class CullPanel(FoldedPanel):
    bl_idname = "FACETRY_PT_cull"
    bl_label = "Cull Hidden"

    def draw(self, context: bpy.types.Context) -> None:
        draw_tool(self.layout, context, CULL_HIDDEN)


classes = DrawingPanel, CullPanel
