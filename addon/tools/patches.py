"""Patch surfaces, and the tools that make cages for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import tau
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.errors import InputError, ShapeError, about
from ...core.formats import read_patches, write_patches
from ...core.jobs import Job
from ...core.mesh import Mesh
from ...core.settings import Settings, setting
from ...core.space import Placement
from ...core.surfaces import SurfaceSettings, cage_from_nets, nets_of, preset_cage, revolve
from ...core.surfaces.patches.cages import PRESETS
from ...core.surfaces.patches.layout import PATCH, PLACE
from ...core.surfaces.patches.recognition import read_layout
from ...core.surfaces.patches.tessellation import MOST_PATCH_SEGMENTS, surface_job
from ...core.vectors import extent, transformed
from .. import scene
from ..attributes import write_attribute
from ..curves import read_segments
from ..generator import SourcedGenerator
from ..reader import read_mesh
from ..recipe import mesh_of, source_of
from ..tool import Objects, Outcome, Tool, output_path
from ..writer import write_mesh


@dataclass(frozen=True, kw_only=True)
class CageSurface(SurfaceSettings):
    source: str = setting(
        "", "The cage, if not the selected mesh", label="Cage", refers_to="MESH", advanced=True
    )


class PatchSurface(SourcedGenerator[CageSurface]):
    name = "patch_surface"
    aliases = ("patches",)
    label = "Make Patch Surface"
    description = (
        "Use a quad mesh as the control cage of a smooth surface that follows it (Bezier or B-spline patches)"
    )
    icon = "SURFACE_NSURFACE"
    settings = CageSurface
    suffix = "Surface"

    def estimate(self, objects: Objects, settings: CageSurface) -> int | None:
        cells = sum(len(mesh_of(source_of(obj) or obj).polygons) for obj in objects)
        return (
            cells // 9 * settings.segments**2
            if (settings.detail, settings.basis) == ("UNIFORM", "BEZIER")
            else None
        )

    def read(self, obj: bpy.types.Object | None, settings: CageSurface) -> tuple[Mesh, Placement, list[str]]:
        placement = scene.placement_for(self.source(settings), settings)
        return self.read_source(obj, settings), placement, self.material_names(settings)

    def sources(self, obj: bpy.types.Object, settings: CageSurface) -> Sequence[bpy.types.ID]:
        return *super().sources(obj, settings), *scene.camera_sources(settings)

    def compute(self, mesh: Mesh, settings: CageSurface, surroundings: Any, limit: float) -> Job[Mesh]:
        return surface_job(surroundings[0], settings, surroundings[1], limit)

    def add(self, settings: CageSurface, result: Mesh) -> None:
        if settings.basis == "BEZIER":
            _store_layout(mesh_of(self.source(settings)))
        super().add(settings, result)


def _store_layout(data: bpy.types.Mesh) -> None:
    try:
        cage = read_layout(read_mesh(data))[0]
    except ShapeError:  # It is a cage only once its modifiers have been applied.
        return
    for name in PATCH, PLACE:
        write_attribute(data, name, cage.attributes[name])


SURFACE = PatchSurface()


@dataclass(frozen=True, kw_only=True)
class NewCage(Settings):
    segments: int = setting(
        8, "Segments along each side of a patch", low=1, high=MOST_PATCH_SEGMENTS, slider_high=32
    )


def _add_cage(name: str, cage: Mesh, settings: NewCage, matrix: Matrix, limit: float) -> Job[Outcome]:
    surface = CageSurface(segments=settings.segments)
    result = yield from SURFACE.first_result(surface, (cage, Placement()), limit)
    yield 1.0
    obj = bpy.data.objects.new(f"{name} Cage", bpy.data.meshes.new(f"{name} Cage"))
    obj.matrix_world = matrix
    write_mesh(mesh_of(obj), cage)
    bpy.context.collection.objects.link(obj)
    SURFACE.add_result(name, replace(surface, source=obj.name), result, obj)
    return Outcome(f"{cage.attributes[PATCH].values.max() + 1:,} patches, {result.count('FACE'):,} faces")


@dataclass(frozen=True, kw_only=True)
class PresetCage(NewCage):
    preset: str = setting("VASE", "The shape to start from", choices=PRESETS)
    size: float = setting(2.0, "How far it is across", low=1e-6, high=1e6, slider_high=100.0, unit="DISTANCE")


class AddPatch(Tool[PresetCage]):
    name = "add_patch"
    label = "Add Patch"
    description = (
        "Add a smooth surface at the cursor, with the cage of control points that shapes it (Bezier patches)"
    )
    icon = "SURFACE_NSPHERE"
    settings = PresetCage
    needs_objects = False

    def run(self, objects: Objects, settings: PresetCage, limit: float) -> Job[Outcome]:
        at_cursor = Matrix.Translation(bpy.context.scene.cursor.location[:])
        return _add_cage(
            settings.preset.title(), preset_cage(settings.preset, settings.size), settings, at_cursor, limit
        )


@dataclass(frozen=True, kw_only=True)
class Revolution(NewCage):
    axis: str = setting(
        "AUTO",
        "The curve's own axis to turn it about",
        choices={
            "AUTO": "The one that the curve lies beside",
            "X": "Its X axis",
            "Y": "Its Y axis",
            "Z": "Its Z axis",
        },
    )
    angle: float = setting(tau, "How far to turn it", low=0.01, high=tau, unit="ANGLE")
    sections: int = setting(4, "Patches round the axis", low=3, high=256, slider_high=16)


class Revolve(Tool[Revolution]):
    name = "revolve_curve"
    label = "Revolve Curve"
    description = "Turn a curve about an axis, into a smooth surface with a cage"
    icon = "MOD_SCREW"
    settings = Revolution

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return [obj for obj in (active, *selected) if obj in selected and obj.type == "CURVE"][:1]

    def poll(self, objects: Objects) -> str:
        return "" if objects else "Select a curve"

    def run(self, objects: Objects, settings: Revolution, limit: float) -> Job[Outcome]:
        (curve,) = objects
        with about(curve.name):
            if not (segments := read_segments(curve.data)):
                raise InputError("The curve has no segments: give it two or more points")
            axis = "XYZ".index(settings.axis) if settings.axis != "AUTO" else _axis_beside(segments)
            cage = revolve(segments, axis, settings.angle, settings.sections)
        return _add_cage(f"{curve.name} Revolved", cage, settings, curve.matrix_world.copy(), limit)


def _axis_beside(segments: Sequence[Floats]) -> int:
    """An axis in the curve's plane, along which it extends and which it does not cross. Z wins a tie."""
    points, knots = np.concatenate(segments), np.concatenate([segment[[0, -1]] for segment in segments])
    slack = 1e-4 * extent(points)
    spread, crosses = (
        np.ptp(points, axis=0) > slack,
        (knots.min(axis=0) < -slack) & (knots.max(axis=0) > slack),
    )
    return max((2, 1, 0), key=lambda axis: (spread[axis], not np.delete(crosses, axis).any()))


