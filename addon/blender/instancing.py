"""What a material's nodes ask of each instance, and the answers that Cycles would give.

A question is a key of `Model.instance_attributes`, and its answer is four numbers.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from mathutils.kdtree import KDTree

from ...core.arrays import Floats
from ...core.graphs import reachable
from ...core.scene import Model
from ...core.shading.crowds import object_random
from .attributes import read_attribute, read_positions
from .material_read import shading_nodes
from .nodes import Graph, Socket
from .objects import lookup
from .probes import probed
from .render_settings import at_render_settings

Questions = Callable[[Any], set[str]]
"""Gives those of a material that matter to a tool."""
_INSTANCER = "INSTANCER "
_OBJECT_INFO = {
    "Location": ("Location", "Vector"),
    "Color": ("Color", "Color"),
    "Alpha": ("Color", "Alpha"),
    "Object Index": ("Index", "Alpha"),
    "Random": ("Random", "Alpha"),
}
_OWN_ID = "facetry_id"
"""Realising makes new ids."""
_BOX_CORNERS = 8
_SAME_PLACE = 1e-5
"""As a share of the largest coordinate."""


@dataclass(eq=False)
class Placing:
    """The instances of one mesh, as a dependency graph lists them."""

    questions: list[str]
    corner: Floats | None
    """(3,) the low one of the mesh's bounds, if there are any questions."""
    names: list[str] = field(default_factory=list)
    matrices: list[tuple[float, ...]] = field(default_factory=list)
    answers: list[list[Any]] = field(default_factory=list)
    instancers: list[Any] = field(default_factory=list)

    def add(self, name: str, obj: Any, instance: Any) -> None:
        self.names.append(name)
        self.matrices.append(flat(instance.matrix_world))
        if self.questions:
            self.answers.append([answer(question, obj, instance) for question in self.questions])
            self.instancers.append(instance.parent.original if instance.is_instance else None)

    def of(self, model: Model) -> Model:
        """The model, with these instances."""
        columns = np.array(self.answers, np.float32).swapaxes(0, 1) if self.questions else ()
        return replace(
            model,
            matrices=np.reshape(self.matrices, (-1, 4, 4)),
            names=self.names,
            instance_attributes=dict(zip(self.questions, columns, strict=True)),
        )


def flat(matrix: Any) -> tuple[float, ...]:
    """numpy takes ten times longer over a Matrix."""
    return (*matrix[0][:], *matrix[1][:], *matrix[2][:], 0, 0, 0, 1)


def asked_by(node: Any) -> dict[str, tuple[str, str]]:
    """By the name of each output in use: its question, and the output of an Attribute node that answers."""
    used = [socket.name for socket in node.outputs if socket.is_linked]
    if node.type == "OBJECT_INFO":
        return {name: _OBJECT_INFO[name] for name in used if name in _OBJECT_INFO}
    if getattr(node, "attribute_type", "") in ("OBJECT", "INSTANCER"):
        return {name: (f"{node.attribute_type} {node.attribute_name}", name) for name in used}
    if getattr(node, "from_instancer", False):
        return {name: (name, "Vector") for name in used if name in ("UV", "Generated")}
    return {}


def questions_in(nodes: Iterable[Any]) -> set[str]:
    return {question for node in nodes for question, _ in asked_by(node).values()}


def all_questions(material: Any) -> set[str]:
    return questions_in(shading_nodes(material))


def answer(question: str, obj: Any, instance: Any = None) -> tuple[float, ...]:
    """For an object, or one of a dependency graph's instances of it. See too `answer_from_nodes`."""
    is_instance = bool(instance and instance.is_instance)
    match question.partition(" "):
        case "Location", _, _:
            return (*(instance or obj).matrix_world.translation, 1)
        case "Color", _, _:
            return tuple(obj.color)
        case "Index", _, _:
            return 0, 0, 0, obj.pass_index
        case "Random", _, _:
            return 0, 0, 0, instance.random_id % 2**32 / 2**32 if is_instance else object_random(obj.name)
        case "UV", _, _ if is_instance:
            return (*instance.uv, 0, 1)
        case "Generated", _, _ if is_instance:
            return (*(part / 2 - 0.5 for part in instance.orco), 1)
        case "INSTANCER", _, name if is_instance:
            particles = getattr(instance.particle_system, "settings", None)
            return _property(name, particles, instance.parent, instance.parent.data, obj, obj.data)
        case "INSTANCER" | "OBJECT", _, name:
            return _property(name, obj, obj.data)
    return 0, 0, 0, 0


