"""Scenery as a camera sees it.

Clip space here is homogeneous x and y, depth, and w. A screen point is x and y from the frame's bottom left,
and then inverse depth: 1 / depth in perspective, and -depth without. That is linear across the screen, and
larger for nearer points.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, planar, rows
from ..space.camera import Camera
from ..space.triangles import triangle_boxes
from ..vectors import dot, scaled
from .polygons import Polygons
from .scenery import Scenery

NOTHING_IN_VIEW = "There is nothing in the camera's view: aim it at a mesh that is visible in renders"


@dataclass(frozen=True, eq=False)
class ScreenTriangles:
    """Triangles in screen space, clipped to the camera's near and far planes."""

    points: Floats
    """(points, 3) x, y and inverse depth."""
    verts: Ints
    """(n, 3) indices into `points`."""
    sources: Ints
    """(n,) the scenery's triangle that each is, or is a part of."""

    def corners(self, chosen: Ints | None = None) -> list[Floats]:
        """Three (n, 3) arrays: the first, second and third corners of (n,) chosen triangles, or of all."""
        return [
            rows(self.points, column if chosen is None else rows(column, chosen)) for column in self.verts.T
        ]

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        """The (n, 3) low and high corners of the bounding boxes."""
        return triangle_boxes(self.points, self.verts)

    def select(self, chosen: Ints) -> "ScreenTriangles":
        """The triangles at these (chosen,) indices."""
        return ScreenTriangles(self.points, rows(self.verts, chosen), self.sources.take(chosen))


class View:
    """The transforms from scenery to a camera's frame, and the tables that depend on them."""

    def __init__(self, scenery: Scenery, camera: Camera, size: tuple[float, float] | None = None) -> None:
        """`size` is the frame's width and height in screen units, and by default the camera's pixels."""
        self.scenery, self.camera = scenery, camera
        self.size = np.array(size or (camera.width, camera.height), float)
        x, y, _, w = camera.projection @ camera.view
        self.matrix = np.array([(x + w) * self.size[0] / 2, (y + w) * self.size[1] / 2, -camera.view[2], w])
        """(4, 4) from the scene's space to clip space."""
        near, far = camera.depth_range
        x, y, depth, w = np.eye(5)[:4]
        self.frustum_planes = np.array([depth, -depth, x, self.size[0] * w - x, y, self.size[1] * w - y])
        """(6, 5) plane equations in clip space, which are positive inside the frustum."""
        self.frustum_planes[:2, 4] = -near, min(far, 1e30)

    def to_clip(self, points: Floats) -> Floats:
        """(n, 4) the clip coordinates of (n, 3) points in the scene."""
        return (self.matrix[:, :3] @ points.T + self.matrix[:, 3:]).T

    def to_screen(self, clip: Floats) -> Floats:
        """(n, 3) the screen points of (n, 4) clip coordinates, by the perspective divide."""
        x, y, depth, w = clip.T
        if self.camera.is_orthographic:
            return np.stack([x, y, -depth]).T
        inverse_depth = 1 / np.maximum(w, 1e-30)
        return np.stack([x * inverse_depth, y * inverse_depth, inverse_depth]).T

    def in_scene(self, screen: Floats) -> Floats:
        """(n, 3) the points in the scene that (n, 3) screen points stand for."""
        x, y, inverse_depth = screen.T
        clip = np.stack(
            [x, y, -inverse_depth]
            if self.camera.is_orthographic
            else [x / inverse_depth, y / inverse_depth, 1 / inverse_depth]
        )
        return np.linalg.solve(self.matrix[:3, :3], clip - self.matrix[:3, 3:]).T

    @property
    def scale(self) -> float:
        """Screen units to a scene unit, at a w of 1."""
        return float(self.camera.projection[0, 0] * self.size[0] / 2)

    @cached_property
    def eye(self) -> Floats:
        """(4,) the camera's homogeneous position, which is infinitely far away if it is orthographic."""
        return np.linalg.inv(self.camera.view)[:, 2 if self.camera.is_orthographic else 3]

    @cached_property
    def facing(self) -> Ints:
        """(triangles,) 1 if its front is seen, -1 if its back, and 0 if it is edge on."""
        heights = self.scenery.planes @ self.eye
        epsilon = 1e-6 if self.camera.is_orthographic else self.scenery.epsilons
        return (heights > epsilon).view(np.int8) - (heights < -epsilon).view(np.int8)

    @cached_property
    def is_silhouette(self) -> Flags:
        """(edges,) whether the surface turns away from the camera at each of the scenery's `edge_sides`."""
        ours, theirs = rows(self.facing, self.scenery.neighbours)
        return ours != theirs * (2 * self.scenery.same_winding.view(np.int8) - 1)

    @cached_property
    def triangles(self) -> ScreenTriangles:
        """The triangles that frustum culling leaves, in screen space."""
        verts, clip = self.scenery.triangles.verts, self.to_clip(self.scenery.points)
        outside = np.packbits(
            self.frustum_planes[:, :4] @ clip.T < -self.frustum_planes[:, 4:], axis=0, bitorder="little"
        )[0]
        if not outside.any():
            return ScreenTriangles(self.to_screen(clip), planar(verts), indices(len(verts)))
        a, b, c = (outside.take(column) for column in verts.T)
        is_seen, is_cut = a & b & c == 0, (a | b | c) & 3 != 0
        whole, cut = np.flatnonzero(is_seen & ~is_cut), np.flatnonzero(is_seen & is_cut)
        pieces = Polygons.of_triangles(cut, clip[verts[cut]])
        for plane in self.frustum_planes[:2]:
            pieces = pieces.clipped(pieces.points @ plane[:4] + plane[4])
        sources, corners = pieces.triangulate()
        points = self.to_screen(planar(np.concatenate([clip, pieces.points])))
        return ScreenTriangles(
            points,
            planar(np.concatenate([rows(verts, whole), len(clip) + corners])),
            np.concatenate([whole, sources]),
        )

    def clip_segments(self, starts: Floats, stops: Floats) -> tuple[Flags, Floats, Floats]:
        """Clip segments with (n, 3) ends to the frustum.

        Returns (n,) flags for those that reach into it, and the (inside,) fractions along those at which they
        enter and leave.
        """
        first, last = (
            self.frustum_planes[:, :4] @ self.to_clip(ends).T + self.frustum_planes[:, 4:]
            for ends in (starts, stops)
        )
        enter, leave = positive_interval(first, last)
        inside = enter < leave
        return inside, enter[inside], leave[inside]


