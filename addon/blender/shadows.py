"""Materials as Cycles' shadow rays find them: cut-outs, clear and tinted panes, and fog."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...core.hashing import fingerprint
from ...core.jobs import Job, portion
from ...core.mesh import Attribute
from ...core.scene import Model, Scenery
from ...core.scene.scenery import extent_of
from ...core.shading import Paint
from ...core.shading.casters import DIFFUSE_RAYS, SHADOW_RAYS, Casters, ShadowPaint, linking_of
from ...core.shading.expressions import ONE, UNKNOWN, ZERO, Value
from .instancing import questions_in
from .linking import LinkedShown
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
from .volume_grids import Grids
from .volumes import read_extinction, volumes_differ, volumes_job

_CHANNELS = "transparency", "transmission"
_TEXELS_ACROSS, _MOST_TEXELS = 256, 1_000_000
_FEW = 16
"""More instances than this share their texels, if each needs its own."""
_SEE_THROUGH = "Alpha", "Transmission Weight"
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


def shadow_questions(material: Any) -> set[str]:
    return questions_in(ShadowReader().nodes(material)) if lets_light_through(material) else set()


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

    def keeps_crowds(self, material: Any) -> bool:
        return not volumes_differ(material)

    def nodes(self, material: Any) -> list[Any]:
        if not (output := output_node(material)):
            return []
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

    def for_baking(self, stack: ExitStack, material: Any) -> Any:
        return rewired(stack, material, lambda _, node: light_path(node, "Shadow"))

    def shader(self, socket: Any, channel: str) -> Value:
        if channel not in _CHANNELS or not (source := source_of(socket)):
            return ZERO
        node = source.node
        if node.type == "BSDF_TRANSPARENT" and channel == "transparency":
            return self._value(node.inputs["Color"])
        return ZERO if node.type == "HOLDOUT" or is_unlit(node) else super().shader(socket, channel)

    def _read_outputs(self, node: Any) -> dict[str, Value]:
        if node.type == "NEW_GEOMETRY":
            return {"Backfacing": ONE if self._is_behind else ZERO}
        answers: dict[str, Value] = {name: (value,) for name, value in light_path(node, "Shadow").items()}
        return answers or super()._read_outputs(node)


def is_unlit(node: Any) -> bool:
    """Whether it is how an unlit glTF material is imported, which only the camera sees.

    That keeps its glow from lighting other things. It stands for a solid surface all the same.
    """
    sources = list(map(source_of, node.inputs)) if node.type == "MIX_SHADER" else [None]
    kinds = [source and source.node.type for source in sources]
    return kinds == ["LIGHT_PATH", "BSDF_TRANSPARENT", "EMISSION"] and sources[0].name == "Is Camera Ray"


def shadow_paints_job(
    models: Sequence[Model],
    materials: Sequence[str],
    key: str,
    limit: float,
    reader: ShadowReader,
    grids: Mapping[int, Grids] | None = None,
) -> Job[tuple[list[Model], list[Paint]]]:
    """As `paints_job`, for materials by name. `key` must change when they, the models or the `grids` do."""
    if not (found := _baked.pop(key, None)):
        grids, own = grids or {}, [uncovered(lookup(name, "materials")) for name in materials]
        varies = [
            lets_light_through(each) and any(map(tells_instances_apart, reader.nodes(each))) for each in own
        ]
        # Each is known again by its own view of the corners.
        marked = [replace(model, corners=model.corners.view()) for model in models]
        surfaces = [None if number in grids else each for number, each in enumerate(own)]
        job = paints_job(marked, surfaces, _detail(models, varies), limit, _CHANNELS, reader)
        painted, paints = yield from portion(job, 0, 0.5)
        for number in grids:
            paints[number] = ShadowPaint(transparency=ONE, extinction=UNKNOWN)
        slots = {id(model.corners): model.materials.tolist() for model in marked}
        contents = [[(materials[n], grids.get(n)) for n in slots[id(model.corners)]] for model in painted]
        found = (yield from portion(volumes_job(painted, contents, paints, limit), 0.5, 1)), paints
    if len(found[1]) > len(materials):
        _baked[key] = found
        if len(_baked) > _MOST_CACHED:
            del _baked[next(iter(_baked))]
    return found


def _detail(models: Sequence[Model], varies: Sequence[bool]) -> Callable[[Model], float]:
    """Texels to a scene unit, for each model. `varies` is whether each material tells instances apart."""

    def is_crowd(model: Model) -> bool:
        return len(model.matrices) > _FEW and any(varies[number] for number in model.materials)

    sizes = np.array([extent_of([model.subset([0])]) for model in models] or [1])
    counts = np.array([len(model.matrices) * is_crowd(model) for model in models] or [0])
    detail = min(_TEXELS_ACROSS / (np.median(sizes) or 1), np.sqrt(_MOST_TEXELS / (sizes @ sizes or 1)))
    in_crowds = min(detail, np.sqrt(_MOST_TEXELS / (counts @ sizes**2 or 1)))
    return lambda model: in_crowds if is_crowd(model) else detail


@dataclass(eq=False)
class ShadowCasting:
    """All that casts shadows, with its materials still to be read. That is done once, and only if needed."""

    models: list[Model]
    materials: list[str]
    signatures: list[str]
    """For each material. It is empty for one that lets no light through."""
    culls_backs: list[bool]
    grids: dict[int, Grids]
    _casters: Casters | None = field(default=None, repr=False)

    @classmethod
    def of(cls, shown: LinkedShown) -> "ShadowCasting":
        signatures = [
            fingerprint(list(map(material_signature, material_inputs([each]))))
            if lets_light_through(each)
            else ""
            for each in shown.materials
        ]
        models = [
            model for model in shown.models if not linking_of(model).lets_by >= {SHADOW_RAYS, DIFFUSE_RAYS}
        ]
        for number, grids in shown.grids.items():
            signatures[number] = fingerprint(signatures[number], grids)
        names = [reference(each) if each else "" for each in shown.materials]
        return cls(models, names, signatures, list(map(culls_backs, shown.materials)), shown.grids)

    def job(self, limit: float) -> Job[Casters]:
        if not self._casters:
            solid, clear = list[Model](), list[Model]()
            for model in self.models:
                (clear if any(self.signatures[number] for number in model.materials) else solid).append(model)
            key = fingerprint(clear, self.signatures)
            clear, paints = yield from shadow_paints_job(
                clear, self.materials, key, limit, ShadowReader(), self.grids
            )
            self._casters = Casters(Scenery([*solid, *clear], limit), paints, key)
        return self._casters
