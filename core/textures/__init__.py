"""Solid textures, projection, baking through UVs, normal maps and displacement."""

from ..settings.textures import DisplaceSettings, MapSettings, ProjectionSettings, SolidSettings
from .baking import bake_solid
from .displacement import displace
from .material_maps import MaterialMaps, bake_maps
from .normal_maps import normals_from_detail, normals_from_heights, normals_from_solid
from .projection import project
from .solids import Solid
from .targets import Target
from .unwrapping import unwrap

__all__ = [
    "DisplaceSettings",
    "MapSettings",
    "MaterialMaps",
    "ProjectionSettings",
    "Solid",
    "SolidSettings",
    "Target",
    "bake_maps",
    "bake_solid",
    "displace",
    "normals_from_detail",
    "normals_from_heights",
    "normals_from_solid",
    "project",
    "unwrap",
]
