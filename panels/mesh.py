"""The Inspect, Repair and Winged Edge panels."""

from typing import Any

import bpy

from ..addon.catalogue import CLOSE, DUAL, INSPECT, MAKE_SOLID, REPAIR, SELECT_FINDING
from ..addon.recipes.tool import counted, focus_of
from ..addon.tools.mesh import reports
from ..addon.ui.layout import draw_button
from ..addon.ui.overlays import SHOW_WINGS
from ..core.settings.findings import KINDS
from ..core.settings.report_rows import Row, rows_of
from ..core.settings.verdicts import solid_faults
from .common import FoldedPanel, MeshPanel, draw_note, draw_tool


class InspectPanel(MeshPanel):
    bl_idname = "FACETRY_PT_inspect"
    bl_label = "Inspect"

    def draw(self, context: bpy.types.Context) -> None:
        draw_tool(self.layout, context, INSPECT)
        if (obj := focus_of(context)) and (record := reports.record_of(obj)):
            _draw_report(self.layout, record, reports.others_unfit(obj))


def _draw_report(layout: Any, record: dict[str, Any], others_unfit: int) -> None:
    box = _draw_verdict(
        layout, "For Printing", record["verdicts"]["print"], "CHECKMARK" if record["printable"] else "ERROR"
    )
    if others_unfit:
        draw_note(box, f"Not fit to print: {counted(others_unfit, 'other object')}", "ERROR")
    if others_unfit or solid_faults(record):
        draw_button(box, MAKE_SOLID)
    _draw_verdict(layout, "For Games", record["verdicts"]["games"], "INFO")
    rows = list(rows_of(record))
    _draw_rows(layout, [row for row in rows if not row.is_detail])
    if record["openings"] or record["inward_faces"]:
        draw_note(layout, "Repair leaves openings and inward faces, as they may be meant")
        draw_button(layout, CLOSE)
    header, body = layout.panel("facetry_report_details", default_closed=True)
    header.label(text="Details")
    if body:
        _draw_rows(body, [row for row in rows if row.is_detail])


def _draw_verdict(layout: Any, heading: str, verdict: str, icon: str) -> Any:
    box = layout.box()
    column = box.column(align=True)
    column.label(text=heading)
    draw_note(column, verdict, icon)
    return box


def _draw_rows(layout: Any, rows: list[Row]) -> None:
    findings, figures = layout.column(align=True), layout.column(align=True)
    figures.scale_y = 0.8
    for name, label, value, _ in rows:
        if name in KINDS:
            icon = "ERROR" if KINDS[name].is_defect else "RESTRICT_SELECT_OFF"
            draw_button(findings, SELECT_FINDING, text=f"{label}: {value}", icon=icon).kind = name
        else:
            row = figures.split(factor=0.6)
            row.label(text=label)
            row.label(text=value)


class RepairPanel(MeshPanel):
    bl_idname = "FACETRY_PT_repair"
    bl_label = "Repair and Dual"

    def draw(self, context: bpy.types.Context) -> None:
        draw_tool(self.layout, context, REPAIR)
        if (record := reports.record_of(focus_of(context))) and record["intersecting_faces"]:
            draw_note(self.layout, "Repair leaves faces that pass through each other: use Make Solid")
        draw_button(self.layout, DUAL)


class WingsPanel(FoldedPanel):
    bl_idname = "FACETRY_PT_wings"
    bl_label = "Winged Edge"
    bl_context = "mesh_edit"

    def draw(self, context: bpy.types.Context) -> None:
        from ..addon.tools.mesh.wings import active_record

        layout = self.layout
        layout.prop(context.window_manager, SHOW_WINGS.switch)
        grid = layout.grid_flow(columns=2, align=True, even_columns=True, row_major=True)
        for name in "left_next", "right_previous", "left_previous", "right_next":  # As they lie, End up.
            button: Any = grid.operator("facetry.walk_wing", text=name.replace("_", " ").title())
            button.wing = name.upper()
        if active_record(context.edit_object) is None:
            draw_note(layout, "Click an edge, in edge select mode")


classes = (InspectPanel, RepairPanel, WingsPanel)
