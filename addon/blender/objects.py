"""Finding, adding and removing objects."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import partial
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import SettingError
from . import generated
from .links import will_relink

_PUT = "facetry_placed"
_DEFORMING = (
    *("ARMATURE", "CAST", "CLOTH", "CURVE", "DEFORM", "DISPLACE", "HOOK", "LATTICE", "MESH_CACHE"),
    *("SHRINKWRAP", "SMOOTH", "SOFT_BODY", "WARP", "WAVE"),
)


def reference(block: bpy.types.ID) -> str:
    """The name by which settings know it. A linked block needs its library's too, if another has its name."""
    kind = "objects" if isinstance(block, bpy.types.Object) else f"{type(block).__name__.lower()}s"
    return block.name_full if block.library and lookup(block.name, kind) != block else block.name


def lookup(name: str, kind: str = "objects") -> Any:
    blocks = getattr(bpy.data, kind)
    linked = (block for block in blocks if block.library and block.name_full == name)
    return blocks.get(name) or (next(linked, None) if name.endswith("]") else None)


def _find(kind: str, name: str) -> Any:
    if not (block := lookup(name, f"{kind}s")):
        raise SettingError(f"There is no {kind} named '{name}': choose another")
    return block


find_object: Callable[[str], bpy.types.Object] = partial(_find, "object")
find_image: Callable[[str], bpy.types.Image] = partial(_find, "image")
find_collection: Callable[[str], bpy.types.Collection] = partial(_find, "collection")


def mesh_of(obj: bpy.types.Object) -> bpy.types.Mesh:
    assert isinstance(obj.data, bpy.types.Mesh)
    return obj.data


def only_deforms(modifier: Any) -> bool:
    """Whether it moves vertices, and neither adds nor removes any."""
    return modifier.type.endswith(_DEFORMING)


def is_editable(obj: bpy.types.Object) -> bool:
    """Changes to a linked or overridden mesh are not saved."""
    return all(not (block.library or block.override_library) for block in (obj, obj.data) if block)


def add_object(name: str, data: Any, beside: bpy.types.Object | None = None) -> Any:
    """A new object, in the same collections as another or else in the active one."""
    will_relink()
    obj = bpy.data.objects.new(name, data)
    homes = [c for c in getattr(beside, "users_collection", ()) if _is_in_a_scene(c) and not c.library]
    for collection in homes or [bpy.context.collection]:
        collection.objects.link(obj)
    return obj


def remove_objects(objects: Collection[bpy.types.Object]) -> None:
    """Their children stay where they are, under the nearest ancestor that remains."""
    doomed = set(objects)
    orphans = [
        obj for obj in bpy.data.objects if obj.parent in doomed and obj not in doomed and not obj.library
    ]
    if orphans:
        bpy.context.view_layer.update()
    for child in orphans:
        ancestor = child.parent
        while ancestor in doomed:
            ancestor = ancestor.parent
        # The child's own transform may be animated, so the difference goes into its parent inverse.
        offset = child.matrix_world @ child.matrix_basis.inverted_safe()
        child.parent, child.parent_type = ancestor, "OBJECT"
        child.matrix_parent_inverse = ancestor.matrix_world.inverted_safe() @ offset if ancestor else Matrix()
        if not ancestor:
            child.matrix_basis = offset @ child.matrix_basis
    bpy.data.batch_remove(doomed)


def sharing(
    objects: Iterable[bpy.types.Object], key: Callable[[Any], Hashable] = lambda obj: obj.data
) -> list[list[bpy.types.Object]]:
    """The objects in groups that have the same data, or the same of anything else."""
    groups: dict[Hashable, list[bpy.types.Object]] = {}
    for obj in objects:
        groups.setdefault(key(obj), []).append(obj)
    return list(groups.values())


def own_data(sharers: Sequence[bpy.types.Object]) -> Any:
    """The one mesh or curve of these objects, copied first if anything else uses it."""
    data: Any = sharers[0].data
    if generated.is_shared(data, len(sharers)):
        data = generated.copy_of(data)
        for obj in sharers:
            obj.data = data
    return data


def has_multires(obj: bpy.types.Object) -> bool:
    """Python cannot read such a sculpt, so it lasts only as long as the mesh's topology does."""
    return any(getattr(modifier, "total_levels", 0) for modifier in obj.modifiers)


def _is_in_a_scene(collection: bpy.types.Collection) -> bool:
    return any(
        collection == scene.collection or collection in scene.collection.children_recursive
        for scene in bpy.data.scenes
    )


def is_moved(obj: Any) -> bool:
    """Since `move_unless_moved` last placed it."""
    return _PUT in obj and not np.allclose(np.ravel(obj.matrix_basis), obj[_PUT], rtol=1e-4, atol=1e-5)


def move_unless_moved(obj: Any, matrix: Matrix) -> None:
    """An object that the user has put somewhere else stays there."""
    if not is_moved(obj):
        obj.matrix_basis = matrix
        obj[_PUT] = np.ravel(obj.matrix_basis).tolist()


def triangle_count(data: bpy.types.Mesh) -> int:
    return len(data.loops) - 2 * len(data.polygons)
