"""ESRI's ASCII grid: a header of keys and values, and then the heights from the north-west."""

import math
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..errors import InputError, about
from ..terrain.heightfield import Heightfield
from .grid_units import CHOICES, GridUnits, agreed_units, is_on_the_globe
from .heightmaps import LARGEST_FILE, is_void, without_voids
from .prj import read_prj
from .text import read_number_lines

_VOID_WORDS = {"nan", "null", "na"}
_SYNONYMS = {"nodata": "nodata_value", "xdim": "dx", "ydim": "dy"}
_PLACES = {f"{axis}ll{point}" for axis in "xy" for point in ("corner", "center", "centre")}
_KEYS = {"ncols", "nrows", "cellsize", "dx", "dy", "nodata_value", *_PLACES}
_STEEPEST = 5
"""A grid that is this many times higher than it is wide is likely to be in degrees."""


def read_asc(path: Path, units: str = "AUTO") -> Heightfield:
    """The grid in metres, with its voids filled.

    Its units are those of the .prj beside it. `units` says whatever that does not.
    """
    header, samples = _parse(path)
    spacing = np.array([header.get(key, header.get("cellsize")) for key in ("dx", "dy")])
    corner = np.array(
        [next((header[key] for key in header if key.startswith(f"{axis}ll")), 0.0) for axis in "xy"]
    )
    # The (2, 2) south-western and north-eastern samples, whether the header gives a corner or a centre.
    box = corner + spacing * np.array([(0.5, 0.5), np.subtract(samples.shape[::-1], 1)])
    with about(path):
        known = (declared := _declared_units(path, units)) or _evident_units(corner, spacing, box)
        spacing = np.array(known.ground_spacing(spacing, box))
    voids = is_void(samples, header.get("nodata_value"))
    heights = without_voids(path, np.where(voids, 0, samples) * (known.up or 1.0), voids)
    is_spike = np.ptp(heights) > _STEEPEST * (spacing * heights.shape[::-1]).max()
    if is_spike and not declared and spacing.max() < 1 and is_on_the_globe(corner):
        raise InputError(
            f"{path}: as metres, it would be far higher than wide: put its .prj beside it, or set Units"
        )
    return Heightfield(heights, (float(spacing[0]), float(spacing[1])))


def _parse(path: Path) -> tuple[dict[str, float], Floats]:
    """The header, and (rows, columns) samples with the southern row first. A void that is a word is NaN."""
    lines = read_number_lines(path, LARGEST_FILE)
    header: dict[str, float] = {}
    void_words, parts = set(_VOID_WORDS), [np.zeros(0)]

    def number_of(word: str) -> float:
        try:
            return math.nan if word.lower() in void_words else float(word)
        except ValueError:
            raise InputError(f"{path}, line {line}: expected numbers, not {word[:20]!r}") from None

    for line, words in enumerate(map(str.split, lines), 1):
        key = words[0].lower() if words else ""
        if len(parts) == 1 and (key := _SYNONYMS.get(key, key)) in _KEYS:
            if len(words) != 2 or key in header:
                raise InputError(f"{path}, line {line}: {words[0]} must be given once, with one value")
            if key == "nodata_value" and not _is_number(words[1]):
                void_words.add(words[1].lower())
            header[key] = number_of(words[1])
        elif len(parts) == 1 and len(words) == 2 and key[0].isalpha() and key not in void_words:
            continue  # Some programs add keys of their own, such as a byte order.
        elif words:
            try:
                parts.append(np.array(words, float))
            except ValueError:
                parts.append(np.array(list(map(number_of, words))))

    sizes = header.get("nrows", 0), header.get("ncols", 0)
    spacing = [header.get(key, header.get("cellsize", 0)) for key in ("dx", "dy")]
    if not all(0 < value < 1e30 for value in (*sizes, *spacing)):
        raise InputError(f"{path} needs a header with ncols, nrows and cellsize, each above zero")
    values, (rows, columns) = np.concatenate(parts), map(int, sizes)
    if len(values) != rows * columns:
        cause = (
            "it is cut short"
            if len(values) < rows * columns
            else "its header is wrong, or its numbers have thousands separators"
        )
        raise InputError(
            f"{path}, line {len(lines)}: {len(values):,} heights, not {columns:,} by {rows:,}: {cause}"
        )
    return header, values.reshape(rows, columns)[::-1]


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def _declared_units(path: Path, choice: str) -> GridUnits | None:
    """Those that the .prj and the user give between them."""
    prj = next((file for file in map(path.with_suffix, (".prj", ".PRJ")) if file.is_file()), None)
    units = agreed_units(read_prj(prj) if prj else None, choice, "its .prj")
    if prj and not units:
        raise InputError(f"{prj.name} is cut short, or names no unit that is known: set Units")
    return units


def _evident_units(corner: Floats, spacing: Floats, box: Floats) -> GridUnits:
    """Those that the header leaves no doubt of.

    Cells that divide a minute of arc evenly, as SRTM's do, are in degrees. A grid that is off the globe,
    coarser than a degree, or at the origin and so not placed at all, is not.
    """
    if is_on_the_globe(box):
        to_a_minute = 1 / (60 * spacing[1])
        if to_a_minute > 0.5 and abs(to_a_minute - np.rint(to_a_minute)) < 0.01:
            return CHOICES["DEGREES"]
        if corner.any() and spacing.max() <= 1:
            raise InputError(
                f"its cell size of {spacing[0]:g} could be in metres or in degrees: "
                "put its .prj beside it, or set Units"
            )
    return CHOICES["METRES"]
