"""The point of a surface that each texel of a lightmap stands for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import (
    Floats,
    Ints,
    concatenate_columns,
    first_equal,
    flags,
    indices,
    ragged,
    rows,
    stable_argsort,
)
from ..textures.baking import Atlas
from ..vectors import length, reciprocal, scaled
from .layout import Layout

_STEPS = 2
"""Points on each texel's width of a chart's outline."""
_INSET = 0.15
"""In texels. A sample on the very outline would be inside the wall that rises from it."""


def along_sides(lengths: Floats) -> tuple[Ints, Floats]:
    """Even points on sides with (sides,) lengths in texels: each one's (n,) side and share of the way."""
    counts = (_STEPS * lengths).astype(np.int32) + 1
    sides, steps = ragged(0 * counts, counts)
    return sides, ((steps + 0.5) / counts.take(sides)).astype(np.float32)


def bilinear_taps(places: Floats, size: int) -> tuple[Ints, Floats]:
    """The (4, n) flat texels that a filter reads at (n, 2) places in texels, and their (4, n) weights."""
    cells, (x, y) = (part.T for part in np.divmod(places - np.float32(0.5), 1))
    columns, lines = ((cell.astype(np.int32) + indices(2)[:, None]).clip(0, size - 1) for cell in cells)
    weights = np.stack([1 - y, y])[:, None] * np.stack([1 - x, x])
    return (lines[:, None] * size + columns).reshape(4, -1), weights.reshape(4, -1)


@dataclass(frozen=True, eq=False)
class Texels:
    """All that a bilinear filter can read, in the order of their surfaces.

    One whose centre is outside its chart stands for the nearest point inside, so the smallest chart has some.
    """

    layout: Layout
    pixels: Ints
    """(n,) flat indices in the picture."""
    corners: Ints
    """(n, 3) those of each one's triangle."""
    weights: Floats
    """(n, 3) barycentric."""

    @classmethod
    def of(cls, layout: Layout) -> "Texels":
        found = []
        for _, pixels, lines in Atlas(layout.mesh, layout.uvs, layout.size).blocks():
            u, v = lines.weights()
            found.append(
                (pixels, np.repeat(lines.corners, lines.counts, axis=0), np.stack([1 - u - v, u, v], 1))
            )
        pixels, corners, weights = concatenate_columns([*found, _beside_outlines(layout)])
        firsts = np.full(layout.size**2, -1, np.int32)
        firsts[pixels[::-1]] = indices(len(pixels))[::-1]
        chosen = firsts[firsts >= 0]
        chosen = chosen.take(stable_argsort(layout.starts.searchsorted(corners[chosen, 0], "right")))
        return cls(layout, pixels.take(chosen), rows(corners, chosen), rows(weights, chosen))

    def __len__(self) -> int:
        return len(self.pixels)

    @cached_property
    def charts(self) -> Ints:
        """(n,)"""
        return self.layout.charts.labels.take(self.corners[:, 0])

    @cached_property
    def places(self) -> Floats:
        """(n, 2) each one's column and row."""
        return np.stack(np.divmod(self.pixels, self.layout.size)[::-1]).astype(np.float32).T

    @cached_property
    def numbers(self) -> Ints:
        """(size * size,) the texel at each pixel, or -1."""
        numbers = np.full(self.layout.size**2, -1, np.int32)
        numbers[self.pixels] = indices(len(self))
        return numbers

    def neighbours(self, chosen: Ints, across: int, up: int) -> Ints:
        """(chosen,) the texel so far from each, or itself if its chart has none there."""
        found = self.numbers.take(self.pixels.take(chosen) + up * self.layout.size + across, mode="clip")
        return np.where((found >= 0) & (self.charts.take(found) == self.charts.take(chosen)), found, chosen)

    def shifted(self, chosen: Ints, shifts: Floats) -> Floats:
        """(chosen, 3) the weights of points at (chosen, 2) shifts in texels, kept within their triangles."""
        triangles = rows(self.layout.uvs, rows(self.corners, chosen)) * np.float32(self.layout.size)
        return _moved(triangles, rows(self.weights, chosen), shifts)


def _moved(triangles: Floats, weights: Floats, shifts: Floats) -> Floats:
    """(n, 3) weights in (n, 3, 2) triangles, after (n, 2) shifts. They stop just short of the sides."""
    sides = np.roll(triangles, 1, axis=1) - np.roll(triangles, -1, axis=1)
    areas = sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]
    inverse = (np.sign(areas) * reciprocal(np.abs(areas)))[:, None]
    moved = weights + (sides[..., 0] * shifts[:, 1:] - sides[..., 1] * shifts[:, :1]) * inverse
    moved = np.maximum(moved, np.minimum(_INSET * length(sides) * np.abs(inverse), np.float32(0.02)))
    return scaled(moved, reciprocal(moved.sum(axis=1)))


def _beside_outlines(layout: Layout) -> tuple[Ints, Ints, Floats]:
    """The (n,) texels that are read from a chart's outline, nearest first, and the points that read them."""
    triangles, places = layout.charts.triangles, layout.uvs * np.float32(layout.size)
    starts, stops = triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()
    is_outline = flags(layout.charts.outline[0], len(places)).take(starts)
    rim = np.flatnonzero(is_outline & (layout.mesh.next_corners.take(starts) == stops))
    first, ways = rows(places, starts[rim]), rows(places, stops[rim]) - rows(places, starts[rim])
    sides, shares = along_sides(length(ways))
    points = rows(first, sides) + scaled(rows(ways, sides), shares)
    pixels, nearness = bilinear_taps(points, layout.size)
    order = stable_argsort((255 * (1 - nearness.ravel())).astype(np.uint8))
    pixels, chosen = pixels.ravel().take(order), order % len(sides)
    is_first = first_equal(pixels) == indices(len(pixels))
    pixels, chosen = pixels[is_first], chosen[is_first]
    sides, shares = rim.take(sides.take(chosen)), shares.take(chosen)
    corners = triangles[sides[:, None] // 3, (sides[:, None] + indices(3)) % 3]
    weights = np.stack([1 - shares, shares, 0 * shares], axis=1)
    return pixels, corners, _moved(rows(places, corners), weights, np.zeros((1, 2), np.float32))
