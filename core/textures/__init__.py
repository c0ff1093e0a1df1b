"""Solid textures, projection, baking through UVs, normal maps and displacement."""

from ..settings.textures import DisplaceSettings, ProjectionSettings, SolidSettings
from .baking import bake_solid
from .displacement import displace
from .normal_maps import normals_from_detail, normals_from_heights, normals_from_solid
from .projection import project
from .solids import Solid
from .unwrapping import unwrap

__all__ = [
    "DisplaceSettings",
    "ProjectionSettings",
    "Solid",
    "SolidSettings",
    "bake_solid",
    "displace",
    "normals_from_detail",
    "normals_from_heights",
    "normals_from_solid",
    "project",
    "unwrap",
]
