"""The default look of terrain, which its masks drive."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import starmap
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.terrain.heightfield import MASKS
from ...blender import generated
from ...blender.attributes import read_array
from ...blender.links import will_relink
from ...blender.materials import default_material
from ...blender.nodes import Graph, Socket
from ...recipes.sync import copy_materials

Colour = tuple[float, float, float]
Ramp = tuple[str, float, float]
"""A mask, and its values between which a smooth step goes from 0 to 1."""

# Ground, rock, the height of sand, the snow line.
_PALETTES: dict[str, tuple[Colour, Colour, float, float]] = {
    "GREEN": ((0.055, 0.1, 0.025), (0.11, 0.095, 0.08), -1, 0.64),
    "HILLS": ((0.09, 0.16, 0.03), (0.16, 0.14, 0.09), -1, 9),
    "COAST": ((0.04, 0.11, 0.025), (0.12, 0.105, 0.085), 0.025, 9),
    "WORLD": ((0.06, 0.12, 0.03), (0.16, 0.13, 0.09), 0.02, 0.62),
    "DUNES": ((0.55, 0.3, 0.11), (0.52, 0.27, 0.1), -1, 9),
    "MESA": ((0.4, 0.21, 0.09), (0.27, 0.085, 0.035), -1, 9),
}
_SAND, _SNOW = (0.55, 0.46, 0.28), (0.85, 0.87, 0.9)
_ROUGHNESS = 0.9


def _layers(palette: str) -> dict[str, tuple[Any, list[Ramp]]]:
    """Each covers the ones before it with its colour, as far as the product of its ramps says."""
    ground, rock, beach, snow_line = _PALETTES[palette]
    silt = tuple((2 * a + b) / 3 for a, b in zip(ground, _SAND, strict=True))
    return {
        "Silt": (silt, [("sediment", 0.2, 1.6)]),
        "Damp": (tuple(0.55 * channel for channel in ground), [("flow", 0.15, 0.5)]),
        "Rock": (rock, [("slope", 0.34, 0.52)]),
        "Above the Trees": (rock, [("height", snow_line - 0.28, snow_line - 0.02)]),
        "Sand": (_SAND, [("height", beach, beach - 0.015)]),
        "Snow": (_SNOW, [("height", snow_line - 0.1, snow_line + 0.1), ("slope", 0.66, 0.5)]),
    }


def _look(graph: Graph, palette: str) -> dict[str, Socket]:
    def ramp(mask: str, start: float, stop: float) -> Socket:
        values = graph.node("Attribute", attribute_name=mask).outputs["Fac"]
        ends = *sorted((start, stop)), float(start > stop), float(start < stop)
        return graph("MapRange", values, *ends, interpolation_type="SMOOTHSTEP")

    layers = _layers(palette)
    covers = [reduce(partial(graph.math, "MULTIPLY"), starmap(ramp, ramps)) for _, ramps in layers.values()]
    colour: Socket = (*_PALETTES[palette][0], 1)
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
    masks = {name: read_array(data, name, "FLOAT") for name in MASKS}
    colours = np.tile(np.array(_PALETTES[palette][0], np.float32), (len(data.vertices), 1))
    for over, ramps in _layers(palette).values():
        shares = (((masks[name] - start) / (stop - start)).clip(0, 1) for name, start, stop in ramps)
        cover = np.prod([share * share * (3 - 2 * share) for share in shares], axis=0)
        colours += cover[:, None] * (np.float32(over) - colours)
    return colours


def palette_of(data: Any) -> str | None:
    """Of a mesh whose first material is one of these. Format 1 knew them by name alone."""
    material = data.materials[0] if data and data.materials else None
    name = material.get(generated.MARK, material.name.removeprefix("Facetry ")).strip() if material else ""
    return next((palette for palette in _PALETTES if name == f"{palette.title()} Land"), None)


def attach_land_material(obj: Any, palette: str) -> None:
    """Give the land its default material, unless the user has given it one of their own."""
    materials = obj.data.materials
    own = materials[0] if materials else None
    if not materials or palette_of(obj.data) not in (None, palette):
        colour = [channel**0.5 for channel in _PALETTES[palette][0]]  # Solid view has no sun to light it.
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
