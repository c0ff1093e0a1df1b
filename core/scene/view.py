"""Scenery as a camera sees it.

A screen point is x and y from the frame's bottom left, and then its nearness, which is linear
across the screen: the reciprocal of its depth or, with no perspective, the negative.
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
    """Triangles on the screen, cut to the camera's range of depths."""

    points: Floats
    verts: Ints
    """(n, 3)"""
    sources: Ints
    """(n,) the scenery's triangle that each is, or is a part of."""

    def corners(self, chosen: Ints | None = None) -> list[Floats]:
        return [
            rows(self.points, column if chosen is None else rows(column, chosen)) for column in self.verts.T
        ]

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        return triangle_boxes(self.points, self.verts)

    def select(self, chosen: Ints) -> "ScreenTriangles":
        return ScreenTriangles(self.points, rows(self.verts, chosen), self.sources.take(chosen))


class View:
    def __init__(self, scenery: Scenery, camera: Camera, size: tuple[float, float] | None = None) -> None:
        """The frame is `size` across, or else measured in pixels."""
        self.scenery, self.camera = scenery, camera
        self.size = np.array(size or (camera.width, camera.height), float)
        x, y, _, w = camera.projection @ camera.view
        self.matrix = np.array([(x + w) * self.size[0] / 2, (y + w) * self.size[1] / 2, -camera.view[2], w])
        """From the scene's space to homogeneous x and y, depth, and w."""
        near, far = camera.depth_range
        x, y, depth, w = np.eye(5)[:4]
        self.frustum_planes = np.array([depth, -depth, x, self.size[0] * w - x, y, self.size[1] * w - y])
        """(6, 5) affine functions of those four, which are positive inside the frustum."""
        self.frustum_planes[:2, 4] = -near, min(far, 1e30)

    def to_clip(self, points: Floats) -> Floats:
        """(n, 4) homogeneous."""
        return (self.matrix[:, :3] @ points.T + self.matrix[:, 3:]).T

    def to_screen(self, clip: Floats) -> Floats:
        """(n, 3) screen points."""
        x, y, depth, w = clip.T
        if self.camera.is_orthographic:
            return np.stack([x, y, -depth]).T
        inverse_depth = 1 / np.maximum(w, 1e-30)
        return np.stack([x * inverse_depth, y * inverse_depth, inverse_depth]).T

    def in_scene(self, screen: Floats) -> Floats:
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
        """(4,) homogeneous, so that it can be infinitely far away."""
        return np.linalg.inv(self.camera.view)[:, 2 if self.camera.is_orthographic else 3]

    @cached_property
    def facing(self) -> Ints:
        """(triangles,) 1 if its front is seen, -1 if its back, and 0 if it is edge on."""
        heights = self.scenery.planes @ self.eye
        epsilon = 1e-6 if self.camera.is_orthographic else self.scenery.epsilons
        return (heights > epsilon).view(np.int8) - (heights < -epsilon).view(np.int8)

    @cached_property
    def is_silhouette(self) -> Flags:
        """(wings,) whether the surface turns away there."""
        ours, theirs = rows(self.facing, self.scenery.neighbours)
        return ours != theirs * (2 * self.scenery.same_winding.view(np.int8) - 1)

    @cached_property
    def triangles(self) -> ScreenTriangles:
        """Those that may be in the frame."""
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
        """Which segments reach into the frustum, and the shares along those at which they enter and leave."""
        first, last = (
            self.frustum_planes[:, :4] @ self.to_clip(ends).T + self.frustum_planes[:, 4:]
            for ends in (starts, stops)
        )
        enter, leave = positive_interval(first, last)
        inside = enter < leave
        return inside, enter[inside], leave[inside]


def positive_interval(first: Floats, last: Floats) -> tuple[Floats, Floats]:
    """The shares of each segment between which linear functions with these end values are all positive."""
    with np.errstate(divide="ignore", invalid="ignore"):
        below, sinks = np.minimum(first, 0), np.minimum(last, 0)
        enter = np.fmax.reduce(below / (below - np.maximum(last, 0)), axis=0, initial=0)
        return enter, 1 - np.fmax.reduce(sinks / (sinks - np.maximum(first, 0)), axis=0, initial=0)


def lerp(starts: Floats, stops: Floats, fractions: Floats) -> Floats:
    return starts + scaled(stops - starts, fractions)


def edge_equations(corners: list[Floats]) -> list[Floats]:
    """Three (n, 3) functions of x, y and 1: the distance inside each side of each screen triangle."""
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
    """The values of (n, 3) functions of x, y and 1."""
    return dot(points[:, :2], functions) + functions[:, 2]
