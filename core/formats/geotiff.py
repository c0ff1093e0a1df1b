"""GeoTIFF: a TIFF whose tags say how far apart its samples are, and in what units (OGC 19-008r4)."""

import math
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..arrays import Flags, Floats
from ..errors import InputError, about
from .grid_units import FOOT, WEB_MERCATOR, GridUnits, agreed_units
from .height_pictures import decode_heights
from .heightmaps import LARGEST_FILE, is_void, without_voids
from .storage import read_bytes
from .tiff import FLOAT, SIGNED, Page, Tag, read_pages

# Geographic keys, and the values that they take.
_MODEL, _ANGULAR_UNIT, _PROJECTION, _LINEAR_UNIT, _UNIT_SIZE, _VERTICAL_UNIT = (
    1024,
    2054,
    3072,
    3076,
    3077,
    4099,
)
_GEOGRAPHIC, _DEGREE, _METRE, _US_FOOT = 2, 9102, 9001, 1200 / 3937
_METRES = {_METRE: 1.0, 9002: FOOT, 9003: _US_FOOT, 9036: 1000.0}
_DEGREES = {9101: math.degrees(1), _DEGREE: 1.0, 9103: 1 / 60, 9104: 1 / 3600, 9105: 0.9, 9122: 1.0}
_MERCATORS, _UTM = (3395, 3785, 3857), range(32601, 32761)
_ALPHAS, _MASK, _WHITE_IS_ZERO, _RGB = (1, 2), 4, 0, 2
_UNIT_NAMES = {
    r"\bftus\b|us.?survey|foot.us|us.ft": _US_FOOT,
    r"\bft\b|f[oe][oe]t": FOOT,
    r"^m$|met(er|re)": 1.0,
}


def read_geotiff(
    path: Path, read_image: Callable[[Path], Floats], units: str = "AUTO", encoding: str = "AUTO"
) -> tuple[Floats, tuple[float, float] | None, bool]:
    """The first band's (rows, columns) heights from the south, their spacing, and whether those are true.

    Both are in metres, but a plain picture has no spacing, and its greys run from 0 to 1. `units` says
    whatever the file does not, and `encoding` is for colours.
    """
    contents = read_bytes(path, LARGEST_FILE)
    with about(path):
        page, *others = read_pages(contents)
        steps, middle = _placement(page)
        known = agreed_units(_own_units(page), units, "the file") if steps.all() else GridUnits(1.0)
        if not known:
            raise InputError("it names no unit that is known: set Units")
        spacing = known.ground_spacing(np.abs(steps), middle[None]) if steps.all() else None
        samples, voids, is_true = _samples(page, read_image, encoding, bool(spacing))
        for mask in (other for other in others if other.number(Tag.SUBFILE_TYPE) == _MASK):
            voids |= ~(mask.band(0, read_image) > 0)
        scale, offset = _number(_metadata(page, "scale") or "1"), _number(_metadata(page, "offset") or "0")
    samples[voids] = 0
    heights = (samples * np.float32(scale) + np.float32(offset)) * np.float32(known.up or 1)
    upright = np.s_[:: 1 if steps[1] > 0 else -1, :: -1 if steps[0] < 0 else 1]
    return without_voids(path, heights[upright], voids[upright]), spacing, is_true


def _samples(
    page: Page, read_image: Callable[[Path], Floats], encoding: str, is_placed: bool
) -> tuple[Floats, Flags, bool]:
    """(rows, columns) samples and voids with the top row first, and whether they are true heights."""
    (kind, bits), samples = page.sample_type, page.band(0, read_image)
    nodata, bands = page.text(Tag.GDAL_NODATA), page.number(Tag.BANDS, 1)
    voids = is_void(samples, _number(nodata) if nodata else None)
    if page.number(Tag.EXTRA_SAMPLES) in _ALPHAS and bands in (2, 4):
        voids |= page.band(bands - 1, read_image) == 0
    is_colour = page.number(Tag.PHOTOMETRIC) == _RGB and bands > 2
    if kind in (SIGNED, FLOAT) or (is_placed and not is_colour):
        return samples, voids, True
    white = np.float32(2**bits - 1)
    if is_colour:
        colours = samples, page.band(1, read_image), page.band(2, read_image)
        shown = (
            ~voids if not nodata else ~np.logical_and.reduce([is_void(c, _number(nodata)) for c in colours])
        )
        return decode_heights(np.stack([*colours, shown * white], axis=2) / white, encoding)
    is_negative = page.number(Tag.PHOTOMETRIC, 1) == _WHITE_IS_ZERO
    return (white - samples if is_negative else samples) / white, voids, False


