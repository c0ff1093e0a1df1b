"""Terrain, grass and a backdrop of far mountains, from one click."""

from dataclasses import replace
from typing import Any

import bpy
from mathutils import Vector

from ...core.arrays import Floats
from ...core.jobs import Job, finish, portion
from ...core.limits import check_size
from ...core.settings.terrain import LandscapeSettings
from ...core.shading.sky import mean_radiance
from ...core.terrain import TerrainSettings
from .. import catalogue
from ..blender.default_scene import add_suns, new_sky
from ..blender.lights import read_lights
from ..blender.objects import add_object
from ..blender.selection import select_only
from ..blender.world import read_world
from ..recipes.build import undo_step
from ..recipes.generator import Request
from ..recipes.plan import compute_all
from ..recipes.tool import Objects, Outcome, Tool, tool_for

_BLADE_BYTES = 250
_NIGHT = 0.06
"""A little over the grey that a new file's world has."""
_RANGE = 12
"""The far mountains' width, in widths of the land."""
_PEAK = 0.105
"""The rise over run from the camera to their summit."""


class AddLandscape(Tool[LandscapeSettings]):
    def run(self, objects: Objects, settings: LandscapeSettings, limit: float) -> Job[Outcome]:
        """It brings its own camera, and a sun and a sky if the scene has none."""
        check_size(settings.grass * _BLADE_BYTES, limit, "The grass", "lower Grass")
        terrain, strands, backdrop = map(
            tool_for, (catalogue.ADD_TERRAIN, catalogue.GROW_STRANDS, catalogue.MAKE_BACKDROP)
        )
        scene, size, seed = bpy.context.scene, settings.size, settings.seed
        here = scene.cursor.location.copy()
        near_land = TerrainSettings(preset="HILLS", size=size, seed=seed, levels=settings.levels, relief=1.3)
        far_land = TerrainSettings(
            size=_RANGE * size, seed=seed + 1, relief=1.15, levels=settings.levels + (settings.levels < 10)
        )
        requests = [Request("Land", near_land, location=here), Request("Mountains", far_land)]
        plans = [terrain.plan_for(request, limit) for request in requests]
        results = yield from portion(compute_all(plans, limit), 0, 0.95)
        yield 1.0
        top = float(results[0].mesh.positions[:, 2].max())
        eye = here + Vector((0, -0.48 * size, top + 0.02 * size))
        requests[1] = replace(requests[1], location=eye + _behind(results[1].mesh.positions, far_land.size))
        with undo_step():
            near, far = map(terrain.add, requests, results)
        scene.camera = _add_camera(eye, size)
        if not any(light.kind == "SUN" for light in read_lights()):
            add_suns(side=1.6)
        if max(mean_radiance(read_world())) < _NIGHT:
            if scene.world:
                scene.world.use_fake_user = True
            scene.world = new_sky((0.35, 0.5, 0.8))
        bpy.context.view_layer.update()
        grass = strands.settings_for([near], {"count": settings.grass, "seed": seed})
        finish(strands.run([near], grass, limit))
        finish(backdrop.run([far], backdrop.settings(samples=8), limit))
        select_only(near)
        return Outcome("Added land, grass, a backdrop and a camera")


def _behind(points: Floats, width: float) -> Vector:
    """Where land of these (n, 3) points goes, from the camera, for its highest peak to be in full view."""
    x, y, z = points[points[:, 2].argmax()].tolist()
    return Vector((-0.8 * x, width, _PEAK * (width + y) - z))


def _add_camera(place: Any, size: float) -> bpy.types.Object:
    lens: Any = bpy.data.cameras.new("Landscape Camera")
    lens.lens, lens.clip_start, lens.clip_end = 50, size / 500, size * 4 * _RANGE
    camera = add_object(lens.name, lens)
    camera.location, camera.rotation_euler = place, (1.56, 0, 0)
    return camera
