"""The settings of solid textures, projection and displacement."""

import math

from . import Settings, setting

PATTERNS = {
    "MARBLE": "Thin, wandering veins",
    "WOOD": "Rings round the object's Z",
    "GRANITE": "Fine speckles",
    "CLOUDS": "Soft billows",
    "CHECKER": "Cubes, light and dark in turn",
}


class SolidSettings(Settings):
    pattern: str = setting("MARBLE", "The solid texture", choices=PATTERNS)
    scale: float = setting(
        0.0,
        "The size of its features. Zero takes a third of the object's",
        low=0,
        unit="DISTANCE",
        zero_is_automatic=True,
    )
    distortion: float = setting(
        1.0, "How far noise bends it", low=0, high=20, when={"pattern": ("MARBLE", "WOOD")}
    )
    seed: int = setting(0, "Each number gives another piece of it", low=0, high=2**31 - 1)


class ProjectionSettings(Settings):
    projection: str = setting(
        "BOX",
        "The shape that the picture is wrapped round",
        choices={
            "PLANAR": "Straight down Z",
            "BOX": "From whichever side a face looks to",
            "CYLINDRICAL": "Round Z, with flat ends",
            "SPHERICAL": "By longitude and latitude",
        },
    )
    repeats: tuple[float, ...] = setting((1.0, 1.0), "How often it fits, each way")
    offset: tuple[float, ...] = setting((0.0, 0.0), "How far it is slid, in its own widths", advanced=True)
    rotation: float = setting(
        0.0, "How far it is turned", low=-2 * math.pi, high=2 * math.pi, unit="ANGLE", advanced=True
    )
    shear: float = setting(0.0, "How far it leans", low=-100, high=100, advanced=True)


TILES = {
    "CHECKER": "Squares, tinted to show which way is up",
    "BRICKS": "Courses of brick",
    "STRIPES": "Upright bands",
}

_ADAPTIVE = {"detail": ("TOLERANCE",)}


class ReliefSettings(SolidSettings):
    pattern: str = setting("CLOUDS", "The solid texture, if there is no image", choices=PATTERNS)
    height: float = setting(
        0.0,
        "From the texture's black to its white. Zero suits the size of its features",
        unit="DISTANCE",
        zero_is_automatic=True,
    )


class DisplaceSettings(ReliefSettings):
    base: str = setting(
        "FLAT",
        "What is displaced",
        choices={"FLAT": "The faces as they are", "NPATCH": "The faces rounded as N-patches"},
    )
    detail: str = setting(
        "TOLERANCE",
        "How to choose the faces",
        choices={"TOLERANCE": "As few as follow the texture", "UNIFORM": "The same number everywhere"},
    )
    tolerance: float = setting(
        0.0,
        "The error allowed in height. Zero takes a twentieth of Height",
        low=0,
        unit="DISTANCE",
        when=_ADAPTIVE,
        zero_is_automatic=True,
    )
    segments: int = setting(
        8, "Segments on each edge", low=1, high=4096, slider_high=64, when={"detail": ("UNIFORM",)}
    )
    midlevel: float = setting(
        0.5, "The value that stays where it is", low=0, high=1, unit="FACTOR", advanced=True
    )
    vertex_group: str = setting("", "Height by weight", refers_to="VERTEX_GROUP", advanced=True)
