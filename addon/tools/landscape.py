"""A composed picture from one click: a meadow, water, a forest, and mountains as a backdrop."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ...core.jobs import Job, finish, portion
from ...core.limits import check_size
from ...core.mesh import Mesh
from ...core.particles.presets import meadow_preset
from ...core.settings.terrain import LandscapeSettings, SketchedLand
from ...core.shading.sky import mean_radiance
from ...core.terrain import vista
from ...core.terrain.climates import climate_of
from ...core.terrain.environment import Environment
from ...core.terrain.heightfield import check_points
from ...core.vectors import length
from .. import catalogue
from ..blender.atmosphere import Weather, add_haze, add_sun, new_physical_sky
from ..blender.attributes import read_attribute, read_positions
from ..blender.lights import read_lights
from ..blender.mesh_write import write_mesh
from ..blender.objects import add_object
from ..blender.properties import rounded
from ..blender.selection import select_only
from ..blender.world import read_world
from ..catalogue import Entry
from ..recipes.build import undo_step
from ..recipes.generator import Request
from ..recipes.plan import Plan, Result, compute_all
from ..recipes.storage import StoredStep
from ..recipes.tool import Objects, Outcome, Tool, tool_for

_BLADE_BYTES = 250
_NIGHT = 0.06
"""A little over the grey that a new file's world has."""
_SKETCH_LEVELS = 6
_EYE, _TO_THE_SHORE, _LENS, _PITCH = 1.8, 30.0, 29.0, math.radians(1.8)
_Settings = dict[str, Any]


@dataclass(frozen=True)
class _Scheme:
    """Lengths are in metres."""

    weather: Weather
    lake: float
    hills: float
    peak: float
    forests: dict[str, _Settings]
    """Each scatter's preset and settings, in order."""
    land: _Settings = field(default_factory=dict)
    mountains: _Settings = field(default_factory=dict)


_GENTLE: _Settings = {"climate": "TEMPERATE", "erosion": 0.15, "relief": 0.4}
_GOLD = {"grass_colour": (0.17, 0.135, 0.04), "forest_colour": (0.06, 0.04, 0.015)}
_SCHEMES = {
    "ALPINE": _Scheme(Weather(27, 112, 0.3), 560, 150, 2150, {"CONIFERS": {}}),
    "VALLEY": _Scheme(
        Weather(38, 250, 0.5, 26_000),
        260,
        90,
        1400,
        {"BROADLEAF": {}},
        mountains={"snow_line": 1.4, "tree_line": 0.55},
    ),
    "AUTUMN": _Scheme(
        Weather(17, 245, 0.22, 36_000, (0.55, 0.62, 0.8)),
        380,
        120,
        1900,
        {"BROADLEAF": {"tint": (3.9, 1.55, 0.7), "clumping": 0.8}, "CONIFERS": {"clumping": 1.0}},
        _GOLD,
        {**_GOLD, "snow_line": 0.5},
    ),
    "SUNSET": _Scheme(Weather(6, 222, 0.5, 40_000, (0.42, 0.38, 0.5)), 700, 120, 2050, {"CONIFERS": {}}),
}


