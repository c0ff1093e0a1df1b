"""A texture, and how to sample it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, blocks, rows
from ..colours import to_linear


@dataclass(frozen=True, eq=False)
class Picture:
    """An image, with the sampler settings of Blender's Image Texture node."""

    pixels: Floats
    """(rows, columns, channels), with the bottom row first."""
    is_srgb: bool = False
    extension: str = "REPEAT"
    """What lies beyond its edges: REPEAT, MIRROR, EXTEND, or CLIP for transparent black."""
    is_blocky: bool = False
    premultiplies: bool = False
    """Whether colours are multiplied by alpha, before they are decoded."""

    def at(self, uvs: Floats, nearest: bool = False) -> Floats:
        """(n, channels) linear values at (n, 2) UVs.

        Filtering is bilinear, unless it is blocky or `nearest` is set.
        """
        height, width, channels = self.pixels.shape
        table = self.pixels.reshape(-1, channels)
        coordinates = np.nan_to_num(uvs) * np.array([width, height], np.float32)

        def texels(x: Ints, y: Ints) -> Floats:
            column, row = self._wrapped(x, width), self._wrapped(y, height)
            found = table.take(row * width + column, axis=0)
            return found * ((column == x) & (row == y))[:, None] if self.extension == "CLIP" else found

        if nearest or self.is_blocky:
            values = texels(*np.floor(coordinates).astype(np.intp).T)
        else:
            corners = np.floor(coordinates - 0.5)
            x, y = corners.astype(np.intp).T
            s, t = (coordinates - 0.5 - corners).T[..., None].astype(np.float32)
            low, high = (texels(x, row) * (1 - s) + texels(x + 1, row) * s for row in (y, y + 1))
            values = low + (high - low) * t
        return self._decoded(values)

    def filtered(self, uvs: Floats, areas: Floats) -> Floats:
        """As `at`, but averaged over about these (n,) areas of the UV square, by mipmaps (Williams 1983)."""
        texels = np.nan_to_num(areas) * (self.pixels.shape[0] * self.pixels.shape[1])
        if not len(wide := np.flatnonzero(texels > 2)) or self.pixels.shape[:2] == (1, 1):
            return self.at(uvs)
        values, narrow = np.empty((len(uvs), self.pixels.shape[2]), np.float32), np.flatnonzero(texels <= 2)
        values[narrow] = self.at(rows(uvs, narrow))
        values[wide] = self._halved.filtered(rows(uvs, wide), areas.take(wide))
        return values

    @cached_property
    def _halved(self) -> "Picture":
        """The next mipmap, in linear values. An odd last row or column is counted twice."""
        height, width, channels = self.pixels.shape
        halved = np.empty(((height + 1) // 2, (width + 1) // 2, channels), np.float32)
        for block in blocks(len(halved), 2 * width):
            part = self._decoded(self.pixels[2 * block.start : 2 * block.stop].astype(np.float32))
            if len(part) % 2 or width % 2:
                part = np.pad(part, ((0, len(part) % 2), (0, width % 2), (0, 0)), "edge")
            part = part[::2] + part[1::2]
            halved[block] = (part[:, ::2] + part[:, 1::2]) / 4
        return Picture(halved, extension=self.extension)

    def _decoded(self, values: Floats) -> Floats:
        """(..., channels) stored values made linear, in place."""
        if self.premultiplies:
            values[..., :3] *= values[..., 3:]
        if self.is_srgb:
            values[..., :3] = to_linear(np.ascontiguousarray(values[..., :3]))
        return values

    def _wrapped(self, places: Ints, size: int) -> Ints:
        if self.extension == "REPEAT":
            return places % size
        if self.extension == "MIRROR":
            return np.minimum(places % (2 * size), (-1 - places) % (2 * size))
        return places.clip(0, size - 1)
