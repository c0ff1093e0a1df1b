"""Materials as one camera sees them.

Cycles bakes every point as if it were seen head on. So in the copy that is baked, the nodes that depend on
the viewer are worked out from the point's position and the camera's.
"""

from contextlib import ExitStack
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.scene import Scenery, View
from ...core.space import Camera
from .material_paint import PaintReader
from .material_read import source_of
from .nodes import Graph, Socket
from .rewiring import rewired

_VIEWED = {
    "NEW_GEOMETRY": ("Backfacing", "Incoming", "Normal", "True Normal"),
    "TEX_COORD": ("Window", "Camera", "Reflection"),
    "CAMERA": ("View Vector", "View Z Depth", "View Distance"),
    "FRESNEL": ("Fac", "Factor"),
    "LAYER_WEIGHT": ("Fresnel", "Facing"),
    "VECT_TRANSFORM": ("Vector",),
}
"""The outputs that can depend on the viewer."""


class ViewReader(PaintReader):
    def __init__(self, camera: Camera) -> None:
        super().__init__()
        view = View(Scenery([]), camera, (1, 1))
        self._eye, self._to_window = view.eye, view.matrix[[0, 1, 3]]
        self._to_camera = camera.view[:3] * [[1], [1], [-1]]  # In Cycles it looks along +Z.

    def depends_on_place(self, node: Any) -> bool:
        return any(each.is_linked and each.name in _VIEWED.get(node.type, ()) for each in node.outputs)

    def for_baking(self, stack: ExitStack, material: Any) -> Any:
        return rewired(stack, material, self._outputs_as_seen)

    def _outputs_as_seen(self, graph: Graph, node: Any) -> dict[str, Socket]:
        if not self.depends_on_place(node):
            return {}
        math, vector, baked = graph.math, graph.vector, graph.node("NewGeometry").outputs
        position, eye = baked["Position"], self._eye.tolist()
        to_eye = vector("NORMALIZE", vector("MULTIPLY_ADD", position, (-eye[3],) * 3, eye[:3]))
        is_turned = math("LESS_THAN", vector("DOT_PRODUCT", baked["True Normal"], to_eye), 0)
        is_back, turn = (
            math("ABSOLUTE", math("SUBTRACT", is_turned, baked["Backfacing"])),
            math("MULTIPLY_ADD", is_turned, -2, 1),
        )
        in_camera = graph("CombineXYZ", *_affine(graph, position, self._to_camera))
        if node.type == "NEW_GEOMETRY":
            normals = {name: vector("SCALE", baked[name], turn) for name in ("Normal", "True Normal")}
            return {"Backfacing": is_back, "Incoming": to_eye, **normals}
        if node.type == "TEX_COORD":
            x, y, w = _affine(graph, position, self._to_window)
            return {
                "Window": graph("CombineXYZ", math("DIVIDE", x, w), math("DIVIDE", y, w), 0),
                "Camera": in_camera,
                "Reflection": vector("REFLECT", vector("SCALE", to_eye, -1), baked["Normal"]),
            }
        if node.type == "CAMERA":
            return {
                "View Vector": vector("NORMALIZE", in_camera),
                "View Z Depth": vector("DOT_PRODUCT", in_camera, (0, 0, 1)),
                "View Distance": vector("LENGTH", in_camera),
            }
        if node.type == "VECT_TRANSFORM":
            return self._transformed(graph, node)

        # A normal that is as far from the bake's line of sight as the real one is from the camera's.
        cosine = math(
            "ABSOLUTE", vector("DOT_PRODUCT", source_of(node.inputs["Normal"]) or baked["Normal"], to_eye)
        )
        across = vector("NORMALIZE", vector("CROSS_PRODUCT", baked["Incoming"], (0.31, 0.83, 0.47)))
        across = vector("SCALE", across, math("SQRT", math("SUBTRACT", 1, math("MULTIPLY", cosine, cosine))))
        normal = vector("MULTIPLY_ADD", baked["Incoming"], cosine, across)
        graph.tree.links.new(normal, node.inputs["Normal"])
        index = source_of(node.inputs[0]) or node.inputs[0].default_value
        if node.type == "LAYER_WEIGHT":
            index = math("DIVIDE", 1, math("MAXIMUM", math("SUBTRACT", 1, index), 1e-5))
        return {node.outputs[0].name: graph("Fresnel", math("POWER", index, turn), normal)}

    def _transformed(self, graph: Graph, node: Any) -> dict[str, Socket]:
        """A Vector Transform node goes by way of the scene's space, to or from the camera's."""
        if (node.convert_from == "CAMERA") == (node.convert_to == "CAMERA"):
            return {}
        matrix = np.vstack([self._to_camera, (0, 0, 0, 1)])
        matrix = (matrix if node.convert_to == "CAMERA" else np.linalg.inv(matrix))[:3]
        matrix[:, 3] *= node.vector_type == "POINT"
        if node.convert_to == "CAMERA":
            node.convert_to = "WORLD"
            return {"Vector": graph("CombineXYZ", *_affine(graph, node.outputs[0], matrix))}
        given, node.convert_from = source_of(node.inputs[0]) or node.inputs[0].default_value[:], "WORLD"
        graph.tree.links.new(graph("CombineXYZ", *_affine(graph, given, matrix)), node.inputs[0])
        return {}


def _affine(graph: Graph, vector: Socket, matrix: Floats) -> list[Socket]:
    """A vector's product with each row of an (n, 4) matrix."""
    return [
        graph.math("ADD", graph.vector("DOT_PRODUCT", vector, row[:3]), row[3]) for row in matrix.tolist()
    ]
