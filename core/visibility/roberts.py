"""Roberts's hidden lines.

A triangle hides the stretch of a line that is inside its three sides and behind its plane.
All four are linear along the line on the screen, so each stretch is solved for and none is sampled.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, planar, ragged_ranges, rows
from ..jobs import Job, portion
from ..scene.scenery import turned
from ..scene.view import View, at, between, positive_span, sides_of
from ..settings.drawings import LineSettings
from ..space.box_tree import BoxTree
from ..vectors import dot, length
from .features import Features, Lines
from .intervals import Stretches
from .layering import layering

_FEW_LINES = 10_000
_BATCHES = 0.98, 0.9, 0.6
"""With many lines, the triangles come in batches from the largest down, and hidden lines drop out between."""
_PARALLEL = 1 - 1e-6


def visibility_job(view: View, features: Features) -> Job[tuple[Floats, Floats]]:
    """The visible stretches and, if they are wanted, the hidden ones: each (n, 2, 3) screen points."""
    layers = layering(view)
    lines = yield from portion(features.seen_in(view, layers), 0, 0.5)
    sight = _Sight(view, lines, features.settings)
    if not len(sight.gaps):
        return np.zeros((0, 2, 3)), np.zeros((0, 2, 3))
    low, high = view.triangles.box
    matters = (view.facing != 0) & (features.settings.hidden_lines | ~layers.is_hidden)
    occluders = np.flatnonzero(rows(matters, view.triangles.sources))
    batches = [occluders]
    if len(sight.gaps) > _FEW_LINES and len(occluders) and not features.settings.hidden_lines:
        sizes = ((high[:, 0] - low[:, 0]) * (high[:, 1] - low[:, 1])).take(occluders)
        ranks = np.searchsorted(-np.quantile(sizes[:: 1 + len(sizes) // 5000], _BATCHES), -sizes)
        batches = [occluders[ranks == rank] for rank in range(len(_BATCHES) + 1)]

    inner: list[list[Stretches]] = [[], [], []]
    hidden, erased, live, done = [], [], indices(len(sight.gaps)), 0
    tree, owners = sight.binned(live)
    for batch in batches:
        lows, highs = rows(low, batch), rows(high, batch)
        lows[:, 2] = -np.inf
        for asked, pieces in tree.overlapping(lows, highs):
            behind, flush, *buried = sight.covered(owners.take(pieces), batch.take(asked))
            hidden.append(behind)
            erased.append(flush)
            for parts, part in zip(inner, buried, strict=True):
                parts.append(part)
            yield 0.5 + (done + len(batch) / 2) / len(occluders) / 2
        done += len(batch)
        gone = Stretches.union([*hidden, *erased], sight.gaps).longer_than(sight.gaps)
        visible = gone.complement(sight.gaps)
        if done < len(occluders):
            hidden, erased, remaining = [gone], [], np.unique(visible.lines)
            if not len(remaining):
                break
            if len(remaining) < 0.7 * len(live):
                tree, owners = sight.binned(live := remaining)
    if not features.settings.hidden_lines:
        return visible.of(sight.starts, sight.stops), np.zeros((0, 2, 3))
    bare = [Stretches.union(contacts, sight.gaps).complement(sight.gaps) for contacts in inner[1:]]
    joints = Stretches.union(bare, sight.gaps).complement(sight.gaps)
    dashed = Stretches.union([visible, joints, *inner[0], *erased], sight.gaps).complement(sight.gaps)
    return visible.of(sight.starts, sight.stops), dashed.of(sight.starts, sight.stops)


class _Sight:
    """The lines that are in the frame and have any length there."""

    def __init__(self, view: View, lines: Lines, settings: LineSettings) -> None:
        inside, enter, leave = view.within(lines.starts, lines.stops)
        lines = lines.only(np.flatnonzero(inside))
        lines = replace(
            lines,
            starts=between(lines.starts, lines.stops, enter),
            stops=between(lines.starts, lines.stops, leave),
        )
        lifted = view.lifted(lines.starts), view.lifted(lines.stops)
        starts, stops = map(view.flattened, lifted)
        weights = np.stack([1 / end[:, 3] for end in lifted])
        blurs = 2 * view.scenery.owner_blurs.take(lines.owners) * view.scale * weights.min(axis=0)
        lengths = length((stops - starts)[:, :2])
        kept = np.flatnonzero(lengths > blurs / 4)
        self.view, self.lines = view, lines.only(kept)
        self.parts_materials, self.has_dashes = settings.material_borders, settings.hidden_lines
        self.starts, self.stops, self.weights = rows(starts, kept), rows(stops, kept), weights[:, kept]
        self.blurs, self.lengths = blurs[kept], lengths[kept]
        x, y = (self.stops - self.starts)[:, :2].T / self.lengths
        self.across = np.stack([-y, x, y * self.starts[:, 0] - x * self.starts[:, 1]]).T
        self.gaps = np.minimum(self.blurs / self.lengths, 0.25)
        """The share of each that rounding could account for."""

    def binned(self, live: Ints) -> tuple[BoxTree, Ints]:
        """A tree of the lines, with long ones in pieces to keep the boxes tight, and each piece's line."""
        lengths = self.lengths.take(live)
        counts = np.ceil(lengths / max(2 * lengths.mean(), self.view.size.max() / 256)).astype(np.int32)
        owners, steps = np.repeat(live, counts), ragged_ranges(0 * counts, counts)
        a, b = (
            between(
                rows(self.starts, owners), rows(self.stops, owners), (steps + n) / np.repeat(counts, counts)
            )
            for n in (0, 1)
        )
        slack = 4 * self.blurs.take(owners)
        depth_slack = slack / self.view.scale * self.weights.max(axis=0).take(owners) + 1e-6 * np.abs(a[:, 2])
        margin = planar(np.stack([slack, slack, depth_slack], axis=1))
        return BoxTree(np.minimum(a, b) - margin, np.maximum(a, b) + margin, axes=2), owners

    def covered(self, lines: Ints, triangles: Ints) -> list[Stretches]:
        """Of pairs, five kinds of stretch.

        Where the triangle hides the line. Where it carries on flush from a wing, so that no edge is to
        be seen. The same between two solids, seen or not. And where another solid lies against the
        first wing, or the second.
        """
        lines, triangles = self._astride(lines, triangles)
        scenery, sources = self.view.scenery, self.view.triangles.sources.take(triangles)
        planes = rows(scenery.planes, sources)
        blur = scenery.doubt(sources, self.lines.owners.take(lines))
        depths = np.stack(
            [dot(rows(ends, lines), planes) + planes[:, 3] for ends in (self.lines.starts, self.lines.stops)]
        )
        depths *= -self.view.facing.take(sources)
        behind = np.flatnonzero(depths.max(axis=0) > blur)
        past = (depths.take(behind, axis=1) - blur.take(behind)) * self.weights.take(
            lines.take(behind), axis=1
        )
        hidden = self._inside(lines.take(behind), triangles.take(behind), past)

        level = np.flatnonzero(np.abs(depths).max(axis=0) <= blur)
        wings = rows(self.lines.wings, lines.take(level))
        foreign = (
            (wings[:, 0] >= 0)
            & (wings[:, 0] // 3 != sources.take(level))
            & (wings[:, 1] // 3 != sources.take(level))
        )
        if not foreign.any():
            return [hidden, *[Stretches(lines[:0], np.zeros(0), np.zeros(0))] * 4]
        level, wings = np.tile(level[foreign], 2), np.concatenate([wings[foreign], wings[foreign, ::-1]])
        flush, joined, against = self._contacts(wings, sources.take(level), blur.take(level))
        is_first = indices(len(level)) < len(level) // 2

        def inside(chosen: Flags, away_from: Floats | None = None) -> Stretches:
            pairs = level[chosen]
            return self._inside(lines.take(pairs), triangles.take(pairs), np.ones((2, len(pairs))), away_from)

        across = [inside(chosen, self._apexes(wings[chosen, 0])) for chosen in (flush, joined)]
        return [hidden, *across, inside(against & is_first), inside(against & ~is_first)]

    def _astride(self, lines: Ints, triangles: Ints) -> tuple[Ints, Ints]:
        """The pairs whose triangle is not wholly to one side of the line."""
        across, points = rows(self.across, lines), self.view.triangles.points[:, :2]
        a, b, c = (
            at(across, rows(points, rows(column, triangles))) for column in self.view.triangles.verts.T
        )
        blurs = self.blurs.take(lines)
        kept = np.flatnonzero(
            (np.minimum(np.minimum(a, b), c) <= blurs) & (np.maximum(np.maximum(a, b), c) >= -blurs)
        )
        return lines.take(kept), triangles.take(kept)

    def _apexes(self, sides: Ints) -> Floats:
        return rows(self.view.scenery.points, self.view.scenery.mesh.corner_verts.take(turned(sides, 2)))

    def _contacts(self, wings: Ints, sources: Ints, blur: Floats) -> tuple[Flags, Flags, Flags]:
        """For wings in a triangle's plane: whether it is flush, joins two solids, or lies against one."""
        scenery, ours, facing = self.view.scenery, wings[:, 0] // 3, self.view.facing.take(sources)
        cosines = dot(rows(scenery.planes[:, :3], ours), rows(scenery.planes, sources))
        are_solids = scenery.is_closed.take(scenery.owners.take(ours)) & scenery.is_closed.take(
            scenery.owners.take(sources)
        )
        rise = scenery.heights(sources, self._apexes(wings[:, 1]))
        alike = (
            scenery.materials.take(ours) == scenery.materials.take(sources) if self.parts_materials else True
        )
        is_level, against = (np.abs(cosines) > _PARALLEL) & alike, are_solids & (cosines < -_PARALLEL)
        flush = is_level & (rise * facing <= blur) & ~(against & (facing < 0))
        for_dashes = are_solids & self.has_dashes
        return flush, is_level & for_dashes & (cosines > 0) & (rise <= blur), against & for_dashes

    def _inside(
        self, lines: Ints, triangles: Ints, fourth: Floats, away_from: Floats | None = None
    ) -> Stretches:
        """A line along a side counts as inside, or it would show between two triangles.

        Given points to keep away from, it counts only if the triangle is on its other side.
        """
        if not len(lines):
            return Stretches(lines, np.zeros(0), np.zeros(0))
        sides, blurs = sides_of(self.view.triangles.corners(triangles)), self.blurs.take(lines)
        starts, stops = rows(self.starts[:, :2], lines), rows(self.stops[:, :2], lines)
        first = np.stack([*(at(side, starts) for side in sides), fourth[0]])
        last = np.stack([*(at(side, stops) for side in sides), fourth[1]])
        along = np.divmod(
            np.flatnonzero(np.maximum(np.abs(first[:3]), np.abs(last[:3])) <= blurs), len(lines)
        )
        first[along] = last[along] = 1
        if away_from is not None:
            x, y, _, w = self.view.lifted(away_from).T
            insides = np.stack([side[:, 0] * x + side[:, 1] * y + side[:, 2] * w for side in sides])
            first[along] = last[along] = -insides[along]
        starts, stops = positive_span(first, last)
        kept = np.flatnonzero(starts < stops)
        return Stretches(lines.take(kept), starts.take(kept), stops.take(kept))
