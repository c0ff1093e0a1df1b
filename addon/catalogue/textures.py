"""Textures, normal maps, displacement and backdrops."""

from typing import Any

from ...core.settings import Settings, setting
from ...core.settings.textures import (
    TILES,
    DisplaceSettings,
    ProjectionSettings,
    ReliefSettings,
    SolidSettings,
)
from .entry import Entry
from .shared import SourceSettings

IMAGE_HELP = "An image of heights to use, through the UVs"


class Projecting(ProjectionSettings):
    image: str = setting("", "The picture, if not a pattern", refers_to="IMAGE")
    pattern: str = setting("CHECKER", "What to show where there is no image", choices=TILES)
    projector: str = setting(
        "", "The empty that steers it. One is added if there is none", refers_to="OBJECT", advanced=True
    )


PROJECT_TEXTURE = Entry(
    "project_texture",
    "Project Texture",
    "Map a picture onto the mesh as real UVs, which follow an empty",
    "textures.projection.ProjectTexture",
    Projecting,
    makes="STEP",
    title="Projection",
    icon="MOD_UVPROJECT",
)

_SIZE: dict[str, Any] = {"low": 1, "high": 16_384, "slider_high": 4096, "unit": "PIXELS"}
_CUSTOM: dict[str, Any] = {"low": 0, "unit": "COLOUR", "when": {"custom_colours": (True,)}}


class Mapped(Settings):
    uvs: str = setting(
        "AUTO",
        "The UV map to bake through",
        label="UVs",
        choices={
            "AUTO": "The mesh's own, unless it is collapsed or overlaps more than a mirror does",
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


BAKE_TEXTURE = Entry(
    "bake_texture",
    "Bake Solid Texture",
    "Bake marble, wood or the like to an image, unbroken round corners and across seams",
    "textures.baking.BakeTexture",
    Baking,
    makes="STEP",
    title="Solid Texture",
    icon="TEXTURE",
)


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
            "RECIPE": "The earlier steps' result. The object goes back to its original's faces",
        },
    )
    image: str = setting("", IMAGE_HELP, refers_to="IMAGE", when={"origin": ("AUTO", "IMAGE")})
    tiling: bool = setting(True, "The image repeats, so its edges join", when={"origin": ("AUTO", "IMAGE")})
    source: str = setting(
        "",
        "The detailed mesh, if not the other selected one",
        refers_to="MESH",
        when={"origin": ("AUTO", "MESH")},
    )
    size: int = setting(1024, "The map's width and height, unless it is from an image", **_SIZE)
    green: str = setting(
        "UP", "Which way green points", choices={"UP": "For Blender, Unity and Godot", "DOWN": "For Unreal"}
    )
    reach: float = setting(
        0.0,
        "How far from the surface to look for detail. Zero takes a tenth of its size",
        low=0,
        unit="DISTANCE",
        advanced=True,
        zero_is_automatic=True,
    )


BAKE_NORMAL_MAP = Entry(
    "bake_normal_map",
    "Bake Normal Map",
    "Bake a normal map from heights, a solid texture, the recipe or a detailed mesh",
    "textures.baking.BakeNormalMap",
    NormalBaking,
    makes="STEP",
    title="Normal Map",
    icon="NORMALS_FACE",
)


class Displacing(DisplaceSettings):
    image: str = setting("", IMAGE_HELP, refers_to="IMAGE")


DISPLACE = Entry(
    "displace",
    "Displace",
    "Push the surface out by an image or a solid texture, adding faces only where it needs them",
    "textures.displacement.Displace",
    Displacing,
    makes="STEP",
    icon="MOD_DISPLACE",
)


class BackdropSettings(SourceSettings):
    sharpness: float = setting(1.0, "The card's pixels to one of the render's", low=0.01, high=8)
    samples: int = setting(24, "Render samples for each pixel", low=1, high=4096)
    camera: str = setting("", "The camera, if not the scene's", refers_to="CAMERA", advanced=True)


MAKE_BACKDROP = Entry(
    "make_backdrop",
    "Make Backdrop",
    "Swap the selected objects for a card that looks the same from the camera",
    "textures.backdrops.MakeBackdrop",
    BackdropSettings,
    makes="MESH",
    icon="IMAGE_PLANE",
)
