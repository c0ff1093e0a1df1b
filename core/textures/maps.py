"""Whole bakes: choosing or making the UVs, then a colour map, vertex colours or a normal map."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..jobs import Job
from ..limits import check_size
from ..mesh import Attribute, Mesh
from ..mesh.shading_modifiers import ShadingModifiers
from ..scene import Model, Scenery
from ..settings.textures import Baking, NormalBaking
from ..shading import Picture
from ..shading.expressions import attribute, texture
from ..shading.paints import NormalMap
from ..vectors import length, width
from .baking import Atlas, can_hold_a_bake, solid_job
from .displacement import relief_height
from .normal_maps import NormalField, bumps, detail_map_job, normal_map_job, normals_from_heights
from .solids import Solid
from .unwrapping import unwrap

_FRESH = "Baked"
_PIXEL_BYTES = 60


def _with_uvs(mesh: Mesh, name: str, choice: str, size: int, limit: float) -> tuple[Mesh, str]:
    """The mesh with a UV map that can hold a bake, and that map's name."""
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


@dataclass(frozen=True, eq=False)
class Relief:
    """What a normal map is baked from."""

    source: Picture | list[Model] | None
    """Heights, a detailed mesh, or nothing for the solid texture."""
    uv_map: str
    shading_angle: float | None
    authored: Sequence[NormalMap | None] = field(default=(), compare=False)
    """The normal map that each material slot has of its own."""
    source_maps: Sequence[NormalMap | None] = field(default=(), compare=False)
    """The same, for each material of a detailed mesh."""
    selected: tuple[str, ...] = field(default=(), compare=False)
    """The names of the detailed meshes, if no setting lists them yet."""
    modifiers: ShadingModifiers = field(default_factory=ShadingModifiers, compare=False)
    follows_bake: bool = field(default=False, compare=False)
    """Whether `authored` is to be the normal map that an earlier step is about to bake."""


def _stops(settings: Baking) -> tuple[tuple[float, ...], ...] | None:
    return (
        (settings.first_colour, settings.middle_colour, settings.last_colour)
        if settings.custom_colours
        else None
    )


def colour_map_job(mesh: Mesh, settings: Baking, uv_map: str, limit: float) -> Job[tuple[Mesh, str, Floats]]:
    """The mesh, the UV map that was used, and the solid texture as (size, size, 3) pixels."""
    mesh, uv_map = _with_uvs(mesh, uv_map, settings.uvs, settings.size, limit)
    uvs = mesh.attributes[uv_map].values
    return mesh, uv_map, (yield from solid_job(mesh, uvs, settings, settings.size, _stops(settings)))


def vertex_colours(mesh: Mesh, settings: Baking) -> Attribute:
    """The solid texture at each vertex, filtered to the mean length of an edge."""
    mesh.check_finite()
    spacing = length(np.subtract(*mesh.positions[mesh.edges.T])).sum() / max(len(mesh.edges), 1)
    colours = Solid(settings, width(mesh.positions), spacing / 2).colours(mesh.positions, _stops(settings))
    return Attribute("POINT", "FLOAT_COLOR", np.pad(colours, ((0, 0), (0, 1)), constant_values=1))


def relief_job(
    mesh: Mesh, settings: NormalBaking, relief: Relief, limit: float
) -> Job[tuple[Mesh, str, Floats]]:
    """The mesh, the UV map that was used, and a normal map as (rows, columns, 3) pixels."""
    source, layers = relief.source, [relief.authored] * any(relief.authored)
    is_image = isinstance(source, Picture)
    if isinstance(source, Picture):
        mesh, uv_map = _with_uvs(mesh, relief.uv_map, "OWN", settings.size, limit)
        footprint = Atlas(mesh, mesh.attributes[uv_map].values, settings.size).footprint
        height = relief_height(settings, mesh) / (footprint * settings.size or 1)
        pixels = normals_from_heights(source.pixels[..., 0], height, settings.tiling)
        layers.insert(0, [NormalMap(texture(Picture(pixels), attribute(uv_map)[0])[0], uv_map)])
    if not is_image or any(relief.authored):
        mesh, uv_map = _with_uvs(mesh, relief.uv_map, settings.uvs, settings.size, limit)
        uvs = mesh.attributes[uv_map].values
        angle, size = relief.shading_angle, settings.size
        if isinstance(source, list):
            source_maps = () if any(relief.authored) else relief.source_maps  # A copy would have both.
            shaded = relief.modifiers.applied(mesh, angle)
            job = detail_map_job(
                shaded, uvs, size, Scenery(source, limit), settings.reach, angle, layers, source_maps
            )
        else:
            atlas = Atlas(mesh, uvs, size)
            target = _target_normals(mesh, settings, is_image, atlas.footprint)
            job = normal_map_job(mesh, atlas, uvs, target, angle, layers)
        pixels = yield from job
    if settings.green == "DOWN":
        pixels[..., 1] = 1 - pixels[..., 1]
    return mesh, uv_map, pixels


def _target_normals(mesh: Mesh, settings: NormalBaking, is_image: bool, footprint: float) -> NormalField:
    if is_image:
        return lambda points, normals: normals
    return bumps(Solid(settings, width(mesh.positions), footprint), relief_height(settings, mesh))
