"""Heightmaps that are no pictures: 16-bit RAW, SRTM's .hgt and ESRI's .asc."""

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
_HGT_VOID, _ASC_VOID = -32768, -9999
_TILE_NAME = re.compile(r"([NS])(\d\d)[EW]\d{3}", re.IGNORECASE)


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


def _square(path: Path, dtype: str, columns: int = 0) -> Floats:
    contents = read_bytes(path, LARGEST_FILE)
    side = columns or math.isqrt(len(contents) // 2)
    if not contents or (len(contents) % (2 * side) if columns else len(contents) != 2 * side * side):
        shape = f"rows of {columns:,}" if columns else "a square of"
        raise InputError(
            f"{path} has {len(contents):,} bytes, which is not {shape} 16-bit samples: "
            "it is cut short, or has another depth or width"
        )
    return np.frombuffer(contents, dtype).reshape(-1, side)


def _is_south_first(path: Path) -> bool:
    """Unity's .raw starts in the south, and the .r16 of Unreal and Godot in the north."""
    return path.suffix.lower() == ".raw"


def read_raw(path: Path, columns: int = 0) -> Floats:
    """(rows, columns) heights from 0 to 1, southern row first.

    The file is square unless `columns` is given.
    """
    samples = _square(path, "<u2", columns)[:: 1 if _is_south_first(path) else -1]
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
    samples = _square(path, ">i2")[::-1]
    if not (name := _TILE_NAME.search(path.name)):
        raise InputError(f"{path} does not say where it is: name it as SRTM does, such as N44W072.hgt")
    if len(samples) % 600 != 1:
        raise InputError(f"{path} has {len(samples):,} samples a side, not 1,201 or 3,601: it is cut short")
    heights = without_voids(path, samples, samples == _HGT_VOID)
    latitude = int(name[2]) * (1 if name[1] in "Nn" else -1) + 0.5
    spacing = METRES_PER_DEGREE / (len(samples) - 1)
    return Heightfield(heights, (spacing * math.cos(math.radians(latitude)), spacing))


def read_asc(path: Path) -> Heightfield:
    """An ESRI ASCII grid, with its voids filled. Spacings that must be degrees are converted to metres."""
    lines = read_bytes(path, LARGEST_FILE).decode("utf-8-sig", errors="replace").splitlines()
    header: dict[str, float] = {}
    parts = [np.zeros(0)]
    for number, line in enumerate(lines, 1):
        words = line.partition("#")[0].replace(";", " ").replace(",", " ").split()
        try:
            if len(parts) == 1 and words and words[0][0].isalpha() and words[0].lower() != "nan":
                (header[words[0].lower()],) = map(float, words[1:])
            elif words:
                parts.append(np.array(words, float))
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected numbers with decimal points, not {line.strip()[:40]!r}"
            ) from None
    spacing = [header.get(key, header.get("cellsize", 0)) for key in ("dx", "dy")]
    sizes = header.get("nrows", 0), header.get("ncols", 0)
    if not all(0 < value < math.inf for value in (*sizes, *spacing)):
        raise InputError(f"{path} needs a header with ncols, nrows and cellsize, each above zero")
    values, (rows, columns) = np.concatenate(parts), map(int, sizes)
    if len(values) != rows * columns:
        cause = (
            "it is cut short"
            if len(values) < rows * columns
            else "its header is wrong, or it has decimal commas"
        )
        raise InputError(
            f"{path}, line {len(lines)}: {len(values):,} heights, not {columns:,} by {rows:,}: {cause}"
        )
    samples = values.reshape(rows, columns)[::-1]
    voids = (samples == header.get("nodata_value", _ASC_VOID)) | ~(np.abs(samples) < 1e30)

    # The format does not give its units. Cells this small, at a place that is on the globe, are in degrees.
    west, south = (header.get(f"{axis}llcorner", header.get(f"{axis}llcenter", 0)) for axis in "xy")
    if max(spacing) < 0.05 and abs(west) <= 360 and abs(south) + spacing[1] * rows <= 91 and (west or south):
        latitude = math.radians(south + spacing[1] * rows / 2)
        spacing = [spacing[0] * METRES_PER_DEGREE * math.cos(latitude), spacing[1] * METRES_PER_DEGREE]
    return Heightfield(without_voids(path, np.where(voids, 0, samples), voids), (spacing[0], spacing[1]))
