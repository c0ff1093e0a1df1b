"""Displace."""

from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.mesh.neighbours import Surroundings
from ....core.settings.textures import Displacing
from ....core.shading import Picture
from ....core.textures.displacement import displace_job
from ...blender.material_read import read_heights
from ...blender.read_cache import cached
from ...recipes.neighbours import surroundings_of
from ...recipes.plan import Subject
from ...recipes.step import Step
from .common import uv_map_of

_Inputs = tuple[Picture | None, str, Surroundings]


class Displace(Step[Displacing, _Inputs, None]):
    def signature(self, subject: Subject, settings: Displacing) -> tuple[Picture | None, str]:
        heights = cached(lambda: read_heights(settings.image), ("heights", settings.image))
        return heights, uv_map_of(subject) if settings.image else ""

    def read(self, subject: Subject, settings: Displacing, limit: float) -> _Inputs:
        return *self.signature(subject, settings), surroundings_of(subject.obj)

    def compute(self, mesh: Mesh, settings: Displacing, inputs: _Inputs, limit: float) -> Job[Mesh]:
        heights, uv_map, surroundings = inputs
        return displace_job(mesh, settings, heights, uv_map, limit, surroundings)
