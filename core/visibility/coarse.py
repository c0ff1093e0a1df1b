"""A conservative pass that settles most of a finely meshed surface, one cell of the screen at a time.

Take the small triangles over a cell that reach in front of some depth. If none of them also reaches behind
it, and none is on a silhouette, they form whole layers that span the cell. Everything behind that depth is
then hidden. If there is only one layer, it is visible, and nothing passes through it.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, ragged_ranges, rows
from ..scene import View
from ..scene.raster import spans

_TRIANGLES_PER_CELL = 14
_MIN_CELLS = 8
_MOSTLY_FINE = 0.1
"""With this fraction of the triangles unoccluded, looking for convex solids would cost more than it saves."""
_DEPTH = 5
"""How far behind the nearest triangle the depth is, in widths of a cell.

A steeper layer is left undecided.
"""
_CLEAR = 0.1
"""The fraction of that by which the layers must stand clear of the depth, so that rounding cannot matter."""


@dataclass(frozen=True, eq=False)
class CoarseVisibility:
    """What is certain about the scenery's triangles. Those with neither flag are undecided."""

    is_hidden: Flags
    """(triangles,) none of it can be seen."""
    is_unoccluded: Flags
    """(triangles,) all of it is in the frame with nothing in front, and only its neighbours touch it."""


def coarse_visibility(view: View, hides: Flags | None = None) -> CoarseVisibility:
    """Classify by cells, and cull the backs of convex solids. (triangles,) `hides` flags the occluders."""
    hides = np.ones(len(view.facing), bool) if hides is None else hides
    found = classify_cells(view, hides)
    if np.count_nonzero(found.is_unoccluded) > _MOSTLY_FINE * len(hides):
        return found
    return CoarseVisibility(found.is_hidden | _backs_of_solids(view, hides), found.is_unoccluded)


def _backs_of_solids(view: View, hides: Flags) -> Flags:
    """Roberts's first step: a convex solid that lies beyond the near plane hides its own back."""
    shells, verts = view.scenery.convex_shells, view.scenery.triangles.verts
    if shells.max(initial=-1) < 0:
        return np.zeros(len(shells), bool)
    is_cut = view.to_clip(view.scenery.points)[:, 2] <= view.camera.depth_range[0]
    is_open = flags(shells[~hides | rows(is_cut, verts.T).any(axis=0)], len(shells) + 1)
    is_open[-1] = True
    return (view.facing < 0) & ~rows(is_open, shells)


def classify_cells(view: View, hides: Flags, from_behind: bool = False) -> CoarseVisibility:
    """What the cells alone prove, given (triangles,) flags for the occluders.

    `from_behind` reverses depth, as if each ray were followed from its far end.
    """
    shown, count = view.triangles, len(view.facing)
    side = int(np.sqrt(len(shown.verts) / _TRIANGLES_PER_CELL))
    if side < _MIN_CELLS:
        return CoarseVisibility(~flags(shown.sources, count), np.zeros(count, bool))
    grid = _Grid(view, side)
    far, near = (-box[:, 2] for box in shown.box[::-1]) if from_behind else (box[:, 2] for box in shown.box)
    is_small = grid.is_small & (shown.verts[:, 0] < len(view.scenery.points))  # The rest were cut.

    is_layer = is_small & rows(hides & (view.facing != 0), shown.sources)
    layer_triangles = np.flatnonzero(is_layer)
    is_rim = _is_rim(view, flags(rows(shown.sources, layer_triangles), count))

    cells, fronts = grid.cells.take(layer_triangles, axis=1), rows(near, layer_triangles)
    nearest = np.full(side * side, -np.inf)
    np.maximum.at(nearest, cells[0], fronts)
    nearest = np.where(np.isfinite(nearest), nearest, near.max())
    margin = _DEPTH * grid.width / view.scale * (1 if view.camera.is_orthographic else np.abs(nearest))
    depth = nearest - margin

    backs = np.where(rows(is_rim, rows(shown.sources, layer_triangles)), -np.inf, rows(far, layer_triangles))
    is_spanned, clear = np.ones(side * side, bool), depth + _CLEAR * margin
    for corner in cells:
        is_spanned[corner[(fronts >= rows(depth, corner)) & (backs < rows(clear, corner))]] = False
    layer_counts = (
        grid.counts(layer_triangles[(fronts >= rows(depth, cells[3])) & grid.holds_a_node(cells)])
        * is_spanned
    )

    is_hidden = is_small & (near < rows(np.where(layer_counts > 0, depth, -np.inf), grid.cells).min(axis=0))
    is_alone = (layer_counts == 1) & ~grid.under(np.flatnonzero(~(is_layer | is_hidden)))
    is_framed = ((shown.box[0][:, :2] >= 0) & (shown.box[1][:, :2] <= view.size)).all(axis=1)
    is_unoccluded = (
        is_layer & is_framed & (near >= rows(np.where(is_alone, depth, np.inf), grid.cells).max(axis=0))
    )
    return CoarseVisibility(
        ~flags(shown.sources[~is_hidden], count), flags(shown.sources[is_unoccluded], count)
    )


