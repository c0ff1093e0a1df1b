"""Terrain, grass and a backdrop of far mountains, from one click."""

from typing import Any

import bpy
from mathutils import Vector

from ...core.jobs import Job, finish, nth, portion
from ...core.limits import check_size
from ...core.terrain import TerrainSettings
from .. import catalogue
from ..blender.default_scene import add_suns, new_sky
from ..blender.lights import read_lights, read_world
from ..blender.selection import select_only
from ..catalogue.terrain import LandscapeSettings
from ..recipes.tool import Objects, Outcome, Tool
from .particles.strands import GROW_STRANDS
from .terrain.land import ADD_TERRAIN
from .textures.backdrops import MAKE_BACKDROP

_BLADE_BYTES = 250
_NIGHT = 0.06
"""A little over the grey that a new file's world has."""
_RANGE = 12
"""The far mountains' width, in widths of the land."""


class AddLandscape(Tool[LandscapeSettings]):
    entry = catalogue.ADD_LANDSCAPE

    def run(self, objects: Objects, settings: LandscapeSettings, limit: float) -> Job[Outcome]:
        """It brings its own camera, and a sun and a sky if the scene has none."""
        check_size(settings.grass * _BLADE_BYTES, limit, "The grass", "lower Grass")
        size, plans = settings.size, []
        for number, (preset, across) in enumerate((("HILLS", size), ("MOUNTAINS", _RANGE * size))):
            land = TerrainSettings(
                preset=preset,
                size=across,
                seed=settings.seed + number,
                levels=settings.levels,
                relief=(1.3, 0.75)[number],
            )
            job = nth(ADD_TERRAIN.compute(None, land, None, limit), number, 2)
            plans.append((land, (yield from portion(job, 0, 0.95))))
        yield 1.0
        scene, here = bpy.context.scene, bpy.context.scene.cursor.location.copy()
        near, far = (
            ADD_TERRAIN.add_result(name, *plan)
            for name, plan in zip(("Land", "Mountains"), plans, strict=True)
        )
        near.location, far.location = here, here + Vector((0, 1.1 * _RANGE * size, -0.9 * size))
        top = float(plans[0][1].positions[:, 2].max())
        scene.camera = _add_camera(here + Vector((0, -0.48 * size, top + 0.02 * size)), size)
        if not any(light.kind == "SUN" for light in read_lights()):
            add_suns(side=1.6)
        if max(read_world()) < _NIGHT:
            if scene.world:
                scene.world.use_fake_user = True
            scene.world = new_sky((0.35, 0.5, 0.8))
        bpy.context.view_layer.update()
        finish(
            GROW_STRANDS.run(
                [near],
                GROW_STRANDS.settings_for([near], {"count": settings.grass, "seed": settings.seed}),
                limit,
            )
        )
        finish(MAKE_BACKDROP.run([far], MAKE_BACKDROP.settings(samples=12), limit))
        select_only(near)
        return Outcome("Added land, grass, a backdrop and a camera")


def _add_camera(place: Any, size: float) -> bpy.types.Object:
    lens: Any = bpy.data.cameras.new("Landscape Camera")
    lens.lens, lens.clip_start, lens.clip_end = 50, size / 500, size * 4 * _RANGE
    camera = bpy.data.objects.new(lens.name, lens)
    camera.location, camera.rotation_euler = place, (1.56, 0, 0)
    bpy.context.collection.objects.link(camera)
    return camera


ADD_LANDSCAPE = AddLandscape()
