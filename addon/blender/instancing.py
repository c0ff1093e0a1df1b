"""What a material's nodes ask of each instance, and the answers that Cycles would give.

A question is a key of `Model.instance_attributes`, and its answer is four numbers.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.scene import Model
from ...core.shading.crowds import object_random
from .material_read import shading_nodes
from .objects import lookup

Questions = Callable[[Any], set[str]]
"""Gives those of a material that matter to a tool."""
INSTANCER = "INSTANCER "
FIRST = "first"
"""Stands for the first of a colour's numbers, which unlike Fac and Alpha is never rounded on its way."""
_OBJECT_INFO = {
    "Location": ("Location", "Vector"),
    "Color": ("Color", "Color"),
    "Alpha": ("Color", "Alpha"),
    "Object Index": ("Index", FIRST),
    "Random": ("Random", FIRST),
}


@dataclass(eq=False)
class Placing:
    """The instances of one mesh, as a dependency graph lists them."""

    questions: list[str]
    corner: Floats
    """(3,) the low one of the mesh's bounds, which is read only if there are questions."""
    names: list[str] = field(default_factory=list)
    matrices: list[tuple[float, ...]] = field(default_factory=list)
    answers: list[list[Any]] = field(default_factory=list)
    instancers: list[str] = field(default_factory=list)

    def add(self, name: str, obj: Any, instance: Any, instancer: str) -> None:
        self.names.append(name)
        self.matrices.append(flat(instance.matrix_world))
        if self.questions:
            self.answers.append([answer(question, obj, instance) for question in self.questions])
            self.instancers.append(instancer)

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
    """For an object, or one of a dependency graph's instances of it. See too `instance_nodes.py`."""
    is_instance = bool(instance and instance.is_instance)
    match question.partition(" "):
        case "Location", _, _:
            return (*(instance or obj).matrix_world.translation, 1)
        case "Color", _, _:
            return tuple(obj.color)
        case "Index", _, _:
            return obj.pass_index, 0, 0, 1
        case "Random", _, _:
            return instance.random_id % 2**32 / 2**32 if is_instance else object_random(obj.name), 0, 0, 1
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
                return tuple(as_colours(value[None])[0])
    return 0, 0, 0, 0


def as_colours(values: Floats) -> Floats:
    """(n, 4) from (n,) greys or (n, up to 4) vectors."""
    values = values[:, None].repeat(3, axis=1) if values.ndim == 1 else values[:, :4]
    colours = np.tile(np.array([0, 0, 0, 1], np.float32), (len(values), 1))
    colours[:, : values.shape[1]] = values
    return colours
