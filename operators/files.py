"""Dropping a file on the viewport imports it."""

from typing import Any

import bpy

from ..addon.tool import Tool


def drop_handler(tool: Tool[Any]) -> type:
    def poll_drop(cls: type, context: bpy.types.Context) -> bool:
        return bool(context.area and context.area.type in ("VIEW_3D", "OUTLINER"))

    members = {
        "bl_label": tool.label,
        "bl_import_operator": f"facetry.{tool.name}",
        "bl_file_extensions": ";".join(tool.extensions),
        "poll_drop": classmethod(poll_drop),
    }
    return type(f"FACETRY_FH_{tool.name}", (bpy.types.FileHandler,), members)
