"""A camera and lights for a model that comes with none."""

import math
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.shading.sky import suns_of
from ...core.space import Camera
from ...core.vectors import extent, transformed
from .evaluated import read_shown, rendered
from .nodes import Graph
from .world import read_world

_BACK = 0.8, -1.2, 0.7
_FIELD = math.radians(30)
_MARGIN = 0.08


def add_camera(is_orthographic: bool) -> None:
    """For a scene that has no active camera. It frames all that is rendered."""
    scene = bpy.context.scene
    seen_objects = [obj for obj in rendered() if obj.visible_camera]
    points = None if scene.camera else read_shown(seen_objects).scenery(np.inf).points
    if points is None or not len(points):
        return
    view = Camera.orthographic(points, _BACK).view
    seen, reach = transformed(points, view), extent(points) or 1.0
    width, height = np.ptp(seen[:, :2], axis=0) + reach * 1e-3
    lens: Any = bpy.data.cameras.new("Camera")
    if is_orthographic:
        lens.type, lens.ortho_scale = "ORTHO", max(width, height) * (1 + _MARGIN)
        scene.render.resolution_x, scene.render.resolution_y = (
            max(int(2000 * side / max(width, height)), 200) for side in (width, height)
        )
    else:
        lens.angle, scene.render.resolution_x, scene.render.resolution_y = _FIELD, 512, 512
        distances = np.abs(seen[:, :2]).max(axis=1) * (1 + _MARGIN) / math.tan(_FIELD / 2)
        view[2, 3] -= (distances + seen[:, 2]).max()
    lens.clip_start, lens.clip_end = reach / 100, reach * 10
    scene.camera = bpy.data.objects.new("Camera", lens)
    scene.camera.matrix_world = Matrix(np.linalg.inv(view).tolist())
    scene.collection.objects.link(scene.camera)


def add_lights() -> None:
    """For a scene that has no lamp, and no sun in its sky."""
    scene = bpy.context.scene
    if scene.camera and not (any(obj.type == "LIGHT" for obj in scene.objects) or suns_of(read_world())):
        add_suns()
        scene.world = scene.world or new_sky((0.2, 0.22, 0.26))


def new_sky(colour: tuple[float, ...]) -> bpy.types.World:
    world = bpy.data.worlds.new("Sky")
    graph = Graph.material(world)
    graph.end("OutputWorld", graph("Background", (*colour, 1)))
    return world


def add_suns(side: float = 0.55) -> None:
    """A key light and a rim light, placed by the camera."""
    scene: Any = bpy.context.scene
    bpy.context.view_layer.update()
    for energy, way in (2.6, (-side, 0.65, 0.6)), (0.9, (0.9, 0.2, -0.25)):
        lamp: Any = bpy.data.lights.new("Sun", "SUN")
        lamp.energy, lamp.angle = energy, 0
        sun = bpy.data.objects.new("Sun", lamp)
        sun.rotation_euler = (
            (scene.camera.matrix_world.to_3x3() @ Vector(way)).to_track_quat("Z", "Y").to_euler()
        )
        scene.collection.objects.link(sun)
    bpy.context.view_layer.update()
