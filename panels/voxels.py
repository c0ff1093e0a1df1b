"""The Voxels panel."""

import bpy

from ..addon.catalogue import EXPORT_VOX, IMPORT_VOX, VOXELIZE
from ..addon.recipes.storage import recipe_of
from ..addon.ui.layout import draw_button
from .common import FoldedPanel, draw_tool


class VoxelsPanel(FoldedPanel):
    bl_idname = "FACETRY_PT_voxels"
    bl_label = "Voxels"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        if VOXELIZE.name not in getattr(recipe_of(context.object), "steps", ()):
            draw_tool(self.layout, context, VOXELIZE)
        row = self.layout.row(align=True)
        draw_button(row, IMPORT_VOX, text="Import")
        draw_button(row, EXPORT_VOX, text="Export")


classes = (VoxelsPanel,)
