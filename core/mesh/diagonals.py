"""Cutting large concave polygons into nearly convex pieces, by divide and conquer along diagonals.

Ear clipping alone is quadratic on them: it tests each ear against each reflex corner, and a long strip has
only two ears at a time. Points are complex numbers here, so that one product changes the frame.
"""

from itertools import count

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, offsets, pair_keys, ragged_ranges, run_starts
from ..hashing import mix
from ..vectors import complex_cross
from .edges import next_corners

STRAIGHT = 1e-5
"""A corner that turns by less than this many radians is not convex."""
MANY_REFLEX, _FEW_REFLEX = 64, 12
"""A polygon with more corners that are not convex than the first is cut down to pieces with the second."""
SLENDER = 16
"""For its clearance, a diagonal counts as at most this many times as long as the sides at its ends."""
_GRAZING = 1e-6
"""A diagonal keeps this fraction of its length clear of other corners."""
_ATTEMPTS = 32
"""A polygon in which so many lines in a row find no diagonal crosses itself, and is halved regardless."""


def split_concave(points: Floats, sizes: Ints, verts: Ints, avoided: Ints | None) -> tuple[Ints, Ints]:
    """The (pieces,) sizes and the corners of the pieces, end to end, of anticlockwise polygons.

    Takes (corners,) complex points and vertices, and (polygons,) sizes. Diagonals whose `pair_keys` are among
    the (n,) `avoided` are a last resort.
    """
    corners, failures, done = indices(len(points)), np.zeros(len(sizes), np.int32), []
    for attempt in count():
        is_due = _Polygons(points.take(corners), sizes).reflex_counts() > (
            _FEW_REFLEX if attempt else MANY_REFLEX
        )
        due_corners = np.repeat(is_due, sizes)
        done.append((sizes[~is_due], corners[~due_corners]))
        sizes, corners, failures = sizes[is_due], corners[due_corners], failures[is_due]
        if not len(sizes):
            break
        polygons = _Polygons(points.take(corners), sizes)
        starts = polygons.starts
        a, b, is_found = polygons.diagonals(mix(corners[starts], sizes, np.full(len(sizes), attempt)))
        ends = verts[corners[a]], verts[corners[b]]
        is_found &= ends[0] != ends[1]
        if avoided is not None:
            is_found &= ~np.isin(pair_keys(*ends), avoided)
        first = np.where(is_found, np.minimum(a, b) - starts, 0)
        span = np.where(is_found, np.abs(a - b), sizes // 2)
        is_cut = is_found | (failures >= _ATTEMPTS)

        # Both pieces have both ends of the diagonal. A polygon that is not cut is its own first piece.
        parents = np.append(indices(len(sizes)), np.flatnonzero(is_cut))
        counts = np.append(np.where(is_cut, span + 1, sizes), (sizes - span + 1)[is_cut])
        places = ragged_ranges(np.append(first, (first + span)[is_cut]), counts)
        corners = corners[np.repeat(starts[parents], counts) + places % np.repeat(sizes[parents], counts)]
        sizes, failures = counts, np.where(is_cut, 0, failures + 1)[parents]
    return np.concatenate([part[0] for part in done]), np.concatenate([part[1] for part in done])


class _Polygons:
    """Anticlockwise polygons, from (corners,) complex points and (polygons,) sizes."""

    def __init__(self, points: Floats, sizes: Ints) -> None:
        bounds = offsets(sizes)
        self.points, self.sizes, self.starts = points, sizes, bounds[:-1]
        self.owners, self.after = np.repeat(indices(len(sizes)), sizes), next_corners(bounds)
        self.sides = points.take(self.after) - points
        self.arrivals = np.empty_like(points)
        self.arrivals[self.after] = self.sides

    def reflex_counts(self) -> Ints:
        """(polygons,) the corners that are not convex."""
        turns = self.arrivals.conj() * self.sides
        return np.bincount(self.owners[turns.imag <= STRAIGHT * np.abs(turns)], minlength=len(self.sizes))

    def diagonals(self, luck: Ints) -> tuple[Ints, Ints, Flags]:
        """The two (polygons,) corners of a diagonal of each, and whether it is one, from (polygons,) hashes.

        The ends of a random line's best chord slide along their sides, until the chord meets corners.
        """
        place, tilt, ends = (
            (luck >> np.uint64(shift) & np.uint64(2**20 - 1)) / 2**20 for shift in (0, 20, 40)
        )
        through = self.starts + (place * self.sizes).astype(np.intp)
        origins = self.points[through] + self.sides[through] / 2
        directions = np.exp(1j * (np.angle(self.sides[through]) + np.pi / 2 + tilt - 0.5))
        (entry, leaving), (near, far) = self._best_chords(origins, directions)
        b = self._swing(near, far, np.where(ends < 0.5, leaving, self.after[leaving]))
        a = self._swing(self.points[b], near, np.where(ends % 0.5 < 0.25, entry, self.after[entry]))

        start, stop = self.points[a], self.points[b]
        along, squares = self._in_frames(start, stop - start), np.abs(stop - start) ** 2
        shortest = np.abs([self.sides[a], self.sides[b], self.arrivals[a], self.arrivals[b]]).min(axis=0)
        margins = np.repeat(_GRAZING * np.minimum(squares, SLENDER * shortest * np.sqrt(squares)), self.sizes)
        grazes = (np.abs(along.imag) < margins) & (along.real > margins)
        grazes &= along.real < np.repeat((1 - _GRAZING) * squares, self.sizes)
        is_found = (a != b) & (self.after[a] != b) & (self.after[b] != a)
        is_found &= self._faces(a, stop) & self._faces(b, start)
        return a, b, is_found & ~np.logical_or.reduceat(grazes, self.starts)

    def _in_frames(self, origins: Floats, axes: Floats) -> Floats:
        """(corners,) the points, with each polygon moved to its origin and turned to lay its axis along X."""
        return (self.points - np.repeat(origins, self.sizes)) * np.repeat(axes.conj(), self.sizes)

    def _best_chords(self, origins: Floats, directions: Floats) -> tuple[Ints, Floats]:
        """The chord of each polygon's line that parts its corners most evenly.

        Gives the (2, polygons) sides by which it enters and leaves, and the (2, polygons) points on them.
        """
        local = self._in_frames(origins, directions)
        above = local.imag > 0
        crossed = np.flatnonzero(above != above.take(self.after))
        start, stop = local[crossed], local[self.after[crossed]]
        distances = complex_cross(start, stop) / (stop.imag - start.imag)
        order = np.lexsort((distances, self.owners[crossed]))
        crossed, distances, owners = crossed[order], distances[order], self.owners[crossed[order]]

        chords = np.flatnonzero(above[crossed[:-1]] & ~above[crossed[1:]] & (owners[:-1] == owners[1:]))
        unevenness = np.abs(2 * np.abs(crossed[chords] - crossed[chords + 1]) - self.sizes[owners[chords]])
        chords = chords[np.lexsort((unevenness, owners[chords]))]
        chords = chords[run_starts(owners[chords])]
        sides, reaches = np.tile(self.starts, (2, 1)), np.zeros((2, len(self.sizes)))
        sides[:, owners[chords]] = crossed[chords], crossed[chords + 1]
        reaches[:, owners[chords]] = distances[chords], distances[chords + 1]
        return sides, origins + reaches * directions

    def _swing(self, eyes: Floats, hits: Floats, ends: Ints) -> Ints:
        """(polygons,) the first corner that a sight line meets, as it slides from a hit to an end."""
        local = self._in_frames(eyes, hits - eyes)
        local.imag *= np.repeat(np.sign(local[ends].imag), self.sizes)
        inside = np.flatnonzero(
            (local.imag > 0) & (complex_cross(local, np.repeat(local[ends], self.sizes)) > 0)
        )
        owners = self.owners[inside]
        hit = (np.abs(hits - eyes) ** 2)[owners]
        is_nearer = complex_cross(local[ends][owners] - hit, local[inside] - hit) > 0
        inside = np.append(ends, inside[is_nearer & self._faces(inside, eyes[owners])])
        inside = inside[np.lexsort((np.angle(local[inside]), self.owners[inside]))]
        return inside[run_starts(self.owners[inside])]

    def _faces(self, corners: Ints, targets: Floats) -> Flags:
        """(n,) whether the way from each corner to its target starts inside the polygon."""
        side, arrival, way = self.sides[corners], self.arrivals[corners], targets - self.points[corners]
        left_of_side, left_of_arrival = complex_cross(side, way) > 0, complex_cross(arrival, way) > 0
        return np.where(
            complex_cross(arrival, side) > 0, left_of_side & left_of_arrival, left_of_side | left_of_arrival
        )
