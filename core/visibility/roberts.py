"""Hidden-line removal, after Roberts (1963).

A triangle hides the interval of a line that is inside its three sides and behind its plane. All four
conditions are linear along the line on the screen, so each interval is solved for and none is sampled.

Where a line runs along a triangle's side, rounding decides whether it is inside. Such a line is hidden only
if it is covered on both its left and its right. So the outermost of several lines on an outline always shows.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, planar, ragged_ranges, rows
from ..jobs import Job, portion
from ..mesh.edges import rotate_corners
from ..scene.view import View, edge_equations, evaluate_linear, lerp, positive_interval
from ..settings.visibility import LineSettings
from ..space.bvh import BVH
from ..vectors import dot, length
from .coarse import coarse_visibility
from .features import Features, Lines
from .intervals import Intervals
from .specks import specks

_FEW_LINES = 10_000
_BATCHES = 0.98, 0.9, 0.6
"""With many lines, the triangles come in batches from the largest down, and hidden lines drop out between."""
_PARALLEL = 1 - 1e-6
_EXACT = 1e-5
"""The error of the arithmetic itself, as a fraction of a line's epsilon."""


@dataclass
class _Effects:
    """What triangles do to lines, as lists of intervals."""

    hidden: list[Intervals] = field(default_factory=list)
    left: list[Intervals] = field(default_factory=list)
    """Where a triangle in front has a side along the line, and covers what is to the left of it."""
    right: list[Intervals] = field(default_factory=list)
    erased: list[Intervals] = field(default_factory=list)
    """Where one continues a face of the line's own in the same plane, so that there is no edge to see."""
    joined: list[Intervals] = field(default_factory=list)
    """The same between two solids, visible or not."""
    against_first: list[Intervals] = field(default_factory=list)
    """Where another solid lies against the line's first face."""
    against_second: list[Intervals] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Cover:
    """The intervals of lines that some triangles cover."""

    across: Intervals
    """From the triangles that have no side along their line."""
    barely: Intervals
    """From the others, where the line is inside even so."""
    left: Intervals
    """From the others that lie to its left."""
    right: Intervals


def visibility_job(view: View, features: Features) -> Job[tuple[Floats, Floats]]:
    """The visible segments and, if they are wanted, the hidden ones: each (n, 2, 3) screen points."""
    coarse = coarse_visibility(view)
    lines = yield from portion(features.seen_in(view, coarse), 0, 0.5)
    screen_lines = _ScreenLines(view, lines, features.settings)
    if not len(screen_lines.gaps):
        return np.zeros((0, 2, 3)), np.zeros((0, 2, 3))
    matters = (view.facing != 0) & (features.settings.hidden_lines | ~coarse.is_hidden)
    visible, effects = yield from portion(_visible(screen_lines, matters), 0.5, 1)
    if not features.settings.hidden_lines:
        return screen_lines.segments(visible), np.zeros((0, 2, 3))
    gaps = screen_lines.gaps
    joints = Intervals.common(effects.against_first, effects.against_second, gaps)
    dashed = Intervals.union([visible, joints, *effects.joined, *effects.erased], gaps).complement(gaps)
    return screen_lines.segments(visible), screen_lines.segments(dashed)


def visible_parts_job(view: View, starts: Floats, stops: Floats) -> Job[tuple[Ints, Floats]]:
    """What shows of any segments with (n, 3) ends: each part's (parts,) segment and (parts, 2, 3) ends.

    All are in the scene's space, and are taken to be as exact as the scenery's first instance.
    """
    none = np.full(len(starts), -1)
    lines = Lines(starts, stops, 0 * none, np.stack([none, none], axis=1), none)
    screen_lines = _ScreenLines(view, lines, LineSettings())
    if not len(screen_lines.gaps):
        return indices(0), np.zeros((0, 2, 3))
    visible, _ = yield from _visible(screen_lines, view.facing != 0)
    ends = view.in_scene(visible.end_points(screen_lines.starts, screen_lines.stops).reshape(-1, 3))
    return screen_lines.sources.take(visible.lines), ends.reshape(-1, 2, 3)


