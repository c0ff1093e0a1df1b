"""Displace."""

from dataclasses import dataclass
from typing import Any

import bpy

from ...core.jobs import Job
from ...core.mesh import Mesh
from ...core.settings import setting
from ...core.shading import Picture
from ...core.textures import (
    DisplaceSettings,
)
from ...core.textures.displacement import displace_job
from ..refiner import Refiner
from ..texturer import IMAGE_HELP, read_heights, uv_map_of


@dataclass(frozen=True, kw_only=True)
class Displacing(DisplaceSettings):
    image: str = setting("", IMAGE_HELP, refers_to="IMAGE")


class Displace(Refiner[Displacing]):
    name = "displace"
    label = "Displace"
    description = "Push the surface out by an image or a solid texture, adding faces only where it needs them"
    icon = "MOD_DISPLACE"
    settings = Displacing

    def read(self, obj: bpy.types.Object, settings: Displacing) -> tuple[Picture | None, str]:
        return read_heights(settings.image), uv_map_of(obj) if settings.image else ""

    def compute(self, mesh: Mesh, settings: Displacing, surroundings: Any, limit: float) -> Job[Mesh]:
        return displace_job(mesh, settings, surroundings[0], surroundings[1], limit)


DISPLACE = Displace()
