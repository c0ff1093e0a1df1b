"""Facetry's places in Blender's menus."""

from collections.abc import Callable, Sequence
from typing import Any

import bpy

from ..addon.layout import draw_button
from ..addon.tool import Tool
from ..addon.tools import (
    ADD_LANDSCAPE,
    ADD_PARTICLES,
    ADD_PATCH,
    ADD_TERRAIN,
    APPLY,
    EDIT_ORIGINAL,
    EXPORTERS,
    IMPORTERS,
    REBUILD,
    RESTORE,
    TOOLS,
)


class FacetryMenu(bpy.types.Menu):
    bl_idname = "FACETRY_MT_tools"
    bl_label = "Facetry"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        for tool in TOOLS:
            if tool.needs_objects or (tool.takes_scene and not tool.settings.preset_fills):
                draw_button(self.layout, tool)
        self.layout.separator()
        for tool in REBUILD, EDIT_ORIGINAL, RESTORE, APPLY:
            draw_button(self.layout, tool)


def _submenu(menu: Any, context: bpy.types.Context) -> None:
    menu.layout.separator()
    menu.layout.menu(FacetryMenu.bl_idname)


def _add(menu: Any, context: bpy.types.Context) -> None:
    menu.layout.separator()
    menu.layout.operator_menu_enum("facetry.add_patch", "preset", text="Bezier Patch", icon=ADD_PATCH.icon)
    menu.layout.operator_menu_enum("facetry.add_terrain", "preset", text="Terrain", icon=ADD_TERRAIN.icon)
    menu.layout.operator_menu_enum(
        "facetry.add_particles", "preset", text="Particles", icon=ADD_PARTICLES.icon
    )
    draw_button(menu.layout, ADD_LANDSCAPE, text="Landscape")


def _formats(tools: Sequence[Tool[Any]]) -> Callable[[Any, bpy.types.Context], None]:
    def entries(menu: Any, context: bpy.types.Context) -> None:
        for tool in tools:
            kind = tool.label.partition(" ")[2]
            draw_button(menu.layout, tool, text=f"{kind} ({'/'.join(tool.extensions)})", icon="NONE")

    return entries


_ENTRIES = {
    "VIEW3D_MT_object": _submenu,
    "VIEW3D_MT_edit_mesh": _submenu,
    "VIEW3D_MT_edit_curve": _submenu,
    "VIEW3D_MT_mesh_add": _add,
    "TOPBAR_MT_file_import": _formats(IMPORTERS),
    "TOPBAR_MT_file_export": _formats(EXPORTERS),
}


def attach() -> None:
    for host, entry in _ENTRIES.items():
        getattr(bpy.types, host).append(entry)


def detach() -> None:
    for host, entry in _ENTRIES.items():
        getattr(bpy.types, host).remove(entry)
