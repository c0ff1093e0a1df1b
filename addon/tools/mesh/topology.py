"""Inspect, Repair and Dual."""

import bpy

from ....core.errors import about
from ....core.jobs import Job, finish, nth, portion
from ....core.mesh import Mesh
from ....core.mesh.dual import dual_job
from ....core.mesh.health.inspection import Report, inspect_job
from ....core.mesh.health.repair import repair_job
from ....core.mesh.health.surroundings import Surroundings
from ....core.settings import Settings
from ....core.settings.findings import KINDS
from ....core.settings.mesh import FindingChoice, RepairSettings
from ...blender.mesh_read import read_materials, read_mesh
from ...blender.objects import mesh_of
from ...blender.selection import select_elements, select_only
from ...recipes.edit_tool import EditTool
from ...recipes.tool import Objects, Outcome, S, Tool
from . import reports
from .neighbours import SceneReader


def _inspected(obj: bpy.types.Object, surroundings: Surroundings) -> Job[tuple[Mesh, Report]]:
    data = mesh_of(obj)
    mesh = read_mesh(data, layers=False)
    if len(obj.material_slots) > 1:  # An outline is known by its material.
        mesh = mesh.with_attributes({"material_index": read_materials(data)})
    with about(obj.name):
        report = yield from inspect_job(mesh, surroundings)
        if report.figures["duplicate_faces"] and obj.vertex_groups:  # Other weights would set them apart.
            report = yield from portion(inspect_job(read_mesh(data), surroundings), 0.9, 1)
    return mesh, report


def _record(obj: bpy.types.Object, report: Report) -> dict[str, object]:
    return {"name": obj.name, **report.figures, "defects": report.defects}


def _show(obj: bpy.types.Object, mesh: Mesh, report: Report) -> None:
    reports.update(_record(obj, report), {obj.session_uid: reports.signature(obj, mesh)})


class Inspect(Tool[Settings]):
    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        scene, records, signatures, defects = SceneReader(objects), [], {}, set()
        for number, obj in enumerate(objects):
            mesh, report = yield from nth(_inspected(obj, scene.around(obj)), number, len(objects))
            records.append(_record(obj, report))
            signatures[obj.session_uid] = reports.signature(obj, mesh)
            defects.update(report.defects)
        yield 1.0
        reports.store(records, signatures)
        found = ", ".join(kind.label.lower() for name, kind in KINDS.items() if name in defects)
        return Outcome(f"Found {found}" if found else "Found no defects", records=records)


class SelectFinding(Tool[FindingChoice]):
    mode_after = "EDIT"

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return super().targets([active] if active else [], active)

    def run(self, objects: Objects, settings: FindingChoice, limit: float) -> Job[Outcome]:
        """It inspects afresh, since any edit can renumber the elements."""
        obj, kind = objects[0], KINDS[settings.kind]
        mesh, report = yield from _inspected(obj, SceneReader([obj]).around(obj))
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
            _show(obj, *finish(_inspected(obj, scene.around(obj))))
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
