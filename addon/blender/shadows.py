"""Materials as Cycles' shadow rays find them: cut-outs, clear and tinted panes, and fog."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...core.arrays import groups
from ...core.hashing import fingerprint
from ...core.jobs import Job, portion
from ...core.mesh import Attribute
from ...core.scene import Model, Scenery
from ...core.scene.scenery import extent_of
from ...core.shading import Paint
from ...core.shading.casters import DIFFUSE_RAYS, SHADOW_RAYS, Casters, ShadowPaint, linking_of
from ...core.shading.crowds import clusters, on_instances, subset
from ...core.shading.expressions import ONE, UNKNOWN, ZERO, Value
from .crowds import as_one, can_bake_as_one, from_attributes
from .evaluated import Shown
from .material_bake import paints_job, tells_instances_apart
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
from .volumes import is_smoke_domain, read_extinction, with_measured_volume

_CHANNELS = "transparency", "transmission"
_TEXELS_ACROSS, _MOST_TEXELS = 256, 1_000_000
_CROWD, _MOST_BAKED_APART = 16, 64
"""Cycles takes a moment to start. More instances than the first are baked as one mesh if they can be, and
otherwise neighbours share bakes, so that there are no more than the second."""
_SEE_THROUGH = "Alpha", "Transmission Weight"
_SAME_ON_ALL = "Backfacing", "Parametric", "Pointiness", "Random Per Island", "Material Index"
_MOST_CACHED = 8
_baked: dict[str, tuple[list[Model], list[Paint]]] = {}
"""The latest models and paints that took Cycles to make, which do not change as a lamp moves."""


def lets_light_through(material: Any) -> bool:
    return cached(lambda: is_clear(uncovered(material)), ("is clear", material))


def culls_backs(material: Any) -> bool:
    return bool(material := uncovered(material)) and material.use_backface_culling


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
            return Paint(culls_backs=culls_backs(material))
        if not (output := output_node(material)):
            return super().paint(material)
        surface, volume = output.inputs["Surface"], output.inputs["Volume"]
        extinction = read_extinction(volume, self._value)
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


class _CrowdReader(ShadowReader):
    def for_baking(self, stack: ExitStack, material: Any) -> Any:
        return rewired(stack, super().for_baking(stack, material), from_attributes)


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
        crowds, others = list[Model](), list[Model]()
        for model in models:
            nodes = _placed_nodes(model, materials)
            if len(model.matrices) > _CROWD and nodes and can_bake_as_one(nodes):
                crowds += [subset(model, own) for own in groups(np.linalg.det(model.matrices[:, :3, :3]) < 0)]
            else:
                others += clusters(model, _MOST_BAKED_APART) if nodes else [model]
        done, paints = yield from portion(_by_firsts_job(others, materials, detail, limit, reader), 0, 0.5)
        if crowds:
            done += yield from portion(_crowds_job(crowds, materials, detail, limit, paints), 0.5, 1)
        found = done, paints
    if len(found[1]) > len(materials):
        _baked[key] = found
        if len(_baked) > _MOST_CACHED:
            del _baked[next(iter(_baked))]
    return found


def _first(model: Model) -> Model:
    return replace(model, matrices=model.matrices[:1], names=model.names[:1])


def _baked_job(
    models: Sequence[Model], materials: Sequence[str], detail: float, limit: float, reader: ShadowReader
) -> Job[tuple[list[Model], list[Paint]]]:
    """`paints_job`, with the models in the same order. Each is known again by its own view of the corners."""
    marked = [replace(model, corners=model.corners.view()) for model in models]
    own = [lookup(name, "materials") for name in materials]
    painted, paints = yield from paints_job(marked, own, detail, limit, _CHANNELS, reader)
    by_mark = {id(model.corners): model for model in painted}
    return [by_mark[id(model.corners)] for model in marked], paints


def _by_firsts_job(
    models: Sequence[Model], materials: Sequence[str], detail: float, limit: float, reader: ShadowReader
) -> Job[tuple[list[Model], list[Paint]]]:
    """The first instance of each model stands for the rest."""
    firsts, paints = yield from _baked_job(list(map(_first, models)), materials, detail, limit, reader)
    done = []
    for model, first in zip(models, firsts, strict=True):
        slots = first.materials.copy()
        for slot, paint in enumerate([paints[number] for number in slots]):
            if isinstance(paint, ShadowPaint) and not isinstance(paint.extinction, tuple):
                yield 1.0
                material = uncovered(lookup(materials[model.materials[slot]], "materials"))
                slots[slot] = len(paints)
                paints.append(with_measured_volume(paint, material, first))
        done.append(replace(model, materials=slots))
    return done, paints


def _crowds_job(
    crowds: Sequence[Model], materials: Sequence[str], detail: float, limit: float, paints: list[Paint]
) -> Job[list[Model]]:
    """Each is all mirrored or all not, so a scenery keeps its instances in order. It adds to `paints`."""
    Scenery(crowds, limit)  # It refuses too many triangles, before any are copied.
    area = sum(len(model.matrices) * extent_of([_first(model)]) ** 2 for model in crowds)
    detail, done = min(detail, np.sqrt(_MOST_TEXELS / (area or 1))), []
    wholes, baked = yield from _baked_job(list(map(as_one, crowds)), materials, detail, limit, _CrowdReader())
    for model, whole in zip(crowds, wholes, strict=True):
        done.append(replace(model, materials=len(paints) + np.arange(len(whole.materials), dtype=np.int32)))
        for paint in (baked[number] for number in whole.materials):
            found: Any = {name: on_instances(getattr(paint, name), whole.mesh) for name in _CHANNELS}
            paints.append(replace(paint, **found))
    return done


def _placed_nodes(model: Model, materials: Sequence[str]) -> list[Any]:
    """All that bear on its shadows, if those can differ between its instances."""
    if len(model.matrices) == 1 or not len(model.corners):
        return []
    own = [uncovered(lookup(materials[number], "materials")) for number in model.materials]
    outputs = filter(None, map(output_node, filter(is_clear, own)))
    nodes = [node for output in outputs for node in _shading_shadows(output)]
    read = (socket for node in filter(tells_instances_apart, nodes) for socket in node.outputs)
    return nodes if any(socket.is_linked and socket.name not in _SAME_ON_ALL for socket in read) else []


def _shading_shadows(output: Any) -> list[Any]:
    """The nodes that can bear on how much light a material lets through."""
    sockets, nodes = [output.inputs["Surface"]], upstream(output.inputs["Volume"])
    for socket in sockets:
        node = getattr(source_of(socket), "node", None)
        if not node or socket.type != "SHADER" or node.type == "GROUP":
            nodes += upstream(socket)
        elif node.type in ("MIX_SHADER", "ADD_SHADER", "BSDF_TRANSPARENT"):
            sockets += node.inputs
        else:
            sockets += [each for each in node.inputs if each.name in _SEE_THROUGH]
    return nodes


@dataclass(eq=False)
class ShadowCasting:
    """All that casts shadows, with its materials still to be read. That is done once, and only if needed."""

    models: list[Model]
    materials: list[str]
    signatures: list[str]
    """For each material. It is empty for one that lets no light through."""
    culls_backs: list[bool]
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
        names = [reference(each) if each else "" for each in shown.materials]
        return cls(models, names, signatures, list(map(culls_backs, shown.materials)))

    def job(self, limit: float) -> Job[Casters]:
        if not self._casters:
            solid, clear = list[Model](), list[Model]()
            for model in self.models:
                (clear if any(self.signatures[number] for number in model.materials) else solid).append(model)
            clear = [model for model in clear if not is_smoke_domain(lookup(model.names[0]))]
            key = fingerprint(clear, self.signatures)
            clear, paints = yield from shadow_paints_job(clear, self.materials, key, limit, ShadowReader())
            self._casters = Casters(Scenery([*solid, *clear], limit), paints, key)
        return self._casters
