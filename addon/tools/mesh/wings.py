"""The active edge's winged-edge record in Edit Mode."""

from dataclasses import dataclass
from typing import Any

import bmesh
import bpy
from bmesh.types import BMEdge, BMFace

from ....core.mesh import Mesh, WingedMesh
from ...catalogue.mesh import WINGS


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
