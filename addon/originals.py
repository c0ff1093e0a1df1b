"""The care of a recipe's two meshes: who shares them, and what is kept when one is replaced."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import bpy
from mathutils import Matrix

from ..core.arrays import Floats
from . import scratch
from .labels import copy_renames
from .recipe import PROPERTY, Step, mesh_of, original_of, owner_of, recipe_of, stored
from .tool import Objects


def own_mesh(sharers: Objects) -> bpy.types.Mesh:
    """The mesh of these objects, copied first if anything else uses it."""
    data = mesh_of(sharers[0])
    if data.users - data.use_fake_user > len(sharers):
        data = data.copy()
        for obj in sharers:
            obj.data = data
    return data


def _copy(data: bpy.types.Mesh, motion: Floats | None = None) -> bpy.types.Mesh:
    copy = data.copy()
    copy.use_fake_user = False
    copy.property_unset(PROPERTY)
    if motion is not None:
        copy.transform(Matrix(motion.tolist()), shape_keys=True)
    return copy


def set_original(sharers: Objects, motion: Floats | None = None) -> None:
    """Give these objects an original of their own: a copy of their present one, or of their mesh."""
    before = original_of(sharers[0])
    original = _copy(before, motion)
    for obj in sharers:
        stored(obj).original = original
    release(before)
    original.name = f"{mesh_of(sharers[0]).name} (original)"


def release(original: bpy.types.Mesh | None) -> None:
    if original and not original.users:
        bpy.data.meshes.remove(original)


@contextmanager
def moved_original(obj: bpy.types.Object, motion: Floats | None) -> Iterator[bpy.types.Mesh]:
    if motion is None:
        yield original_of(obj)
    else:
        with scratch.temporary(_copy(original_of(obj), motion)) as moved:
            yield moved


def keep_edited(obj: bpy.types.Object) -> str:
    """Set aside a result that the user has worked on, and say where it is."""
    kept = _copy(mesh_of(obj))
    kept.name, kept.use_fake_user = f"{obj.name} (edited)", True
    return f"Your edits to '{obj.name}' are kept as the mesh '{kept.name}', in the Data tab's list of meshes"


def cages_of(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """The objects through which this one's original is being edited."""
    original = recipe_of(obj).original
    if original is None or original.users < 2:
        return []
    return [other for other in bpy.data.objects if other.data == original and owner_of(other)]


def levels_of(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """The object, and any other levels of detail of its chain that still have its original."""
    finest, original = stored(obj).finest or obj, stored(obj).original
    return [
        other
        for other in bpy.data.objects
        if (recipe := recipe_of(other)) and (recipe.finest or other) == finest and recipe.original == original
    ]


def follow_renames(obj: bpy.types.Object, steps: Sequence[Step]) -> Sequence[Step]:
    """Pass names that were changed on the result, as by renaming a bone, back to the original.

    While the original is open for editing, its own names hold.
    """
    original = original_of(obj)
    if original.library or cages_of(obj):
        return steps
    renamed = copy_renames(mesh_of(obj), original)
    followed = []
    for step in steps:
        names = [d.name for d in step.settings.describe() if d.refers_to == "VERTEX_GROUP"]
        changes = {name: renamed[old] for name in names if (old := getattr(step.settings, name)) in renamed}
        followed.append(replace(step, settings=replace(step.settings, **changes)))
    return followed
