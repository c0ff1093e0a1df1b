"""Opening an object's original for editing, as a wire cage beside the result."""

from dataclasses import replace
from typing import Any

import bpy

from ..blender.mesh_read import key_blocks
from ..blender.objects import mesh_of
from .build_record import BuildRecord
from .hiding import show_as_cage
from .lods import with_their_levels
from .originals import close_cages, follow_edits
from .storage import PROPERTY, original_of, stored
from .sync import copy_key_settings, copy_materials, describing
from .user_edits import UserEdits


def open_cage(obj: bpy.types.Object) -> bpy.types.Object:
    close_cages(obj, levels := with_their_levels([obj]))
    follow_edits(levels, edits := UserEdits.of(obj, is_quick=True))  # Duplicates part ways here.
    original = original_of(obj)
    copy_materials(mesh_of(obj).materials, original)
    for key in key_blocks(mesh_of(obj)):
        copy_key_settings(key, original)
    for data in map(mesh_of, levels):
        record = describing(BuildRecord.on(data), original)
        replace(record, materials="" if edits.slots else record.materials).save(data)

    cage: Any = obj.copy()
    cage.property_unset(PROPERTY)
    cage.name, cage.data, stored(cage).edits = f"{obj.name} (original)", original, obj
    show_as_cage(cage, True)
    for modifier in cage.modifiers:  # A sculpt belongs on the result, which keeps it.
        modifier.show_viewport &= modifier.type != "MULTIRES"
    for collection in obj.users_collection:
        collection.objects.link(cage)
    return cage
