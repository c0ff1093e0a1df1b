"""Many convex polygons, clipped together (Sutherland and Hodgman 1974)."""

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
    """Convex polygons, with their corners end to end."""

    owners: Ints
    """(polygons,) what each is a piece of."""
    sizes: Ints
    """(polygons,) the number of corners of each."""
    points: Floats
    """(corners, d)"""
    lines: Ints
    """(corners,) an id for the line that each corner's side lies on."""

    @classmethod
    def of_triangles(cls, owners: Ints, corners: Floats) -> "Polygons":
        """Triangles with (n,) owners and (n, 3, d) corners. Their lines all have id 0."""
        points = corners.reshape(-1, corners.shape[-1])
        return cls(owners, np.full(len(owners), 3, np.int32), points, np.zeros(len(points), np.int64))

    @classmethod
    def all_of(cls, parts: Sequence["Polygons"]) -> "Polygons":
        """Several sets of polygons as one."""
        return cls(*concatenate_columns((part.owners, part.sizes, part.points, part.lines) for part in parts))

    @cached_property
    def starts(self) -> Ints:
        """(polygons + 1,) where each one's corners start."""
        return offsets(self.sizes)

    @cached_property
    def of_corners(self) -> Ints:
        """(corners,) the polygon of each."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def following(self) -> Ints:
        """(corners,) the next corner round each one's polygon."""
        return next_corners(self.starts).astype(np.intp)

    def owned_by(self, owners: Ints) -> "Polygons":
        """The same polygons with these (polygons,) owners."""
        return replace(self, owners=owners)

    def box(self) -> list[Floats]:
        """The (polygons, d) low and high corners of their bounding boxes."""
        return [
            combine.reduceat(self.points.T, self.starts[:-1], axis=1).T
            for combine in (np.minimum, np.maximum)
        ]

    def select(self, chosen: Flags) -> "Polygons":
        """The polygons that (polygons,) flags mark."""
        kept, corners = np.flatnonzero(chosen), np.flatnonzero(rows(chosen, self.of_corners))
        return Polygons(
            rows(self.owners, kept),
            rows(self.sizes, kept),
            rows(self.points, corners),
            rows(self.lines, corners),
        )

    def clipped(self, values: Floats, cuts: Ints | int = 0) -> "Polygons":
        """The part of each polygon on which a linear function is positive, given its (corners,) values.

        `cuts` is the id of the line of each one's new side: (polygons,), or one for all.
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
        """(polygons,) signed areas in the first two coordinates, which are positive if anticlockwise."""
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
        """Triangle fans that cover the polygons: their (n,) owners, and their (n, 3) corners."""
        counts = np.maximum(self.sizes - 2, 0)
        polygons = np.repeat(indices(len(counts)), counts)
        seconds = ragged_ranges(self.starts[:-1] + 1, counts)
        return self.owners.take(polygons), np.stack(
            [self.starts.take(polygons), seconds, seconds + 1], axis=1
        )
