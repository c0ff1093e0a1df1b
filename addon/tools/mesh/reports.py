"""The latest inspection, kept where both the panel and scripts can read it, and what each tool last said."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import bmesh
import bpy

from ....core.settings.findings import KINDS

PROPERTY = "facetry_report"
_FIGURES = ("vertices", "edges", "faces", "shells", "border_loops", "euler", "genus", "area", "volume")
_LABELS = {"euler": "Euler Characteristic"}

latest: dict[str, tuple[int, str]] = {}
"""By tool: the `session_uid` of the scene, and the summary."""


class Row(NamedTuple):
    name: str
    label: str
    value: str


def store(records: Sequence[Mapping[str, Any]]) -> None:
    setattr(bpy.context.window_manager, PROPERTY, json.dumps(records))


def _stored() -> list[dict[str, Any]]:
    return json.loads(getattr(bpy.context.window_manager, PROPERTY))


def update(record: Mapping[str, Any]) -> None:
    store([*(other for other in _stored() if other["name"] != record["name"]), record])


def record_of(obj: bpy.types.Object | None) -> dict[str, Any] | None:
    """The object's report, unless its counts show that it has been edited since."""
    if obj is None or not isinstance(data := obj.data, bpy.types.Mesh):
        return None
    mesh = bmesh.from_edit_mesh(data) if data.is_editmode else None
    elements: Any = (
        (mesh.verts, mesh.edges, mesh.faces) if mesh else (data.vertices, data.edges, data.polygons)
    )
    now = obj.name, *map(len, elements)
    return next((r for r in _stored() if (r["name"], r["vertices"], r["edges"], r["faces"]) == now), None)


def summary_of(tool: str) -> str:
    scene, summary = latest.get(tool, (0, ""))
    return summary if scene == bpy.context.scene.session_uid else ""


def rows_of(record: Mapping[str, Any]) -> Iterator[Row]:
    """The figures, and then whichever of `KINDS` were found."""
    for name in _FIGURES:
        value = record[name]
        shown = (
            "undefined" if value is None else f"{value:,.6g}" if isinstance(value, float) else f"{value:,}"
        )
        yield Row(name, _LABELS.get(name, name.replace("_", " ").title()), shown)
    yield from (Row(name, kind.label, f"{record[name]:,}") for name, kind in KINDS.items() if record[name])


def register() -> None:
    text = bpy.props.StringProperty(
        default="[]", description="The latest inspection, as JSON", options={"SKIP_SAVE"}
    )
    setattr(bpy.types.WindowManager, PROPERTY, text)


def unregister() -> None:
    delattr(bpy.types.WindowManager, PROPERTY)
