"""Data-blocks that exist only for the length of a `with` block, or for as long as something uses them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import bmesh
import bpy

T = TypeVar("T", bound=bpy.types.ID)
NAME = ".facetry scratch"


@contextmanager
def temporary(block: T) -> Iterator[T]:
    try:
        yield block
    finally:
        bpy.data.batch_remove([block])


@contextmanager
def holder(data: bpy.types.Mesh) -> Iterator[bpy.types.Object]:
    """An object in no scene. A mesh's vertex groups and shape keys are reached only through one."""
    with temporary(bpy.data.objects.new(NAME, data)) as obj:
        yield obj


@contextmanager
def operating_on(data: Any) -> Iterator[bpy.types.Object]:
    """A holder for operators to work on. They evaluate the scene that they run in, so it is an empty one."""
    with holder(data) as obj, temporary(bpy.data.scenes.new(NAME)) as scene:
        layer = scene.view_layers[0]
        if not isinstance(data, bpy.types.Mesh):  # Changing mode needs an active object.
            scene.collection.objects.link(obj)
            layer.objects.active = obj
        with bpy.context.temp_override(
            object=obj, active_object=obj, edit_object=None, scene=scene, view_layer=layer
        ):
            yield obj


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
