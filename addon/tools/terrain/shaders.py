"""The node trees of land and water. Every length in them is in metres, which the mesh's `metre` scales."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ....core.arrays import Floats
from ....core.terrain import sea
from ....core.terrain.climates import Climate, Colour
from ....core.terrain.cover import ATTRIBUTES, COLOUR, LAYERS
from ...blender.nodes import Graph, Socket

_STRAW = 1.9, 1.3, 1.7
"""Dry grass, as a factor on the colour of green."""
_BLENDED = ("mud",)
"""The layers that stain the ground, and have no edge."""
_LEVEL, _WHITE = (0.5, 0.5, 0.5), (1.0, 1.0, 1.0)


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

    def fractured(self, size: float, finest: float, place: Socket) -> Any:
        """Voronoi cells, each broken into smaller ones."""
        detail = round(np.log(size / finest) / np.log(3))
        shape = {"Scale": 1 / size, "Detail": detail, "Roughness": 0.62, "Lacunarity": 3.0}
        return self.graph.node("TexVoronoi", place, normalize=True, **shape).outputs

    def stretched(self, factors: Floats, place: Socket = None) -> Socket:
        """Features grow longer along the axes whose (3,) factors are below 1."""
        return self.graph.vector("MULTIPLY", place or self.place, tuple(factors))

    def mix(self, share: Socket, under: Socket, over: Socket, how: str = "MIX", label: str = "") -> Socket:
        under, over = ((*each, 1) if isinstance(each, tuple) else each for each in (under, over))
        return self.graph("MixRGB", share, under, over, blend_type=how, label=label)

    def shades(self, values: Socket, colour: Colour, factors: dict[float, Any]) -> Socket:
        """A ramp of one colour, times a number or a tint at each stop."""
        node = self.graph.node("ValToRGB", values)
        stops = node.color_ramp.elements
        for number, (position, factor) in enumerate(factors.items()):
            stop = stops[number] if number < 2 else stops.new(position)
            stop.position, stop.color = position, (*np.multiply(colour, factor).clip(0, 1), 1)
        return node.outputs[0]

    def exported_as(self, name: str, colour: Socket) -> Socket:
        """The same colour. USD's exporter takes the first attribute that it finds upstream, which is this."""
        return self.mix(1.0, self.mask(name), colour, label="Colour for Exports")

    def bump(self, heights: Socket, metres: float, strength: Socket = 1.0, normal: Socket = None) -> Socket:
        distance = self.graph.math("MULTIPLY", self.metre, metres)
        return self.graph("Bump", Strength=strength, Distance=distance, Height=heights, Normal=normal)


@dataclass(frozen=True)
class _Rock:
    """Fractured blocks, in beds that the crags bend, with stains that run down them."""

    colour: Socket
    beds: Socket
    """A tint for each bed, which the rubble on it shares."""
    heights: Socket
    facets: Socket
    """A random vector for each flat face, about (0.5, 0.5, 0.5)."""

    @classmethod
    def of(cls, at: _Textures, climate: Climate, up: Floats) -> "_Rock":
        crags = at.noise(60, 0.1, 0.53, at.stretched(1 - 0.65 * up))
        bent = at.graph.vector("MULTIPLY_ADD", crags, (26 - 21 * climate.strata,) * 3, at.place)
        beds = at.noise(42, 0.6, 0.68, at.stretched(0.025 + up, bent))
        facets = at.fractured(36, 0.4, at.stretched(1 - 0.6 * up, bent))["Color"]
        stains = at.noise(24, 0.7, 0.72, at.stretched(1 - 0.9 * up))
        shades = {
            0.38: (0.36, 0.38, 0.43),
            0.47: (0.8, 0.82, 0.86),
            0.53: (1.2, 1.12, 1),
            0.62: (1.6, 1.6, 1.55),
        }
        colour = at.shades(at.mix(0.35, at.mix(0.4, crags, facets), stains), climate.rock, shades)
        bands = {
            0.36: (0.24, 0.2, 0.22),
            0.46: (0.5, 0.42, 0.4),
            0.52: 0.5,
            0.56: (0.62, 0.9, 1.0),
            0.6: 0.42,
        }
        tint = at.mix(
            climate.strata, _WHITE, at.graph.vector("MULTIPLY", at.shades(beds, _WHITE, bands), (2, 2, 2))
        )
        heights = at.mix(0.1 + 0.25 * climate.strata, crags, beds)
        return cls(at.mix(1.0, colour, tint, "MULTIPLY"), tint, heights, facets)


