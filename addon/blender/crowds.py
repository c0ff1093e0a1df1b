"""Baking many instances at once, as one mesh whose attributes say what the nodes would ask of each."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core.hashing import fingerprint
from ...core.mesh import Attribute
from ...core.scene import Model
from ...core.shading.crowds import object_random, realised
from ...core.vectors import reciprocal
from .material_bake import GENERATED
from .nodes import Graph, Socket
from .objects import lookup

_PREFIX = "facetry_instance "
_OBJECT_INFO = "Location", "Color", "Alpha", "Object Index", "Random"


def can_bake_as_one(nodes: Iterable[Any]) -> bool:
    """Not if they make a volume, or read an object's properties or a direction in its own space."""
    return not any(
        node.type in ("VECT_TRANSFORM", "TANGENT")
        or "VOLUME" in node.type
        or getattr(node, "attribute_type", "") == "OBJECT"
        or (node.type == "TEX_COORD" and node.outputs["Normal"].is_linked)
        for node in nodes
    )


def as_one(model: Model) -> Model:
    counts, table = Counter(model.names), []
    for name, matrix in zip(model.names, model.matrices, strict=True):
        *colour, alpha = getattr(obj := lookup(name), "color", (1, 1, 1, 1))
        numbers = (
            alpha,
            getattr(obj, "pass_index", 0),
            object_random(fingerprint(matrix) if counts[name] > 1 else name),
        )
        table.append([matrix[:3, 3], colour, *([number] * 3 for number in numbers)])
    points, count = model.mesh.positions, len(table)
    columns = np.array(table, np.float32).repeat(len(points), axis=0).swapaxes(0, 1)
    layers = {_PREFIX + name: column for name, column in zip(_OBJECT_INFO, columns, strict=True)}
    low, high = points.min(axis=0), points.max(axis=0)
    layers[GENERATED] = np.tile((2 * points - low - high) * reciprocal(high - low), (count, 1))
    layers[_PREFIX + "Object"] = np.tile(points, (count, 1))
    return realised(model, {name: Attribute("POINT", "FLOAT_VECTOR", each) for name, each in layers.items()})


def from_attributes(graph: Graph, node: Any) -> dict[str, Socket]:
    """What takes the place of a node's outputs, on a mesh that `as_one` made."""
    is_own_space = node.type == "TEX_COORD" and not node.object
    names = _OBJECT_INFO if node.type == "OBJECT_INFO" else ["Object"] * is_own_space
    return {name: graph.node("Attribute", attribute_name=_PREFIX + name).outputs["Vector"] for name in names}
