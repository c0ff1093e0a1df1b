"""Heightmaps of bare 16-bit samples, RAW and SRTM's .hgt, and what all heightmap readers share."""

import math
import re
from pathlib import Path

import numpy as np

from ..arrays import Flags, Floats
from ..errors import InputError
from ..terrain.heightfield import Heightfield, fill_voids
from .storage import read_bytes, write_whole

LARGEST_FILE = 600 * 10**6
METRES_PER_DEGREE = 111_195.0
"""On the ball that has the Earth's mean radius."""
MERCATOR_RADIUS = 6_378_137.0
_HGT_VOID, _USUAL_VOID = -32768, -9999
_TILE_NAME = re.compile(r"([NS])([0-8]\d|(?<=S)90)[EW]\d{3}", re.IGNORECASE)
_TILE_SHAPES = [(cells + 1, cells // step + 1) for cells in range(600, 18_000, 600) for step in (1, 2)]
"""Beyond 50 degrees of latitude, a tile can have half as many columns."""


def is_void(samples: Floats, marker: float | None = None) -> Flags:
    """(rows, columns) whether each sample stands for no height, given the file's own marker if it has one.

    A marker and its samples are often rounded differently, one as float32 and the other as text.
    """
    marker = _USUAL_VOID if marker is None or not abs(marker) < 1e30 else marker
    is_marked = np.abs(samples - marker) <= 1e-6 * abs(marker)
    return is_marked | (samples == _HGT_VOID) | ~(np.abs(samples) < 1e30)


def ground_spacing(east: float, north: float, latitude: float) -> tuple[float, float]:
    """The metres between columns and between rows, from the degrees."""
    return east * METRES_PER_DEGREE * math.cos(math.radians(latitude)), north * METRES_PER_DEGREE


def without_voids(path: Path, heights: Floats, voids: Flags) -> Floats:
    """(rows, columns) float32 heights with the flagged voids filled.

    A file with too few samples is refused.
    """
    if min(heights.shape) < 2:
        raise InputError(
            f"{path} has {heights.shape[1]} by {heights.shape[0]} samples, and land needs 2 by 2"
        )
    if voids.all():
        raise InputError(f"{path} has no heights: every sample is a void")
    return fill_voids(np.ascontiguousarray(heights, np.float32), voids)


def _is_south_first(path: Path) -> bool:
    """Unity's .raw starts in the south, and the .r16 of Unreal and Godot in the north."""
    return path.suffix.lower() == ".raw"


def read_raw(path: Path, columns: int = 0) -> Floats:
    """(rows, columns) heights from 0 to 1, southern row first.

    The file is square unless `columns` is given.
    """
    contents = read_bytes(path, LARGEST_FILE)
    side = columns or math.isqrt(len(contents) // 2)
    if not contents or (len(contents) % (2 * side) if columns else len(contents) != 2 * side * side):
        shape = f"rows of {columns:,}" if columns else "a square of"
        raise InputError(
            f"{path} has {len(contents):,} bytes, which is not {shape} 16-bit samples: "
            "it is cut short, or has another depth or width"
        )
    samples = np.frombuffer(contents, "<u2").reshape(-1, side)[:: 1 if _is_south_first(path) else -1]
    return without_voids(path, samples / np.float32(65535), np.zeros(samples.shape, bool))


def write_raw(path: Path, heights: Floats) -> None:
    """Write (rows, columns) heights from 0 to 1, southern row first, as little-endian 16-bit samples."""
    write_whole(
        path,
        np.rint(heights[:: 1 if _is_south_first(path) else -1] * np.float32(65535)).astype("<u2").tobytes(),
    )


def read_hgt(path: Path) -> Heightfield:
    """An SRTM tile of one degree, in metres.

    Its name gives the latitude, which sets the east-west spacing.
    """
    contents = read_bytes(path, LARGEST_FILE)
    if not (name := _TILE_NAME.search(path.name)):
        raise InputError(f"{path} does not say where it is: name it as SRTM does, such as N44W072.hgt")
    shapes = {2 * rows * columns: (rows, columns) for rows, columns in _TILE_SHAPES}
    if len(contents) not in shapes:
        raise InputError(
            f"{path} has {len(contents) // 2:,} samples, not 1,201 or 3,601 a side, or 1,801 by 3,601: "
            "it is cut short"
        )
    rows, columns = shapes[len(contents)]
    samples = np.frombuffer(contents, ">i2").reshape(rows, columns)[::-1]
    latitude = int(name[2]) * (1 if name[1] in "Nn" else -1) + 0.5
    return Heightfield(
        without_voids(path, samples, samples == _HGT_VOID),
        ground_spacing(1 / (columns - 1), 1 / (rows - 1), latitude),
    )
