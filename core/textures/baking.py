"""Filling a picture through a mesh's UVs."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, ragged_blocks, ragged_ranges, rows
from ..errors import InputError
from ..jobs import Job, finish
from ..mesh import Mesh
from ..mesh.triangulation import loop_triangles
from ..scene.raster import spans
from ..settings.textures import SolidSettings
from ..vectors import cross, length, width
from .solids import Solid

_LAYERS = 2.5
"""Faces to a texel: a little more than a mirror gives."""
_PADDING = 1 / 128
"""How far islands are dilated, as a fraction of the picture's width."""

Interpolator = Callable[[Floats], Floats]
"""Takes (corners, d) values on the mesh, and gives them at a block of texels as (texels, d)."""


class Atlas:
    """A mesh rasterised through its (corners, 2) UVs, onto a square `size` texels wide.

    Where UVs overlap one face wins, and it is not a mirrored one if there is a choice.
    """

    def __init__(self, mesh: Mesh, uvs: Floats, size: int) -> None:
        if not np.isfinite(uvs).all():
            raise InputError("Its UV map has NaN or infinite values: unwrap it again")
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
                interpolate = _scanline_interpolator(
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


def can_hold_a_bake(mesh: Mesh, uvs: Floats) -> bool:
    """Whether (corners, 2) UVs give the faces room of their own.

    Games often point whole faces at one swatch, or lay many on each other.
    """
    corners, size = loop_triangles(mesh), 128
    places = rows(np.nan_to_num(uvs), corners).astype(float)
    points = rows(mesh.positions, mesh.corner_verts.take(corners)).astype(float)
    first, second = (places[:, 1:] - places[:, :1]).transpose(1, 2, 0)
    on_map = np.abs(first[0] * second[1] - first[1] * second[0])
    in_space = length(cross(*(points[:, 1:] - points[:, :1]).transpose(1, 0, 2)))
    is_collapsed = on_map * in_space.sum() <= 0.01 * in_space * on_map.sum()
    if in_space[is_collapsed].sum() > 0.02 * in_space.sum() or not 0.02 < on_map.sum() / 2 < _LAYERS:
        return False
    hits = np.concatenate([texels for _, texels, _ in Atlas(mesh, uvs, size).blocks()])
    return len(hits) < _LAYERS * len(np.unique(hits))


def _scanline_interpolator(
    corners: Ints, starts: Floats, slopes: Floats, counts: Ints, steps: Floats
) -> Interpolator:
    """Along a scan line, each value is its first plus so many steps."""

    def interpolate(values: Floats) -> Floats:
        a, b, c = (rows(values, column).T for column in corners.T)
        blended = np.repeat(slopes[0] * (b - a) + slopes[1] * (c - a), counts, axis=1)
        blended *= steps
        blended += np.repeat(a + starts[0] * (b - a) + starts[1] * (c - a), counts, axis=1)
        return blended.T

    return interpolate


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
