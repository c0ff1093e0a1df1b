"""Voxels as an object: its mesh, its palette material, and the cells that it keeps for export."""

from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.colours import to_linear
from ....core.errors import SettingError
from ....core.settings.voxels import FormSettings
from ....core.voxels import Voxels
from ....core.voxels.blocks import Blocks, pack_cells, palette_strip, unpack_cells
from ...blender import generated, materials
from ...blender.evaluated import DRAWABLE
from ...blender.images import fill_image, new_image
from ...blender.material_read import uncovered
from ...blender.nodes import (
    MATERIAL,
    OBJECT,
    Graph,
    Socket,
    attach_modifier,
    detach_modifier,
    hold,
    own_modifier,
    own_tree,
)
from ...blender.objects import find_object

_CELLS, CELL_SIZE = "facetry_voxels", "facetry_voxel_size"
MARK = "facetry_blocks"
_CLEAREST = 0.85
"""How much the clearest glass lets through."""


def has_cells(obj: Any) -> bool:
    return obj.type == "MESH" and _CELLS in obj.data


def read_cells(obj: Any) -> Voxels:
    return unpack_cells(obj.data[_CELLS])


def attach_blocks(obj: Any, settings: FormSettings, blocks: Blocks | None) -> None:
    """Only the palette of its material is ever renewed, so the user's changes to the rest stay."""
    on_instances = settings.form == "INSTANCES"
    slot = materials.first_slot(obj, "OBJECT" if on_instances else "DATA")
    if blocks and not slot.material:
        commonest = blocks.palette[0, np.bincount(blocks.voxels.colours).argmax()]
        slot.material = materials.new_material("Voxels", lambda graph: _look(graph, blocks.voxels), commonest)
    if on_instances:
        hold(attach_modifier(obj, MARK, "Facetry Blocks"), OBJECT, block_of(settings))
    else:
        detach_modifier(obj, MARK)
    materials.attach_picture(obj, blocks.palette if blocks else None)
    if on_instances:
        hold(own_tree(obj, MARK), MATERIAL, slot.material)


def write_blocks(obj: Any, blocks: Blocks) -> None:
    tree = own_tree(obj, MARK)
    obj.data.pop(_CELLS, None)  # Blender would cut new bytes short at their first zero.
    obj.data[_CELLS], obj.data[CELL_SIZE] = pack_cells(blocks.voxels), float(blocks.size)
    if node := materials.picture_node(material := uncovered(obj.material_slots[0].material)):
        fill_image(node.image, blocks.palette)
        if node.inputs[0].is_linked != bool(tree):
            _place_strips(material, bool(tree))
    if tree:
        _instancer(Graph.modifier(tree), blocks.size, blocks.block_bounds)


def block_of(settings: FormSettings) -> bpy.types.Object | None:
    block = find_object(settings.block) if settings.block and settings.form == "INSTANCES" else None
    if block and (block.type not in DRAWABLE or own_modifier(block, MARK)):
        raise SettingError(f"'{block.name}' has no faces of its own: choose another Block")
    return block


def bounds_of_block(settings: FormSettings) -> Floats | None:
    return np.array(block.bound_box) if (block := block_of(settings)) else None


def _place_strips(material: Any, on_instances: bool) -> None:
    """Faces find their colour by their UVs, and instances by an attribute of their points."""
    tree = material.node_tree
    with generated.rewriting(material):
        for node in [node for node in tree.nodes if getattr(node, "attribute_name", "") == "palette"]:
            tree.nodes.remove(node)
        if on_instances:
            place = Graph(tree).node(
                "Attribute", attribute_name="palette", attribute_type="INSTANCER", location=(-900, 0)
            )
            for strip in (node for node in tree.nodes if node.name in ("Palette", "Glow", "Metal", "Glass")):
                tree.links.new(place.outputs["Vector"], strip.inputs[0])


def _look(graph: Graph, voxels: Voxels) -> dict[str, Socket]:
    """Each picture is wired as the glTF exporter expects."""

    def strip(name: str, values: Floats, is_colour: bool = True) -> Socket:
        fill_image(image := new_image(name, is_colour=is_colour), palette_strip(values))
        return graph("TexImage", name=name, image=image, interpolation="Closest")

    palette = voxels.palette
    colours, (emission, metal, roughness) = to_linear(palette.colours[:, :3] / 255), palette.finishes.T
    inputs: dict[str, Any] = {"Base_Color": strip("Palette", colours), "Roughness": 0.8}
    if emission.any():
        inputs |= {
            "Emission_Color": strip("Glow", colours * (emission / emission.max())[:, None]),
            "Emission_Strength": float(emission.max()),
        }
    if metal.any() or voxels.is_glass.any():
        finishes = strip("Metal", np.stack([0 * metal, roughness, metal], 1), False)
        _, inputs["Roughness"], inputs["Metallic"] = graph.node("SeparateColor", finishes).outputs
    if voxels.is_glass.any():
        alphas = np.tile(1 - _CLEAREST * palette.transparencies[:, None], 3)
        inputs["Alpha"] = graph.node("SeparateColor", strip("Glass", alphas, False)).outputs[0]
    return {"Surface": graph("BsdfPrincipled", **inputs)}


def _instancer(graph: Graph, size: float, bounds: Floats | None) -> None:
    if bounds is None:
        shape, scale = graph("MeshCube"), size
    else:
        shape = graph("SetPosition", graph.held(OBJECT), Offset=tuple(-bounds.mean(axis=0)))
        scale = size / max(np.ptp(bounds, axis=0).max(), 1e-9)
    shape = graph("SetMaterial", shape, Material=graph.held(MATERIAL))
    graph.end(
        "GroupOutput", graph("InstanceOnPoints", graph("GroupInput"), Instance=shape, Scale=(scale,) * 3)
    )
