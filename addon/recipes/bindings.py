"""Keeping all that refers to a mesh's vertices and faces by number, through a change of its topology."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import bpy
import numpy as np

from ...core.arrays import flags
from ...core.errors import InputError
from ...core.mesh import Mesh
from ...core.mesh.correspondence import aligned, carried_selection, nearest_vertices
from ..blender import links
from ..blender.curves_hair import curves_kept
from ..blender.deform_binds import binds_kept, is_bound, target_of
from ..blender.mesh_read import read_geometry
from ..blender.objects import mesh_of
from ..blender.particle_hair import hair_kept
from .storage import recipe_of

_DENSEST_CAGE = 1000
"""In vertices. Blender solves a grid for each, and cannot be interrupted."""


@contextmanager
def bindings_kept(
    sharers: Sequence[bpy.types.Object],
    keeps_topology: bool = False,
    original: Callable[[], Mesh] | None = None,
    ahead: Collection[bpy.types.Object] = (),
) -> Iterator[None]:
    """Around rewriting the one mesh of these objects. It leaves every link as it was, so Live may use it.

    `original` gives the mesh that both the old and the new one were made from, if there is one. The objects
    that are `ahead` have modifiers that fit the new mesh already, as undo can leave them.
    """
    owners = [obj for obj in sharers if obj.type == "MESH" and obj not in ahead]
    modifiers: list[Any] = [modifier for obj in owners for modifier in obj.modifiers]
    hooks = [] if keeps_topology else [m for m in modifiers if m.type == "HOOK" and len(m.vertex_indices)]
    bound = [m for obj in sharers for m in obj.modifiers if is_bound(m) and (obj in owners or target_of(m))]
    children, followers = ([], []) if keeps_topology or not sharers else _dependants(sharers)
    bound += followers
    old = read_geometry(mesh_of(sharers[0])) if hooks or children or bound else None
    new = cache(lambda: read_geometry(mesh_of(sharers[0])))

    def has_changed() -> bool:
        return bool(old and not (keeps_topology and np.array_equal(old.positions, new().positions)))

    with ExitStack() as stack:
        for obj in () if keeps_topology else owners:
            stack.enter_context(hair_kept(obj))
        stack.enter_context(curves_kept(sharers, _groomed_on(sharers)))
        stack.enter_context(binds_kept(bound, has_changed))
        yield
        if old and (hooks or children):
            _renumber(hooks, children, aligned(old, new(), original()) if original else old, new())
    for modifier in () if keeps_topology else filter(_has_recording, modifiers):
        links.notify(
            f"'{modifier.name}' on '{modifier.id_data.name}' was recorded for other vertices: bake it again"
        )


def check_cages(sharers: Sequence[bpy.types.Object], mesh: Mesh) -> None:
    """Refuse to give these objects a mesh that a Mesh Deform modifier could not be bound to again."""
    data, count = sharers[0].data, len(mesh.positions)
    if isinstance(data, bpy.types.Mesh) and count > max(_DENSEST_CAGE, len(data.vertices)):
        for modifier in (m for m in _dependants(sharers)[1] if m.type == "MESH_DEFORM"):
            raise InputError(
                f"{sharers[0].name}: it is the Mesh Deform cage of '{modifier.id_data.name}', and binding to "
                f"{count:,} vertices would take minutes: ask for less detail, or unbind that first"
            )


def _dependants(sharers: Sequence[bpy.types.Object]) -> tuple[list[Any], list[Any]]:
    """The objects that hang from these objects' vertices, and the modifiers that are bound to them."""
    children, followers, targets = [], [], set(sharers)
    for obj in bpy.data.objects:
        if obj.parent in targets and obj.parent_type.startswith("VERTEX") and not obj.library:
            children.append(obj)
        if obj.modifiers and obj not in targets:
            followers += [m for m in obj.modifiers if target_of(m) in targets and is_bound(m)]
    return children, followers


def _groomed_on(surfaces: Sequence[bpy.types.Object]) -> list[bpy.types.Object]:
    """The hair Curves on these objects. Generated strands are left to their own recipes."""
    on_them = {d for d in bpy.data.hair_curves if d.surface in surfaces and len(d.points) and not d.library}
    return [obj for obj in bpy.data.objects if obj.data in on_them and not recipe_of(obj)] if on_them else []


def _renumber(hooks: list[Any], children: list[Any], old: Mesh, new: Mesh) -> None:
    count = len(old.positions)
    if not (count and len(new.positions)):
        return
    for hook in hooks:
        vertices = np.array(hook.vertex_indices)
        held = carried_selection(old, flags(vertices[vertices < count], count), new)
        hook.vertex_indices_set(np.flatnonzero(held).tolist())
    for child in children:
        vertices = np.minimum(child.parent_vertices, count - 1)
        child.parent_vertices = nearest_vertices(old, vertices, new).tolist()


def _has_recording(modifier: Any) -> bool:
    """Whether it plays back a position for each vertex, which Python cannot rewrite."""
    return modifier.type == "MESH_CACHE" or (
        modifier.type in ("CLOTH", "SOFT_BODY") and modifier.point_cache.is_baked
    )
