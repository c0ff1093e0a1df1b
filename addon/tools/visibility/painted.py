"""Reading as much of the materials as a drawing needs: their alpha, and for fills their colours too."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from ....core.errors import InputError
from ....core.jobs import Job
from ....core.mesh import Attribute
from ....core.scene import Scenery
from ....core.scene.scenery import extent_of
from ....core.shading.paints import FLAT_CHANNELS, Paint
from ...blender.evaluated import Layers, read_shown, shape_signature
from ...blender.instancing import all_questions
from ...blender.material_bake import paints_job
from ...blender.material_paint import PaintReader
from ...blender.material_read import (
    is_clear,
    material_inputs,
    material_signature,
    output_node,
    paint_layers,
    uncovered,
)

_TEXELS_ACROSS = 400


class _AlphaReader(PaintReader):
    """It loads no image that only gives colour. One that is missing cuts nothing out, as in a render."""

    def paint(self, material: Any, channels: Sequence[str] = ()) -> Paint:
        if output := is_clear(material) and output_node(material):
            with suppress(InputError):
                return Paint(transparency=self.shader(output.inputs["Surface"], "transparency"))
        return Paint()


def painted(
    objects: list[Any], marks: Layers | None, fills: bool, limit: float
) -> Job[tuple[Scenery, list[Paint]]]:
    """What is to be drawn, and its paints. The scene is read at once."""
    has_alpha = cache(is_clear)

    def layers(data: Any, slots: list[Any]) -> dict[str, Attribute]:
        found = paint_layers(data, slots) if fills or any(map(has_alpha, slots)) else {}
        return found | (marks(data, slots) if marks else {})

    shown = read_shown(objects, layers, all_questions if fills else _clear_questions)
    materials = shown.materials if fills or any(map(has_alpha, shown.materials)) else []
    detail = _TEXELS_ACROSS / (extent_of(shown.models) or 1) if materials else 0
    channels, reader = (FLAT_CHANNELS, PaintReader()) if fills else (["transparency"], _AlphaReader())
    baking = materials and paints_job(shown.models, materials, detail, limit, channels, reader)

    def job() -> Job[tuple[Scenery, list[Paint]]]:
        models, paints = (yield from baking) if baking else (shown.models, [Paint()])
        return Scenery(models, limit), paints

    return job()


def _clear_questions(material: Any) -> set[str]:
    return all_questions(material) if is_clear(material) else set()


def clear_inputs(objects: list[Any]) -> list[Any]:
    """The materials of these objects that can have holes, with their node groups and images."""
    return material_inputs(filter(is_clear, dict.fromkeys(_materials(objects))))


def drawn_signature(objects: list[Any], marks: Layers | None) -> tuple[object, ...]:
    """It changes when what `painted` reads for lines does."""
    if not (inputs := clear_inputs(objects)):
        return (shape_signature(objects, marks),)
    shapes = shape_signature(
        objects, lambda *each: paint_layers(*each) | (marks(*each) if marks else {}), _clear_questions
    )
    return shapes, list(map(material_signature, inputs)), [each in inputs for each in _materials(objects)]


def _materials(objects: list[Any]) -> Iterable[Any]:
    instanced = (each for obj in objects for each in getattr(obj.instance_collection, "all_objects", ()))
    return (uncovered(slot.material) for obj in (*objects, *instanced) for slot in obj.material_slots)
