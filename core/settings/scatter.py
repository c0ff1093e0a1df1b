"""The settings of Scatter, and of its export."""

import math
from typing import Any, ClassVar

from . import Settings, setting

_SHARE: dict[str, Any] = {"low": 0.0, "high": 1.0, "unit": "FACTOR"}
_ANGLE: dict[str, Any] = {"low": 0.0, "high": math.pi, "unit": "ANGLE"}
_LENGTH: dict[str, Any] = {"low": 0.0, "high": 1e9, "unit": "DISTANCE"}
_WHOLE = 0.0, 1.0


class ScatterSettings(Settings):
    preset_fills = True
    implied: ClassVar = {"count": ("amount", "COUNT"), "density": ("amount", "DENSITY")}

    preset: str = setting(
        "CONIFERS",
        "What to scatter, which sets everything else",
        choices={
            "CONIFERS": "A forest of spruces",
            "BROADLEAF": "Woods of oaks and birches",
            "BUSHES": "Shrubs on open ground and along the edges of woods",
            "ROCKS": "Boulders and stones, most of them below cliffs",
            "CUSTOM": "An object of your own, or those of a collection",
        },
    )
    amount: str = setting(
        "AUTO",
        "How to say how many",
        choices={
            "AUTO": "As many as look natural on this surface",
            "COUNT": "An exact number",
            "DENSITY": "So many for each unit of area",
        },
    )
    count: int = setting(
        1000, "How many in all", low=1, high=10**8, slider_high=10**6, when={"amount": ("COUNT",)}
    )
    density: float = setting(
        0.01,
        "How many to a square unit, where the rules favour them most",
        low=0.0,
        high=1e12,
        when={"amount": ("DENSITY",)},
    )
    scale: float = setting(
        0.0,
        "Zero gives the real size, or one to suit a surface that is too small for that",
        low=0.0,
        high=1e6,
        slider_high=3.0,
        zero_is_automatic=True,
    )
    seed: int = setting(0, "Each number gives other places", low=0, high=2**31 - 1)

    spacing: float = setting(
        1.0,
        "At 1 neighbours can just touch, and below it they mingle",
        low=0.0,
        high=100.0,
        section="Pattern",
    )
    clumping: float = setting(0.6, "How far they gather in groups", section="Pattern", **_SHARE)
    clump_size: float = setting(
        10.0, "The width of a group, in widths of an item", low=1.0, high=1e4, section="Pattern"
    )
    variation: float = setting(
        0.3,
        "How much larger or smaller one can be: 1 doubles and halves",
        low=0.0,
        high=9.0,
        section="Pattern",
    )
    turn: float = setting(math.pi, "How far one can turn either way", section="Pattern", **_ANGLE)
    lean: float = setting(0.05, "How far one can lean", section="Pattern", **_ANGLE)
    align: float = setting(0.0, "From upright at 0, to square on the slope at 1", section="Pattern", **_SHARE)

    habitat: str = setting(
        "GREEN",
        "Which part of a Facetry terrain to keep to",
        choices={
            "FOREST": "Its forests, with a few strays on the grass",
            "OPEN": "Its grass, and the edges of its forests",
            "STONY": "Its scree above all, at any height",
            "GREEN": "Anywhere below the tree line",
            "DRY": "Anywhere but in water and on roads",
            "ANY": "Anywhere",
        },
        section="Rules",
    )
    min_slope: float = setting(0.0, "Gentler ground stays bare", section="Rules", **_ANGLE)
    max_slope: float = setting(math.radians(42), "Steeper ground stays bare", section="Rules", **_ANGLE)
    height_range: tuple[float, ...] = setting(
        _WHOLE, "The lowest and highest places, as fractions of the surface's height", section="Rules"
    )
    moisture_range: tuple[float, ...] = setting(
        _WHOLE, "The driest and wettest places, by a terrain's moisture", section="Rules"
    )
    mask: str = setting("", "A vertex group or attribute that says where", section="Rules")
    mask_range: tuple[float, ...] = setting(
        _WHOLE,
        "The values of Mask that mean none and most. Put the higher first to avoid high values",
        section="Rules",
    )
    avoid_earlier: bool = setting(True, "Keep clear of the surface's earlier scatters", section="Rules")
    up: str = setting(
        "AUTO",
        "Which way is up",
        choices={
            "AUTO": "Outwards on a rounded body such as a planet, and otherwise Z",
            "Z": "The scene's Z",
            "NORMAL": "Outwards from each face, so that no face is steep",
        },
        section="Rules",
    )

    only_in_view: bool = setting(False, "Keep to what the camera frames, with a margin", section="Camera")
    thin_beyond: float = setting(
        0.0, "Thin them out beyond this distance from the camera. Zero does not", section="Camera", **_LENGTH
    )


class ScatterSystem(ScatterSettings):
    implied: ClassVar = ScatterSettings.implied | dict.fromkeys(("item", "sources"), ("preset", "CUSTOM"))

    item: str = setting(
        "", "The object to place, with its children", refers_to="OBJECT", when={"preset": ("CUSTOM",)}
    )
    sources: str = setting(
        "",
        "A collection of objects to choose among",
        label="Collection",
        refers_to="COLLECTION",
        when={"preset": ("CUSTOM",)},
    )
    tint: tuple[float, ...] = setting(
        (1.0, 1.0, 1.0),
        "A factor on the colours of a preset",
        low=0.0,
        unit="COLOUR",
        when={"preset": ("CONIFERS", "BROADLEAF", "BUSHES", "ROCKS")},
        section="Look",
    )
    viewport: str = setting(
        "AUTO",
        "What the viewport shows. A render always shows the items",
        choices={
            "AUTO": "The most that keeps it quick",
            "FULL": "The items themselves",
            "STAND_INS": "A simple shape of each one's size",
            "POINTS": "A dot for each",
        },
        section="Look",
    )
    camera: str = setting("", "The one to go by, if not the scene's", refers_to="CAMERA", section="Camera")
    source: str = setting("", "What they stand on", label="Surface", refers_to="OBJECT", advanced=True)


class ScatterExport(Settings):
    filepath: str = setting("", "The .csv or .glb file to write", label="File", refers_to="FILE")
    axes: str = setting(
        "BLENDER",
        "The axes and unit of a table. A .glb always has glTF's",
        choices={
            "BLENDER": "Z up and right-handed, in metres",
            "GLTF": "Y up and right-handed, in metres, as in Godot and three.js",
            "UNITY": "Y up and left-handed, in metres",
            "UNREAL": "Z up and left-handed, in centimetres",
        },
    )


_PRESETS: dict[str, dict[str, Any]] = {
    "CONIFERS": {"habitat": "FOREST", "spacing": 0.55, "variation": 0.5, "lean": 0.04, "clumping": 0.55},
    "BROADLEAF": {"habitat": "FOREST", "spacing": 0.55, "variation": 0.4, "clump_size": 6.0},
    "BUSHES": {"habitat": "OPEN", "spacing": 0.6, "variation": 0.7, "clumping": 0.97, "align": 0.4},
    "ROCKS": {
        "habitat": "STONY",
        "spacing": 0.7,
        "variation": 2.5,
        "clumping": 0.95,
        "clump_size": 14.0,
        "lean": 0.35,
        "align": 1.0,
    },
    "CUSTOM": {},
}


def scatter_preset(preset: str = "CONIFERS", **changes: Any) -> ScatterSettings:
    """The settings that suit one of the presets, with any changes."""
    return ScatterSettings(**{"preset": preset, **_PRESETS.get(preset, {}), **changes})
