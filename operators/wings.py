"""Walking from the active edge to one of its wings."""

from typing import Any

import bpy

from ..addon.catalogue.mesh import WINGS


class WalkWing(bpy.types.Operator):
    bl_idname = "facetry.walk_wing"
    bl_label = "Walk to Wing"
    bl_description = "Make this wing the active edge"
    bl_options = {"UNDO"}  # noqa: RUF012
    __annotations__ = {
        "wing": bpy.props.EnumProperty(
            items=[(name.upper(), name.replace("_", " ").title(), "") for name in WINGS]
        )
    }

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        from ..addon.tools.mesh import wings

        cls.poll_message_set("Select an edge in Edit Mode")
        return wings.active_record(context.edit_object) is not None

    def execute(self, context: bpy.types.Context) -> set[Any]:
        from ..addon.tools.mesh import wings

        chosen: Any = self.properties
        wings.walk(context.edit_object, wings.active_record(context.edit_object).wings[chosen.wing.lower()])
        return {"FINISHED"}
