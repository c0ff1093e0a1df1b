"""Grass, fur, hair and streamlines, and turning them or frozen particles into meshes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import rows
from ....core.errors import about
from ....core.jobs import Job, portion
from ....core.mesh import Mesh
from ....core.particles import Stage, strand_preset
from ....core.particles.binding import ACROSS, HairData, Skin, as_grass, hair_on
from ....core.particles.blades import blades, cards
from ....core.particles.breeze import breeze_at
from ....core.particles.presets import meadow_preset
from ....core.particles.strands import check_strands, strands_job
from ....core.particles.substrate import Substrate
from ....core.settings import Settings
from ....core.settings.particles import ParticleObjects, StrandSettings, StrandSystem
from ....core.terrain.cover import COLOUR
from ....core.vectors import unit
from ...blender import materials
from ...blender.attributes import get, read_attribute
from ...blender.land import climate_shown
from ...blender.links import is_frozen, point
from ...blender.mesh_read import read_mesh
from ...blender.mesh_write import write_mesh
from ...blender.nodes import MATERIAL, OBJECT, attach_modifier, detach_modifier, hold, own_tree
from ...blender.objects import add_object, find_object, mesh_of
from ...blender.painted import painted
from ...blender.placement import nearest_axes, scale_matrix
from ...blender.properties import rounded
from ...blender.selection import select_only
from ...recipes.environment import environment_of
from ...recipes.generator import Generator, kept_by_a_new_preset
from ...recipes.plan import Subject
from ...recipes.storage import source_of, subject_of
from ...recipes.tool import Objects, Outcome, Tool
from . import grass_nodes
from .hair import MARK, read_skin, read_strands, write_follower, write_hair
from .read_scene import SURFACES, colliders_of, emitter_of, fields_of, read_stage, signature, span_of, watched
from .substrate import camera_of, read_substrate, substrate_signature, substrate_sources

_FLAT = 0.35
"""A mesh that is lower than this share of its width is ground, and not a thing."""
_OPEN = 0.3
"""So is one whose mean normal points upwards by this much. That of a closed shape is zero."""
_COLOURS = "first_colour", "middle_colour", "last_colour"


@dataclass(frozen=True, eq=False)
class _Inputs:
    stage: Stage
    skin: Skin | None = None
    substrate: Substrate | None = None
    weather: Stage = field(default_factory=Stage)
    """The force fields alone, over all of the scene's frames."""


