"""The settings of terrain and erosion."""

from math import inf, radians, tau

from . import Settings, setting
from .cover import CoverSettings

MOST_LEVELS = 13


class LandSettings(CoverSettings):
    """What every terrain has, wherever its large shapes come from."""

    levels: int = setting(
        0, "Times to halve every edge, adding finer detail", low=0, high=MOST_LEVELS, slider_high=6
    )
    seed: int = setting(0, "Each number gives different land", low=0, high=2**31 - 1)
    roughness: float = setting(
        0.5, "How much of each level's displacement the next one has", low=0.0, high=1.0, unit="FACTOR"
    )
    erosion: float = setting(
        0.5, "How deeply rivers cut, and how much rock crumbles to scree", low=0.0, high=1.0, unit="FACTOR"
    )
    cliffs: float = setting(
        0.5, "How far erosion weathers steep rock into ledges and crags", low=0.0, high=1.0, unit="FACTOR"
    )
    terraces: int = setting(
        0,
        "Steps to cut the slopes into, from the low ground to the peaks. Erosion then weathers them",
        low=0,
        high=1000,
        slider_high=30,
    )
    sea: str = setting(
        "AUTO",
        "Whether to add water",
        choices={"AUTO": "Only for the Island and Planet presets", "ON": "Always", "OFF": "Never"},
    )
    sea_level: float = setting(
        0.0, "The height of the water", unit="DISTANCE", when={"sea": ("AUTO", "ON")}, advanced=True
    )
    horizon: bool = setting(
        True, "Carry the sea on past the land, to the horizon", when={"sea": ("AUTO", "ON")}, advanced=True
    )
    scree_angle: float = setting(
        radians(48), "Steeper slopes crumble", low=radians(5), high=radians(85), unit="ANGLE", advanced=True
    )
    level_scales: tuple[float, ...] = setting(
        (1.0,) * MOST_LEVELS,
        "A factor on the displacement at each level, coarsest first",
        low=0.0,
        slider_high=2.0,
        section="Level Scales",
    )

    @property
    def has_sea(self) -> bool:
        return self.sea == "ON"

    @property
    def waterline(self) -> float:
        """The height at and below which land is under water."""
        return self.sea_level if self.has_sea else -inf

    def displacement(self, level: int, falloff: float = 0.5) -> float:
        """h(n), relative to the first level's. At the middle roughness it shrinks by `falloff` a level."""
        return float((falloff + 0.5 * (self.roughness - 0.5)) ** level * self.level_scales[level])


class TerrainSettings(LandSettings):
    levels: int = setting(
        9,
        "Times to halve every edge: a side has 2 to this power, plus 1, vertices",
        low=1,
        high=MOST_LEVELS,
        slider_high=11,
    )
    preset: str = setting(
        "MOUNTAINS",
        "The kind of land",
        leads=True,
        choices={
            "MOUNTAINS": "Ridges and branching valleys",
            "HILLS": "Low and rolling",
            "DUNES": "Sand, with a gentle windward side and a steep slip face",
            "ISLAND": "A peak in the sea",
            "MESA": "Flat tops over cliffs",
            "PLANET": "Continents on a ball",
        },
    )
    size: float = setting(
        20.0,
        "The length of a side, or a planet's diameter",
        low=1e-3,
        high=1e7,
        slider_high=1e4,
        unit="DISTANCE",
        leads=True,
    )
    relief: float = setting(
        1.0,
        "How high the land is, beside what is usual for its kind",
        low=0.0,
        high=100.0,
        slider_high=3.0,
        leads=True,
    )
    tiling: str = setting(
        "SINGLE",
        "What lies beyond the borders",
        choices={
            "SINGLE": "Nothing, so rivers run off them",
            "ENDLESS": "More tiles of one world, each made alone. Erosion fades out at the borders",
            "WRAP": "This same tile again",
        },
        advanced=True,
    )
    tile_x: int = setting(
        0, "Tiles to the east", low=-(10**6), high=10**6, when={"tiling": ("ENDLESS",)}, advanced=True
    )
    tile_y: int = setting(
        0, "Tiles to the north", low=-(10**6), high=10**6, when={"tiling": ("ENDLESS",)}, advanced=True
    )
    peak_roughness: float = setting(
        0.6,
        "How much rougher high ground is than low ground, or smoother if negative",
        low=-1.0,
        high=1.0,
        advanced=True,
    )
    grain: float = setting(
        0.0,
        "How much less the edges across the wind are displaced, which draws the land out into ridges",
        low=0.0,
        high=1.0,
        unit="FACTOR",
        advanced=True,
    )
    wind: float = setting(
        radians(20),
        "The way the wind blows, from +X towards +Y",
        low=-tau,
        high=tau,
        unit="ANGLE",
        advanced=True,
    )

    @property
    def has_sea(self) -> bool:
        return self.sea == "ON" or (self.sea == "AUTO" and self.preset in ("ISLAND", "PLANET"))


class ErosionSettings(LandSettings):
    """For land that has its shape already."""

    relief: float = setting(1.0, "How large the added detail is", low=0.0, high=100.0, slider_high=3.0)
    vertex_group: str = setting(
        "", "Roughness by weight: where it is 0 the land stays as it is", refers_to="VERTEX_GROUP"
    )
    direction: str = setting(
        "AUTO",
        "The way in which the land is displaced",
        choices={
            "AUTO": "Along the normals for a closed mesh, and otherwise up",
            "UP": "Along Z",
            "NORMAL": "Along the normals, for planets and rocks",
        },
        advanced=True,
    )


