"""Many convex polygons, clipped together (Sutherland and Hodgman)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import (
    Flags,
    Floats,
    Ints,
    concatenate_columns,
    flags,
    indices,
    offsets,
    ragged_ranges,
    rows,
    sum_by,
)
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
    def of_triangles(cls, owners: Ints, corners: Floats) -> "Polygons":
        """From (n, 3, any) corners, with no names for their lines."""
        points = corners.reshape(-1, corners.shape[-1])
        return cls(owners, np.full(len(owners), 3, np.int32), points, np.zeros(len(points), np.int64))

    @classmethod
    def all_of(cls, parts: Sequence["Polygons"]) -> "Polygons":
        return cls(*concatenate_columns((part.owners, part.sizes, part.points, part.lines) for part in parts))

    @cached_property
    def starts(self) -> Ints:
        return offsets(self.sizes)

    @cached_property
    def of_corners(self) -> Ints:
        """(corners,) the polygon of each."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def following(self) -> Ints:
        return next_corners(self.starts).astype(np.intp)

    def owned_by(self, owners: Ints) -> "Polygons":
        return replace(self, owners=owners)

    def box(self) -> list[Floats]:
        return [
            combine.reduceat(self.points.T, self.starts[:-1], axis=1).T
            for combine in (np.minimum, np.maximum)
        ]

    def select(self, chosen: Flags) -> "Polygons":
        kept, corners = np.flatnonzero(chosen), np.flatnonzero(rows(chosen, self.of_corners))
        return Polygons(
            rows(self.owners, kept),
            rows(self.sizes, kept),
            rows(self.points, corners),
            rows(self.lines, corners),
        )

    def clipped(self, values: Floats, cuts: Ints | int = 0) -> "Polygons":
        """Where a linear function is positive, given its value at each corner.

        `cuts` names each one's new side.
        """
        ahead, is_alive = (
            rows(values, self.following),
            flags(self.of_corners.compress(values > 0), len(self.sizes)),
        )
        emits = np.empty((len(values), 2), bool)  # Each corner gives itself, and then where its side crosses.
        emits[:, 0], emits[:, 1] = rows(is_alive, self.of_corners) & (values >= 0), values * ahead < 0
        emitted = np.flatnonzero(emits)
        corners, is_new = emitted >> 1, (emitted & 1).astype(bool)
        points, lines, polygons = (
            rows(table, corners) for table in (self.points, self.lines, self.of_corners)
        )
        new = np.flatnonzero(is_new)
        crossing = rows(corners, new)
        start, stop = rows(self.points, crossing), rows(self.points, rows(self.following, crossing))
        height = rows(values, crossing)
        points[new] = start + scaled(stop - start, height / (height - rows(ahead, crossing)))
        leaving = np.flatnonzero(rows(ahead < 0, corners) & (is_new | rows(values == 0, corners)))
        lines[leaving] = np.broadcast_to(cuts, self.sizes.shape)[rows(polygons, leaving)]
        sizes = np.bincount(polygons, minlength=len(self.sizes)).astype(np.int32)
        return Polygons(self.owners.compress(is_alive), sizes.compress(is_alive), points, lines)

    def areas(self) -> Floats:
        """In the first two coordinates, and positive if anticlockwise."""
        from_first = self.points[:, :2] - rows(self.points[:, :2], self.starts.take(self.of_corners))
        ahead = rows(from_first, self.following)
        return (
            sum_by(
                self.of_corners,
                from_first[:, 0] * ahead[:, 1] - from_first[:, 1] * ahead[:, 0],
                len(self.sizes),
            )
            / 2
        )

    def triangulate(self) -> tuple[Ints, Ints]:
        """Triangles that cover them: each one's owner, and its (n, 3) corners."""
        counts = np.maximum(self.sizes - 2, 0)
        polygons = np.repeat(indices(len(counts)), counts)
        seconds = ragged_ranges(self.starts[:-1] + 1, counts)
        return self.owners.take(polygons), np.stack(
            [self.starts.take(polygons), seconds, seconds + 1], axis=1
        )
