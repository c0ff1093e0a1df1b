"""Sets of intervals on many lines, each of which runs from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, concatenate_columns, indices


@dataclass(frozen=True, eq=False)
class Intervals:
    """A row for each interval. A line's gap is the fraction of it that is too short to matter."""

    lines: Ints
    """(n,) the line that each is on."""
    starts: Floats
    """(n,) fractions along it."""
    stops: Floats
    """(n,)"""

    @classmethod
    def none(cls) -> "Intervals":
        """An empty set."""
        return cls(indices(0), np.zeros(0), np.zeros(0))

    @classmethod
    def union(cls, parts: Sequence["Intervals"], gaps: Floats) -> "Intervals":
        """Disjoint intervals in order, which cover the parts and are joined across the (lines,) gaps.

        With the lines laid end to end, all of them take one sort and one running maximum.
        """
        lines, starts, stops = concatenate_columns(
            tuple(vars(part).values()) for part in (cls.none(), *parts)
        )
        order = np.argsort(4.0 * lines + starts)
        lines, starts = lines.take(order), starts.take(order)
        reached = np.maximum.accumulate(4.0 * lines + stops.take(order))
        firsts = np.flatnonzero(4.0 * lines + starts - gaps.take(lines) > np.append([-np.inf], reached[:-1]))
        return cls(lines.take(firsts), starts.take(firsts), np.maximum.reduceat(stops.take(order), firsts))

    @classmethod
    def common(cls, ours: Sequence["Intervals"], theirs: Sequence["Intervals"], gaps: Floats) -> "Intervals":
        """The intersection of two unions, with (lines,) gaps."""
        if not all(any(len(part.lines) for part in parts) for parts in (ours, theirs)):
            return cls.none()
        uncovered = [cls.union(parts, gaps).complement(gaps) for parts in (ours, theirs)]
        return cls.union(uncovered, gaps).complement(gaps)

    def select(self, chosen: Flags) -> "Intervals":
        """The intervals that (n,) flags mark."""
        return Intervals(self.lines[chosen], self.starts[chosen], self.stops[chosen])

    def longer_than(self, gaps: Floats) -> "Intervals":
        """The intervals that are longer than their own of the (lines,) gaps."""
        return self.select(self.stops - self.starts > gaps.take(self.lines))

    def complement(self, gaps: Floats) -> "Intervals":
        """What a `union` leaves uncovered of all the lines, less pieces shorter than the (lines,) gaps."""
        count = len(gaps)
        order = np.argsort(np.append(indices(count), self.lines), kind="stable")
        stop_order = np.argsort(np.append(self.lines, indices(count)), kind="stable")
        lines = np.append(indices(count), self.lines)[order]
        starts = np.append(np.zeros(count), self.stops)[order]
        return Intervals(lines, starts, np.append(self.starts, np.ones(count))[stop_order]).longer_than(gaps)

    def end_points(self, starts: Floats, stops: Floats) -> Floats:
        """(n, 2, d) the ends of the intervals, on lines with (lines, d) starts and stops."""
        a, b = starts[self.lines, None], stops[self.lines, None]
        fractions = np.stack([self.starts, self.stops], axis=1)[..., None]
        return a * (1 - fractions) + b * fractions
