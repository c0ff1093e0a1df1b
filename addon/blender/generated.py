"""The images, materials and node groups that Facetry makes. One that the user has worked on is never lost."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import bpy
import numpy as np

from ...core.hashing import fingerprint
from .links import notify, will_relink, will_set_edits_aside
from .rna import deep_values

T = TypeVar("T", bound=bpy.types.ID)
MARK, SEAL, BAKED = "facetry_default", "facetry_seal", "facetry_baked"
_VERSION = "{}.{} ".format(*bpy.app.version)
GRID = 220, 200
"""The spacing of the nodes in a generated tree."""
_packed: dict[int, int] = {}
"""For each image whose paint was packed here, by `session_uid`: the size that it packed to."""
in_memory: dict[int, str] = {}
"""For each image that was filled here: the hash of the pixels that Blender has loaded."""
_is_sharing_safe = False


def mark(block: T, key: str = "") -> T:
    """As a block that goes when nothing uses it. The key says which of its kind it is."""
    holder: Any = block
    holder[MARK] = key
    return block


def is_generated(block: Any) -> bool:
    return bool(block) and MARK in block and not block.library


def seal(block: Any) -> None:
    """Note what the block holds, so that a later change is known to be the user's."""
    block[SEAL] = _contents(block)


def _contents(block: Any) -> str:
    if isinstance(block, bpy.types.Image):
        return "painted" if block.is_dirty or not block.packed_file else str(block.packed_file.size)
    tree = block if isinstance(block, bpy.types.NodeTree) else block.node_tree
    links = sorted((link.from_socket.path_from_id(), link.to_socket.path_from_id()) for link in tree.links)
    own_keys = sorted(key for key in block.keys() if not key.startswith(("facetry", "cycles")))  # noqa: SIM118
    animated = [bool(each.animation_data) for each in (block, tree)]
    settings = None if tree is block else deep_values(block, depth=0), own_keys, animated
    return _VERSION + fingerprint(settings, {node.name: deep_values(node) for node in tree.nodes}, links)


def is_pristine(block: Any) -> bool:
    return is_generated(block) and block.get(SEAL) == _contents(block)


def is_comparable(block: Any) -> bool:
    """Nodes change between releases of Blender, so the seal of another one proves nothing."""
    return isinstance(block, bpy.types.Image) or block.get(SEAL, "").startswith(_VERSION)


def is_edited(block: Any) -> bool:
    """Without a seal to go by, a node that is selected or off the grid shows the user's hand.

    The nodes that Blender inserts when it upgrades a tree are selected too, but lie just beside the grid.
    """
    if not is_generated(block) or is_comparable(block):
        return is_generated(block) and not is_pristine(block)
    nodes = [node for node in getattr(getattr(block, "node_tree", block), "nodes", ()) if not node.label]
    places = np.reshape([node.location[:] for node in nodes], (-1, 2))
    strays = np.abs(places - np.round(places / GRID) * GRID).sum(axis=1)
    return any(stray > 20 or (node.select and not stray) for node, stray in zip(nodes, strays, strict=True))


@contextmanager
def rewriting(block: Any) -> Iterator[None]:
    """Around a change of our own to part of a block, which must not pass for the user's, nor hide theirs."""
    was_pristine = is_pristine(block)
    yield
    if was_pristine:
        seal(block)


def is_shared(block: bpy.types.ID, uses: int = 1) -> bool:
    return block.users - block.use_fake_user > uses and not (_is_sharing_safe and is_generated(block))


@contextmanager
def shared_by_choice(is_safe: bool) -> Iterator[None]:
    """Promise that all who share a generated block want the same contents in it."""
    global _is_sharing_safe
    _is_sharing_safe = is_safe
    try:
        yield
    finally:
        _is_sharing_safe = False


def copy_of(block: Any) -> Any:
    will_relink("the result shares its data with another object")
    _save_paint(block)
    copy = block.copy()
    copy.use_fake_user = False
    return copy


def keep(block: Any) -> None:
    """Save a block that the user has worked on with the file, used or not, and say where it is."""
    will_set_edits_aside()
    _save_paint(block)
    name, block.use_fake_user = block.name, True
    block.name += "" if "(edited)" in name else " (edited)"
    notify(f"Your edits to '{name}' are kept, as the {block.bl_rna.name.lower()} '{block.name}'")


def _save_paint(block: Any) -> None:
    """Until it is packed, paint is only in memory."""
    if isinstance(block, bpy.types.Image) and block.is_dirty:
        block.pack()
        _packed[block.session_uid] = block.packed_file.size


def after_undo() -> None:
    """Undo restores an image's packed file, and leaves the pixels in memory as they are."""
    image: Any
    for image in (image for image in bpy.data.images if not image.is_dirty):
        uid, size = image.session_uid, getattr(image.packed_file, "size", 0)
        if image.has_data and _packed.get(uid, size) != size:
            image.pixels[0] = image.pixels[0]  # They hold paint, which is unsaved again.
        elif in_memory.get(uid, image.get(BAKED)) != image.get(BAKED):
            in_memory[uid] = image.get(BAKED)
            image.buffers_free()


def our_keys(block: Any) -> list[str]:
    """The custom properties that Facetry has put on it."""
    return [key for key in block.keys() if key.startswith("facetry_")]  # noqa: SIM118


def adopt(block: Any) -> None:
    """Make it the user's own."""
    for key in our_keys(block):
        del block[key]


def release_unused() -> None:
    """Free the generated blocks that nothing uses, users first. Those that may be edited are left alone."""
    # Materials come twice, since a preview uses the material that it covers.
    for kind in (
        "collections",
        "node_groups",
        "objects",
        "meshes",
        *["materials"] * 2,
        "images",
        "node_groups",
    ):
        unused = []
        for block in [block for block in getattr(bpy.data, kind) if not block.users and is_generated(block)]:
            if is_edited(block):
                keep(block)
            elif not isinstance(block, bpy.types.Material) or is_pristine(block):
                unused.append(block)
        if unused:
            bpy.data.batch_remove(unused)
