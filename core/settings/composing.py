"""The settings of stamps and paths, which reshape a terrain where an object stands."""

from math import radians

from . import Settings, setting

_RAISE_OR_LOWER = {"mode": ("RAISE", "LOWER")}


class StampSettings(Settings):
    mode: str = setting(
        "RAISE",
        "What the stamp does to the land",
        choices={
            "RAISE": "Lift the land to the top of the shape, or add the heightmap to it",
            "LOWER": "Dig down to the underside of the shape, or subtract the heightmap",
            "FLATTEN": "Make a plot at the base of the shape, which erosion leaves alone",
        },
    )
    falloff: float = setting(
        0.0,
        "The width of the soft edge. Zero suits it to the stamp's size and to the height of its rim",
        low=0.0,
        unit="DISTANCE",
        zero_is_automatic=True,
    )
    strength: float = setting(1.0, "How much of the way the land moves", low=0.0, high=1.0, unit="FACTOR")
    roughness: float = setting(
        0.5,
        "How far a mesh's shape is broken up into spurs and hollows",
        low=0.0,
        high=1.0,
        unit="FACTOR",
        when=_RAISE_OR_LOWER,
    )
    erosion: float = setting(
        0.5,
        "How deeply rivers cut into the new ground",
        low=0.0,
        high=1.0,
        unit="FACTOR",
        when=_RAISE_OR_LOWER,
    )
    seed: int = setting(
        0, "Each number gives different detail", low=0, high=2**31 - 1, when=_RAISE_OR_LOWER, advanced=True
    )


class Stamping(StampSettings):
    source: str = setting(
        "", "The stamp, if not the selected objects", label="Stamp", refers_to="OBJECT", leads=True
    )
    image: str = setting(
        "",
        "Heights to stamp in place of the object's shape, stretched over its width and depth",
        label="Heightmap",
        refers_to="IMAGE",
        when=_RAISE_OR_LOWER,
    )


class PathSettings(Settings):
    kind: str = setting(
        "ROAD",
        "What the curve becomes",
        choices={
            "ROAD": "Level from side to side, through cuttings and over embankments",
            "RIVER": "A bed that only descends, from the higher end to the lower",
        },
    )
    width: float = setting(
        0.0,
        "From edge to edge, times the radius of each point of the curve. Zero suits it to the land",
        low=0.0,
        unit="DISTANCE",
        zero_is_automatic=True,
    )
    heights: str = setting(
        "LAND",
        "Where its heights come from",
        choices={"LAND": "The ground under the curve, seen from above", "CURVE": "The curve's own heights"},
    )
    grade: float = setting(
        radians(10),
        "The steepest that the road climbs. 10° is a grade of 18%",
        label="Steepest Grade",
        low=0.0,
        high=radians(45),
        unit="ANGLE",
        when={"kind": ("ROAD",), "heights": ("LAND",)},
    )
    depth: float = setting(
        0.0,
        "Of the bed below its banks. Zero takes a tenth of the width",
        low=0.0,
        unit="DISTANCE",
        zero_is_automatic=True,
        when={"kind": ("RIVER",)},
    )
    bank_angle: float = setting(
        radians(35),
        "The slope of the banks at its edges. Tall ones steepen until they meet the land",
        low=radians(5),
        high=radians(85),
        unit="ANGLE",
    )


class Carving(PathSettings):
    source: str = setting(
        "", "The curve, if not the selected ones", label="Curve", refers_to="CURVE", leads=True
    )