def _visible(screen_lines: "_ScreenLines", matters: Flags) -> Job[tuple[Intervals, _Effects]]:
    """The intervals that none of the triangles with these (triangles,) flags hides."""
    view = screen_lines.view
    low, high = view.triangles.box
    occluders = np.flatnonzero(rows(matters, view.triangles.sources))
    batches = [occluders]
    if len(screen_lines.gaps) > _FEW_LINES and len(occluders) and not screen_lines.settings.hidden_lines:
        sizes = ((high[:, 0] - low[:, 0]) * (high[:, 1] - low[:, 1])).take(occluders)
        ranks = np.searchsorted(-np.quantile(sizes[:: 1 + len(sizes) // 5000], _BATCHES), -sizes)
        batches = [occluders[ranks == rank] for rank in range(len(_BATCHES) + 1)]

    effects, gaps, live, done = _Effects(), screen_lines.gaps, indices(len(screen_lines.gaps)), 0
    bvh, owners = screen_lines.build_bvh(live)
    for batch in batches:
        lows, highs = rows(low, batch), rows(high, batch)
        lows[:, 2] = -np.inf
        for queries, pieces in bvh.overlapping(lows, highs):
            screen_lines.classify(owners.take(pieces), batch.take(queries), effects)
            yield (done + len(batch) / 2) / len(occluders)
        done += len(batch)
        flanked = Intervals.common(effects.left, effects.right, gaps)
        gone = Intervals.union([*effects.hidden, flanked, *effects.erased], gaps).longer_than(gaps)
        visible = gone.complement(gaps)
        if done < len(occluders):
            effects.hidden, effects.erased, remaining = [gone], [], np.unique(visible.lines)
            if not len(remaining):
                break
            if len(remaining) < 0.7 * len(live):
                bvh, owners = screen_lines.build_bvh(live := remaining)
    return visible, effects


class _ScreenLines:
    """The lines that are in the frame and have any length there."""

    def __init__(self, view: View, lines: Lines, settings: LineSettings) -> None:
        inside, enter, leave = view.clip_segments(lines.starts, lines.stops)
        lines = lines.select(np.flatnonzero(inside))
        lines = replace(
            lines,
            starts=lerp(lines.starts, lines.stops, enter),
            stops=lerp(lines.starts, lines.stops, leave),
        )
        clip = view.to_clip(lines.starts), view.to_clip(lines.stops)
        starts, stops = map(view.to_screen, clip)
        inverse_w = np.stack([1 / end[:, 3] for end in clip])
        epsilons = 2 * view.scenery.owner_epsilons.take(lines.owners) * view.scale * inverse_w.min(axis=0)
        lengths = length((stops - starts)[:, :2])
        kept = np.flatnonzero(lengths > epsilons / 4)
        self.view, self.lines = view, lines.select(kept)
        self.settings = settings
        self.sources = np.flatnonzero(inside).take(kept)
        """(lines,) which of those that were given each is."""
        self.starts, self.stops, self.inverse_w = rows(starts, kept), rows(stops, kept), inverse_w[:, kept]
        self.epsilons, self.lengths = epsilons[kept], lengths[kept]
        x, y = (self.stops - self.starts)[:, :2].T / self.lengths
        self.line_equations = np.stack([-y, x, y * self.starts[:, 0] - x * self.starts[:, 1]]).T
        self.gaps = np.minimum(self.epsilons / self.lengths, 0.25)
        """(lines,) the fraction of each that rounding could account for."""

    def segments(self, intervals: Intervals) -> Floats:
        """(n, 2, 3) the screen points at the ends of the intervals, less those that are specks."""
        ends, scanned = (
            intervals.end_points(self.starts, self.stops),
            self.lines.scanned.take(intervals.lines),
        )
        return ends[~specks(self.view, ends, scanned, float(self.epsilons.max()))]

    def build_bvh(self, live: Ints) -> tuple[BVH, Ints]:
        """A BVH of (n,) lines, with long ones cut up to keep boxes tight, and each piece's line."""
        lengths = self.lengths.take(live)
        counts = np.ceil(lengths / max(2 * lengths.mean(), self.view.size.max() / 256)).astype(np.int32)
        owners, steps = np.repeat(live, counts), ragged_ranges(0 * counts, counts)
        a, b = (
            lerp(rows(self.starts, owners), rows(self.stops, owners), (steps + n) / np.repeat(counts, counts))
            for n in (0, 1)
        )
        padding = 4 * self.epsilons.take(owners)
        depth_padding = padding / self.view.scale * self.inverse_w.max(axis=0).take(owners) + 1e-6 * np.abs(
            a[:, 2]
        )
        margin = planar(np.stack([padding, padding, depth_padding], axis=1))
        return BVH(np.minimum(a, b) - margin, np.maximum(a, b) + margin, axes=2), owners

    def classify(self, lines: Ints, triangles: Ints, effects: _Effects) -> None:
        """Add what each of (pairs,) triangles does to its line."""
        lines, triangles = self._straddling(lines, triangles)
        scenery, sources = self.view.scenery, self.view.triangles.sources.take(triangles)
        planes = rows(scenery.planes, sources)
        tolerance = scenery.plane_tolerance(sources, self.lines.owners.take(lines))
        depths = np.stack(
            [dot(rows(ends, lines), planes) + planes[:, 3] for ends in (self.lines.starts, self.lines.stops)]
        )
        depths *= -self.view.facing.take(sources)
        behind = np.flatnonzero(depths.max(axis=0) > tolerance)
        past = (depths.take(behind, axis=1) - tolerance.take(behind)) * self.inverse_w.take(
            lines.take(behind), axis=1
        )
        cover = self._cover(lines.take(behind), triangles.take(behind), past)
        effects.hidden += cover.across, cover.barely
        effects.left.append(cover.left)
        effects.right.append(cover.right)

        level = np.flatnonzero(np.abs(depths).max(axis=0) <= tolerance)
        edge_sides, sources = rows(self.lines.edge_sides, lines.take(level)), sources.take(level)
        is_foreign = (edge_sides[:, 0] >= 0) & (sources != edge_sides.T // 3).all(axis=0)
        if not self.settings.merge_parts:
            is_foreign &= scenery.owners.take(sources) == self.lines.owners.take(lines.take(level))
        if is_foreign.any():
            pairs = np.tile(level[is_foreign], 2)
            self._classify_level(lines.take(pairs), triangles.take(pairs), tolerance.take(pairs), effects)

    def _classify_level(self, lines: Ints, triangles: Ints, tolerance: Floats, effects: _Effects) -> None:
        """The same for lines in their triangle's plane. Each pair comes twice: once for each of its faces."""
        is_first = indices(len(lines)) < len(lines) // 2
        edge_sides = rows(self.lines.edge_sides, lines)
        edge_sides = np.where(is_first[:, None], edge_sides, edge_sides[:, ::-1])
        flush, joined, against = self._contacts(
            edge_sides, self.view.triangles.sources.take(triangles), tolerance
        )
        for chosen, found in (flush, effects.erased), (joined, effects.joined):
            x, y, _, w = self.view.to_clip(self._apexes(edge_sides[chosen, 0])).T
            is_left = dot(rows(self.line_equations, lines[chosen]), np.stack([x, y, w]).T) > 0
            cover = self._cover(lines[chosen], triangles[chosen], turned=is_left)
            found += cover.across, cover.left
        for chosen, found in (
            (against & is_first, effects.against_first),
            (against & ~is_first, effects.against_second),
        ):
            cover = self._cover(lines[chosen], triangles[chosen])
            found += cover.across, cover.left, cover.right

    def _straddling(self, lines: Ints, triangles: Ints) -> tuple[Ints, Ints]:
        """The pairs whose triangle is not wholly to one side of the line."""
        across, points = rows(self.line_equations, lines), self.view.triangles.points[:, :2]
        a, b, c = (
            evaluate_linear(across, rows(points, rows(column, triangles)))
            for column in self.view.triangles.verts.T
        )
        epsilons = self.epsilons.take(lines)
        kept = np.flatnonzero(
            (np.minimum(np.minimum(a, b), c) <= epsilons) & (np.maximum(np.maximum(a, b), c) >= -epsilons)
        )
        return lines.take(kept), triangles.take(kept)

    def _apexes(self, sides: Ints) -> Floats:
        return rows(
            self.view.scenery.points, self.view.scenery.mesh.corner_verts.take(rotate_corners(sides, 2))
        )

    def _contacts(self, edge_sides: Ints, sources: Ints, tolerance: Floats) -> tuple[Flags, Flags, Flags]:
        """For faces in a triangle's plane: whether it is flush, joins two solids, or lies against one."""
        scenery, ours, facing = self.view.scenery, edge_sides[:, 0] // 3, self.view.facing.take(sources)
        cosines = dot(rows(scenery.planes[:, :3], ours), rows(scenery.planes, sources))
        are_solids = scenery.is_closed.take(scenery.owners.take(ours)) & scenery.is_closed.take(
            scenery.owners.take(sources)
        )
        rise = scenery.plane_distances(sources, self._apexes(edge_sides[:, 1]))
        is_same = scenery.materials.take(ours) == scenery.materials.take(sources)
        alike = is_same | (not self.settings.material_borders)
        is_level, against = (np.abs(cosines) > _PARALLEL) & alike, are_solids & (cosines < -_PARALLEL)
        flush = is_level & (rise * facing <= tolerance) & ~(against & (facing < 0))
        for_dashes = are_solids & self.settings.hidden_lines
        return flush, is_level & for_dashes & (cosines > 0) & (rise <= tolerance), against & for_dashes

    def _cover(
        self, lines: Ints, triangles: Ints, depths: Floats | None = None, turned: Flags | None = None
    ) -> _Cover:
        """Where each line is inside its triangle, and its (2, pairs) `depths` are positive.

        Left and right change places for the (pairs,) that are `turned`.
        """
        if not len(lines):
            return _Cover(*[Intervals.none()] * 4)
        corners, epsilons = self.view.triangles.corners(triangles), self.epsilons.take(lines)
        sides, depths = edge_equations(corners), np.ones((2, len(lines))) if depths is None else depths
        first, last = (
            np.stack([*(evaluate_linear(side, end) for side in sides), depth])
            for end, depth in zip((rows(self.starts, lines), rows(self.stops, lines)), depths, strict=True)
        )
        is_along = np.maximum(np.abs(first[:3]), np.abs(last[:3])) <= epsilons
        is_grazed = is_along.any(axis=0)
        starts, stops = positive_interval(first, last)
        across = Intervals(lines, starts, stops).select((starts < stops) & ~is_grazed)
        if not len(pairs := np.flatnonzero(is_grazed)):
            return _Cover(across, *[Intervals.none()] * 3)

        lines, epsilons, is_along = lines.take(pairs), epsilons.take(pairs), is_along.take(pairs, axis=1)
        first, last, noise = first.take(pairs, axis=1), last.take(pairs, axis=1), _EXACT * epsilons
        first[:3] -= is_along * noise
        last[:3] -= is_along * noise
        starts, stops = positive_interval(first, last)
        barely = Intervals(lines, starts, stops).select(starts < stops)

        # Without the sides along the line a sliver has no ends, so it is cut to the span of its corners.
        first[:3][is_along] = last[:3][is_along] = 1
        starts, stops = positive_interval(first, last)
        x, y, _ = rows(self.line_equations, lines).T
        offsets = np.stack([(rows(corner, pairs) - rows(self.starts, lines)).T for corner in corners], axis=1)
        span, lefts = (
            (y * offsets[0] - x * offsets[1]) / self.lengths.take(lines),
            x * offsets[0] + y * offsets[1],
        )
        beside = Intervals(lines, np.maximum(starts, span.min(axis=0)), np.minimum(stops, span.max(axis=0)))
        if turned is not None:
            lefts *= np.where(turned.take(pairs), -1, 1)
        reaches = lefts.max(axis=0), -lefts.min(axis=0)
        left, right = (
            beside.select((beside.starts < beside.stops) & (reach > np.where(other > noise, epsilons, noise)))
            for reach, other in (reaches, reaches[::-1])
        )
        return _Cover(across, barely, left, right)
