"""The Facetry submenu of the Object and Mesh menus."""

from typing import Any

import bpy

from ..addon.layout import draw_button
from ..addon.tools import APPLY, EDIT_ORIGINAL, REBUILD, RESTORE, TOOLS


class FacetryMenu(bpy.types.Menu):
    bl_idname = "FACETRY_MT_tools"
    bl_label = "Facetry"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        for tool in TOOLS:
            draw_button(self.layout, tool)
        self.layout.separator()
        for tool in REBUILD, EDIT_ORIGINAL, RESTORE, APPLY:
            draw_button(self.layout, tool)


def _entry(menu: Any, context: bpy.types.Context) -> None:
    menu.layout.separator()
    menu.layout.menu(FacetryMenu.bl_idname)


def _hosts() -> list[Any]:
    return [bpy.types.VIEW3D_MT_object, bpy.types.VIEW3D_MT_edit_mesh]


def attach() -> None:
    for host in _hosts():
        host.append(_entry)


def detach() -> None:
    for host in _hosts():
        host.remove(_entry)
