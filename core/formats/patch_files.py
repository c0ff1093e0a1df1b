"""Bezier patches as text: .bpt, .bez, and Newell's indexed format.

All three are a patch count and then numbers, and a file's name says little about which it is. The shape of
its lines does, and the right reading uses up exactly the numbers that are there.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..surfaces.patches.layout import HIGHEST_DEGREE
from .storage import write_whole
from .text import read_number_lines

LARGEST_FILE = 50 * 10**6


class _ParseError(Exception):
    """A parser failed at the number with this index."""

    def __init__(self, at: int, reason: str) -> None:
        self.at, self.reason = at, reason


class _Numbers:
    def __init__(self, values: Floats) -> None:
        self.values, self.at = values, 0

    def take(self, count: int, what: str) -> Floats:
        if self.at + count > len(self.values):
            raise _ParseError(len(self.values), f"the file ends before the end of {what}")
        self.at += count
        return self.values[self.at - count : self.at]

    def whole(self, count: int, what: str, low: int, high: int) -> list[int]:
        found = self.take(count, what)
        if len(wrong := np.flatnonzero((found < low) | (found > high) | (found % 1 != 0))):
            reason = f"{what} must be a whole number from {low:,} to {high:,}, not {found[wrong[0]]:.12g}"
            raise _ParseError(self.at - count + int(wrong[0]), reason)
        return found.astype(int).tolist()

    def count(self, what: str) -> int:
        (found,) = self.whole(1, f"the number of {what}", 1, LARGEST_FILE)
        if found > len(self.values):
            raise _ParseError(self.at - 1, f"the file is far too short to hold {found:,} {what}")
        return found


_Parser = Callable[[_Numbers], list[Floats]]


def _bpt(numbers: _Numbers, counts_points: bool) -> list[Floats]:
    """Each patch has a header of two degrees. Some programs write its numbers of points instead."""
    nets = []
    for patch in range(1, numbers.count("patches") + 1):
        header = numbers.whole(
            2, f"the size of patch {patch}", 1 + counts_points, HIGHEST_DEGREE + counts_points
        )
        u, v = (size + (not counts_points) for size in header)
        nets.append(numbers.take(3 * u * v, f"patch {patch}").reshape(u, v, 3))
    return nets


def _bez(numbers: _Numbers) -> list[Floats]:
    return [
        numbers.take(48, f"patch {patch + 1}").reshape(4, 4, 3) for patch in range(numbers.count("patches"))
    ]


def _newell(numbers: _Numbers) -> list[Floats]:
    patches = numbers.count("patches")
    numbers.take(16 * patches, "the patches' indices")
    points = numbers.take(3 * numbers.count("vertices"), "the vertices").reshape(-1, 3)
    end, numbers.at = numbers.at, 1
    chosen = np.array(numbers.whole(16 * patches, "a vertex's index", 1, len(points)))
    numbers.at = end
    return list(points[chosen - 1].reshape(-1, 4, 4, 3))


def read_patches(path: str | Path) -> list[Floats]:
    """Each patch's (u, v, 3) net."""
    values: list[float] = []
    line_ends, widths = [], []
    for number, line in enumerate(read_number_lines(Path(path), LARGEST_FILE), 1):
        words = line.split()
        for word in words:
            try:
                values.append(float(word))
            except ValueError:
                raise InputError(f"{path}, line {number}: {word[:20]!r} is not a number") from None
        line_ends.append(len(values))
        widths += [len(words)] * bool(words)
    if not values:
        raise InputError(f"{path} is empty: it should begin with the number of patches")
    table = np.array(values)

    def refusal(error: _ParseError) -> InputError:
        line = bisect_right(line_ends, min(error.at, len(table) - 1)) + 1
        return InputError(f"{path}, line {line}: {error.reason}")

    if len(wild := np.flatnonzero(~(np.abs(table) < 1e30))):
        raise refusal(_ParseError(int(wild[0]), f"{table[wild[0]]} is not a usable coordinate"))

    # The line after the count shows what the file means to be, and so which complaint is the useful one.
    bpt: list[_Parser] = [partial(_bpt, counts_points=False), partial(_bpt, counts_points=True)]
    by_width: dict[int, list[_Parser]] = {2: bpt, 3: [_bez], 12: [_bez], 16: [_newell]}
    errors = []
    for parser in by_width.get(widths[1] if len(widths) > 1 else 0, [_bez, _newell, *bpt]):
        numbers = _Numbers(table)
        try:
            nets = parser(numbers)
            if numbers.at < len(table):
                raise _ParseError(
                    numbers.at, f"there are more numbers than the file's {len(nets):,} patches need"
                )
            return nets
        except _ParseError as error:
            errors.append(error)
    raise refusal(max(errors, key=lambda error: error.at))


def write_patches(path: str | Path, nets: Sequence[Floats]) -> None:
    """Write (u, v, 3) nets as .bpt, with the fewest digits that give each float32 back."""
    lines = [str(len(nets))]
    for net in nets:
        lines.append(f"{net.shape[0] - 1} {net.shape[1] - 1}")
        lines += [" ".join(map(str, point)) for point in net.reshape(-1, 3).astype(np.float32)]
    write_whole(Path(path), "".join(f"{line}\n" for line in lines).encode())
