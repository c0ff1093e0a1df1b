"""Many convex polygons, clipped together (Sutherland and Hodgman)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, joined, offsets, ragged_ranges, rows, sum_by
from ..mesh.edges import next_corners
from ..vectors import scaled


@dataclass(frozen=True, eq=False)
class Polygons:
    owners: Ints
    """(polygons,) what each is a piece of."""
    sizes: Ints
    points: Floats
    """(corners, any)"""
    lines: Ints
    """(corners,) a name for the line that each corner's side lies on."""

    @classmethod
    def of_triangles(cls, owners: Ints, corners: Floats, lines: Ints | None = None) -> "Polygons":
        """From (n, 3, any) corners."""
        names = np.zeros(3 * len(owners), np.int64) if lines is None else lines.ravel()
        return cls(owners, np.full(len(owners), 3, np.int32), corners.reshape(-1, corners.shape[-1]), names)

    @classmethod
    def all_of(cls, parts: Sequence["Polygons"]) -> "Polygons":
        return cls(*joined((part.owners, part.sizes, part.points, part.lines) for part in parts))

    @cached_property
    def starts(self) -> Ints:
        return offsets(self.sizes)

    @cached_property
    def of_corners(self) -> Ints:
        """(corners,) the polygon of each."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def following(self) -> Ints:
        return next_corners(self.starts)

    def any(self, at_corners: Flags) -> Flags:
        return np.bincount(self.of_corners[at_corners], minlength=len(self.sizes)) > 0

    def only(self, chosen: Flags) -> "Polygons":
        corners = np.flatnonzero(chosen.take(self.of_corners))
        return Polygons(
            self.owners[chosen], self.sizes[chosen], rows(self.points, corners), self.lines.take(corners)
        )

    def clipped(self, values: Floats, cuts: Ints | int = 0) -> "Polygons":
        """Where a linear function is positive, given its value at each corner.

        `cuts` names each one's new side.
        """
        ahead = values.take(self.following)
        alive = self.any(values > 0).take(self.of_corners)
        emitted = np.flatnonzero(np.stack([alive & (values >= 0), values * ahead < 0], axis=1))
        corners, is_new = emitted >> 1, (emitted & 1).astype(bool)
        points, lines, new = rows(self.points, corners), self.lines.take(corners), corners[is_new]
        start, stop = rows(self.points, new), rows(self.points, self.following.take(new))
        points[is_new] = start + scaled(stop - start, values.take(new) / (values.take(new) - ahead.take(new)))
        leaving = np.flatnonzero((ahead.take(corners) < 0) & (is_new | (values.take(corners) == 0)))
        lines[leaving] = np.broadcast_to(cuts, self.sizes.shape)[self.of_corners.take(corners.take(leaving))]
        sizes = np.bincount(self.of_corners.take(corners), minlength=len(self.sizes)).astype(np.int32)
        return Polygons(self.owners[sizes > 0], sizes[sizes > 0], points, lines)

    def areas(self) -> Floats:
        """In the first two coordinates, and positive if anticlockwise."""
        spokes = self.points[:, :2] - rows(self.points[:, :2], self.starts.take(self.of_corners))
        ahead = rows(spokes, self.following)
        return (
            sum_by(self.of_corners, spokes[:, 0] * ahead[:, 1] - spokes[:, 1] * ahead[:, 0], len(self.sizes))
            / 2
        )

    def fans(self) -> tuple[Ints, Ints]:
        """Triangles that cover them: each one's owner, and its (n, 3) corners."""
        counts = np.maximum(self.sizes - 2, 0)
        polygons = np.repeat(indices(len(counts)), counts)
        seconds = ragged_ranges(self.starts[:-1] + 1, counts)
        return self.owners.take(polygons), np.stack(
            [self.starts.take(polygons), seconds, seconds + 1], axis=1
        )