@dataclass(frozen=True)
class _Canopy:
    """Round crowns, each of its own shade, with darkness between them."""

    shade: Socket
    rank: Socket
    """How thick the forest must be for a point to be under a tree."""
    lean: Socket

    @classmethod
    def of(cls, at: _Textures, climate: Climate, up: Floats, leaves: Socket) -> "_Canopy":
        graph = at.graph
        leafy = graph.vector("MULTIPLY_ADD", leaves, (0.7 * climate.crown,) * 3, at.stretched(1 - 0.5 * up))
        crowns = graph.node("TexVoronoi", leafy, Scale=1 / climate.crown).outputs
        rank = at.mix(0.45, crowns["Distance"], crowns["Color"])
        # Seen from the side, crowns hide the gaps between them.
        from_above = graph("MapRange", graph.node("LayerWeight").outputs["Facing"], 0.55, 0.85, 1, 0.2)
        lean = at.mix(graph.math("MULTIPLY", from_above, 0.5), _LEVEL, crowns["Color"])
        return cls(at.mix(from_above, leaves, rank), graph("MapRange", rank, 0.25, 0.75), lean)


def land_shader(graph: Graph, climate: Climate, up: tuple[float, ...], in_world: bool) -> dict[str, Socket]:
    """Each layer has a texture of its own, and shows where its weight passes a ragged threshold."""
    at, colours, upward = _Textures.of(graph, in_world), climate.colours, np.abs(up)
    tone, clumps, grain = at.noise(300, 4, 0.7), at.noise(22, 0.08, 0.8), at.noise(2, 0.016, 0.85)
    rock, canopy = _Rock.of(at, climate, upward), _Canopy.of(at, climate, upward, grain)
    stones, moisture = at.fractured(1.6, 0.06, at.place), at.mask("moisture")
    dryness = graph.math("MULTIPLY_ADD", moisture, -0.17, at.mix(0.55, tone, clumps))
    rubble = at.shades(
        at.mix(0.7, stones["Color"], at.mix(0.5, tone, clumps)), colours["scree"], {0.4: 0.6, 0.6: 1.3}
    )
    looks = {
        "grass": at.shades(dryness, colours["grass"], {0.3: (0.45, 0.62, 0.5), 0.42: 1, 0.53: _STRAW}),
        "forest": at.shades(
            at.mix(0.55, canopy.shade, tone), colours["forest"], {0.38: (2.3, 1.8, 1.2), 0.5: 1, 0.61: 0.2}
        ),
        "scree": at.mix(0.6, rubble, rock.beds, "MULTIPLY"),
        "sand": at.shades(tone, colours["sand"], {0.3: (0.86, 0.82, 0.78), 0.7: 1.12}),
        "mud": colours["mud"],
        "rock": at.mix(1.0, rock.colour, graph("MapRange", moisture, 0, 1, 1.25, 0.6), "MULTIPLY"),
        "snow": colours["snow"],
    }
    ragged = graph("MapRange", clumps, 0.36, 0.64, 0.0, 0.9)
    edges = {
        "forest": at.mix(0.7, ragged, canopy.rank),
        "scree": at.mix(0.4, ragged, stones["Color"]),
        "snow": at.mix(0.5, ragged, graph("MapRange", rock.heights, 0.4, 0.6, 0.0, 0.9)),
    }
    colour, total, shown = looks["grass"], at.mask(ATTRIBUTES["grass"]), {}
    for name in LAYERS[1:]:
        weight = at.mask(ATTRIBUTES[name])
        total = graph.math("ADD", total, weight)
        share = graph.math("DIVIDE", weight, total)
        if climate.is_distant:
            share = graph(
                "MapRange", graph.math("SUBTRACT", share, graph("MapRange", tone, 0.38, 0.62, 0, 0.5)), 0, 0.5
            )
        elif name not in _BLENDED:
            share = graph("MapRange", graph.math("SUBTRACT", share, edges.get(name, ragged)), 0, 0.08)
        colour, shown[name] = at.mix(share, colour, looks[name], label=name.title()), share

    road = graph("MapRange", graph.math("MULTIPLY_ADD", ragged, -0.3, at.mask("road")), 0.3, 0.45)
    colour = at.mix(road, colour, at.shades(clumps, climate.road, {0.3: 0.85, 0.7: 1.1}), label="Road")
    bare = graph.math("MULTIPLY", shown["rock"], graph.math("MULTIPLY_ADD", shown["snow"], -0.8, 1))
    smooth = graph.math("MAXIMUM", graph.math("MAXIMUM", shown["snow"], shown["sand"]), road)
    rough = graph.math("MULTIPLY_ADD", smooth, -0.8, 1)
    colour = at.mix(rough, colour, graph("MapRange", grain, 0.34, 0.66, 0.3, 1.7), "MULTIPLY")
    normal = at.bump(rock.heights, 38, bare, at.bump(grain, 0.3, rough))
    if climate.is_distant:
        ranges = at.noise(420, 10, 0.7, noise_type="RIDGED_MULTIFRACTAL", Offset=0.9, Gain=2.0)
        normal = at.bump(ranges, 55, graph("MapRange", at.mask("height"), 0, 0.5, 0.15, 1), normal)
    elif climate.desert > 1:
        ripples = graph("TexWave", at.place, Scale=1.1, Distortion=9.0, Detail=2.0, Detail_Scale=0.6)
        normal = at.bump(ripples, 0.016, shown["sand"], normal)
    # Each stone, block and crown leans its own way.
    lean = at.mix(shown["scree"], at.mix(shown["forest"], _LEVEL, canopy.lean), stones["Color"])
    lean = graph.vector("SUBTRACT", at.mix(bare, at.mix(rough, _LEVEL, lean), rock.facets), _LEVEL)
    normal = graph.vector("NORMALIZE", graph.vector("MULTIPLY_ADD", lean, (1.6, 1.6, 1.6), normal))
    colour = at.exported_as(COLOUR, colour)
    shine = graph.math("MULTIPLY", shown["mud"], 0.5)
    return {
        "Surface": graph("BsdfPrincipled", colour, Roughness=0.5, Specular_IOR_Level=shine, Normal=normal)
    }


