"""The Terrain panel."""

import bpy

from ..addon.catalogue import (
    ADD_LANDSCAPE,
    ADD_WATER,
    CARVE_PATH,
    ERODE_TERRAIN,
    EXPORT_HEIGHTMAP,
    IMPORT_HEIGHTMAP,
    STAMP_TERRAIN,
    TERRAIN_FROM_MESH,
)
from ..addon.recipes.storage import kind_of, subject_of
from ..addon.recipes.tool import focus_of
from ..addon.tools.mesh.reports import summary_of
from ..addon.ui.layout import draw_button
from .common import FoldedPanel, draw_note


class TerrainPanel(FoldedPanel):
    bl_idname = "FACETRY_PT_terrain"
    bl_label = "Terrain"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.operator_menu_enum("facetry.add_terrain", "preset", icon="RNDCURVE")
        draw_button(layout, ADD_LANDSCAPE)
        column = layout.column(align=True)
        if not kind_of(subject_of(focus_of(context))):
            draw_button(column, TERRAIN_FROM_MESH)
        draw_button(column, ERODE_TERRAIN)
        draw_button(column, ADD_WATER)
        column = layout.column(align=True)
        column.label(text="Shape with Selected Objects")
        for entry, name in (STAMP_TERRAIN, "mode"), (CARVE_PATH, "kind"):
            row = column.row(align=True)
            for word in next(each.choices for each in entry.settings.describe() if each.name == name):
                setattr(draw_button(row, entry, text=word.title(), icon="NONE"), name, word)
        row = layout.row(align=True)
        draw_button(row, IMPORT_HEIGHTMAP, text="Import")
        draw_button(row, EXPORT_HEIGHTMAP, text="Export")
        if numbers := summary_of(EXPORT_HEIGHTMAP.name):
            draw_note(layout, numbers)


classes = (TerrainPanel,)
