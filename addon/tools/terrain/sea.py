"""A terrain's sea."""

from typing import Any

import bmesh
import bpy
from mathutils import Matrix

from ...blender import generated
from ...blender.links import may_relink, notify, will_relink
from ...blender.materials import new_material
from ...blender.objects import add_object, is_moved, move_unless_moved, remove_objects
from ...catalogue.terrain import SEA

_APPLIED = "facetry_applied"
_WATER = 0.015, 0.09, 0.16, 1


def is_sea(obj: bpy.types.Object) -> bool:
    return obj.get(SEA) is not None


def seas_of(obj: bpy.types.Object) -> list[Any]:
    """Those that follow its recipe."""
    return [sea for sea in obj.children if is_sea(sea) and not sea.get(_APPLIED)]


def attach_sea(obj: bpy.types.Object, has_sea: bool, is_round: bool = False) -> None:
    """The sea is a child object, so that the land stays a plain grid. A new one has no size until placed."""
    for sea in [sea for sea in seas_of(obj) if not has_sea or sea[SEA] != is_round]:
        will_relink("the sea must be replaced")
        if _is_worked_on(sea):
            sea[_APPLIED] = True
            notify(f"'{sea.name}' has your changes, so it stays, and no longer follows the land")
        else:
            generated.mark(sea.data)
            remove_objects([sea])
    if has_sea and not any(map(is_sea, obj.children)) and may_relink("the sea"):
        data, shape = bpy.data.meshes.new("Sea"), bmesh.new()
        if is_round:
            bmesh.ops.create_icosphere(shape, subdivisions=6, radius=1)
        else:
            bmesh.ops.create_grid(shape, x_segments=1, y_segments=1, size=1)
        shape.to_mesh(data)
        data.shade_smooth()
        data.materials.append(bpy.data.materials.get("Facetry Sea") or _water())
        sea = add_object(f"{obj.name} Sea", data, obj)
        sea.parent, sea[SEA], sea.scale = obj, is_round, (0, 0, 0)


def _is_worked_on(sea: Any) -> bool:
    has_own_shape = len(sea.data.vertices) != (10_242 if sea[SEA] else 4) or sea.modifiers or sea.children
    has_own_look = any(not slot.name.startswith("Facetry Sea") for slot in sea.material_slots)
    return bool(has_own_shape or has_own_look or is_moved(sea))


def place_sea(obj: bpy.types.Object, middle: Any, half_sizes: Any, turn: Any = None) -> None:
    placed = Matrix.LocRotScale(middle, None, half_sizes)
    for sea in seas_of(obj):
        move_unless_moved(sea, placed if turn is None else Matrix(turn.T).to_4x4() @ placed)


def release_sea(obj: bpy.types.Object) -> None:
    for sea in seas_of(obj):
        sea[_APPLIED] = True


def _water() -> bpy.types.Material:
    return new_material(
        "Sea", lambda graph: {"Surface": graph("BsdfPrincipled", _WATER, Roughness=0.2)}, _WATER
    )
