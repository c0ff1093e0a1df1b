"""The pieces that every panel is made of."""

import textwrap
from typing import Any

import bpy

from ..addon.blender.progress import Progress, draw_progress
from ..addon.blender.properties import read_settings
from ..addon.catalogue import Entry
from ..addon.recipes.storage import takes_steps
from ..addon.recipes.tool import focus_of, targets_in, tool_for
from ..addon.ui.layout import draw_button, draw_settings
from ..core.errors import FacetryError

_PIXELS_A_LETTER = 6.5
_MARGINS = 80


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Facetry"


class FoldedPanel(SidebarPanel):
    """It starts closed, so that the tab opens as a short list of tools."""

    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012
    bl_order = 1


class MeshPanel(FoldedPanel):
    """It gives way when the active object is a lamp, a camera or the like.

    With none, it says what to select.
    """

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = focus_of(context)
        return obj is None or takes_steps(obj)


def draw_note(layout: Any, text: str, icon: str = "INFO") -> None:
    """Labels do not wrap by themselves."""
    width = bpy.context.region.width / bpy.context.preferences.system.ui_scale
    column = layout.column(align=True)
    column.scale_y = 0.8
    for number, line in enumerate(textwrap.wrap(text, max(16, int((width - _MARGINS) / _PIXELS_A_LETTER)))):
        column.label(text=line, icon="BLANK1" if number else icon)


def draw_tool(layout: Any, context: bpy.types.Context, entry: Entry) -> None:
    """The settings that the next click will use, what it will make, and the button."""
    draft = context.window_manager.operator_properties_last(f"facetry.{entry.name}")
    draw_settings(layout, entry.settings, draft, fold=entry.name)
    row = layout.row()
    row.scale_y = 1.4
    if Progress.shown and Progress.shown.label == entry.label:
        draw_progress(row)
    else:
        draw_button(row, entry)
    tool = tool_for(entry)
    objects = targets_in(tool, context)
    try:
        if reason := tool.poll(objects):
            draw_note(layout, reason)
        elif faces := tool.estimate(objects, read_settings(entry.settings, draft)):
            draw_note(layout, f"Makes {faces:,} faces", "MESH_DATA")
    except FacetryError as error:
        draw_note(layout, str(error), "ERROR")
