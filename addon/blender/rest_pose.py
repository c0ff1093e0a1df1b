"""Seeing a mesh object undeformed, and running operators on an object wherever it is."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy

DEFORMERS = {
    *("ARMATURE", "CAST", "CLOTH", "CORRECTIVE_SMOOTH", "CURVE", "HOOK", "LAPLACIANDEFORM", "LATTICE"),
    *("MESH_CACHE", "MESH_DEFORM", "SIMPLE_DEFORM", "SOFT_BODY", "SURFACE_DEFORM", "WARP", "WAVE"),
}
"""The modifiers that pose a mesh, and do not model it."""


@contextmanager
def setting(owner: Any, **values: Any) -> Iterator[None]:
    """Give properties these values for the length of the block."""
    before = {name: getattr(owner, name) for name, value in values.items() if getattr(owner, name) != value}
    try:
        for name in before:
            setattr(owner, name, values[name])
        yield
    finally:
        for name, value in before.items():
            setattr(owner, name, value)


@contextmanager
def at_rest(obj: Any) -> Iterator[None]:
    with ExitStack() as stack:
        if getattr(obj.data, "shape_keys", None):
            stack.enter_context(setting(obj, show_only_shape_key=True, active_shape_key_index=0))
        for modifier in obj.modifiers:
            if modifier.type in DEFORMERS:
                stack.enter_context(setting(modifier, show_viewport=False))
        yield


@contextmanager
def evaluating(obj: Any) -> Iterator[None]:
    """Make it the object that operators work on, and one that Blender evaluates, even if it is disabled.

    They run in the user's scene. Any other would play the object's animation, over its unkeyed changes.
    """
    with ExitStack() as stack:
        stack.enter_context(setting(obj, hide_viewport=False))
        objects = bpy.context.scene.collection.objects
        if not obj.visible_get() and obj not in objects.values():
            objects.link(obj)
            stack.callback(objects.unlink, obj)
        stack.enter_context(bpy.context.temp_override(object=obj, active_object=obj, edit_object=None))
        yield
