"""The node group that puts an item on each point of a scatter."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from mathutils import Matrix

from ....core.settings.scatter import ScatterSystem
from ...blender.nodes import ITEM, MATERIAL, Graph, Socket
from .items import Item

MARK, _LAYOUT = "facetry_scatter", "facetry_items"
_MOST_TRIANGLES, _MOST_STAND_INS = 5_000_000, 250_000
"""What a viewport can draw and stay quick."""


def shown_as(settings: ScatterSystem, items: Sequence[Item], count: int) -> str:
    """The Viewport setting, or what its automatic value comes to."""
    if settings.viewport != "AUTO":
        return settings.viewport
    if count > _MOST_STAND_INS:
        return "POINTS"
    triangles = np.mean([item.triangles for item in items])
    return "STAND_INS" if triangles > 50 and count * triangles > _MOST_TRIANGLES else "FULL"


def write_instancer(tree: Any, settings: ScatterSystem, items: Sequence[Item], count: int) -> None:
    graph, view = Graph.modifier(tree), shown_as(settings, items, count)
    points, parts = graph("GroupInput"), (f"{ITEM}{number}" for number in range(10**9))
    shapes = [
        _joined(graph, [_moved(graph, graph.held(next(parts)), matrix) for matrix in item.matrices])
        for item in items
    ]
    choices = _choices(graph, shapes)
    if view == "STAND_INS":
        stand_ins = _choices(graph, [_stand_in(graph, settings.preset, item) for item in items])
        choices = graph("Switch", graph("IsViewport"), choices, stand_ins, input_type="GEOMETRY")
    shown = graph(
        "InstanceOnPoints",
        points,
        Instance=choices,
        Pick_Instance=True,
        Instance_Index=graph.named("variant", "INT"),
        Rotation=graph.named("rotation", "QUATERNION"),
        Scale=graph.named("scale"),
    )
    if view == "POINTS":
        dots = graph("MeshToPoints", points, Radius=graph.named("footprint"))
        dots = graph("SetMaterial", dots, Material=graph.held(MATERIAL))
        shown = graph("Switch", graph("IsViewport"), shown, dots, input_type="GEOMETRY")
    graph.end("GroupOutput", shown)
    tree[_LAYOUT] = json.dumps([(item.name, item.matrices.tolist()) for item in items])


def layout_of(tree: Any) -> list[tuple[str, list[Matrix]]]:
    """Each item's name, and the matrices of its parts, which are in the order that the tree holds them."""
    return [(name, list(map(Matrix, matrices))) for name, matrices in json.loads(tree[_LAYOUT])]


def _moved(graph: Graph, shape: Socket, matrix: Any) -> Socket:
    place, turn, scale = Matrix(matrix.tolist()).decompose()
    return graph("Transform", shape, Translation=place, Rotation=turn.to_euler(), Scale=scale)


def _joined(graph: Graph, shapes: list[Socket], kind: str = "JoinGeometry") -> Socket:
    """The last link into a socket that takes several comes first."""
    node = graph.node(kind)
    for shape in reversed(shapes):
        graph.tree.links.new(shape, node.inputs[0])
    return node.outputs[0]


def _choices(graph: Graph, shapes: list[Socket]) -> Socket:
    return _joined(graph, shapes, "GeometryToInstance")


def _stand_in(graph: Graph, preset: str, item: Item) -> Socket:
    """Each of these shapes fills the cube from -1 to 1."""
    bounds = item.bounds.copy()
    if preset == "CONIFERS":
        shape = graph("Transform", graph("MeshCone", Vertices=6, Depth=2.0), Translation=(0, 0, -1))
        bounds[0, 2] = 0
    elif preset == "CUSTOM":
        shape = graph("MeshCube", (2, 2, 2))
    else:
        shape = graph("MeshIcoSphere")
    shape = graph("SetMaterial", shape, Material=graph.held(MATERIAL))
    return graph("Transform", shape, Translation=bounds.mean(axis=0), Scale=np.ptp(bounds, axis=0) / 2)
