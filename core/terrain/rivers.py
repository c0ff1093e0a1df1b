"""Rivers as a forest of smooth centre lines, and the nearest of them to each point of the land."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, offsets, ragged, rows, run_starts
from ..vectors import cross, dot, length, reciprocal, scaled, unit
from .drainage import solve_downstream
from .ground import Ground

_SMOOTHING = 6
"""Passes that round off the steps between neighbouring points."""
_WAVELENGTH = 11
"""Of a meander, in widths of its river (Leopold and Wolman 1960)."""


@dataclass(frozen=True, eq=False)
class Rivers:
    """Nodes about a cell apart. Each starts a segment, which ends at the node downstream."""

    points: Ints
    """(nodes,) a point of the land at or near each."""
    downstream: Ints
    """(nodes,) a mouth is its own."""
    places: Floats
    """(nodes, 3) in plan."""
    levels: Floats
    """(nodes,) the height of the water."""
    widths: Floats
    """(nodes,)"""

    @cached_property
    def upstream(self) -> Ints:
        """(nodes,) the widest that flows into each. A spring is its own."""
        nodes = indices(len(self.points))
        order = np.argsort(self.widths, kind="stable")
        order = order[self.downstream[order] != order]
        nodes[self.downstream[order]] = order
        return nodes

    @property
    def lengths(self) -> Floats:
        """(nodes,) of the segments."""
        return length(rows(self.places, self.downstream) - self.places)

    def divided(self, spacing: float) -> "Rivers":
        """With more nodes along the long segments, which cross the pits that hold no lake."""
        counts = np.rint(self.lengths / spacing).astype(np.int32).clip(1)
        owners, steps = ragged(np.zeros_like(counts), counts)
        ahead, along = self.downstream[owners], (steps / counts[owners]).astype(np.float32)
        places, levels, widths = (
            values[owners] + ((values[ahead] - values[owners]).T * along).T
            for values in (self.places, self.levels, self.widths)
        )
        is_last = steps == counts[owners] - 1
        downstream = np.where(is_last, offsets(counts)[ahead], indices(len(owners)) + 1)
        return Rivers(self.points[owners], downstream, places, levels, widths)

    def smoothed(self, is_fixed: Flags) -> "Rivers":
        """Each node draws towards those beside it. Mouths and springs stay, and the (nodes,) fixed levels."""
        up, down, nodes = self.upstream, self.downstream, indices(len(self.points))
        rates = np.float32(0.3) * ((up != nodes) & (down != nodes))
        places, levels, widths = self.places, self.levels, self.widths
        for _ in range(_SMOOTHING):
            places = places + scaled(rows(places, up) + rows(places, down) - 2 * places, rates)
            levels = levels + (levels[up] + levels[down] - 2 * levels) * rates * ~is_fixed
            widths = widths + (widths[up] - widths) * rates
        while not np.array_equal(ahead := down[down], down):  # No node is below any that it flows to.
            levels, down = np.maximum(levels, levels[down]), ahead
        return replace(self, places=places, levels=np.maximum(levels, levels[down]), widths=widths)

    def meandering(self, ups: Floats, freedom: Floats) -> "Rivers":
        """Swung from side to side, by up to (nodes,) so many widths. `ups` are (nodes, 3) unit vectors."""
        up, down = self.upstream, self.downstream
        flows_on = (down != indices(len(down))).astype(np.float32)
        phases = solve_downstream(down, flows_on, self.lengths / self.widths * (2 * np.pi / _WAVELENGTH))
        swings = np.sin(phases + 1.3 * np.sin(0.37 * phases)) * (1 + 0.5 * np.sin(0.23 * phases))
        for _ in range(3):
            up, down = up[up], down[down]
        across = unit(cross(rows(self.places, down) - rows(self.places, up), ups))
        return replace(self, places=self.places + scaled(across, swings * freedom * self.widths * flows_on))

    def locate(self, places: Floats, segments: Ints) -> tuple[Floats, Floats]:
        """How far (n, 3) places are outside the banks of (n,) segments, and the fraction along them."""
        start, ends = rows(self.places, segments), self.downstream[segments]
        run, offset = rows(self.places, ends) - start, places - start
        along = (dot(offset, run) * reciprocal(dot(run, run))).clip(0, 1)
        return length(offset - scaled(run, along)) - self.between(self.widths, segments, along) / 2, along

    def between(self, values: Floats, segments: Ints, along: Floats) -> Floats:
        """(n,) the (nodes,) values, so far along (n,) segments."""
        return values[segments] + (values[self.downstream[segments]] - values[segments]) * along


def nearest_segments(ground: Ground, rivers: Rivers, reach: float) -> tuple[Ints, Ints]:
    """The (n,) points that are within `reach` of a bank, and the (n,) segment that each is nearest to.

    A front spreads from the rivers. Each point on it offers its segment, and the next either way, to its
    neighbours, and those that find one nearer than their own are the next front.
    """
    count = len(rivers.points)
    nearest, least = (
        np.full(len(ground.heights), -1, np.int32),
        np.full(len(ground.heights), reach, np.float32),
    )
    front, segments = rivers.points, indices(count)
    while len(front):
        owners, points = ground.neighbours(front)
        offers = np.stack([segments, rivers.upstream[segments], rivers.downstream[segments]])[:, owners]
        points, segments = np.divmod(
            np.unique((points.astype(np.int64) * count + offers)[offers != nearest[points]]), count
        )
        distances, _ = rivers.locate(ground.plan(points), segments)
        nearer = np.flatnonzero(distances < least[points])
        nearer = nearer[np.lexsort((distances[nearer], points[nearer]))]
        nearer = nearer[run_starts(points[nearer])]
        front, segments = points[nearer], segments[nearer]
        nearest[front], least[front] = segments, distances[nearer]
    found = np.flatnonzero(nearest >= 0)
    return found, nearest[found]
