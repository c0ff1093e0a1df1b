"""Blender properties derived from a settings class, for operators and for stored recipes."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import bpy
import numpy as np
from bpy import props

from ..core.settings import Setting, Settings
from .versions import RELATIVE_PATH_OPTIONS

S = TypeVar("S", bound=Settings)
Update = Callable[[Any, bpy.types.Context], None]

_LABELS = {"BSPLINE": "B-Spline"}
_SUBTYPES: dict[str, Any] = {"": "NONE", "PIXELS": "PIXEL"}


def define(name: str, base: type, properties: dict[str, Any], **members: Any) -> Any:
    """A class for Blender to register, with the given properties."""
    return type(name, (base,), {"__annotations__": properties, **members})


def operator_properties(settings: type[Settings]) -> dict[str, Any]:
    """An operator cannot point at data-blocks, so its references are names."""
    return {described.name: _property(described) for described in settings.describe()}


def stored_properties(settings: type[Settings], update: Update) -> dict[str, Any]:
    """Stored references are pointers, which survive renaming."""
    return {
        described.name: props.PointerProperty(
            type=bpy.types.Object,
            name=described.label,
            description=described.help,
            poll=_is_a(described.refers_to),
            update=update,
        )
        if described.is_object
        else _property(described, update=update)
        for described in settings.describe()
    }


def _is_a(kind: str) -> Callable[[Any, Any], bool]:
    return lambda _, obj: obj.type == kind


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
    if isinstance(default, tuple):
        bounds: Any = {"min": described.low, "soft_max": described.slider_high}
        return props.FloatVectorProperty(default=default, size=len(default), **bounds, **details)
    bounds = {"min": described.low, "max": described.high, "soft_max": described.slider_high}
    details |= {key: bound for key, bound in bounds.items() if bound is not None and math.isfinite(bound)}
    details["subtype"] = _SUBTYPES.get(described.unit, described.unit)
    if isinstance(default, int):
        return props.IntProperty(default=default, **details)
    if described.unit == "DISTANCE":
        details |= {"precision": 4, "step": 0.1}
    return props.FloatProperty(default=default, **details)


def read_settings(settings: type[S], holder: Any) -> S:
    """The settings that an operator or a stored step holds."""

    def plain(value: Any, default: Any) -> Any:
        if isinstance(default, tuple):
            return tuple(value)
        if isinstance(value, float):  # Blender holds float32, in which a full turn is not quite one.
            return default if np.float32(value) == np.float32(default) else value
        return value.name if isinstance(value, bpy.types.ID) else "" if value is None else value

    return settings(**{d.name: plain(getattr(holder, d.name), d.default) for d in settings.describe()})


def store_settings(settings: Settings, holder: Any) -> None:
    """Defaults are stored too, so that a later release's defaults cannot change an old file."""
    for described in settings.describe():
        value = getattr(settings, described.name)
        setattr(holder, described.name, bpy.data.objects.get(value) if described.is_object else value)
