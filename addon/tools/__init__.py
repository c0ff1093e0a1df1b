"""Every tool. Being listed here gives one an operator, a command, and the contract's tests."""

from typing import Any

from ..tool import StepTool, Tool
from .backdrops import MAKE_BACKDROP
from .cage_edits import EXTEND_PATCHES, MAKE_SMOOTH, SPLIT_PATCHES
from .culling import CULL_HIDDEN
from .curves import CURVE_FROM_EDGES, SMOOTH_JOINS
from .displacement import DISPLACE
from .drawings import DRAW_LINES, EXPORT_DRAWING
from .landscape import ADD_LANDSCAPE
from .levels import LEVELS
from .lighting import AVERAGE_NORMALS, BAKE_LIGHTING, PREVIEW_LIGHTING
from .npatch import NPATCH
from .particles import ADD_PARTICLES
from .passes import EXPORT_PASSES
from .patches import ADD_PATCH, EXPORT_PATCHES, IMPORT_PATCHES, REVOLVE, SURFACE
from .projection import PROJECT_TEXTURE
from .recipes import APPLY, EDIT_ORIGINAL, FINISH_EDITING, REBUILD, REMOVE_STEP, RESTORE
from .rendering import RENDER_SHADED
from .strands import CONVERT_TO_MESH, GROW_STRANDS
from .terrain import ADD_TERRAIN, ERODE_TERRAIN, TERRAIN_FROM_MESH
from .terrain_files import EXPORT_HEIGHTMAP, IMPORT_HEIGHTMAP
from .textures import BAKE_NORMAL_MAP, BAKE_TEXTURE
from .topology import DUAL, INSPECT, REPAIR, SELECT_FINDING
from .voxels import EXPORT_VOX, IMPORT_SCAN, IMPORT_VOX, VOXELIZE

TOOLS: tuple[Tool[Any], ...] = (
    *(NPATCH, LEVELS),
    *(INSPECT, REPAIR, DUAL),
    *(ADD_PATCH, SURFACE, SPLIT_PATCHES, EXTEND_PATCHES, MAKE_SMOOTH),
    *(CURVE_FROM_EDGES, SMOOTH_JOINS, REVOLVE),
    *(ADD_TERRAIN, TERRAIN_FROM_MESH, ERODE_TERRAIN),
    *(ADD_PARTICLES, GROW_STRANDS, CONVERT_TO_MESH),
    *(DRAW_LINES, CULL_HIDDEN),
    *(BAKE_LIGHTING, AVERAGE_NORMALS, RENDER_SHADED),
    VOXELIZE,
    *(PROJECT_TEXTURE, BAKE_TEXTURE, BAKE_NORMAL_MAP, DISPLACE, MAKE_BACKDROP, ADD_LANDSCAPE),
)
IMPORTERS: tuple[Tool[Any], ...] = (IMPORT_PATCHES, IMPORT_HEIGHTMAP, IMPORT_VOX, IMPORT_SCAN)
EXPORTERS: tuple[Tool[Any], ...] = (
    EXPORT_PATCHES,
    EXPORT_HEIGHTMAP,
    EXPORT_DRAWING,
    EXPORT_PASSES,
    EXPORT_VOX,
)

STEP_TOOLS = tuple(tool for tool in TOOLS if isinstance(tool, StepTool))

RECIPE_TOOLS: tuple[Tool[Any], ...] = (REBUILD, EDIT_ORIGINAL, FINISH_EDITING, RESTORE, APPLY, REMOVE_STEP)
"""Those that act on a recipe, whichever tools made it."""

HELPERS: tuple[Tool[Any], ...] = SELECT_FINDING, PREVIEW_LIGHTING
"""Those that only a panel calls."""

COMMANDS = (*TOOLS, *IMPORTERS, *EXPORTERS, REBUILD, RESTORE, APPLY)
