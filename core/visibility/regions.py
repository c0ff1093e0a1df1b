"""The visible pieces of a view, merged by colour into regions with exact outlines."""

import numpy as np

from ..arrays import Floats, Ints, indices, offsets, ragged_ranges, rows, sum_by
from ..graphs import cycles
from ..jobs import Job
from ..scene.polygons import Polygons
from ..scene.view import Screened, View
from .strokes import Paths
from .warnock import Warnock


def upright(view: View) -> tuple[Screened, Floats]:
    """The triangles that have any area, all anticlockwise on the screen, and the doubt in their nearness."""
    shown = view.triangles.only(np.flatnonzero(view.facing.take(view.triangles.sources)))
    verts = np.where((view.facing.take(shown.sources) > 0)[:, None], shown.verts, shown.verts[:, ::-1])
    shown = Screened(shown.points, verts, shown.sources)
    slant = np.abs(rows(view.scenery.planes, shown.sources) @ view.eye)
    rate = 1 if view.camera.is_orthographic else shown.box[0][:, 2]
    return shown, np.minimum(1 / slant, 100 * rate) * rate * view.scenery.blurs.take(shown.sources)


def regions_job(view: View, labels: Ints) -> Job[tuple[dict[int, Paths], Floats]]:
    """The outlines of each triangle label that shows, anticlockwise with clockwise holes, and the leaf
    cells.
    """
    shown, slack = upright(view)
    warnock, found = Warnock(shown, view.size, slack), []
    for block in warnock.leaves(np.ones(len(slack), bool)):
        found.append(block)
        yield 0.9 * min(warnock.share_done, 1)
    if not found:
        return {}, np.zeros((0, 2, 2))
    pieces = Polygons.all_of([pieces for pieces, _ in found])
    loops, loop_labels = _outlines(pieces, labels.take(shown.sources.take(pieces.owners)))
    regions = {
        int(label): loops.only(np.flatnonzero(loop_labels == label)) for label in np.unique(loop_labels)
    }
    return regions, np.concatenate([cells for _, cells in found])


def _outlines(pieces: Polygons, labels: Ints) -> tuple[Paths, Ints]:
    """Where two pieces of one label touch, their sides run opposite ways along one line, and cancel.

    Along each line, a running sum of the sides that start and stop leaves the stretches that do not.
    Those join corners of the pieces themselves, so they always close into loops.
    """
    here, points = indices(len(pieces.points)), pieces.points
    corners, labels = np.concatenate([here, pieces.following]), labels.take(pieces.of_corners)
    line_numbers = np.unique(pieces.lines, return_inverse=True)[1]
    spread = sum_by(
        line_numbers, np.abs(rows(points, pieces.following) - points), line_numbers.max(initial=0) + 1
    )
    groups = np.tile(line_numbers * (labels.max(initial=0) + 1) + labels, 2)
    order = np.lexsort((points[corners, np.tile(spread.argmax(axis=1).take(line_numbers), 2)], groups))
    flow = np.cumsum(np.where(order < len(here), 1, -1))[:-1]
    stretches = np.repeat(indices(len(flow)), np.abs(flow))
    starts, stops = (
        corners.take(order.take(stretches + (flow.take(stretches) < 0 if n else flow.take(stretches) > 0)))
        for n in (1, 0)
    )
    successors = np.empty(len(starts), np.int32)
    successors[np.argsort(stops, kind="stable")] = np.argsort(starts, kind="stable")
    bounds, sides = cycles(successors)

    loops = Polygons(
        labels.take(starts.take(sides.take(bounds[:-1]))),
        np.diff(bounds),
        rows(points, starts.take(sides)),
        sides,
    )
    loops = (
        loops.only(np.abs(loops.areas()) > 1e-12 * np.ptp(points, axis=0).max() ** 2) if len(sides) else loops
    )
    steps = ragged_ranges(0 * loops.sizes, loops.sizes + 1) % np.repeat(loops.sizes, loops.sizes + 1)
    return Paths(
        offsets(loops.sizes + 1), rows(loops.points, np.repeat(loops.starts[:-1], loops.sizes + 1) + steps)
    ), loops.owners
