"""The settings of repair and of averaged normals."""

import math

from . import Settings, setting
from .findings import KINDS


class RepairSettings(Settings):
    stitch_seams: bool = setting(True, "Join borders that lie on each other")
    tolerance: float = setting(
        0.0,
        "Widest gap to stitch, in the scene. Zero allows only for rounding",
        low=0.0,
        slider_high=0.1,
        unit="DISTANCE",
        when={"stitch_seams": (True,)},
        zero_is_automatic=True,
    )
    remove_degenerate: bool = setting(
        True, "Remove edges with no length and faces with no area, leaving no gap", advanced=True
    )
    remove_duplicates: bool = setting(
        True, "Remove faces that repeat another, other than as its back", advanced=True
    )
    separate: bool = setting(
        True,
        "Give each surface its own copy of the edges and vertices at which it touches another",
        label="Separate Non-Manifold",
        advanced=True,
    )
    orient: bool = setting(
        True, "Wind neighbours alike, and turn closed shells outwards", label="Orient Outwards", advanced=True
    )
    fill_holes: bool = setting(True, "Cover holes, but never a sheet's outer border")
    hole_sides: int = setting(
        4,
        "Fill every hole with up to this many edges",
        low=0,
        slider_high=100,
        when={"fill_holes": (True,)},
        advanced=True,
    )
    hole_area: float = setting(
        0.1,
        "Also fill holes up to this share of a shell's area. In an open sheet, only those of up to 8 edges",
        low=0.0,
        high=1.0,
        unit="FACTOR",
        when={"fill_holes": (True,)},
        advanced=True,
    )
    cap_open_ends: bool = setting(
        False,
        "Fill openings of any size, even a bowl's or a relief's, unless the sheet is flat",
        when={"fill_holes": (True,)},
    )
    remove_loose: bool = setting(False, "Remove the edges and vertices that belong to no face", advanced=True)


class NormalSettings(Settings):
    weighting: str = setting(
        "ANGLE",
        "How much say each face has",
        choices={
            "EVEN": "The same",
            "AREA": "By its area, so large faces stay flat",
            "ANGLE": "By its angle at the vertex",
        },
    )
    crease_angle: float = setting(
        math.radians(60), "Edges that bend more than this stay sharp", low=0, high=math.pi, unit="ANGLE"
    )
    keep_sharp: bool = setting(False, "Edges that are marked sharp stay so too")


class FindingChoice(Settings):
    kind: str = setting("holes", "What to select", choices={name: kind.help for name, kind in KINDS.items()})
