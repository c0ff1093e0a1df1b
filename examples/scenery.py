"""Open air for pictures of land: a physical sky, haze, and a camera at eye level."""

import bpy
import numpy as np
import studio
from mathutils import Vector

from facetry.addon.blender.nodes import Graph

SIZE, EYE = 4000, 1.7
HAZE, VISIBILITY = (0.48, 0.66, 0.98), 48_000


def add_sun(elevation: float, bearing: float) -> None:
    """In degrees."""
    bpy.ops.object.light_add(type="SUN", rotation=np.radians([90 - elevation, 0, 180 - bearing]))
    bpy.context.object.data.energy, bpy.context.object.data.color = 6.8, (1, 0.92, 0.8)


def add_sky(elevation: float, bearing: float) -> None:
    """A fine day for a sun at these angles, with thin cloud, and haze that blues the distance."""
    world = bpy.context.scene.world = bpy.data.worlds.new("Sky")
    graph = Graph.material(world)
    angles = {"sun_elevation": np.radians(elevation), "sun_rotation": np.radians(bearing)}
    sky, direction = graph("TexSky", sun_disc=False, altitude=2500, **angles), graph("TexCoord")
    height = graph.node("SeparateXYZ", direction).outputs["Z"]
    overhead = graph.vector("DIVIDE", direction, graph.math("ADD", height, 0.12))
    clouds = graph("MapRange", graph("TexNoise", overhead, Scale=0.8, Detail=7, Roughness=0.62), 0.52, 0.75)
    clouds = graph.math("MULTIPLY", clouds, graph("MapRange", height, 0, 0.1))
    graph.end("OutputWorld", graph("Background", graph("MixRGB", clouds, sky, (12, 12, 12.5, 1)), 0.125))
    world.cycles.sampling_method, world.cycles.sample_map_resolution = "MANUAL", 64
    bpy.ops.mesh.primitive_cube_add(size=SIZE, location=(0, 0, -19.5 * SIZE), scale=(250, 250, 40))
    fill_with_air(bpy.context.object, HAZE, VISIBILITY)


def fill_with_air(obj: bpy.types.Object, colour: studio.Colour, visibility: float) -> None:
    """Air that absorbs and glows, and does not scatter, gives haze without noise."""
    graph = Graph.material(studio.paint(obj, colour).data.materials[0])
    glow = {"Emission_Color": (*colour, 1), "Emission_Strength": 1 / visibility}
    air = graph("VolumePrincipled", Color=(0, 0, 0, 1), Density=1 / visibility, **glow)
    graph.end("OutputMaterial", Volume=air)
    obj.visible_shadow = obj.visible_diffuse = False
    obj.display_type = "BOUNDS"


def eye_level(land: bpy.types.Object, x: float, y: float, target: Vector, on_shore: bool) -> Vector:
    """Above this place, or above the last dry ground on the way from it to the target."""

    def height(obj: bpy.types.Object, place: Vector) -> float:
        inverse = obj.matrix_world.inverted()
        is_hit, hit, *_ = obj.ray_cast(inverse @ Vector((*place, SIZE)), (0, 0, -1))
        return (obj.matrix_world @ hit).z if is_hit else -SIZE

    bpy.context.view_layer.update()
    place = Vector((x, y))
    step = (target.xy - place).normalized()
    for _ in range(SIZE * on_shore):
        if any(height(water, place + 5 * step) > height(land, place + 5 * step) for water in land.children):
            break
        place += step
    return Vector((*place, height(land, place) + EYE))


def look(place: Vector, target: Vector, lens: float) -> None:
    bpy.ops.object.camera_add(location=place, rotation=(place - target).to_track_quat("Z", "Y").to_euler())
    bpy.context.scene.camera = camera = bpy.context.object
    camera.data.lens, camera.data.clip_start, camera.data.clip_end = lens, 0.5, 400 * SIZE
