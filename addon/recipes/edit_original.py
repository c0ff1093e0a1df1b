"""Opening an object's original for editing, as a wire cage beside the result."""

from dataclasses import replace
from typing import Any

import bpy

from ..blender.mesh_read import key_blocks
from ..blender.selection import select_only
from .build_record import Contents, Stamp, key_prints
from .lods import other_levels
from .originals import cages_of, examine, own_mesh, set_original
from .storage import PROPERTY, mesh_of, original_of, read_steps, store_steps, stored
from .sync import copy_drivers, copy_key_settings, copy_materials, describing, rename
from .user_edits import Drift


def open_cage(obj: bpy.types.Object) -> bpy.types.Object:
    close_cages(obj)
    levels, drift = [obj, *other_levels(obj)], examine(obj, check_weights=False)[1]
    set_original(levels, drift)  # Duplicates share an original until one of them edits it.
    original = original_of(obj)
    copy_materials(mesh_of(obj), original)
    for key in key_blocks(mesh_of(obj)):
        copy_key_settings(key, original)
    for level in levels:
        store_steps(level, drift.followed_by(read_steps(level)))
        _rebase(level, drift)
        if drift.motion is not None:
            level.matrix_basis = obj.matrix_basis

    cage: Any = obj.copy()
    cage.property_unset(PROPERTY)
    cage.name, cage.data, stored(cage).edits = f"{obj.name} (original)", original, obj
    cage.display_type, cage.show_in_front, cage.hide_render = "WIRE", True, True
    cage.lock_location = cage.lock_rotation = cage.lock_scale = True, True, True
    for collection in obj.users_collection:
        collection.objects.link(cage)
    return cage


def _rebase(level: bpy.types.Object, drift: Drift) -> None:
    """The original has caught up with the drift, so the stamp must not show it a second time."""
    data = own_mesh([level]) if drift else mesh_of(level)
    built = Stamp.on(data)
    if drift:
        if data.shape_keys and key_prints(data) == built.contents.keys:  # Another level was renamed.
            rename(data.shape_keys.key_blocks, drift.keys)
        now = Contents.of(data)
        edited = built.contents.differs(now)
        built = replace(built, contents=replace(now, geometry="edited") if edited else now)
    built = describing(built, original_of(level))
    replace(built, materials="" if drift.slots else built.materials).put_on(data)


def close_cages(obj: bpy.types.Object) -> list[str]:
    """Returns any warnings."""
    cages = cages_of(obj)
    if not cages:
        return []
    for level in obj, *other_levels(obj):
        copy_drivers(original_of(obj), mesh_of(level))
    extra = sorted(
        {modifier.name for cage in cages for modifier in cage.modifiers} - set(obj.modifiers.keys())
    )
    if bpy.context.view_layer.objects.active in cages and obj.visible_get():
        select_only(obj)
    bpy.data.batch_remove(cages)
    return [f"The cage's modifier '{name}' went with it: add it to '{obj.name}' instead" for name in extra]
