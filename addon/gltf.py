"""Hooks for Blender's glTF exporter, which leave out cages and hidden sources and colour land and water."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from .blender.attributes import read_array
from .blender.land import plain_look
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
        # A recipe keeps a deleted source in the file, and the exporter finds it by its parent.
        self._left_out = _superseded(exported, options["gltf_selected"])
        self._left_out |= {
            obj for obj in exported if obj.parent and not obj.users_collection and not obj.is_evaluated
        }

        def descendants(node: Any) -> Iterator[Any]:
            for child in map(tree.nodes.get, node.children):
                yield from (child, *descendants(child))

        sources = [node for node in kept if node.blender_object in self._left_out]
        for node in sources:
            instances_children = node.blender_object.instance_type in ("VERTS", "FACES")
            for child in map(tree.nodes.get, node.children):
                if instances_children or node.children_type.get(child.uuid) == node.CHILDREN_IS_IN_COLLECTION:
                    for instance in child, *descendants(child):
                        instance.keep_tag = False
        for node in sources:
            node.keep_tag &= any(
                each.keep_tag and each.blender_object not in self._left_out for each in descendants(node)
            )

    def gather_node_mesh_hook(self, choice: Any, obj: Any, options: dict[str, Any]) -> None:
        choice.export_mesh &= obj not in self._left_out

    def gather_node_hook(self, node: Any, obj: Any, options: dict[str, Any]) -> None:
        if obj in self._left_out:  # Blender 4.2 would keep the skin of the mesh that has gone.
            node.skin = None

    def gather_mesh_hook(self, mesh: Any, data: Any, *others: Any) -> None:
        """glTF holds no nodes, so the materials of land and water go as vertex colours."""
        *_, materials, options = others
        if not (look := plain_look(data, materials)):
            return
        colours, is_land = look
        points = read_array(data, "position", "FLOAT_VECTOR")
        keys = _place_keys(points[:, [0, 2, 1]] * (1, 1, -1) if options["gltf_yup"] else points)
        order = keys.argsort()
        for primitive in mesh.primitives:
            # The exporter has split and reordered the vertices, so each is found by its position.
            accessor = copy(primitive.attributes["POSITION"])
            wanted = _place_keys(np.frombuffer(accessor.buffer_view.data, np.float32).reshape(-1, 3))
            found = order.take(keys.take(order).searchsorted(wanted), mode="clip")
            if np.array_equal(keys[found], wanted):
                accessor.buffer_view = copy(accessor.buffer_view)
                accessor.buffer_view.data, accessor.min, accessor.max = colours[found].tobytes(), None, None
                accessor.type, primitive.attributes["COLOR_0"] = "VEC4", accessor
                primitive.attributes.pop("COLOR_1", None)  # The same again, behind a white stand-in.
            if primitive.material:
                _set_finish(primitive.material, is_land)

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


def _set_finish(material: Any, is_land: bool) -> None:
    """Land is matt and water is glossy. The exporter cannot tell, as nodes drive both."""
    from io_scene_gltf2.io.com.gltf2_io_extensions import Extension  # type: ignore[import-not-found]

    material.pbr_metallic_roughness.roughness_factor = 0.9 if is_land else 0.1
    if is_land:
        matt = Extension("KHR_materials_specular", {"specularFactor": 0.0}, required=False)
        material.extensions = {**(material.extensions or {}), matt.name: matt}


def _place_keys(points: Floats) -> Floats:
    """(n,) a float64 for each of (n, 3) float32 points, which differs wherever they do."""
    x, y, z = points.T.astype(float)
    return x + np.e * y + np.pi * z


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
