"""A mesh's lightmap, and wiring one of occlusion into copies of its materials for glTF's exporter."""

from typing import Any

import bpy

from . import generated
from .links import point, will_relink
from .material_links import Wiring, connect_material, copy_to_wire, set_image_node, untextured
from .material_maps import gltf_group
from .material_read import LIGHTMAP_LABEL, adds_only_occlusion, occlusion_input, uncovered
from .materials import BEFORE, drop_empty_slot, first_slot
from .nodes import Graph

IMAGE, UV_MAP = "facetry_lightmap", "facetry_lightmap_uvs"
"""On a mesh: its lightmap, and the name of the UV map that places it. Both outlast the recipe."""
COLOURED = "facetry_lightmap_coloured"
"""On a mesh: its lightmap times its materials' colours, if glTF can show its preview in no other way."""
HAS_COLOUR = "has_base_colour"
"""On a lightmap: whether the materials' colours are baked in."""
_NODE, _GROUP, _ROLE = "bake_lighting", "Facetry glTF", "Occlusion"


def lightmap_of(obj: Any) -> Any:
    """The image, if the object's mesh has the UVs for it."""
    data = obj.data
    return data.get(IMAGE) if obj.type == "MESH" and data.get(UV_MAP, "") in data.uv_layers else None


def occlusion_in(material: Any) -> Any:
    """The lightmap that Facetry has given it as its occlusion, if any."""
    is_copy = generated.is_generated(material := uncovered(material)) and BEFORE in material
    return getattr(material.node_tree.nodes.get(_NODE), "image", None) if is_copy else None


def show_occlusion(obj: Any, image: Any, uv_map: str = "") -> None:
    """Give each slot a material with this occlusion, or with None take it away.

    Objects that shared a material share its copy, so an engine can still draw them together.
    """
    if image:
        first_slot(obj)
    wiring = Wiring(_NODE, uv_map) if image else None
    for slot in obj.material_slots:
        material = uncovered(slot.material)
        if not _has(material, image, wiring):
            point(slot, "material", _with_occlusion(material, image, wiring))
            drop_empty_slot(obj)


def _has(material: Any, image: Any, wiring: Wiring | None) -> bool:
    is_wired = not image or (material and material.get(f"facetry_wiring_{_ROLE}") == repr(wiring))
    return bool(is_wired) and occlusion_in(material) == image


def _with_occlusion(material: Any, image: Any, wiring: Wiring | None) -> Any:
    will_relink()
    if adds_only_occlusion(material):
        material = untextured(material)
    if _has(material, image, wiring):
        return material
    copies = (each for each in bpy.data.materials if image and _has(each, image, wiring))
    if known := next((c for c in copies if untextured(c) == material and adds_only_occlusion(c)), None):
        return known
    is_own = generated.is_generated(material) and BEFORE in material and not generated.is_shared(material)
    copy = material if is_own else copy_to_wire(material, "Material", "Occluded")
    with generated.rewriting(copy):
        if image and not occlusion_input(copy):
            details = {"name": _GROUP, "label": f"{LIGHTMAP_LABEL} for glTF", "location": (0, -1100)}
            Graph(copy.node_tree).node("Group", node_tree=gltf_group(), **details)
    set_image_node(copy, _NODE, _ROLE, image)
    connect_material(copy, _ROLE, wiring)
    if not image and (group := copy.node_tree.nodes.get(_GROUP)):
        with generated.rewriting(copy):
            copy.node_tree.nodes.remove(group)
    return copy
