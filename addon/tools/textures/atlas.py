"""Reading all the objects that share an atlas, and baking it once for all of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ....core.arrays import Floats, indices
from ....core.errors import about
from ....core.hashing import fingerprint
from ....core.jobs import Job, nth, portion
from ....core.mesh import Attribute, Mesh
from ....core.mesh.layers import NORMALS, SHARP_FACE
from ....core.mesh.normals import MeshGeometry
from ....core.mesh.shading_modifiers import ShadingModifiers
from ....core.mesh.smoothing import shading_normals
from ....core.scene import Model, Scenery
from ....core.settings.textures import MapBaking
from ....core.shading import Paint, Picture
from ....core.shading.paints import SURFACE_CHANNELS
from ....core.textures.map_images import MapImages, map_images
from ....core.textures.material_maps import bake_maps_job, check_map_size
from ....core.textures.targets import Target
from ...blender.attributes import material_indices
from ...blender.evaluated import Shown
from ...blender.material_bake import paints_job
from ...blender.material_links import untextured
from ...blender.material_paint import PaintReader
from ...blender.material_read import (
    colour_layers,
    material_inputs,
    material_signature,
    paint_layers,
    uncovered,
    with_own_layers,
)
from ...blender.materials import picture_node
from ...blender.mesh_read import read_geometry
from ...blender.mesh_write import active_layers
from ...blender.objects import lookup, mesh_of, reference
from ...blender.placement import shading_angle, shading_modifiers, world_matrix
from ...blender.read_cache import cached
from ...recipes.atlases import Member
from ...recipes.plan import Plan, detail_steps, hash_steps, read_plan
from ...recipes.sharing import SharedJob
from ...recipes.slots import own_materials
from ...recipes.storage import StoredStep
from .common import UNWRAPPED, TextureStep
from .sources import read_sources

_SAMPLES_A_TEXEL = 1.2
"""Along each side, for a material that Cycles has to bake first."""


def _materials_of(member: Member) -> list[Any]:
    """A copy that a later step has textured is no part of what it looked like."""
    is_textured = any(isinstance(step.tool, TextureStep) for step in member.subject.steps)
    return list(map(uncovered if is_textured else untextured, own_materials(member.subject.obj))) or [None]


def signature_of(member: Member) -> str:
    def read() -> str:
        data = member.subject.original
        shape = data and (
            read_geometry(data),
            paint_layers(data, []),
            material_indices(data),
            active_layers(data)[1::2],
        )
        earlier = hash_steps(member.subject, member.steps)
        return fingerprint(earlier, shape, looks(_materials_of(member)), *_shading(member.subject.obj))

    return cached(read, ("member", member))


def looks(materials: Sequence[Any]) -> list[object]:
    """It changes when the materials, or their images, do."""

    def look(material: Any) -> str:
        return cached(
            lambda: fingerprint(list(map(material_signature, material_inputs([material])))),
            ("look", material),
        )

    return list(map(look, materials))


@dataclass(frozen=True, eq=False)
class _Piece:
    """A member, as plain values. Members that have one key share their texels."""

    key: str
    plan: Plan
    materials: list[str]
    layers: tuple[str, ...]
    """The UV map and the colour attribute that it renders with."""
    colours: set[str]
    """The attributes that its materials take colours from."""
    images: dict[int, str]
    """The image that each earlier step has wired in, by that step's place."""
    matrix: Floats
    shading_angle: float | None
    modifiers: ShadingModifiers
    moves_alone: bool


def _shading(obj: Any) -> tuple[float | None, ShadingModifiers]:
    return shading_angle(obj), shading_modifiers(obj)


def _read_piece(member: Member, limit: float) -> _Piece:
    obj, materials = member.subject.obj, _materials_of(member)
    plan = read_plan(member.subject, member.steps, limit)
    layers = active_layers(member.subject.original or mesh_of(obj))[1::2]
    nodes = [
        (n, _node_of(step, each)) for n, step in enumerate(member.subject.steps) for each in materials if each
    ]
    ancestry = [obj, *_ancestors(obj)]
    return _Piece(
        fingerprint(plan.original_hash, plan.steps_hash, looks(materials), *_shading(obj)),
        plan,
        [reference(material) if material else "" for material in materials],
        layers,
        colour_layers(materials),
        {place: node.image.name for place, node in nodes if getattr(node, "image", None)},
        world_matrix(obj),
        *_shading(obj),
        any(
            each.parent_type == "BONE" or getattr(each.animation_data, "action", None)
            for each in ancestry
            if each.type != "ARMATURE"
        ),
    )


def _node_of(step: StoredStep, material: Any) -> Any:
    """The one that shows the step's picture."""
    if step.tool.entry.makes != "STEP":
        return picture_node(material)
    return material.node_tree and material.node_tree.nodes.get(step.tool.name)


def _ancestors(obj: Any) -> Iterator[Any]:
    while obj := obj.parent:
        yield obj


@dataclass(frozen=True, eq=False)
class BakedAtlas:
    pieces: dict[str, tuple[Mesh, list[Any]]]
    """By its key, each one's mesh and the extras of its earlier steps."""
    uv_maps: dict[str, str]
    images: MapImages
    layout: str
    """The hash of all the UVs."""
    culls_backs: bool


