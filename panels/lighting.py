"""The Vertex Light and Render panels."""

import bpy

from ..addon.catalogue import AVERAGE_NORMALS, BAKE_LIGHTING, PREVIEW_LIGHTING, RENDER_SHADED
from ..addon.layout import draw_button
from .common import FoldedPanel, MeshPanel, draw_tool


class LightPanel(MeshPanel):
    bl_idname = "FACETRY_PT_light"
    bl_label = "Vertex Light"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        draw_tool(self.layout, context, BAKE_LIGHTING)
        column = self.layout.column(align=True)
        for entry in PREVIEW_LIGHTING, AVERAGE_NORMALS:
            draw_button(column, entry)


class RenderPanel(FoldedPanel):
    bl_idname = "FACETRY_PT_render"
    bl_label = "Render Shaded"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        draw_tool(self.layout, context, RENDER_SHADED)


classes = LightPanel, RenderPanel
