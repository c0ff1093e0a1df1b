"""The attributes that Geometry Nodes put on instances, at any depth of nesting.

Python is not given those. So nodes put a box in the place of each mesh and realise the boxes, which inherit
them. An instance is then known again by where the low corner of its box is.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from mathutils.kdtree import KDTree

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.graphs import reachable
from .attributes import read_attribute, read_positions
from .instancing import INSTANCER, Placing, as_colours
from .nodes import Graph, Socket
from .objects import lookup
from .probes import probed
from .render_settings import at_render_settings

_ID, _OWN_ID = INSTANCER + "id", "facetry_id"
"""Realising makes new ids, so the old ones are kept under another name."""
_BOX_CORNERS = 8
_SAME_PLACE = 1e-6
"""As a share of the largest coordinate."""


def answer_from_nodes(placings: Sequence[Placing]) -> None:
    """These attributes come before any property of the same name."""
    members, asked = defaultdict(list), defaultdict[str, set[str]](set)
    for placing in placings:
        if own := {question for question in placing.questions if question.startswith(INSTANCER)}:
            corners = np.reshape(placing.matrices, (-1, 4, 4))[:, :3] @ [*placing.corner, 1]
            for instancer, corner, row in zip(placing.instancers, corners, placing.answers, strict=True):
                members[instancer].append((corner, placing.questions, row))
                asked[instancer] |= own
    for name in filter(None, members):
        _check_in_reach(instancer := lookup(name), asked[name])
        places, columns = _inherited(instancer, asked[name])
        corners, questions, rows = zip(*members[name], strict=True)
        for number, box in _paired(np.array(corners), places) if columns else ():
            for place, question in enumerate(questions[number]):
                if question in columns:
                    rows[number][place] = columns[question][box]


def _parts(instancer: Any) -> list[Any]:
    """It, and all in the collections that it instances."""
    return list(reachable([instancer], lambda obj: getattr(obj.instance_collection, "all_objects", ())))


def _scattered_by(obj: Any) -> Iterator[Any]:
    """What it puts on its vertices, its faces or its particles."""
    yield from obj.children if obj.instance_type in ("VERTS", "FACES") else ()
    for settings in (system.settings for system in obj.particle_systems):
        if settings.render_type == "OBJECT" and settings.instance_object:
            yield settings.instance_object
        elif settings.render_type == "COLLECTION":
            yield from getattr(settings.instance_collection, "all_objects", ())


def _check_in_reach(instancer: Any, questions: set[str]) -> None:
    """Nodes do not see instances on vertices, faces or particles, nor any that are nested in those."""
    for source in (each for part in _parts(instancer) for each in _scattered_by(part)):
        if lost := sorted(_inherited(source, questions - {_ID})[1]):
            raise InputError(
                f"{instancer.name}: the attribute '{lost[0].removeprefix(INSTANCER)}' of the instances in "
                f"'{source.name}' cannot be read when it is instanced so: scatter it with Geometry Nodes"
            )


def _inherited(instancer: Any, questions: set[str]) -> tuple[Floats, dict[str, Floats]]:
    """The (boxes, 3) low corners in the scene's space, and (boxes, 4) for each question that has answers."""
    if not any(modifier.type == "NODES" for obj in _parts(instancer) for modifier in obj.modifiers):
        return np.zeros((0, 3)), {}
    names = {each: _OWN_ID if each == _ID else each.removeprefix(INSTANCER) for each in questions}
    with at_render_settings([instancer]), ExitStack() as stack:
        data = probed(stack, instancer, _realised_boxes)
        layers = {each: read_attribute(data, name) for each, name in names.items() if name in data.attributes}
        return read_positions(data)[::_BOX_CORNERS], {
            each: as_colours(layer.values[::_BOX_CORNERS])
            for each, layer in layers.items()
            if layer.domain == "POINT"
        }


def _realised_boxes(graph: Graph, geometry: Socket) -> Socket:
    """A mesh may share its instance with curves, so the boxes of the meshes alone are there too."""
    join = graph.node("JoinGeometry")
    for each in graph("MeshToPoints", geometry, Radius=0), geometry:
        graph.tree.links.new(graph("BoundBox", each), join.inputs[0])
    details: Any = {"Name": _OWN_ID, "Value": graph("InputID"), "data_type": "INT", "domain": "INSTANCE"}
    return graph("RealizeInstances", graph("StoreNamedAttribute", join.outputs[0], **details))


def _paired(points: Floats, others: Floats) -> Iterator[tuple[int, int]]:
    """The indices of (n, 3) points and of (m, 3) others in the same places. Ties pair off in order."""
    tree, taken = KDTree(len(others)), set[int]()
    for number, place in enumerate(others.tolist()):
        tree.insert(place, number)
    tree.balance()
    reach = _SAME_PLACE * float(np.abs(others).max(initial=1e-3))
    for number, place in enumerate(points.tolist()):
        near = [(gap // reach, other) for _, other, gap in tree.find_range(place, 10 * reach)]
        if free := [each for each in near if each[1] not in taken]:
            taken.add(other := min(free)[1])
            yield number, other
