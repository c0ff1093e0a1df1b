"""Every tool's name and settings. Enabling the add-on reads these, and loads no algorithm.

Being listed here gives a tool an operator, a command, and the contract's tests.
"""

from .entry import Entry
from .mesh import DUAL, INSPECT, REPAIR, SELECT_FINDING
from .npatch import LEVELS, NPATCH
from .particles import ADD_PARTICLES, CONVERT_TO_MESH, GROW_STRANDS
from .patches import (
    ADD_PATCH,
    CURVE_FROM_EDGES,
    EXPORT_PATCHES,
    EXTEND_PATCHES,
    IMPORT_PATCHES,
    MAKE_SMOOTH,
    REVOLVE,
    SMOOTH_JOINS,
    SPLIT_PATCHES,
    SURFACE,
)
from .recipes import APPLY, EDIT_ORIGINAL, FINISH_EDITING, REBUILD, REMOVE_STEP, RESTORE
from .shading import AVERAGE_NORMALS, BAKE_LIGHTING, PREVIEW_LIGHTING, RENDER_SHADED
from .terrain import (
    ADD_LANDSCAPE,
    ADD_TERRAIN,
    ERODE_TERRAIN,
    EXPORT_HEIGHTMAP,
    IMPORT_HEIGHTMAP,
    TERRAIN_FROM_MESH,
)
from .textures import BAKE_NORMAL_MAP, BAKE_TEXTURE, DISPLACE, MAKE_BACKDROP, PROJECT_TEXTURE
from .visibility import CULL_HIDDEN, DRAW_LINES, EXPORT_DRAWING, EXPORT_PASSES
from .voxels import EXPORT_VOX, IMPORT_SCAN, IMPORT_VOX, VOXELIZE

GROUPS: dict[str, tuple[Entry, ...]] = {
    "Mesh": (NPATCH, LEVELS, INSPECT, REPAIR, DUAL),
    "Patches": (ADD_PATCH, SURFACE, SPLIT_PATCHES, EXTEND_PATCHES, MAKE_SMOOTH),
    "Curves": (CURVE_FROM_EDGES, SMOOTH_JOINS, REVOLVE),
    "Terrain": (ADD_TERRAIN, TERRAIN_FROM_MESH, ERODE_TERRAIN, ADD_LANDSCAPE),
    "Particles": (ADD_PARTICLES, GROW_STRANDS, CONVERT_TO_MESH),
    "Visibility": (DRAW_LINES, CULL_HIDDEN),
    "Light": (BAKE_LIGHTING, AVERAGE_NORMALS, RENDER_SHADED),
    "Voxels": (VOXELIZE,),
    "Textures": (PROJECT_TEXTURE, BAKE_TEXTURE, BAKE_NORMAL_MAP, DISPLACE, MAKE_BACKDROP),
}
TOOLS = tuple(entry for group in GROUPS.values() for entry in group)
IMPORTERS: tuple[Entry, ...] = (IMPORT_PATCHES, IMPORT_HEIGHTMAP, IMPORT_VOX, IMPORT_SCAN)
EXPORTERS: tuple[Entry, ...] = (
    EXPORT_PATCHES,
    EXPORT_HEIGHTMAP,
    EXPORT_DRAWING,
    EXPORT_PASSES,
    EXPORT_VOX,
)

STEP_TOOLS = tuple(entry for entry in TOOLS if entry.is_step)

RECIPE_TOOLS: tuple[Entry, ...] = (REBUILD, EDIT_ORIGINAL, FINISH_EDITING, RESTORE, APPLY, REMOVE_STEP)
"""Those that act on a recipe, whichever tools made it."""

HELPERS: tuple[Entry, ...] = SELECT_FINDING, PREVIEW_LIGHTING
"""Those that only a panel calls."""

COMMANDS = (*TOOLS, *IMPORTERS, *EXPORTERS, REBUILD, RESTORE, APPLY)
OPERATORS = (*TOOLS, *RECIPE_TOOLS, *HELPERS, *IMPORTERS, *EXPORTERS)
