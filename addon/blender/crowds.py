"""Baking instances on a mesh whose attributes say what the nodes would ask of each, and many as one mesh."""

from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.hashing import fingerprint
from ...core.mesh import Attribute
from ...core.scene import Model
from ...core.shading.crowds import realised
from .instancing import FIRST, asked_by
from .nodes import Graph, Socket

GENERATED, _OWN_SPACE = "facetry_generated", "facetry_own_space"
_OF_ONE_MESH = "Tangent", "Pointiness", "Random Per Island"


def can_bake_as_one(nodes: Iterable[Any]) -> bool:
    """Not if they read a direction in an object's own space, or would see its neighbours as part of it."""
    return not any(
        node.type in ("AMBIENT_OCCLUSION", "BEVEL")
        or "OBJECT" in (getattr(node, name, "") for name in ("space", "convert_from", "convert_to"))
        or getattr(node, "projection", "") == "BOX"
        or (node.type == "TEX_COORD" and node.outputs["Normal"].is_linked)
        or any(socket.is_linked and socket.name in _OF_ONE_MESH for socket in node.outputs)
        for node in nodes
    )


def answer_layers(model: Model, faces: int) -> dict[str, Attribute]:
    """Its instance attributes, on so many faces for each instance in turn.

    Blending across a face would round them, and White Noise would show that.
    """
    return {
        fingerprint(question): Attribute("FACE", "FLOAT_COLOR", values.repeat(faces, axis=0))
        for question, values in model.instance_attributes.items()
    }


def as_one(model: Model, generated: Floats) -> Model:
    """`generated` is (vertices, 3) its mesh's place in its texture space."""
    tiled = {
        name: Attribute("POINT", "FLOAT_VECTOR", np.tile(values, (len(model.matrices), 1)))
        for name, values in ((GENERATED, generated), (_OWN_SPACE, model.mesh.positions))
    }
    return realised(model, tiled | answer_layers(model, model.mesh.count("FACE")))


def from_attributes(layers: Container[str], graph: Graph, node: Any) -> dict[str, Socket]:
    """What takes the place of a node's outputs, on a mesh with layers of these names."""
    asked = {name: (fingerprint(question), part) for name, (question, part) in asked_by(node).items()}
    if node.type == "TEX_COORD" and not node.object:
        asked["Object"] = _OWN_SPACE, "Vector"

    def read(layer: str, part: str) -> Socket:
        outputs = graph.node("Attribute", attribute_name=layer).outputs
        return graph("SeparateXYZ", outputs["Color"]) if part == FIRST else outputs[part]

    return {name: read(layer, part) for name, (layer, part) in asked.items() if layer in layers}