def with_own_answers(model: Model, questions: set[str]) -> Model:
    """A model that was not read from the dependency graph goes by the objects that it names."""
    if model.instance_attributes or not questions or not all(objects := list(map(lookup, model.names))):
        return model
    found = {each: np.array([answer(each, obj) for obj in objects], np.float32) for each in questions}
    return replace(model, instance_attributes=found)


def _property(name: str, *blocks: Any) -> tuple[float, ...]:
    """Of the first that has a numerical one of this name: a custom property, or else one of Blender's."""
    for block in filter(None, blocks):
        with suppress(ValueError, TypeError):
            value = np.array(block[name] if name in block else block.path_resolve(name))
            if value.dtype.kind in "bif" and value.ndim < 2 and 0 < value.size <= 4:
                return tuple(_as_colours(value[None])[0])
    return 0, 0, 0, 0


def _as_colours(values: Floats) -> Floats:
    """(n, 4) from (n,) greys or (n, up to 4) vectors."""
    values = values[:, None].repeat(3, axis=1) if values.ndim == 1 else values[:, :4]
    colours = np.tile(np.array([0, 0, 0, 1], np.float32), (len(values), 1))
    colours[:, : values.shape[1]] = values
    return colours


def answer_from_nodes(placings: Sequence[Placing]) -> None:
    """Attributes that Geometry Nodes have put on instances come before any property of the same name."""
    members, asked = defaultdict(list), defaultdict[Any, set[str]](set)
    for placing in placings:
        if own := {question for question in placing.questions if question.startswith(_INSTANCER)}:
            corners = np.reshape(placing.matrices, (-1, 4, 4))[:, :3] @ np.append(placing.corner, 1)
            for instancer, corner, row in zip(placing.instancers, corners, placing.answers, strict=True):
                members[instancer].append((corner, placing.questions, row))
                asked[instancer] |= own
    for instancer in filter(_has_nodes, members):
        corners, questions, rows = zip(*members[instancer], strict=True)
        for question, number, value in _inherited(instancer, asked[instancer], np.array(corners)):
            if question in questions[number]:
                rows[number][questions[number].index(question)] = value


def _has_nodes(instancer: Any) -> bool:
    parts = instancer and reachable(
        [instancer], lambda obj: getattr(obj.instance_collection, "all_objects", ())
    )
    return any(modifier.type == "NODES" for obj in parts or () for modifier in obj.modifiers)


def _inherited(instancer: Any, questions: set[str], corners: Floats) -> Iterator[tuple[str, int, Any]]:
    """Each question, instance and answer that an object's instance attributes give, at any depth of nesting.

    Python is not given those. So nodes put a box in the place of each mesh and realise the boxes, which
    inherit them. An instance is known again by (n, 3) the low corner of its box, in the scene's space.
    """
    with at_render_settings([instancer]), ExitStack() as stack:
        data = probed(stack, instancer, _realised_boxes)
        names = {
            each: _OWN_ID if each == _INSTANCER + "id" else each[len(_INSTANCER) :] for each in questions
        }
        layers = {each: read_attribute(data, name) for each, name in names.items() if name in data.attributes}
        places = read_positions(data)[::_BOX_CORNERS]
    numbers, boxes = _paired(corners, places) if layers else ([], [])
    for question, layer in layers.items():
        values = _as_colours(layer.values[:: len(layer.values) // len(places)][boxes]).tolist()
        yield from zip([question] * len(values), numbers, values, strict=True)


def _realised_boxes(graph: Graph, geometry: Socket) -> Socket:
    """A mesh may share its instance with curves, so the boxes of the meshes alone are there too."""
    join = graph.node("JoinGeometry")
    for each in graph("MeshToPoints", geometry, Radius=0), geometry:
        graph.tree.links.new(graph("BoundBox", each), join.inputs[0])
    details: Any = {"Name": _OWN_ID, "Value": graph("InputID"), "data_type": "INT", "domain": "INSTANCE"}
    return graph("RealizeInstances", graph("StoreNamedAttribute", join.outputs[0], **details))


def _paired(points: Floats, others: Floats) -> tuple[Sequence[int], Sequence[int]]:
    """The indices of (n, 3) points and of (m, 3) others in the same places. Ties pair off in order."""
    tree, pairs = KDTree(len(others)), dict[int, int]()
    for number, place in enumerate(others.tolist()):
        tree.insert(place, number)
    tree.balance()
    reach = _SAME_PLACE * float(np.abs(others).max(initial=1e-3))
    for number, place in enumerate(points.tolist()):
        near = [(round(8 * gap / reach), other) for _, other, gap in tree.find_range(place, reach)]
        if free := [each for each in near if each[1] not in pairs]:
            pairs[min(free)[1]] = number
    return list(pairs.values()), list(pairs)
