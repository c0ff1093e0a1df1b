"""The texels that a surface covers, and a lattice of a few that can speak for the rest."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, concatenate_columns, flags, indices, planar, rows
from ..scene import Scenery
from ..shading.expressions import interpolate_corners
from ..vectors import dot
from .baking import Atlas, check_uvs

_SLIVER_SAMPLES = 0.02 + 0.94 / 4 * np.array(
    [(i, j, 4 - i - j) for i in range(5) for j in range(5 - i)], np.float32
)
"""Barycentric weights, along a triangle's sides and inside it."""
_MOST_SLIVERS = 200_000
"""With more triangles than this, only one point of each is looked at."""


class Texels:
    """Those of a square picture under a scenery's (3 * triangles, 2) UVs.

    A sliver that passes between the texels' centres gets some all the same, where they are free. UVs with no
    area at all are refused, unless it `may_be_tiny`.
    """

    def __init__(self, scenery: Scenery, uvs: Floats, size: int, may_be_tiny: bool = False) -> None:
        check_uvs(uvs)
        self.scenery, self.size = scenery, size
        self.corner_points = planar(rows(scenery.points, scenery.triangles.verts.ravel()).astype(np.float32))
        sides = (uvs.reshape(-1, 3, 2)[:, 1:] - uvs[::3, None]).astype(float) * size
        covered = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]) / 2
        self.footprint = float(np.sqrt(scenery.areas.sum() / max(covered.sum(), 1)))
        """A texel's usual width in the scene."""
        self.footprints = np.sqrt(scenery.areas / np.maximum(covered, 1e-9)).astype(np.float32)
        """(triangles,) the same on each."""
        self.footprints = self.footprints.clip(self.footprint / 4, self.footprint * 4)

        found = [(indices(0), indices(0), np.zeros((0, 2), np.float32))]
        for _, pixels, lines in (
            Atlas(scenery.mesh, uvs, size).blocks() if covered.any() or not may_be_tiny else ()
        ):
            found.append((pixels, np.repeat(lines.corners[:, 0] // 3, lines.counts), lines.weights().T))
        is_covered = flags(np.concatenate([pixels for pixels, _, _ in found]), size * size)
        for weights in (
            _SLIVER_SAMPLES if len(covered) < _MOST_SLIVERS else np.full((1, 3), np.float32(1 / 3))
        ):
            pixels = (np.floor(weights @ uvs.reshape(-1, 3, 2) * size).astype(np.int32) % size) @ np.array(
                [1, size], np.int32
            )
            free = np.flatnonzero(~is_covered.take(pixels)).astype(np.int32)
            is_covered[pixels.take(free)] = True
            found.append((pixels.take(free), free, np.tile(weights[1:], (len(free), 1))))
        self.pixels, self.triangles, weights = concatenate_columns(found)
        """(n,) each one's flat index in the picture, and the triangle that it shows."""
        self.weights = np.stack([1 - weights[:, 0] - weights[:, 1], *weights.T]).T
        """(n, 3) barycentric."""

    def __len__(self) -> int:
        return len(self.pixels)

    def at(self, values: Floats, chosen: Ints | slice) -> Floats:
        """(chosen, d) from (3 * triangles, d) values at the corners."""
        weights = self.weights[chosen] if isinstance(chosen, slice) else rows(self.weights, chosen)
        return interpolate_corners(values, corners_of(self.triangles[chosen]), weights)

    @cached_property
    def points(self) -> Floats:
        """(n, 3) in the scene's space."""
        points = np.empty_like(self.weights)
        for block in blocks(len(self), 2):
            points[block] = self.at(self.corner_points, block)
        return points

    def steps_between(self, first: Ints | slice, second: Ints) -> Floats:
        """(pairs,) the squared distance in the scene between texels, in the first one's widths."""
        apart = (self.points[first] if isinstance(first, slice) else rows(self.points, first)) - rows(
            self.points, second
        )
        return dot(apart, apart) / np.maximum(
            self.footprints.take(self.triangles[first]) ** 2, np.float32(1e-30)
        )


def corners_of(triangles: Ints) -> Ints:
    """(n, 3) the corners of (n,) triangles of a scenery."""
    return (3 * triangles + indices(3)[:, None]).T


class Lattice:
    """The texel nearest the middle of each square cell is its anchor. Each chart in a cell has its own."""

    def __init__(self, texels: Texels, spacing: int) -> None:
        self.texels, self.spacing, self.row = texels, spacing, -(-texels.size // spacing) + 2
        lines, steps = np.divmod(indices(texels.size), spacing)
        self.cells = ((lines[:, None] + 1) * self.row + lines + 1).take(texels.pixels)
        """(texels,) with a border of empty cells all round."""
        self.offsets = (steps.astype(np.float32) + 0.5) / spacing - 0.5
        """(size,) how far each row or column is from the middle of its cells, as a fraction of one."""
        self.anchors, self.table = indices(0), self._central_texels()
        """(anchors,) texels, and (cells,) the first anchor of each, or -1."""
        self.owners = self._add_anchors(self.table).take(self.cells)
        """(texels,) each one's anchor, by its place in `anchors`."""
        near = [
            self._are_near(block, self.anchors.take(self.owners[block])) for block in blocks(len(texels), 2)
        ]
        waiting = np.flatnonzero(~np.concatenate(near))
        while len(waiting):
            cells, table = self.cells.take(waiting), np.full(self.row**2, -1, np.int32)
            table[cells] = waiting
            self.owners[waiting] = owners = self._add_anchors(table).take(cells)
            waiting = waiting[~self._are_near(waiting, self.anchors.take(owners))]

    def _central_texels(self) -> Ints:
        """(cells,) the texel that is nearest the middle of each, or -1."""
        size, spacing = self.texels.size, self.spacing
        numbers, table = np.full(size**2, -1, np.int32), np.full((self.row, self.row), -1, np.int32)
        numbers[self.texels.pixels] = indices(len(self.texels))
        for y, x in sorted(
            np.ndindex(spacing, spacing), key=lambda at: -np.abs(np.subtract(at, (spacing - 1) / 2)).sum()
        ):
            found = numbers.reshape(size, size)[y::spacing, x::spacing]
            np.copyto(table[1 : 1 + found.shape[0], 1 : 1 + found.shape[1]], found, where=found >= 0)
        return table.ravel()

    def _add_anchors(self, table: Ints) -> Ints:
        """Make anchors of the texels in a (cells,) table, which is changed to hold their places."""
        used, count = np.flatnonzero(table >= 0), len(self.anchors)
        self.anchors = np.concatenate([self.anchors, table.take(used)])
        table[used] = count + indices(len(used))
        return table

    def _are_near(self, first: Ints | slice, second: Ints) -> Flags:
        return self.texels.steps_between(first, second) <= (2.5 * self.spacing) ** 2

    def links(self) -> Iterator[tuple[Ints, Ints]]:
        """The pairs of anchors that are neighbours on the surface: along rows, and then along columns."""
        for step in 1, self.row:
            others = self.table.take(self.cells.take(self.anchors) + step)
            ours = np.flatnonzero(others >= 0)
            ours = ours[self._are_near(self.anchors.take(ours), self.anchors.take(others.take(ours)))]
            yield ours, others.take(ours)

    def spread(self, values: Floats, points: Floats) -> Floats:
        """(texels,) from (anchors,) values: bilinear, among those that are near by (texels, 3) points."""
        found, places = np.empty(len(self.owners), np.float32), rows(points, self.anchors)
        for block in blocks(len(found), 2):
            y, x = (
                self.offsets.take(each) for each in np.divmod(self.texels.pixels[block], self.texels.size)
            )
            across, up = 2 * (x > 0) - 1, self.row * (2 * (y > 0) - 1)
            x, y = np.abs(x), np.abs(y)
            reach = (
                1.5 * self.spacing * self.texels.footprints.take(self.texels.triangles[block])
            ) ** 2 + np.float32(1e-30)
            total, shares = np.zeros((2, len(x)), np.float32)
            for step, share in (
                (None, (1 - x) * (1 - y)),
                (across, x * (1 - y)),
                (up, (1 - x) * y),
                (across + up, x * y),
            ):
                anchors = self.owners[block] if step is None else self.table.take(self.cells[block] + step)
                apart = points[block] - rows(places, anchors)
                share *= (anchors >= 0) / (1 + np.minimum(dot(apart, apart) / reach, 100) ** 3)
                total += share * values.take(anchors)
                shares += share
            found[block] = total / shares
        return found
