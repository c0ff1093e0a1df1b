"""The N-Patch panel."""

import bpy

from ..addon.catalogue import LEVELS, NPATCH
from ..addon.recipes.storage import is_generated, recipe_of, subject_of
from ..addon.recipes.tool import focus_of
from .common import MeshPanel, SidebarPanel, draw_tool


class NPatchPanel(SidebarPanel):
    bl_idname = "FACETRY_PT_npatch"
    bl_label = "N-Patch"
    bl_context = "objectmode"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        """Once an object has the step, its recipe shows the settings. A patch surface needs none."""
        recipe = recipe_of(obj := subject_of(focus_of(context)))
        return MeshPanel.poll(context) and not (recipe and (NPATCH.name in recipe.steps or is_generated(obj)))

    def draw(self, context: bpy.types.Context) -> None:
        draw_tool(self.layout, context, NPATCH)


class LevelsPanel(MeshPanel):
    bl_idname = "FACETRY_PT_levels"
    bl_label = "Levels of Detail"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        draw_tool(self.layout, context, LEVELS)


classes = (NPatchPanel, LevelsPanel)
