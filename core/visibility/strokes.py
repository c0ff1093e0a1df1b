"""From loose segments to what a pen draws: once each, in long paths, simplified, and in a short order."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, offsets, ragged_ranges, renumber, rows, run_starts
from ..mesh.chains import runs
from ..space.bvh import BVH
from ..space.coincidence import coincident
from ..vectors import dot, length, reciprocal, scaled, unit
from .intervals import Intervals

_NEIGHBOURS = 4


@dataclass(frozen=True, eq=False)
class Paths:
    """Polylines. A closed one ends on its first point."""

    offsets: Ints
    """(paths + 1,) where each one's points start."""
    points: Floats
    """(points, d)"""

    @classmethod
    def none(cls, dimensions: int = 2) -> "Paths":
        """An empty set of paths."""
        return cls(offsets(indices(0)), np.zeros((0, dimensions)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __add__(self, other: "Paths") -> "Paths":
        return Paths(
            np.append(self.offsets[:-1], len(self.points) + other.offsets),
            np.concatenate([self.points, other.points]),
        )

    def spans(self) -> Iterator[tuple[int, int, bool]]:
        """Where each starts and stops, less a closed one's last point, and whether it is closed."""
        return zip(
            self.offsets[:-1].tolist(),
            (self.offsets[1:] - self.is_closed).tolist(),
            self.is_closed.tolist(),
            strict=True,
        )

    @cached_property
    def sizes(self) -> Ints:
        """(paths,) the number of points in each."""
        return np.diff(self.offsets)

    @cached_property
    def is_closed(self) -> Flags:
        """(paths,) whether each ends on its first point."""
        return (self.points[self.offsets[:-1]] == self.points[self.offsets[1:] - 1]).all(axis=1)

    @cached_property
    def arc_lengths(self) -> Floats:
        """(points,) the distance drawn up to each, through all the paths before it."""
        steps = length(np.diff(self.points, axis=0, prepend=self.points[:1]))
        steps[self.offsets[:-1]] = 0
        return np.cumsum(steps)

    def moved(self, by: Floats) -> "Paths":
        """The paths translated by a (d,) vector."""
        return Paths(self.offsets, self.points + by)

    def select(self, chosen: Ints, backwards: Flags | bool = False) -> "Paths":
        """The paths at these (n,) indices, each reversed if its own of the (n,) `backwards` flags is set."""
        sizes = self.sizes.take(chosen)
        steps = ragged_ranges(0 * sizes, sizes)
        firsts = self.offsets.take(chosen) + (sizes - 1) * backwards
        directions = np.broadcast_to(np.where(backwards, -1, 1), sizes.shape)
        return Paths(
            offsets(sizes), rows(self.points, np.repeat(firsts, sizes) + steps * np.repeat(directions, sizes))
        )


def without_overlaps(
    visible: Floats, hidden: Floats, distance: float, keeps_nearer: bool = False
) -> tuple[Floats, Floats]:
    """Visible and hidden (n, 2, 3) screen segments, less the parts within `distance` of a collinear one.

    A visible segment outranks a hidden one, and otherwise the longer stays, or else the nearer.
    """
    segments = np.concatenate([visible, hidden])
    if not len(segments):
        return visible, hidden
    starts, stops = segments[:, 0] * (1, 1, 0), segments[:, 1] * (1, 1, 0)
    lengths, directions = length(stops - starts), unit(stops - starts)
    merits = segments[..., 2].sum(axis=1) if keeps_nearer else lengths
    ranks = np.argsort(np.lexsort((-merits, indices(len(segments)) >= len(visible))))
    bvh = BVH(np.minimum(starts, stops) - distance, np.maximum(starts, stops) + distance, axes=2)
    gaps, covered = np.minimum(distance * reciprocal(lengths), 1), []
    for a, b in bvh.pairs():
        long, short = np.where(lengths.take(a) >= lengths.take(b), [a, b], [b, a])
        direction, origin = rows(directions, long), rows(starts, long)
        offs = [
            direction[:, 0] * gap[:, 1] - direction[:, 1] * gap[:, 0]
            for gap in (rows(ends, short) - origin for ends in (starts, stops))
        ]
        level = np.flatnonzero(np.maximum(*np.abs(offs)) <= distance)
        a, b = a.take(level), b.take(level)
        loser, winner = np.where(ranks.take(a) > ranks.take(b), [a, b], [b, a])
        fractions = [
            dot(rows(ends, winner) - rows(starts, loser), rows(directions, loser)) / lengths.take(loser)
            for ends in (starts, stops)
        ]
        covered.append(Intervals(loser, *np.sort(fractions, axis=0).clip(0, 1)).longer_than(gaps))
    rest = Intervals.union(covered, gaps).complement(gaps / 2)
    pieces = rest.end_points(segments[:, 0], segments[:, 1])
    return pieces[rest.lines < len(visible)], pieces[rest.lines >= len(visible)]


def chained(segments: Floats, distance: float) -> Paths:
    """(n, 2, d) segments, joined where their ends are within `distance`.

    At a junction, the straightest pairs continue each other. Coordinates after the third only ride along.
    """
    points = segments.reshape(-1, segments.shape[-1])
    if not len(points):
        return Paths.none(points.shape[1])
    nodes = coincident(np.pad(points - points[0], ((0, 0), (0, 1)))[:, :3], distance)
    ends = np.flatnonzero(np.repeat(nodes[::2] != nodes[1::2], 2))
    outward = points[ends ^ 1, :2] - points[ends, :2]
    nodes, angles = nodes.take(ends), np.arctan2(outward[:, 1], outward[:, 0])
    joints, free = indices(len(ends)), np.lexsort((angles, nodes))
    while True:
        firsts = np.flatnonzero(run_starts(nodes.take(free)))
        sizes = np.diff(firsts, append=len(free))
        if not len(free) or sizes.max() < 2:
            break
        # Each end proposes to the one half way round its node, and the best proposals are taken.
        first, size = np.repeat(firsts, sizes), np.repeat(sizes, sizes)
        proposers = np.flatnonzero(size > 1)
        partners = (first + (indices(len(free)) - first + size // 2) % size)[proposers]
        score = np.argsort(
            np.argsort(-np.cos(angles[free[proposers]] - angles[free[partners]]), kind="stable")
        )
        best = np.full(len(free), -1)
        best[proposers] = score
        best[partners] = np.maximum(best[partners], score)
        taken = (best[proposers] == score) & (best[partners] == score)
        joints[free[proposers[taken]]] = free[partners[taken]]
        free = np.delete(free, np.concatenate([proposers[taken], partners[taken], np.flatnonzero(size == 1)]))
    numbers, heads = renumber(joints)
    bounds, vertices = runs(numbers.reshape(-1, 2))
    return Paths(bounds, rows(points, nodes.take(heads.take(vertices))))


def simplified(paths: Paths, tolerance: Floats | float) -> Paths:
    """The paths with fewer points, within `tolerance` of the old (Douglas and Peucker 1973).

    That is one distance, or (points,).
    """
    order, kept = _from_corners(paths), np.zeros(len(paths.points), bool)
    points, allowed = rows(paths.points, order), np.broadcast_to(np.square(tolerance), len(order)).take(order)
    firsts, lasts = paths.offsets[:-1], paths.offsets[1:] - 1
    kept[firsts] = kept[lasts] = True
    while (wide := lasts - firsts > 1).any():
        firsts, lasts = firsts[wide], lasts[wide]
        counts = lasts - firsts - 1
        inner, spans = ragged_ranges(firsts + 1, counts), np.repeat(indices(len(counts)), counts)
        origin = rows(points, firsts.take(spans))
        chord, offset = rows(points, lasts.take(spans)) - origin, rows(points, inner) - origin
        offset -= scaled(chord, np.clip(dot(offset, chord) * reciprocal(dot(chord, chord)), 0, 1))
        errors = dot(offset, offset)
        errors *= errors > allowed.take(inner)
        worst = np.maximum.reduceat(errors, offsets(counts)[:-1])
        # Along a side that is parallel to the chord all are equally far, and the first is the corner.
        peaks = np.flatnonzero((errors >= worst.take(spans) * (1 - 1e-3)) & (errors > 0))
        peaks = peaks[run_starts(spans.take(peaks))]
        middles, split = inner.take(peaks), spans.take(peaks)
        kept[middles] = True
        firsts, lasts = np.append(firsts[split], middles), np.append(middles, lasts[split])
    return Paths(offsets(kept).take(paths.offsets), points[kept])


def _from_corners(paths: Paths) -> Ints:
    """(points,) an order that begins each closed path at its farthest point, which is sure to be a corner."""
    if not len(paths):
        return indices(0)
    firsts, sizes = np.repeat(paths.offsets[:-1], paths.sizes), np.repeat(paths.sizes, paths.sizes)
    distance, steps = length(paths.points - rows(paths.points, firsts)), indices(len(firsts)) - firsts
    is_farthest = distance == np.repeat(np.maximum.reduceat(distance, paths.offsets[:-1]), paths.sizes)
    turns = np.repeat(np.maximum.reduceat(steps * is_farthest, paths.offsets[:-1]), paths.sizes)
    return firsts + np.where(np.repeat(paths.is_closed, paths.sizes), (steps + turns) % (sizes - 1), steps)


def dashed(paths: Paths, dash: float, gap: float) -> Paths:
    """The paths cut into dashes, with lengths in the paths' own units.

    The pattern continues round corners, and is stretched so that each path starts and ends on a dash.
    """
    if not len(paths):
        return paths
    arc_lengths = paths.arc_lengths + np.repeat(
        indices(len(paths)), paths.sizes
    )  # So that no two paths share a value.
    begin, total = (
        arc_lengths[paths.offsets[:-1]],
        arc_lengths[paths.offsets[1:] - 1] - arc_lengths[paths.offsets[:-1]],
    )
    counts = np.maximum(np.rint((total + gap) / (dash + gap)), 1).astype(np.int32)
    stretch = np.repeat(total / (counts * (dash + gap) - gap), counts)
    starts = np.repeat(begin, counts) + ragged_ranges(0 * counts, counts) * (dash + gap) * stretch
    stops = starts + dash * stretch
    first, last = np.searchsorted(arc_lengths, starts + 1e-9), np.searchsorted(arc_lengths, stops - 1e-9)
    sizes = np.maximum(last - first, 0) + 2
    marks, bounds = arc_lengths.take(ragged_ranges(first - 1, sizes), mode="clip"), offsets(sizes)
    marks[bounds[:-1]], marks[bounds[1:] - 1] = starts, stops
    return Paths(bounds, np.stack([np.interp(marks, arc_lengths, axis) for axis in paths.points.T], axis=1))


def ordered(paths: Paths) -> Paths:
    """The paths reordered and reversed for little pen-up travel, by greedily linking the nearest ends."""
    if len(paths) < 2:
        return paths
    tips = paths.points[np.stack([paths.offsets[:-1], paths.offsets[1:] - 1], axis=1).ravel()]
    links, far_ends, free = [-1] * len(tips), (indices(len(tips)) ^ 1).tolist(), indices(len(tips))
    while len(free) > 2:
        pairs = free.take(_near_pairs(tips[free]))
        order = np.argsort(length(rows(tips, pairs[:, 0]) - rows(tips, pairs[:, 1])), kind="stable")
        for a, b in zip(*rows(pairs, order).T.tolist(), strict=True):
            if links[a] < 0 and links[b] < 0 and far_ends[a] != b:
                links[a], links[b] = b, a
                far_ends[far_ends[a]], far_ends[far_ends[b]] = far_ends[b], far_ends[a]
        free = np.flatnonzero(np.array(links) < 0)
    entries = [int(free[0])]
    while len(entries) < len(paths):
        entries.append(links[entries[-1] ^ 1])
    return paths.select(np.array(entries) // 2, np.array(entries) % 2 == 1)


def _near_pairs(points: Floats) -> Ints:
    """(n, 2) neighbours in strips across the page, and in strips down it."""
    strips = np.floor(points * (np.sqrt(len(points)) / 2 / (np.ptp(points, axis=0).max() or 1)))
    orders = np.lexsort((points[:, 0], strips[:, 1])), np.lexsort((points[:, 1], strips[:, 0]))
    return np.concatenate(
        [np.stack([order[:-n], order[n:]], axis=1) for order in orders for n in range(1, _NEIGHBOURS)]
    )


DASH, GAP = 12, 3
"""ISO 128, in widths of the pen."""
