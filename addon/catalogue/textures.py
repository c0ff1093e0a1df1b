"""Textures, normal maps, displacement and backdrops."""

from ...core.settings.textures import (
    BackdropSettings,
    Baking,
    Displacing,
    MapBaking,
    NormalBaking,
    Projecting,
)
from .entry import Entry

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


BAKE_MAPS = Entry(
    "bake_maps",
    "Bake Maps",
    "Bake the look of detailed meshes, or of the mesh before Simplify, into one material and one atlas",
    "textures.maps.BakeMaps",
    MapBaking,
    makes="STEP",
    title="Baked Maps",
    icon="RENDER_STILL",
)


DISPLACE = Entry(
    "displace",
    "Displace",
    "Push the surface out by an image or a solid texture, adding faces only where it needs them",
    "textures.displacement.Displace",
    Displacing,
    makes="STEP",
    icon="MOD_DISPLACE",
)


MAKE_BACKDROP = Entry(
    "make_backdrop",
    "Make Backdrop",
    "Swap the selected objects for a card that looks the same from the camera",
    "textures.backdrops.MakeBackdrop",
    BackdropSettings,
    makes="MESH",
    icon="IMAGE_PLANE",
)
