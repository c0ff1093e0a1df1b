"""The settings of any Blender struct, as plain values to compare."""

from functools import cache
from typing import Any

import bpy
import numpy as np

from .compat import modifier_inputs

_INCIDENTAL = (
    *("open_", "is_", "show_exp", "active", "select", "name", "tag", "use_fake", "use_extra", "texspace"),
    *("strip_time", "paint_", "preview", "use_preview", "rna_type"),
)


@cache
def _names(kind: Any, nested: bool) -> list[str]:
    """Of a type's own settings, or else of the structs and lists that it holds."""
    inherited = bpy.types.Node.bl_rna.properties if issubclass(kind, bpy.types.Node) else ()
    return [
        p.identifier
        for p in kind.bl_rna.properties
        if (p.is_readonly and p.type in ("POINTER", "COLLECTION") if nested else not p.is_readonly)
        and not (p.identifier in inherited or p.identifier.startswith(_INCIDENTAL))
    ]


def values_of(struct: Any) -> dict[str, Any]:
    """Its own settings and inputs, by name."""
    values = {name: getattr(struct, name) for name in _names(struct.__class__, False)}
    if isinstance(struct, bpy.types.Node):
        values |= {socket.identifier: getattr(socket, "default_value", None) for socket in struct.inputs}
        values["mute"] = struct.mute
    return values | (modifier_inputs(struct) if isinstance(struct, bpy.types.NodesModifier) else {})


def plain(value: Any) -> Any:
    if isinstance(value, bpy.types.bpy_struct | set):
        return None
    return np.array(value) if hasattr(value, "__len__") and not isinstance(value, str) else value


def deep_values(struct: Any, depth: int = 3) -> list[Any]:
    """With those of the ramps, curves and the like inside it."""
    found = list(map(plain, values_of(struct).values()))
    if getattr(struct, "type", "") in ("RGB", "VALUE"):
        found += [plain(socket.default_value) for socket in getattr(struct, "outputs", ())]
    for inner in (getattr(struct, name) for name in _names(struct.__class__, True) if depth):
        members: Any = inner if isinstance(inner, bpy.types.bpy_prop_collection) else [inner]
        found += [deep_values(m, depth - 1) for m in members if m and not isinstance(m, bpy.types.ID)]
    return found
