"""Dropping a file on the viewport imports it."""

import bpy

from ..addon.catalogue import Entry

_PICTURES = ".png", ".exr"
"""Dropping one of these already means something to Blender."""


def drop_handler(entry: Entry) -> type:
    def poll_drop(cls: type, context: bpy.types.Context) -> bool:
        return bool(context.area and context.area.type in ("VIEW_3D", "OUTLINER"))

    members = {
        "bl_label": entry.label,
        "bl_import_operator": f"facetry.{entry.name}",
        "bl_file_extensions": ";".join(suffix for suffix in entry.extensions if suffix not in _PICTURES),
        "poll_drop": classmethod(poll_drop),
    }
    return type(f"FACETRY_FH_{entry.name}", (bpy.types.FileHandler,), members)
