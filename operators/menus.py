"""Facetry's places in Blender's menus."""

from collections.abc import Callable, Sequence
from typing import Any

import bpy

from ..addon.catalogue import (
    ADD_LANDSCAPE,
    ADD_PARTICLES,
    ADD_PATCH,
    ADD_TERRAIN,
    EXPORTERS,
    GROUPS,
    IMPORTERS,
    RECIPE_TOOLS,
    Entry,
)
from ..addon.ui.layout import draw_button

_GROUPS_A_COLUMN = 5


class FacetryMenu(bpy.types.Menu):
    bl_idname = "FACETRY_MT_tools"
    bl_label = "Facetry"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        row = self.layout.row()
        groups = {**GROUPS, "Recipe": RECIPE_TOOLS}
        for number, (heading, entries) in enumerate(groups.items()):
            if number % _GROUPS_A_COLUMN == 0:
                column = row.column()
            else:
                column.separator()
            column.label(text=heading)
            for entry in entries:
                if entry.takes == "SELECTION" or (entry.takes == "SCENE" and not entry.settings.preset_fills):
                    draw_button(column, entry)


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


def _formats(entries: Sequence[Entry]) -> Callable[[Any, bpy.types.Context], None]:
    def draw(menu: Any, context: bpy.types.Context) -> None:
        for entry in entries:
            kind = entry.label.partition(" ")[2]
            draw_button(menu.layout, entry, text=f"{kind} ({'/'.join(entry.extensions)})", icon="NONE")

    return draw


_ADDITIONS = {
    "VIEW3D_MT_object": _submenu,
    "VIEW3D_MT_edit_mesh": _submenu,
    "VIEW3D_MT_edit_curve": _submenu,
    "VIEW3D_MT_mesh_add": _add,
    "TOPBAR_MT_file_import": _formats(IMPORTERS),
    "TOPBAR_MT_file_export": _formats(EXPORTERS),
}


def attach() -> None:
    for host, draw in _ADDITIONS.items():
        getattr(bpy.types, host).append(draw)


def detach() -> None:
    for host, draw in _ADDITIONS.items():
        getattr(bpy.types, host).remove(draw)
