"""The objects that are baked in one go share the tracing of their bounces."""

from dataclasses import dataclass, field, replace

import numpy as np

from ....core.jobs import Job
from ....core.mesh import Mesh
from ....core.settings.shading import BakeSettings
from ....core.shading import Surroundings
from ....core.shading.baking import trace_ahead
from ....core.shading.casters import Casters
from ....core.shading.memo import MEMO
from ...recipes.sharing import SharedJob

_MOST_CORNERS = 300_000
"""In one batch, so that its rays are still remembered when its last object asks for them."""


@dataclass(eq=False)
class Batch:
    """Meshes with the same settings, and their surroundings less the casters."""

    settings: BakeSettings
    bakes: list[tuple[Mesh, Surroundings]] = field(default_factory=list)
    corners: int = 0
    _job: SharedJob[object] | None = None

    def trace(self, others: Casters) -> Job[object]:
        """Whichever object asks does the work for all."""
        self._job = self._job or SharedJob("", self._trace_once(others), set())
        return self._job.result()

    def _trace_once(self, others: Casters) -> Job[object]:
        def job() -> Job[np.bool_]:
            bakes = [(mesh, replace(around, others=others)) for mesh, around in self.bakes]
            bakes = [(mesh, around) for mesh, around in bakes if mesh.count("FACE") and around.holds(mesh)]
            if len(bakes) > 1:
                yield from trace_ahead(bakes, self.settings)
            return np.True_

        # A lamp that has only moved needs no new rays.
        names, world = [around.left_out for _, around in self.bakes], self.bakes[0][1].world
        return MEMO.get(job, others.key, names, world, self.settings)


class Batches:
    """Deals out the objects as they are read."""

    def __init__(self, settings: BakeSettings) -> None:
        self._latest = Batch(settings)

    def join(self, mesh: Mesh, surroundings: Surroundings) -> Batch:
        if self._latest.corners + mesh.count("CORNER") > _MOST_CORNERS:
            self._latest = Batch(self._latest.settings)
        self._latest.bakes.append((mesh, surroundings))
        self._latest.corners += mesh.count("CORNER")
        return self._latest
