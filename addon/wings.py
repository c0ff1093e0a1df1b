"""The active edge's winged-edge record in Edit Mode, and an overlay that shows it."""

from dataclasses import dataclass
from typing import Any

import bmesh
import bpy
from bmesh.types import BMEdge, BMFace

from ..core.mesh import Mesh, WingedMesh
from .jobs import redraw_sidebars

PROPERTY = "facetry_show_wings"
WINGS = ("left_previous", "left_next", "right_previous", "right_next")

_LEFT, _RIGHT, _EDGE = (0.25, 0.65, 1.0), (1.0, 0.55, 0.15), (1.0, 1.0, 1.0)
_handlers: list[Any] = []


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


def _draw() -> None:
    import blf
    import gpu
    from bpy_extras.view3d_utils import location_3d_to_region_2d
    from gpu_extras.batch import batch_for_shader
    from mathutils.geometry import tessellate_polygon

    context: Any = bpy.context
    record = active_record(context.edit_object) if getattr(context.window_manager, PROPERTY) else None
    if record is None or not context.space_data.overlay.show_overlays:
        return
    scale = context.preferences.system.ui_scale

    def on_screen(element: Any) -> list[Any]:
        world = (context.edit_object.matrix_world @ vertex.co for vertex in element.verts)
        points = [location_3d_to_region_2d(context.region, context.region_data, point) for point in world]
        return [] if None in points else [point.to_3d() for point in points]

    def paint(kind: Any, points: list[Any], colour: tuple[float, ...]) -> None:
        shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR" if kind == "LINES" else "UNIFORM_COLOR")
        shader.uniform_float("color", colour)
        if kind == "LINES":
            shader.uniform_float("viewportSize", (context.region.width, context.region.height))
            shader.uniform_float("lineWidth", 3 * scale)
        gpu.state.blend_set("ALPHA")
        batch_for_shader(shader, kind, {"pos": points}).draw(shader)
        gpu.state.blend_set("NONE")

    labels = []
    for name, face, colour in ("Left", record.left, _LEFT), ("Right", record.right, _RIGHT):
        if face and (points := on_screen(face)):
            paint(
                "TRIS",
                [points[i] for corners in tessellate_polygon([points]) for i in corners],
                (*colour, 0.25),
            )
            labels.append((name, points, colour))
    for name, line in *record.wings.items(), ("", record.edge):
        colour = _LEFT if name.startswith("left") else _RIGHT if name else _EDGE
        if points := on_screen(line):
            paint("LINES", points, (*colour, 1))
            labels.append((name.partition("_")[2].title(), points, colour))
    labels += [
        (name, [point], _EDGE) for name, point in zip(("Start", "End"), on_screen(record.edge), strict=False)
    ]

    blf.size(0, 13 * scale)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 6, 0, 0, 0, 1)
    for text, points, colour in labels:
        x, y, _ = sum(points[1:], points[0]) / len(points)
        blf.position(0, x - blf.dimensions(0, text)[0] / 2, y + 4 * scale, 0)
        blf.color(0, *colour, 1)
        blf.draw(0, text)
    blf.disable(0, blf.SHADOW)


def _toggled(manager: Any, context: bpy.types.Context) -> None:
    """The handler is there only while the overlay is on."""
    _remove_handlers()
    if getattr(manager, PROPERTY) and not bpy.app.background:
        _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))
        redraw_sidebars()


def _remove_handlers() -> None:
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")


def register() -> None:
    switch = bpy.props.BoolProperty(
        name="Show Wings",
        description="Draw the active edge's vertices, faces and four wings in the viewport",
        options={"SKIP_SAVE"},
        update=_toggled,
    )
    setattr(bpy.types.WindowManager, PROPERTY, switch)


def unregister() -> None:
    _remove_handlers()
    delattr(bpy.types.WindowManager, PROPERTY)
