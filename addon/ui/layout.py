"""Drawing a tool's settings, the same way in the sidebar and in the redo panel."""

from collections.abc import Mapping
from typing import Any

import bpy

from ...core.settings import Setting, Settings
from ..blender.properties import blocks_of
from ..catalogue import Entry
from ..recipes.storage import subject_of, takes_steps
from ..recipes.tool import focus_of


def draw_button(layout: Any, entry: Entry, **details: Any) -> Any:
    return layout.operator(f"facetry.{entry.name}", **{"icon": entry.icon, **details})


def draw_settings(
    layout: Any,
    settings: type[Settings],
    holder: Any,
    fold: str | None = None,
    readouts: Mapping[str, str] | None = None,
) -> None:
    """Draw the settings that are in effect. Given a name for it, all but the common ones fold away.

    Without one, as in the redo panel, those that have sections are left to the recipe.
    """
    layout.use_property_split, layout.use_property_decorate = True, False
    sections: dict[str, list[Setting]] = {"": []}
    for described in sorted(
        settings.describe(), key=lambda described: (described.advanced, not described.leads)
    ):
        if described.applies(holder) and described.name != "filepath" and (fold or not described.section):
            title = described.section or ("Advanced" if fold and described.advanced else "")
            sections.setdefault(title, []).append(described)
    for title, members in sections.items():
        body = layout
        if title:
            header, body = layout.panel(f"facetry_{fold}_{title}", default_closed=True)
            header.label(text=title)
        for described in members if body else ():
            _draw_setting(body, described, holder)
            if readouts and described.name in readouts:
                row = body.row()
                row.alignment, row.scale_y = "RIGHT", 0.7
                row.label(text=readouts[described.name])


def _draw_setting(layout: Any, described: Setting, holder: Any) -> None:
    obj, name = subject_of(focus_of(bpy.context)), described.name
    owner = obj if takes_steps(obj) else getattr(holder, "source", None)
    if described.refers_to == "VERTEX_GROUP" and isinstance(owner, bpy.types.Object) and owner.type == "MESH":
        layout.prop_search(holder, name, owner, "vertex_groups", results_are_suggestions=owner != obj)
    elif described.refers_to in ("COLLECTION", "IMAGE") and isinstance(getattr(holder, name), str):
        layout.prop_search(holder, name, bpy.data, blocks_of(described))
    elif described.is_block and isinstance(getattr(holder, name), str):
        layout.prop_search(holder, name, bpy.context.scene, "objects", icon=f"{described.refers_to}_DATA")
    else:
        row = layout.column()
        row.use_property_split = not isinstance(described.default, bool)  # Or its label would be cut short.
        value = getattr(holder, name)
        is_automatic = described.zero_is_automatic and not any(
            value[:] if described.unit == "COLOUR" else [value]
        )
        row.prop(holder, name, text=described.label + " (Auto)" * is_automatic)
