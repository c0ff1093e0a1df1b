"""Heights in a picture: as greys, or in the colour codes of web maps' elevation tiles."""

import math
import re
from pathlib import Path

import numpy as np

from ..arrays import Flags, Floats
from ..errors import InputError
from .heightmaps import MERCATOR_RADIUS

_CODES = {"TERRAIN_RGB": ((6553.6, 25.6, 0.1), -10_000), "TERRARIUM": ((256, 1, 1 / 256), -32_768)}
"""The metres for each step of red, green and blue, and the height of black."""
_LOWEST_LAND, _DEEPEST_SEA, _HIGHEST_LAND = -500, -11_500, 9_000
_TINT = 3.5 / 255
"""How far the channels of a grey can differ, after dithering or a lossy format."""
_TILE_NUMBERS = re.compile(r"(?<!\d)(\d\d?)([/_-])(\d+)\2(\d+)(?:@2x)?\.png$", re.IGNORECASE)


def decode_heights(pixels: Floats, encoding: str = "AUTO") -> tuple[Floats, Flags, bool]:
    """The (rows, columns) heights and voids of (rows, columns, 4) pixels, and whether they are in metres.

    Greys run from 0 to 1. What is transparent is a void, and so is black in a colour code.
    """
    red, green, blue, alpha = np.moveaxis(pixels, 2, 0)
    voids = alpha == 0
    is_grey = all(
        np.array_equal(other, red) or (np.abs(other - red) <= _TINT).all(where=~voids)
        for other in (green, blue)
    )
    if is_grey and encoding not in _CODES:
        return red, voids, False
    if encoding == "GREY":
        return pixels[..., :3].mean(axis=2), voids, False
    octets = np.rint(pixels[..., :3] * 255)
    blanks = voids | ~octets.any(axis=2)
    for name, (steps, black) in _CODES.items():
        heights = octets @ np.array(steps) + black
        if encoding == name or (encoding == "AUTO" and _is_in_code(name, octets, heights, ~blanks)):
            return heights, blanks, True
    used = [channel for channel in (red, green, blue) if channel.any(where=~voids)]
    if len(used) == 1:
        return used[0], voids, False
    raise InputError(
        "it is in colour, and not plainly Terrain-RGB or Terrarium: set Encoding, or use a grey heightmap"
    )


def _is_in_code(name: str, octets: Floats, heights: Floats, known: Flags) -> bool:
    """Whether (rows, columns, 3) bytes give heights that the Earth has, in a way that no picture would."""
    low, high = heights[known].min(), heights[known].max()
    if name == "TERRAIN_RGB":  # Its red is 1 or 2 on all land.
        return bool(low >= _LOWEST_LAND and high <= _HIGHEST_LAND)
    if low < _DEEPEST_SEA or high > _HIGHEST_LAND:
        return False
    # Where red goes up by one, green wraps round, as the digits of a number do.
    red, green = np.moveaxis(np.where(known[..., None], octets[..., :2], np.nan), 2, 0)
    carries = np.concatenate(
        [(np.diff(red, axis=n) * np.diff(green, axis=n))[np.abs(np.diff(red, axis=n)) == 1] for n in (0, 1)]
    )
    return bool(carries.mean() < -64 if len(carries) else np.ptp(red[known]) == 0)


def tile_width(path: Path) -> float | None:
    """The metres across a web map's tile, if its path ends in its zoom, column and row: 12/654/1583.png."""
    if not (found := _TILE_NUMBERS.search(path.absolute().as_posix())):
        return None
    count, column, row = 2 ** int(found[1]), int(found[3]), int(found[4])
    if max(column, row) >= count or count > 2**22:
        return None
    return 2 * math.pi * MERCATOR_RADIUS / count / math.cosh(math.pi * (1 - (2 * row + 1) / count))
