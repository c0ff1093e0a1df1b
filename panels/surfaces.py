"""The N-Patch, Patches and Curve panels."""

import bpy

from ..addon.catalogue import (
    CURVE_FROM_EDGES,
    EXTEND_PATCHES,
    MAKE_SMOOTH,
    NPATCH,
    REVOLVE,
    SMOOTH_JOINS,
    SPLIT_PATCHES,
    SURFACE,
)
from ..addon.recipes.storage import kind_of, recipe_of, subject_of
from ..addon.recipes.tool import focus_of
from ..addon.ui.layout import draw_button
from ..addon.ui.overlays import SHOW_SEAM_ANGLES
from .common import FoldedPanel, MeshPanel, SidebarPanel, draw_tool


class NPatchPanel(SidebarPanel):
    bl_idname = "FACETRY_PT_npatch"
    bl_label = "N-Patch"
    bl_context = "objectmode"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        """Once an object has the step, its recipe shows the settings. A patch surface needs none."""
        recipe = recipe_of(obj := subject_of(focus_of(context)))
        return MeshPanel.poll(context) and not (recipe and (NPATCH.name in recipe.steps or kind_of(obj)))

    def draw(self, context: bpy.types.Context) -> None:
        draw_tool(self.layout, context, NPATCH)


class PatchesPanel(FoldedPanel):
    bl_idname = "FACETRY_PT_patches"
    bl_label = "Patches"

    def draw(self, context: bpy.types.Context) -> None:
        from ..addon.ui.seam_overlay import active_surface

        layout = self.layout
        layout.operator_menu_enum("facetry.add_patch", "preset", icon="SURFACE_NSPHERE")
        if active_surface():
            column = layout.column(align=True)
            for entry in SPLIT_PATCHES, EXTEND_PATCHES, MAKE_SMOOTH:
                draw_button(column, entry)
            layout.prop(context.window_manager, SHOW_SEAM_ANGLES.switch)
        elif context.object and context.object.type == "MESH":
            header, body = layout.panel("facetry_from_mesh", default_closed=True)
            header.label(text="From This Mesh")
            if body:
                draw_tool(body, context, SURFACE)
                draw_button(body, CURVE_FROM_EDGES)


class CurvesPanel(SidebarPanel):
    bl_idname = "FACETRY_PT_curves"
    bl_label = "Curve"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.object and context.object.type == "CURVE" and not kind_of(context.object))

    def draw(self, context: bpy.types.Context) -> None:
        for entry in REVOLVE, SMOOTH_JOINS:
            draw_tool(self.layout, context, entry)


classes = NPatchPanel, CurvesPanel, PatchesPanel
