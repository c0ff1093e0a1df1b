"""The settings of terrain and erosion."""

from math import inf, radians, tau

from . import Settings, setting

MOST_LEVELS = 13


class LandSettings(Settings):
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
    sea: str = setting(
        "AUTO",
        "Whether to add water",
        choices={"AUTO": "Only for the Island and Planet presets", "ON": "Always", "OFF": "Never"},
    )
    sea_level: float = setting(
        0.0, "The height of the water", unit="DISTANCE", when={"sea": ("AUTO", "ON")}, advanced=True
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
    )
    relief: float = setting(
        1.0, "How high the land is, beside what is usual for its kind", low=0.0, high=100.0, slider_high=3.0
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
