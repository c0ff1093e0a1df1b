"""Dropping a file on the viewport imports it."""

from typing import Any

import bpy

from ..addon.tool import Tool

_PICTURES = ".png", ".exr"
"""Dropping one of these already means something to Blender."""


def drop_handler(tool: Tool[Any]) -> type:
    def poll_drop(cls: type, context: bpy.types.Context) -> bool:
        return bool(context.area and context.area.type in ("VIEW_3D", "OUTLINER"))

    members = {
        "bl_label": tool.label,
        "bl_import_operator": f"facetry.{tool.name}",
        "bl_file_extensions": ";".join(suffix for suffix in tool.extensions if suffix not in _PICTURES),
        "poll_drop": classmethod(poll_drop),
    }
    return type(f"FACETRY_FH_{tool.name}", (bpy.types.FileHandler,), members)
