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
from ...core.shading.casters import DIFFUSE_RAYS, SHADOW_RAYS, Casters, ShadowPaint, check_casters, linking_of
from ...core.shading.expressions import ONE, UNKNOWN, ZERO, Value
from .bounce_paints import bounce_paints_job, painted_layers
from .instancing import questions_in
from .linking import LinkedShown
from .material_bake import paints_job, tells_instances_apart
from .material_paint import PaintReader
from .material_read import (
    is_clear,
    is_unlit,
    material_inputs,
    material_signature,
    output_node,
    paint_layers,
    source_of,
    uncovered,
    upstream,
)
from .mesh_write import active_layers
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
_PLAIN = {"OUTPUT_MATERIAL", "BSDF_PRINCIPLED", "BSDF_DIFFUSE", "EMISSION"}
"""Nodes that read no layer."""
_MOST_CACHED = 8
_baked: dict[str, tuple[list[Model], list[Paint]]] = {}
"""The latest models and paints that took Cycles to make, which do not change as a lamp moves."""
_latest: dict[bool, tuple[str, Casters]] = {}
"""The latest casters with bounces and without, and their keys. They hold the triangles sorted for rays."""


def lets_light_through(material: Any) -> bool:
    return cached(lambda: is_clear(uncovered(material)), ("is clear", material))


def culls_backs(material: Any) -> bool:
    return bool(material := uncovered(material)) and material.use_backface_culling


def signature_of(material: Any) -> str:
    """It changes when the material, or anything that it uses, does."""
    return cached(
        lambda: fingerprint(list(map(material_signature, material_inputs([material])))),
        ("signature", material),
    )


def shadow_layers(
    data: Any, materials: list[Any], baked: frozenset[str] | None = None
) -> dict[str, Attribute]:
    """Colours are left out if nothing reads them, since every bake changes them.

    For bounces, `baked` has the names of the attributes that hold light.
    """
    clear = list(filter(lets_light_through, materials))
    bounces = baked is not None and not _node_kinds(materials) <= _PLAIN
    layers, found = paint_layers(data, materials) if clear or bounces else {}, {}
    if bounces:
        found = _read_by(materials, painted_layers(layers, active_layers(data)[3], baked))
    return found | (_read_by(clear, layers) if clear else {})


def _node_kinds(materials: list[Any]) -> set[str]:
    trees = filter(None, (getattr(block, "node_tree", block) for block in material_inputs(materials)))
    return {node.type for tree in trees for node in getattr(tree, "nodes", ())}


def _read_by(materials: list[Any], layers: Mapping[str, Attribute]) -> dict[str, Attribute]:
    reads_colours = bool(_node_kinds(materials) & {"VERTEX_COLOR", "ATTRIBUTE"})
    return {name: layer for name, layer in layers.items() if reads_colours or "COLOR" not in layer.kind}


def shadow_questions(material: Any) -> set[str]:
    return questions_in(ShadowReader().nodes(material)) if lets_light_through(material) else set()


class ShadowReader(PaintReader):
    """Gives each material's `ShadowPaint`."""

    _is_behind = False
    looks: Mapping[str, Paint] = {}
    """By each material's name, the colour and the emission that its paint is to have for bounces."""

    def paint(self, material: Any, channels: Sequence[str] = _CHANNELS) -> Paint:
        look = self.looks.get(reference(own) if (own := uncovered(material)) else "", Paint())
        return replace(self._for_shadows(material), colour=look.colour, emission=look.emission)

    def _for_shadows(self, material: Any) -> Paint:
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
    baked: frozenset[str] | None
    """For bounces, the names of the attributes that hold light."""
    looks: list[str]
    """For bounces, every material's signature."""
    _casters: Casters | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, shown: LinkedShown, baked: frozenset[str] | None = None) -> "ShadowCasting":
        signatures = [signature_of(each) if lets_light_through(each) else "" for each in shown.materials]
        looks = [] if baked is None else list(map(signature_of, shown.materials))
        models = [
            model for model in shown.models if not linking_of(model).lets_by >= {SHADOW_RAYS, DIFFUSE_RAYS}
        ]
        for number, grids in shown.grids.items():
            signatures[number] = fingerprint(signatures[number], grids)
        names = [reference(each) if each else "" for each in shown.materials]
        return cls(
            models, names, signatures, list(map(culls_backs, shown.materials)), shown.grids, baked, looks
        )

    def job(self, limit: float) -> Job[Casters]:
        if not self._casters:
            check_casters(self.models, limit)
            key, has_bounces = fingerprint(self), self.baked is not None
            if _latest.get(has_bounces, [""])[0] != key:
                _latest[has_bounces] = key, (yield from self._read(limit))
            self._casters = _latest[has_bounces][1]
        return self._casters

    def _read(self, limit: float) -> Job[Casters]:
        solid, clear, reader = list[Model](), list[Model](), ShadowReader()
        for model in self.models:
            (clear if any(self.signatures[number] for number in model.materials) else solid).append(model)
        key = fingerprint(clear, self.signatures, self.culls_backs)
        if self.baked is not None:
            job = bounce_paints_job(self.models, self.materials, self.looks, self.baked)
            reader.looks = dict(zip(self.materials, (yield from portion(job, 0, 0.5)), strict=True))
            key = fingerprint(key, self.looks, self.baked, [model.mesh.attributes for model in solid])
        reading = shadow_paints_job(clear, self.materials, key, limit, reader, self.grids)
        clear, paints = yield from portion(reading, 0.5, 1)
        return Casters(Scenery([*solid, *clear]), paints, key)