@dataclass(frozen=True, kw_only=True)
class PatchImport(NewCage):
    filepath: str = setting("", "A .bpt, .bez or Newell file", label="File", refers_to="FILE")


class ImportPatches(Tool[PatchImport]):
    name = "import_patches"
    label = "Import Bezier Patches"
    description = "Load .bpt, .bez or Newell's format as an editable cage and its surface"
    icon = "IMPORT"
    settings = PatchImport
    needs_objects = False
    extensions = (".bpt", ".bez", ".newell")

    def run(self, objects: Objects, settings: PatchImport, limit: float) -> Job[Outcome]:
        path = Path(bpy.path.abspath(settings.filepath))
        return _add_cage(path.stem.title(), cage_from_nets(read_patches(path)), settings, Matrix(), limit)


@dataclass(frozen=True, kw_only=True)
class PatchExport(Settings):
    filepath: str = setting("", "The .bpt file to write", label="File", refers_to="FILE")


class ExportPatches(Tool[PatchExport]):
    name = "export_patches"
    label = "Export Bezier Patches"
    description = "Write the selected patch surfaces or cages as .bpt, where they stand in the scene"
    icon = "EXPORT"
    settings = PatchExport
    extensions = (".bpt",)
    changes_data = False

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return SURFACE.targets(selected, active)

    def poll(self, objects: Objects) -> str:
        return "" if objects else "Select a patch surface or its cage"

    def run(self, objects: Objects, settings: PatchExport, limit: float) -> Job[Outcome]:
        nets: list[Floats] = []
        for obj in objects:
            own: Any = SURFACE.settings_of(obj) or CageSurface(source=obj.name)
            with about(obj.name):
                found = nets_of(SURFACE.read_source(None, own), own.basis, own.ends)
            nets += [transformed(net, scene.world_matrix(obj)) for net in found]
        yield 1.0
        path = output_path(settings.filepath)
        write_patches(path if path.suffix else path.with_suffix(".bpt"), nets)
        return Outcome(f"Wrote {len(nets):,} patches")


ADD_PATCH, REVOLVE, IMPORT_PATCHES, EXPORT_PATCHES = AddPatch(), Revolve(), ImportPatches(), ExportPatches()
