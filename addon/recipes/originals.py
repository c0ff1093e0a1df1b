"""The care of a recipe's original and its result: who shares them, and what is kept when one is replaced."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy
from mathutils import Matrix

from ...core.hashing import fingerprint
from ..blender import generated, links, scratch
from ..blender.mesh_read import read_mesh, read_weights
from ..blender.objects import has_multires, mesh_of, own_data, remove_objects, sharing
from ..blender.selection import select_only
from .build_record import BuildRecord, hash_keys, hash_weights, read_contents
from .hiding import hide_for_good
from .migration import upgrade
from .slots import forget_bake
from .storage import PROPERTY, cages_of, original_of, owner_of, read_steps, store_steps, stored
from .sync import copy_drivers, rename
from .tool import Objects
from .user_edits import UserEdits


def plain_copy(data: Any) -> Any:
    copy = data.copy()
    copy.use_fake_user = False
    copy.property_unset(PROPERTY)
    forget_bake(copy)
    return copy


def kept_copy(data: Any, name: str) -> Any:
    """A copy that is saved with the file, though nothing uses it."""
    copy = plain_copy(data)
    copy.name, copy.use_fake_user = name, True
    return copy


def set_original(sharers: Objects, source: Any) -> bpy.types.Mesh:
    """Give these objects a copy of a mesh as an original of their own."""
    links.will_relink()
    original = plain_copy(source)
    if original.shape_keys:
        original.shape_keys.animation_data_clear()  # The object's own mesh keeps it.
    for obj in sharers:
        before, stored(obj).original = stored(obj).original, original
        scratch.release(before)
    original.name = f"{sharers[0].data.name} (original)"
    return original


@contextmanager
def followed_original(obj: Any, original: bpy.types.Mesh | None, edits: UserEdits) -> Iterator[Any]:
    """The original as it will be after `follow_edits`."""
    if not (original and edits.is_whole):
        yield original
        return
    with scratch.temporary(plain_copy(original)) as copy:
        edits.apply(copy, obj.data)
        yield copy


def follow_edits(objects: Objects, edits: UserEdits) -> None:
    """Pass on to the recipe what was done to the first one's result as a whole. The others have its original.

    A generated object has no original to take a transform, and gets it back instead.
    """
    links.will_relink("the result was transformed, or has new names or layers")
    first, original = objects[0], original_of(objects[0])
    motion = Matrix() if edits.motion is None else Matrix(edits.motion.tolist())
    if original:
        edits.apply(original := set_original(objects, original), mesh_of(first))
    for obj in objects:
        store_steps(obj, edits.followed_by(read_steps(obj)))
        if edits.motion is not None and not original:
            obj.matrix_basis @= motion
            for child in obj.children:
                child.matrix_parent_inverse = motion.inverted_safe() @ child.matrix_parent_inverse
        elif edits.motion is not None and obj.data != first.data:  # It is another level of detail.
            obj.matrix_basis = first.matrix_basis
    for sharers in sharing(objects):  # The record must not show the same edits a second time.
        is_edited = edits.is_edited if first in sharers else UserEdits.of(sharers[0], is_quick=True).is_edited
        data, record = own_data(sharers), BuildRecord.on(sharers[0].data)
        if not original:
            data.transform(motion.inverted_safe())
        elif first in sharers:
            record = replace(record, original=fingerprint(read_mesh(original)))
        elif data.shape_keys and hash_keys(data) == record.contents.keys:
            rename(data.shape_keys.key_blocks, edits.keys)
        if edits.empty_groups:
            record = replace(record, weights=hash_weights(read_weights(data), len(data.vertices)))
        now = read_contents(data, is_quick=not record.contents.freestyle)
        replace(record, contents=replace(now, geometry="edited") if is_edited else now).save(data)


def keep_edited(obj: bpy.types.Object) -> None:
    """Keep a copy of a result that the user has worked on."""
    links.will_set_edits_aside()
    kept = kept_copy(obj.data, f"{obj.name} (edited)")
    links.notify(f"Your edits to '{obj.name}' are kept as '{kept.name}', in the Data tab's list")


def apply_steps(sharers: Objects, because_edited: bool = False) -> None:
    """Keep the result as it is, and drop the recipe."""
    own_data(sharers)
    steps, original = read_steps(sharers[0]), stored(sharers[0]).original
    if because_edited:
        names = ", ".join(step.tool.entry.label for step in steps)
        text = f"'{sharers[0].name}' was edited, so its earlier steps are now applied: {names}"
        is_shown = all(step.tool.keeps_geometry for step in steps) and not cages_of(sharers[0])
        if original and original.vertices and not is_shown:
            kept = kept_copy(original, f"{sharers[0].name} (before edits)")
            text += f". Their original is kept as '{kept.name}'"
        links.notify(text)
    for obj in sharers:
        upgrade(obj)
        hide_for_good(obj, until_deleted=because_edited)
        for step in steps:
            step.tool.release(obj)
    drop_recipes(sharers)


def remove_steps(obj: bpy.types.Object) -> None:
    """Take back all that the object's steps have attached."""
    upgrade(obj)
    steps = read_steps(obj)
    stored(obj).steps.clear()
    for step in reversed(steps):
        step.tool.remove(obj)


def drop_recipes(sharers: Objects) -> None:
    original = stored(sharers[0]).original
    for obj in sharers:
        close_cages(obj, [obj])
        for name in "version", "original", "steps", "live", "built", "finest":  # The rest is a source's.
            stored(obj).property_unset(name)
    sharers[0].data.property_unset(PROPERTY)
    scratch.release(original)


def discard(obj: bpy.types.Object) -> None:
    """Delete a result and its recipe. If the user has edited it, its data is kept."""
    if UserEdits.of(obj).is_edited or has_multires(obj):
        keep_edited(obj)
    blocks = obj.data, stored(obj).original
    if not generated.is_shared(obj.data):  # Or the materials that come back would be another's too.
        remove_steps(obj)
    obj.property_unset(PROPERTY)
    remove_objects([obj])
    scratch.release(*blocks)


def close_cages(obj: bpy.types.Object, levels: Objects) -> None:
    """Put away those that were opened for any of these levels of detail of the object."""
    if not (cages := [cage for cage in cages_of(obj) if owner_of(cage) in levels]):
        return
    for level in levels:
        copy_drivers(original_of(obj), mesh_of(level))
    for name in sorted({m.name for cage in cages for m in cage.modifiers} - set(obj.modifiers.keys())):
        links.notify(f"The cage's modifier '{name}' went with it: add it to '{obj.name}' instead")
    if bpy.context.view_layer.objects.active in cages and obj.visible_get():
        select_only(obj)
    remove_objects(cages)
