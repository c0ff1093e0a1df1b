"""Grass, fur, hair and streamlines, and turning them or frozen particles into meshes."""

from collections.abc import Iterable, Mapping
from typing import Any

import bpy
from mathutils import Matrix

from ....core.errors import about
from ....core.jobs import Job, portion
from ....core.mesh import Mesh
from ....core.particles import Stage, strand_preset
from ....core.particles.binding import HairData, Skin, hair_on
from ....core.particles.blades import blades, cards
from ....core.particles.strands import check_strands, strands_job
from ....core.settings import Settings
from ....core.settings.particles import StrandSystem
from ...blender import materials
from ...blender.attributes import read_attribute
from ...blender.links import is_frozen, point
from ...blender.mesh_read import read_mesh
from ...blender.mesh_write import write_mesh
from ...blender.nodes import OBJECT, attach_modifier, hold, own_tree
from ...blender.objects import add_object, find_object, mesh_of
from ...blender.painted import painted
from ...blender.placement import nearest_axes, scale_matrix
from ...blender.properties import rounded
from ...blender.selection import select_only
from ...recipes.generator import Generator, kept_by_a_new_preset
from ...recipes.plan import Subject
from ...recipes.storage import source_of, subject_of
from ...recipes.tool import Objects, Outcome, Tool
from .hair import MARK, read_skin, read_strands, write_follower, write_hair
from .read_scene import SURFACES, colliders_of, emitter_of, read_stage, signature, span_of, watched

_GENTLE = 0.42, 0.3
"""The values of a terrain's slope between which its material turns from rock to grass."""
_LAND_SCALE = 0.06


class GrowStrands(Generator[StrandSystem, tuple[Stage, Skin | None], HairData]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Strands stand for themselves, so a second call changes them."""
        meant = dict.fromkeys(map(subject_of, selected))
        return [
            obj for obj in meant if self.settings_of(obj) or (obj.type == "MESH" and mesh_of(obj).polygons)
        ]

    def settings_for(self, objects: Objects, given: Mapping[str, Any]) -> StrandSystem:
        """On a terrain, grass is short, thick and kept to the gentle slopes."""
        surface: Any = find_object(given["source"]) if given.get("source") else objects[0]
        surface = source_of(surface) if self.settings_of(surface) else surface
        preset, across, chosen = given.get("preset", "GRASS"), span_of(surface), dict[str, Any]()
        if preset == "GRASS" and surface and "slope" in getattr(surface.data, "attributes", ()):
            across, chosen = across * _LAND_SCALE, {"count": 300_000, "width": across / 2000}
            chosen |= {} if "density" in given else {"density": "slope", "density_range": _GENTLE}
        return rounded(StrandSystem(**{**vars(strand_preset(preset, across)), **chosen, **given}))

    def with_preset(self, stored: Any) -> StrandSystem:
        also = ["seed", "density", "density_range"] if stored.density else ["seed"]
        return self.settings_for([stored.id_data], kept_by_a_new_preset(self.settings, stored, also))

    def signature(self, subject: Subject, settings: StrandSystem) -> object:
        """Strands are their surface's child, so moving or animating that does not make them stale."""
        surface: Any = emitter_of(settings)
        if _meets_the_scene(settings) or surface.type != "MESH":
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

    def dependencies(self, obj: bpy.types.Object, settings: StrandSystem) -> Iterable[bpy.types.ID | None]:
        surface = emitter_of(settings)
        return watched(settings) if _meets_the_scene(settings) else (surface, surface.data)

    def read(self, subject: Subject, settings: StrandSystem, limit: float) -> Job[tuple[Stage, Skin | None]]:
        """They grow on the pose at the scene's first frame."""
        check_strands(settings, limit)
        frame, flows = bpy.context.scene.frame_start, settings.preset == "STREAMLINES"
        density = "" if flows else settings.density
        stage = yield from read_stage(settings, range(frame, frame + 1), density, limit, flows)
        has_skin = not flows and emitter_of(settings).type in SURFACES
        return stage, read_skin(settings.source, frame) if has_skin else None

    def compute(
        self, mesh: Mesh, settings: StrandSystem, inputs: tuple[Stage, Skin | None], limit: float
    ) -> Job[tuple[Mesh, HairData]]:
        stage, skin = inputs
        strands = yield from portion(strands_job(settings, stage, limit), 0, 0.9)
        yield 0.95
        return mesh, hair_on(skin, strands, stage.emitter.matrices[0])

    def attach(self, obj: Any, settings: StrandSystem, extras: HairData | None) -> None:
        surface, is_rooted = emitter_of(settings), settings.preset != "STREAMLINES"
        if obj.parent != surface:
            point(obj, "parent", surface)
            obj.matrix_parent_inverse = obj.matrix_basis = Matrix()
        point(obj.data, "surface", surface if surface.type == "MESH" and is_rooted else None)
        materials.give_default(
            obj, settings.preset.title(), materials.solid(0.45, specular=0.25), settings.middle_colour
        )
        # The surface may be rigged later.
        if not is_frozen() or own_tree(obj, MARK) or (extras and extras.is_bound):
            hold(attach_modifier(obj, MARK, "Facetry Follow Surface"), OBJECT, surface)

    def write(self, obj: Any, settings: StrandSystem, extras: HairData) -> None:
        write_hair(obj.data, extras)
        if tree := own_tree(obj, MARK):
            write_follower(tree, extras)

    def blocks(self, obj: bpy.types.Object) -> Iterable[bpy.types.ID | None]:
        return [own_tree(obj, MARK)]

    def describe(self, obj: Any) -> str:
        return f"{len(obj.data.curves):,} strands"


def _meets_the_scene(settings: StrandSystem) -> bool:
    """Whether the strands depend on more than their surface."""
    return settings.preset == "STREAMLINES" or bool(colliders_of(settings))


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
                    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
                    meshes.append(blades(read_strands(evaluated.data), limit))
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


_FROZEN = "position", "size", "colour"


def _is_frozen(obj: bpy.types.Object) -> bool:
    return not mesh_of(obj).polygons and all(name in mesh_of(obj).attributes for name in _FROZEN)
