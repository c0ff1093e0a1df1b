"""All that cover and water depend on, besides the land itself."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats
from ..jobs import Job
from ..mesh import Mesh
from ..settings.cover import WaterSettings
from .climates import CLIMATES, Climate
from .cover import covered, uncovered
from .ground import Globe, GridGround, Ground
from .heightfield import Heightfield
from .land import turned
from .sea import sea_of
from .water import water_job


@dataclass(frozen=True, eq=False)
class Environment:
    climate: Climate = CLIMATES["ALPINE"]
    sea: float = -np.inf
    """The height at and below which land is under water."""
    globe: Globe | None = None
    turn: Floats = field(default_factory=lambda: np.eye(3, dtype=np.float32))
    """The (3, 3) quarter turn that stands the land up."""
    has_own_look: bool = False
    """Whether the land has a material of the user's, which its vertex colours would contradict."""

    def ground(self, land: Mesh) -> Ground:
        """The land as it is when it stands up."""
        return Ground.of(turned(land, self.turn), self.globe)

    def cover(self, land: Mesh, grid: Heightfield | None = None) -> Mesh:
        """The land with its cover as attributes. It is quicker with the `grid` that it was made of."""
        ground = GridGround(grid) if grid else self.ground(land)
        return covered(land, ground, self.climate, self.sea, not self.has_own_look)

    def sea_round(self, land: Mesh, to_horizon: bool) -> tuple[Mesh, Floats]:
        """The land's sea, and the (4, 4) matrix that puts it in place."""
        placement = np.eye(4)
        if self.globe:
            middle, half_sizes = np.array(self.globe.centre), np.full(3, self.globe.radius + self.sea)
        else:
            low, high = np.array([(axis.min(), axis.max()) for axis in self.turn[:2] @ land.positions.T]).T
            middle, half_sizes = np.array([*(low + high) / 2, self.sea]), np.array([*(high - low) / 2, 1])
        placement[:3] = self.turn.T @ np.column_stack([np.diag(half_sizes), middle])
        return sea_of(self.ground(land), self.sea, to_horizon), placement

    def water_job(self, land: Mesh, settings: WaterSettings) -> Job[tuple[Mesh, Mesh]]:
        """The land with its river beds and their banks, and the surface of its rivers and lakes."""
        land.check_finite()
        land = turned(uncovered(land), self.turn)
        land, water = yield from water_job(land, Ground.of(land, self.globe), self.sea, settings)
        return self.cover(turned(land, self.turn.T)), turned(water, self.turn.T)