class AddLandscape(Tool[LandscapeSettings]):
    def run(self, objects: Objects, settings: LandscapeSettings, limit: float) -> Job[Outcome]:
        """It brings its own camera and haze, and a sun and a sky if the scene has none."""
        check_size(settings.grass * _BLADE_BYTES, limit, "The grass", "lower Grass")
        check_points((2 ** (settings.levels + 1) + 1) ** 2, limit, "lower Levels")
        scene, scheme, seed = bpy.context.scene, _SCHEMES[settings.preset], settings.seed
        metre = (settings.size or vista.WIDTH / scene.unit_settings.scale_length) / vista.WIDTH
        coarse = min(settings.levels, _SKETCH_LEVELS)
        sketches = {
            "Mountains": vista.far_sketch(seed, 2 ** (coarse - 1), scheme.peak, metre),
            "Land": vista.near_sketch(seed, 2**coarse, scheme.lake, scheme.hills, metre),
        }
        lands = (
            SketchedLand(
                seed=seed, levels=settings.levels + 2 - coarse, climate="ALPINE", **scheme.mountains
            ),
            SketchedLand(seed=seed, levels=settings.levels - coarse, **_GENTLE, **scheme.land),
        )
        plans = list(map(_plan, sketches, sketches.values(), map(rounded, lands)))
        results = yield from portion(compute_all(plans, limit), 0, 0.95)
        yield 1.0

        def run(entry: Entry, obj: Any, **given: Any) -> None:
            tool = tool_for(entry)
            bpy.context.view_layer.update()
            finish(tool.run([obj], tool.settings_for([obj], given), limit))

        with undo_step():
            far, near = map(_add_land, plans, sketches.values(), results)
        run(catalogue.ADD_WATER, near, rivers=0.0)

        scene.camera = _add_camera(scene.cursor.location + _viewpoint(near.data, metre), metre)
        _add_weather(scheme.weather, seed, metre)
        seen = {"seed": seed, "scale": metre * scene.unit_settings.scale_length}
        for preset, given in scheme.forests.items():
            run(catalogue.SCATTER, near, preset=preset, **seen, **given)
        close = {**seen, "only_in_view": True, "scale": 0.55 * seen["scale"]}
        run(
            catalogue.SCATTER, near, preset="ROCKS", count=110, thin_beyond=30 * metre, variation=1.6, **close
        )
        sward = meadow_preset(across := vista.WIDTH * metre, across**2, True, metre)
        blades = {name: getattr(sward, name) for name in ("length", "width", "clump_size", "near_camera")}
        run(catalogue.GROW_STRANDS, near, count=settings.grass, seed=seed, segments=3, **blades)
        haze = {"haze": scheme.weather.visibility * metre, "haze_colour": scheme.weather.haze}
        run(catalogue.MAKE_BACKDROP, far, samples=12, **haze)
        select_only(near)
        return Outcome("Added land, a lake, a forest, grass, a backdrop and a camera")


def _plan(name: str, sketch: Mesh, settings: SketchedLand) -> Plan:
    """What Terrain from Mesh will read, once the sketch is in the scene."""
    land = Environment(climate_of(settings))
    return Plan(
        name,
        [StoredStep(tool_for(catalogue.TERRAIN_FROM_MESH), settings)],
        {0: ((sketch, []), land.turn, land)},
    )


def _add_land(plan: Plan, sketch: Mesh, result: Result) -> Any:
    write_mesh(data := bpy.data.meshes.new(f"{plan.name} Sketch"), sketch)
    (source := add_object(data.name, data)).location = bpy.context.scene.cursor.location
    request = Request(plan.name, replace(plan.steps[0].settings, source=source.name))
    return tool_for(catalogue.TERRAIN_FROM_MESH).add(request, result)


def _viewpoint(land: Any, metre: float) -> Vector:
    """At eye level on the meadow, a stone's throw from wherever the shore has come to be."""
    points = read_positions(land)
    is_wet = read_attribute(land, "water").values > 0.5 if "water" in land.attributes else points[:, 2] < 0
    is_ahead = (np.abs(points[:, 0]) < 20 * metre) & (points[:, 1] > -vista.BEHIND * metre / 2)
    water = points[is_ahead & is_wet, 1].min(initial=vista.WIDTH * metre / 10)
    y = points[is_ahead & (points[:, 1] < water), 1].max(initial=0) - _TO_THE_SHORE * metre
    nearest = np.argpartition(length(points[:, :2] - (0, y)), 3)[:4]
    return Vector((0, y, points[nearest, 2].max() + _EYE * metre))


def _add_camera(place: Vector, metre: float) -> bpy.types.Object:
    lens: Any = bpy.data.cameras.new("Landscape Camera")
    lens.lens, lens.clip_start, lens.clip_end = _LENS, 0.2 * metre, 8 * vista.FAR_WIDTH * metre
    camera = add_object(lens.name, lens)
    camera.location, camera.rotation_euler = place, (math.pi / 2 + _PITCH, 0, 0)
    return camera


def _add_weather(weather: Weather, seed: int, metre: float) -> None:
    scene = bpy.context.scene
    if not any(light.kind == "SUN" for light in read_lights()):
        add_sun(weather)
    if max(mean_radiance(read_world())) < _NIGHT:
        if scene.world:
            scene.world.use_fake_user = True
        scene.world = new_physical_sky(weather, seed)
    add_haze(weather, metre, 6 * vista.FAR_WIDTH * metre, 2500 * metre).location = scene.cursor.location
