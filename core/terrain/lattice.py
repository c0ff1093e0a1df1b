"""A level grid of sample points anywhere in plan, and the way between its samples and loose points."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints

Window = tuple[slice, slice]
"""Some rows and some columns."""


@dataclass(frozen=True, eq=False)
class Lattice:
    """Where the samples of a (rows, columns) grid lie."""

    corner: Floats
    """(2,) the X and Y of the south-western one."""
    spacing: Floats
    """(2,) between columns, and between rows."""
    shape: tuple[int, int]

    @classmethod
    def over(cls, low: Floats, high: Floats, spacing: Floats | float) -> "Lattice":
        """From one (2,) corner exactly to the other, at about this spacing."""
        cells = np.rint((high - low) / spacing).clip(1)
        return cls(low.astype(float), (high - low) / cells, (int(cells[1]) + 1, int(cells[0]) + 1))

    def window(self, low: Floats, high: Floats) -> Window:
        """The samples of all the cells that a box touches, given its (2,) corners."""
        first, last = (
            np.floor((low - self.corner) / self.spacing),
            np.ceil((high - self.corner) / self.spacing),
        )
        (left, bottom), (right, top) = np.clip([first, last + 1], 0, self.shape[::-1]).astype(int).tolist()
        return slice(bottom, top), slice(left, right)

    def part(self, window: Window) -> "Lattice":
        """A window's samples, as a lattice of their own."""
        rows, columns = window
        corner = self.corner + self.spacing * (columns.start, rows.start)
        return Lattice(corner, self.spacing, (rows.stop - rows.start, columns.stop - columns.start))

    def coordinates(self) -> tuple[Floats, Floats]:
        """The (columns,) X and the (rows,) Y of the samples."""
        x, y = (
            (start + step * np.arange(count)).astype(np.float32)
            for start, step, count in zip(self.corner, self.spacing, self.shape[::-1], strict=True)
        )
        return x, y

    def nearest(self, x: Floats, y: Floats) -> Ints:
        """(n,) the flat index of the sample that is nearest to each of (n,) points."""
        column, row = (np.rint(place, out=place).astype(np.int32) for place in self._places(x, y))
        return row * self.shape[1] + column

    def bilinear(self, x: Floats, y: Floats, *grids: Floats) -> list[Floats]:
        """The (n,) values of each grid at (n,) points. Past a border, they are the border's."""
        (rows, columns), (east, north) = self.shape, self._places(x, y)
        column, row = np.minimum(np.floor(east), columns - 2), np.minimum(np.floor(north), rows - 2)
        east, north = east - column, north - row
        first, found = row.astype(np.intp) * columns + column.astype(np.intp), []
        for values in map(np.ravel, grids):
            a, b, c, d = (values[step:].take(first) for step in (0, 1, columns, columns + 1))
            south = a + (b - a) * east
            found.append(south + (c + (d - c) * east - south) * north)
        return found

    def _places(self, x: Floats, y: Floats) -> list[Floats]:
        return [
            ((values - np.float32(start)) * np.float32(1 / step)).clip(0, count - 1)
            for values, start, step, count in zip(
                (x, y), self.corner, self.spacing, self.shape[::-1], strict=True
            )
        ]
