"""The Simplify and Levels of Detail panels."""

from typing import Any

import bpy

from ..addon.catalogue import LEVELS, REBUILD, SHOW_LEVEL, SIMPLIFY
from ..addon.recipes.lods import level_number
from ..addon.recipes.tool import focus_of
from ..addon.ui.layout import draw_button
from .common import MeshPanel, draw_note, draw_tool


class SimplifyPanel(MeshPanel):
    bl_idname = "FACETRY_PT_simplify"
    bl_label = "Simplify"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        draw_tool(self.layout, context, SIMPLIFY)


class LevelsPanel(MeshPanel):
    bl_idname = "FACETRY_PT_levels"
    bl_label = "Levels of Detail"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        from ..addon.ui.level_figures import figures_of

        draw_tool(self.layout, context, LEVELS)
        if (obj := focus_of(context)) and len(levels := figures_of(obj)) > 1:
            _draw_levels(self.layout, levels)


def _draw_levels(layout: Any, levels: list[Any]) -> None:
    from ..addon.live.rebuild import problem_of

    for level in levels:
        number = level_number(level.obj) * (level is not levels[0])
        column = layout.column(align=True)
        text = f"LOD{number}: {level.triangles:,} triangles"
        is_shown = level.obj.visible_get()
        icon = "HIDE_OFF" if is_shown else "HIDE_ON"
        draw_button(column, SHOW_LEVEL, text=text, icon=icon, depress=is_shown).level = number
        for label, length in (("Error", level.error), ("Under 1 px from", level.distance)) if number else ():
            row = column.split(factor=0.6)
            row.scale_y = 0.8
            row.label(text=label)
            row.label(text=_length(length))
    if problem := next(filter(None, (problem_of(level.obj) for level in levels[1:])), ""):
        draw_note(box := layout.box(), problem, "ERROR")
        draw_button(box, REBUILD)


def _length(length: float) -> str:
    units = bpy.context.scene.unit_settings
    system: Any = units.system
    return bpy.utils.units.to_string(system, "LENGTH", length * units.scale_length, precision=2)


classes = SimplifyPanel, LevelsPanel
