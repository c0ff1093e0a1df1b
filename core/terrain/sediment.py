"""What rivers leave behind: the floors of valleys, and fans where gullies open on to them."""

import numpy as np

from ..arrays import Floats, Ints, indices, run_starts
from ..graphs import roots
from .drainage import Grid, flow_accumulation
from .stages import Stage

_SAG, _SAG_AT_PEAKS, _SWEEPS = 0.34, 300, 50
"""How sharply a valley's floor curves, in reliefs over the cell and the tile's side. High ones curve more."""
_FANS, _FAN_SLOPE, _FAN_REACH = 96, 0.16, 0.42
_FLOOR_SLOPE, _WASTING_SLOPE = 0.13, 0.3
"""Sediment settles on ground gentler than the first, and comes from ground steeper than the second."""
_LARGEST_SUPPLY = 0.01
"""As a share of the tile's area."""


def valley_fill(stage: Stage, heights: Floats) -> Floats:
    """The (points,) depth of sediment whose surface hangs between the valleys' sides as a membrane would."""
    sag = np.float32(_SAG * stage.relief / 2**stage.level / 4) * (1 + _SAG_AT_PEAKS * stage.altitudes**3)
    surface = heights
    for _ in range(_SWEEPS):
        surface = np.maximum(heights, stage.graph.smoothed(surface) - sag)
    return surface - heights


def fan_fill(stage: Stage, grid: Grid, heights: Floats, receivers: Ints) -> Floats:
    """The (points,) depth of cones of sediment, each as large as the steep ground that feeds it.

    `receivers` is (points,), and has no pits.
    """
    slopes, points = stage.blurred(grid.slopes(heights), 3), indices(len(heights))
    supply = flow_accumulation(receivers, np.maximum(slopes - _WASTING_SLOPE, 0)) / len(heights)
    reaches = np.float32(_FAN_REACH * stage.cell * 2**stage.level) * np.cbrt(supply.clip(0, _LARGEST_SUPPLY))

    # A fan's apex is up its gully, where the stream's bed is high enough for the cone to reach the floor.
    mouths = roots(np.where(slopes < _FLOOR_SLOPE, points, receivers))
    rises = heights - heights.take(mouths)
    apexes = np.flatnonzero((rises > 0.8 * _FAN_SLOPE * reaches) & (slopes.take(mouths) < _FLOOR_SLOPE))
    apexes = apexes[np.lexsort((-supply.take(apexes), mouths.take(apexes)))]
    apexes = apexes[run_starts(mouths.take(apexes))]
    depths = np.zeros_like(heights)
    for apex in apexes[np.argsort(-supply.take(apexes))[:_FANS]]:
        reach = reaches[apex] + stage.cell
        near, distances = grid.around(apex, 2.5 * reach)
        along, height = distances / reach, _FAN_SLOPE * reach
        cone = min(heights[apex], heights[mouths[apex]] + 1.2 * height) + height * (
            0.3 - along + 0.12 * along**2
        )
        # It thins out, so that it does not flood a lower valley beyond a ridge.
        depths[near] = np.maximum(
            depths[near], np.minimum(cone - heights[near], 0.6 * height * (2.5 - along))
        )
    return depths
