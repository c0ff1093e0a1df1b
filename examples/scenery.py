"""Open air for pictures of land: a physical sky, haze, and a camera at eye level."""

import bpy
import numpy as np
import studio
from mathutils import Vector

SIZE, EYE = 4000, 1.7
HAZE, VISIBILITY = (0.5, 0.68, 1.0), 42_000


def add_sky(elevation: float, bearing: float) -> None:
    """A clear day with the sun at these angles, in degrees, and haze that blues the distance."""
    scene, (elevation, bearing) = bpy.context.scene, np.radians([elevation, bearing])
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.use_nodes = True
    tree = scene.world.node_tree
    sky = tree.nodes.new("ShaderNodeTexSky")
    sky.sun_elevation, sky.sun_rotation, sky.sun_disc, sky.altitude = elevation, bearing, False, 1500
    tree.links.new(sky.outputs[0], tree.nodes["Background"].inputs["Color"])
    tree.nodes["Background"].inputs["Strength"].default_value = 0.16
    scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 64
    bpy.ops.object.light_add(type="SUN", rotation=(np.pi / 2 - elevation, 0, np.pi - bearing))
    bpy.context.object.data.energy, bpy.context.object.data.color = 8.5, (1, 0.92, 0.8)

    # Air that absorbs and glows, and does not scatter, gives haze without noise.
    bpy.ops.mesh.primitive_cube_add(size=SIZE, location=(0, 0, -19.5 * SIZE), scale=(250, 250, 40))
    tree = studio.paint(bpy.context.object, HAZE).data.materials[0].node_tree
    tree.nodes.remove(tree.nodes["Principled BSDF"])
    air = tree.nodes.new("ShaderNodeVolumePrincipled")
    air.inputs["Color"].default_value, air.inputs["Emission Color"].default_value = (0, 0, 0, 1), (*HAZE, 1)
    air.inputs["Density"].default_value = air.inputs["Emission Strength"].default_value = 1 / VISIBILITY
    tree.links.new(air.outputs[0], tree.nodes["Material Output"].inputs["Volume"])
    bpy.context.object.visible_shadow = bpy.context.object.visible_diffuse = False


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
