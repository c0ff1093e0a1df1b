"""What shows of a few triangles in a cell of the screen, found by clipping them to it and to each other."""

from dataclasses import dataclass

import numpy as np

from ..arrays import (
    Flags,
    Floats,
    Ints,
    concatenate_columns,
    first_equal,
    offsets,
    pair_keys,
    ragged_blocks,
    ragged_ranges,
    rows,
    stable_argsort,
)
from ..hashing import mix
from ..scene.polygons import Polygons
from ..scene.raster import depth_planes
from ..scene.view import ScreenTriangles, edge_equations, evaluate_linear

_EPSILON = 1e-10
"""As a fraction of the frame: a point this near a line is on it."""


@dataclass(frozen=True, eq=False)
class _OccluderPairs:
    """Triangles that may hide part of another, which they do where all four of their bounds are positive."""

    occludees: Ints
    triangles: Ints
    depth_differences: Floats
    """(n, 3) the fourth bound, after the three sides: how far in front of its occludee each is."""
    tolerances: Floats
    creases: Ints
    """An id for the line on which the two planes meet."""


class Overlaps:
    """Exact visibility among a few screen triangles, by polygon clipping."""

    def __init__(
        self, triangles: ScreenTriangles, size: Floats, tolerances: Floats, hides: Flags | None
    ) -> None:
        """`size` is the frame's (2,), and `tolerances` the (triangles,) rounding error in inverse depth.

        Without `hides`, the first of two coplanar triangles shows. With those (triangles,) flags both show,
        and only the flagged triangles are occluders.
        """
        self.epsilon, self.tolerances, self.hides = _EPSILON * float(size.max()), tolerances, hides
        self.corners, (self.low, self.high) = triangles.corners(), triangles.box
        self.edge_equations, self.depth_planes = edge_equations(self.corners), depth_planes(self.corners)
        bits = np.ascontiguousarray(triangles.points[:, :2].T).view(np.uint64)
        places = rows(first_equal(mix(*bits)), triangles.verts)
        self.lines = np.ascontiguousarray(pair_keys(places, places[:, [1, 2, 0]]))

    def whole(self, triangles: Ints) -> Polygons:
        """These (n,) triangles as 2D polygons, unclipped."""
        corners = np.stack([rows(corner[:, :2], triangles).T for corner in self.corners], axis=2)
        sizes = np.full(len(triangles), 3, np.int32)
        return Polygons(triangles, sizes, corners.reshape(2, -1).T, rows(self.lines, triangles).ravel())

    def visible(self, lows: Floats, highs: Floats, cells: Ints, triangles: Ints, wanted: Flags) -> Polygons:
        """The visible pieces of the wanted entries, in cells with (cells, 2) low and high corners.

        An entry is one triangle in one cell. `cells`, `triangles` and `wanted` are (entries,), in order of
        cell.
        """
        entries = np.flatnonzero(wanted)
        pieces = self.whole(rows(triangles, entries)).owned_by(entries)
        for axis in 0, 1:
            for walls, sign in (lows[:, axis], 1), (highs[:, axis], -1):
                wall = walls[rows(cells, pieces.owners)]
                name = ~((wall + 0.0).view(np.int64) & ~1 | axis)
                inside = sign * (pieces.points[:, axis] - rows(wall, pieces.of_corners))
                pieces = pieces.clipped(_snapped(inside, self.epsilon), name)

        # Each piece meets its occluders in turn. Its owner is the next of those.
        occluders = self._find_occluders(cells, triangles, pieces)
        counts = np.bincount(occluders.occludees, minlength=len(cells))
        is_safe = rows(counts, pieces.owners) == 0
        finished, pieces = [pieces.select(is_safe)], pieces.select(~is_safe)
        pieces = pieces.owned_by(rows(offsets(counts), pieces.owners))
        is_last = np.append(occluders.occludees[1:] != occluders.occludees[:-1], True)
        while len(pieces.owners):
            pieces = self._subtract_occluders(pieces, occluders)
            is_safe = rows(is_last, pieces.owners)
            safe, pieces = pieces.select(is_safe), pieces.select(~is_safe)
            finished.append(safe.owned_by(rows(occluders.occludees, safe.owners)))
            pieces = pieces.owned_by(pieces.owners + 1)
        pieces = Polygons.all_of(finished)
        return pieces.owned_by(rows(triangles, pieces.owners))

    def _find_occluders(self, cells: Ints, triangles: Ints, pieces: Polygons) -> _OccluderPairs:
        """The pairs in order of occludee.

        The largest overlaps come first, since they leave the fewest pieces.
        """
        starts, piece_cells = offsets(np.bincount(cells)), rows(cells, pieces.owners)
        counts, found = rows(np.diff(starts), piece_cells), [(cells[:0], cells[:0], np.zeros(0))]
        low, high = pieces.box()
        for block in ragged_blocks(4 * counts):
            queries = np.repeat(np.arange(block.start, block.stop), counts[block])
            ours = rows(triangles, rows(pieces.owners, queries))
            theirs = rows(triangles, ragged_ranges(rows(starts, piece_cells[block]), counts[block]))
            x, y = (
                np.minimum(rows(self.high[:, n], theirs), rows(high[:, n], queries))
                - np.maximum(rows(self.low[:, n], theirs), rows(low[:, n], queries))
                for n in (0, 1)
            )
            may_hide = ours != theirs if self.hides is None else (ours != theirs) & rows(self.hides, theirs)
            near = np.flatnonzero(may_hide & (x > 0) & (y > 0))
            for side in self.edge_equations:
                for a, b in (ours, theirs), (theirs, ours):
                    near = near.compress(
                        self._at_corners(rows(side, rows(b, near)), rows(a, near)).max(axis=0) > self.epsilon
                    )
            found.append((rows(pieces.owners, rows(queries, near)), rows(theirs, near), rows(x * y, near)))
        occludees, theirs, areas = concatenate_columns(found)

        ours = rows(triangles, occludees)
        depth_differences = rows(self.depth_planes, theirs) - rows(self.depth_planes, ours)
        tolerances, heights = (
            rows(self.tolerances, ours) + rows(self.tolerances, theirs),
            self._at_corners(depth_differences, ours),
        )
        is_level = np.abs(heights).max(axis=0) <= tolerances
        wins_a_tie = (theirs < ours) & (self.hides is None)
        kept = np.flatnonzero(np.where(is_level, wins_a_tie, heights.max(axis=0) > -tolerances))
        depth_differences[is_level], tolerances[is_level] = (0, 0, 1), 0
        sizes = rows(areas, kept).astype(np.float32).view(np.int32) >> 19
        kept = rows(kept, stable_argsort(rows(occludees, kept).astype(np.int64) << 12 | 4095 - sizes))
        creases = pair_keys(ours, theirs) | 1 << 62
        return _OccluderPairs(
            *(rows(values, kept) for values in (occludees, theirs, depth_differences, tolerances, creases))
        )

    def _at_corners(self, functions: Floats, triangles: Ints) -> Floats:
        """(3, n) each function at its triangle's corners."""
        return np.stack(
            [evaluate_linear(functions, rows(corner[:, :2], triangles)) for corner in self.corners]
        )

    def _subtract_occluders(self, pieces: Polygons, occluders: _OccluderPairs) -> Polygons:
        """What each piece's occluder leaves of it: the parts outside each side, and the part in front."""

        def bound(pieces: Polygons, number: int) -> Floats:
            pairs = rows(pieces.owners, pieces.of_corners)
            if number == 3:
                return _snapped(
                    evaluate_linear(rows(occluders.depth_differences, pairs), pieces.points),
                    rows(occluders.tolerances, pairs),
                )
            return _snapped(
                evaluate_linear(
                    rows(self.edge_equations[number], rows(occluders.triangles, pairs)), pieces.points
                ),
                self.epsilon,
            )

        # For each bound, a bit for inside and one for outside.
        signs = np.zeros(len(pieces.points), np.uint8)
        for number in range(4):
            values = bound(pieces, number)
            signs |= (values > 0).view(np.uint8) << number | (values < 0).view(np.uint8) << 4 + number
        signs = np.bitwise_or.reduceat(signs, pieces.starts[:-1])
        is_touched = (signs & 0b111 == 0b111) & (signs & 0b1000_1000 != 0b1000_0000)
        parts, pieces = [pieces.select(~is_touched)], pieces.select(is_touched & (signs >> 4 != 0))
        for number in range(4):
            values = bound(pieces, number)
            names = (
                rows(occluders.creases, pieces.owners)
                if number == 3
                else self.lines[rows(occluders.triangles, pieces.owners), number]
            )
            parts.append(pieces.clipped(-values, names))
            pieces = pieces.clipped(values, names) if number < 3 else pieces
        return Polygons.all_of(parts)


def _snapped(values: Floats, tolerances: Floats | float) -> Floats:
    return values * (np.abs(values) > tolerances)
