"""Patch surfaces, and the tools that make cages for them."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix

from ....core.arrays import Floats
from ....core.errors import InputError, ShapeError, about
from ....core.formats import read_patches, write_patches
from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.settings.surfaces import CageSurface, NewCage, PatchExport, PatchImport, PresetCage, Revolution
from ....core.space import Placement
from ....core.surfaces import cage_from_nets, nets_of, preset_cage, revolve
from ....core.surfaces.patches.cages import axis_beside
from ....core.surfaces.patches.layout import PATCH, PLACE
from ....core.surfaces.patches.recognition import read_layout
from ....core.surfaces.patches.tessellation import surface_job
from ....core.vectors import transformed
from ... import catalogue
from ...blender.attributes import write_attribute
from ...blender.curves import read_segments
from ...blender.mesh_read import read_mesh
from ...blender.mesh_write import write_mesh
from ...blender.objects import add_object, mesh_of
from ...blender.placement import camera_sources, placement_for, world_matrix
from ...blender.selection import showing_the_spot
from ...recipes.build import undo_step
from ...recipes.control_mesh import ControlledGenerator, find_source, read_source
from ...recipes.generator import Request
from ...recipes.plan import Plan, Result, Subject
from ...recipes.storage import StoredStep, settings_of, source_of
from ...recipes.tool import Objects, Outcome, Tool, check_suffix, output_path, tool_for

_Inputs = tuple[tuple[Mesh, list[str]], Placement]


class PatchSurface(ControlledGenerator[CageSurface, _Inputs]):
    suffix = "Surface"

    def estimate(self, objects: Objects, settings: CageSurface) -> int | None:
        cells = sum(len(mesh_of(source_of(obj) or obj).polygons) for obj in objects)
        return (
            cells // 9 * settings.segments**2
            if (settings.detail, settings.basis) == ("UNIFORM", "BEZIER")
            else None
        )

    def dependencies(self, obj: bpy.types.Object, settings: CageSurface) -> Iterable[bpy.types.ID | None]:
        return *super().dependencies(obj, settings), *camera_sources(settings)

    def read(self, subject: Subject, settings: CageSurface, limit: float) -> _Inputs:
        return read_source(subject.obj, settings), placement_for(find_source(settings), settings)

    def compute(self, mesh: Mesh, settings: CageSurface, inputs: _Inputs, limit: float) -> Job[Mesh]:
        (cage, _), placement = inputs
        return surface_job(cage, settings, placement, limit)

    def run(self, objects: Objects, settings: CageSurface, limit: float) -> Job[Outcome]:
        with showing_the_spot([obj for obj in objects if not self.settings_of(obj)]):
            return (yield from super().run(objects, settings, limit))

    def add(self, request: Request, result: Result) -> bpy.types.Object:
        if request.settings.basis == "BEZIER":
            _store_layout(mesh_of(find_source(request.settings)))
        return super().add(request, result)


def _store_layout(data: bpy.types.Mesh) -> None:
    try:
        cage = read_layout(read_mesh(data))[0]
    except ShapeError:  # It is a cage only once its modifiers have been applied.
        return
    for name in PATCH, PLACE:
        write_attribute(data, name, cage.attributes[name])


def _add_cage(name: str, cage: Mesh, settings: NewCage, matrix: Matrix, limit: float) -> Job[Outcome]:
    tool, surface = tool_for(catalogue.SURFACE), CageSurface(segments=settings.segments)
    result = yield from Plan(name, [StoredStep(tool, surface)], {0: ((cage, []), Placement())}).compute(limit)
    yield 1.0
    with undo_step():
        obj = add_object(f"{name} Cage", bpy.data.meshes.new(f"{name} Cage"))
        obj.matrix_world = matrix
        write_mesh(obj.data, cage)
        ControlledGenerator.add(tool, Request(name, replace(surface, source=obj.name)), result)
    return Outcome(
        f"{cage.attributes[PATCH].values.max() + 1:,} patches, {result.mesh.count('FACE'):,} faces"
    )


class AddPatch(Tool[PresetCage]):
    def run(self, objects: Objects, settings: PresetCage, limit: float) -> Job[Outcome]:
        at_cursor = Matrix.Translation(bpy.context.scene.cursor.location[:])
        return _add_cage(
            settings.preset.title(), preset_cage(settings.preset, settings.size), settings, at_cursor, limit
        )


class Revolve(Tool[Revolution]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return [obj for obj in (active, *selected) if obj in selected and obj.type == "CURVE"][:1]

    def poll(self, objects: Objects) -> str:
        return "" if objects else "Select a curve"

    def run(self, objects: Objects, settings: Revolution, limit: float) -> Job[Outcome]:
        (curve,) = objects
        with about(curve.name):
            if not (segments := read_segments(curve.data)):
                raise InputError("The curve has no segments: give it two or more points")
            axis = "XYZ".index(settings.axis) if settings.axis != "AUTO" else axis_beside(segments)
            cage = revolve(segments, axis, settings.angle, settings.sections)
        return _add_cage(f"{curve.name} Revolved", cage, settings, curve.matrix_world.copy(), limit)


class ImportPatches(Tool[PatchImport]):
    def run(self, objects: Objects, settings: PatchImport, limit: float) -> Job[Outcome]:
        path = Path(bpy.path.abspath(settings.filepath))
        return _add_cage(path.stem.title(), cage_from_nets(read_patches(path)), settings, Matrix(), limit)


class ExportPatches(Tool[PatchExport]):
    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return tool_for(catalogue.SURFACE).targets(selected, active)

    def poll(self, objects: Objects) -> str:
        return "" if objects else "Select a patch surface or its cage"

    def run(self, objects: Objects, settings: PatchExport, limit: float) -> Job[Outcome]:
        nets: list[Floats] = []
        for obj in objects:
            own: Any = settings_of(obj, catalogue.SURFACE) or CageSurface(source=obj.name)
            with about(obj.name):
                found = nets_of(read_source(None, own)[0], own.basis, own.ends)
            nets += [transformed(net, world_matrix(obj)) for net in found]
        yield 1.0
        write_patches(check_suffix(output_path(settings.filepath, ".bpt"), self.entry.extensions), nets)
        return Outcome(f"Wrote {len(nets):,} patches")
