"""Baking solid textures and normal maps."""

from dataclasses import dataclass, replace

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
from ....core.textures.normal_maps import Detail, bumps, normal_map_job
from ....core.vectors import length, width
from ...blender.evaluated import read_shown, shaded_layers
from ...blender.material_links import Wiring
from ...blender.objects import find_object
from ...blender.placement import shading_angle, world_matrix
from ...catalogue.textures import Baking, NormalBaking
from ...recipes.plan import Subject, reshapes
from ...recipes.storage import StoredStep
from ...recipes.tool import Objects, Outcome
from .common import Texture, TextureStep, read_heights, uv_map_of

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


class BakeTexture(TextureStep[Baking, str]):
    def image_name(self, obj: bpy.types.Object, settings: Baking) -> str:
        return f"{obj.name} {settings.pattern.title()}" * (settings.target == "IMAGE")

    def read(self, subject: Subject, settings: Baking, limit: float) -> str:
        return uv_map_of(subject)

    def compute(self, mesh: Mesh, settings: Baking, inputs: str, limit: float) -> Job[tuple[Mesh, Texture]]:
        stops = (
            (settings.first_colour, settings.middle_colour, settings.last_colour)
            if settings.custom_colours
            else None
        )
        if settings.target == "IMAGE":
            mesh, name = _with_uvs(mesh, inputs, settings.uvs, settings.size, limit)
            pixels = yield from solid_job(mesh, mesh.attributes[name].values, settings, settings.size, stops)
            return mesh, Texture(Wiring(self.name, name), pixels)
        mesh.check_finite()
        spacing = length(np.subtract(*mesh.positions[mesh.edges.T])).sum() / max(len(mesh.edges), 1)
        colours = np.pad(
            Solid(settings, width(mesh.positions), spacing / 2).colours(mesh.positions, stops),
            ((0, 0), (0, 1)),
            constant_values=1,
        )
        layer = Attribute("POINT", "FLOAT_COLOR", colours)
        return mesh.with_attributes({_VERTICES: layer}), Texture(Wiring(layer=_VERTICES))


@dataclass(frozen=True, eq=False)
class _Relief:
    source: Picture | list[Model] | None
    """Heights, a detailed mesh, or nothing for the solid texture."""
    uv_map: str
    shading_angle: float | None


class BakeNormalMap(TextureStep[NormalBaking, _Relief]):
    reaches_levels = False  # It makes up for what one shape lacks.
    role = "Normal"
    viewport_colour = ""

    def image_name(self, obj: bpy.types.Object, settings: NormalBaking) -> str:
        return f"{obj.name} Normal"

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        return sorted(super().targets(selected, active), key=lambda obj: obj != active)

    def run(self, objects: Objects, settings: NormalBaking, limit: float) -> Job[Outcome]:
        if (
            len(objects) == 2
            and settings.origin in ("AUTO", "MESH")
            and not (settings.source or settings.image)
        ):
            objects, settings = objects[:1], replace(settings, source=objects[1].name)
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

    def read(self, subject: Subject, settings: NormalBaking, limit: float) -> _Relief:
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
        return _Relief(source, uv_map_of(subject), shading_angle(obj))

    def rewound(self, settings: NormalBaking, inputs: _Relief, detail: Mesh) -> _Relief | None:
        return replace(inputs, source=[Model.of(detail)]) if settings.origin == "RECIPE" else None

    def compute(
        self, mesh: Mesh, settings: NormalBaking, inputs: _Relief, limit: float
    ) -> Job[tuple[Mesh, Texture]]:
        source, uv_map, angle = inputs.source, inputs.uv_map, inputs.shading_angle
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
            pixels = yield from normal_map_job(
                mesh, atlas, uvs, bumps(solid, relief_height(settings, mesh)), angle
            )
        else:
            detail = Detail(Scenery(source, limit), settings.reach or width(mesh.positions) / 10)
            pixels = yield from normal_map_job(mesh, atlas, uvs, detail, angle)
            if not detail.found:
                raise InputError(
                    "The detailed mesh is nowhere near it: put the two in one place, or raise Reach"
                )
        if settings.green == "DOWN":
            pixels[..., 1] = 1 - pixels[..., 1]
        return mesh, Texture(Wiring(self.name, uv_map, flips_green=settings.green == "DOWN"), pixels)


def _missing(message: str) -> str:
    raise InputError(message)
