"""The Light and Render panels."""

from typing import Any

import bpy

from ..addon.catalogue import AVERAGE_NORMALS, BAKE_LIGHTING, PREVIEW_LIGHTING, RENDER_SHADED
from ..addon.recipes.storage import recipe_of, subject_of
from ..addon.recipes.tool import focus_of
from ..addon.ui.layout import draw_button
from .common import FoldedPanel, MeshPanel, draw_tool


class LightPanel(MeshPanel):
    bl_idname = "FACETRY_PT_light"
    bl_label = "Light"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        from ..addon.blender.lightmaps import lightmap_of
        from ..addon.blender.material_read import is_preview

        obj, body = subject_of(focus_of(context)), self.layout
        if BAKE_LIGHTING.name in getattr(recipe_of(obj), "steps", ()):  # Its recipe shows the settings.
            header, body = self.layout.panel("facetry_bake_again", default_closed=True)
            header.label(text="Bake Again")
        if body:
            draw_tool(body, context, BAKE_LIGHTING)
        column = self.layout.column(align=True)
        draw_button(column, PREVIEW_LIGHTING, depress=is_preview(obj and obj.active_material))
        if image := obj and lightmap_of(obj):
            column.context_pointer_set("edit_image", image)
            saving: Any = column.operator("image.save_as", text="Save Lightmap", icon="FILE_IMAGE")
            saving.copy, saving.save_as_render = True, False
        draw_button(column, AVERAGE_NORMALS)


class RenderPanel(FoldedPanel):
    bl_idname = "FACETRY_PT_render"
    bl_label = "Render Shaded"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        draw_tool(self.layout, context, RENDER_SHADED)


classes = LightPanel, RenderPanel
