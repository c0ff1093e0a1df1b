"""Simplify, levels of detail, Inspect, Repair, Make Solid and Dual."""

from ...core.settings.mesh import (
    FindingChoice,
    InspectSettings,
    LevelChoice,
    LevelSettings,
    RepairSettings,
    SimplifiedLevel,
    SimplifySettings,
)
from ...core.settings.solids import Solidifying
from .entry import Entry

SIMPLIFY = Entry(
    "simplify",
    "Simplify",
    "Use fewer triangles, keeping seams, shape keys and the edges that a rig bends (quadric edge collapse)",
    "mesh.simplify.Simplify",
    SimplifySettings,
    makes="STEP",
    icon="MOD_DECIM",
)

LEVELS = Entry(
    "make_lods",
    "Make Levels of Detail",
    "Name the object _LOD0, and add ever lighter copies that follow it, as _LOD1, _LOD2 and so on",
    "mesh.levels.Levels",
    LevelSettings,
    icon="DUPLICATE",
)

LEVEL = Entry(
    "level",
    "Level of Detail",
    "Simplify another object's mesh",
    "mesh.level.Level",
    SimplifiedLevel,
    makes="MESH",
)

SHOW_LEVEL = Entry(
    "show_level",
    "Show Level",
    "Show and render this level of the selected objects, and hide their others",
    "mesh.level_objects.ShowLevel",
    LevelChoice,
)

INSPECT = Entry(
    "inspect_mesh",
    "Inspect Mesh",
    "Tell whether each mesh is fit to print or for a game, and show its holes, crossings and other defects",
    "mesh.topology.Inspect",
    InspectSettings,
    makes="REPORT",
    icon="VIEWZOOM",
    aliases=("inspect",),
)


SELECT_FINDING = Entry(
    "select_finding",
    "Select Finding",
    "Select these elements in Edit Mode",
    "mesh.topology.SelectFinding",
    FindingChoice,
)

REPAIR = Entry(
    "repair_mesh",
    "Repair Mesh",
    "Stitch seams, part non-manifold joins, orient faces and fill holes, leaving whatever may be meant",
    "mesh.topology.Repair",
    RepairSettings,
    icon="MODIFIER",
    aliases=("repair",),
)

CLOSE = Entry(
    "close_mesh",
    "Close and Turn Outwards",
    "Repair, and also cap every opening and turn every shell outwards, even those that may be meant",
    "mesh.topology.Close",
    icon="MESH_CUBE",
    aliases=("close",),
)

MAKE_SOLID = Entry(
    "make_solid",
    "Make Solid",
    "Unite the selected objects into one closed solid for printing, leaving their outer surface where it is",
    "solids.make_solid.MakeSolid",
    Solidifying,
    makes="MESH",
    icon="MOD_BOOLEAN",
    aliases=("solid",),
)

DUAL = Entry(
    "dual_mesh",
    "Make Dual",
    "Turn each face into a vertex and each vertex into a face, so triangles become a honeycomb",
    "mesh.topology.Dual",
    icon="SEQ_CHROMA_SCOPE",
    aliases=("dual",),
)

WINGS = ("left_previous", "left_next", "right_previous", "right_next")