class SharedBake(SharedJob[BakedAtlas]):
    @classmethod
    def of(
        cls, members: Sequence[Member], own: Member, users: set[int], asker: int, limit: float
    ) -> tuple["SharedBake", str]:
        """The bake, and the key of one member's piece. The objects that use it are given by `session_uid`."""
        settings, objects = members[0].step.settings, [member.subject.obj for member in members]
        check_map_size(settings.size, limit)
        pieces = {
            member: cached(partial(_read_piece, member, limit), ("piece", member)) for member in members
        }
        shown = read_sources(settings, objects) if has_sources(settings) else None
        parts = [(piece.key, piece.matrix, piece.materials) for piece in pieces.values()]
        key = fingerprint(parts, repr(settings), limit, shown and (shown.models, looks(shown.materials)))

        def start() -> Job[BakedAtlas]:
            named = shown and Shown(shown.models, [each and reference(each) for each in shown.materials])
            return _bake_job(list(pieces.values()), named, settings, limit)

        return cls.claim(key, start, users, asker), pieces[own].key


def has_sources(settings: MapBaking) -> bool:
    return settings.origin == "MESH" or (
        settings.origin == "AUTO" and bool(settings.source or settings.sources)
    )


def _bake_job(
    members: Sequence[_Piece], shown: Shown | None, settings: MapBaking, limit: float
) -> Job[BakedAtlas]:
    """The materials of `shown` are names."""
    counts = Counter(member.key for member in members)
    pieces = list({member.key: member for member in reversed(members)}.values())[::-1]
    targets, extras, pictures = [], [], []
    for number, piece in enumerate(pieces):
        job = piece.plan.low_and_high(limit, with_high=not shown)
        with about(piece.plan.name) if len(pieces) > 1 else nullcontext():
            (low, own), (high, theirs) = yield from portion(nth(job, number, len(pieces)), 0, 0.2)
            low.check_finite()
        extras.append([own[place] for place in piece.plan.inputs])
        pictures.append(_pictures(piece, theirs))
        colours = piece.layers[1] or next(
            (name for name, layer in high.attributes.items() if "COLOR" in layer.kind), ""
        )
        used = {name or colours for name in piece.colours}
        low = low.with_attributes(
            {name: None for name, layer in low.attributes.items() if name in used and "COLOR" in layer.kind}
        )
        sources = [] if shown else [_model(piece, high, colours)]
        body = piece.key if piece.moves_alone or counts[piece.key] > 1 else None
        target = Target(low, sources, piece.matrix, piece.layers[0] or UNWRAPPED, piece.shading_angle, body)
        steps = [piece.plan.steps[place] for place in piece.plan.inputs]
        is_reduced = any(steps[place].tool.reduces for place in detail_steps(steps))
        is_reduced &= bool(shown) or low.triangle_count < high.triangle_count
        detail = sum(len(model.corners) for model in shown.models) if shown else high.triangle_count
        is_faceted = piece.shading_angle is None and _is_flat_shaded(low) and low.triangle_count < detail
        targets.append(
            replace(
                target,
                may_mirror=bool(shown),
                name=piece.plan.name,
                renews_normals=is_reduced or is_faceted,
                modifiers=piece.modifiers,
            )
        )

    area = Scenery([Model.of(target.mesh, target.matrix) for target in targets]).areas.sum(dtype=float)
    density, paints = _SAMPLES_A_TEXEL * settings.size / np.sqrt(area or 1), list[Paint]()

    def painted(models: Sequence[Model], names: Sequence[str], reader: PaintReader) -> Job[list[Model]]:
        materials = [lookup(name, "materials") if name else None for name in names]
        job = paints_job(models, materials, density, limit, SURFACE_CHANNELS, reader)
        models, own = yield from portion(job, 0.2, 0.2)
        paints.extend(own)
        return [replace(model, materials=model.materials + len(paints) - len(own)) for model in models]

    reader = PaintReader()
    if shown:
        models = yield from painted(shown.models, shown.materials, reader)
        targets = [replace(target, sources=models) for target in targets]
    for number, piece in enumerate(() if shown else pieces):
        own_reader = PaintReader(stand_ins=pictures[number]) if pictures[number] else reader
        with about(piece.plan.name) if len(pieces) > 1 else nullcontext():
            models = yield from painted(targets[number].sources, piece.materials, own_reader)
        targets[number] = replace(targets[number], sources=models)

    baked = yield from portion(bake_maps_job(targets, paints, settings, limit), 0.2, 0.98)
    keys = [piece.key for piece in pieces]
    return BakedAtlas(
        dict(zip(keys, zip(baked.meshes, extras, strict=True), strict=True)),
        {key: target.uv_map for key, target in zip(keys, targets, strict=True)},
        map_images(baked.maps),
        fingerprint(
            [mesh.attributes[target.uv_map] for mesh, target in zip(baked.meshes, targets, strict=True)]
        ),
        baked.culls_backs,
    )


def _is_flat_shaded(mesh: Mesh) -> bool:
    return NORMALS not in mesh.attributes and bool(mesh.flagged(SHARP_FACE, "FACE").all())


def _model(piece: _Piece, mesh: Mesh, colours: str) -> Model:
    mesh = piece.modifiers.applied(mesh, piece.shading_angle)
    normals = shading_normals(MeshGeometry(mesh, mesh.positions), piece.shading_angle)
    layers = with_own_layers(mesh.attributes, piece.layers[0], colours)
    mesh = mesh.with_attributes({**layers, NORMALS: Attribute("CORNER", "FLOAT_VECTOR", normals)})
    return replace(Model.of(mesh, piece.matrix, piece.plan.name), materials=indices(len(piece.materials)))


def _pictures(piece: _Piece, extras: dict[int, Any]) -> dict[str, Picture]:
    """What the earlier steps have just made for the detail, by the image that holds their last result."""
    found = {}
    for place, image in piece.images.items():
        if place in extras and (pixels := piece.plan.steps[place].tool.picture(extras[place])) is not None:
            found[image] = Picture(pixels if pixels.shape[2] == 4 else np.insert(pixels, 3, 1, axis=2))
    return found
