"""A set of indexed triangles, with the tables that queries on it need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, blocks, planar, rows
from ..vectors import dot, scaled
from .barycentric import barycentric_planes
from .bvh import BVH


def triangle_boxes(points: Floats, verts: Ints) -> tuple[Floats, Floats]:
    """The (triangles, d) low and high corners of the boxes round (triangles, 3) verts of (n, d) points."""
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
    """Indexed triangles. Each table is built when it is first used, in float64."""

    points: Floats
    """(vertices, 3)"""
    verts: Ints
    """(triangles, 3)"""
    order: Ints | None = None
    """(triangles,) the order of an earlier pose's BVH, which saves sorting again."""

    def corners(self, chosen: Ints | None = None) -> list[Floats]:
        """Three (n, 3) arrays: the first, second and third corners of (n,) chosen triangles, or of all."""
        verts = self.verts if chosen is None else rows(self.verts, chosen)
        return [rows(self.planar_points, column) for column in verts.T]

    @cached_property
    def planar_points(self) -> Floats:
        """(vertices, 3) in float64, with each coordinate contiguous."""
        return planar(self.points.astype(np.float64, copy=False))

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        """The (triangles, 3) low and high corners of the bounding boxes."""
        return triangle_boxes(self.planar_points, self.verts)

    @cached_property
    def bvh(self) -> BVH:
        """A BVH whose leaves are these triangles. There must be at least one."""
        return BVH(*self.box, self.order)

    @cached_property
    def barycentric_planes(self) -> Floats:
        """(3, triangles, 4) the plane equations that give a point's u, v and height against each triangle."""
        return barycentric_planes(*self.corners())

    def coordinate(self, axis: int, chosen: Ints, points: Floats) -> Floats:
        """(n,) the u, v or height, for axis 0, 1 or 2, of (n, 3) points against (n,) chosen triangles."""
        plane = rows(self.barycentric_planes[axis], chosen)
        return dot(points, plane) + plane[:, 3]

    def normals(self, chosen: Ints) -> Floats:
        """(n, 3) the unit normals of (n,) chosen triangles, or zero for one with no area."""
        return planar(rows(self.barycentric_planes[2], chosen)[:, :3])

    def at(self, chosen: Ints, coordinates: Floats) -> Floats:
        """(n, 3) the points that have this (n, 3) u, v and height against (n,) chosen triangles."""
        a, b, c = self.corners(chosen)
        u, v, height = coordinates.T
        return a + scaled(b - a, u) + scaled(c - a, v) + scaled(self.normals(chosen), height)
