"""Filling a picture through a mesh's UVs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Flags, Floats, Ints, flags, indices, ragged_blocks, ragged_ranges, rows
from ..errors import InputError
from ..jobs import Job, finish
from ..mesh import Mesh
from ..mesh.triangulation import loop_triangles
from ..scene.raster import spans
from ..settings.textures import SolidSettings
from ..shading.expressions import ShadingPoints
from ..vectors import cross, length, scaled, width
from .solids import Solid

_LAYERS = 1.2
"""Faces to a texel, besides their mirror images."""
_COARSEST = 3, 5
"""How many times wider than on a perfect unwrap texels may be: on half the surface, and on nearly all."""
_PADDING = 1 / 128
"""How far islands are dilated, as a fraction of the picture's width."""


@dataclass(frozen=True, eq=False)
class Interpolator:
    """A block of texels, in scan lines. Along one, each value is its first plus so many steps."""

    corners: Ints
    """(lines, 3) the mesh's corners that make each line's triangle."""
    starts: Floats
    """(2, lines) the weights of the second and third corners at the first texel."""
    slopes: Floats
    """(2, lines) their change from one texel to the next."""
    counts: Ints
    """(lines,) of texels."""
    steps: Floats
    """(texels,) how far along its line each is."""

    def __call__(self, values: Floats) -> Floats:
        """(texels, d) from (corners, d) values on the mesh."""
        a, b, c = (rows(values, column).T for column in self.corners.T)
        blended = np.repeat(self.slopes[0] * (b - a) + self.slopes[1] * (c - a), self.counts, axis=1)
        blended *= self.steps
        blended += np.repeat(a + self.starts[0] * (b - a) + self.starts[1] * (c - a), self.counts, axis=1)
        return blended.T

    def weights(self) -> Floats:
        """(2, texels) those of the second and third corners."""
        starts, slopes = (np.repeat(values, self.counts, axis=1) for values in (self.starts, self.slopes))
        return starts + slopes * self.steps

    def points_on(self, mesh: Mesh) -> ShadingPoints:
        """The texels, as points at which to evaluate a material."""
        u, v = self.weights()
        return ShadingPoints(
            mesh, np.repeat(self.corners, self.counts, axis=0), np.stack([1 - u - v, u, v]).T
        )


def check_uvs(uvs: Floats) -> None:
    """Raise `InputError` unless (corners, 2) UVs are all finite."""
    if not np.isfinite(uvs).all():
        raise InputError("Its UV map has NaN or infinite values: unwrap it again")


class Atlas:
    """A mesh rasterised through its (corners, 2) UVs, onto a square `size` texels wide.

    Where UVs overlap one face wins, and it is not a mirrored one if there is a choice.
    """

    def __init__(self, mesh: Mesh, uvs: Floats, size: int) -> None:
        check_uvs(uvs)
        self.size, triangles = size, loop_triangles(mesh)
        places = rows(uvs, triangles).astype(float)
        # In the middle of nine tiles.
        places = (places - np.floor(places.mean(axis=1, keepdims=True)) + 1) * size
        first, second = (places[:, 1:] - places[:, :1]).transpose(1, 2, 0)
        areas = first[0] * second[1] - first[1] * second[0]
        order = np.argsort(areas > 0, kind="stable")
        order = order[areas[order] != 0]
        if not len(order):
            raise InputError("Its UV map has no area: unwrap it, or remove that map")
        self.triangles, self.places = triangles[order], places[order]
        adjugates = np.array([[second[1], -second[0]], [-first[1], first[0]]])
        self.inverses = (adjugates[..., order] / areas[order]).astype(np.float32)
        """(2, 2, triangles) from a step on the picture to steps along two sides."""
        a, b, c = (
            rows(mesh.positions, mesh.corner_verts.take(column)).astype(float) for column in self.triangles.T
        )
        self.footprint = float(np.sqrt(length(cross(b - a, c - a)).sum() / np.abs(areas).sum()))
        """A texel's usual width on the mesh."""

    def paint(self, shade: Callable[[Interpolator], Floats], blank: Any = None) -> Job[Floats]:
        """(size, size, 3) a picture of the (texels, 3) colours that `shade` gives for each block.

        Each island is dilated, so that no filter reaches the `blank` colour. That is by default the mean.
        """
        picture, is_filled = np.zeros((3, self.size**2), np.float32), np.zeros(self.size**2, bool)
        for progress, texels, interpolate in self.blocks():
            for channel, values in zip(picture, shade(interpolate).T, strict=True):
                channel[texels] = values
            is_filled[texels] = True
            yield progress
        if not is_filled.any():
            raise InputError("Its UVs cover no pixel: raise Size, or unwrap it again")
        blank = picture[:, np.flatnonzero(is_filled)[::97]].mean(axis=1) if blank is None else blank
        is_filled = dilate(picture, is_filled, self.size, max(2, int(_PADDING * self.size)))
        np.copyto(picture, np.array(blank, np.float32)[:, None], where=~is_filled)
        return picture.reshape(3, self.size, self.size).transpose(1, 2, 0)

    def blocks(self) -> Iterator[tuple[float, Ints, Interpolator]]:
        """Blocks of covered texels: the progress, their (texels,) flat indices, and their interpolator."""
        size, verts = self.size, indices(3 * len(self.triangles)).reshape(-1, 3)
        for triangles, lines, firsts, counts in spans(self.places.reshape(-1, 2), verts, 3 * size, 3 * size):
            for part in ragged_blocks(8 * counts):
                chosen, line, first, count = triangles[part], lines[part], firsts[part], counts[part]
                steps = ragged_ranges(0 * count, count)
                start = (np.stack([first, line]) + 0.5 - self.places[chosen, 0].T).astype(np.float32)
                inverses = self.inverses.take(chosen, axis=2)
                interpolate = Interpolator(
                    rows(self.triangles, chosen),
                    (inverses * start).sum(axis=1),
                    inverses[:, 0],
                    count,
                    steps.astype(np.float32),
                )
                yield (
                    float(chosen[0] / len(verts)),
                    np.repeat(line % size * size, count) + (np.repeat(first, count) + steps) % size,
                    interpolate,
                )


