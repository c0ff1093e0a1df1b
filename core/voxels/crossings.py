"""Where a surface crosses the lines that run along one axis through the centres of a grid's cells."""

from collections.abc import Callable

import numpy as np

from ..arrays import Flags, Floats, Ints, concatenate_columns, ragged_ranges, rows
from ..scene.raster import depth_planes, spans
from ..space.triangles import Triangles

_NUDGE = 1e-3


class Crossings:
    """Sorted line by line, and then along the line. The triangles are measured in cells.

    `is_there` tells which of (n,) triangles are not cut out at (n, 3) points.
    """

    def __init__(
        self,
        triangles: Triangles,
        shape: tuple[int, ...],
        axis: int,
        is_there: Callable[[Ints, Floats], Flags] | None = None,
    ) -> None:
        self.axis, self._order = axis, [(axis + 1) % 3, (axis + 2) % 3, axis]
        self._width, height, depth = (shape[n] for n in self._order)
        self.pitch = depth + 4
        """From the places on one line to those on the next, with a gap that no short look crosses."""
        points, found = (
            triangles.points[:, self._order],
            [(np.zeros(0), np.zeros(0, np.int8), np.zeros(0, int))],
        )
        for chosen, row, first, counts in spans(points, triangles.verts, self._width, height):
            a, b, c = corners = [rows(points, column) for column in rows(triangles.verts, chosen).T]
            turns = np.sign((b - a)[:, 0] * (c - a)[:, 1] - (b - a)[:, 1] * (c - a)[:, 0]).astype(np.int8)
            x, y, level = depth_planes(corners).T
            column = ragged_ranges(first, counts)
            heights = np.repeat(level + y * (row + 0.5), counts) + np.repeat(x, counts) * (column + 0.5)
            lines = np.repeat(row, counts).astype(np.int64) * self._width + column
            places = lines * self.pitch + 1 + heights.clip(0, depth)
            block = places, np.repeat(turns, counts), np.repeat(chosen, counts)
            kept = is_there(block[2], self.points_at(places)) if is_there else np.s_[:]
            found.append((block[0][kept], block[1][kept], block[2][kept]))
        places, turns, owners = concatenate_columns(found)
        order = np.argsort(places)
        self.places, self.triangles = places.take(order), owners.take(order)
        self.turns = turns.take(order)
        """(crossings,) 1 where the triangle faces up the axis, and -1 where it faces down it."""

    def places_of(self, cells: Ints) -> tuple[Floats, Floats]:
        """The (n,) places at which the lines through (n, 3) cells start, and those of the cells' centres."""
        across, up, along = (cells[:, n] for n in self._order)
        starts = (up * self._width + across) * float(self.pitch)
        return starts, starts + along + 1.5

    def points_at(self, places: Floats) -> Floats:
        """(n, 3) from (n,) places."""
        lines, along = np.divmod(places, self.pitch)
        up, across = np.divmod(lines, self._width)
        return np.stack([across + 0.5, up + 0.5, along - 1])[np.argsort(self._order)].T

    def seen_through(self, cells: Ints, side: int, is_shown: Flags, reach: float) -> tuple[Ints, Floats]:
        """The (n,) first flagged crossings behind the upper (1) or lower (-1) walls of (n, 3) cells.

        The walls are `reach` from the centres. Also returns the (n,) depths. Those past 2 mean nothing, for
        they may be on another line.
        """
        numbers = np.flatnonzero(is_shown)
        places = np.concatenate([[-np.inf], self.places.take(numbers), [np.inf]])
        walls = self.places_of(cells)[1] + side * (reach + _NUDGE)
        found = np.searchsorted(places, walls) - (side > 0)
        return np.pad(numbers, (0, 1)).take(found - 1, mode="clip"), np.abs(places.take(found) - walls)
