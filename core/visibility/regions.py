"""The visible pieces of a view, merged by colour into regions with exact outlines."""

import numpy as np

from ..arrays import Floats, Ints, first_equal, offsets, ragged_ranges, rows, stable_argsort, sum_by
from ..graphs import cycles
from ..hashing import mix
from ..jobs import Job
from ..scene.polygons import Polygons
from ..scene.view import ScreenTriangles, View
from .coarse import CoarseVisibility, coarse_visibility
from .strokes import Paths
from .warnock import Warnock

_STEPS = 2**33
"""Corners are one if they are in the same of this many steps across the frame."""


def front_wound(view: View, coarse: CoarseVisibility) -> tuple[ScreenTriangles, Floats]:
    """The triangles that may show, all anticlockwise on the screen, and their (n,) error in inverse depth."""
    shown = view.triangles.select(
        np.flatnonzero(rows((view.facing != 0) & ~coarse.is_hidden, view.triangles.sources))
    )
    verts = np.where((view.facing.take(shown.sources) > 0)[:, None], shown.verts, shown.verts[:, ::-1])
    shown = ScreenTriangles(shown.points, verts, shown.sources)
    slant = np.abs(rows(view.scenery.planes, shown.sources) @ view.eye)
    rate = 1 if view.camera.is_orthographic else shown.box[0][:, 2]
    return shown, np.minimum(1 / slant, 100 * rate) * rate * view.scenery.epsilons.take(shown.sources)


def regions_job(view: View, labels: Ints) -> Job[tuple[dict[int, Paths], Floats]]:
    """The outlines of each of the (triangles,) labels that shows, and Warnock's (cells, 2, 2) leaves.

    Outlines run anticlockwise, and holes clockwise. A leaf is its low and its high corner.
    """
    coarse = coarse_visibility(view)
    shown, tolerances = front_wound(view, coarse)
    is_whole = rows(coarse.is_unoccluded, shown.sources)
    warnock = Warnock(shown, view.size, tolerances)
    found = [(warnock.whole(np.flatnonzero(is_whole)), np.zeros((0, 2, 2)))]
    for block in warnock.leaves(~is_whole):
        found.append(block)
        yield 0.9 * min(warnock.progress, 1)
    pieces = Polygons.all_of([pieces for pieces, _ in found])
    if not len(pieces.owners):
        return {}, np.zeros((0, 2, 2))
    loops, loop_labels = _outlines(pieces, labels.take(shown.sources.take(pieces.owners)))
    regions = {
        int(label): loops.select(np.flatnonzero(loop_labels == label)) for label in np.unique(loop_labels)
    }
    return regions, np.concatenate([cells for _, cells in found])


def _outlines(pieces: Polygons, labels: Ints) -> tuple[Paths, Ints]:
    """The boundary loops of the pieces of each label, and each loop's label.

    Where two pieces of one label touch, their sides run in opposite directions along one line, and cancel.
    Along each line, a running sum of the sides that start and stop leaves the intervals that do not cancel.
    Those join corners of the pieces themselves, so they always close into loops.
    """
    points, following, count = pieces.points, pieces.following, len(pieces.points)
    size, labels = float(np.abs(points).max()), rows(labels, pieces.of_corners)
    places = np.rint((points / size + 1) * _STEPS).astype(np.int64)
    lines = first_equal(mix(pieces.lines, labels))
    spread = sum_by(lines, np.abs(rows(points, following) - points), count)
    along = np.where(
        rows(spread[:, 0] >= spread[:, 1], lines), *(np.stack([x, rows(x, following)]) for x in places.T)
    )
    order = stable_argsort(along.ravel())
    order = rows(order, stable_argsort(rows(lines, order)))  # An index past the end wraps round, to its side.
    coverage = np.cumsum(np.where(order < count, 1, -1))[:-1]

    nodes = first_equal(mix(*places.T, labels))
    ends = rows(np.append(nodes, rows(nodes, following)), order)
    intervals = np.flatnonzero((coverage != 0) & (ends[:-1] != ends[1:]))
    intervals = np.repeat(intervals, np.abs(rows(coverage, intervals)))
    is_backward = rows(coverage, intervals) < 0
    starts, stops = rows(ends, intervals + is_backward), rows(ends, intervals + ~is_backward)
    successors = np.empty(len(starts), np.int32)
    successors[stable_argsort(stops)] = stable_argsort(starts)
    bounds, sides = cycles(successors)
    corners = rows(starts, sides)
    loops = Polygons(rows(labels, rows(corners, bounds[:-1])), np.diff(bounds), rows(points, corners), sides)
    loops = loops.select(np.abs(loops.areas()) > 1e-12 * size**2) if len(sides) else loops
    steps = ragged_ranges(0 * loops.sizes, loops.sizes + 1) % np.repeat(loops.sizes, loops.sizes + 1)
    closed = rows(loops.points, np.repeat(loops.starts[:-1], loops.sizes + 1) + steps)
    return Paths(offsets(loops.sizes + 1), closed), loops.owners
