"""The land at one level of detail, as erosion sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, indices
from .drainage import FlowGraph


@dataclass(frozen=True, eq=False)
class Stage:
    """A grid or a mesh, with its points in a flat array."""

    graph: FlowGraph
    heights: Floats
    """(points,) before erosion."""
    outlets: Flags
    """(points,) where water leaves. Rivers do not cut these."""
    erodibility: Floats
    """(points,) from 0 where the land must stay as it is, to 1."""
    from_coarser: Callable[[Floats], Floats]
    """Upsamples values on the stage before to (points,)."""
    rock_slopes: Floats | float = 0.0
    """(points,) or one for all: the steepest rise over run of rock, where that exceeds scree's."""
    waterline: float = -np.inf

    @cached_property
    def areas(self) -> Floats:
        """(points,) in units of their mean."""
        areas = np.broadcast_to(np.float32(self.graph.areas), len(self.heights))
        return areas / np.float32(self.cell**2)

    @cached_property
    def cell(self) -> float:
        """The usual distance between points."""
        return float(np.sqrt(np.mean(self.graph.areas)))

    @cached_property
    def level(self) -> float:
        """That of a square grid with as many points."""
        return float(np.log2(len(self.heights)) / 2)

    @cached_property
    def relief(self) -> float:
        """From the lowest point to the highest."""
        return float(np.ptp(self.heights))

    @cached_property
    def mobility(self) -> Floats:
        """(points,) the erodibility, and 0 at the outlets."""
        return np.where(self.outlets, 0, self.erodibility).astype(np.float32)

    @cached_property
    def altitudes(self) -> Floats:
        """(points,) from 0 on the plains or at the sea, to 1 on the highest peak."""
        sample = self.heights[:: 1 + 2 * (len(self.heights) >> 14)]
        above = np.maximum(self.heights - np.float32(max(np.quantile(sample, 0.12), self.waterline)), 0)
        return above / np.float32(above.max() or 1)

    def descent(self, heights: Floats, seed: int, step: int) -> tuple[Ints, Floats]:
        """Each point's (points,) receiver, which is itself at an outlet, and the (points,) distances."""
        receivers, distances = self.graph.receivers(heights, seed, step)
        return np.where(self.outlets, indices(len(heights)), receivers), distances

    def blurred(self, values: Floats, sweeps: int) -> Floats:
        """(points,) values after so many rounds of averaging with their neighbours."""
        for _ in range(sweeps):
            values = np.float32(0.25) * values + np.float32(0.75) * self.graph.smoothed(values)
        return values
