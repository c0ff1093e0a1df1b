"""The node trees of land and water. Every length in them is in metres, which the mesh's `metre` scales."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ....core.terrain import sea
from ....core.terrain.climates import Climate
from ....core.terrain.cover import ATTRIBUTES, LAYERS
from ...blender.nodes import Graph, Socket

_STRAW = 1.9, 1.3, 1.7
"""Dry grass, as a factor on the colour of green."""


@dataclass(frozen=True)
class _Textures:
    """Shorthand for textures that are laid out in metres."""

    graph: Graph
    metre: Socket
    place: Socket

    @classmethod
    def of(cls, graph: Graph, in_world: bool) -> "_Textures":
        metre = graph("Attribute", attribute_name="metre")
        place = graph("NewGeometry") if in_world else graph.node("TexCoord").outputs["Object"]
        return cls(graph, metre, graph.vector("DIVIDE", place, metre))

    def mask(self, name: str) -> Socket:
        return self.graph("Attribute", attribute_name=name)

    def noise(
        self, size: float, finest: float, roughness: float, place: Socket = None, **more: Any
    ) -> Socket:
        """Fractal noise about 0.5, with features of every length from `size` down to `finest`."""
        detail = round(np.log2(size / finest))
        return self.graph(
            "TexNoise", place or self.place, Scale=1 / size, Detail=detail, Roughness=roughness, **more
        )

    def cells(self, size: float, place: Socket = None, **more: Any) -> Any:
        return self.graph.node("TexVoronoi", place or self.place, Scale=1 / size, **more).outputs

    def mix(self, share: Socket, under: Socket, over: Socket, how: str = "MIX", label: str = "") -> Socket:
        under, over = ((*each, 1) if isinstance(each, tuple) else each for each in (under, over))
        return self.graph("MixRGB", share, under, over, blend_type=how, label=label)

    def ramp(self, values: Socket, stops: dict[float, Any], label: str = "") -> Socket:
        node = self.graph.node("ValToRGB", values, label=label)
        elements = node.color_ramp.elements
        for number, (position, colour) in enumerate(stops.items()):
            element = elements[number] if number < 2 else elements.new(position)
            element.position, element.color = position, (*colour, 1)
        return node.outputs[0]

    def bump(self, heights: Socket, metres: float, strength: Socket = 1.0, normal: Socket = None) -> Socket:
        distance = self.graph.math("MULTIPLY", self.metre, metres)
        return self.graph("Bump", Strength=strength, Distance=distance, Height=heights, Normal=normal)


def _shades(colour: tuple[float, ...], factors: dict[float, Any]) -> dict[float, Any]:
    return {position: np.multiply(colour, factor) for position, factor in factors.items()}


def land_shader(graph: Graph, climate: Climate, up: tuple[float, ...], in_world: bool) -> dict[str, Socket]:
    """Each layer has a texture of its own, and shows where its weight passes a ragged threshold."""
    at, colours = _Textures.of(graph, in_world), climate.colours
    tone, grain = at.noise(400, 1.5, 0.72), at.noise(2.5, 0.02, 0.8)
    crowns, stones = at.cells(7), at.cells(1.2, Detail=2.0, Roughness=0.8, Lacunarity=3.1, normalize=True)
    crags = at.noise(60, 0.05, 0.6, graph.vector("MULTIPLY", at.place, tuple(1 - 0.55 * np.abs(up))))
    beds = at.noise(25, 0.4, 0.75, graph.vector("MULTIPLY", at.place, tuple(0.025 + np.abs(up))))
    rock = at.mix(0.15 + 0.4 * climate.strata, crags, beds)

    dryness = graph.math("MULTIPLY_ADD", at.mask("moisture"), -0.3, tone)
    looks = {
        "grass": at.ramp(
            dryness, _shades(colours["grass"], {0.15: (0.55, 0.75, 0.6), 0.36: 1, 0.56: _STRAW})
        ),
        "forest": at.mix(
            1.0,
            at.ramp(crowns["Distance"], _shades(colours["forest"], {0.2: 1.7, 0.8: 0.35})),
            at.ramp(tone, {0.35: (0.6, 0.7, 0.8), 0.7: (1.7, 1.4, 1)}),
            "MULTIPLY",
        ),
        "scree": at.ramp(stones["Color"], _shades(colours["scree"], {0.2: 0.55, 0.8: 1.45})),
        "sand": at.ramp(tone, _shades(colours["sand"], {0.3: (0.88, 0.84, 0.8), 0.7: 1.1})),
        "mud": colours["mud"],
        "rock": at.ramp(
            rock,
            _shades(
                colours["rock"],
                {0.38: 0.4, 0.47: (0.85, 0.9, 1), 0.53: (1.25, 1.1, 0.95), 0.62: (1.5, 1.7, 1.9)},
            ),
        ),
        "snow": colours["snow"],
    }
    ragged = graph("MapRange", at.noise(18, 0.05, 0.72), 0.32, 0.68, 0.9, 0.0)
    colour, total, shown = looks["grass"], at.mask(ATTRIBUTES["grass"]), {}
    for name in LAYERS[1:]:
        weight = at.mask(ATTRIBUTES[name])
        total = graph.math("ADD", total, weight)
        share = graph.math("SUBTRACT", graph.math("DIVIDE", weight, total), ragged)
        shown[name] = graph("MapRange", share, 0, 0.1)
        colour = at.mix(shown[name], colour, looks[name], label=name.title())

    road = graph("MapRange", graph.math("MULTIPLY_ADD", ragged, -0.3, at.mask("road")), 0.3, 0.45)
    colour = at.mix(road, colour, at.ramp(tone, _shades(climate.road, {0.3: 0.85, 0.7: 1.1})), label="Road")

    smooth = graph.math("MAXIMUM", graph.math("MAXIMUM", shown["snow"], shown["sand"]), road)
    rough = graph.math("MULTIPLY_ADD", smooth, -0.85, 1)
    colour = at.mix(rough, colour, graph("MapRange", grain, 0.3, 0.7, 0.35, 1.65), "MULTIPLY")
    normal = at.bump(grain, 0.35, rough)
    normal = at.bump(
        crowns["Distance"], -5, graph.math("MULTIPLY", at.mask(ATTRIBUTES["forest"]), shown["forest"]), normal
    )
    normal = at.bump(rock, 30, graph.math("SUBTRACT", shown["rock"], shown["snow"]), normal)
    shader = graph(
        "BsdfPrincipled",
        colour,
        Roughness=0.9,
        Specular_IOR_Level=graph.math("MULTIPLY", shown["mud"], 0.4),
        Normal=normal,
    )
    return {"Surface": shader}


def water_shader(graph: Graph, is_sea: bool) -> dict[str, Socket]:
    """It is clear where it is shallow, but for what it reflects. That needs no refraction and no caustics."""
    at = _Textures.of(graph, in_world=True)
    depth, own = at.mask("depth"), graph.node("VertexColor", layer_name=sea.COLOUR).outputs
    crests = graph("Mapping", at.place, Rotation=(0, 0, 0.35), Scale=(1, 2.6, 1), vector_type="TEXTURE")
    size = 22 if is_sea else 1.6
    waves, froth = at.noise(size, 0.3, 0.5, crests), at.noise(9, 0.1, 0.75)
    gusts = graph("MapRange", at.noise(500, 60, 0.6, crests), 0.35, 0.65, 0.35, 1)
    normal = at.bump(waves, size * (0.13 if is_sea else 0.04), gusts)
    if is_sea:
        swell = graph.math(
            "SINE", graph.math("MULTIPLY_ADD", graph.math("MULTIPLY_ADD", waves, 1.2, depth), 5, 0)
        )
        broken = graph.math("MULTIPLY_ADD", swell, 0.09, graph("MapRange", depth, 0, 3.5, 0.56, 0.2))
    else:
        broken = graph("MapRange", at.mask("rapids"), 0.02, 0.35, 0.2, 0.52)
    foam = graph("MapRange", graph.math("SUBTRACT", broken, froth), 0, 0.12)
    murk = graph.math("SUBTRACT", 1, graph.math("POWER", 0.72 if is_sea else 0.4, depth))
    mirror = graph("Fresnel", 1.33, normal)
    opacity = graph.math("MAXIMUM", at.mix(1.0, murk, graph.math("SQRT", mirror), "SCREEN"), foam)
    edge = graph.math("MULTIPLY", graph("MapRange", depth, 0, 0.12), own["Alpha"])
    shader = graph(
        "BsdfPrincipled",
        at.mix(foam, own["Color"], (0.8, 0.82, 0.82), label="Foam"),
        Roughness=graph.math("MULTIPLY_ADD", foam, 0.5, 0.12 if is_sea else 0.05),
        IOR=1.33,
        Alpha=graph.math("MULTIPLY", opacity, edge),
        Normal=normal,
    )
    return {"Surface": shader}
