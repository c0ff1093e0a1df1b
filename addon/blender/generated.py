"""The images, materials and node groups that Facetry makes. One that the user has worked on is never lost."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import bpy

from ...core.hashing import fingerprint
from .links import notify, will_relink
from .rna import deep_values

T = TypeVar("T", bound=bpy.types.ID)
MARK, SEAL = "facetry_default", "facetry_seal"
EDITED = "the result was edited (Rebuild keeps your edits as separate data)"
_VERSION = "{}.{} ".format(*bpy.app.version)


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
    settings = None if tree is block else deep_values(block, depth=0)
    return _VERSION + fingerprint(settings, {node.name: deep_values(node) for node in tree.nodes}, links)


def is_pristine(block: Any) -> bool:
    return is_generated(block) and block.get(SEAL) == _contents(block)


def is_edited(block: Any) -> bool:
    """Nodes that another release of Blender sealed are neither edited nor pristine, as nodes change."""
    can_tell = isinstance(block, bpy.types.Image) or block.get(SEAL, "").startswith(_VERSION)
    return is_generated(block) and can_tell and not is_pristine(block)


@contextmanager
def rewriting(block: Any) -> Iterator[None]:
    """Around a change of our own to part of a block, which must not pass for the user's, nor hide theirs."""
    was_pristine = is_pristine(block)
    yield
    if was_pristine:
        seal(block)


def is_shared(block: bpy.types.ID, uses: int = 1) -> bool:
    return block.users - block.use_fake_user > uses


def copy_of(block: Any) -> Any:
    will_relink("the result shares its data with another object")
    _save_paint(block)
    copy = block.copy()
    copy.use_fake_user = False
    return copy


def keep(block: Any) -> None:
    """Save a block that the user has worked on with the file, used or not, and say where it is."""
    will_relink(EDITED)
    _save_paint(block)
    name, block.use_fake_user = block.name, True
    block.name += "" if "(edited)" in name else " (edited)"
    notify(f"Your edits to '{name}' are kept, as the {block.bl_rna.name.lower()} '{block.name}'")


def _save_paint(block: Any) -> None:
    """Until it is packed, paint is only in memory."""
    if isinstance(block, bpy.types.Image) and block.is_dirty:
        block.pack()


def adopt(block: Any) -> None:
    """Make it the user's own."""
    for key in [key for key in block.keys() if key.startswith("facetry_")]:  # noqa: SIM118
        del block[key]


def release_unused() -> None:
    """Free the generated blocks that nothing uses, users first. Those that may be edited are left alone."""
    data = bpy.data
    kinds: Any = (
        data.collections,
        data.node_groups,
        data.objects,
        data.meshes,
        data.materials,
        data.materials,
        data.images,
    )
    for blocks in kinds:  # Materials come twice, since a preview uses the material that it covers.
        unused = []
        for block in [block for block in blocks if not block.users and is_generated(block)]:
            if is_edited(block):
                keep(block)
            elif not isinstance(block, bpy.types.Material) or is_pristine(block):
                unused.append(block)
        if unused:
            data.batch_remove(unused)
