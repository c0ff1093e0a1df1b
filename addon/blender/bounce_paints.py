"""Materials as a bounce finds them: the colour that they reflect, and the light that they give."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ...core.arrays import indices
from ...core.hashing import fingerprint
from ...core.jobs import Job, nth
from ...core.mesh import Attribute
from ...core.scene import Model, Scenery
from ...core.scene.scenery import extent_of
from ...core.shading import Paint, Picture
from ...core.shading import expressions as ex
from ...core.shading.expressions import ONE, UNKNOWN, ZERO, Value
from ...core.shading.paints import on_scenery
from ...core.shading.tinting import SUFFIX
from ...core.space.barycentric import spread_weights
from .material_bake import paints_job
from .material_paint import PaintReader
from .material_read import OWN_COLOURS, is_unlit, output_node, read_picture, source_of, uncovered
from .objects import lookup
from .read_cache import cached
from .rewiring import light_path, rewired

PAINTED = "facetry_painted"
"""The colours that a mesh renders with, or would if no light had been baked."""
_CHANNELS = "colour", "emission"
_PICTURE_SIDE = 512
_PROBES, _TEXELS_ACROSS = 256, 48
_SHEEN = 0.05
"""What a Principled surface's highlights add to its albedo, over all directions."""
_MOST_CACHED = 1000
_means: dict[str, dict[str, Any]] = {}
"""The mean of each channel that took Cycles to read, by the material's signature."""


def is_light(name: str, baked: frozenset[str]) -> bool:
    """Whether a layer holds light, given the names of those that bakes write."""
    return name in baked or name.endswith(SUFFIX)


def painted_layers(
    layers: Mapping[str, Attribute], shown: str, baked: frozenset[str]
) -> dict[str, Attribute]:
    """A mesh's `paint_layers` less any light, or each bake would darken the next."""
    kept = {name: each for name, each in layers.items() if not is_light(name, baked) and name != OWN_COLOURS}
    if shown.endswith(SUFFIX):
        shown = next((name for name, each in kept.items() if "COLOR" in each.kind), "")
    return kept | ({PAINTED: kept[shown]} if shown in kept else {})


class BounceReader(PaintReader):
    """Gives each material's colour and emission. The `baked` attributes count as white."""

    def __init__(self, baked: frozenset[str]) -> None:
        super().__init__(colours=PAINTED)
        self._baked, self._picture = (
            baked,
            cache(lambda image: cached(lambda: _small(image), ("small", image))),
        )

    def paint(self, material: Any, channels: Sequence[str] = _CHANNELS) -> Paint:
        if not (output := output_node(uncovered(material))):
            return super().paint(material) if uncovered(material) else Paint()
        colour, emission = (self.shader(output.inputs["Surface"], name) for name in _CHANNELS)
        return Paint(colour, emission=emission)

    def for_baking(self, stack: ExitStack, material: Any) -> Any:
        def answers(graph: Any, node: Any) -> Mapping[str, Any]:
            if node.type not in ("VERTEX_COLOR", "ATTRIBUTE"):
                return light_path(node, "Diffuse")
            name = getattr(node, "layer_name", None) or getattr(node, "attribute_name", "")
            return {socket.name: 1.0 for socket in node.outputs if is_light(name, self._baked)}

        return rewired(stack, material, answers)

    def shader(self, socket: Any, channel: str) -> Value:
        node = getattr(source_of(socket), "node", None)
        if node and is_unlit(node):
            return super().shader(node.inputs[2], "emission") if channel == "colour" else ZERO
        value = super().shader(socket, channel)
        if node and node.type == "BSDF_PRINCIPLED" and channel == "colour":
            level = node.inputs["Specular IOR Level"]
            return ex.mix((_SHEEN * (level.is_linked or 2 * level.default_value),), value, ONE)
        return value

    def _read_outputs(self, node: Any) -> dict[str, Value]:
        answers: dict[str, Value] = {name: (value,) for name, value in light_path(node, "Diffuse").items()}
        return answers or super()._read_outputs(node)

    def _attribute(self, name: str) -> tuple[Value, Value]:
        if is_light(name, self._baked):
            return ONE, ONE
        return ex.attribute(name, (1.0,) * 4) if name == PAINTED else ex.attribute(name)


def _small(image: Any) -> Picture:
    picture = read_picture(image)
    step = -(-max(picture.pixels.shape) // _PICTURE_SIDE)
    return replace(picture, pixels=picture.pixels[step // 2 :: step, step // 2 :: step].copy())


def bounce_paints_job(
    models: Sequence[Model], materials: Sequence[str], signatures: Sequence[str], baked: frozenset[str]
) -> Job[list[Paint]]:
    """One for each material, by name. A channel that only Cycles can read is taken as its mean."""
    reader, paints = BounceReader(baked), []
    for number, name in enumerate(materials):
        paint = reader.paint(lookup(name, "materials"))
        if unknown := [channel for channel in _CHANNELS if getattr(paint, channel) is UNKNOWN]:
            if len(_means) > _MOST_CACHED:
                _means.clear()
            if not (means := _means.get(key := fingerprint(name, signatures[number], baked))):
                probe = next(_probes(models, number), None)
                job = probe and nth(_means_on(probe, name, unknown, reader), number, len(materials))
                means = _means[key] = (yield from job) if job else {}
            known: Any = dict.fromkeys(unknown, ZERO) | means
            paint = replace(paint, **known)
        paints.append(paint)
    return paints


def _probes(models: Sequence[Model], material: int) -> Iterator[Model]:
    """A few of the triangles that have a material, from each model that has any."""
    for model in models:
        if material in model.materials and len(own := np.flatnonzero(model.triangle_materials == material)):
            colours = model.mesh.attributes.get(PAINTED)
            mesh = model.mesh.with_attributes({"material_index": None, OWN_COLOURS: colours})
            corners = model.corners[own[:: 1 + len(own) // _PROBES]]
            yield replace(model.subset([0]), mesh=mesh, corners=corners, materials=indices(1))


def _means_on(probe: Model, name: str, channels: Sequence[str], reader: BounceReader) -> Job[dict[str, Any]]:
    detail, own = _TEXELS_ACROSS / (extent_of([probe]) or 1), [lookup(name, "materials")]
    models, paints = yield from paints_job([probe], own, detail, np.inf, channels, reader)
    scenery, count = Scenery(models), 16 * _PROBES
    totals = scenery.areas.cumsum(dtype=float)
    places = totals.searchsorted((np.arange(count) + 0.5) / count * totals[-1]), spread_weights(count)
    found = {
        each: on_scenery(scenery, [getattr(paint, each) for paint in paints], *places) for each in channels
    }
    return {channel: tuple(values.mean(axis=0).tolist()) for channel, values in found.items()}
