"""Warnock's area subdivision, a level at a time.

A cell keeps the triangles that surround or intersect it, less those behind a surrounder. It is
split until few are left. Those are then clipped to it and to each other, so the pieces are exact.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import (
    BLOCK,
    Flags,
    Floats,
    Ints,
    first_equal,
    offsets,
    pair_keys,
    ragged_blocks,
    ragged_ranges,
    rows,
)
from ..hashing import mix
from ..scene.polygons import Polygons
from ..scene.raster import slopes_of
from ..scene.view import Screened, at, sides_of

_FEW = 12
_DEEPEST = 18
_PATIENCE = 3
"""Splits that may fail to thin a cell, as at the middle of a fan, before it is solved as it is."""
_SPLIT = 0.5037
"""Off the middle, so that no wall falls on an edge of a symmetrical model."""
_HAIR = 1e-10
"""As a share of the frame: a point this near a line is on it."""


@dataclass(frozen=True, eq=False)
class _Cells:
    lows: Floats
    """(cells, 2)"""
    highs: Floats
    stalls: Ints
    cells: Ints
    """(entries,) in order. An entry is one triangle in one cell."""
    triangles: Ints
    surrounds: Flags

    def only(self, chosen: Flags) -> "_Cells":
        kept = np.flatnonzero(chosen.take(self.cells))
        entries = (
            offsets(chosen).take(self.cells.take(kept)),
            self.triangles.take(kept),
            self.surrounds.take(kept),
        )
        return _Cells(self.lows[chosen], self.highs[chosen], self.stalls[chosen], *entries)

    def counts(self, entries: Flags | None = None) -> Ints:
        return np.bincount(self.cells if entries is None else self.cells[entries], minlength=len(self.lows))


class Warnock:
    def __init__(self, triangles: Screened, size: Floats, slack: Floats, hides: Flags | None = None) -> None:
        """`slack` is the doubt in each triangle's nearness.

        Without `hides`, the first of two in one plane shows.
        With it, both do, and only those flagged hide any.
        """
        self.size, self.hair, self.slack, self.hides = size, _HAIR * float(size.max()), slack, hides
        corners = triangles.corners()
        self.low, self.high = triangles.box
        self.corners = np.stack(corners, axis=1)[..., :2]
        self.sides = sides_of(corners)
        self.slopes = slopes_of(corners)
        places = first_equal(mix(*np.ascontiguousarray(triangles.points[:, :2].T).view(np.uint64))).take(
            triangles.verts
        )
        self.lines = pair_keys(places, places[:, [1, 2, 0]])
        self.share_done = 0.0

    def leaves(self, wanted: Flags) -> Iterator[tuple[Polygons, Floats]]:
        """Blocks of the visible pieces of the wanted triangles, with the (n, 2, 2) cells that they came
        from.
        """
        count = len(wanted)
        root = _Cells(
            np.zeros((1, 2)),
            self.size[None],
            np.zeros(1, int),
            np.zeros(count, np.intp),
            np.arange(count),
            np.zeros(count, bool),
        )
        pending = [(0, root)]
        while pending:
            depth, level = pending.pop()
            level = self._classified(level)
            counts = level.counts()
            matters = level.counts(wanted.take(level.triangles)) > 0
            is_leaf = (counts <= _FEW) | (level.stalls >= _PATIENCE) | (depth == _DEEPEST)
            self.share_done += float((is_leaf | ~matters).sum()) / 4**depth
            if (solved := level.only(is_leaf & matters)).cells.size:
                yield self._pieces(solved, wanted), np.stack([solved.lows, solved.highs], axis=1)
            crowded = matters & ~is_leaf
            parts = np.cumsum(counts * crowded) // BLOCK
            pending += [
                (depth + 1, self._split(level.only(crowded & (parts == part))))
                for part in np.unique(parts[crowded])
            ]

    def _split(self, level: _Cells) -> _Cells:
        middles, quarters = level.lows + _SPLIT * (level.highs - level.lows), []
        middle = rows(middles, level.cells)
        reaches = [
            (
                self.low[:, n].take(level.triangles) < middle[:, n],
                self.high[:, n].take(level.triangles) > middle[:, n],
            )
            for n in (0, 1)
        ]
        for number, upper in enumerate(((0, 0), (1, 0), (0, 1), (1, 1))):
            inside = reaches[0][upper[0]] & reaches[1][upper[1]]
            stalls = (level.stalls + 1) * (
                (level.counts(inside) > 0.9 * level.counts()) & (level.counts() < 40 * _FEW)
            )
            walls = np.where(upper, middles, level.lows), np.where(upper, level.highs, middles)
            quarters.append(
                (
                    *walls,
                    stalls,
                    level.cells[inside] + number * len(middles),
                    level.triangles[inside],
                    level.surrounds[inside],
                )
            )
        return _Cells(*map(np.concatenate, zip(*quarters, strict=True)))

    def _classified(self, level: _Cells) -> _Cells:
        """Less the triangles that are disjoint or hidden.

        A surrounder of a cell surrounds its quarters, untested.
        """
        centres, halves = (level.lows + level.highs) / 2, (level.highs - level.lows) / 2
        width = np.maximum(
            *(self.high[:, n].take(level.triangles) - self.low[:, n].take(level.triangles) for n in (0, 1))
        )
        unsure = np.flatnonzero(~level.surrounds & (width > halves[:, 0].take(level.cells)))
        cells, chosen = level.cells.take(unsure), level.triangles.take(unsure)
        least, most = zip(
            *(_range(rows(side, chosen), rows(centres, cells), rows(halves, cells)) for side in self.sides),
            strict=True,
        )
        kept, surrounds = np.ones(len(level.cells), bool), level.surrounds.copy()
        kept[unsure], surrounds[unsure] = np.min(most, axis=0) > 0, np.min(least, axis=0) >= 0

        covers = np.flatnonzero(
            surrounds if self.hides is None else surrounds & self.hides.take(level.triangles)
        )
        cells, chosen = level.cells.take(covers), level.triangles.take(covers)
        order = np.argsort(at(rows(self.slopes, chosen), rows(centres, cells)))
        nearest = np.full(len(centres), -1)
        nearest[cells.take(order)] = chosen.take(order)
        under = np.flatnonzero(nearest.take(level.cells) >= 0)
        cells, chosen = level.cells.take(under), level.triangles.take(under)
        cover = nearest.take(cells)
        lead, _ = _range(
            rows(self.slopes, cover) - rows(self.slopes, chosen), rows(centres, cells), rows(halves, cells)
        )
        farthest, _ = _range(rows(self.slopes, cover), rows(centres, cells), rows(halves, cells))
        kept[under] &= np.maximum(lead, farthest - self.high[:, 2].take(chosen)) <= self.slack.take(
            chosen
        ) + self.slack.take(cover)
        return _Cells(
            level.lows, level.highs, level.stalls, level.cells[kept], level.triangles[kept], surrounds[kept]
        )

    def _pieces(self, level: _Cells, wanted: Flags) -> Polygons:
        entries = np.flatnonzero(wanted.take(level.triangles))
        pieces = Polygons.of_triangles(
            entries, self.corners[level.triangles[entries]], self.lines[level.triangles[entries]]
        )
        for axis in 0, 1:
            for walls, way in (level.lows[:, axis], 1), (level.highs[:, axis], -1):
                wall = walls.take(level.cells.take(pieces.owners))
                name = ~((wall + 0.0).view(np.int64) & ~1 | axis)
                pieces = pieces.clipped(
                    self._snapped(way * (pieces.points[:, axis] - wall.take(pieces.of_corners))), name
                )

        victims, occluders = self._overlaps(level, pieces.owners)
        firsts = offsets(np.bincount(victims, minlength=len(level.cells)))
        finished, rank = [], 0
        while len(pieces.owners):
            is_done = firsts.take(pieces.owners) + rank >= firsts.take(pieces.owners + 1)
            finished.append(pieces.only(is_done))
            pieces = self._uncovered(
                pieces.only(~is_done),
                level.triangles,
                occluders.take(firsts[:-1] + rank, mode="clip") if len(occluders) else firsts,
            )
            rank += 1
        pieces = Polygons.all_of([*finished, pieces])
        return Polygons(level.triangles.take(pieces.owners), pieces.sizes, pieces.points, pieces.lines)

    def _overlaps(self, level: _Cells, entries: Ints) -> tuple[Ints, Ints]:
        """Each entry, in order, with each triangle of its cell that overlaps it and may be nearer."""
        starts, cells = offsets(level.counts()), level.cells.take(entries)
        counts, found = np.diff(starts).take(cells), [(entries[:0], entries[:0])]
        for block in ragged_blocks(counts):
            victims = np.repeat(entries[block], counts[block])
            ours = level.triangles.take(victims)
            theirs = level.triangles.take(ragged_ranges(starts.take(cells[block]), counts[block]))
            near = (ours != theirs) & (
                self.high[:, 2].take(theirs) >= (self.low[:, 2].take(ours) - 2 * self.slack.take(ours))
            )
            for n in 0, 1:
                near &= (self.high[:, n].take(theirs) > self.low[:, n].take(ours)) & (
                    self.low[:, n].take(theirs) < self.high[:, n].take(ours)
                )
            if self.hides is not None:
                near &= self.hides.take(theirs)
            victims, ours, theirs = victims[near], ours[near], theirs[near]
            for side in self.sides:
                for _ in range(2):
                    line, corners = rows(side, theirs), rows(self.corners, ours)
                    reach = np.maximum(
                        np.maximum(at(line, corners[:, 0]), at(line, corners[:, 1])), at(line, corners[:, 2])
                    )
                    near = reach > self.hair
                    victims, ours, theirs = victims[near], theirs[near], ours[near]
            found.append((victims, theirs))
        return np.concatenate([pair[0] for pair in found]), np.concatenate([pair[1] for pair in found])

    def _uncovered(self, pieces: Polygons, triangles: Ints, occluders: Ints) -> Polygons:
        """What each piece's occluder leaves of it: the parts outside each side in turn, and the part in
        front.
        """

        def bound(pieces: Polygons, number: int) -> tuple[Floats, Ints]:
            ours, theirs = triangles.take(pieces.owners), occluders.take(pieces.owners)
            if number < 3:
                return self._snapped(
                    at(rows(self.sides[number], theirs.take(pieces.of_corners)), pieces.points)
                ), self.lines[theirs, number]
            gap = rows(self.slopes, theirs) - rows(self.slopes, ours)
            slack = self.slack.take(ours) + self.slack.take(theirs)
            corners = rows(self.corners, ours)
            is_level = np.max([np.abs(at(gap, corners[:, n])) for n in range(3)], axis=0) <= slack
            lead = at(rows(gap, pieces.of_corners), pieces.points)
            lead *= np.abs(lead) > slack.take(pieces.of_corners)
            tie = np.where(self.hides is None, ours - theirs, -1).take(pieces.of_corners)
            return np.where(is_level.take(pieces.of_corners), tie, lead), pair_keys(ours, theirs) | 1 << 62

        lead = bound(pieces, 3)[0]
        is_touched = pieces.any(lead > 0) | ~pieces.any(lead < 0)
        for number in range(3):
            is_touched &= pieces.any(bound(pieces, number)[0] > 0)
        parts, pieces = [pieces.only(~is_touched)], pieces.only(is_touched)
        for number in range(4):
            values, name = bound(pieces, number)
            parts.append(pieces.clipped(-values, name))
            pieces = pieces.clipped(values, name) if number < 3 else pieces
        return Polygons.all_of(parts)

    def _snapped(self, distances: Floats) -> Floats:
        return distances * (np.abs(distances) > self.hair)


def _range(functions: Floats, centres: Floats, halves: Floats) -> tuple[Floats, Floats]:
    """The least and the most that each linear function is on its cell."""
    middle = at(functions, centres)
    swing = np.abs(functions[:, 0]) * halves[:, 0] + np.abs(functions[:, 1]) * halves[:, 1]
    return middle - swing, middle + swing
