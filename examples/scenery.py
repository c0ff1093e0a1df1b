"""Four kinds of land at 4 km, from the air and from eye level, under a physical sky."""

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
    bpy.ops.mesh.primitive_cube_add(size=1, scale=(250 * SIZE, 250 * SIZE, SIZE))
    tree = studio.paint(bpy.context.object, HAZE).data.materials[0].node_tree
    tree.nodes.remove(tree.nodes["Principled BSDF"])
    air = tree.nodes.new("ShaderNodeVolumePrincipled")
    air.inputs["Color"].default_value, air.inputs["Emission Color"].default_value = (0, 0, 0, 1), (*HAZE, 1)
    air.inputs["Density"].default_value = air.inputs["Emission Strength"].default_value = 1 / VISIBILITY
    tree.links.new(air.outputs[0], tree.nodes["Material Output"].inputs["Volume"])
    bpy.context.object.visible_shadow = bpy.context.object.visible_diffuse = False


def on_the_ground(land: bpy.types.Object, x: float, y: float) -> Vector:
    return land.ray_cast((x, y, SIZE), (0, 0, -1))[1]


def look(place: Vector, target: Vector, lens: float) -> None:
    bpy.ops.object.camera_add(location=place, rotation=(place - target).to_track_quat("Z", "Y").to_euler())
    bpy.context.scene.camera = camera = bpy.context.object
    camera.data.lens, camera.data.clip_start, camera.data.clip_end = lens, 0.5, 400 * SIZE
