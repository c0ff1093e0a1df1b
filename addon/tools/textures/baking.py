"""Baking solid textures and normal maps."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import bpy
import numpy as np

from ....core.errors import InputError, about
from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.scene import Model
from ....core.settings.textures import Baking, NormalBaking, ReliefSettings
from ....core.shading import Picture
from ....core.shading.paints import NormalMap
from ....core.textures.maps import Relief, colour_map_job, relief_job, vertex_colours
from ...blender.material_links import Wiring, authored_normal
from ...blender.material_paint import PaintReader
from ...blender.material_read import node_signature, normal_input, read_heights, source_of, upstream
from ...blender.mesh_write import active_layers
from ...blender.objects import mesh_of
from ...blender.placement import shading_angle, shading_modifiers, world_matrix
from ...blender.read_cache import cached
from ...recipes.build import build
from ...recipes.plan import Subject, detail_steps
from ...recipes.slots import materials_after, own_materials
from ...recipes.storage import StoredStep, settings_of
from ...recipes.tool import Objects, Outcome, counted
from .common import Texture, TextureStep, uv_map_of
from .maps import BakedPiece, shows_baked_normals
from .sources import (
    are_versions,
    describe_sources,
    listing,
    named_sources,
    read_sources,
    selecting,
    unlisted_sources,
    with_selected,
)

_VERTICES = "Texture"
_LARGEST_DEFAULT = 4096


class BakeTexture(TextureStep[Baking, str]):
    def image_name(self, obj: bpy.types.Object, settings: Baking) -> str:
        return f"{obj.name} {settings.pattern.title()}" * (settings.target == "IMAGE")

    def read(self, subject: Subject, settings: Baking, limit: float) -> str:
        return uv_map_of(subject)

    def compute(self, mesh: Mesh, settings: Baking, inputs: str, limit: float) -> Job[tuple[Mesh, Texture]]:
        if settings.target == "VERTICES":
            return mesh.with_attributes({_VERTICES: vertex_colours(mesh, settings)}), Texture(
                Wiring(layer=_VERTICES)
            )
        mesh, uv_map, pixels = yield from colour_map_job(mesh, settings, inputs, limit)
        return mesh, Texture(Wiring(self.name, uv_map), pixels)


class BakeNormalMap(TextureStep[NormalBaking, Relief]):
    reaches_levels = False  # It makes up for what one shape lacks.
    role = "Normal"
    viewport_colour = ""

    def image_name(self, obj: bpy.types.Object, settings: NormalBaking) -> str:
        return f"{obj.name} Normal"

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return sorted(super().targets(selected, active), key=lambda obj: obj != active)

    def settings_for(self, objects: Objects, given: Mapping[str, Any]) -> NormalBaking:
        """A smaller map would lose some of the one that it takes in."""
        images = [
            getattr(node, "image", None) for obj in objects for node in _authored_nodes(own_materials(obj))
        ]
        sizes = [max(image.size) for image in images if image and given.get("combine", True)]
        return NormalBaking(**{"size": min(max([NormalBaking().size, *sizes]), _LARGEST_DEFAULT), **given})

    def dependencies(self, obj: Any, settings: NormalBaking) -> Iterable[bpy.types.ID | None]:
        materials = [
            slot.material for each in (obj, *named_sources(settings)) for slot in each.material_slots
        ]
        images = (getattr(node, "image", None) for node in _authored_nodes(materials))
        return *images, *materials, *named_sources(settings)

    def signature(self, subject: Subject, settings: NormalBaking) -> object:
        nodes = _authored_nodes(materials_after(subject.obj, subject.steps)) if settings.combine else []
        relief = cached(lambda: self._relief(subject, settings), (subject, settings))
        if isinstance(relief.source, list):
            nodes += _authored_nodes(read_sources(settings, [subject.obj]).materials)
        found = (relief, list(map(node_signature, nodes))) if nodes else relief
        return (found, relief.modifiers) if relief.modifiers.mirrors or relief.modifiers.weights else found

    def run(self, objects: Objects, settings: NormalBaking, limit: float) -> Job[Outcome]:
        selected: Objects = ()
        if named := named_sources(settings):
            objects = [obj for obj in objects if obj not in named] or objects
        elif len(objects) > 1 and (
            settings.origin == "MESH"
            or (
                settings.origin == "AUTO"
                and not settings.image
                and are_versions(objects[0], objects[1:], limit)
            )
        ):
            objects, selected = objects[:1], objects[1:]
            settings = with_selected(settings, selected, settings_of(objects[0], self.entry))
        # Nobody who selects a model's parts and asks for no pattern wants clouds on them all.
        wants_no_pattern = all(getattr(settings, d.name) == d.default for d in ReliefSettings.describe())
        last_resort = "RECIPE" if len(objects) > 1 and wants_no_pattern else "SOLID"
        steps_for = selecting(selected, lambda subject: self.added_to(subject, settings, last_resort))
        outcome = yield from build(objects, steps_for, limit, as_seen=True)
        origins = sorted({_describe(settings_of(obj, self.entry)) for obj in objects})
        summary = f"Baked {counted(len(objects), 'normal map')} from {' and '.join(origins)}"
        return replace(outcome, summary=summary)

    def added_to(
        self, subject: Subject, settings: NormalBaking, last_resort: str = "SOLID"
    ) -> list[StoredStep]:
        steps = super().added_to(subject, settings)
        earlier = takewhile(lambda step: step.tool is not self, steps)
        has_detail = bool(detail_steps([step for step in earlier if not step.mute]))
        if settings.origin == "RECIPE" and not has_detail:
            raise InputError(
                "No step changes its detail: simplify, smooth or displace it first, or choose another From"
            )
        if settings.origin == "AUTO":
            origins = {
                "IMAGE": settings.image,
                "MESH": settings.source or settings.sources,
                "RECIPE": has_detail,
            }
            origin = next((name for name, is_there in origins.items() if is_there), last_resort)
            settings = replace(settings, origin=origin)
        return super().added_to(subject, settings)

    def attach(
        self, obj: bpy.types.Object, settings: NormalBaking, extras: Texture | None
    ) -> NormalBaking | None:
        super().attach(obj, settings, extras)
        return listing(obj, settings, extras.selected) if extras else None

    def read(self, subject: Subject, settings: NormalBaking, limit: float) -> Relief:
        relief = cached(lambda: self._relief(subject, settings), (subject, settings))
        reader = PaintReader(*active_layers(subject.original or mesh_of(subject.obj))[1::2])
        with about(subject.obj.name):
            materials = materials_after(subject.obj, subject.steps) if settings.combine else ()
            authored = [reader.normal_map(authored_normal(material)) for material in materials]
        theirs = read_sources(settings, [subject.obj]).materials if isinstance(relief.source, list) else []
        source_maps = list(map(partial(_readable_map, PaintReader()), theirs))
        relief = replace(relief, follows_bake=settings.combine and shows_baked_normals(subject.obj))
        return replace(
            relief, authored=authored, source_maps=source_maps, selected=unlisted_sources(settings)
        )

    def informed(self, inputs: Relief, earlier: Sequence[Any]) -> Relief:
        baked = [each for each in earlier if isinstance(each, BakedPiece) and inputs.follows_bake]
        return replace(inputs, authored=[baked[0].normal_map()]) if baked else inputs

    def _relief(self, subject: Subject, settings: NormalBaking) -> Relief:
        obj = subject.obj
        source: Picture | list[Model] | None = None
        if settings.origin == "IMAGE" or (settings.origin == "AUTO" and settings.image):
            source = read_heights(settings.image or _missing("Choose an Image of heights"))
        elif settings.origin == "MESH" or named_sources(settings):
            inverse = np.linalg.pinv(world_matrix(obj))
            source = [
                replace(model, matrices=np.round(inverse @ model.matrices, 6) + 0.0)
                for model in read_sources(settings, [obj]).models
            ]
        return Relief(source, uv_map_of(subject), shading_angle(obj), modifiers=shading_modifiers(obj))

    def bakes_detail(self, settings: NormalBaking) -> bool:
        return settings.origin == "RECIPE"

    def with_detail(self, inputs: Relief, detail: Mesh) -> Relief:
        return replace(inputs, source=[Model.of(inputs.modifiers.applied(detail, inputs.shading_angle))])

    def compute(
        self, mesh: Mesh, settings: NormalBaking, inputs: Relief, limit: float
    ) -> Job[tuple[Mesh, Texture]]:
        mesh, uv_map, pixels = yield from relief_job(mesh, settings, inputs, limit)
        return mesh, Texture(
            Wiring(self.name, uv_map, flips_green=settings.green == "DOWN"), pixels, inputs.selected
        )


def _describe(settings: NormalBaking) -> str:
    origins = {
        "IMAGE": f"'{settings.image}'",
        "RECIPE": "each object's own shape",
        "MESH": describe_sources(settings),
    }
    return origins.get(settings.origin, f"a solid texture of {settings.pattern.lower()}")


def _readable_map(reader: PaintReader, material: Any) -> NormalMap | None:
    """A source's own normal map. What only Cycles could read is left to Bake Maps."""
    with suppress(InputError):
        return reader.normal_map((socket := normal_input(material)) and source_of(socket))
    return None


def _authored_nodes(materials: Iterable[Any]) -> list[Any]:
    """Those that make the materials' own normals."""
    sources = filter(None, map(authored_normal, materials))
    last = [source.node for source in sources]
    return [*last, *(node for each in last for socket in each.inputs for node in upstream(socket))]


def _missing(message: str) -> str:
    raise InputError(message)
