"""Open air: a physical sky with clouds, its sun, and haze."""

import math
from dataclasses import dataclass
from typing import Any

import bpy

from ...core.mesh import Mesh
from . import generated
from .materials import new_material
from .mesh_write import write_mesh
from .nodes import Graph, Socket
from .objects import add_object

HAZE = "facetry_haze"
"""On the box of air, which is no part of a model."""
_SKY_LIGHT = 0.13, 0.165, 0.22
"""A factor on the sky. It is bluer than white, since AgX takes the colour out of all that is bright."""
_BOX = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


@dataclass(frozen=True)
class Weather:
    elevation: float
    """Of the sun, in degrees."""
    bearing: float
    """Of the sun, in degrees clockwise from +Y."""
    clouds: float = 0.0
    """About how much of the sky they cover."""
    visibility: float = 42_000.0
    """The distance in metres over which haze takes all but 37% of a view's contrast."""
    haze: tuple[float, float, float] = 0.5, 0.68, 1.0
    """The light that haze gives, which is about that of the sky above the horizon."""

    @property
    def sunlight(self) -> tuple[float, ...]:
        """Its colour. The longer its way through the air, the more blue it has lost."""
        masses = 1 / math.sin(math.radians(max(self.elevation, 3)))
        return tuple(math.exp(-masses * loss) for loss in (0, 0.065, 0.16))


def new_physical_sky(weather: Weather, seed: int = 0) -> bpy.types.World:
    """It has no sun of its own, which EEVEE would not show."""
    world: Any = bpy.data.worlds.new("Sky")
    graph = Graph.material(world)
    angles = {"sun_elevation": math.radians(weather.elevation), "sun_rotation": math.radians(weather.bearing)}
    sky = graph.vector("MULTIPLY", graph("TexSky", sun_disc=False, altitude=1500, **angles), _SKY_LIGHT)
    sky = _clouded(graph, sky, weather, seed) if weather.clouds else sky
    graph.end("OutputWorld", graph("Background", sky))
    world.cycles.sampling_method, world.cycles.sample_map_resolution = "MANUAL", 64
    return world


def _clouded(graph: Graph, sky: Socket, weather: Weather, seed: int) -> Socket:
    """A level sheet of noise overhead. It is white where it is thin, and grey beneath where it is thick."""
    way = graph("TexCoord")
    rise = graph.node("SeparateXYZ", way).outputs["Z"]
    overhead = graph.vector("DIVIDE", way, graph.math("ADD", graph.math("ABSOLUTE", rise), 0.16))
    place = graph.vector("MULTIPLY_ADD", overhead, (1, 1.2, 1.5), (0, 0, seed % 997))
    thickness = graph("TexNoise", place, Scale=1.15, Detail=7.0, Roughness=0.6)
    start = 0.63 - 0.25 * weather.clouds
    cover = graph("MapRange", thickness, start, start + 0.11, interpolation_type="SMOOTHSTEP")
    cover = graph.math("MULTIPLY", cover, graph("MapRange", rise, 0.02, 0.16))
    lit, shaded = (
        (*(2.3 * part for part in weather.sunlight), 1),
        (*(0.35 + 0.5 * part for part in weather.haze), 1),
    )
    return graph(
        "MixRGB",
        cover,
        sky,
        graph("MixRGB", graph("MapRange", thickness, start + 0.06, start + 0.24), lit, shaded),
    )


def add_sun(weather: Weather) -> bpy.types.Object:
    lamp: Any = bpy.data.lights.new("Sun", "SUN")
    lamp.energy, lamp.color, lamp.angle = 8.5, weather.sunlight, math.radians(0.6)
    sun = add_object(lamp.name, lamp)
    sun.rotation_euler = math.radians(90 - weather.elevation), 0, math.radians(180 - weather.bearing)
    return sun


def add_haze(weather: Weather, metre: float, width: float, top: float) -> bpy.types.Object:
    """A box of air that absorbs and glows. It does not scatter, so it renders quickly and with no noise."""

    def look(graph: Graph) -> dict[str, Socket]:
        density = 1 / (weather.visibility * metre)
        glow: dict[str, Any] = {"Emission_Color": (*weather.haze, 1), "Emission_Strength": density}
        return {
            "Volume": graph("VolumePrincipled", (0, 0, 0, 1), Density=density, Density_Attribute="", **glow)
        }

    data, ends = bpy.data.meshes.new("Haze"), (-width / 2, width / 2)
    write_mesh(
        data, Mesh.from_faces([(x, y, z) for x in ends for y in ends for z in (ends[0] / 4, top)], _BOX)
    )
    data.materials.append(new_material("Haze", look, weather.haze))
    generated.adopt(data.materials[0])
    box = add_object(data.name, data)
    box[HAZE] = box.hide_select = True
    box.display_type, box.visible_shadow, box.visible_diffuse = "BOUNDS", False, False
    return box


def veil(material: Any, colour: tuple[float, ...], visibility: float, start: float) -> None:
    """Make a material fade into haze, as it would through that much of it as lies beyond `start`."""
    tree = material.node_tree
    outputs = [node for node in getattr(tree, "nodes", ()) if node.type == "OUTPUT_MATERIAL"]
    for output in (node for node in outputs if node.inputs[0].is_linked):
        graph = Graph(tree)
        beyond = graph.math("SUBTRACT", graph.node("CameraData").outputs["View Distance"], start)
        clear = graph.math("EXPONENT", graph.math("DIVIDE", graph.math("MAXIMUM", beyond, 0), -visibility))
        hazy = graph.math("MULTIPLY", graph.math("SUBTRACT", 1, clear), graph("LightPath"))
        own = output.inputs[0].links[0].from_socket
        tree.links.new(graph("MixShader", hazy, own, graph("Emission", (*colour, 1))), output.inputs[0])
    material.cycles.emission_sampling = "NONE"
