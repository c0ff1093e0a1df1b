"""Inspect, Repair and Dual."""

from dataclasses import replace

import bpy

from ....core.errors import InputError, about
from ....core.jobs import Job, finish, nth
from ....core.mesh import Mesh
from ....core.mesh.dual import dual_job
from ....core.mesh.health.inspection import Report, inspect_job
from ....core.mesh.health.repair import repair_job
from ....core.mesh.health.surroundings import Surroundings
from ....core.settings import Settings
from ....core.settings.findings import KINDS
from ....core.settings.mesh import FindingChoice, InspectSettings, RepairSettings
from ....core.settings.verdicts import is_printable
from ...blender.mesh_read import read_materials, read_weights
from ...blender.objects import mesh_of
from ...blender.placement import bones_of
from ...blender.selection import select_elements, select_only
from ...recipes.edit_tool import EditTool
from ...recipes.tool import Objects, Outcome, S, Tool
from . import reports
from .neighbours import SceneReader


def _inspected(
    obj: bpy.types.Object, surroundings: Surroundings, settings: InspectSettings
) -> Job[tuple[Mesh, Report]]:
    """The mesh, as `reports.signature` takes it, and its report."""
    data = mesh_of(obj)
    mesh = reports.read_inspected(data)
    judged = replace(mesh, weights=read_weights(data, tuple(group.name for group in obj.vertex_groups)))
    if len(obj.material_slots) > 1:  # An outline is known by its material.
        judged = judged.with_attributes({"material_index": read_materials(data)})
    with about(obj.name):
        return mesh, (yield from inspect_job(judged, surroundings, settings, bones_of(obj)))


def _as_before(obj: bpy.types.Object) -> InspectSettings:
    return InspectSettings(min_thickness=reports.thickness_of(obj))


def _verdicts(obj: bpy.types.Object, report: Report) -> dict[str, str]:
    is_modified = any(each.show_render and each.type != "ARMATURE" for each in obj.modifiers)
    return {use: verdict + " (before modifiers)" * is_modified for use, verdict in report.verdicts.items()}


def _record(obj: bpy.types.Object, report: Report) -> dict[str, object]:
    summary = {"verdicts": _verdicts(obj, report), "printable": is_printable(report.figures)}
    return {"name": obj.name, **summary, "defects": report.defects, **report.figures}


def _show(obj: bpy.types.Object, mesh: Mesh, report: Report) -> None:
    reports.update(_record(obj, report), {obj.session_uid: reports.signature(obj, mesh)})


class Inspect(Tool[InspectSettings]):
    def run(self, objects: Objects, settings: InspectSettings, limit: float) -> Job[Outcome]:
        scene, records, signatures, defects = SceneReader(objects), [], {}, set()
        for number, obj in enumerate(objects):
            mesh, report = yield from nth(_inspected(obj, scene.around(obj), settings), number, len(objects))
            records.append(_record(obj, report))
            signatures[obj.session_uid] = reports.signature(obj, mesh)
            defects.update(report.defects)
        yield 1.0
        reports.store(records, signatures)
        if len(objects) == 1:
            return Outcome(_verdicts(obj, report)["print"], records=records)
        solids = sum(bool(record["printable"]) for record in records)
        found = ", ".join(kind.label.lower() for name, kind in KINDS.items() if name in defects)
        summary = f"{solids:,} of {len(objects):,} fit to print" + f". Found {found}" * bool(found)
        return Outcome(summary, records=records)


class SelectFinding(Tool[FindingChoice]):
    mode_after = "EDIT"

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return super().targets([active] if active else [], active)

    def run(self, objects: Objects, settings: FindingChoice, limit: float) -> Job[Outcome]:
        """It inspects afresh, since any edit can renumber the elements."""
        obj, kind = objects[0], KINDS[settings.kind]
        if settings.kind == "thin_faces" and not reports.thickness_of(obj):
            raise InputError(f"{obj.name}: inspect it with a Min Thickness first")
        mesh, report = yield from _inspected(obj, SceneReader([obj]).around(obj), _as_before(obj))
        yield 1.0
        _show(obj, mesh, report)
        select_only(obj)
        select_elements(mesh_of(obj), mesh, kind.domain, report.places[settings.kind])
        return Outcome(f"{kind.label}: {report.figures[settings.kind]:,}")


class _Mending(EditTool[S, Surroundings]):
    nothing_done = "Found nothing to repair"

    def run(self, objects: Objects, settings: S, limit: float) -> Job[Outcome]:
        """A report that is on show is brought up to date."""
        shown = [obj for obj in objects if reports.record_of(obj)]
        self._scene = SceneReader(objects)
        try:
            outcome = yield from super().run(objects, settings, limit)
        finally:
            del self._scene
        scene = SceneReader(shown)
        for obj in shown:
            _show(obj, *finish(_inspected(obj, scene.around(obj), _as_before(obj))))
        return outcome

    def read(self, obj: bpy.types.Object) -> Surroundings:
        return self._scene.around(obj)


class Repair(_Mending[RepairSettings]):
    def compute(
        self, mesh: Mesh, settings: RepairSettings, inputs: Surroundings
    ) -> Job[tuple[Mesh, dict[str, int]]]:
        return repair_job(mesh, settings, inputs)


class Close(_Mending[Settings]):
    def compute(
        self, mesh: Mesh, settings: Settings, inputs: Surroundings
    ) -> Job[tuple[Mesh, dict[str, int]]]:
        return repair_job(mesh, RepairSettings(cap_open_ends=True, turn_rooms=True), inputs)


class Dual(EditTool[Settings, None]):
    def compute(self, mesh: Mesh, settings: Settings, inputs: None) -> Job[tuple[Mesh, dict[str, int]]]:
        result = yield from dual_job(mesh)
        return result, {"faces": result.count("FACE")}
