"""Every tool's name and settings. Enabling the add-on reads these, and loads no algorithm.

Being listed here gives a tool an operator, a command, and the contract's tests.
"""

from .entry import Entry
from .mesh import (
    CLOSE,
    DUAL,
    INSPECT,
    LEVEL,
    LEVELS,
    MAKE_SOLID,
    REPAIR,
    SELECT_FINDING,
    SHOW_LEVEL,
    SIMPLIFY,
)
from .particles import ADD_PARTICLES, CONVERT_TO_MESH, GROW_STRANDS
from .recipes import (
    APPLY,
    EDIT_ORIGINAL,
    FINISH_EDITING,
    MOVE_STEP,
    REBUILD,
    REMOVE_STEP,
    RESTORE,
    SHOW_BEFORE,
)
from .scatter import EXPORT_SCATTER, SCATTER
from .shading import AVERAGE_NORMALS, BAKE_LIGHTING, PREVIEW_LIGHTING, RENDER_SHADED
from .surfaces import (
    ADD_PATCH,
    CURVE_FROM_EDGES,
    EXPORT_PATCHES,
    EXTEND_PATCHES,
    IMPORT_PATCHES,
    MAKE_SMOOTH,
    NPATCH,
    REVOLVE,
    SMOOTH_JOINS,
    SPLIT_PATCHES,
    SURFACE,
)
from .terrain import (
    ADD_LANDSCAPE,
    ADD_TERRAIN,
    ADD_WATER,
    CARVE_PATH,
    ERODE_TERRAIN,
    EXPORT_HEIGHTMAP,
    IMPORT_HEIGHTMAP,
    STAMP_TERRAIN,
    TERRAIN_FROM_MESH,
)
from .textures import BAKE_MAPS, BAKE_NORMAL_MAP, BAKE_TEXTURE, DISPLACE, MAKE_BACKDROP, PROJECT_TEXTURE
from .visibility import CULL_HIDDEN, DRAW_LINES, EXPORT_DRAWING, EXPORT_PASSES
from .voxels import EXPORT_VOX, IMPORT_SCAN, IMPORT_VOX, VOXELIZE

GROUPS: dict[str, tuple[Entry, ...]] = {
    "Mesh": (NPATCH, SIMPLIFY, LEVELS, INSPECT, REPAIR, CLOSE, MAKE_SOLID, DUAL),
    "Patches": (ADD_PATCH, SURFACE, SPLIT_PATCHES, EXTEND_PATCHES, MAKE_SMOOTH),
    "Curves": (CURVE_FROM_EDGES, SMOOTH_JOINS, REVOLVE),
    "Terrain": (
        ADD_TERRAIN,
        TERRAIN_FROM_MESH,
        ERODE_TERRAIN,
        STAMP_TERRAIN,
        CARVE_PATH,
        ADD_WATER,
        ADD_LANDSCAPE,
    ),
    "Scatter": (SCATTER,),
    "Particles": (ADD_PARTICLES, GROW_STRANDS, CONVERT_TO_MESH),
    "Visibility": (DRAW_LINES, CULL_HIDDEN),
    "Light": (BAKE_LIGHTING, AVERAGE_NORMALS, RENDER_SHADED),
    "Voxels": (VOXELIZE,),
    "Textures": (PROJECT_TEXTURE, BAKE_TEXTURE, BAKE_NORMAL_MAP, BAKE_MAPS, DISPLACE, MAKE_BACKDROP),
}
TOOLS = tuple(entry for group in GROUPS.values() for entry in group)
IMPORTERS = IMPORT_PATCHES, IMPORT_HEIGHTMAP, IMPORT_VOX, IMPORT_SCAN
EXPORTERS = EXPORT_PATCHES, EXPORT_HEIGHTMAP, EXPORT_DRAWING, EXPORT_PASSES, EXPORT_VOX, EXPORT_SCATTER
STEPS = {entry.name: entry for entry in (*TOOLS, *IMPORTERS, LEVEL) if entry.is_step}

RECIPE_TOOLS = REBUILD, SHOW_BEFORE, EDIT_ORIGINAL, FINISH_EDITING, RESTORE, APPLY
"""Those that act on a recipe, whichever tools made it."""
HELPERS = REMOVE_STEP, MOVE_STEP, SELECT_FINDING, SHOW_LEVEL, PREVIEW_LIGHTING
"""Those that are in a panel and in no menu."""

COMMANDS = (*TOOLS, *IMPORTERS, *EXPORTERS, REBUILD, RESTORE, APPLY)
OPERATORS = (*TOOLS, *RECIPE_TOOLS, *HELPERS, *IMPORTERS, *EXPORTERS)
