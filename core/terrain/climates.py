"""What covers land in each climate, and in which colours."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..settings.cover import CoverSettings

Colour = tuple[float, ...]
NEVER = 9.0
"""A snow line or a tree line that no land reaches."""


@dataclass(frozen=True)
class Climate:
    """Colours are linear albedos, heights are values of the height mask, and slopes are in degrees."""

    name: str
    grass: Colour = 0.12, 0.15, 0.05
    forest: Colour = 0.03, 0.06, 0.024
    rock: Colour = 0.16, 0.15, 0.138
    sand: Colour = 0.42, 0.35, 0.24
    snow_line: float = NEVER
    tree_line: float = NEVER
    woods: float = 0.5
    """About how much of the land below the tree line is forest."""
    desert: float = 0.0
    """About how much of the land is sand."""
    cliffs: float = 47.0
    """The slope at which half of the ground is bare rock."""
    strata: float = 0.3
    """How strongly the rock is banded, from 0 to 1."""
    crown: float = 5.5
    """The width of a tree or a bush, in metres."""
    is_distant: bool = False
    """Whether it is seen from space, where layers fade into one another and high ground is bare."""
    follows_relief: bool = False
    """Whether gentle land is taken for low land, which has no snow and no tree line."""
    emphasis: float = 1.0
    """A factor on the relief as plants see it, so that they follow the shapes of gentle land too."""

    @property
    def colours(self) -> dict[str, Colour]:
        """Of each layer of cover, from the lowest to the one that lies on top."""
        rock, sand = np.array(self.rock), np.array(self.sand)
        return {
            "grass": self.grass,
            "forest": self.forest,
            "scree": tuple((1.3 * rock + 0.12 * sand).clip(0, 1).tolist()),
            "sand": self.sand,
            "mud": tuple((0.2 * rock + 0.07 * sand).tolist()),
            "rock": self.rock,
            "snow": (0.87, 0.89, 0.92),
        }

    @property
    def road(self) -> Colour:
        """Of packed dirt, which is paler than the gravel beside it."""
        return tuple((0.6 * np.array(self.rock) + 0.55 * np.array(self.sand) + 0.02).clip(0, 1).tolist())

    def changed_by(self, settings: CoverSettings) -> "Climate":
        """With those of the settings that are not automatic."""
        base = CLIMATES.get(settings.climate, self)
        lines = {name: getattr(settings, name) for name in ("snow_line", "tree_line")}
        colours = {name: getattr(settings, f"{name}_colour") for name in ("grass", "forest", "rock", "sand")}
        changes = {name: value for name, value in (lines | colours).items() if np.any(value)}
        return replace(base, **changes, follows_relief=base.follows_relief and not any(lines.values()))

    def on_slopes_of(self, degrees: float) -> "Climate":
        """As it is on land of this mean slope."""
        rise = self.follows_relief * float(np.interp(degrees, (8, 20), (0.8, 0)))
        emphasis = float(np.clip(18 / (degrees or 1), 1, 5)) if self.follows_relief else 1.0
        return replace(
            self, snow_line=self.snow_line + rise, tree_line=self.tree_line + rise, emphasis=emphasis
        )


_DESERT: dict[str, Any] = {"rock": (0.2, 0.125, 0.07), "sand": (0.62, 0.32, 0.115), "woods": 0, "desert": 2}
CLIMATES = {
    climate.name: climate
    for climate in (
        Climate("ALPINE", snow_line=0.54, tree_line=0.36, woods=0.62),
        Climate("TEMPERATE", grass=(0.15, 0.195, 0.055), forest=(0.038, 0.076, 0.025), woods=0.52),
        Climate(
            "TROPICAL",
            grass=(0.105, 0.16, 0.045),
            forest=(0.032, 0.074, 0.027),
            rock=(0.125, 0.11, 0.095),
            sand=(0.66, 0.55, 0.37),
            tree_line=0.95,
            woods=0.8,
            cliffs=62,
        ),
        Climate("DESERT", **_DESERT, cliffs=34, strata=0.5),
        Climate("DUNES", **_DESERT, cliffs=np.inf),
        Climate(
            "CANYON",
            grass=(0.31, 0.18, 0.085),
            forest=(0.065, 0.075, 0.038),
            rock=(0.36, 0.135, 0.058),
            sand=(0.5, 0.25, 0.105),
            woods=0.3,
            desert=0.4,
            cliffs=42,
            strata=1,
            crown=2.5,
        ),
        Climate(
            "WORLD",
            rock=(0.19, 0.14, 0.095),
            sand=(0.44, 0.3, 0.15),
            snow_line=0.62,
            tree_line=0.55,
            woods=0.85,
            desert=0.2,
            strata=0,
            is_distant=True,
        ),
    )
}
UNKNOWN = replace(CLIMATES["ALPINE"], follows_relief=True)
"""That of land which no preset made."""
_OF_PRESETS = {
    "MOUNTAINS": "ALPINE",
    "HILLS": "TEMPERATE",
    "DUNES": "DUNES",
    "ISLAND": "TROPICAL",
    "MESA": "CANYON",
    "PLANET": "WORLD",
}


def climate_of(settings: CoverSettings) -> Climate:
    """The one that a terrain's settings ask for."""
    preset = getattr(settings, "preset", "")
    return (CLIMATES[_OF_PRESETS[preset]] if preset else UNKNOWN).changed_by(settings)
