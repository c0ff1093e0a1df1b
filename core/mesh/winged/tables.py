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
        """(size,) whether each record is in use."""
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
        """Put a record on the free list, for `add` to reuse."""
        self._alive[record] = False
        self._free.append(record)

    def compact(self) -> Ints:
        """Close the gaps. Returns (size + 1,) each old record's new number or -1, and then one more -1."""
        alive = self.alive
        kept = np.flatnonzero(np.repeat(alive, self._width))
        for name in self._names:
            setattr(self, name, getattr(self, name).take(kept, axis=0))
        numbers = np.where(np.append(alive, False), offsets(alive), -1)
        self.size, self._alive, self._free = len(self), np.ones(len(self), bool), []
        return numbers


class Vertices(Table):
    position: Array
    """(records, 3)"""
    side: Ints
    """(records,) one side that leaves the vertex, or -1 if it has no edge."""
    source: Ints
    """(records,) the vertex of the source mesh whose data it has."""


class Edges(Table):
    """Each edge has two sides, `2 * edge` and `2 * edge + 1`, which run along it in opposite directions."""

    start: Ints
    """(sides,) the vertex that the side leaves."""
    face: Ints
    """(sides,) the face on the side's left, or -1 on a border."""
    next: Ints
    """(sides,) the side that follows round that face, or round the opening on a border."""
    previous: Ints
    """(sides,) the side that precedes. An edge's two next and two previous sides are its four wings."""
    source: Ints
    """(sides,) the edge of the source mesh, on both sides alike."""
    corner: Ints
    """(sides,) the corner of the source mesh whose data the side's own corner has."""


class Faces(Table):
    side: Ints
    """(records,) one side of the face."""
    source: Ints
    """(records,) the face of the source mesh whose data it has."""
