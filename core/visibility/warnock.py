"""The area subdivision of Warnock (1969), a level of the quadtree at a time.

A cell keeps the triangles that surround or intersect it, less those behind a surrounder. It is split until
few are left. Those are then clipped to it and to each other, so the pieces are exact.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import (
    BLOCK,
    Flags,
    Floats,
    Ints,
    offsets,
    rows,
)
from ..scene.polygons import Polygons
from ..scene.view import ScreenTriangles, evaluate_linear
from .overlaps import Overlaps

_LEAF_TRIANGLES = 24
_MAX_DEPTH = 18
_MAX_STALLS = 3
"""Splits that may fail to thin a cell, as at the middle of a fan, before it is solved as it is."""
_SPLIT = 0.5037
"""Off the middle, so that no wall falls on an edge of a symmetrical model."""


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

    def select(self, chosen: Flags) -> "_Cells":
        kept = np.flatnonzero(chosen.take(self.cells))
        entries = (
            offsets(chosen).take(self.cells.take(kept)),
            self.triangles.take(kept),
            self.surrounds.take(kept),
        )
        return _Cells(self.lows[chosen], self.highs[chosen], self.stalls[chosen], *entries)

    def counts(self, entries: Flags | None = None) -> Ints:
        return np.bincount(
            self.cells if entries is None else self.cells.compress(entries), minlength=len(self.lows)
        )


class Warnock(Overlaps):
    """A quadtree over the frame, whose leaves are solved by `Overlaps`. `progress` runs from 0 to 1."""

    def __init__(
        self, triangles: ScreenTriangles, size: Floats, tolerances: Floats, hides: Flags | None = None
    ) -> None:
        super().__init__(triangles, size, tolerances, hides)
        self.size, self.widths, self.progress = size, (self.high - self.low)[:, :2].max(axis=1), 0.0

    def leaves(self, wanted: Flags) -> Iterator[tuple[Polygons, Floats]]:
        """Blocks of the visible pieces of the (triangles,) that are `wanted`, with their (n, 2, 2) cells."""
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
            is_leaf = (counts <= _LEAF_TRIANGLES) | (level.stalls >= _MAX_STALLS) | (depth == _MAX_DEPTH)
            self.progress += float((is_leaf | ~matters).sum()) / 4**depth
            if (leaves := level.select(is_leaf & matters)).cells.size:
                pieces = self.visible(
                    leaves.lows, leaves.highs, leaves.cells, leaves.triangles, rows(wanted, leaves.triangles)
                )
                yield pieces, np.stack([leaves.lows, leaves.highs], axis=1)
            crowded = matters & ~is_leaf
            parts = np.cumsum(counts * crowded) // BLOCK
            pending += [
                (depth + 1, self._split(level.select(crowded & (parts == part))))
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
        counts = level.counts()
        for number, upper in enumerate(((0, 0), (1, 0), (0, 1), (1, 1))):
            inside = reaches[0][upper[0]] & reaches[1][upper[1]]
            stalls = (level.stalls + 1) * (
                (level.counts(inside) > 0.9 * counts) & (counts < 40 * _LEAF_TRIANGLES)
            )
            walls = np.where(upper, middles, level.lows), np.where(upper, level.highs, middles)
            entries = level.cells + number * len(middles), level.triangles, level.surrounds
            quarters.append((*walls, stalls, *(values.compress(inside) for values in entries)))
        return _Cells(*map(np.concatenate, zip(*quarters, strict=True)))

    def _classified(self, level: _Cells) -> _Cells:
        """The cells without the triangles that are disjoint from them, or hidden behind a surrounder.

        A surrounder of a cell surrounds its quarters, untested.
        """
        centres, halves = (level.lows + level.highs) / 2, (level.highs - level.lows) / 2
        unsure = np.flatnonzero(
            ~level.surrounds & (rows(self.widths, level.triangles) > halves[level.cells, 0])
        )
        cells, chosen = level.cells.take(unsure), level.triangles.take(unsure)
        minima, maxima = zip(
            *(
                _range(rows(side, chosen), rows(centres, cells), rows(halves, cells))
                for side in self.edge_equations
            ),
            strict=True,
        )
        kept, surrounds = np.ones(len(level.cells), bool), level.surrounds.copy()
        kept[unsure], surrounds[unsure] = np.min(maxima, axis=0) > 0, np.min(minima, axis=0) >= 0

        covers = np.flatnonzero(
            surrounds if self.hides is None else surrounds & self.hides.take(level.triangles)
        )
        cells, chosen = level.cells.take(covers), level.triangles.take(covers)
        order = np.argsort(evaluate_linear(rows(self.depth_planes, chosen), rows(centres, cells)))
        nearest = np.full(len(centres), -1)
        nearest[cells.take(order)] = chosen.take(order)
        under = np.flatnonzero(nearest.take(level.cells) >= 0)
        cells, chosen = level.cells.take(under), level.triangles.take(under)
        cover = nearest.take(cells)
        lead, _ = _range(
            rows(self.depth_planes, cover) - rows(self.depth_planes, chosen),
            rows(centres, cells),
            rows(halves, cells),
        )
        farthest, _ = _range(rows(self.depth_planes, cover), rows(centres, cells), rows(halves, cells))
        lead = np.maximum(lead, farthest - rows(self.high[:, 2], chosen))
        kept[under] &= lead <= rows(self.tolerances, chosen) + rows(self.tolerances, cover)
        entries = (values.compress(kept) for values in (level.cells, level.triangles, surrounds))
        return _Cells(level.lows, level.highs, level.stalls, *entries)


def _range(functions: Floats, centres: Floats, halves: Floats) -> tuple[Floats, Floats]:
    """The least and the most that each linear function is on its cell."""
    middle = evaluate_linear(functions, centres)
    swing = np.abs(functions[:, 0]) * halves[:, 0] + np.abs(functions[:, 1]) * halves[:, 1]
    return middle - swing, middle + swing
