"""The settings of what covers land, and of its rivers and lakes."""

from typing import Any

from . import Settings, setting

_LINE: dict[str, Any] = {"low": 0.0, "slider_high": 1.5, "zero_is_automatic": True, "section": "Surface"}
_COLOUR: dict[str, Any] = {
    "low": 0.0,
    "high": 1.0,
    "unit": "COLOUR",
    "zero_is_automatic": True,
    "section": "Surface",
}
_AUTO = 0.0, 0.0, 0.0


class CoverSettings(Settings):
    """Whatever is left at zero, or black, is taken from the climate."""

    climate: str = setting(
        "AUTO",
        "What grows and lies on the land",
        choices={
            "AUTO": "The one that suits the preset, or the land's steepness",
            "ALPINE": "Meadows, conifers, grey rock and snow",
            "TEMPERATE": "Pasture and woods",
            "TROPICAL": "Dense forest, dark rock and pale beaches",
            "DESERT": "Sand between bare hills",
            "DUNES": "Rippled sand alone",
            "CANYON": "Banded red rock and scrub",
            "WORLD": "Forests, deserts and ice caps, by latitude",
        },
        section="Surface",
    )
    snow_line: float = setting(0.0, "Where snow starts, as a fraction of the land's height", **_LINE)
    tree_line: float = setting(0.0, "Where forest ends, as a fraction of the land's height", **_LINE)
    grass_colour: tuple[float, ...] = setting(_AUTO, "Of open ground", **_COLOUR)
    forest_colour: tuple[float, ...] = setting(_AUTO, "Of woods and scrub", **_COLOUR)
    rock_colour: tuple[float, ...] = setting(_AUTO, "Of cliffs, and of the scree below them", **_COLOUR)
    sand_colour: tuple[float, ...] = setting(_AUTO, "Of beaches and deserts", **_COLOUR)


class WaterSettings(Settings):
    rivers: float = setting(
        0.5, "How far up the valleys the streams start. At 0 there are none", low=0.0, high=1.0, unit="FACTOR"
    )
    lakes: float = setting(
        0.5, "How small a basin can be and hold a lake. At 0 there are none", low=0.0, high=1.0, unit="FACTOR"
    )
    width: float = setting(
        1.0, "How wide the rivers are, beside what is usual", low=0.1, high=10.0, slider_high=4.0
    )
    meander: float = setting(0.5, "How far rivers wind on level ground", low=0.0, high=1.0, unit="FACTOR")
    colour: tuple[float, ...] = setting(
        (0.02, 0.058, 0.07), "Of deep water", low=0.0, high=1.0, unit="COLOUR"
    )
