"""Triangles in chunks with bounding spheres, so that a bundle of rays can pick out those near it."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from ..arrays import Flags, Floats, Ints, blocks, indices, ragged_ranges, rows
from ..vectors import length
from .bvh import morton_order

SphereTest: TypeAlias = Callable[[Floats, Floats], Flags]
"""Given (3, n) centres and (n,) radii, the (n,) flags of the spheres that a ray might meet."""
Near: TypeAlias = Iterator[tuple[Floats, Ints]]
"""Blocks of (axes, corners, triangles) coordinates, with the (triangles,) numbers of those."""

_CHUNK = 16
"""Triangles that share a sphere."""
_GROUP = 32
"""Chunks that share a larger one."""
_FEW_CHUNKS = 128
"""It is quicker to try all of so few than to choose among them."""
_LARGE = 8
"""A triangle this many times the typical size is kept apart, or it would swell the sphere of small ones."""


class Chunks:
    """At least one triangle, with (3, triangles, 3) corners and (triangles,) numbers."""

    def __init__(self, corners: Floats, numbers: Ints) -> None:
        soup, count = corners.astype(np.float32).transpose(2, 0, 1), len(numbers)
        low, high = soup.min(axis=1), soup.max(axis=1)
        order, sizes = morton_order((low + high).T), (high - low).max(axis=0)
        order = order[np.argsort(sizes.take(order) > _LARGE * np.median(sizes), kind="stable")]
        order = order.take(indices(-(-count // _CHUNK) * _CHUNK), mode="clip")
        soup = soup.take(order, axis=2)
        soup[:, :, count:] = soup[:, :1, count:]
        self.soup = soup.reshape(3, 3, -1, _CHUNK)
        """(axes, corners, chunks, triangles)"""
        self.numbers = numbers.take(order).reshape(-1, _CHUNK)
        low, high = low.take(order, axis=1), high.take(order, axis=1)
        self.spheres, self._groups = (_spheres(low, high, size) for size in (_CHUNK, _CHUNK * _GROUP))

    def near(self, frame: Floats, is_near: SphereTest) -> Near:
        """Those in the spheres that pass a test. They and the spheres are rotated by a (3, 3) frame."""
        soup, numbers = self.soup, self.numbers
        if len(numbers) > _FEW_CHUNKS:
            starts = _GROUP * np.flatnonzero(is_near(frame @ self._groups[:3], self._groups[3]))
            chunks = ragged_ranges(starts, np.minimum(len(numbers) - starts, _GROUP))
            spheres = self.spheres.take(chunks, axis=1)
            chunks = chunks.compress(is_near(frame @ spheres[:3], spheres[3]))
            for block in blocks(len(chunks), _CHUNK):
                chosen = soup.take(chunks[block], axis=2).reshape(3, -1)
                yield (frame @ chosen).reshape(3, 3, -1), rows(numbers, chunks[block]).ravel()
        else:
            yield (frame @ soup.reshape(3, -1)).reshape(3, 3, -1), numbers.ravel()


class InstancedChunks:
    """Chunks under each of (instances, 4, 4) matrices. Only those that rays come near are ever placed.

    An instance adds its own of the (instances,) `shifts` to the triangles' numbers.
    """

    def __init__(self, chunks: Chunks, matrices: Floats, shifts: Ints) -> None:
        self._matrices, self._shifts = matrices[:, :3].astype(np.float32), shifts
        self._soup = np.ascontiguousarray(chunks.soup.transpose(2, 0, 1, 3)).reshape(-1, 3, 3 * _CHUNK)
        self._numbers, self._spheres = chunks.numbers, chunks.spheres
        self._scales = np.linalg.norm(self._matrices[..., :3], 2, axis=(1, 2))
        points = chunks.soup.reshape(3, -1)
        whole = _spheres(points, points, points.shape[1])[:, 0]
        self._centres = (self._matrices[..., :3] @ whole[:3] + self._matrices[..., 3]).T
        self._radii = self._scales * whole[3]

    def near(self, frame: Floats, is_near: SphereTest) -> Near:
        """As `Chunks.near`."""
        instances, count = np.flatnonzero(is_near(frame @ self._centres, self._radii)), len(self._numbers)
        for block in blocks(len(instances), count):
            chosen = instances[block]
            matrices = frame @ self._matrices[chosen]
            centres = (matrices[..., :3] @ self._spheres[:3] + matrices[..., 3:]).swapaxes(0, 1)
            radii = np.outer(self._scales[chosen], self._spheres[3])
            pairs = np.flatnonzero(is_near(centres.reshape(3, -1), radii.ravel()))
            for part in blocks(len(pairs), _CHUNK):
                owners, chunks = np.divmod(pairs[part], count)
                own = rows(matrices, owners)
                placed = (own[..., :3] @ rows(self._soup, chunks) + own[..., 3:]).reshape(-1, 3, 3, _CHUNK)
                numbers = rows(self._numbers, chunks) + self._shifts[chosen[owners], None]
                yield placed.transpose(1, 2, 0, 3).reshape(3, 3, -1), numbers.ravel()


def _spheres(lows: Floats, highs: Floats, size: int) -> Floats:
    """(4, spheres) the centre and the radius round each run of so many boxes with (3, n) corners."""
    starts = np.arange(0, lows.shape[1], size)
    low, high = np.minimum.reduceat(lows, starts, axis=1), np.maximum.reduceat(highs, starts, axis=1)
    return np.vstack([(low + high) / 2, length((high - low).T) * np.float32(0.5001)])
