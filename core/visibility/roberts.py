"""Hidden-line removal, after Roberts (1963).

A triangle hides the interval of a line that is inside its three sides and behind its plane. All four
conditions are linear along the line on the screen, so each interval is solved for and none is sampled.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, planar, ragged_ranges, rows
from ..jobs import Job, portion
from ..scene.scenery import rotate_corners
from ..scene.view import View, edge_equations, evaluate_linear, lerp, positive_interval
from ..settings.visibility import LineSettings
from ..space.bvh import BVH
from ..vectors import dot, length
from .coarse import coarse_visibility
from .features import Features, Lines
from .intervals import Intervals

_FEW_LINES = 10_000
_BATCHES = 0.98, 0.9, 0.6
"""With many lines, the triangles come in batches from the largest down, and hidden lines drop out between."""
_PARALLEL = 1 - 1e-6


def visibility_job(view: View, features: Features) -> Job[tuple[Floats, Floats]]:
    """The visible segments and, if they are wanted, the hidden ones: each (n, 2, 3) screen points."""
    coarse = coarse_visibility(view)
    lines = yield from portion(features.seen_in(view, coarse), 0, 0.5)
    screen_lines = _ScreenLines(view, lines, features.settings)
    if not len(screen_lines.gaps):
        return np.zeros((0, 2, 3)), np.zeros((0, 2, 3))
    low, high = view.triangles.box
    matters = (view.facing != 0) & (features.settings.hidden_lines | ~coarse.is_hidden)
    occluders = np.flatnonzero(rows(matters, view.triangles.sources))
    batches = [occluders]
    if len(screen_lines.gaps) > _FEW_LINES and len(occluders) and not features.settings.hidden_lines:
        sizes = ((high[:, 0] - low[:, 0]) * (high[:, 1] - low[:, 1])).take(occluders)
        ranks = np.searchsorted(-np.quantile(sizes[:: 1 + len(sizes) // 5000], _BATCHES), -sizes)
        batches = [occluders[ranks == rank] for rank in range(len(_BATCHES) + 1)]

    inner: list[list[Intervals]] = [[], [], []]
    hidden, erased, live, done = [], [], indices(len(screen_lines.gaps)), 0
    bvh, owners = screen_lines.build_bvh(live)
    for batch in batches:
        lows, highs = rows(low, batch), rows(high, batch)
        lows[:, 2] = -np.inf
        for queries, pieces in bvh.overlapping(lows, highs):
            behind, flush, *buried = screen_lines.classify(owners.take(pieces), batch.take(queries))
            hidden.append(behind)
            erased.append(flush)
            for parts, part in zip(inner, buried, strict=True):
                parts.append(part)
            yield 0.5 + (done + len(batch) / 2) / len(occluders) / 2
        done += len(batch)
        gone = Intervals.union([*hidden, *erased], screen_lines.gaps).longer_than(screen_lines.gaps)
        visible = gone.complement(screen_lines.gaps)
        if done < len(occluders):
            hidden, erased, remaining = [gone], [], np.unique(visible.lines)
            if not len(remaining):
                break
            if len(remaining) < 0.7 * len(live):
                bvh, owners = screen_lines.build_bvh(live := remaining)
    if not features.settings.hidden_lines:
        return visible.end_points(screen_lines.starts, screen_lines.stops), np.zeros((0, 2, 3))
    exposed = [
        Intervals.union(contacts, screen_lines.gaps).complement(screen_lines.gaps) for contacts in inner[1:]
    ]
    joints = Intervals.union(exposed, screen_lines.gaps).complement(screen_lines.gaps)
    dashed = Intervals.union([visible, joints, *inner[0], *erased], screen_lines.gaps).complement(
        screen_lines.gaps
    )
    return visible.end_points(screen_lines.starts, screen_lines.stops), dashed.end_points(
        screen_lines.starts, screen_lines.stops
    )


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
        self.splits_materials, self.has_dashes = settings.material_borders, settings.hidden_lines
        self.starts, self.stops, self.inverse_w = rows(starts, kept), rows(stops, kept), inverse_w[:, kept]
        self.epsilons, self.lengths = epsilons[kept], lengths[kept]
        x, y = (self.stops - self.starts)[:, :2].T / self.lengths
        self.line_equations = np.stack([-y, x, y * self.starts[:, 0] - x * self.starts[:, 1]]).T
        self.gaps = np.minimum(self.epsilons / self.lengths, 0.25)
        """(lines,) the fraction of each that rounding could account for."""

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

    def classify(self, lines: Ints, triangles: Ints) -> list[Intervals]:
        """What each of (pairs,) triangles does to its line, as five sets of intervals.

        The first is where the triangle hides the line. The second is where it continues one of the line's own
        faces in the same plane, so that there is no edge to see. The third is the same between two solids,
        visible or not. The fourth and fifth are where another solid lies against the line's first face, and
        against its second.
        """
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
        hidden = self._inside(lines.take(behind), triangles.take(behind), past)

        level = np.flatnonzero(np.abs(depths).max(axis=0) <= tolerance)
        edge_sides = rows(self.lines.edge_sides, lines.take(level))
        foreign = (
            (edge_sides[:, 0] >= 0)
            & (edge_sides[:, 0] // 3 != sources.take(level))
            & (edge_sides[:, 1] // 3 != sources.take(level))
        )
        if not foreign.any():
            return [hidden, *[Intervals(lines[:0], np.zeros(0), np.zeros(0))] * 4]
        level, edge_sides = (
            np.tile(level[foreign], 2),
            np.concatenate([edge_sides[foreign], edge_sides[foreign, ::-1]]),
        )
        flush, joined, against = self._contacts(edge_sides, sources.take(level), tolerance.take(level))
        is_first = indices(len(level)) < len(level) // 2

        def inside(chosen: Flags, away_from: Floats | None = None) -> Intervals:
            pairs = level[chosen]
            return self._inside(lines.take(pairs), triangles.take(pairs), np.ones((2, len(pairs))), away_from)

        across = [inside(chosen, self._apexes(edge_sides[chosen, 0])) for chosen in (flush, joined)]
        return [hidden, *across, inside(against & is_first), inside(against & ~is_first)]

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
        alike = (
            scenery.materials.take(ours) == scenery.materials.take(sources) if self.splits_materials else True
        )
        is_level, against = (np.abs(cosines) > _PARALLEL) & alike, are_solids & (cosines < -_PARALLEL)
        flush = is_level & (rise * facing <= tolerance) & ~(against & (facing < 0))
        for_dashes = are_solids & self.has_dashes
        return flush, is_level & for_dashes & (cosines > 0) & (rise <= tolerance), against & for_dashes

    def _inside(
        self, lines: Ints, triangles: Ints, fourth: Floats, away_from: Floats | None = None
    ) -> Intervals:
        """The interval of each line that is inside its triangle, and has a positive (2, pairs) `fourth`.

        A line along a side counts as inside, or it would show between two triangles. Given points
        `away_from`, it counts only if the triangle is on the other side of the line from its point.
        """
        if not len(lines):
            return Intervals(lines, np.zeros(0), np.zeros(0))
        sides, epsilons = edge_equations(self.view.triangles.corners(triangles)), self.epsilons.take(lines)
        starts, stops = rows(self.starts[:, :2], lines), rows(self.stops[:, :2], lines)
        first = np.stack([*(evaluate_linear(side, starts) for side in sides), fourth[0]])
        last = np.stack([*(evaluate_linear(side, stops) for side in sides), fourth[1]])
        along = np.divmod(
            np.flatnonzero(np.maximum(np.abs(first[:3]), np.abs(last[:3])) <= epsilons), len(lines)
        )
        first[along] = last[along] = 1
        if away_from is not None:
            x, y, _, w = self.view.to_clip(away_from).T
            insides = np.stack([side[:, 0] * x + side[:, 1] * y + side[:, 2] * w for side in sides])
            first[along] = last[along] = -insides[along]
        starts, stops = positive_interval(first, last)
        kept = np.flatnonzero(starts < stops)
        return Intervals(lines.take(kept), starts.take(kept), stops.take(kept))
