"""Baking solid textures and normal maps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ....core.errors import InputError
from ....core.jobs import Job
from ....core.limits import check_size
from ....core.mesh import Attribute, Mesh
from ....core.scene import Model, Scenery
from ....core.shading import Picture
from ....core.textures import Solid, normals_from_heights, unwrap
from ....core.textures.baking import Atlas, can_hold_a_bake, solid_job
from ....core.textures.displacement import relief_height
from ....core.textures.normal_maps import Detail, bent_job, bumps
from ....core.vectors import length, width
from ... import catalogue
from ...blender.evaluated import read_shown, shaded_layers
from ...blender.material_links import baked_image, wire
from ...blender.objects import find_object, shading_angle, world_matrix
from ...catalogue.textures import Baking, NormalBaking
from ...recipes.storage import Step, original_of, read_steps
from ...recipes.tool import Delivery, Objects
from .common import Texturer, read_heights, uv_map_of

_FRESH, _VERTICES = "Baked", "Texture"
_PIXEL_BYTES = 60


def _with_uvs(mesh: Mesh, name: str, choice: str, size: int, limit: float) -> tuple[Mesh, str]:
    mesh.check_finite()
    check_size(size * size * _PIXEL_BYTES, limit, f"A picture of {size:,} by {size:,}", "lower Size")
    if not mesh.count("FACE"):
        raise InputError("It has no faces to bake")
    own = mesh.attributes.get(name)
    if choice == "FRESH" or (choice == "AUTO" and own and not can_hold_a_bake(mesh, own.values)):
        name = _FRESH
    if name not in mesh.attributes:
        mesh = mesh.with_attributes({name: Attribute("CORNER", "FLOAT2", unwrap(mesh, min(8 / size, 0.03)))})
    return mesh, name


class BakeTexture(Texturer[Baking]):
    entry = catalogue.BAKE_TEXTURE

    def read(self, obj: bpy.types.Object, settings: Baking) -> str:
        return uv_map_of(obj)

    def compute(self, mesh: Mesh, settings: Baking, surroundings: str, limit: float) -> Job[Delivery]:
        stops = (
            (settings.first_colour, settings.middle_colour, settings.last_colour)
            if settings.custom_colours
            else None
        )
        if settings.target == "IMAGE":
            mesh, name = _with_uvs(mesh, surroundings, settings.uvs, settings.size, limit)
            pixels = yield from solid_job(mesh, mesh.attributes[name].values, settings, settings.size, stops)
            return Delivery(mesh, (pixels, name))
        mesh.check_finite()
        spacing = length(np.subtract(*mesh.positions[mesh.edges.T])).sum() / max(len(mesh.edges), 1)
        colours = np.pad(
            Solid(settings, width(mesh.positions), spacing / 2).colours(mesh.positions, stops),
            ((0, 0), (0, 1)),
            constant_values=1,
        )
        return Delivery(
            mesh.with_attributes({_VERTICES: Attribute("POINT", "FLOAT_COLOR", colours)}), (None, "")
        )

    def deliver(self, obj: bpy.types.Object, settings: Baking, goods: Any) -> None:
        pixels, uv_map = goods
        name = f"{obj.name} {settings.pattern.title()}"
        image = None if pixels is None else baked_image(obj, self.role, name, pixels)
        wire(obj, "Colour", image, uv_map, _VERTICES)


class BakeNormalMap(Texturer[NormalBaking]):
    entry = catalogue.BAKE_NORMAL_MAP
    reaches_levels = False  # It makes up for what one shape lacks.
    role = "Normal"
    viewport_colour = ""

    def rewinds(self, settings: NormalBaking) -> bool:
        return settings.origin == "RECIPE"

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return sorted(super().targets(selected, active), key=lambda obj: obj != active)

    def run(self, objects: Objects, settings: NormalBaking, limit: float) -> Any:
        if (
            len(objects) == 2
            and settings.origin in ("AUTO", "MESH")
            and not (settings.source or settings.image)
        ):
            objects, settings = objects[:1], replace(settings, source=objects[1].name)
        return super().run(
            [obj for obj in objects if obj.name != settings.source] or objects, settings, limit
        )

    def steps_for(self, obj: bpy.types.Object, settings: NormalBaking) -> list[Step]:
        if settings.origin == "AUTO":
            origins = {
                "IMAGE": settings.image,
                "MESH": settings.source,
                "RECIPE": _is_refined(obj),
                "SOLID": True,
            }
            settings = replace(settings, origin=next(name for name, is_there in origins.items() if is_there))
        return super().steps_for(obj, settings)

    def read(self, obj: bpy.types.Object, settings: NormalBaking) -> tuple[Any, str, float | None]:
        source: Any = None
        if settings.origin == "RECIPE" and not _is_refined(obj):
            raise InputError(
                "Its recipe has nothing to lend: smooth or displace it first, or choose another From"
            )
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
        return source, uv_map_of(obj), shading_angle(obj)

    def sources(self, obj: bpy.types.Object, settings: NormalBaking) -> Sequence[bpy.types.ID]:
        return [find_object(settings.source)] if settings.source else []

    def compute(self, mesh: Any, settings: NormalBaking, surroundings: Any, limit: float) -> Job[Delivery]:
        source, uv_map, angle = surroundings
        if self.rewinds(settings):
            source, mesh = [Model.of(mesh[0])], mesh[1]
        mesh, uv_map = _with_uvs(
            mesh, uv_map, "OWN" if isinstance(source, Picture) else settings.uvs, settings.size, limit
        )
        uvs = mesh.attributes[uv_map].values
        atlas = Atlas(mesh, uvs, settings.size)
        if isinstance(source, Picture):
            pixels = normals_from_heights(
                source.pixels[..., 0],
                relief_height(settings, mesh) / (atlas.footprint * settings.size or 1),
                settings.tiling,
            )
        elif source is None:
            solid = Solid(settings, width(mesh.positions), atlas.footprint)
            pixels = yield from bent_job(mesh, atlas, uvs, bumps(solid, relief_height(settings, mesh)), angle)
        else:
            detail = Detail(Scenery(source, limit), settings.reach or width(mesh.positions) / 10)
            pixels = yield from bent_job(mesh, atlas, uvs, detail, angle)
            if not detail.found:
                raise InputError(
                    "The detailed mesh is nowhere near it: put the two in one place, or raise Reach"
                )
        if settings.green == "DOWN":
            pixels[..., 1] = 1 - pixels[..., 1]
        return Delivery(mesh, (pixels, uv_map))

    def deliver(self, obj: bpy.types.Object, settings: NormalBaking, goods: Any) -> None:
        image = baked_image(obj, self.role, f"{obj.name} Normal", goods[0])
        wire(obj, "Normal", image, goods[1], flips_green=settings.green == "DOWN")


def _is_refined(obj: bpy.types.Object) -> bool:
    return bool(original_of(obj).polygons) and not all(step.tool.only_dresses for step in read_steps(obj))


def _missing(message: str) -> str:
    raise InputError(message)


BAKE_TEXTURE, BAKE_NORMAL_MAP = BakeTexture(), BakeNormalMap()
