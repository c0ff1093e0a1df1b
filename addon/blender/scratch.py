"""Data-blocks and settings that last only for a `with` block, or for as long as something uses them."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, TypeVar

import bmesh
import bpy

T = TypeVar("T", bound=bpy.types.ID)
NAME = ".facetry scratch"
Override = tuple[Any, str, Any]
"""What has a property, its name, and a value for it."""


@contextmanager
def temporary(block: T) -> Iterator[T]:
    try:
        yield block
    finally:
        bpy.data.batch_remove([block])


def holder(data: bpy.types.Mesh | bpy.types.Curve) -> AbstractContextManager[bpy.types.Object]:
    """An object in no scene. A mesh's vertex groups and shape keys are reached only through one."""
    return temporary(bpy.data.objects.new(NAME, data))


def mesh_from(evaluated: Any, depsgraph: Any, has_layers: bool = True) -> AbstractContextManager[Any]:
    """A copy of an evaluated object's mesh."""
    meshes = bpy.data.meshes
    return temporary(
        meshes.new_from_object(evaluated, preserve_all_data_layers=has_layers, depsgraph=depsgraph)
    )


@contextmanager
def operating_on(data: Any, changes_mode: bool = False) -> Iterator[bpy.types.Object]:
    """A holder for operators to work on. They evaluate the scene that they run in, so it is an empty one."""
    with holder(data) as obj, temporary(bpy.data.scenes.new(NAME)) as scene:
        layer = scene.view_layers[0]
        if changes_mode:  # That needs an active object.
            scene.collection.objects.link(obj)
            layer.objects.active = obj
        with bpy.context.temp_override(
            object=obj, active_object=obj, edit_object=None, scene=scene, view_layer=layer
        ):
            yield obj


@contextmanager
def editing(data: bpy.types.Mesh) -> Iterator[None]:
    """The mesh is in Edit Mode, for operators to work on, whatever mode the user is in."""
    with operating_on(data, changes_mode=True) as obj:
        bpy.ops.object.mode_set(mode="EDIT")
        with bpy.context.temp_override(edit_object=obj):
            try:
                yield
            finally:
                bpy.ops.object.mode_set(mode="OBJECT")


@contextmanager
def as_bmesh(data: bpy.types.Mesh) -> Iterator[bmesh.types.BMesh]:
    copy = bmesh.new()
    try:
        copy.from_mesh(data, face_normals=False, vertex_normals=False)
        yield copy
    finally:
        copy.free()


def release(*blocks: Any) -> None:
    """Remove those that nothing uses any more, in order."""
    for block in blocks:
        if block and not block.users:
            bpy.data.batch_remove([block])


def changes_among(overrides: Iterable[Override]) -> list[Override]:
    return [(owner, name, value) for owner, name, value in overrides if getattr(owner, name) != value]


@contextmanager
def overridden(overrides: Iterable[Override]) -> Iterator[None]:
    """Properties have these values for the length of a `with` block."""
    with ExitStack() as stack:
        for owner, name, value in changes_among(overrides):
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


def setting(owner: Any, **values: Any) -> AbstractContextManager[None]:
    return overridden((owner, name, value) for name, value in values.items())
