"""Voxels as runs up columns, so that memory follows the surface even when the inside is solid."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Ints, ragged_ranges, run_starts, stable_argsort
from ..settings.voxels import MOST_COLOURS


@dataclass(frozen=True, eq=False)
class Palette:
    """The colours and materials that voxels choose from."""

    colours: Ints
    """(255, 4) sRGB bytes."""
    finishes: Floats = field(
        default_factory=lambda: np.tile(np.array([0, 0, 0.8], np.float32), (MOST_COLOURS, 1))
    )
    """(255, 3) each one's emission, metal and roughness."""
    transparencies: Floats = field(default_factory=lambda: np.zeros(MOST_COLOURS, np.float32))
    """(255,) above zero for glass."""

    @classmethod
    def of(cls, colours: Ints) -> "Palette":
        """A palette that starts with (n, 3) sRGB bytes, and is black after them."""
        padded = np.full((MOST_COLOURS, 4), (0, 0, 0, 255), np.uint8)
        padded[: len(colours), :3] = colours
        return cls(padded)


@dataclass(frozen=True, eq=False)
class Voxels:
    """Run-length encoded cells.

    A cell's key is its flat index, with z varying fastest. Each axis has one empty cell at its end, so that
    no run wraps into the next column.
    """

    shape: tuple[int, ...]
    starts: Ints
    """(runs,) the key of each one's first cell, in order."""
    lengths: Ints
    """(runs,) in cells."""
    colours: Ints
    """(runs,) indices into the palette."""
    palette: Palette
    corner: tuple[int, ...] = (0, 0, 0)
    """Where the first cell is, in cells."""
    limbs: Mapping[str, "Voxels"] = field(default_factory=dict)
    """If it is rigged, the cells that each bone carries, on the same grid. No bone carries those under ""."""

    @classmethod
    def from_cells(cls, cells: Ints, colours: Ints, palette: Palette) -> "Voxels":
        """Voxels from (n, 3) integer cells and their (n,) palette indices.

        If a cell repeats, the later counts.
        """
        low = np.array([axis.min() for axis in cells.T])
        shape = tuple(int(axis.max() - least) + 1 for axis, least in zip(cells.T, low, strict=True))
        keys = ((cells - low) @ strides_of(shape))[::-1]
        order = stable_argsort(keys)
        order = order[run_starts(keys.take(order))]
        return cls(
            shape,
            keys.take(order),
            np.ones(len(order), np.int32),
            colours[::-1].take(order),
            palette,
            tuple(low.tolist()),
        )

    def __len__(self) -> int:
        return int(self.lengths.sum(dtype=np.int64))

    @cached_property
    def strides(self) -> Ints:
        """(3,) the change in key for a step along each axis."""
        return strides_of(self.shape)

    def keys(self) -> Ints:
        """(n,) those of every solid cell, in order."""
        return ragged_ranges(self.starts, self.lengths)

    def cells(self) -> tuple[Ints, Ints]:
        """The (n, 3) coordinates of every solid cell, and their (n,) palette indices."""
        return coordinates(self.keys(), self.shape) + self.corner, np.repeat(self.colours, self.lengths)

    def select(self, runs: Flags) -> "Voxels":
        """Only these (runs,), on the same grid."""
        return replace(self, starts=self.starts[runs], lengths=self.lengths[runs], colours=self.colours[runs])

    @cached_property
    def is_glass(self) -> Flags:
        """(runs,) whether what is behind each shows through it."""
        return (self.palette.transparencies > 0).take(self.colours)

    def colours_at(self, keys: Ints) -> Ints:
        """(n,) the palette indices of the solid cells that have these (n,) keys."""
        return self.colours.take(np.searchsorted(self.starts, keys, "right") - 1)

    @cached_property
    def toggles(self) -> Ints:
        """(2 * n,) the keys at which solid starts and stops in turn, whatever its colour."""
        if not len(self.starts):
            return self.starts
        stops = self.starts + self.lengths
        apart = self.starts[1:] != stops[:-1]
        return np.stack([self.starts[np.append(True, apart)], stops[np.append(apart, True)]], axis=1).ravel()

    def exposed(self) -> Iterator[tuple[int, int, Ints]]:
        """For each axis and sign along it, the keys of the solid cells whose neighbour there is empty."""
        toggles, strides = self.toggles, self.strides
        for axis in 0, 1:
            # Merge the toggles of the solid and of its shifted copy. Every other interval is in only one.
            both = np.concatenate([toggles << 1, (toggles + strides[axis]) << 1 | 1])
            both.sort(kind="stable")
            is_own = (np.cumsum(~both & 1)[::2] & 1).astype(bool)
            starts, lengths = both[::2] >> 1, (both[1::2] >> 1) - (both[::2] >> 1)
            yield axis, -1, ragged_ranges(starts[is_own], lengths[is_own])
            yield axis, 1, ragged_ranges(starts[~is_own] - strides[axis], lengths[~is_own])
        yield 2, -1, toggles[::2]
        yield 2, 1, toggles[1::2] - 1

    def outer_keys(self) -> Ints:
        """(n,) in order, those of the solid cells that have an open wall."""
        return np.unique(np.concatenate([keys for _, _, keys in self.exposed()]))

    def holds(self, keys: Ints) -> Flags:
        """(n,) whether the cell that has each of the (n,) keys is solid."""
        return np.searchsorted(self.toggles, keys, "right") % 2 == 1


def strides_of(shape: tuple[int, ...]) -> Ints:
    """(3,) the change in key for a step along each axis, in a grid of this shape."""
    return np.array([(shape[1] + 1) * (shape[2] + 1), shape[2] + 1, 1], np.int64)


def coordinates(keys: Ints, shape: tuple[int, ...]) -> Ints:
    """(n, 3) the cells that have (n,) keys, in a grid of this shape."""
    columns = keys // (shape[2] + 1)
    x = columns // (shape[1] + 1)
    return np.stack([x, columns - x * (shape[1] + 1), keys - columns * (shape[2] + 1)]).T
