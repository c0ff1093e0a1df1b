"""The settings of solid textures, projection and displacement."""

import math
from typing import Any

from . import Settings, setting
from .scene import SourceSettings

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


IMAGE_HELP = "An image of heights to use, through the UVs"


class Projecting(ProjectionSettings):
    image: str = setting("", "The picture, if not a pattern", refers_to="IMAGE")
    pattern: str = setting("CHECKER", "What to show where there is no image", choices=TILES)
    projector: str = setting(
        "", "The empty that steers it. One is added if there is none", refers_to="OBJECT", advanced=True
    )


_SIZE: dict[str, Any] = {"low": 1, "high": 16_384, "slider_high": 4096, "unit": "PIXELS"}


_CUSTOM: dict[str, Any] = {"low": 0, "unit": "COLOUR", "when": {"custom_colours": (True,)}}


_GREEN: dict[str, Any] = {
    "help": "Which way green points",
    "choices": {"UP": "For Blender, Unity and Godot", "DOWN": "For Unreal"},
}
_REACH: dict[str, Any] = {
    "help": "How far from the surface to look for detail. Zero measures the gap between the two",
    "low": 0,
    "unit": "DISTANCE",
    "advanced": True,
    "zero_is_automatic": True,
}


_SOURCE: dict[str, Any] = {
    "help": "The detailed mesh, if not the other selected ones",
    "refers_to": "MESH",
    "when": {"origin": ("AUTO", "MESH")},
}
_SOURCES: dict[str, Any] = _SOURCE | {
    "help": "A collection of detailed meshes",
    "refers_to": "COLLECTION",
    "advanced": True,
}


class Mapped(Settings):
    uvs: str = setting(
        "AUTO",
        "The UV map to bake through",
        label="UVs",
        choices={
            "AUTO": "The mesh's own, unless it is cramped, stretched or overlaps more than a mirror does",
            "OWN": "The mesh's own, if it has one",
            "FRESH": "A new one, named Baked",
        },
        advanced=True,
    )


class Baking(Mapped, SolidSettings):
    target: str = setting(
        "IMAGE",
        "Where it goes",
        choices={"IMAGE": "A packed image, through the UVs", "VERTICES": "A colour attribute"},
    )
    size: int = setting(1024, "The image's width and height", when={"target": ("IMAGE",)}, **_SIZE)
    custom_colours: bool = setting(False, "Use the three colours below, and not the pattern's own")
    first_colour: tuple[float, ...] = setting((0.02, 0.02, 0.02), "Where the texture is 0", **_CUSTOM)
    middle_colour: tuple[float, ...] = setting((0.3, 0.3, 0.3), "Where it is a half", **_CUSTOM)
    last_colour: tuple[float, ...] = setting((0.9, 0.9, 0.9), "Where it is 1", **_CUSTOM)


class NormalBaking(Mapped, ReliefSettings):
    origin: str = setting(
        "AUTO",
        "Where the normals come from",
        label="From",
        choices={
            "AUTO": "The first that there is of the image, the mesh, the recipe and the solid texture",
            "SOLID": "The solid texture",
            "IMAGE": "An image of heights",
            "MESH": "A detailed mesh",
            "RECIPE": "The shape before Simplify, or else the refined one, whose added faces then go",
        },
    )
    image: str = setting("", IMAGE_HELP, refers_to="IMAGE", when={"origin": ("AUTO", "IMAGE")})
    tiling: bool = setting(True, "The image repeats, so its edges join", when={"origin": ("AUTO", "IMAGE")})
    source: str = setting("", **_SOURCE)
    sources: str = setting("", **_SOURCES)
    size: int = setting(
        1024, "The map's size, if not an image's. It starts as large as the material's own", **_SIZE
    )
    green: str = setting("UP", **_GREEN)
    reach: float = setting(0.0, **_REACH)
    combine: bool = setting(True, "Keep the relief of the material's own normal map, in the new one")


class MapSettings(Settings):
    size: int = setting(2048, "The width and height of every map", **_SIZE)
    uvs: str = setting(
        "AUTO",
        "The UV map to bake through",
        label="UVs",
        choices={
            "AUTO": "The meshes' own, unless they are cramped, stretched or overlap",
            "OWN": "The meshes' own, if they all have one",
            "FRESH": "A new atlas, at one texel density",
        },
    )
    green: str = setting("UP", **_GREEN, advanced=True)
    occlusion: bool = setting(True, "Bake ambient occlusion, for the game engine to use")
    occlusion_distance: float = setting(
        0.0,
        "How near a surface must be to darken another. Zero takes a fifth of the model's size",
        low=0,
        unit="DISTANCE",
        when={"occlusion": (True,)},
        advanced=True,
        zero_is_automatic=True,
    )
    curvature: bool = setting(True, "Bake a mask for wear and dirt: light on ridges, and dark in grooves")
    glass: bool = setting(
        True,
        "Make a few see-through parts of glass, so that a game need not blend all the rest",
        advanced=True,
    )
    reach: float = setting(0.0, **_REACH)


class MapSources(Settings):
    origin: str = setting(
        "AUTO",
        "Where the detail comes from",
        label="From",
        choices={
            "AUTO": "Meshes that are named, or that the active one is a version of, or else the recipe",
            "RECIPE": "Each object's own shape: before Simplify, after refining, or as it is",
            "MESH": "The named meshes, or else the selected ones, onto the active one",
        },
    )
    source: str = setting("", **_SOURCE, advanced=True)
    sources: str = setting("", **_SOURCES)
    atlas: str = setting("", "Objects with the same name here share one material and its maps", advanced=True)


class MapBaking(MapSettings, MapSources):
    """The settings of Bake Maps."""


class Displacing(DisplaceSettings):
    image: str = setting("", IMAGE_HELP, refers_to="IMAGE")


class BackdropSettings(SourceSettings):
    sharpness: float = setting(1.0, "The card's pixels to one of the render's", low=0.01, high=8)
    samples: int = setting(24, "Render samples for each pixel", low=1, high=4096)
    haze: float = setting(
        0.0,
        "The distance beyond the card at which things have mostly faded into haze. Zero is clear air",
        low=0.0,
        unit="DISTANCE",
    )
    haze_colour: tuple[float, ...] = setting(
        (0.5, 0.68, 1.0), "The light of that haze", low=0.0, unit="COLOUR"
    )
    camera: str = setting("", "The camera, if not the scene's", refers_to="CAMERA", advanced=True)
