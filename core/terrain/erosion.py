"""River erosion and thermal erosion, from coarse to fine.

Rivers follow the stream-power law, solved implicitly as by Braun and Willett (2013). Slopes collapse to the
angle of scree as in Musgrave, Kolb and Mace (1989).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, indices, sum_by
from ..jobs import Job
from ..settings.terrain import LandSettings
from .drainage import FlowGraph, flow_accumulation, route_depressions, solve_downstream

_AREA_EXPONENT = 0.45
_INCISION = 0.1
"""The factor F in `_step` for a point with nothing upstream, at full erosion in the first stage."""
_INCISION_GROWTH = 1.15
"""The second, third and fourth stages each cut this much harder, since they have fewer steps."""
_DEPOSITION, _TALUS_RATE, _DIFFUSION = 0.6, 0.4, 0.08
"""How much of a lake fills, of a slope's excess slides, and of a bump smooths away, in one step."""
_HEADROOM = 0.05
_MAX_STEPS, _STEPS_BY_WIDTH = 24, 3200


@dataclass(frozen=True, eq=False)
class Stage:
    """The land at one level of detail, as a flat array."""

    graph: FlowGraph
    heights: Floats
    """(points,)"""
    outlets: Flags
    """(points,) where water leaves. These points never move."""
    erodibility: Floats | float
    """(points,) or one for all, from 0 where the land must stay as it is, to 1."""
    from_coarser: Callable[[Floats], Floats]
    """Upsamples values on the stage before to (points,)."""
    rock_slopes: Floats | float = 0.0
    """(points,) or one for all: the steepest rise over run of rock, where that exceeds scree's."""


@dataclass(frozen=True, eq=False)
class Erosion:
    """What erosion did to each point."""

    change: Floats
    """(points,) to add to the heights."""
    flow: Floats
    """(points,) from 0 on a ridge to 1 in the largest river, by the logarithm of the drainage area."""
    sediment: Floats
    """(points,) from 0 to 1, where silt and scree have settled."""


def erode(stages: Sequence[Callable[[], Stage]], settings: LandSettings) -> Job[Erosion]:
    """What erosion does to the last of these stages.

    A stage starts from what was done to the one before, and adds the valleys that only it can resolve. So
    a preview with fewer stages has the same large valleys, and the costly stages need few steps.
    """
    change = sediment = flow = np.zeros(0, np.float32)
    for number, make in enumerate(stages):
        stage = make()
        count = len(stage.heights)
        change, sediment = (
            stage.from_coarser(v) if number else np.zeros(count, np.float32) for v in (change, sediment)
        )
        heights, areas = stage.heights + change, np.broadcast_to(np.float32(stage.graph.areas), count)
        steps = int(np.clip(_STEPS_BY_WIDTH / np.sqrt(count), 2, _MAX_STEPS))
        for step in range(steps):
            yield 4.0 ** (number - len(stages)) * (1 + 3 * step / steps)
            heights, flow, settled = _step(stage, heights, areas, settings, 1000 * number + step, number)
            sediment = sediment + settled
        change = (heights - stage.heights) * stage.erodibility
    return Erosion(change, flow_mask(flow / areas.mean()), 1 - np.exp(-sediment))


def flow_mask(cells: Floats) -> Floats:
    """(points,) from 0 to 1, by the logarithm of the (points,) number of cells that drain through each."""
    return np.log(cells.clip(1)) / np.float32(np.log(len(cells)))


def _step(
    stage: Stage, heights: Floats, areas: Floats, settings: LandSettings, step: int, depth: int
) -> tuple[Floats, Floats, Floats]:
    """The new heights, the area that drains through each point, and what settled, in cell widths."""
    graph, points = stage.graph, indices(len(heights))
    erodibility = np.where(stage.outlets, 0, stage.erodibility).astype(np.float32)
    downhill, distances = graph.receivers(heights, settings.seed, step)
    downhill = np.where(stage.outlets, points, downhill)
    receivers, levels = route_depressions(graph, heights, downhill, stage.outlets)
    flow = flow_accumulation(receivers, areas)

    # Lakes silt up. Rivers cut towards their receivers: z' = (z + F z'[receiver]) / (1 + F).
    silt = _DEPOSITION * np.maximum(levels - heights, 0) * erodibility
    power = (
        _INCISION
        * _INCISION_GROWTH ** min(depth, 3)
        * settings.erosion
        * (flow / areas.mean()) ** np.float32(_AREA_EXPONENT)
        * np.sqrt(areas.mean())
        / distances
    )
    power *= erodibility * (downhill != points)
    start = heights + silt
    carved = solve_downstream(downhill, power / (1 + power), start / (1 + power))

    # Uplift gives back what was taken, evenly by height, so the land stays as tall and its ridges sharpen.
    uplift = (stage.heights - stage.heights.min()) * erodibility
    lost = max(float((heights - carved).sum(dtype=np.float64)), 0.0)
    room = max(float(stage.heights.max() + _HEADROOM * uplift.max() - carved.max()), 0.0) / (
        float(uplift.max()) or 1
    )
    carved += uplift * np.float32(min(lost / (float(uplift.sum(dtype=np.float64)) or 1), room))

    # Rock that is steeper than scree can lie slides to its receiver.
    steepest = np.maximum(stage.rock_slopes, np.tan(settings.scree_angle), dtype=np.float32)
    excess = np.maximum(carved - carved.take(downhill) - steepest * distances, 0)
    excess *= erodibility * np.float32(_TALUS_RATE * min(1, 2 * settings.erosion))
    scree = sum_by(downhill, excess, len(points)) * erodibility
    carved += scree - excess
    carved += (
        (graph.smoothed(carved) - carved)
        * erodibility
        * np.float32(_DIFFUSION * min(1, 2 * settings.erosion))
    )
    return carved, flow, (silt + scree) / np.sqrt(areas)
