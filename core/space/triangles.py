"""A set of indexed triangles, with the tables that queries on it need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, blocks, planar, rows
from ..vectors import dot, scaled
from .barycentric import barycentric_planes
from .bvh import BVH


def triangle_boxes(points: Floats, verts: Ints) -> tuple[Floats, Floats]:
    """The lowest and highest corner of each, worked out a coordinate and a cache's worth at a time."""
    points = planar(points)
    low, high = np.empty((2, points.shape[1], len(verts)), points.dtype)
    for block in blocks(len(verts), 4):
        columns = np.ascontiguousarray(verts[block].T, np.intp)
        for axis, values in enumerate(points.T):
            corners = rows(values, columns)
            corners.min(axis=0, out=low[axis, block])
            corners.max(axis=0, out=high[axis, block])
    return low.T, high.T


@dataclass(frozen=True, eq=False)
class Triangles:
    points: Floats
    """(vertices, 3)"""
    verts: Ints
    """(triangles, 3)"""
    order: Ints | None = None
    """The order of an earlier pose's tree, which saves sorting again."""

    def corners(self, chosen: Ints | None = None) -> list[Floats]:
        verts = self.verts if chosen is None else rows(self.verts, chosen)
        return [rows(self._planar_points, column) for column in verts.T]

    @cached_property
    def _planar_points(self) -> Floats:
        return planar(self.points.astype(np.float64, copy=False))

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        return triangle_boxes(self._planar_points, self.verts)

    @cached_property
    def bvh(self) -> BVH:
        return BVH(*self.box, self.order)

    @cached_property
    def barycentric_planes(self) -> Floats:
        """(3, triangles, 4) affine functions: the share of the first side, of the second, and the height."""
        return barycentric_planes(*self.corners())

    def coordinate(self, axis: int, chosen: Ints, points: Floats) -> Floats:
        plane = rows(self.barycentric_planes[axis], chosen)
        return dot(points, plane) + plane[:, 3]

    def normals(self, chosen: Ints) -> Floats:
        return planar(rows(self.barycentric_planes[2], chosen)[:, :3])

    def at(self, chosen: Ints, coordinates: Floats) -> Floats:
        """The points that have these (n, 3) measures."""
        a, b, c = self.corners(chosen)
        u, v, height = coordinates.T
        return a + scaled(b - a, u) + scaled(c - a, v) + scaled(self.normals(chosen), height)
