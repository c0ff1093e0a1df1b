"""Inspect, Repair and Dual."""

from dataclasses import dataclass

import bpy

from ...core.errors import about
from ...core.jobs import Job, finish, portion
from ...core.mesh import Mesh
from ...core.mesh.dual import dual_job
from ...core.mesh.health.inspection import KINDS, Report, inspect_job
from ...core.mesh.health.repair import RepairSettings, repair_job
from ...core.settings import Settings, setting
from .. import reports
from ..editor import Editor
from ..reader import read_mesh
from ..recipe import mesh_of
from ..scene import scale_matrix, select_only, world_matrix
from ..selection import select_elements
from ..tool import Objects, Outcome, Tool


def _inspected(obj: bpy.types.Object) -> Job[tuple[Mesh, Report]]:
    data = mesh_of(obj)
    mesh = read_mesh(data, layers=False)
    with about(obj.name):
        report = yield from inspect_job(mesh, world_matrix(obj))
        if report.figures["duplicate_faces"] and obj.vertex_groups:  # Other weights would set them apart.
            report = yield from portion(inspect_job(read_mesh(data), world_matrix(obj)), 0.9, 1)
    return mesh, report


def _record(obj: bpy.types.Object, report: Report) -> dict[str, object]:
    return {"name": obj.name, **report.figures, "defects": report.defects}


class Inspect(Tool[Settings]):
    name = "inspect_mesh"
    aliases = ("inspect",)
    label = "Inspect Mesh"
    description = (
        "Count the mesh's shells, holes, split seams and other defects, and show where they are (winged edge)"
    )
    icon = "VIEWZOOM"
    settings = Settings
    changes_data = False

    def run(self, objects: Objects, settings: Settings, limit: float) -> Job[Outcome]:
        records, defects = [], set()
        for number, obj in enumerate(objects):
            _, report = yield from portion(
                _inspected(obj), number / len(objects), (number + 1) / len(objects)
            )
            records.append(_record(obj, report))
            defects.update(report.defects)
        yield 1.0
        reports.store(records)
        found = ", ".join(kind.label.lower() for name, kind in KINDS.items() if name in defects)
        return Outcome(f"Found {found}" if found else "Found no defects", records=records)


@dataclass(frozen=True, kw_only=True)
class FindingChoice(Settings):
    kind: str = setting("holes", "What to select", choices={name: kind.help for name, kind in KINDS.items()})


class SelectFinding(Tool[FindingChoice]):
    name = "select_finding"
    label = "Select Finding"
    description = "Select these elements in Edit Mode"
    settings = FindingChoice
    mode_after = "EDIT"

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return super().targets([active] if active else [], active)

    def run(self, objects: Objects, settings: FindingChoice, limit: float) -> Job[Outcome]:
        """It inspects afresh, since any edit can renumber the elements."""
        obj, kind = objects[0], KINDS[settings.kind]
        mesh, report = yield from _inspected(obj)
        yield 1.0
        reports.update(_record(obj, report))
        select_only(obj)
        select_elements(mesh_of(obj), mesh, kind.domain, report.places[settings.kind])
        return Outcome(f"{kind.label}: {report.figures[settings.kind]:,}")


class Repair(Editor[RepairSettings]):
    name = "repair_mesh"
    aliases = ("repair",)
    label = "Repair Mesh"
    description = (
        "Stitch seams, part non-manifold joins, orient faces and fill holes, deleting nothing visible"
    )
    icon = "MODIFIER"
    settings = RepairSettings
    nothing_done = "Found nothing to repair"

    def run(self, objects: Objects, settings: RepairSettings, limit: float) -> Job[Outcome]:
        """A report that is on show is brought up to date."""
        shown = [obj for obj in objects if reports.record_of(obj)]
        outcome = yield from super().run(objects, settings, limit)
        for obj in shown:
            reports.update(_record(obj, finish(_inspected(obj))[1]))
        return outcome

    def read(self, obj: bpy.types.Object) -> float:
        return float(scale_matrix(obj).diagonal()[:3].max()) or 1.0

    def compute(
        self, mesh: Mesh, settings: RepairSettings, surroundings: float
    ) -> Job[tuple[Mesh, dict[str, int]]]:
        return repair_job(mesh, settings, surroundings)


class Dual(Editor[Settings]):
    name = "dual_mesh"
    aliases = ("dual",)
    label = "Make Dual"
    description = "Turn each face into a vertex and each vertex into a face, so triangles become a honeycomb"
    icon = "SEQ_CHROMA_SCOPE"
    settings = Settings

    def compute(self, mesh: Mesh, settings: Settings, surroundings: None) -> Job[tuple[Mesh, dict[str, int]]]:
        result = yield from dual_job(mesh)
        return result, {"faces": result.count("FACE")}


INSPECT, SELECT_FINDING, REPAIR, DUAL = Inspect(), SelectFinding(), Repair(), Dual()
