"""Blender properties derived from a settings class, for operators and for stored recipes."""

import math
from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, TypeVar

import bpy
import numpy as np
from bpy import props

from ...core.settings import Setting, Settings
from .compat import RELATIVE_PATH_OPTIONS
from .objects import lookup, reference

S = TypeVar("S", bound=Settings)
Update = Callable[[Any, bpy.types.Context], None]

_LABELS = {
    "BSPLINE": "B-Spline",
    "RGB": "RGB",
    "NPATCH": "N-Patch",
    "FIRST_ANGLE": "Four Views, First Angle",
    "THIRD_ANGLE": "Four Views, Third Angle",
}
_SUBTYPES: dict[str, Any] = {"": "NONE", "PIXELS": "PIXEL", "COLOUR": "COLOR"}


def define(name: str, base: type, properties: dict[str, Any], **members: Any) -> Any:
    """A class for Blender to register, with the given properties."""
    return type(name, (base,), {"__annotations__": properties, **members})


def operator_properties(settings: type[Settings]) -> dict[str, Any]:
    """An operator cannot point at data-blocks, so its references are names."""
    if not settings.preset_fills:
        return {described.name: _property(described) for described in settings.describe()}

    def start_again(holder: Any, context: bpy.types.Context) -> None:
        for described in settings.describe():
            if described.name != "preset" and not described.is_block:
                holder.property_unset(described.name)

    # Blender sets an operator's arguments in this order, so the preset cannot undo the others.
    preset, *others = sorted(settings.describe(), key=lambda described: described.name != "preset")
    return {
        "preset": _property(preset, update=start_again),
        **{described.name: _property(described, options={"SKIP_SAVE"}) for described in others},
    }


def stored_properties(settings: type[Settings], update_for: Callable[[Setting], Update]) -> dict[str, Any]:
    """Stored references are pointers, which survive renaming."""
    return {
        described.name: props.PointerProperty(
            type=getattr(bpy.types, blocks_of(described)[:-1].title()),
            name=described.label,
            description=described.help,
            poll=_is_a(described.refers_to),
            update=update_for(described),
        )
        if described.is_block
        else _property(_as_stored(described), update=update_for(described))
        for described in settings.describe()
    }


def _as_stored(described: Setting) -> Setting:
    """Every setting is stored, so a stored property's default shows only in a recipe older than it."""
    return described if described.if_unstored is None else replace(described, default=described.if_unstored)


def blocks_of(described: Setting) -> str:
    """The list in `bpy.data` that a reference is to."""
    return {"COLLECTION": "collections", "IMAGE": "images"}.get(described.refers_to, "objects")


def _is_a(kind: str) -> Callable[[Any, Any], bool]:
    return lambda _, block: kind in ("OBJECT", "COLLECTION", "IMAGE") or block.type == kind


def _property(described: Setting, **extra: Any) -> Any:
    # No options: a keyframed property would change without calling `update`.
    details = {"name": described.label, "description": described.help, "options": set(), **extra}
    default = described.default
    if described.choices:
        items = [
            (word, _LABELS.get(word, word.replace("_", " ").title()), text)
            for word, text in described.choices.items()
        ]
        return props.EnumProperty(items=items, default=default, **details)
    if isinstance(default, bool):
        return props.BoolProperty(default=default, **details)
    if described.refers_to == "FILE":
        details |= {"subtype": "FILE_PATH", "options": {"SKIP_SAVE", *RELATIVE_PATH_OPTIONS}}
    if isinstance(default, str):
        return props.StringProperty(default=default, **details)
    bounds = {"min": described.low, "max": described.high, "soft_max": described.slider_high}
    details |= {key: bound for key, bound in bounds.items() if bound is not None and math.isfinite(bound)}
    details["subtype"] = _SUBTYPES.get(described.unit, described.unit)
    if isinstance(default, tuple):
        details |= {"soft_max": 1} if described.unit == "COLOUR" else {}
        return props.FloatVectorProperty(default=default, size=len(default), **details)
    if isinstance(default, int):
        return props.IntProperty(default=default, **details)
    if described.unit == "DISTANCE":
        details |= {"precision": 4, "step": 0.1}
    return props.FloatProperty(default=default, **details)


def read_values(settings: type[Settings], holder: Any) -> dict[str, Any]:
    """What an operator or a stored step holds, unchecked."""

    def plain(value: Any, default: Any) -> Any:
        if isinstance(default, tuple):
            return tuple(value)
        if isinstance(value, float):  # Blender holds float32, in which a full turn is not quite one.
            return default if np.float32(value) == np.float32(default) else value
        return reference(value) if isinstance(value, bpy.types.ID) else "" if value is None else value

    return {d.name: plain(getattr(holder, d.name), d.default) for d in settings.describe()}


def read_settings(settings: type[S], holder: Any) -> S:
    return settings(**read_values(settings, holder))


def rounded(settings: S) -> S:
    """The settings as they would be after storing, so that a first build and a rebuild agree."""
    stored = SimpleNamespace(**{name: _single(value) for name, value in vars(settings).items()})
    return read_settings(type(settings), stored)


def _single(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_single, value))
    return float(np.float32(value)) if isinstance(value, float) else value


def in_effect(settings: Settings) -> list[tuple[str, Any]]:
    """The values that matter, alike before and after storing. References are left out: names can change."""
    applying = (d.name for d in settings.describe() if d.applies(settings) and not d.is_block)
    return [(name, _single(getattr(settings, name))) for name in applying]


def referenced_blocks(settings: Settings) -> list[bpy.types.ID]:
    names = ((d, getattr(settings, d.name)) for d in settings.describe() if d.is_block)
    return [block for d, name in names if (block := lookup(name, blocks_of(d)))]


def store_settings(settings: Settings, holder: Any) -> None:
    """Defaults are stored too, so that a later release's defaults cannot change an old file."""
    for described in settings.describe():
        value = getattr(settings, described.name)
        if holder.bl_rna.properties[described.name].type == "POINTER":
            value = lookup(value, blocks_of(described))
        setattr(holder, described.name, value)