def _placement(page: Page) -> tuple[Floats, Floats]:
    """The (2,) steps east along a row and north down a column, and the (2,) middle. Zeros if it has none."""
    half = np.array([page.number(Tag.WIDTH), page.number(Tag.LENGTH)]) / 2
    matrix, scale, tie = (
        page.tags.get(tag, np.zeros(0)) for tag in (Tag.TRANSFORMATION, Tag.PIXEL_SCALE, Tag.TIEPOINT)
    )
    if len(scale) >= 2 and len(tie) >= 6:
        steps = scale[:2] * (1, -1)
        middle = tie[3:5] + (half - tie[:2]) * steps
    elif len(matrix) == 16 and np.abs(matrix[[1, 4]]).max() <= 1e-6 * abs(matrix[0]):
        steps = matrix[[0, 5]]
        middle = matrix[[3, 7]] + half * steps
    elif len(matrix) or len(tie):
        raise InputError("its rows do not run east: straighten it with gdalwarp")
    else:
        return np.zeros(2), np.zeros(2)
    if not (np.abs(middle).max() < 1e12 and all(1e-12 < abs(step) < 1e9 for step in steps)):
        raise InputError("its tags give no place on the Earth: it is damaged")
    return steps, middle


def _own_units(page: Page) -> GridUnits | None:
    """By its keys. Where those give only the EPSG number of a system, its name says if that is in feet."""
    keys = _geo_keys(page)
    name = page.text(Tag.GEO_TEXT).partition("|")[0]
    level, _, upright = name.partition(" + ")
    up = _unit_named(_metadata(page, "unittype")) or _METRES.get(int(keys.get(_VERTICAL_UNIT, 0)))
    up = up or ((_unit_named(upright) or 1.0) if upright else None)
    if keys.get(_MODEL) == _GEOGRAPHIC:
        degrees = _DEGREES.get(int(keys.get(_ANGULAR_UNIT, _DEGREE)))
        return GridUnits(degrees, up, is_geographic=True) if degrees else None
    across = _METRES.get(int(keys.get(_LINEAR_UNIT, 0))) or keys.get(_UNIT_SIZE)
    if not across and _PROJECTION in keys and _LINEAR_UNIT not in keys:
        # The state planes of 1927 are in feet, and their names do not say so.
        is_metric = keys[_PROJECTION] in _UTM or "UTM" in level or (" / " in level and "NAD27" not in level)
        across = _unit_named(level) or float(is_metric)
    is_mercator = keys.get(_PROJECTION) in _MERCATORS or bool(WEB_MERCATOR.search(page.text(Tag.GEO_TEXT)))
    return GridUnits(across, up, is_web_mercator=is_mercator) if across else None


def _geo_keys(page: Page) -> dict[int, float]:
    """Those that are numbers. A row of the directory is a key, the tag that holds it, a count and a place."""
    directory, doubles = (page.tags.get(tag, np.zeros(0)).tolist() for tag in (Tag.GEO_KEYS, Tag.GEO_DOUBLES))
    rows = zip(directory[4::4], directory[5::4], directory[7::4], strict=False)
    return {
        key: doubles[value] if holder else value
        for key, holder, value in rows
        if not holder or (holder == Tag.GEO_DOUBLES and value < len(doubles))
    }


def _metadata(page: Page, role: str) -> str:
    """What GDAL has noted of the first band."""
    found = re.search(rf'sample="0" role="{role}">([^<]*)<', page.text(Tag.GDAL_METADATA))
    return found[1] if found else ""


def _unit_named(text: str) -> float | None:
    return next((size for name, size in _UNIT_NAMES.items() if re.search(name, text, re.IGNORECASE)), None)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"its tags have {text[:20]!r} where a number belongs") from None
