"""The settings of inspection and repair, of simplification and of averaged normals."""

import math

from . import Settings, setting
from .findings import KINDS
from .surfaces import MOST_SEGMENTS


class InspectSettings(Settings):
    min_thickness: float = setting(
        0.0,
        "Find walls and rods that are thinner than this, in the scene. Zero does not check",
        low=0.0,
        slider_high=0.1,
        unit="DISTANCE",
    )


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
        True,
        "Wind neighbours alike, and turn solids that are inside out",
        label="Orient Outwards",
        advanced=True,
    )
    turn_rooms: bool = setting(
        False,
        "Also turn shells that may be meant to face inwards, such as rooms and outlines",
        when={"orient": (True,)},
        advanced=True,
    )
    fill_holes: bool = setting(True, "Cover missing faces and the ragged holes of a scan")
    hole_sides: int = setting(
        0,
        "Also fill every opening with up to this many edges, even if it may be meant",
        low=0,
        slider_high=100,
        when={"fill_holes": (True,)},
        advanced=True,
    )
    hole_area: float = setting(
        0.0,
        "Also fill every opening under this share of its shell's area, even if it may be meant",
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


def _symmetry() -> str:
    choices = {
        "NONE": "Treat each part as suits it",
        **{axis: f"Along the object's {axis} axis" for axis in "XYZ"},
    }
    return setting("NONE", "Keep the two halves alike, wherever they are mirror images now", choices=choices)


class SimplifySettings(Settings):
    """Giving `triangles` or `tolerance` is enough to make that the target."""

    implied = {name: ("target", name.upper()) for name in ("ratio", "triangles", "tolerance")}  # noqa: RUF012

    target: str = setting(
        "RATIO",
        "When to stop",
        choices={
            "RATIO": "At a share of each object's triangles",
            "TRIANGLES": "At a number of triangles, which the selected objects share by where it shows most",
            "TOLERANCE": "Before the surface would move further than a distance",
        },
    )
    ratio: float = setting(
        0.25,
        "The share of the triangles to keep",
        low=0.0,
        high=1.0,
        unit="FACTOR",
        when={"target": ("RATIO",)},
    )
    triangles: int = setting(
        5000,
        "How many triangles to keep",
        low=1,
        slider_high=100_000,
        when={"target": ("TRIANGLES",)},
    )
    tolerance: float = setting(
        0.0,
        "Greatest distance from the old surface, in the scene. Zero takes 1/2000 of the object's size",
        low=0.0,
        slider_high=0.1,
        unit="DISTANCE",
        when={"target": ("TOLERANCE",)},
        zero_is_automatic=True,
    )
    symmetry: str = _symmetry()
    lock_borders: bool = setting(False, "Leave open borders exactly as they are, so that tiles still meet")
    vertex_group: str = setting(
        "",
        "Keep more detail where this group's weights are higher, and all of it at 1",
        label="Protect",
        refers_to="VERTEX_GROUP",
    )


class SimplifiedLevel(SimplifySettings):
    source: str = setting(
        "", "The object whose mesh is simplified", label="Level 0", refers_to="MESH", advanced=True
    )


class LevelSettings(Settings):
    levels: int = setting(
        3,
        "How many there are to be, counting level 0",
        low=2,
        high=7,
    )
    ratio: float = setting(
        0.25,
        "The share of the triangles of the one before that each level keeps",
        low=0.01,
        high=0.9,
        unit="FACTOR",
    )
    symmetry: str = _symmetry()
    lock_borders: bool = setting(
        False, "Leave open borders exactly as they are, so that tiles of any level meet"
    )
    group: bool = setting(
        True, "Put the levels under an empty, which an FBX holds as a LodGroup", advanced=True
    )
    segments: int = setting(
        1,
        "Above 1, first smooth with N-Patches the objects that are not smoothed yet",
        low=1,
        high=MOST_SEGMENTS,
        slider_high=16,
        advanced=True,
    )


class LevelChoice(Settings):
    level: int = setting(0, "The one to show, from 0 for the finest", low=0)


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
