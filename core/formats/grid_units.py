"""What the numbers of an elevation grid measure, and how they become metres on the ground."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from .heightmaps import MERCATOR_RADIUS, ground_spacing

FOOT = 0.3048
WEB_MERCATOR = re.compile(r"PSEUDO.MERCATOR|MERCATOR.AUXILIARY.SPHERE", re.IGNORECASE)


@dataclass(frozen=True)
class GridUnits:
    across: float
    """The unit of its coordinates: in degrees if it is geographic, and otherwise in metres."""
    up: float | None = None
    """The unit of its heights in metres, if that is known."""
    is_geographic: bool = False
    is_web_mercator: bool = False

    def ground_spacing(self, spacing: Floats, points: Floats) -> tuple[float, float]:
        """The metres for a (2,) spacing, amid some (points, 2) of the grid."""
        (east, north), points = (spacing * self.across).tolist(), points * self.across
        middle = float(points[:, 1].mean())
        if self.is_geographic:
            if not is_on_the_globe(points):
                raise InputError(
                    "as degrees, its cells would be off the globe: correct its projection, or Units"
                )
            return ground_spacing(east, north, middle)
        stretch = math.cosh(min(abs(middle) / MERCATOR_RADIUS, math.pi)) if self.is_web_mercator else 1
        return east / stretch, north / stretch


CHOICES = {
    "METRES": GridUnits(1.0, 1.0),
    "DEGREES": GridUnits(1.0, 1.0, is_geographic=True),
    "FEET": GridUnits(FOOT, FOOT),
    "FEET_ACROSS": GridUnits(FOOT, 1.0),
}


def agreed_units(own: GridUnits | None, choice: str, source: str) -> GridUnits | None:
    """Those that a file and the user give between them. `source` names where the file's own are from."""
    chosen = CHOICES.get(choice)
    if not own:
        return chosen
    if not chosen:
        if not (own.up or own.is_geographic or own.across == 1):
            raise InputError(
                f"{source} gives cells that are not in metres, and no unit for the heights: "
                "set Units to Feet, or to Feet Across if the heights are in metres"
            )
        return own
    sizes = np.array([(own.across, own.up or chosen.up), (chosen.across, chosen.up)])
    if own.is_geographic != chosen.is_geographic or not np.allclose(sizes[0], sizes[1], rtol=1e-4):
        raise InputError(f"{source} gives other units: set Units to Auto, or correct {source}")
    return replace(own, up=own.up or chosen.up)


def is_on_the_globe(points: Floats) -> bool:
    """Whether (..., 2) points could be longitudes and latitudes, give or take some rounding."""
    return bool((np.abs(points) <= (360.01, 90.01)).all())
