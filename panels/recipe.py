"""The active object's recipe."""

from contextlib import suppress
from typing import Any

import bpy

from ..addon.blender.progress import draw_progress
from ..addon.catalogue import APPLY, EDIT_ORIGINAL, FINISH_EDITING, REBUILD, REMOVE_STEP, RESTORE
from ..addon.recipes.storage import (
    first_source,
    is_generated,
    is_made,
    mesh_of,
    recipe_of,
    subject_of,
    tool_of,
)
from ..addon.recipes.tool import focus_of, is_editable
from ..addon.ui.layout import draw_button, draw_settings
from ..core.errors import FacetryError
from .common import SidebarPanel, draw_note


class RecipePanel(SidebarPanel):
    bl_idname = "FACETRY_PT_recipe"
    bl_label = "Recipe"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(recipe_of(subject_of(focus_of(context))))

    def draw(self, context: bpy.types.Context) -> None:
        from ..addon.live.rebuild import problem_of
        from ..addon.recipes.gatherer import Gatherer

        obj = subject_of(focus_of(context))
        layout, recipe = self.layout, recipe_of(obj)
        layout.enabled = is_editable(obj)
        for index, entry in enumerate(recipe.steps):
            _draw_step(layout, index, entry)

        if is_made(obj):
            maker: Any = tool_of(recipe.steps[0])
            with suppress(FacetryError):  # It is shown below, as the problem.
                draw_note(layout, maker.describe(obj))
        elif is_generated(obj):
            draw_note(layout, f"{len(mesh_of(obj).polygons):,} faces", "MESH_DATA")
        elif recipe.original:
            before, after = len(recipe.original.polygons), len(mesh_of(obj).polygons)
            draw_note(layout, f"{after:,} faces, from {before:,}", "MESH_DATA")
        if problem := problem_of(obj):
            draw_note(layout.box(), problem, "ERROR")
        draw_progress(layout)

        layout.use_property_split = False
        row = layout.row(align=True)
        row.prop(recipe, "live", toggle=True)
        draw_button(row, REBUILD)
        column = layout.column(align=True)
        if first_source(obj) or not is_generated(obj) or isinstance(tool_of(recipe.steps[0]), Gatherer):
            draw_button(column, FINISH_EDITING if obj != focus_of(context) else EDIT_ORIGINAL)
            draw_button(column, RESTORE)
        draw_button(column, APPLY)


def _draw_step(layout: Any, index: int, entry: Any) -> None:
    tool = tool_of(entry)
    if tool is None:
        draw_note(layout, f"The step '{entry.tool}' needs a newer Facetry", "ERROR")
        return
    header = layout.box().row()
    header.label(text=tool.entry.label, icon=tool.entry.icon)
    draw_button(header, REMOVE_STEP, text="", emboss=False).index = index
    draw_settings(layout, tool.settings, getattr(entry, tool.name), fold=f"step_{index}")


classes = (RecipePanel,)
