"""The node group that sways grass in the wind, and makes a flat blade of each of its curves."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from ....core.arrays import Floats
from ....core.particles.binding import ACROSS, EXPOSURE, HairData
from ....core.vectors import length, unit
from ...blender.nodes import MATERIAL, Graph, Socket, own_tree
from ...blender.scratch import setting

MARK = "facetry_blades"
_SWITCH = "Flat Blades"
_GUST, _GUSTS_A_SECOND = 9.0, 0.55
"""A gust's width in lengths of a blade, and how many pass a place."""
_FLUTTER = 0.9


def write_blades(tree: Any, hair: HairData, frames: range) -> None:
    graph = Graph.modifier(tree)
    curves = graph("GroupInput")
    if hair.leans is not None:
        curves = _swayed(graph, curves, hair.leans, hair.length, frames)
    blades = graph("SetMaterial", _ribbons(graph, curves), Material=graph.held(MATERIAL))
    graph.end("GroupOutput", graph("Switch", True, curves, blades, input_type="GEOMETRY", name=_SWITCH))


def blades_switch(obj: Any) -> Any:
    """The socket that chooses blades over curves, if the object is grass."""
    node = (tree := own_tree(obj, MARK)) and tree.nodes.get(_SWITCH)
    return node.inputs[0] if node else None


def as_curves(obj: Any) -> AbstractContextManager[None]:
    """Meanwhile, grass evaluates to its curves."""
    return setting(switch, default_value=False) if (switch := blades_switch(obj)) else nullcontext()


def _ribbons(graph: Graph, curves: Socket) -> Socket:
    """Sweeping a line of no length gives two vertices for each point, which then move apart."""
    vector, tangent = graph.vector, graph("InputTangent")
    curves = graph("CurveSplineType", curves, spline_type="POLY")  # Each segment is to be one face.
    across = vector("ADD", graph.named(ACROSS, "FLOAT_VECTOR"), (1e-3, 0, 0))  # The user's own have none.
    across = vector("NORMALIZE", vector("CROSS_PRODUCT", vector("CROSS_PRODUCT", tangent, across), tangent))
    curves = graph.store(curves, "side", "FLOAT_VECTOR", vector("MULTIPLY", across, graph("InputRadius")))
    for name in ACROSS, EXPOSURE, "radius":  # They would be copied to every vertex.
        curves = graph("RemoveAttribute", curves, Name=name)
    mesh = graph("CurveToMesh", curves, graph("CurvePrimitiveLine", (0, 0, 0), (0, 0, 0)))
    sign = graph.math("MULTIPLY_ADD", graph.math("MODULO", graph("InputIndex"), 2), 2, -1)
    mesh = graph("SetPosition", mesh, Offset=vector("MULTIPLY", graph.named("side", "FLOAT_VECTOR"), sign))
    return graph("RemoveAttribute", mesh, Name="side")


def _swayed(graph: Graph, curves: Socket, leans: Floats, blade: float, frames: range) -> Socket:
    """Gusts are noise that drifts downwind. Each point turns about its root, and keeps its distance."""
    vector, clock, position = graph.vector, graph.node("InputSceneTime").outputs, graph("InputPosition")
    first = graph.math("SUBTRACT", graph("InputIndex"), graph.node("CurveOfPoint").outputs[1])
    root = graph("FieldAtIndex", Index=first, Value=position, data_type="FLOAT_VECTOR")
    lean = _track(graph, leans, graph("MapRange", clock["Frame"], frames[0], frames[-1]))

    def noise(size: float, rate: float) -> Any:
        drift = -rate * (unit(leans[length(leans).argmax()]) + np.array([0.1, 0.1, 0.3]))
        place = vector("MULTIPLY", position, (1 / max(size * blade, 1e-9),) * 3)
        place = vector("MULTIPLY_ADD", clock["Seconds"], tuple(drift), place)
        return graph.node("TexNoise", place, Scale=1.0, Detail=0.0).outputs

    gust = graph("MapRange", noise(_GUST, _GUSTS_A_SECOND)[0], 0.3, 0.7, 0.15, 1.4)
    flutter = vector("MULTIPLY_ADD", noise(0.7, 2.5)[1], (2 * _FLUTTER,) * 3, (-_FLUTTER,) * 3)
    push = vector("MULTIPLY_ADD", flutter, vector("LENGTH", lean), lean)
    push = vector("MULTIPLY", push, graph.math("MULTIPLY", gust, graph.named(EXPOSURE)))
    push = graph("FieldAtIndex", Index=first, Value=push, data_type="FLOAT_VECTOR")
    stem = vector("SUBTRACT", position, root)
    bent = vector(
        "NORMALIZE", vector("MULTIPLY_ADD", push, graph("SplineParameter"), vector("NORMALIZE", stem))
    )
    return graph("SetPosition", curves, Position=vector("MULTIPLY_ADD", bent, vector("LENGTH", stem), root))


def _track(graph: Graph, vectors: Floats, fraction: Socket) -> Socket:
    """Evenly spaced (moments, 3) vectors, interpolated. A ramp holds them, scaled to fit its colours."""
    node, reach = graph.node("ValToRGB", fraction), float(np.abs(vectors).max())
    stops = node.color_ramp.elements
    stops.remove(stops[1])
    for number, (place, value) in enumerate(zip(np.linspace(0, 1, len(vectors)), vectors, strict=True)):
        (stops.new(place) if number else stops[0]).color = (*(value / reach + 1) / 2, 1)
    return graph.vector("MULTIPLY_ADD", node.outputs[0], (2 * reach,) * 3, (-reach,) * 3)
