"""Adding a particle system, baked."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....core.errors import InputError, SettingError
from ....core.hashing import fingerprint
from ....core.jobs import Job, portion
from ....core.particles import Bake, Body, Moment, Stage, particle_preset
from ....core.particles.bake import SAMPLE_BYTES, most_bytes
from ....core.particles.simulation import check_bake, simulate_job
from ... import catalogue
from ...blender import materials
from ...blender.animation import definition
from ...blender.attributes import read_array
from ...blender.objects import find_object
from ...blender.properties import read_values, rounded
from ...catalogue.particles import ParticleSystem
from ...recipes.maker import Maker, set_aside
from ...recipes.storage import first_source, is_made, subject_of
from ...recipes.tool import Objects, Outcome
from .playback_nodes import own_data, remove_player, samples_of, set_player
from .read_scene import SURFACES, emitter_of, frame_rate, read_stage, signature, span_of, watched

_PLACED, _FILLS = "facetry_emitter_place", "facetry_fills_emitter"
_STREAM = 0.1
"""The size that a waterfall is drawn for, as a share of its land's."""
_KEPT = "frame_start", "frame_end", "density", "density_range", "seed", "freeze", "store_every"
"""With the references, what a change of preset leaves alone."""


def kept_by_a_new_preset(settings: Any, holder: Any, also: Sequence[str]) -> dict[str, Any]:
    names = {"preset", *also, *(d.name for d in settings.describe() if d.is_block or d.refers_to == "FILE")}
    return {name: value for name, value in read_values(settings, holder).items() if name in names}


