"""Which triangles a camera sees, and which nothing outside could."""

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, flags, indices, rows, run_starts
from ..graphs import components
from ..jobs import Job, finish, portion
from ..scene.intersections import shared_segments
from ..scene.raster import depth_test_job
from ..scene.scenery import Scenery
from ..scene.view import ScreenTriangles, View
from ..space.binning import GENERIC_ROTATION
from ..space.segments import intersect_segments
from ..space.triangles import Triangles
from ..vectors import scaled, unit
from .coarse import coarse_visibility
from .regions import front_wound
from .warnock import Warnock

_PIXELS = 1000
_LARGE = 1e-3
"""A triangle whose box has this fraction of the frame is tried against whole objects."""
_CLEARANCE = 8
"""How far off a triangle its two sides are probed, as a multiple of its epsilon."""


def seen(view: View, hides: Flags | None = None) -> Flags:
    """(triangles,) whether any part of each is visible, however small.

    If (triangles,) `hides` is given, only those that it flags are occluders.
    """
    everything = np.ones(len(view.scenery.owners), bool)
    return finish(seen_job(view, everything if hides is None else hides, ~everything))


def seen_job(view: View, hides: Flags, known: Flags) -> Job[Flags]:
    """`seen`, as a job, which skips the (triangles,) that are `known` to be visible.

    A Z-buffer proves most of the visible ones quickly, and Warnock's subdivision settles the rest.
    """
    coarse = coarse_visibility(view, hides)
    shown, tolerances = front_wound(view, coarse)
    hides, is_seen = hides.take(shown.sources), (known | coarse.is_unoccluded).take(shown.sources)
    solid, zoom = np.flatnonzero(hides), _PIXELS / view.size.max()
    low_resolution = ScreenTriangles(shown.points * (zoom, zoom, 1), rows(shown.verts, solid), solid)
    nearest = yield from portion(
        depth_test_job(low_resolution, *(view.size * zoom).astype(int).tolist()), 0, 0.2
    )
    is_seen[solid.take(nearest[nearest >= 0])] = True

    kept = np.flatnonzero(~_in_hidden_objects(view, shown, tolerances, hides, is_seen))
    warnock = Warnock(shown.select(kept), view.size, tolerances.take(kept), hides.take(kept))
    for pieces, _ in warnock.leaves(~is_seen.take(kept)):
        is_seen[kept.take(pieces.owners)] = True
        yield 0.2 + 0.8 * min(warnock.progress, 1)
    return known | flags(shown.sources[is_seen], len(known))


def _in_hidden_objects(
    view: View, shown: ScreenTriangles, tolerances: Floats, hides: Flags, is_seen: Flags
) -> Flags:
    """An object is hidden if a card that covers it, at its nearest depth, is behind the large triangles."""
    (low, high), owners = shown.box, view.scenery.owners.take(shown.sources)
    count = len(view.scenery.names)
    large = np.flatnonzero(hides & is_seen & ((high - low)[:, :2].prod(axis=1) > _LARGE * view.size.prod()))
    candidates = np.flatnonzero(flags(owners, count) & ~flags(owners[is_seen], count))
    if not (len(large) and len(candidates)):
        return np.zeros(len(owners), bool)
    order = np.argsort(owners, kind="stable")
    firsts = np.flatnonzero(run_starts(owners[order]))
    places = np.searchsorted(owners[order[firsts]], candidates)
    x0, y0, _ = np.minimum.reduceat(low[order], firsts)[places].T
    x1, y1, z = np.maximum.reduceat(high[order], firsts)[places].T
    cards = np.array([(x0, y0, z), (x1, y0, z), (x1, y1, z), (x0, y1, z)]).transpose(2, 0, 1).reshape(-1, 3)
    verts = (4 * indices(len(candidates))[:, None] + [0, 1, 2, 0, 2, 3]).reshape(-1, 3)
    both = ScreenTriangles(
        np.concatenate([cards, shown.points]),
        np.concatenate([verts, len(cards) + rows(shown.verts, large)]),
        np.append(np.repeat(candidates, 2), large),
    )
    is_card = indices(len(both.verts)) < len(verts)
    card_tolerances = np.append(
        np.repeat(np.maximum.reduceat(tolerances[order], firsts)[places], 2), tolerances.take(large)
    )
    is_hidden = flags(candidates, count)
    for pieces, _ in Warnock(both, view.size, card_tolerances, ~is_card).leaves(is_card):
        is_hidden[both.sources.take(pieces.owners)] = False
    return is_hidden.take(owners)


