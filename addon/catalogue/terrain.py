"""Terrain, heightmaps and whole landscapes."""

from ...core.settings import Settings, setting
from ...core.settings.terrain import MOST_LEVELS, ErosionSettings, SketchSettings, TerrainSettings
from .entry import Entry

HEIGHTMAP_SUFFIXES = {".raw": "UNITY", ".png": "UNREAL", ".r16": "UNREAL", ".exr": "GODOT"}
"""Those that can be written, and the engine that each suggests."""
SEA = "facetry_sea"
"""The property by which any tool knows a terrain's sea among its children."""

ADD_TERRAIN = Entry(
    "add_terrain",
    "Add Terrain",
    "Add eroded fractal land at the cursor (midpoint displacement)",
    "terrain.land.AddTerrain",
    TerrainSettings,
    takes="NOTHING",
    makes="MESH",
    icon="RNDCURVE",
    aliases=("terrain",),
)


class SketchedLand(SketchSettings):
    source: str = setting(
        "", "The sketch, if not the selected mesh", label="Sketch", refers_to="MESH", advanced=True
    )


TERRAIN_FROM_MESH = Entry(
    "terrain_from_mesh",
    "Grow Terrain from Sketch",
    "Grow fractal land through the vertices of this mesh, and follow them as they move",
    "terrain.land.TerrainFromMesh",
    SketchedLand,
    makes="MESH",
    title="Sketched Terrain",
    icon="MESH_GRID",
)

ERODE_TERRAIN = Entry(
    "erode_terrain",
    "Erode Terrain",
    "Carve rivers and scree into this mesh, and give it finer fractal detail (stream power)",
    "terrain.land.ErodeTerrain",
    ErosionSettings,
    makes="STEP",
    title="Erosion",
    icon="MOD_OCEAN",
)


class HeightmapImport(Settings):
    filepath: str = setting("", "A .png, .exr, .raw, .r16, .hgt or .asc file", label="File", refers_to="FILE")
    size: float = setting(
        0.0,
        "The width from west to east. Zero takes the file's own, or else a metre a sample",
        low=0.0,
        unit="DISTANCE",
        zero_is_automatic=True,
    )
    height: float = setting(
        0.0,
        "From black to white, or lowest to highest. Zero takes the file's own, or else 12% of the width",
        low=0.0,
        unit="DISTANCE",
        zero_is_automatic=True,
    )
    step: int = setting(1, "Keep one sample in this many each way, for a lighter mesh", low=1, slider_high=16)
    levels: int = setting(
        0, "Times to halve every edge, adding finer detail", low=0, high=MOST_LEVELS, slider_high=3
    )
    erosion: float = setting(
        0.0, "How deeply rivers cut, and how much rock crumbles to scree", low=0.0, high=1.0, unit="FACTOR"
    )
    columns: int = setting(0, "The width in samples of a RAW file that is not square", low=0, advanced=True)


IMPORT_HEIGHTMAP = Entry(
    "import_heightmap",
    "Import Heightmap",
    "Load a heightmap or real elevation data as terrain, with north along +Y",
    "terrain.files.ImportHeightmap",
    HeightmapImport,
    takes="FILE",
    icon="IMPORT",
    extensions=(".png", ".exr", ".raw", ".r16", ".hgt", ".asc"),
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


EXPORT_HEIGHTMAP = Entry(
    "export_heightmap",
    "Export Heightmap",
    "Write the terrain's heights as a game engine takes them, and say what scale to type in",
    "terrain.files.ExportHeightmap",
    HeightmapExport,
    makes="FILE",
    icon="EXPORT",
    extensions=tuple(HEIGHTMAP_SUFFIXES),
)


class LandscapeSettings(Settings):
    size: float = setting(20.0, "The length of the near land's side", low=0.001, high=1e6, unit="DISTANCE")
    seed: int = setting(0, "Each number gives different land", low=0, high=2**31 - 2)
    levels: int = setting(8, "Times to halve every edge", low=1, high=12)
    grass: int = setting(300_000, "Blades of grass", low=1, high=10**8, slider_high=10**6)


ADD_LANDSCAPE = Entry(
    "add_landscape",
    "Add Landscape",
    "Add eroded land with grass on its gentle slopes, before a backdrop of far mountains",
    "landscape.AddLandscape",
    LandscapeSettings,
    takes="NOTHING",
    icon="WORLD",
    aliases=("landscape",),
)
