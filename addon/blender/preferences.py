"""The add-on's preferences."""

from typing import Any

import bpy

from ...core.limits import DEFAULT_LIMIT, GIGABYTE, HIGHEST_LIMIT

_ADDON = __name__.rsplit(".", 3)[0]
SIZE_LIMIT_HELP = (
    "Largest result that one call may make, in gigabytes. Making it takes up to three times that"
)


class FacetryPreferences(bpy.types.AddonPreferences):
    bl_idname = _ADDON
    __annotations__ = {
        "size_limit": bpy.props.FloatProperty(
            name="Size Limit (GB)",
            description=SIZE_LIMIT_HELP,
            default=DEFAULT_LIMIT / GIGABYTE,
            min=0.001,
            max=HIGHEST_LIMIT / GIGABYTE,
        )
    }

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "size_limit")


def size_limit() -> float:
    """In bytes. The pip package need not be on Blender's list of add-ons, and then has no preferences."""
    entry: Any = bpy.context.preferences.addons.get(_ADDON)
    return entry.preferences.size_limit * GIGABYTE if entry else DEFAULT_LIMIT


register, unregister = bpy.utils.register_classes_factory((FacetryPreferences,))