def can_hold_a_bake(mesh: Mesh, uvs: Floats, may_mirror: bool = True) -> bool:
    """Whether (corners, 2) UVs give the faces room of their own, which at most a mirror image may share.

    Games often point whole faces at one swatch of a palette, or lay many on each other.
    """
    corners, size = loop_triangles(mesh), 128
    places = rows(np.nan_to_num(uvs), corners).astype(float)
    points = rows(mesh.positions, mesh.corner_verts.take(corners)).astype(float)
    (first, second), sides = (places[:, 1:] - places[:, :1]).transpose(1, 2, 0), points[:, 1:] - points[:, :1]
    on_map, in_space = first[0] * second[1] - first[1] * second[0], length(cross(sides[:, 0], sides[:, 1]))
    # The mean stretch of Sander, Snyder, Gortler and Hoppe (2001), times the area on the map.
    along_u, along_v = (
        length(scaled(sides[:, 0], second[axis]) - scaled(sides[:, 1], first[axis])) for axis in (1, 0)
    )
    stretch = np.hypot(along_u, along_v) / np.sqrt(2 * in_space.sum() or 1)
    usual, worst = (in_space[stretch >= most * np.abs(on_map)].sum() for most in _COARSEST)
    if usual >= in_space.sum() / 2 or worst > in_space.sum() / 20 or np.abs(on_map).sum() / 2 > 2 * _LAYERS:
        return False
    is_mirrored = flags(corners[(on_map < 0) & may_mirror, 1], len(uvs))
    hits = np.concatenate(
        [
            2 * texels + np.repeat(is_mirrored.take(lines.corners[:, 1]), lines.counts)
            for _, texels, lines in Atlas(mesh, uvs, size).blocks()
        ]
    )
    return len(hits) < (_LAYERS if may_mirror else 1.005) * len(np.unique(hits))


def dilate(channels: Floats, is_filled: Flags, row: int, distance: int) -> Flags:
    """Grow the filled pixels of (channels, pixels) values outwards by `distance` pixels, in place.

    `row` is the picture's width. Returns the (pixels,) flags of what is then filled.
    """
    is_filled, steps = is_filled.copy(), (1, -1, row, -row)
    front = np.flatnonzero(is_filled & ~np.all([np.roll(is_filled, step) for step in steps], axis=0))
    for _ in range(distance):
        reached = []
        for step in steps:
            sources = front[~is_filled.take(front + step, mode="wrap")]
            reached.append(targets := (sources + step) % len(is_filled))
            channels[:, targets], is_filled[targets] = channels.take(sources, axis=1), True
        front = np.concatenate(reached)
    return is_filled


def nearest_filled(pixels: Ints, size: int) -> Ints:
    """(size, size) for each pixel, the place among (n,) flat pixels of one near it, or -1 if all are far."""
    sources = np.full((1, size * size), -1, np.int32)
    sources[0, pixels] = indices(len(pixels))
    dilate(sources, sources[0] >= 0, size, max(2, int(2 * _PADDING * size)))
    return sources.reshape(size, size)


def bake_solid(mesh: Mesh, uvs: Floats, settings: SolidSettings | None = None, size: int = 1024) -> Floats:
    """(size, size, 3) a solid texture's linear colours through (corners, 2) UVs, bottom row first."""
    return finish(solid_job(mesh, uvs, settings or SolidSettings(), size))


def solid_job(mesh: Mesh, uvs: Floats, settings: SolidSettings, size: int, stops: Any = None) -> Job[Floats]:
    """`bake_solid`, as a job that gives (size, size, 3).

    `stops` are colours in place of the pattern's own.
    """
    atlas, points = Atlas(mesh, uvs, size), rows(mesh.positions, mesh.corner_verts)
    solid = Solid(settings, width(mesh.positions), atlas.footprint)
    return atlas.paint(lambda interpolate: solid.colours(interpolate(points), stops))
