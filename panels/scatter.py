"""The Scatter panel."""

import bpy

from ..addon.catalogue import EXPORT_SCATTER, SCATTER
from ..addon.recipes.storage import source_of
from ..addon.recipes.tool import counted, targets_in, tool_for
from ..addon.ui.layout import draw_button
from .common import FoldedPanel, draw_note

_PRESETS = ("CONIFERS", "BROADLEAF"), ("BUSHES", "ROCKS")


class ScatterPanel(FoldedPanel):
    bl_idname = "FACETRY_PT_scatter"
    bl_label = "Scatter"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        layout, targets = self.layout, targets_in(tool_for(SCATTER), context)
        column = layout.column(align=True)
        for presets in _PRESETS:
            row = column.row(align=True)
            for preset in presets:
                draw_button(row, SCATTER, text=preset.title(), icon="NONE").preset = preset
        row = column.row(align=True)
        row.enabled = len(targets) > 1
        draw_button(row, SCATTER, text="Selected Objects").preset = "CUSTOM"
        if not targets:
            draw_note(layout, tool_for(SCATTER).poll(targets))
            return
        surface = (source_of(targets[0], ["INSTANCES"]) or targets[0]).name
        others = f"{counted(len(targets) - 1, 'other object')} selected"
        draw_note(
            layout, f"On '{surface}'. {others if targets[1:] else 'For your own objects, select them first'}"
        )
        if targets_in(tool_for(EXPORT_SCATTER), context):
            draw_button(layout, EXPORT_SCATTER)


classes = (ScatterPanel,)
