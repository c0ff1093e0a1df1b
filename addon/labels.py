"""Keeping an original and its result agreed on materials, and on the names of groups and shape keys."""

from collections.abc import Sequence
from typing import Any

import bpy

from . import scratch
from .reader import group_names, key_blocks

_KEY_SETTINGS = ("slider_min", "slider_max", "value", "mute", "vertex_group", "interpolation")


def copy_materials(source: bpy.types.Mesh, target: bpy.types.Mesh) -> None:
    """Slot by slot, since clearing the list would also clear every face's choice from it."""
    while len(target.materials) > len(source.materials):
        target.materials.pop()
    for slot, material in enumerate(source.materials):
        if slot < len(target.materials):
            target.materials[slot] = material
        else:
            target.materials.append(material)


def renames(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """The names that went, paired with those that came in their places."""
    if len(old) != len(new):
        return {}
    return {a: b for a, b in zip(old, new, strict=True) if a not in new and b not in old}


def copy_renames(source: bpy.types.Mesh, target: bpy.types.Mesh) -> dict[str, str]:
    """Rename the target's shape keys and vertex groups as the source's were. Returns the groups'."""
    keys = {key.name: key for key in key_blocks(target)}
    for old, new in renames(list(keys), [key.name for key in key_blocks(source)]).items():
        keys[old].name = new
    names = group_names(source)
    with scratch.holder(target) as obj:
        renamed = renames(obj.vertex_groups.keys(), names)
        for old, new in renamed.items():
            obj.vertex_groups[old].name = new
    return renamed


def match_shape_keys(source: bpy.types.Mesh, target: bpy.types.Mesh) -> None:
    """Give the target the source's set of shape keys. Those that it has already are left alone."""
    wanted = {key.name: key for key in key_blocks(source)}
    if wanted.keys() == {key.name for key in key_blocks(target)}:
        return
    copy_renames(source, target)
    with scratch.holder(target) as obj:
        for key in reversed(key_blocks(target)):
            if key.name not in wanted:
                obj.shape_key_remove(key)
        present = {key.name for key in key_blocks(target)}
        added = [obj.shape_key_add(name=name, from_mix=False) for name in wanted if name not in present]
    for key in added:
        keys: Any = target.shape_keys
        key.relative_key = keys.key_blocks[wanted[key.name].relative_key.name]
        for name in _KEY_SETTINGS:
            setattr(key, name, getattr(wanted[key.name], name))