def enclosed(scenery: Scenery, hides: Flags | None = None) -> Flags:
    """(triangles,) whether both sides of each are wholly inside some solid: a closed shell that faces out.

    If (triangles,) `hides` is given, a shell counts only if all its triangles are flagged.
    """
    return finish(
        enclosed_job(
            scenery, np.ones(len(scenery.owners), bool) if hides is None else hides, np.zeros((0, 3))
        )
    )


def enclosed_job(scenery: Scenery, hides: Flags, eyes: Floats) -> Job[Flags]:
    """`enclosed`, as a job, with (triangles,) flags. A shell round any of the (n, 3) `eyes` is a room.

    A side is inside a shell if it does not intersect that, and a ray from it crosses that an odd number of
    times.
    """
    count, (first, second) = len(hides), scenery.edge_sides // 3
    shells = components(first, second, count)
    anchors = rows(scenery.points, scenery.triangles.verts[:, 0].take(shells))
    volumes = np.bincount(shells, -scenery.areas * scenery.plane_distances(np.arange(count), anchors), count)
    is_solid = (volumes > 0) & ~flags(np.append(shells[first[first == second]], shells[~hides]), count)
    points = scenery.points @ GENERIC_ROTATION

    def walls_of(solids: Flags) -> tuple[Ints, Triangles]:
        walls = np.flatnonzero(solids.take(shells))
        return walls, Triangles(points, rows(scenery.triangles.verts, walls))

    walls, shape = walls_of(is_solid)
    if (
        len(walls)
        and len(eyes)
        and len(rooms := _containing(eyes @ GENERIC_ROTATION, shape, shells.take(walls)))
    ):
        walls, shape = walls_of(is_solid & ~flags(rooms & 0xFFFFFFFF, count))
    result = np.zeros(count, bool)
    if not len(walls):
        return result
    planes = np.column_stack([scenery.planes[:, :3] @ GENERIC_ROTATION, scenery.planes[:, 3]])
    for block in blocks(count, 4):
        chosen = np.arange(block.start, block.stop)
        for sign in 1, -1:
            corners = [corner @ GENERIC_ROTATION for corner in scenery.triangles.corners(chosen)]
            middle = sum(corners[1:], corners[0]) / 3
            clearance = _CLEARANCE * scenery.epsilons.take(chosen)
            lift = scaled(planes[chosen, :3], sign * clearance)
            probes = [corner + lift + scaled(unit(middle - corner), 4 * clearance) for corner in corners]
            probe_planes = planes[chosen] - np.outer(sign * clearance, [0, 0, 0, 1])
            chosen = chosen[_is_inside(probes, probe_planes, shape, planes[walls], shells.take(walls))]
        result[chosen] = True
        yield block.stop / count
    return result


def _containing(points: Floats, shape: Triangles, shells: Ints) -> Ints:
    """Each pair of one of (n, 3) points and a shell that is round it, as `point << 32 | shell`."""
    above = points * (1, 1, 0) + (0, 0, 2 * shape.bvh.high[2] - shape.bvh.low[2])
    hits = intersect_segments(shape, points, np.maximum(above, points))
    pairs, counts = np.unique(hits.segments << 32 | shells.take(hits.triangles), return_counts=True)
    return pairs[counts % 2 == 1]


def _is_inside(
    probes: list[Floats], planes: Floats, shape: Triangles, wall_planes: Floats, shells: Ints
) -> Flags:
    middles = sum(probes[1:], probes[0]) / 3
    containing = _containing(middles, shape, shells)
    contained = np.unique(containing >> 32)
    boxes = (
        combine.reduce([rows(probe, contained) for probe in probes]) for combine in (np.minimum, np.maximum)
    )
    cut = [containing[:0]]
    for queries, walls in shape.bvh.overlapping(next(boxes), next(boxes)):
        queries = contained.take(queries)
        ours = [rows(probe, queries) for probe in probes]
        meet, _, _ = shared_segments(
            ours,
            rows(planes, queries),
            shape.corners(walls),
            rows(wall_planes, walls),
            np.zeros(len(queries)),
        )
        cut.append(queries[meet] << 32 | shells.take(walls[meet]))
    return flags(np.setdiff1d(containing, np.concatenate(cut)) >> 32, len(middles))
