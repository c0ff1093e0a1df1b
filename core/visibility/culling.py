"""Which triangles a camera sees, and which nothing outside could."""

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, flags, indices, rows, run_starts
from ..graphs import components
from ..jobs import Job, finish, portion
from ..scene.intersections import shared_segments
from ..scene.raster import nearest_job
from ..scene.scenery import Scenery
from ..scene.view import Screened, View
from ..space.binning import SKEW
from ..space.crossings import Triangles, crossings
from ..vectors import scaled, unit
from .layering import layering
from .regions import upright
from .warnock import Warnock

_PIXELS = 1000
_LARGE = 1e-3
"""A triangle whose box has this share of the frame is tried against whole objects."""
_CLEARANCE = 8
"""In blurs: how far off a triangle its two sides are probed."""


def seen(view: View, hides: Flags | None = None) -> Flags:
    """(triangles,) whether any part of each is visible, however small. Only those flagged hide others."""
    everything = np.ones(len(view.scenery.owners), bool)
    return finish(seen_job(view, everything if hides is None else hides, ~everything))


def seen_job(view: View, hides: Flags, known: Flags) -> Job[Flags]:
    """A Z-buffer proves most of the visible ones quickly. Warnock's subdivision settles the rest."""
    layers = layering(view, hides)
    shown, slack = upright(view, layers)
    hides, is_seen = hides.take(shown.sources), (known | layers.is_bare).take(shown.sources)
    solid, zoom = np.flatnonzero(hides), _PIXELS / view.size.max()
    coarse = Screened(shown.points * (zoom, zoom, 1), rows(shown.verts, solid), solid)
    nearest = yield from portion(nearest_job(coarse, *(view.size * zoom).astype(int).tolist()), 0, 0.2)
    is_seen[solid.take(nearest[nearest >= 0])] = True

    kept = np.flatnonzero(~_in_hidden_objects(view, shown, slack, hides, is_seen))
    warnock = Warnock(shown.only(kept), view.size, slack.take(kept), hides.take(kept))
    for pieces, _ in warnock.leaves(~is_seen.take(kept)):
        is_seen[kept.take(pieces.owners)] = True
        yield 0.2 + 0.8 * min(warnock.share_done, 1)
    return known | flags(shown.sources[is_seen], len(known))


def _in_hidden_objects(view: View, shown: Screened, slack: Floats, hides: Flags, is_seen: Flags) -> Flags:
    """An object is hidden if a card that covers it, at its nearest depth, is behind the large triangles."""
    (low, high), owners = shown.box, view.scenery.owners.take(shown.sources)
    count = len(view.scenery.names)
    large = np.flatnonzero(hides & is_seen & ((high - low)[:, :2].prod(axis=1) > _LARGE * view.size.prod()))
    suspects = np.flatnonzero(flags(owners, count) & ~flags(owners[is_seen], count))
    if not (len(large) and len(suspects)):
        return np.zeros(len(owners), bool)
    order = np.argsort(owners, kind="stable")
    firsts = np.flatnonzero(run_starts(owners[order]))
    places = np.searchsorted(owners[order[firsts]], suspects)
    x0, y0, _ = np.minimum.reduceat(low[order], firsts)[places].T
    x1, y1, z = np.maximum.reduceat(high[order], firsts)[places].T
    cards = np.array([(x0, y0, z), (x1, y0, z), (x1, y1, z), (x0, y1, z)]).transpose(2, 0, 1).reshape(-1, 3)
    verts = (4 * indices(len(suspects))[:, None] + [0, 1, 2, 0, 2, 3]).reshape(-1, 3)
    both = Screened(
        np.concatenate([cards, shown.points]),
        np.concatenate([verts, len(cards) + rows(shown.verts, large)]),
        np.append(np.repeat(suspects, 2), large),
    )
    is_card = indices(len(both.verts)) < len(verts)
    doubt = np.append(np.repeat(np.maximum.reduceat(slack[order], firsts)[places], 2), slack.take(large))
    is_hidden = flags(suspects, count)
    for pieces, _ in Warnock(both, view.size, doubt, ~is_card).leaves(is_card):
        is_hidden[both.sources.take(pieces.owners)] = False
    return is_hidden.take(owners)


def enclosed(scenery: Scenery, hides: Flags | None = None) -> Flags:
    """(triangles,) whether each of a triangle's two sides is wholly inside some closed shell."""
    return finish(enclosed_job(scenery, np.ones(len(scenery.owners), bool) if hides is None else hides))


def enclosed_job(scenery: Scenery, hides: Flags) -> Job[Flags]:
    """A side is inside a shell that it does not cut, if a ray from it crosses that an odd number of times."""
    count, (first, second) = len(hides), scenery.wings // 3
    shells = components(first, second, count)
    walls = np.flatnonzero(
        ~flags(np.append(shells[first[first == second]], shells[~hides]), count).take(shells)
    )
    result = np.zeros(count, bool)
    if not len(walls):
        return result
    shape = Triangles(scenery.points @ SKEW, rows(scenery.triangles.verts, walls))
    planes = np.column_stack([scenery.planes[:, :3] @ SKEW, scenery.planes[:, 3]])
    for block in blocks(count, 4):
        chosen = np.arange(block.start, block.stop)
        for way in 1, -1:
            corners = [corner @ SKEW for corner in scenery.triangles.corners(chosen)]
            middle = sum(corners[1:], corners[0]) / 3
            clearance = _CLEARANCE * scenery.blurs.take(chosen)
            lift = scaled(planes[chosen, :3], way * clearance)
            probes = [corner + lift + scaled(unit(middle - corner), 4 * clearance) for corner in corners]
            probe_planes = planes[chosen] - np.outer(way * clearance, [0, 0, 0, 1])
            chosen = chosen[_is_inside(probes, probe_planes, shape, planes[walls], shells.take(walls))]
        result[chosen] = True
        yield block.stop / count
    return result


def _is_inside(
    probes: list[Floats], planes: Floats, shape: Triangles, wall_planes: Floats, shells: Ints
) -> Flags:
    middles = sum(probes[1:], probes[0]) / 3
    hits = crossings(shape, middles, middles * (1, 1, 0) + (0, 0, 2 * shape.tree.high[2] - shape.tree.low[2]))
    pairs, counts = np.unique(hits.segments << 32 | shells.take(hits.triangles), return_counts=True)
    holders = pairs[counts % 2 == 1]
    held = np.unique(holders >> 32)
    boxes = (combine.reduce([rows(probe, held) for probe in probes]) for combine in (np.minimum, np.maximum))
    cut = [holders[:0]]
    for asked, walls in shape.tree.overlapping(next(boxes), next(boxes)):
        asked = held.take(asked)
        ours = [rows(probe, asked) for probe in probes]
        meet, _, _ = shared_segments(
            ours, rows(planes, asked), shape.corners(walls), rows(wall_planes, walls), np.zeros(len(asked))
        )
        cut.append(asked[meet] << 32 | shells.take(walls[meet]))
    return flags(np.setdiff1d(holders, np.concatenate(cut)) >> 32, len(middles))
