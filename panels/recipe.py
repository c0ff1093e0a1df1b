"""The active object's recipe."""

from contextlib import suppress
from typing import Any

import bpy

from ..addon.blender.objects import is_editable, mesh_of
from ..addon.blender.progress import draw_progress
from ..addon.catalogue import (
    APPLY,
    EDIT_ORIGINAL,
    FINISH_EDITING,
    MOVE_STEP,
    REBUILD,
    REMOVE_STEP,
    RESTORE,
    SHOW_BEFORE,
    STEPS,
)
from ..addon.recipes.before_view import is_showing_before
from ..addon.recipes.storage import guide_of, kind_of, recipe_of, steps_guided_by, subject_of
from ..addon.recipes.tool import focus_of, tool_for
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

        obj = subject_of(focus_of(context))
        layout, recipe = self.layout, recipe_of(obj)
        layout.enabled = is_editable(obj)
        for index in range(len(recipe.steps)):
            _draw_step(layout, obj, index)

        maker = tool_for(STEPS[recipe.steps[0].tool]) if kind_of(obj) else None
        with suppress(FacetryError):  # It is shown below, as the problem.
            if maker:
                draw_note(layout, maker.describe(obj), "MESH_DATA")
            elif recipe.original:
                before, after = len(recipe.original.polygons), len(mesh_of(obj).polygons)
                draw_note(layout, f"{after:,} faces, from {before:,}", "MESH_DATA")
        if problem := problem_of(obj):
            draw_note(layout.box(), problem, "ERROR")
        draw_progress(layout)

        layout.use_property_split = False
        column = layout.column(align=True)
        row = column.row(align=True)
        row.prop(recipe, "live", toggle=True)
        draw_button(row, REBUILD)
        if tool_for(SHOW_BEFORE).targets([], obj):
            draw_button(column, SHOW_BEFORE, depress=is_showing_before(obj))
            if is_showing_before(obj):
                draw_note(layout, "Exports that apply modifiers take what the viewport shows")
        column = layout.column(align=True)
        if not maker or any(
            described.name in ("source", "sources") for described in maker.settings.describe()
        ):
            draw_button(column, FINISH_EDITING if obj != focus_of(context) else EDIT_ORIGINAL)
            draw_button(column, RESTORE)
        draw_button(column, APPLY)


class GuidePanel(SidebarPanel):
    """The step that follows the active stamp or curve, which is in its terrain's recipe."""

    bl_idname = "FACETRY_PT_guide"
    bl_label = "Shapes Terrain"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(steps_guided_by(context.object))

    def draw(self, context: bpy.types.Context) -> None:
        from ..addon.live.rebuild import problem_of

        for number, step in enumerate(steps_guided_by(context.object)):
            land, column = step.id_data, self.layout.column()
            column.enabled = is_editable(land)
            column.box().label(text=land.name, icon=STEPS[step.tool].icon)
            draw_settings(column, STEPS[step.tool].settings, getattr(step, step.tool), f"guide_{number}")
            if problem := problem_of(land):
                draw_note(column.box(), problem, "ERROR")
        draw_progress(self.layout)


def _draw_step(layout: Any, obj: bpy.types.Object, index: int) -> None:
    steps = recipe_of(obj).steps
    step, first = steps[index], int(bool(kind_of(obj)))  # A generator stays first, and cannot be muted.
    if not (entry := STEPS.get(step.tool)):
        draw_note(layout, f"The step '{step.tool}' needs a newer Facetry", "ERROR")
        return
    row = layout.box().row(align=True)
    row.use_property_split = False
    row.prop(step, "expanded", text="", emboss=False, icon="DOWNARROW_HLT" if step.expanded else "RIGHTARROW")
    name = row.row()
    name.active = not step.mute
    guide = guide_of(step)
    name.label(text=f"{entry.title}: {guide.name}" if guide else entry.title or entry.label)
    if index >= first:
        for to, icon in ((index - 1, "TRIA_UP"), (index + 1, "TRIA_DOWN")) if len(steps) > first + 1 else ():
            arrow = row.row(align=True)
            arrow.enabled = first <= to < len(steps)
            button = draw_button(arrow, MOVE_STEP, text="", icon=icon, emboss=False)
            button.index, button.to = index, max(to, 0)
        row.prop(step, "mute", text="", emboss=False, icon="HIDE_ON" if step.mute else "HIDE_OFF")
    draw_button(row, REMOVE_STEP, text="", emboss=False).index = index
    if step.expanded:
        later = [STEPS[each.tool] for each in steps[index + 1 :] if each.tool in STEPS and not each.mute]
        is_outdone = step.mute or any(tool_for(each).readouts(obj) for each in later)
        readouts = None if is_outdone else tool_for(entry).readouts(obj)
        draw_settings(layout, entry.settings, getattr(step, entry.name), f"step_{index}", readouts)


classes = RecipePanel, GuidePanel