def _is_rim(view: View, is_layer: Flags) -> Flags:
    """Whether each triangle has a side beyond which its layer does not carry on."""
    ours, theirs = view.scenery.neighbours
    ends = view.is_silhouette | (ours == theirs) | (rows(is_layer, ours) != rows(is_layer, theirs))
    return flags(view.scenery.neighbours.compress(ends, axis=1), len(is_layer))


class _Grid:
    """Cells over the part of the frame that has triangles. The outermost reach on for ever."""

    def __init__(self, view: View, side: int) -> None:
        self.shown, self.side, (low, high) = view.triangles, side, view.triangles.box
        self.origin = np.array([max(low[:, axis].min(), 0) for axis in (0, 1)])
        stop = np.array([min(high[:, axis].max(), view.size[axis]) for axis in (0, 1)])
        self.scale = side / np.maximum(stop - self.origin, 1e-9)
        self.width = float(1 / self.scale.min())
        self.x0, self.x1, self.y0, self.y1 = (self._bins(box[:, n], n) for n in (0, 1) for box in (low, high))
        self.is_small = (self.x1 - self.x0 <= 1) & (self.y1 - self.y0 <= 1)
        self.cells = np.empty((4, len(low)), np.intp)
        """(4, triangles) those at the corners of each one's box, which for a small one are all that it has.
        """
        for row, y in enumerate((side * self.y0, side * self.y1)):
            self.cells[2 * row], self.cells[2 * row + 1] = y + self.x0, y + self.x1

    def _bins(self, values: Floats, axis: int) -> Ints:
        places = (values - self.origin[axis]) * self.scale[axis]
        return places.clip(0, self.side - 1, out=places).astype(np.int32)

    def holds_a_node(self, cells: Ints) -> Flags:
        """Whether each small box has the first corner of its last cell inside it."""
        return cells[3] - cells[0] == self.side + 1

    def counts(self, triangles: Ints) -> Ints:
        """(cells,) how many of these lie over each one's first corner."""
        points = (self.shown.points[:, :2] - self.origin) * self.scale + 0.5
        counts = np.zeros(self.side**2, int)
        for _, row, first, lengths in spans(points, rows(self.shown.verts, triangles), self.side, self.side):
            inner = ragged_ranges(row * self.side + first, lengths)
            counts += np.bincount(inner, minlength=len(counts))
        counts[: self.side] = counts[:: self.side] = 0
        return counts

    def under(self, triangles: Ints) -> Flags:
        """(cells,) whether the box of any of these reaches each."""
        x0, x1, y0, y1 = (rows(bins, triangles) for bins in (self.x0, self.x1, self.y0, self.y1))
        size = self.side + 1
        steps = ((x0, y0, 1), (x1 + 1, y0, -1), (x0, y1 + 1, -1), (x1 + 1, y1 + 1, 1))
        marks = np.sum([sign * np.bincount(y * size + x, minlength=size**2) for x, y, sign in steps], axis=0)
        return (marks.reshape(size, size).cumsum(axis=0).cumsum(axis=1)[:-1, :-1] > 0).ravel()
