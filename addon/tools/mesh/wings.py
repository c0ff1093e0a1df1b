"""The active edge's winged-edge record in Edit Mode, and an overlay that shows it."""

from dataclasses import dataclass
from typing import Any

import bmesh
import bpy
from bmesh.types import BMEdge, BMFace

from ....core.mesh import Mesh, WingedMesh
from ...catalogue.mesh import WINGS
from ...ui.viewport_draw import Canvas

_LEFT, _RIGHT, _EDGE = (0.25, 0.65, 1.0), (1.0, 0.55, 0.15), (1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Record:
    edge: BMEdge
    left: BMFace | None
    right: BMFace | None
    wings: dict[str, BMEdge]


def active_record(obj: bpy.types.Object | None) -> Record | None:
    """Only the faces round the edge's ends are wired up, so this costs the same on any mesh."""
    if not (obj and isinstance(obj.data, bpy.types.Mesh) and obj.data.is_editmode):
        return None
    edge: Any = bmesh.from_edit_mesh(obj.data).select_history.active
    if not isinstance(edge, BMEdge):
        return None
    faces = list(dict.fromkeys([*edge.link_faces, *(face for end in edge.verts for face in end.link_faces)]))
    lines = list(dict.fromkeys([edge, *(line for end in edge.verts for line in end.link_edges)]))
    lines = list(dict.fromkeys([*lines, *(line for face in faces for line in face.edges)]))
    numbers = {vertex: n for n, vertex in enumerate(dict.fromkeys(v for line in lines for v in line.verts))}
    local = Mesh.from_faces(
        [vertex.co for vertex in numbers],
        [[numbers[vertex] for vertex in face.verts] for face in faces],
        [[numbers[vertex] for vertex in line.verts] for line in lines],
    )
    winged = WingedMesh(local)
    found = winged.wings(0)
    left, right = (faces[face] if face >= 0 else None for face in (found.left, found.right))
    return Record(
        edge, left, right, {name: lines[winged.edges.source[2 * getattr(found, name)]] for name in WINGS}
    )


def walk(obj: Any, wing: BMEdge) -> None:
    """Make a wing the active edge, in place of the present one."""
    mesh = bmesh.from_edit_mesh(obj.data)
    mesh.select_history.active.select_set(False)
    mesh.select_history.clear()
    wing.hide_set(False)
    wing.select_set(True)
    mesh.select_history.add(wing)
    mesh.select_flush_mode()
    bmesh.update_edit_mesh(obj.data, loop_triangles=False, destructive=False)


def draw() -> None:
    obj = bpy.context.edit_object
    if not (record := active_record(obj)):
        return
    canvas = Canvas(obj.matrix_world)

    def points(element: Any) -> list[Any]:
        return [vertex.co for vertex in element.verts]

    labels = [(name, [end], _EDGE) for name, end in zip(("Start", "End"), points(record.edge), strict=True)]
    for name, face, colour in ("Left", record.left, _LEFT), ("Right", record.right, _RIGHT):
        if face:
            canvas.polygon(points(face), colour)
            labels.append((name, points(face), colour))
    for name, wing in record.wings.items():
        colour = _LEFT if name.startswith("left") else _RIGHT
        canvas.lines([points(wing)], colour)
        labels.append((name.partition("_")[2].title(), points(wing), colour))
    canvas.lines([points(record.edge)], _EDGE)
    for label in labels:
        canvas.label(*label)
