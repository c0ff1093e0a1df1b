"""The default look of terrain, which its masks drive."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import starmap
from typing import Any

import bpy

from ....core.arrays import Floats
from ....core.terrain.heightfield import MASKS
from ....core.terrain.palettes import PALETTES, colours_of, layers_of
from ...blender import generated
from ...blender.attributes import read_array
from ...blender.links import will_relink
from ...blender.materials import default_material
from ...blender.nodes import Graph, Socket
from ...recipes.sync import copy_materials

_ROUGHNESS = 0.9


def _look(graph: Graph, palette: str) -> dict[str, Socket]:
    def ramp(mask: str, start: float, stop: float) -> Socket:
        values = graph.node("Attribute", attribute_name=mask).outputs["Fac"]
        ends = *sorted((start, stop)), float(start > stop), float(start < stop)
        return graph("MapRange", values, *ends, interpolation_type="SMOOTHSTEP")

    layers = layers_of(palette)
    covers = [reduce(partial(graph.math, "MULTIPLY"), starmap(ramp, ramps)) for _, ramps in layers.values()]
    colour: Socket = (*PALETTES[palette].ground, 1)
    for (label, (over, _)), cover in zip(layers.items(), covers, strict=True):
        colour = graph("MixRGB", cover, colour, (*over, 1), label=label)
    return {"Surface": graph("BsdfPrincipled", colour, Roughness=_ROUGHNESS, Specular_IOR_Level=0.1)}


def land_colours(data: Any, materials: Sequence[Any]) -> Floats | None:
    """(points, 3) what the default material makes of the mesh's masks, for formats that hold no nodes.

    It is None where the mesh is shown with any other materials, or has colours of its own.
    """
    palette = isinstance(data, bpy.types.Mesh) and len(materials) == 1 and materials[0] and palette_of(data)
    if not palette or materials[0].original != data.materials[0].original:
        return None
    layers = [data.attributes.get(name) for name in MASKS]
    has_masks = all(layer and (layer.domain, layer.data_type) == ("POINT", "FLOAT") for layer in layers)
    if not has_masks or data.color_attributes or generated.is_edited(materials[0].original):
        return None
    return colours_of({name: read_array(data, name, "FLOAT") for name in MASKS}, palette)


def palette_of(data: Any) -> str | None:
    """Of a mesh whose first material is one of these. Format 1 knew them by name alone."""
    material = data.materials[0] if data and data.materials else None
    name = material.get(generated.MARK, material.name.removeprefix("Facetry ")).strip() if material else ""
    return next((palette for palette in PALETTES if name == f"{palette.title()} Land"), None)


def attach_land_material(obj: Any, palette: str) -> None:
    """Give the land its default material, unless the user has given it one of their own."""
    materials = obj.data.materials
    own = materials[0] if materials else None
    if not materials or palette_of(obj.data) not in (None, palette):
        colour = [channel**0.5 for channel in PALETTES[palette].ground]  # Solid view has no sun to light it.
        material = default_material(
            f"{palette.title()} Land", partial(_look, palette=palette), colour, "", obj
        )
        if material != own:
            will_relink()
            copy_materials([material, *materials[1:]], obj.data)


def remove_land_material(obj: Any, original: Any) -> None:
    """It would be black without the masks. One that the user has changed stays."""
    materials = obj.data.materials
    if original and len(materials) == 1 and palette_of(obj.data) and not generated.is_edited(materials[0]):
        copy_materials(original.materials[:1], obj.data)
