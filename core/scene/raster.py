"""A scan-line rasteriser, and a Z-buffer over it (Catmull 1974). Rows start at the bottom.

A pixel belongs to a triangle if its centre is inside, or on a left or bottom side. Both triangles at an edge
work out its crossing of a row in the same way, so there are no gaps and no double hits.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, ragged, ragged_blocks, ragged_ranges, rows
from ..jobs import Job, finish
from ..space.barycentric import edge_functions
from ..vectors import cross, dot, scaled
from .view import ScreenTriangles, View


def spans(points: Floats, verts: Ints, width: int, height: int) -> Iterator[tuple[Ints, Ints, Ints, Ints]]:
    """Blocks of the scan lines across (n, 3) triangles, whose (points, 2 or 3) vertices are in pixels.

    A block is four (spans,) arrays: each span's triangle, row, first column and length.
    """
    xs, ys = np.ascontiguousarray(points[:, :2].T) - 0.5
    lines = np.ceil(np.clip(ys, 0, height)).astype(np.int32)
    for block in blocks(len(verts)):
        a, b, c = (rows(lines, column) for column in verts[block].T)
        bottom = np.minimum(np.minimum(a, b), c)
        counts = np.maximum(np.maximum(a, b), c) - bottom
        tall = np.flatnonzero(counts)
        low, middle, high = rows(verts[block], tall).T
        low, middle = _ordered(ys, low, middle)
        middle, high = _ordered(ys, middle, high)
        low, middle = _ordered(ys, low, middle)
        starts, stops = np.concatenate([low, low, middle]), np.concatenate([high, middle, high])
        x0, y0, turning = rows(xs, starts), rows(ys, starts), rows(lines, middle)
        slopes = (rows(xs, stops) - x0) / np.maximum(rows(ys, stops) - y0, 1e-200)
        counts, bottom = rows(counts, tall), rows(bottom, tall)
        for part in ragged_blocks(4 * counts):
            long, row = ragged(bottom[part], counts[part])
            long += part.start
            short = long + len(tall) * (1 + (row >= rows(turning, long)))
            intercepts = (
                rows(x0, side) + (row - rows(y0, side)) * rows(slopes, side) for side in (long, short)
            )
            one, other = (np.ceil(x.clip(0, width)).astype(np.int32) for x in intercepts)
            wide = np.flatnonzero(one != other)
            one, other = rows(one, wide), rows(other, wide)
            yield (
                block.start + rows(tall, rows(long, wide)),
                rows(row, wide),
                np.minimum(one, other),
                np.abs(one - other),
            )


def _ordered(heights: Floats, a: Ints, b: Ints) -> tuple[Ints, Ints]:
    swap = (b - a) * (rows(heights, a) > rows(heights, b))
    return a + swap, b - swap


def depth_planes(corners: list[Floats]) -> Floats:
    """(n, 3) the coefficients of x, y and 1 that give z on screen triangles, from three (n, 3) corners."""
    a, b, c = corners
    normal = cross(b - a, c - a)
    gradient = scaled(
        normal[:, :2], np.divide(-1, normal[:, 2], out=np.zeros(len(a)), where=normal[:, 2] != 0)
    )
    return np.stack([*gradient.T, a[:, 2] - dot(gradient, a)]).T


def depth_test_job(
    triangles: ScreenTriangles, width: int, height: int, is_there: Callable[[Ints, Ints], Flags] | None = None
) -> Job[Ints]:
    """(rows, columns) the index among these triangles of the nearest at each pixel, or -1.

    Inverse depth and index are packed in one integer, so that a maximum is the whole depth test. `is_there`
    is given the (n,) triangles and flat pixels of fragments that pass it, and says which of them to keep.
    """
    count = len(triangles.verts)
    buffer = np.zeros(width * height, np.int64)
    bits, inverse_depth = count.bit_length(), triangles.points[:, 2].take(triangles.verts)
    lowest, steps = inverse_depth.min(initial=np.inf), 2.0 ** min(62 - bits, 46)
    scale = steps / max(inverse_depth.max(initial=-np.inf) - lowest, 1e-30)
    for chosen, row, first, counts in spans(triangles.points, triangles.verts, width, height):
        x, y, constant = depth_planes(triangles.corners(chosen)).T
        start = (x * (first + 0.5) + y * (row + 0.5) + constant - lowest) * scale
        start, stop = (np.clip(end, 0, steps) for end in (start, start + x * scale * (counts - 1)))
        step = ((stop - start) / np.maximum(counts - 1, 1)).astype(np.int64) << bits
        place = row * width + first
        origin = (start.astype(np.int64) << bits | chosen + 1) - step * place  # It may wrap, and wraps back.
        for part in ragged_blocks(counts):
            pixels = ragged_ranges(place[part], counts[part]).astype(np.intp)
            packed = np.repeat(origin[part], counts[part]) + np.repeat(step[part], counts[part]) * pixels
            if is_there:
                kept = np.flatnonzero(packed > buffer.take(pixels))
                kept = kept[is_there((packed.take(kept) & (1 << bits) - 1) - 1, pixels.take(kept))]
                pixels, packed = pixels.take(kept), packed.take(kept)
            np.maximum.at(buffer, pixels, packed)
            yield float(chosen[part.start] / count)
    return ((buffer & (1 << bits) - 1) - 1).astype(np.int32).reshape(height, width)


def barycentric_weights(view: View, clip: Floats, pixels: Ints, triangles: Ints) -> Floats:
    """(n, 3) perspective-correct, at (n,) flat pixels on (n,) triangles. `clip` is the scenery's points."""
    row, column = np.divmod(pixels, int(view.size[0]))
    verts = rows(view.scenery.triangles.verts, triangles).T
    x, y, w = (rows(clip[:, axis], verts) for axis in (0, 1, 3))
    areas = edge_functions(x - (column + 0.5) * w, y - (row + 0.5) * w)
    total = areas.sum(axis=0)
    return (areas / np.where(total == 0, 1, total)).astype(np.float32).T


@dataclass(frozen=True, eq=False)
class ZBuffer:
    """What a view shows at each pixel."""

    view: View
    triangles: Ints
    """(rows, columns) the scenery's triangle at each pixel, or -1."""

    def covered(self) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Blocks of (n,) flat pixel indices, their (n,) triangles and their (n, 3) barycentric weights.

        The weights are perspective-correct.
        """
        view, flat = self.view, self.triangles.ravel()
        pixels, clip = np.flatnonzero(flat >= 0), view.to_clip(view.scenery.points)
        for block in blocks(len(pixels), 2):
            chosen = rows(flat, pixels[block])
            yield pixels[block], chosen, barycentric_weights(view, clip, pixels[block], chosen)

    def depths(self) -> Floats:
        """(rows, columns) distances along the camera's axis in scene units, and 0 where there is nothing."""
        image, scenery = np.zeros(self.triangles.size, np.float32), self.view.scenery
        depths = self.view.to_clip(scenery.points)[:, 2]
        for pixels, chosen, weights in self.covered():
            image[pixels] = dot(depths.take(rows(scenery.triangles.verts, chosen)), weights)
        return image.reshape(self.triangles.shape)


def rasterise(view: View) -> ZBuffer:
    """Find the nearest triangle at the centre of each pixel."""
    return finish(rasterise_job(view))


def rasterise_job(view: View) -> Job[ZBuffer]:
    """`rasterise`, as a job."""
    width, height = view.size.astype(int).tolist()
    nearest = yield from depth_test_job(view.triangles, width, height)
    return ZBuffer(view, np.append(view.triangles.sources, [-1]).astype(np.int32).take(nearest))
