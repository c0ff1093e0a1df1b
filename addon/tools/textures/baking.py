"""Baking solid textures and normal maps."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ....core.errors import InputError, about
from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.mesh.likeness import is_same_shape
from ....core.scene import Model
from ....core.settings.textures import Baking, NormalBaking
from ....core.shading import Picture
from ....core.textures.maps import Relief, colour_map_job, relief_job, vertex_colours
from ...blender.evaluated import read_shown, shaded_layers
from ...blender.material_links import Wiring, authored_normal
from ...blender.material_paint import PaintReader
from ...blender.material_read import node_signature, upstream
from ...blender.mesh_write import active_layers
from ...blender.objects import find_object, mesh_of, reference
from ...blender.placement import shading_angle, world_matrix
from ...blender.read_cache import cached
from ...recipes.plan import Subject, reshapes
from ...recipes.storage import StoredStep
from ...recipes.tool import Objects, Outcome
from .common import Texture, TextureStep, read_heights, uv_map_of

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
        images = [getattr(node, "image", None) for obj in objects for node in _authored_nodes(obj)]
        sizes = [max(image.size) for image in images if image and given.get("combine", True)]
        return NormalBaking(**{"size": min(max([NormalBaking().size, *sizes]), _LARGEST_DEFAULT), **given})

    def dependencies(self, obj: Any, settings: NormalBaking) -> Iterable[bpy.types.ID | None]:
        images = (getattr(node, "image", None) for node in _authored_nodes(obj))
        return *images, *(slot.material for slot in obj.material_slots)

    def signature(self, subject: Subject, settings: NormalBaking) -> object:
        nodes = _authored_nodes(subject.obj) if settings.combine else []
        relief = cached(lambda: self._relief(subject, settings), (subject, settings))
        return (relief, list(map(node_signature, nodes))) if nodes else relief

    def run(self, objects: Objects, settings: NormalBaking, limit: float) -> Job[Outcome]:
        if (
            len(objects) == 2
            and settings.origin in ("AUTO", "MESH")
            and not (settings.source or settings.image)
            and (settings.origin == "MESH" or _are_versions(objects, limit))
        ):
            objects, settings = objects[:1], replace(settings, source=reference(objects[1]))
        return super().run(
            [obj for obj in objects if obj.name != settings.source] or objects, settings, limit
        )

    def added_to(self, subject: Subject, settings: NormalBaking) -> list[StoredStep]:
        is_refined = any(reshapes(step) and not step.mute for step in subject.steps)
        if settings.origin == "RECIPE" and not is_refined:
            raise InputError(
                "No step adds detail to bake: smooth or displace it first, or choose another From"
            )
        if settings.origin == "AUTO":
            origins = {
                "IMAGE": settings.image,
                "MESH": settings.source,
                "RECIPE": is_refined,
                "SOLID": True,
            }
            settings = replace(settings, origin=next(name for name, is_there in origins.items() if is_there))
        return super().added_to(subject, settings)

    def read(self, subject: Subject, settings: NormalBaking, limit: float) -> Relief:
        relief = cached(lambda: self._relief(subject, settings), (subject, settings))
        reader = PaintReader(*active_layers(subject.original or mesh_of(subject.obj))[1::2])
        with about(subject.obj.name):
            slots = subject.obj.material_slots if settings.combine else ()
            return replace(relief, authored=[reader.normal_map(authored_normal(s.material)) for s in slots])

    def _relief(self, subject: Subject, settings: NormalBaking) -> Relief:
        obj = subject.obj
        source: Picture | list[Model] | None = None
        if settings.origin == "IMAGE" or (settings.origin == "AUTO" and settings.image):
            source = read_heights(settings.image or _missing("Choose an Image of heights"))
        elif settings.origin == "MESH" or (settings.origin == "AUTO" and settings.source):
            detail = find_object(
                settings.source or _missing("Select the detailed mesh too, or choose it as Source")
            )
            if detail == obj:
                raise InputError("Source is the object itself: choose another, or bake From the Recipe")
            inverse = np.linalg.pinv(world_matrix(obj))
            source = [
                replace(model, matrices=np.round(inverse @ model.matrices, 6) + 0.0)
                for model in read_shown([detail], shaded_layers).models
            ]
        return Relief(source, uv_map_of(subject), shading_angle(obj))

    def rewound(self, settings: NormalBaking, inputs: Relief, detail: Mesh) -> Relief | None:
        return replace(inputs, source=[Model.of(detail)]) if settings.origin == "RECIPE" else None

    def compute(
        self, mesh: Mesh, settings: NormalBaking, inputs: Relief, limit: float
    ) -> Job[tuple[Mesh, Texture]]:
        mesh, uv_map, pixels = yield from relief_job(mesh, settings, inputs, limit)
        return mesh, Texture(Wiring(self.name, uv_map, flips_green=settings.green == "DOWN"), pixels)


def _are_versions(pair: Objects, limit: float) -> bool:
    """Whether they are one shape at two levels of detail, and not two parts of a model."""
    first, second = (read_shown([obj]).scenery(limit).mesh for obj in pair)
    counts = {first.count("FACE"), second.count("FACE")}
    return len(counts) == 2 and all(counts) and is_same_shape(first, second)


def _authored_nodes(obj: Any) -> list[Any]:
    """Those that make its materials' own normals."""
    sources = filter(None, (authored_normal(slot.material) for slot in obj.material_slots))
    last = [source.node for source in sources]
    return [*last, *(node for each in last for socket in each.inputs for node in upstream(socket))]


def _missing(message: str) -> str:
    raise InputError(message)
