"""Displace."""

from typing import Any

import bpy

from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.shading import Picture
from ....core.textures.displacement import displace_job
from ... import catalogue
from ...catalogue.textures import Displacing
from ...recipes.refiner import Refiner
from .common import read_heights, uv_map_of


class Displace(Refiner[Displacing]):
    entry = catalogue.DISPLACE

    def read(self, obj: bpy.types.Object, settings: Displacing) -> tuple[Picture | None, str]:
        return read_heights(settings.image), uv_map_of(obj) if settings.image else ""

    def compute(self, mesh: Mesh, settings: Displacing, surroundings: Any, limit: float) -> Job[Mesh]:
        return displace_job(mesh, settings, surroundings[0], surroundings[1], limit)


DISPLACE = Displace()
