"""The Particles panel."""

from typing import Any

import bpy

from ..addon.catalogue import ADD_PARTICLES, CONVERT_TO_MESH, GROW_STRANDS
from ..addon.catalogue.particles import FORCES
from ..addon.recipes.tool import targets_in, tool_for
from ..addon.ui.layout import draw_button
from .common import FoldedPanel, draw_note


class ForcesMenu(bpy.types.Menu):
    bl_idname = "FACETRY_MT_forces"
    bl_label = "Add Force"

    def draw(self, context: bpy.types.Context) -> None:
        for kind in FORCES:
            icon: Any = f"FORCE_{kind}"
            self.layout.operator("object.effector_add", text=kind.title(), icon=icon).type = kind


class ParticlesPanel(FoldedPanel):
    bl_idname = "FACETRY_PT_particles"
    bl_label = "Particles"
    bl_context = "objectmode"

    def draw(self, context: bpy.types.Context) -> None:
        from ..core.particles.bake import max_bytes

        layout = self.layout
        column = layout.column(align=True)
        for entry in ADD_PARTICLES, GROW_STRANDS:
            column.operator_menu_enum(f"facetry.{entry.name}", "preset", icon=entry.icon)
        column.menu(ForcesMenu.bl_idname, icon="FORCE_WIND")
        emitters = targets_in(tool_for(ADD_PARTICLES), context)
        size = max_bytes(tool_for(ADD_PARTICLES).settings_for(emitters, {})) / 1e6
        origin = f"'{emitters[0].name}'" if emitters else "the cursor"
        draw_note(layout, f"Emits from {origin}. A fountain bakes in up to {size:,.0f} MB")
        if targets_in(tool_for(CONVERT_TO_MESH), context):
            draw_button(layout, CONVERT_TO_MESH)


classes = ForcesMenu, ParticlesPanel