def water_shader(graph: Graph, is_sea: bool) -> dict[str, Socket]:
    """It is clear where it is shallow, but for what it reflects. That needs no refraction and no caustics."""
    at = _Textures.of(graph, in_world=True)
    own = graph.node("VertexColor", layer_name=sea.COLOUR).outputs
    depth = graph.math("ABSOLUTE", at.mask("depth"))  # Raised by hand, it has no hole where the land was.
    crests = graph("Mapping", at.place, Rotation=(0, 0, 0.35), Scale=(1, 2.6, 1), vector_type="TEXTURE")
    size = 22 if is_sea else 1.6
    waves, froth = at.noise(size, 0.15, 0.5, crests), at.noise(7, 0.03, 0.85, Distortion=0.6)
    gusts = graph("MapRange", at.noise(500, 60, 0.6, crests), 0.35, 0.65, 0.35, 1)
    normal = at.bump(waves, size * (0.15 if is_sea else 0.035), gusts)
    if is_sea:  # Breakers follow the contours of the bed, and leave a line of wash at the shore.
        phase = graph.math("MULTIPLY_ADD", waves, 1.2, graph.math("MULTIPLY", graph.math("SQRT", depth), 2.2))
        breakers = graph.math("MULTIPLY", graph.math("FRACT", phase), graph("MapRange", depth, 1.2, 3, 1, 0))
        wash = graph("MapRange", depth, 0.08, 0.3, 0.53, 0)
        broken = graph.math("MAXIMUM", graph("MapRange", breakers, 0.4, 1, 0.35, 0.6), wash)
    else:
        broken = graph("MapRange", at.mask("rapids"), 0.02, 0.35, 0.25, 0.53)
    foam = graph("MapRange", graph.math("SUBTRACT", broken, froth), 0, 0.05)
    murk = graph.math("SUBTRACT", 1, graph.math("POWER", 0.8 if is_sea else 0.4, depth))
    mirror = graph("Fresnel", 1.33, normal)
    opacity = graph.math("MAXIMUM", at.mix(1.0, murk, graph.math("SQRT", mirror), "SCREEN"), foam)
    edge = graph.math("MULTIPLY", graph("MapRange", depth, 0, 0.05), own["Alpha"])
    shader = graph(
        "BsdfPrincipled",
        at.exported_as(sea.COLOUR, at.mix(foam, own["Color"], (0.8, 0.82, 0.82), label="Foam")),
        Roughness=graph.math("MULTIPLY_ADD", foam, 0.5, 0.12 if is_sea else 0.05),
        IOR=1.33,
        Alpha=graph.math("MULTIPLY", opacity, edge),
        Normal=normal,
    )
    return {"Surface": shader}
