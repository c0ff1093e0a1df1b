"""Materials as Cycles' shadow rays find them: cut-outs, clear and tinted panes, and fog."""

from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...core.hashing import fingerprint
from ...core.jobs import Job
from ...core.mesh import Attribute
from ...core.scene import Model, Scenery
from ...core.scene.scenery import extent_of
from ...core.shading import Paint
from ...core.shading import expressions as ex
from ...core.shading.casters import DIFFUSE_RAYS, SHADOW_RAYS, Casters, ShadowPaint, linking_of
from ...core.shading.expressions import ONE, UNKNOWN, ZERO, Value
from .evaluated import Shown
from .material_bake import paints_job
from .material_paint import PaintReader
from .material_read import (
    is_clear,
    material_inputs,
    material_signature,
    output_node,
    paint_layers,
    source_of,
    uncovered,
    upstream,
)
from .objects import lookup, reference
from .read_cache import cached
from .rewiring import light_path, rewired

_CHANNELS = "transparency", "transmission"
_TEXELS_ACROSS, _MOST_TEXELS = 256, 1_000_000
_MOST_BAKED_APART = 16
"""A model with more instances than this has one bake for them all, even if its nodes tell them apart."""
_MOST_CACHED = 8
_baked: dict[str, tuple[list[Model], list[Paint]]] = {}
"""The latest models and paints that took Cycles to make, which do not change as a lamp moves."""


def lets_light_through(material: Any) -> bool:
    return cached(lambda: is_clear(uncovered(material)), ("is clear", material))


def shadow_layers(data: Any, materials: list[Any]) -> dict[str, Attribute]:
    """Colours are left out if nothing reads them, since every bake changes them."""
    if not (clear := list(filter(lets_light_through, materials))):
        return {}
    trees = filter(None, (getattr(block, "node_tree", block) for block in material_inputs(clear)))
    kinds = {node.type for tree in trees for node in getattr(tree, "nodes", ())}
    reads_colours, layers = bool(kinds & {"VERTEX_COLOR", "ATTRIBUTE"}), paint_layers(data, materials)
    return {name: layer for name, layer in layers.items() if reads_colours or "COLOR" not in layer.kind}


class ShadowReader(PaintReader):
    """Gives each material's `ShadowPaint`."""

    _is_behind = False

    def paint(self, material: Any, channels: Sequence[str] = _CHANNELS) -> Paint:
        if not (material := uncovered(material)) or not is_clear(material):
            return Paint(culls_backs=bool(material) and material.use_backface_culling)
        if not (output := output_node(material)):
            return super().paint(material)
        surface, volume = output.inputs["Surface"], output.inputs["Volume"]
        extinction = self._extinction(volume)
        extinction = extinction if isinstance(extinction, tuple) else ZERO
        if source_of(volume) and not source_of(surface):
            return ShadowPaint(transparency=ONE, extinction=extinction)
        front, behind = super().paint(material), None
        if any(
            node.type == "NEW_GEOMETRY" and node.outputs["Backfacing"].links for node in upstream(surface)
        ):
            reader = ShadowReader(self._uv_map, self._colours, self._white)
            reader._is_behind, reader._picture = True, self._picture
            found: Any = {name: reader.shader(surface, name) for name in _CHANNELS}
            behind = None if UNKNOWN in found.values() else Paint(**found)
        kept = {name: getattr(front, name) for name in (*_CHANNELS, "culls_backs")}
        return ShadowPaint(**kept, behind=behind, extinction=extinction)

    def for_baking(self, stack: ExitStack, material: Any) -> Any:
        return rewired(stack, material, lambda _, node: light_path(node, "Shadow"))

    def shader(self, socket: Any, channel: str) -> Value:
        if channel not in _CHANNELS or not (source := source_of(socket)):
            return ZERO
        node = source.node
        if node.type == "BSDF_TRANSPARENT" and channel == "transparency":
            return self._value(node.inputs["Color"])
        return ZERO if node.type == "HOLDOUT" or _is_unlit(node) else super().shader(socket, channel)

    def _read_outputs(self, node: Any) -> dict[str, Value]:
        if node.type == "NEW_GEOMETRY":
            return {"Backfacing": ONE if self._is_behind else ZERO}
        answers: dict[str, Value] = {name: (value,) for name, value in light_path(node, "Shadow").items()}
        return answers or super()._read_outputs(node)

    def _extinction(self, socket: Any) -> Value:
        """Of what is plugged into a volume input: absorption and scattering together."""
        if not (source := source_of(socket)):
            return ZERO
        node, kind = source.node, source.node.type

        def value(name: str) -> Value:
            return self._value(node.inputs[name])

        if kind in ("MIX_SHADER", "ADD_SHADER"):
            sides = [self._extinction(each) for each in node.inputs if each.type == "SHADER"]
            return (
                ex.add(*sides)
                if kind == "ADD_SHADER"
                else ex.mix(ex.saturate(self._value(node.inputs[0])), *sides)
            )
        if kind == "VOLUME_COEFFICIENTS":
            return ex.add(value("Absorption Coefficients"), value("Scatter Coefficients"))
        if kind == "PRINCIPLED_VOLUME":
            share = ex.apply(
                lambda a, b: a + (1 - a).clip(0) * (1 - np.sqrt(b)).clip(0),
                value("Color"),
                value("Absorption Color"),
            )
        elif kind in ("VOLUME_SCATTER", "VOLUME_ABSORPTION"):
            share = value("Color") if kind == "VOLUME_SCATTER" else ex.complement(value("Color"))
        else:
            return ZERO
        return ex.multiply(share, value("Density"))


