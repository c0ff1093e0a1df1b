"""The Textures and Bake Maps panels."""

import bpy

from ..addon.catalogue import (
    BAKE_MAPS,
    BAKE_NORMAL_MAP,
    BAKE_TEXTURE,
    DISPLACE,
    MAKE_BACKDROP,
    PROJECT_TEXTURE,
)
from ..addon.ui.layout import draw_button
from .common import MeshPanel, draw_tool


class TexturesPanel(MeshPanel):
    bl_idname = "FACETRY_PT_textures"
    bl_label = "Textures"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column(align=True)
        for entry, choice in (
            (PROJECT_TEXTURE, "projection"),
            (BAKE_TEXTURE, "pattern"),
            (DISPLACE, "pattern"),
        ):
            column.operator_menu_enum(f"facetry.{entry.name}", choice, icon=entry.icon)
        draw_button(column, BAKE_NORMAL_MAP)
        draw_button(self.layout, MAKE_BACKDROP)


class BakeMapsPanel(MeshPanel):
    bl_idname = "FACETRY_PT_bake_maps"
    bl_label = "Bake Maps"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        draw_tool(self.layout, context, BAKE_MAPS)


classes = TexturesPanel, BakeMapsPanel
