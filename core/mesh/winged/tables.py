"""Growable records, as parallel arrays with a free list."""

import numpy as np

from ...arrays import Array, Flags, Ints, offsets


class Table:
    """Rows that can be added and freed in amortised constant time. Each column is an attribute."""

    def __init__(self, width: int = 1, **columns: Array) -> None:
        """A record takes `width` consecutive entries of each column."""
        self._names, self._width = tuple(columns), width
        self.__dict__.update(columns)
        self.size = len(columns[self._names[0]]) // width
        """One more than the highest record that has been in use."""
        self._alive = np.ones(self.size, bool)
        self._free: list[int] = []

    def __len__(self) -> int:
        return self.size - len(self._free)

    def __contains__(self, record: int) -> bool:
        return 0 <= record < self.size and bool(self._alive[record])

    @property
    def alive(self) -> Flags:
        return self._alive[: self.size]

    def add(self) -> int:
        """A record whose entries the caller must fill in."""
        if self._free:
            record = self._free.pop()
        else:
            if self.size == len(self._alive):
                self._grow(self.size + 8)
            record, self.size = self.size, self.size + 1
        self._alive[record] = True
        return record

    def _grow(self, records: int) -> None:
        self._alive = np.pad(self._alive, (0, records))
        for name in self._names:
            column = getattr(self, name)
            setattr(self, name, np.pad(column, [(0, records * self._width)] + [(0, 0)] * (column.ndim - 1)))

    def free(self, record: int) -> None:
        self._alive[record] = False
        self._free.append(record)

    def compact(self) -> Ints:
        """Close the gaps. Returns each old record's new number, or -1, with one more -1 at the end."""
        alive = self.alive
        kept = np.flatnonzero(np.repeat(alive, self._width))
        for name in self._names:
            setattr(self, name, getattr(self, name).take(kept, axis=0))
        numbers = np.where(np.append(alive, False), offsets(alive), -1)
        self.size, self._alive, self._free = len(self), np.ones(len(self), bool), []
        return numbers


class Vertices(Table):
    position: Array
    side: Ints
    """One side that leaves the vertex, or -1 if it has no edge."""
    source: Ints


class Edges(Table):
    """Each edge has two sides, `2 * edge` and `2 * edge + 1`, which run along it in opposite directions."""

    start: Ints
    """The vertex that the side leaves."""
    face: Ints
    """The face on the side's left, or -1 on a border."""
    next: Ints
    """With `previous`, on both sides, the four wings. On a border they lead round the opening."""
    previous: Ints
    source: Ints
    """The edge of the first mesh, on both sides alike."""
    corner: Ints
    """The corner of the first mesh whose data the side's own corner has."""


class Faces(Table):
    side: Ints
    source: Ints
