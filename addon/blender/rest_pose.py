"""Seeing a mesh object undeformed, and running operators on an object wherever it is."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import bpy

from .scratch import Override, overridden, setting

DEFORMERS = {
    *("ARMATURE", "CAST", "CLOTH", "CORRECTIVE_SMOOTH", "CURVE", "HOOK", "LAPLACIANDEFORM", "LATTICE"),
    *("MESH_CACHE", "MESH_DEFORM", "SIMPLE_DEFORM", "SOFT_BODY", "SURFACE_DEFORM", "WARP", "WAVE"),
}
"""The modifiers that pose a mesh, and do not model it."""


def at_rest(obj: Any) -> AbstractContextManager[None]:
    overrides: list[Override] = [(m, "show_viewport", False) for m in obj.modifiers if m.type in DEFORMERS]
    if getattr(obj.data, "shape_keys", None):
        overrides += [(obj, "show_only_shape_key", True), (obj, "active_shape_key_index", 0)]
    return overridden(overrides)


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
