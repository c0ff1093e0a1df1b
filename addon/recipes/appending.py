"""Keeping originals and bakes out of the scene that a result is appended or linked into.

Blender gives an object to any mesh that arrives without one, and a place in the scene to any object that
arrives without one. So a saved file holds them in hidden collections, which is all that a Blender without
Facetry sees. With Facetry those exist only on disk, and whatever did arrive is taken out of the scene.
"""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.app import handlers

from ..blender import links
from ..blender.generated import is_generated, our_keys
from ..blender.nodes import STORE, held_by, items_held_by
from ..blender.progress import is_blender_busy
from .storage import owner_of, peek

_STASH = "facetry_stash"
_newest = 0
"""The highest `session_uid` among the objects when they were last looked at."""
_strays: set[int] = set()
_stashed: list[Any] = []


def _private_blocks(since: int = 0) -> Iterator[Any]:
    """The originals, and the objects that Facetry's node groups read."""
    yield from filter(None, (peek(obj, "original") for obj in bpy.data.objects if obj.session_uid > since))
    trees = (tree for tree in bpy.data.node_groups if tree.users and tree.session_uid > since)
    for tree in filter(our_keys, trees):
        yield from filter(None, [held_by(tree, STORE)])
        yield from (item for item in items_held_by(tree) if is_generated(item))


@handlers.persistent
def before_save(*_: Any) -> None:
    for block in () if is_blender_busy() else dict.fromkeys(_private_blocks()):
        if not (block.library or block.get(_STASH)):
            stash: Any = bpy.data.collections.new(block.name)
            stash.hide_viewport = stash.hide_render = stash[_STASH] = True
            holder = bpy.data.objects.new(block.name, block) if isinstance(block, bpy.types.Mesh) else block
            stash.objects.link(holder)
            block[_STASH] = stash
            _stashed.append(stash)


@handlers.persistent
def after_save(*_: Any) -> None:
    doomed = list(_stashed)
    for obj in (obj for stash in _stashed for obj in stash.objects):
        if obj.pop(_STASH, None) is None and obj.data and obj.data.pop(_STASH, None):
            doomed.append(obj)
    _stashed.clear()
    if doomed:
        bpy.data.batch_remove(doomed)


def after_load() -> None:
    global _newest
    if not links.is_frozen():
        _stashed.extend(stash for stash in bpy.data.collections if stash.get(_STASH) and not stash.library)
        after_save()
    _newest = max((obj.session_uid for obj in bpy.data.objects), default=0)


def unlink_strays() -> None:
    """It frees nothing, since it runs after the undo step of the append. Redo brings them back."""
    global _newest
    objects, stashes = bpy.data.objects, [each for each in bpy.data.collections if each.get(_STASH)]
    arrived = [obj for obj in objects if obj.session_uid > _newest]
    private = {block for block in _private_blocks(_newest) if block.session_uid > _newest} if arrived else ()
    _strays.update(o.session_uid for o in arrived if (o in private or o.data in private) and not owner_of(o))
    _newest = max([_newest, *(obj.session_uid for obj in arrived)])
    strays = [obj for obj in objects if obj.session_uid in _strays] if _strays else []
    scene: Any = bpy.context.scene.collection
    for collection in (scene, *scene.children_recursive) if strays or stashes else ():
        if _STASH not in collection and not collection.library:
            for members, unwanted in (collection.objects, strays), (collection.children, stashes):
                for member in [member for member in unwanted if members.get(member.name) == member]:
                    members.unlink(member)
