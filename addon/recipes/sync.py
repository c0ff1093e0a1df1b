"""Passing materials, and the names and settings of shape keys, between an original and its result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import bpy

from ...core.hashing import fingerprint, renames
from ..blender import scratch
from ..blender.links import will_relink
from ..blender.mesh_read import key_blocks
from .build_record import BuildRecord, hash_keys

_KEY_SETTINGS = ("slider_min", "slider_max", "value", "mute", "vertex_group", "interpolation")


def rename(collection: Any, names: Mapping[str, str]) -> None:
    """By way of spare names, so that two can change places."""
    present = [old for old in names if old in collection]
    for number, old in enumerate(present):
        collection[old].name = f"facetry {number}"
    for number, old in enumerate(present):
        collection[f"facetry {number}"].name = names[old]


def copy_materials(materials: Any, target: bpy.types.Mesh) -> None:
    """Slot by slot, since clearing the list would also clear every face's choice from it."""
    while len(target.materials) > len(materials):
        target.materials.pop()
    for slot, material in enumerate(materials):
        if slot < len(target.materials):
            target.materials[slot] = material
        else:
            target.materials.append(material)


def copy_key_settings(source: bpy.types.ShapeKey, target: bpy.types.Mesh) -> None:
    keys: Any = target.shape_keys.key_blocks if target.shape_keys else {}
    if key := keys.get(source.name):
        key.relative_key = keys.get(source.relative_key.name, key.relative_key)
        for name in _KEY_SETTINGS:
            setattr(key, name, getattr(source, name))


def describing(built: BuildRecord, original: bpy.types.Mesh) -> BuildRecord:
    """The record, with a note of the original's materials and shape keys as they now are."""
    settings = {
        key.name: fingerprint(key.relative_key.name, [getattr(key, name) for name in _KEY_SETTINGS])
        for key in key_blocks(original)
    }
    materials = fingerprint([material and material.session_uid for material in original.materials])
    return replace(built, materials=materials, keys=hash_keys(original), key_settings=settings)


def match_shape_keys(original: bpy.types.Mesh | None, result: bpy.types.Mesh) -> None:
    """Give the result the original's shape keys, or none. Those that it has already keep their drivers."""
    wanted = {key.name: key for key in key_blocks(original)} if original else {}
    if wanted.keys() == {key.name for key in key_blocks(result)}:
        return
    if not (result.shape_keys and wanted.keys() & result.shape_keys.key_blocks.keys()):
        will_relink("the original has gained or lost its shape keys")
    with scratch.holder(result) as obj:
        for key in reversed(key_blocks(result)):
            if key.name not in wanted:
                obj.shape_key_remove(key)
        added = wanted.keys() - {key.name for key in key_blocks(result)}
        for name in filter(added.__contains__, wanted):
            obj.shape_key_add(name=name, from_mix=False)
    for name in added:
        copy_key_settings(wanted[name], result)


def follow_cage(original: bpy.types.Mesh, result: bpy.types.Mesh, built: BuildRecord) -> None:
    """Pass on what has been done to the original's materials and shape keys since the record was saved."""
    now = describing(built, original)
    if now.materials != built.materials and list(original.materials) != list(result.materials):
        will_relink("the original has other materials")
        copy_materials(original.materials, result)
    if result.shape_keys:
        rename(result.shape_keys.key_blocks, renames(hash_keys(result), built.contents.keys))
        rename(result.shape_keys.key_blocks, renames(built.keys, now.keys))
    match_shape_keys(original, result)
    for key in key_blocks(original):
        if now.key_settings[key.name] != built.key_settings.get(key.name):
            copy_key_settings(key, result)


def copy_drivers(original: bpy.types.Mesh, result: bpy.types.Mesh) -> None:
    """An original's shape keys start with no drivers, so any that they have were added through a cage."""
    source, target = original.shape_keys, result.shape_keys
    if not (source and target and source.animation_data):
        return
    drivers = (target.animation_data or target.animation_data_create()).drivers
    for driver in source.animation_data.drivers:
        if old := drivers.find(driver.data_path):
            drivers.remove(old)
        for variable in drivers.from_existing(src_driver=driver).driver.variables:
            for aim in variable.targets:
                aim.id = target if aim.id == source else aim.id
