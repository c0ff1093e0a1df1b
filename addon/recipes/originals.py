"""The care of a recipe's two meshes: who shares them, and what is kept when one is replaced."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ..blender import scratch
from ..blender.scratch import release
from ..tools.terrain.sea import set_sea
from .build_record import Contents, Stamp
from .storage import PROPERTY, mesh_of, original_of, owner_of, recipe_of, stored
from .tool import Objects
from .user_edits import Drift


def own_mesh(sharers: Objects) -> bpy.types.Mesh:
    """The mesh of these objects, copied first if anything else uses it."""
    data = mesh_of(sharers[0])
    if data.users - data.use_fake_user > len(sharers):
        data = data.copy()
        for obj in sharers:
            obj.data = data
    return data


def _copy(data: Any) -> Any:
    copy = data.copy()
    copy.use_fake_user = False
    copy.property_unset(PROPERTY)
    return copy


def examine(obj: bpy.types.Object, *, check_weights: bool = True) -> tuple[bool, Drift]:
    """Whether the user has edited the object's result, and how it has drifted from its original.

    While the original is open in a cage, its own names and materials hold.
    """
    if not recipe_of(obj):
        return False, Drift()
    data = mesh_of(obj)
    built, now = Stamp.on(data), Contents.of(data)
    edited = built.contents.differs(now) or (check_weights and built.weights_differ(data))
    return edited, Drift() if cages_of(obj) else Drift.of(data, built, now)


def set_original(sharers: Objects, drift: Drift) -> None:
    """Give these objects an original of their own: a copy of the first one's, or of its mesh."""
    original = _copy(original_of(sharers[0]))
    drift.apply(original, mesh_of(sharers[0]))
    if original.shape_keys:
        original.shape_keys.animation_data_clear()  # The object's own mesh keeps it.
    for obj in sharers:
        before, stored(obj).original = stored(obj).original, original
        release(before)
    original.name = f"{mesh_of(sharers[0]).name} (original)"


@contextmanager
def drifted_original(obj: bpy.types.Object, drift: Drift) -> Iterator[bpy.types.Mesh]:
    if not drift:
        yield original_of(obj)
        return
    with scratch.temporary(_copy(original_of(obj))) as copy:
        drift.apply(copy, mesh_of(obj))
        yield copy


def keep_edited(obj: bpy.types.Object) -> str:
    """Set aside a result that the user has worked on, and say where it is."""
    kept = _copy(obj.data)
    kept.name, kept.use_fake_user = f"{obj.name} (edited)", True
    return f"Your edits to '{obj.name}' are kept as '{kept.name}', in the Data tab's list"


def discard(obj: bpy.types.Object) -> list[str]:
    """Delete a result and its recipe. If the user has edited it, that mesh is kept. Returns any warnings."""
    warnings = [keep_edited(obj)] if examine(obj)[0] else []
    meshes = mesh_of(obj), stored(obj).original
    set_sea(obj, None, None, False)
    obj.property_unset(PROPERTY)
    bpy.data.objects.remove(obj)
    release(*meshes)
    return warnings


def cages_of(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """The objects through which this one's original is being edited."""
    original = recipe_of(obj).original
    if original is None or original.users < 2:
        return []
    return [other for other in bpy.data.objects if other.data == original and owner_of(other)]