def positive_interval(first: Floats, last: Floats) -> tuple[Floats, Floats]:
    """The (n,) fractions along segments between which several linear functions are all positive.

    `first` and `last` are their (functions, n) values at the two ends. This is the parametric clipping of
    Liang and Barsky (1984).
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        below, sinks = np.minimum(first, 0), np.minimum(last, 0)
        enter = np.fmax.reduce(below / (below - np.maximum(last, 0)), axis=0, initial=0)
        return enter, 1 - np.fmax.reduce(sinks / (sinks - np.maximum(first, 0)), axis=0, initial=0)


def lerp(starts: Floats, stops: Floats, fractions: Floats) -> Floats:
    """(n, d) the points at (n,) fractions from (n, d) starts to stops."""
    return starts + scaled(stops - starts, fractions)


def edge_equations(corners: list[Floats]) -> list[Floats]:
    """Three (n, 3) coefficients of x, y and 1: the distance inside each side of (n, 3) screen corners."""
    a, b, c = corners
    turn = np.sign((b[:, 0] - a[:, 0]) * (c[:, 1] - a[:, 1]) - (b[:, 1] - a[:, 1]) * (c[:, 0] - a[:, 0]))
    sides = []
    for start, stop in (a, b), (b, c), (c, a):
        x, y = start[:, 1] - stop[:, 1], stop[:, 0] - start[:, 0]
        scale = turn / np.maximum(np.sqrt(x * x + y * y), 1e-300)
        x, y = x * scale, y * scale
        sides.append(np.stack([x, y, np.where(turn == 0, -1, -(x * start[:, 0] + y * start[:, 1]))]).T)
    return sides


def evaluate_linear(functions: Floats, points: Floats) -> Floats:
    """(n,) the values of (n, 3) coefficients of x, y and 1 at (n, 2 or 3) points."""
    return dot(points[:, :2], functions) + functions[:, 2]
