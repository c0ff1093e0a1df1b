"""A thin fill: the cells whose centres are inside, and just enough others that no part vanishes."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..arrays import Flags, Ints, run_starts
from .crossings import Crossings
from .grid import Palette, Voxels, coordinates, strides_of
from .solid import is_inside

_NUDGE = 1e-3
"""In cells. A face that lies on a cell's wall belongs to the cell behind it."""


def thinned(
    keys: Ints, lengths: Ints, shape: tuple[int, ...], crossings: Sequence[Crossings]
) -> tuple[Ints, Ints]:
    """The starts and lengths of what is left of the runs that start at the (n,) keys of touched cells.

    A run starts at each cell that has an open wall, so that it can have a colour of its own.
    """
    strides = strides_of(shape)

    def runs(is_kept: Flags) -> Voxels:
        starts, counts = keys + ~is_kept, lengths - ~is_kept
        colours = np.zeros(len(keys), np.uint8)
        return Voxels(shape, starts, counts, colours, Palette.of(np.zeros((0, 3)))).select(counts > 0)

    # A sheet crosses the line between two centres that are both outside, and gets the nearer of them.
    is_kept = is_inside(coordinates(keys, shape), crossings)
    core = runs(is_kept)
    for lines in crossings:
        points, step = lines.points_at(lines.places), strides[lines.axis]
        along = points[:, lines.axis] - _NUDGE * lines.turns
        points[:, lines.axis] = along = along.clip(0, shape[lines.axis] - _NUDGE)
        own = points.astype(np.int64) @ strides
        is_bare = ~(core.holds(own) | core.holds(own + np.where(along % 1 < 0.5, -step, step)))
        is_kept |= np.isin(keys, own[is_bare])

    # A wire can pass between all those lines. It keeps the cells that it touches, up to what it joins.
    around = np.array(list(product((-1, 0, 1), repeat=3))) @ strides
    solid, apart = runs(is_kept), keys[~is_kept]
    for step in around:
        apart = apart[~solid.holds(apart + step)]
    is_kept |= np.isin(keys, apart[:, None] + around)

    solid = runs(is_kept)
    starts = np.sort(np.append(solid.starts, solid.outer_keys()))
    starts = starts[run_starts(starts)]
    stops = (solid.starts + solid.lengths).take(np.searchsorted(solid.starts, starts, "right") - 1)
    return starts, (np.minimum(stops, np.append(starts[1:], stops[-1])) - starts).astype(np.int32)
