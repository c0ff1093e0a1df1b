"""The default look of terrain, which its masks drive."""

from typing import Any

import bpy

from ...blender.nodes import Graph, Socket
from ...recipes.storage import mesh_of

Colour = tuple[float, float, float]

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


def land_material(palette: str) -> bpy.types.Material:
    """Each layer covers the ones before it, where its masks pass their thresholds."""
    name = f"Facetry {palette.title()} Land"
    if name in bpy.data.materials:
        return bpy.data.materials[name]
    ground, rock, beach, snow_line = _PALETTES[palette]
    material: Any = bpy.data.materials.new(name)
    material.diffuse_color = (*(channel**0.5 for channel in ground), 1)  # Solid view has no sun to light it.
    material.roughness, graph = _ROUGHNESS, Graph.material(material)

    def ramp(mask: str, start: float, stop: float) -> Socket:
        values = graph.node("Attribute", attribute_name=mask).outputs["Fac"]
        ends = *sorted((start, stop)), float(start > stop), float(start < stop)
        return graph("MapRange", values, *ends, interpolation_type="SMOOTHSTEP")

    layers = {
        "Silt": (
            tuple((2 * a + b) / 3 for a, b in zip(ground, _SAND, strict=True)),
            ramp("sediment", 0.2, 1.6),
        ),
        "Damp": (tuple(0.55 * channel for channel in ground), ramp("flow", 0.15, 0.5)),
        "Rock": (rock, ramp("slope", 0.34, 0.52)),
        "Above the Trees": (rock, ramp("height", snow_line - 0.28, snow_line - 0.02)),
        "Sand": (_SAND, ramp("height", beach, beach - 0.015)),
        "Snow": (
            _SNOW,
            graph.math(
                "MULTIPLY", ramp("height", snow_line - 0.1, snow_line + 0.1), ramp("slope", 0.66, 0.5)
            ),
        ),
    }
    colour: Socket = (*ground, 1)
    for label, (over, cover) in layers.items():
        colour = graph("MixRGB", cover, colour, (*over, 1), label=label)
    graph.end("OutputMaterial", graph("BsdfPrincipled", colour, Roughness=_ROUGHNESS, Specular_IOR_Level=0.1))
    return material


def dress_land(obj: bpy.types.Object, palette: str) -> None:
    """Give the land its default material, unless the user has given it one of their own."""
    materials: Any = mesh_of(obj).materials
    if not len(materials):
        materials.append(land_material(palette))
    elif materials[0] and materials[0].name in (f"Facetry {other.title()} Land" for other in _PALETTES):
        materials[0] = land_material(palette)