def _is_unlit(node: Any) -> bool:
    """Whether it is how an unlit glTF material is imported, which only the camera sees.

    That keeps its glow from lighting other things. It stands for a solid surface all the same.
    """
    sources = list(map(source_of, node.inputs)) if node.type == "MIX_SHADER" else [None]
    kinds = [source and source.node.type for source in sources]
    return kinds == ["LIGHT_PATH", "BSDF_TRANSPARENT", "EMISSION"] and sources[0].name == "Is Camera Ray"


def shadow_paints_job(
    models: Sequence[Model], materials: Sequence[str], key: str, limit: float, reader: ShadowReader
) -> Job[tuple[list[Model], list[Paint]]]:
    """As `paints_job`, for materials by name. `key` must change when they or the models do."""
    if not (found := _baked.pop(key, None)):
        sizes = np.array([extent_of([_first(model)]) for model in models] or [1])
        detail = min(_TEXELS_ACROSS / (np.median(sizes) or 1), np.sqrt(_MOST_TEXELS / (sizes @ sizes or 1)))
        own, done = [lookup(name, "materials") for name in materials], list[Model]()
        crowds = {_kind(model): model for model in models if len(model.matrices) > _MOST_BAKED_APART}
        few = [_first(model) if _kind(model) in crowds else model for model in models]
        painted, paints = yield from paints_job(few, own, detail, limit, _CHANNELS, reader)
        for model in painted:
            done.append(replace(crowds.get(_kind(model), model), materials=model.materials))
        found = done, paints
    if len(found[1]) > len(materials):
        _baked[key] = found
        if len(_baked) > _MOST_CACHED:
            del _baked[next(iter(_baked))]
    return found


def _first(model: Model) -> Model:
    return replace(model, matrices=model.matrices[:1], names=model.names[:1])


def _kind(model: Model) -> Hashable:
    """What a model has in common with its instances, and with no other model."""
    return id(model.corners), linking_of(model)


@dataclass(eq=False)
class ShadowCasting:
    """All that casts shadows, with its materials still to be read. That is done once, and only if needed."""

    models: list[Model]
    materials: list[str]
    signatures: list[str]
    """For each material. It is empty for one that lets no light through."""
    _casters: Casters | None = field(default=None, repr=False)

    @classmethod
    def of(cls, shown: Shown) -> "ShadowCasting":
        signatures = [
            fingerprint(list(map(material_signature, material_inputs([each]))))
            if lets_light_through(each)
            else ""
            for each in shown.materials
        ]
        models = [
            model for model in shown.models if not linking_of(model).lets_by >= {SHADOW_RAYS, DIFFUSE_RAYS}
        ]
        return cls(models, [reference(each) if each else "" for each in shown.materials], signatures)

    def job(self, limit: float) -> Job[Casters]:
        if not self._casters:
            solid, clear = list[Model](), list[Model]()
            for model in self.models:
                (clear if any(self.signatures[number] for number in model.materials) else solid).append(model)
            key = fingerprint(clear, self.signatures)
            clear, paints = yield from shadow_paints_job(clear, self.materials, key, limit, ShadowReader())
            self._casters = Casters(Scenery([*solid, *clear], limit), paints, key)
        return self._casters
