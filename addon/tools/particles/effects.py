"""Adding a particle system, baked."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....core.errors import InputError, SettingError
from ....core.hashing import fingerprint
from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.mesh.points import point_mesh
from ....core.particles import Bake, Body, Moment, Stage, particle_preset
from ....core.particles.bake import SAMPLE_BYTES, max_bytes
from ....core.particles.simulation import check_bake, simulate_job
from ....core.settings.particles import ParticleSystem
from ...blender import materials
from ...blender.animation import definition
from ...blender.nodes import own_tree
from ...blender.objects import add_object, find_object, lookup, reference
from ...blender.properties import rounded
from ...recipes.generator import Generator, Request, kept_by_a_new_preset
from ...recipes.plan import Result, Subject
from ...recipes.storage import kind_of, source_of, subject_of
from ...recipes.tool import Objects
from .playback_nodes import MARK, attach_player, samples_of, write_player
from .read_scene import SURFACES, emitter_of, frame_rate, read_stage, signature, span_of, watched

_PLACED = "facetry_emitter_place"
_STREAM = 0.1
"""The size that a waterfall is drawn for, as a share of its land's."""
_KEPT = "frame_start", "frame_end", "density", "density_range", "seed", "freeze", "store_every"
"""With the references, what a change of preset leaves alone."""


_Inputs = tuple[Stage, float]
_Extras = tuple[Bake | Moment, float]
"""Each with the size of the object to instance, or zero."""


class AddParticles(Generator[ParticleSystem, _Inputs, _Extras]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Particles stand for their emitter, so that smoke can be added to a fire, and for their land."""
        earlier = self.settings_of(active)
        emitter = source_of(active, ["PARTICLES", "HAIR"]) or (
            None if kind_of(active) == "LINES" else subject_of(active)
        )
        land = earlier and lookup(earlier.collider)
        return [obj for obj in (emitter, land) if obj and not self.settings_of(obj)] if emitter else []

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

    def requests(self, objects: Objects, settings: ParticleSystem) -> list[Request]:
        if objects and not (settings.source or _land_below(objects, settings.preset, "")):
            settings = replace(settings, source=reference(objects[0]))
        return [Request(settings.preset.title(), settings)]

    def dependencies(self, obj: bpy.types.Object, settings: ParticleSystem) -> Iterable[bpy.types.ID | None]:
        return watched(settings)

    def signature(self, subject: Subject, settings: ParticleSystem) -> object:
        return signature(settings, settings.density), settings.instance, _instance_size(settings)

    def read(self, subject: Subject, settings: ParticleSystem, limit: float) -> Job[_Inputs]:
        check_bake(settings, limit)
        frames = range(settings.frame_start, math.ceil(settings.last_frame) + settings.store_every + 1)
        density, size = settings.density * (settings.emit_from == "SURFACE"), _instance_size(settings)
        stage = yield from read_stage(settings, frames, density, limit)
        if not settings.source:  # It is a first build, and its emitter is yet to be added.
            place = Matrix.Translation(_spring(settings)[:])
            stage = replace(stage, emitter=Body(matrices=np.array([place])))
        return stage, size

    def compute(
        self, mesh: Mesh, settings: ParticleSystem, inputs: _Inputs, limit: float
    ) -> Job[tuple[Mesh, _Extras]]:
        bake = yield from simulate_job(settings, inputs[0], limit)
        result = bake.at(settings.frozen_frame) if settings.freeze else bake
        return point_mesh(**vars(result if settings.freeze else bake.particles)), (result, inputs[1])

    def add(self, request: Request, result: Result) -> bpy.types.Object:
        if not request.settings.source:
            emitter = add_object(f"{request.name} Emitter", None)
            emitter.empty_display_type, emitter.location = "SINGLE_ARROW", _spring(request.settings)
            request = replace(request, settings=replace(request.settings, source=emitter.name))
        return super().add(request, result)

    def hides(self, obj: bpy.types.Object, settings: ParticleSystem) -> Iterable[bpy.types.Object]:
        return filter(None, [lookup(settings.source * (settings.emit_from == "VOLUME"))])

    def attach(self, obj: bpy.types.Object, settings: ParticleSystem, extras: _Extras | None) -> None:
        colour, on_instances = settings.middle_colour, settings.display == "INSTANCES"
        if settings.display == "VOLUME":
            fog = colour, 4.0, settings.size, settings.brightness
            name, look, variant = "Fog", materials.fog(*fog), repr(fog)
        elif settings.preset == "FIRE":
            name, look, variant = "Flame", materials.flame(on_instances), repr(on_instances)
        else:
            roughness = 0.1 if settings.preset in ("FOUNTAIN", "WATERFALL") else 0.7
            name, variant = settings.preset.title(), repr(on_instances)
            look = materials.solid(roughness, on_instances)
        materials.give_default(obj, name, look, colour, variant)
        attach_player(obj, lookup(settings.instance))

    def write(self, obj: bpy.types.Object, settings: ParticleSystem, extras: _Extras) -> None:
        _keep_with(obj, emitter_of(settings))
        write_player(obj, extras[0], settings, extras[1])

    def blocks(self, obj: bpy.types.Object) -> Iterable[bpy.types.ID | None]:
        return own_tree(obj, MARK), getattr(samples_of(obj), "data", None)

    def describe(self, obj: Any) -> str:
        count = len(samples.data.vertices) if (samples := samples_of(obj)) else 0
        held = f"in {count * SAMPLE_BYTES / 1e6:,.1f} MB" if count else "frozen"
        most = max_bytes(self.settings_of(obj)) / 1e6
        return f"{len(obj.data.vertices):,} particles, {held}. These settings take up to {most:,.1f} MB"


def _instance_size(settings: ParticleSystem) -> float:
    shape = find_object(settings.instance) if settings.instance else None
    if kind_of(shape) == "PARTICLES":
        raise SettingError("Instance is a particle system: choose another object")
    return max(float(np.ptp(shape.bound_box, axis=0).max()), 1e-9) if shape else 0.0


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


def _spring(settings: ParticleSystem) -> Vector:
    """Where a new emitter goes: at the cursor, or above it if a waterfall's would be in the land."""
    place = bpy.context.scene.cursor.location.copy()
    land: Any = lookup(settings.collider)
    if settings.preset != "WATERFALL" or not land:
        return place
    if not land.visible_get():
        raise InputError(f"'{land.name}' is hidden: show it, then add the waterfall")
    inverse, up = land.matrix_world.inverted_safe(), Vector((0, 0, 1))
    above = place + up * ((place - land.matrix_world.translation).length + 2 * land.dimensions.length)
    is_hit, ground, _, _ = land.ray_cast(inverse @ above, inverse.to_3x3() @ -up)
    place.z = max(place.z, (land.matrix_world @ ground).z + 2 * settings.scatter) if is_hit else place.z
    return place
