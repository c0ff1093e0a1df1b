"""Keeping cages and hidden sources out of what Blender's glTF exporter writes."""

from collections.abc import Iterator
from typing import Any

import bpy

from ..core.errors import InputError
from .recipes.hiding import hidden_by, is_hidden_source
from .recipes.storage import owner_of


class ExportExtension:
    """The exporter makes one for each export, and calls the hooks by name. None of them changes the scene."""

    def __init__(self) -> None:
        self._left_out: set[bpy.types.Object] = set()

    def gather_tree_filter_tag_hook(self, tree: Any, options: dict[str, Any]) -> None:
        """One that has children stays as an empty node, so that they keep their place and its motion."""
        kept = [node for node in tree.nodes.values() if node.keep_tag]
        exported = {node.blender_object for node in kept if isinstance(node.blender_object, bpy.types.Object)}
        self._left_out = _superseded(exported, options["gltf_selected"])

        def descendants(node: Any) -> Iterator[Any]:
            for child in map(tree.nodes.get, node.children):
                yield from (child, *descendants(child))

        sources = [node for node in kept if node.blender_object in self._left_out]
        for node in sources:
            instances_children = node.blender_object.instance_type in ("VERTS", "FACES")
            for child in map(tree.nodes.get, node.children):
                if instances_children or node.children_type[child.uuid] == node.CHILDREN_IS_IN_COLLECTION:
                    for instance in child, *descendants(child):
                        instance.keep_tag = False
        for node in sources:
            node.keep_tag &= any(
                each.keep_tag and each.blender_object not in self._left_out for each in descendants(node)
            )

    def gather_node_mesh_hook(self, choice: Any, obj: Any, options: dict[str, Any]) -> None:
        choice.export_mesh &= obj not in self._left_out

    def gather_gltf_hook(self, active: int, scenes: Any, animations: Any, options: dict[str, Any]) -> None:
        """A node that has lost its mesh must lose the animation of its shape keys too."""
        for animation in list(animations):
            animation.channels = [
                channel
                for channel in animation.channels
                if channel.target.path != "weights" or channel.target.node.mesh
            ]
            if not animation.channels:
                animations.remove(animation)


def _superseded(exported: set[bpy.types.Object], is_selection: bool) -> set[bpy.types.Object]:
    """Those that a result stands in for. One that is selected without its result is wanted for itself."""
    hidden = {obj for obj in exported if obj.hide_render and (owner_of(obj) or is_hidden_source(obj))}
    if not (hidden and is_selection):
        return hidden
    try:
        sources = {source for obj in exported for source in hidden_by(obj)}
    except InputError:  # A recipe from a newer Facetry does not say which are its sources.
        return hidden
    return {obj for obj in hidden if obj in sources or owner_of(obj) in exported}
