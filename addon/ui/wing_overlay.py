"""An overlay of the active edge's vertices, faces and wings."""

from typing import Any

import bpy

from ..tools.mesh.wings import active_record
from .viewport_draw import Canvas

_LEFT, _RIGHT, _EDGE = (0.25, 0.65, 1.0), (1.0, 0.55, 0.15), (1.0, 1.0, 1.0)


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