class SketchSettings(ErosionSettings):
    levels: int = setting(
        5, "Times to halve every edge, adding finer detail", low=0, high=MOST_LEVELS, slider_high=8
    )


HEIGHTMAP_SUFFIXES = {".raw": "UNITY", ".png": "UNREAL", ".r16": "UNREAL", ".exr": "GODOT"}
"""Those that can be written, and the engine that each suggests."""


class SketchedLand(SketchSettings):
    source: str = setting(
        "", "The sketch, if not the selected mesh", label="Sketch", refers_to="MESH", advanced=True
    )


class HeightmapImport(LandSettings):
    filepath: str = setting(
        "", "A .tif, .png, .exr, .raw, .r16, .hgt or .asc file", label="File", refers_to="FILE"
    )
    size: float = setting(
        0.0,
        "The width from west to east. Zero takes the file's own, or else usually a metre a sample",
        low=0.0,
        unit="DISTANCE",
        zero_is_automatic=True,
        leads=True,
    )
    height: float = setting(
        0.0,
        "From black to white, or lowest to highest. Zero takes the file's own, or else 12% of the width",
        low=0.0,
        unit="DISTANCE",
        zero_is_automatic=True,
        leads=True,
    )
    exaggeration: float = setting(
        1.0,
        "A factor on the heights, which brings out gentle relief",
        low=0.0,
        high=1000.0,
        slider_high=10.0,
        leads=True,
    )
    step: int = setting(
        1, "Keep one sample in this many each way, for a lighter mesh", low=1, slider_high=16, leads=True
    )
    levels: int = setting(
        0, "Times to halve every edge, adding finer detail", low=0, high=MOST_LEVELS, slider_high=3
    )
    erosion: float = setting(
        0.0, "How deeply rivers cut, and how much rock crumbles to scree", low=0.0, high=1.0, unit="FACTOR"
    )
    columns: int = setting(0, "The width in samples of a RAW file that is not square", low=0, advanced=True)
    units: str = setting(
        "AUTO",
        "What the numbers of a GeoTIFF or an .asc measure, where the file or its .prj does not say",
        choices={
            "AUTO": "Whatever its header leaves no doubt of",
            "METRES": "Cells and heights in metres",
            "DEGREES": "Cells in degrees, and heights in metres",
            "FEET": "Cells and heights in feet",
            "FEET_ACROSS": "Cells in feet, and heights in metres",
        },
    )
    encoding: str = setting(
        "AUTO",
        "How the colours of a picture stand for heights",
        choices={
            "AUTO": "Whatever its pixels leave no doubt of",
            "GREY": "Brighter is higher",
            "TERRAIN_RGB": "Mapbox's code, in tenths of a metre from -10,000",
            "TERRARIUM": "Mapzen's code, in 256ths of a metre from -32,768",
        },
        advanced=True,
    )


class HeightmapExport(Settings):
    filepath: str = setting("", "The file to write", label="File", refers_to="FILE")
    engine: str = setting(
        "AUTO",
        "Whose depth, size and row order to use",
        choices={
            "AUTO": "The one that the file's name suggests",
            "UNITY": "A 16-bit .raw, with 2 to a power, plus 1, samples a side",
            "UNREAL": "A 16-bit .png or .r16, at a size that fits a landscape",
            "GODOT": "True heights in .exr, or 16-bit .r16, for Terrain3D",
        },
    )
    tiles: int = setting(
        1,
        "Slice the land into this many tiles each way, with one range of heights",
        low=1,
        high=64,
        slider_high=8,
    )
    masks: bool = setting(False, "Write slope, flow and sediment beside it")
    normal_map: bool = setting(False, "Write a normal map beside it")
    splat_map: bool = setting(False, "Write the weights of plants, rock, soil and snow as one RGBA picture")
    layer_maps: bool = setting(
        False, "Write the weight of each layer as a grey picture, as Unreal takes them"
    )
    colour_map: bool = setting(False, "Write the land's colour, with no lighting")

    @property
    def needs_cover(self) -> bool:
        return self.splat_map or self.layer_maps or self.colour_map

    def engine_for(self, suffix: str) -> str:
        return HEIGHTMAP_SUFFIXES[suffix] if self.engine == "AUTO" else self.engine


class LandscapeSettings(Settings):
    preset: str = setting(
        "ALPINE",
        "The kind of picture",
        choices={
            "ALPINE": "A lake among spruces, under snowy peaks",
            "VALLEY": "Oak woods round a river's pool, on a summer afternoon",
            "AUTUMN": "Golden woods and dry grass, in a low sun",
            "SUNSET": "A wide lake in the last light",
        },
    )
    size: float = setting(
        0.0,
        "The near land's side. Zero gives the real 1,600 m, and any other length makes a model to scale",
        low=0.0,
        high=1e6,
        unit="DISTANCE",
        zero_is_automatic=True,
    )
    seed: int = setting(0, "Each number gives different land", low=0, high=2**31 - 9)
    levels: int = setting(9, "Times to halve every edge of the near land", low=1, high=12)
    grass: int = setting(300_000, "Blades of grass", low=1, high=10**8, slider_high=10**6)