class GrowStrands(Generator[StrandSystem, _Inputs, HairData]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Strands stand for themselves, so a second call changes them."""
        meant = dict.fromkeys(map(subject_of, selected))
        return [
            obj for obj in meant if self.settings_of(obj) or (obj.type == "MESH" and mesh_of(obj).polygons)
        ]

    def settings_for(self, objects: Objects, given: Mapping[str, Any]) -> StrandSystem:
        """Strands take their surface's colours, unless it has none or the call gives others."""
        surface: Any = find_object(given["source"]) if given.get("source") else objects[0]
        surface = source_of(surface) if self.settings_of(surface) else surface
        preset = given.get("preset", "GRASS")
        usual = strand_preset(preset, span_of(surface))
        if surface and surface.type == "MESH":
            if preset == "GRASS":
                usual = _grass_for(surface) or usual
            elif preset == "FUR":
                has_colours = (
                    any(slot.material for slot in surface.material_slots) or surface.data.color_attributes
                )
                usual = replace(usual, match_surface=bool(has_colours))
        if any(name in given for name in _COLOURS):
            usual = replace(usual, match_surface=False)
        return rounded(StrandSystem(**{**vars(usual), **given}))

    def with_preset(self, stored: Any) -> StrandSystem:
        also = ["seed", "density", "density_range"] if stored.density else ["seed"]
        also.append("length_group")
        return self.settings_for([stored.id_data], kept_by_a_new_preset(self.settings, stored, also))

    def signature(self, subject: Subject, settings: StrandSystem) -> object:
        """Strands are their surface's child, so moving or animating that does not make them stale."""
        surface: Any = emitter_of(settings)
        substrate = settings.preset != "STREAMLINES" and substrate_signature(settings)
        if _meets_the_scene(settings) or surface.type != "MESH":
            return signature(settings, settings.density), substrate, _winds(settings) and len(_frames())
        stack = [
            (m.type, m.show_viewport, getattr(m, "levels", 0), getattr(m, "render_levels", 0))
            for m in surface.modifiers
        ]
        evaluated = surface.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        size = len(evaluated.vertices) if stack and not surface.data.is_editmode else 0
        placed = (
            () if surface.animation_data or surface.parent else (scale_matrix(surface), nearest_axes(surface))
        )
        shape = read_mesh(surface.data, layers=False)
        return shape, stack, size, placed, painted(surface, settings.density), substrate

    def dependencies(self, obj: bpy.types.Object, settings: StrandSystem) -> Iterable[bpy.types.ID | None]:
        surface = emitter_of(settings)
        own = watched(settings) if _meets_the_scene(settings) else [surface, surface.data]
        # Grass waits for a wind or a camera to be added.
        return [*own, *substrate_sources(settings), bpy.context.scene if settings.is_grass else None]

    def read(self, subject: Subject, settings: StrandSystem, limit: float) -> Job[_Inputs]:
        """They grow on the pose at the scene's first frame."""
        check_strands(settings, limit)
        frames = _frames()
        if settings.preset == "STREAMLINES":
            return _Inputs((yield from read_stage(settings, frames[:1], "", limit)))
        stage = yield from read_stage(settings, frames[:1], settings.density, limit, with_fields=False)
        skin = read_skin(settings.source, frames[0]) if emitter_of(settings).type in SURFACES else None
        inputs = _Inputs(stage, skin, (yield from read_substrate(settings, frames[0], limit)))
        if not _winds(settings):
            return inputs
        fields = ParticleObjects(force_fields=settings.force_fields)
        return replace(inputs, weather=(yield from read_stage(fields, frames, "", limit)))

    def compute(
        self, mesh: Mesh, settings: StrandSystem, inputs: _Inputs, limit: float
    ) -> Job[tuple[Mesh, HairData]]:
        strands = yield from portion(strands_job(settings, inputs.stage, limit, inputs.substrate), 0, 0.9)
        yield 0.95
        hair = hair_on(inputs.skin, strands, to_scene := inputs.stage.emitter.matrices[0])
        if settings.is_grass:
            breeze = breeze_at(rows(strands.positions, strands.offsets[:-1]), inputs.weather, settings.sway)
            hair = as_grass(hair, settings.length, breeze, to_scene)
        return mesh, hair

    def attach(self, obj: Any, settings: StrandSystem, extras: HairData | None) -> None:
        surface, is_rooted = emitter_of(settings), settings.preset != "STREAMLINES"
        if obj.parent != surface:
            point(obj, "parent", surface)
            obj.matrix_parent_inverse = obj.matrix_basis = Matrix()
        point(obj.data, "surface", surface if surface.type == "MESH" and is_rooted else None)
        if settings.is_grass:
            materials.give_default(obj, "Grass", materials.leaf, settings.middle_colour, "blades")
            tree = attach_modifier(obj, grass_nodes.MARK, "Facetry Blades", is_first=False)
            hold(tree, MATERIAL, obj.material_slots[0].material)
        else:
            look = materials.solid(0.45, specular=0.25)
            materials.give_default(obj, settings.preset.title(), look, settings.middle_colour)
            detach_modifier(obj, grass_nodes.MARK)
        # The surface may be rigged later.
        if not is_frozen() or own_tree(obj, MARK) or (extras and extras.is_bound):
            hold(attach_modifier(obj, MARK, "Facetry Follow Surface"), OBJECT, surface)

    def write(self, obj: Any, settings: StrandSystem, extras: HairData) -> None:
        write_hair(obj.data, extras)
        if tree := own_tree(obj, MARK):
            write_follower(tree, extras)
        if tree := own_tree(obj, grass_nodes.MARK):
            grass_nodes.write_blades(tree, extras, _frames())

    def blocks(self, obj: bpy.types.Object) -> Iterable[bpy.types.ID | None]:
        return [own_tree(obj, MARK), own_tree(obj, grass_nodes.MARK)]

    def describe(self, obj: Any) -> str:
        return f"{len(obj.data.curves):,} strands"


def _grass_for(surface: Any) -> StrandSettings | None:
    """For a terrain or any other ground. None for a thing, whose grass is in scale with it."""
    layers, metre = surface.data.attributes, 1 / bpy.context.scene.unit_settings.scale_length
    x, y, z = np.ptp(np.array(surface.bound_box) @ np.array(surface.matrix_world)[:3, :3].T, axis=0).tolist()
    if not (is_terrain := "slope" in layers) and z >= _FLAT * max(x, y) and not _faces_up(surface):
        return None
    grass = meadow_preset(span_of(surface), x * y, is_terrain, metre)
    aim = "NORMAL" if is_terrain and environment_of(surface).globe else "UP"
    return replace(grass, aim=aim, match_surface=bool(climate_shown(surface.data)) and COLOUR in layers)


def _faces_up(surface: Any) -> bool:
    """Whether it is a sheet that is open below, as land of any steepness is."""
    faces, up = surface.data.polygons, unit(np.array(surface.matrix_world)[2, :3])
    areas = get(faces, "area", np.float32)
    return bool(areas @ get(faces, "normal", np.float32, (3,)) @ up > _OPEN * areas.sum())


def _frames() -> range:
    return range(bpy.context.scene.frame_start, bpy.context.scene.frame_end + 1)


def _winds(settings: StrandSystem) -> bool:
    """Whether there is a wind to sway them."""
    sways = settings.is_grass and settings.sway > 0
    return sways and any(obj.field.type == "WIND" for obj in fields_of(settings))


def _meets_the_scene(settings: StrandSystem) -> bool:
    """Whether the strands depend on more than their surface."""
    return settings.preset == "STREAMLINES" or bool(
        colliders_of(settings) or camera_of(settings) or _winds(settings)
    )


class ConvertToMesh(Tool[Settings]):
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
                    meshes.append(_blades_of(obj, limit))
                else:
                    places, sizes, colours = (read_attribute(mesh_of(obj), name).values for name in _FROZEN)
                    meshes.append(cards(places, sizes, colours, limit))
        yield 1.0
        for obj, mesh in zip(objects, meshes, strict=True):
            name = f"{obj.name} Mesh"
            copy = add_object(name, bpy.data.meshes.new(name), obj)
            write_mesh(copy.data, mesh)
            copy.data.shade_smooth()
            copy.data.materials.append(materials.vertex_coloured("colour"))
            copy.matrix_world = obj.matrix_world
            obj.hide_render = True
            select_only(copy)
            obj.hide_set(True)
        return Outcome(f"{sum(mesh.count('FACE') for mesh in meshes):,} faces")


def _blades_of(obj: Any, limit: float) -> Mesh:
    """As the strands are now, in any wind."""
    with grass_nodes.as_curves(obj):
        data = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        across = (
            read_attribute(data, ACROSS).values + np.array([1e-3, 0, 0], np.float32)
            if ACROSS in data.attributes
            else None
        )
        return blades(read_strands(data), limit, across)


_FROZEN = "position", "size", "colour"


def _is_frozen(obj: bpy.types.Object) -> bool:
    return not mesh_of(obj).polygons and all(name in mesh_of(obj).attributes for name in _FROZEN)
