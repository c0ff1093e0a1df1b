"""Grass, fur, hair and streamlines, and turning them or frozen particles into meshes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....core.errors import about
from ....core.hashing import fingerprint
from ....core.jobs import Job, portion
from ....core.particles import strand_preset
from ....core.particles.blades import blades, cards
from ....core.particles.strands import check_strands, strands_job
from ....core.settings import Settings
from ....core.vectors import length, transformed
from ... import catalogue
from ...blender import materials
from ...blender.attributes import read_array, read_attribute
from ...blender.mesh_read import read_mesh
from ...blender.mesh_write import write_mesh
from ...blender.objects import find_object, nearest_axes, scale_matrix
from ...blender.properties import rounded
from ...blender.selection import select_only
from ...catalogue.particles import StrandSystem
from ...recipes.generator import for_each_source
from ...recipes.maker import Maker
from ...recipes.storage import first_source, mesh_of, subject_of
from ...recipes.tool import Objects, Outcome, Tool
from .effects import kept_by_a_new_preset
from .hair import Coat, new_curves, read_strands, rooted, set_follower
from .read_scene import colliders_of, emitter_of, painted, read_stage, signature, span_of, watched

_GENTLE = 0.42, 0.3
"""The values of a terrain's slope between which its material turns from rock to grass."""
_LAND_SCALE = 0.06


class GrowStrands(Maker[StrandSystem]):
    entry = catalogue.GROW_STRANDS

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Strands stand for themselves, so a second call changes them."""
        meant = dict.fromkeys(map(subject_of, selected))
        return [
            obj for obj in meant if self.settings_of(obj) or (obj.type == "MESH" and mesh_of(obj).polygons)
        ]

    def poll(self, objects: Objects) -> str:
        """A surface is only read, so it can come from a library."""
        own = [obj for obj in objects if self.settings_of(obj)]
        return super().poll(own) if own or not objects else ""

    def settings_for(self, objects: Objects, given: Mapping[str, Any]) -> StrandSystem:
        """On a terrain, grass is short, thick and kept to the gentle slopes."""
        surface: Any = find_object(given["source"]) if given.get("source") else objects[0]
        surface = first_source(surface) if self.settings_of(surface) else surface
        preset, across, chosen = given.get("preset", "GRASS"), span_of(surface), dict[str, Any]()
        if preset == "GRASS" and surface and "slope" in getattr(surface.data, "attributes", ()):
            across, chosen = across * _LAND_SCALE, {"count": 300_000, "width": across / 2000}
            chosen |= {} if "density" in given else {"density": "slope", "density_range": _GENTLE}
        return rounded(StrandSystem(**{**vars(strand_preset(preset, across)), **chosen, **given}))

    def with_preset(self, stored: Any) -> StrandSystem:
        kept = kept_by_a_new_preset(
            self.settings, stored, ["seed", *["density", "density_range"] * bool(stored.density)]
        )
        return self.settings_for([stored.id_data], kept)

    def read(self, obj: bpy.types.Object | None, settings: StrandSystem) -> Any:
        """A coat is its surface's child, so moving or animating that does not make it stale."""
        surface: Any = emitter_of(settings)
        if settings.preset == "STREAMLINES" or colliders_of(settings) or surface.type != "MESH":
            return signature(settings, settings.density)
        stack = [
            (m.type, m.show_viewport, getattr(m, "levels", 0), getattr(m, "render_levels", 0))
            for m in surface.modifiers
        ]
        evaluated = surface.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        size = len(evaluated.vertices) if stack and not surface.data.is_editmode else 0
        placed = (
            () if surface.animation_data or surface.parent else (scale_matrix(surface), nearest_axes(surface))
        )
        return read_mesh(surface.data, layers=False), stack, size, placed, painted(surface, settings.density)

    def sources(self, obj: bpy.types.Object, settings: StrandSystem) -> Sequence[bpy.types.ID]:
        surface = emitter_of(settings)
        return (
            watched(settings)
            if settings.preset == "STREAMLINES" or colliders_of(settings)
            else (surface, surface.data or surface)
        )

    def compute(self, mesh: Any, settings: StrandSystem, surroundings: Any, limit: float) -> Job[Coat]:
        """They grow on the pose at the scene's first frame."""
        check_strands(settings, limit)
        frame, flows = bpy.context.scene.frame_start, settings.preset == "STREAMLINES"
        stage = yield from read_stage(
            settings, range(frame, frame + 1), settings.density * (not flows), limit, flows
        )
        strands = yield from portion(strands_job(settings, stage, limit), 0, 0.9)
        matrix = stage.emitter.matrices[0]
        points = transformed(strands.positions, np.linalg.pinv(matrix).astype(np.float32))
        strands = replace(
            strands, positions=points, radii=strands.radii / float(length(matrix[:3, :3].T).mean())
        )
        yield 0.95
        if strands.roots is None:
            return Coat(strands, {})
        return rooted(settings.source, frame, strands, strands.roots)

    def run(self, objects: Objects, settings: StrandSystem, limit: float) -> Job[Outcome]:
        def first(obj: bpy.types.Object, chosen: StrandSystem) -> Job[Coat]:
            with about(chosen.source):
                return (yield from self.compute(None, chosen, None, limit))

        outcome, made = yield from for_each_source(self, objects, settings, first, limit)
        for chosen, coat in made:
            self.add(f"{chosen.source} {chosen.preset.title()}", chosen, coat, emitter_of(chosen))
        return replace(outcome, summary=f"{settings.count * len(objects):,} strands")

    def new_data(self, name: str, result: Coat) -> Any:
        return new_curves(name, result)

    def contents(self, data: Any) -> str:
        return fingerprint(read_array(data, "position", "FLOAT_VECTOR"))

    def describe(self, obj: Any) -> str:
        return f"{len(obj.data.curves):,} strands"

    def equip(self, obj: Any, settings: StrandSystem, result: Coat) -> None:
        surface = emitter_of(settings)
        if obj.parent != surface:
            obj.parent, obj.matrix_parent_inverse, obj.matrix_basis = surface, Matrix(), Matrix()
        obj.data.surface = surface if surface.type == "MESH" and result.strands.roots else None
        set_follower(obj, surface if "anchor_0" in result.layers else None, result.bound_count)
        look = materials.solid(0.45, gloss=0.25)
        materials.give_default(
            obj, materials.default_material(settings.preset.title(), look, settings.middle_colour)
        )

    def strip(self, obj: bpy.types.Object) -> None:
        set_follower(obj, None)


