"""The units in a .prj file, which holds well-known text (WKT 1 or 2) or Arc/Info's older list of keys."""

import math
import re
from pathlib import Path

from .grid_units import FOOT, WEB_MERCATOR, GridUnits
from .text import read_text

_LARGEST_FILE = 10**6
_ARC_INFO = {"METERS": 1.0, "METRES": 1.0, "FEET": FOOT}
_UNIT = r'\b(?:{})?UNIT\s*[\[(]\s*"[^"]*"\s*,\s*(\d*\.?\d+(?:E[-+]?\d+)?)\s*[,\])]'


def read_prj(path: Path) -> GridUnits | None:
    """None if the file names no unit that is known."""
    text = read_text(path, _LARGEST_FILE).upper()
    if keys := dict(re.findall(r"(?m)^\s*(Z?UNITS)\s+(\w+)\s*$", "\n".join(text.splitlines()))):
        up, across = _ARC_INFO.get(keys.get("ZUNITS", "")), keys.get("UNITS", "")
        if across == "DD":
            return GridUnits(1.0, up, is_geographic=True)
        return GridUnits(_ARC_INFO[across], up) if across in _ARC_INFO else None

    level, *upright = re.split(r"\bVERT(?:_CS|CS|CRS)\s*[\[(]", text, maxsplit=1)
    is_geographic = bool(re.search(r"\bGEO[GD]CR?S", level)) and not re.search(r"\bPROJCR?S", level)
    # The last unit is that of the axes. Earlier ones are the ellipsoid's and the parameters'.
    across = _last_unit(level, "ANGLE" if is_geographic else "LENGTH")
    if not across or text.count("[") != text.count("]"):
        return None
    return GridUnits(
        math.degrees(across) if is_geographic else across,
        _last_unit("".join(upright), "LENGTH"),
        is_geographic,
        bool(WEB_MERCATOR.search(level)),
    )


def _last_unit(text: str, kind: str) -> float | None:
    sizes = [size for size in map(float, re.findall(_UNIT.format(kind), text)) if 0 < size < math.inf]
    return sizes[-1] if sizes else None
