"""Open air for pictures of land: a physical sky, haze, and a camera at eye level."""

import bpy
import studio
from mathutils import Vector

from facetry.addon.blender import atmosphere
from facetry.addon.blender.nodes import Graph

SIZE, EYE = 4000, 1.7
LEVELS = 10 if studio.PERCENTAGE >= 100 else 7


def add_sun(elevation: float, bearing: float) -> None:
    """In degrees."""
    atmosphere.add_sun(atmosphere.Weather(elevation, bearing))


def add_sky(elevation: float, bearing: float) -> None:
    """A fine day for a sun at these angles, with some cloud, and haze that blues the distance."""
    weather = atmosphere.Weather(elevation, bearing, clouds=0.3, visibility=48_000)
    bpy.context.scene.world = atmosphere.new_physical_sky(weather)
    atmosphere.add_haze(weather, 1, 250 * SIZE, SIZE / 2)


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