class ConvertToMesh(Tool[Settings]):
    entry = catalogue.CONVERT_TO_MESH

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return [obj for obj in selected if obj.type == "CURVES" or (obj.type == "MESH" and _is_frozen(obj))]

    def poll(self, objects: Objects) -> str:
        return "" if objects else "Select strands, or particles with Freeze on"

    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        meshes = []
        for number, obj in enumerate(objects):
            yield number / len(objects)
            with about(obj.name):
                if obj.type == "CURVES":
                    meshes.append(
                        blades(
                            read_strands(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data), limit
                        )
                    )
                else:
                    places, sizes, colours = (read_attribute(mesh_of(obj), name).values for name in _FROZEN)
                    meshes.append(cards(places, sizes, colours, limit))
        yield 1.0
        for obj, mesh in zip(objects, meshes, strict=True):
            name = f"{obj.name} Mesh"
            copy: Any = bpy.data.objects.new(name, bpy.data.meshes.new(name))
            write_mesh(copy.data, mesh)
            copy.data.shade_smooth()
            copy.data.materials.append(materials.vertex_coloured("colour"))
            copy.matrix_world = obj.matrix_world
            for collection in obj.users_collection:
                collection.objects.link(copy)
            obj.hide_render = True
            select_only(copy)
            obj.hide_set(True)
        return Outcome(f"{sum(mesh.count('FACE') for mesh in meshes):,} faces")


_FROZEN = "position", "size", "colour"


def _is_frozen(obj: bpy.types.Object) -> bool:
    return not mesh_of(obj).polygons and all(name in mesh_of(obj).attributes for name in _FROZEN)


GROW_STRANDS, CONVERT_TO_MESH = GrowStrands(), ConvertToMesh()
