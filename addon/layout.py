"""Drawing a tool's settings, the same way in the sidebar and in the redo panel."""

from typing import Any

import bpy

from ..core.settings import Setting, Settings
from .tool import Tool


def draw_button(layout: Any, tool: Tool[Any], **details: Any) -> Any:
    return layout.operator(f"facetry.{tool.name}", **{"icon": tool.icon, **details})


def draw_settings(layout: Any, settings: type[Settings], holder: Any, fold: str | None = None) -> None:
    """Draw the settings that are in effect. Given a name for it, the advanced ones fold away."""
    layout.use_property_split, layout.use_property_decorate = True, False
    shown = [
        described
        for described in settings.describe()
        if described.applies(holder) and described.refers_to != "FILE"
    ]
    for described in shown:
        if not (fold and described.advanced):
            _draw_setting(layout, described, holder)
    if fold and any(described.advanced for described in shown):
        header, body = layout.panel(f"facetry_{fold}", default_closed=True)
        header.label(text="Advanced")
        for described in shown:
            if body and described.advanced:
                _draw_setting(body, described, holder)


def _draw_setting(layout: Any, described: Setting, holder: Any) -> None:
    obj, name = bpy.context.object, described.name
    if described.refers_to == "VERTEX_GROUP" and obj and obj.type == "MESH":
        layout.prop_search(holder, name, obj, "vertex_groups")
    elif described.is_object and isinstance(getattr(holder, name), str):
        layout.prop_search(holder, name, bpy.context.scene, "objects", icon=f"{described.refers_to}_DATA")
    else:
        row = layout.column()
        row.use_property_split = not isinstance(described.default, bool)  # Or its label would be cut short.
        row.prop(holder, name)
