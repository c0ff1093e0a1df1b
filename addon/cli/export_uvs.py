"""Putting first the UV map that a mesh's textures use, for formats that place them all by the first."""

from typing import Any

import bpy

from ...core.errors import InputError
from ..blender.attributes import read_attribute, write_attribute
from ..blender.material_links import textured_copies
from ..blender.material_read import output_node, upstream
from ..blender.mesh_write import active_layers, set_active_layers
from ..blender.objects import is_editable
from ..recipes.slots import is_covered


def lead_with_used_uvs(suffix: str) -> None:
    """For each mesh that Facetry has textured. It is refused if its textures use more than one map."""
    for obj in bpy.context.scene.objects:
        if obj.type == "MESH" and is_editable(obj) and (textured_copies(obj) or is_covered(obj)):
            if len(names := _used_maps(obj)) > 1:
                raise InputError(
                    f"the textures of '{obj.name}' use the UV maps {' and '.join(sorted(names))}, "
                    f"and {suffix} places them all by one: write glTF, USD or a .blend"
                )
            for name in names:
                _put_first(obj.data, name)


def _used_maps(obj: Any) -> set[str]:
    outputs = filter(None, (slot.material and output_node(slot.material) for slot in obj.material_slots))
    nodes = (node for output in outputs for node in upstream(output.inputs["Surface"]))
    rendered = active_layers(obj.data)[1]
    return {
        next((source.uv_map for source in upstream(node.inputs[0]) if source.type == "UVMAP"), "") or rendered
        for node in nodes
        if node.type == "TEX_IMAGE" and node.image
    }.intersection(obj.data.uv_layers.keys())


def _put_first(data: Any, name: str) -> None:
    names, colours = data.uv_layers.keys(), active_layers(data)[2:]
    for earlier in names[: names.index(name)]:
        layer = read_attribute(data, earlier)
        data.uv_layers.remove(data.uv_layers[earlier])
        write_attribute(data, earlier, layer)
    set_active_layers(data, (name, name, *colours))
    data.update()
