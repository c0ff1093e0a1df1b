"""Covering all of an object's material slots with one, and keeping them to put back.

The steps before the one that covers them go on working on the slots that are beneath.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy

from ..blender.attributes import read_attribute, write_attribute
from ..blender.links import will_relink
from .storage import StoredStep
from .sync import copy_materials

_BENEATH = "facetry_slots"
"""On a mesh, its materials by slot. On an object, those of the slots that are linked to it."""
MATERIAL = "facetry_maps"
"""On a mesh: the material that covers them, which it keeps while the step is muted."""
LAYOUT = "facetry_layout"
"""On a mesh and on that material: the hash of the UVs of all the meshes that share it."""


def is_covered(obj: Any) -> bool:
    return _BENEATH in obj.data


def own_materials(obj: Any) -> list[Any]:
    """The material in each slot, or in each that is covered."""
    if not is_covered(obj):
        return [slot.material for slot in obj.material_slots]
    held, linked = obj.data[_BENEATH], obj.get(_BENEATH, {})
    return [linked.get(slot, held[slot]) or None for slot in map(str, range(len(held)))]


def materials_after(obj: Any, steps: Sequence[StoredStep]) -> list[Any]:
    """Those that a step sees, if it follows these."""
    if any(step.tool.covers_materials for step in steps):
        return [slot.material for slot in obj.material_slots]
    return own_materials(obj)


def cover(obj: Any, material: bpy.types.Material) -> None:
    will_relink()
    forget_covered(obj)
    obj.data[_BENEATH] = {"0": material}
    _exchange(obj)


def uncover(obj: Any) -> None:
    if is_covered(obj):
        will_relink()
        _exchange(obj)
        forget_covered(obj)


def forget_covered(obj: Any) -> None:
    for block in obj.data, *_users(obj):
        block.pop(_BENEATH, None)


def forget_bake(data: Any) -> None:
    """Leave a mesh with the materials that it shows, and no note of any others."""
    for key in _BENEATH, MATERIAL, LAYOUT:
        data.pop(key, None)


@contextmanager
def slots_for(obj: Any, later: Sequence[StoredStep]) -> Iterator[None]:
    """Around the work of a step that these follow. The links are the same afterwards, so Live may do it."""
    is_beneath = any(step.tool.covers_materials for step in later) and is_covered(obj)
    if is_beneath:
        _exchange(obj)
    try:
        yield
    finally:
        if is_beneath:
            _exchange(obj)


def _users(obj: Any) -> list[Any]:
    return [other for other in bpy.data.objects if other.data == obj.data] if obj.data.users > 1 else [obj]


def _exchange(obj: Any) -> None:
    """Show what is held, and hold what is shown. The faces keep their slots' numbers meanwhile."""
    data, users = obj.data, _users(obj)
    faces = read_attribute(data, "material_index") if "material_index" in data.attributes else None
    linked = [dict(user.pop(_BENEATH, {})) for user in users]
    for user in users:
        slots = {str(n): slot for n, slot in enumerate(user.material_slots) if slot.link == "OBJECT"}
        if slots:
            user[_BENEATH] = {number: slot.material or 0 for number, slot in slots.items()}
        for slot in slots.values():
            slot.material, slot.link = None, "DATA"
    held = [data[_BENEATH][str(number)] or None for number in range(len(data[_BENEATH]))]
    data[_BENEATH] = {str(number): material or 0 for number, material in enumerate(data.materials)}
    copy_materials(held, data)
    for user, materials in zip(users, linked, strict=True):
        for number, slot in enumerate(user.material_slots):
            if str(number) in materials:
                slot.link, slot.material = "OBJECT", materials[str(number)] or None
    if faces:
        write_attribute(data, "material_index", faces)
