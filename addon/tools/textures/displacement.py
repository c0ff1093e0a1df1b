"""Displace."""

from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.settings.textures import Displacing
from ....core.shading import Picture
from ....core.textures.displacement import displace_job
from ...recipes.plan import Subject
from ...recipes.step import Step
from .common import read_heights, uv_map_of

_Inputs = tuple[Picture | None, str]


class Displace(Step[Displacing, _Inputs, None]):
    def read(self, subject: Subject, settings: Displacing, limit: float) -> _Inputs:
        return read_heights(settings.image), uv_map_of(subject) if settings.image else ""

    def compute(self, mesh: Mesh, settings: Displacing, inputs: _Inputs, limit: float) -> Job[Mesh]:
        return displace_job(mesh, settings, *inputs, limit)
