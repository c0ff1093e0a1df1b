"""Terrain, heightmaps and whole landscapes."""

from ...core.settings.composing import Carving, Stamping
from ...core.settings.cover import WaterSettings
from ...core.settings.terrain import (
    HEIGHTMAP_SUFFIXES,
    ErosionSettings,
    HeightmapExport,
    HeightmapImport,
    LandscapeSettings,
    SketchedLand,
    TerrainSettings,
)
from .entry import Entry

SEA, WATER = "facetry_sea", "facetry_water"
"""The properties by which any tool knows a terrain's sea, and its rivers and lakes, among its children."""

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

STAMP_TERRAIN = Entry(
    "stamp_terrain",
    "Stamp Terrain",
    "Raise, lower or flatten the land to the selected meshes or heightmaps, and follow them as they move",
    "terrain.composing.StampTerrain",
    Stamping,
    makes="STEP",
    title="Stamp",
    icon="MOD_SHRINKWRAP",
    aliases=("stamp",),
)

CARVE_PATH = Entry(
    "carve_path",
    "Carve Path",
    "Make the selected curves graded roads or river beds in the land, and follow them as they move",
    "terrain.composing.CarvePath",
    Carving,
    makes="STEP",
    title="Path",
    icon="CURVE_BEZCURVE",
)


IMPORT_HEIGHTMAP = Entry(
    "import_heightmap",
    "Import Heightmap",
    "Load a heightmap or real elevation data as terrain, with north along +Y",
    "terrain.heightmap.ImportHeightmap",
    HeightmapImport,
    takes="FILE",
    makes="MESH",
    title="Heightmap",
    icon="IMPORT",
    extensions=(".tif", ".tiff", ".png", ".exr", ".raw", ".r16", ".hgt", ".asc"),
)


ADD_WATER = Entry(
    "add_water",
    "Add Water",
    "Fill the land's basins with lakes, and run rivers down its valleys in beds of their own",
    "terrain.water.AddWater",
    WaterSettings,
    makes="STEP",
    title="Water",
    icon="MOD_FLUIDSIM",
    aliases=("water",),
)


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