class AddParticles(Maker[ParticleSystem]):
    entry = catalogue.ADD_PARTICLES

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Particles stand for their emitter, so that smoke can be added to a fire, and for their land."""
        earlier = self.settings_of(active)
        emitter = first_source(active) if is_made(active) else subject_of(active)
        land = earlier and bpy.data.objects.get(earlier.collider)
        return [obj for obj in (emitter, land) if obj] if emitter else []

    def settings_for(self, objects: Objects, given: Mapping[str, Any]) -> ParticleSystem:
        """Unless its frames are given, an effect starts early, to be in full flow at the first frame."""
        emitter = find_object(given["source"]) if given.get("source") else next(iter(objects), None)
        preset, scene, across = given.get("preset", "FOUNTAIN"), bpy.context.scene, span_of(emitter)
        if land := _land_below(objects, preset, given.get("source")):
            given, emitter = {"collider": land.name, **given}, None
        if preset == "WATERFALL" and given.get("collider") and not (emitter and emitter.type in SURFACES):
            across = _STREAM * span_of(find_object(given["collider"]))
        drawn = particle_preset(preset, across, frame_rate())
        lead = 0 if given.keys() & {"frame_start", "frame_end"} else math.ceil(drawn.longest_line)
        start = given.get("frame_start", min(scene.frame_start - lead, given.get("frame_end", math.inf)))
        chosen: dict[str, Any] = {"frame_start": start, "frame_end": max(scene.frame_end, start)}
        if not (emitter and emitter.type in SURFACES) and preset != "FLOW":
            chosen |= {"emit_from": "POINT", "aim": "AXIS", "scatter": _SCATTER.get(preset, 0.02) * across}
        elif drawn.emit_from == "VOLUME" and min(emitter.dimensions[:]) < 1e-3 * across:
            chosen |= {"emit_from": "SURFACE"}
        if emitter and emitter.type != "EMPTY" and "aim" in chosen:
            chosen["aim"] = "UP"
        own = {name: value for name, value in given.items() if hasattr(drawn, name) and name != "preset"}
        fitted = particle_preset(preset, across, frame_rate(), **chosen | own)
        return rounded(ParticleSystem(**{**vars(fitted), **given}))

    def with_preset(self, stored: Any) -> ParticleSystem:
        return self.settings_for((), kept_by_a_new_preset(self.settings, stored, _KEPT))

    def read(self, obj: bpy.types.Object | None, settings: ParticleSystem) -> Any:
        shape = find_object(settings.instance).data if settings.instance else None
        return signature(settings, settings.density), shape and shape.name

    def sources(self, obj: bpy.types.Object, settings: ParticleSystem) -> Sequence[bpy.types.ID]:
        return watched(settings)

    def compute(
        self, mesh: Any, settings: ParticleSystem, surroundings: Any, limit: float
    ) -> Job[Bake | Moment]:
        check_bake(settings, limit)
        if settings.instance and self.settings_of(find_object(settings.instance)):
            raise SettingError("Instance is a particle system: choose another object")
        frames = range(settings.frame_start, math.ceil(settings.last_frame) + settings.store_every + 1)
        density = settings.density * (settings.emit_from == "SURFACE")
        stage: Stage = yield from portion(read_stage(settings, frames, density, limit), 0, 0.2)
        if not settings.source:  # It is a first build, and its emitter is yet to be added, at that place.
            stage = replace(stage, emitter=Body(matrices=np.array([Matrix.Translation(surroundings)])))
        bake = yield from portion(simulate_job(settings, stage, limit), 0.2, 1)
        return bake.at(settings.frozen_frame) if settings.freeze else bake

    def run(self, objects: Objects, settings: ParticleSystem, limit: float) -> Job[Outcome]:
        place = bpy.context.scene.cursor.location.copy()
        if land := _land_below(objects, settings.preset, settings.source):
            place.z = _spring_height(land, place, settings.scatter)
        elif objects and not settings.source:
            settings = replace(settings, source=objects[0].name)
        name = settings.preset.title()
        result = yield from portion(self.compute(None, settings, place, limit), 0, 0.99)
        yield 1.0
        if not settings.source:
            settings = replace(settings, source=_add_emitter(f"{name} Emitter", place).name)
        return Outcome(self.describe(self.add(name, settings, result, emitter_of(settings))))

    def new_data(self, name: str, result: Bake | Moment) -> bpy.types.Mesh:
        return own_data(name, result)

    def contents(self, data: bpy.types.Mesh) -> str:
        return fingerprint(read_array(data, "position", "FLOAT_VECTOR"))

    def describe(self, obj: Any) -> str:
        samples: Any = samples_of(obj)
        held = f"in {len(samples.data.vertices) * SAMPLE_BYTES / 1e6:,.1f} MB" if samples else "frozen"
        most = most_bytes(self.settings_of(obj)) / 1e6
        return f"{len(obj.data.vertices):,} particles, {held}. These settings take up to {most:,.1f} MB"

    def equip(self, obj: bpy.types.Object, settings: ParticleSystem, result: Bake | Moment) -> None:
        _keep_with(obj, emitter_of(settings))
        is_filled = settings.emit_from == "VOLUME"  # It would cover the particles inside it.
        if is_filled != bool(obj.get(_FILLS)):
            set_aside(emitter_of(settings), is_filled)
            obj[_FILLS] = is_filled
        colour, on_instances = settings.middle_colour, settings.display == "INSTANCES"
        if settings.display == "VOLUME":
            recipe = colour, 4.0, settings.size, settings.brightness
            name, look, variant = "Fog", materials.fog(*recipe), repr(recipe)
        elif settings.preset == "FIRE":
            name, look, variant = "Flame", materials.flame(on_instances), repr(on_instances)
        else:
            roughness = 0.1 if settings.preset in ("FOUNTAIN", "WATERFALL") else 0.7
            name = settings.preset.title()
            look = materials.solid(roughness, on_instances)
            variant = repr(on_instances)
        materials.give_default(obj, materials.default_material(name, look, colour, variant))
        set_player(obj, result, settings, bpy.data.objects.get(settings.instance))

    def strip(self, obj: bpy.types.Object) -> None:
        remove_player(obj)
        set_aside(first_source(obj) if obj.get(_FILLS) else None, False)


_SCATTER = {"FIRE": 0.25, "SMOKE": 0.1, "CLOUD": 0.6, "SNOW": 1.0, "WATERFALL": 0.06}
"""With no surface to come from, these start in a ball. Its radius is this share of their size."""


def _keep_with(obj: bpy.types.Object, emitter: bpy.types.Object) -> None:
    """A bake is in the scene's space.

    If its object was moved along with the emitter, that would now count twice.
    """
    placed = fingerprint(definition(emitter, shapes=False))
    if obj.get(_PLACED, placed) != placed:
        obj.matrix_world = Matrix()
    obj[_PLACED] = placed


def _land_below(objects: Objects, preset: str, source: str | None) -> bpy.types.Object | None:
    """What a waterfall with no emitter of its own runs down."""
    is_spring = preset == "WATERFALL" and not source
    return next((obj for obj in objects if is_spring and obj.type == "MESH"), None)


def _spring_height(land: bpy.types.Object, place: Vector, radius: float) -> float:
    """That of the place or, if that is not clear of the land, just above it."""
    if not land.visible_get():
        raise InputError(f"'{land.name}' is hidden: show it, then add the waterfall")
    inverse, up = land.matrix_world.inverted_safe(), Vector((0, 0, 1))
    above = place + up * ((place - land.matrix_world.translation).length + 2 * land.dimensions.length)
    is_hit, ground, _, _ = land.ray_cast(inverse @ above, inverse.to_3x3() @ -up)
    return max(place.z, (land.matrix_world @ ground).z + 2 * radius) if is_hit else place.z


def _add_emitter(name: str, place: Vector) -> bpy.types.Object:
    emitter = bpy.data.objects.new(name, None)
    emitter.empty_display_type, emitter.location = "SINGLE_ARROW", place
    bpy.context.collection.objects.link(emitter)
    return emitter


ADD_PARTICLES = AddParticles()
