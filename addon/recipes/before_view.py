"""The modifier through which Show Before works. To all of Facetry, the object is still its result."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ..blender.nodes import detach_modifier, own_modifier, own_tree
from ..blender.scratch import release

BEFORE_VIEW, SAFE_COPY = "facetry_before_view", "facetry_safe_copy"


def is_showing_before(obj: bpy.types.Object) -> bool:
    return bool(getattr(own_modifier(obj, BEFORE_VIEW), "show_viewport", False))


@contextmanager
def showing_after() -> Iterator[None]:
    """Around anything that reads the scene."""
    is_used = any(tree.get(BEFORE_VIEW) and tree.users for tree in bpy.data.node_groups)
    uids = {obj.session_uid for obj in bpy.data.objects if is_showing_before(obj)} if is_used else set()

    def show(is_on: bool) -> None:
        for obj in (obj for obj in bpy.data.objects if obj.session_uid in uids) if uids else ():
            if modifier := own_modifier(obj, BEFORE_VIEW):
                modifier.show_viewport = is_on

    show(False)
    try:
        yield
    finally:
        show(True)


def detach_before_view(obj: bpy.types.Object) -> None:
    tree: Any = own_tree(obj, BEFORE_VIEW)
    if copy := tree and tree.users == 1 and tree.pop(SAFE_COPY, None):
        copy.use_fake_user = False
        release(copy)
    detach_modifier(obj, BEFORE_VIEW)
