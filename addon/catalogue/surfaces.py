"""N-Patch, patch surfaces with their cages, and curves."""

from ...core.settings.surfaces import (
    CageSurface,
    Continuity,
    CurveFit,
    Cut,
    Extension,
    JoinContinuity,
    NPatchSettings,
    PatchExport,
    PatchImport,
    PresetCage,
    Revolution,
)
from .entry import Entry

NPATCH = Entry(
    "npatch",
    "Smooth with N-Patches",
    "Round a low-poly mesh through its own vertices, keeping its UVs, rig and shape keys (PN triangles)",
    "surfaces.npatch.NPatch",
    NPatchSettings,
    makes="STEP",
    title="N-Patch",
    icon="MOD_SMOOTH",
)


SURFACE = Entry(
    "patch_surface",
    "Make Patch Surface",
    "Use a quad mesh as the control cage of a smooth surface that follows it (Bezier or B-spline patches)",
    "surfaces.patches.PatchSurface",
    CageSurface,
    makes="MESH",
    title="Patch Surface",
    icon="SURFACE_NSURFACE",
    aliases=("patches",),
)


ADD_PATCH = Entry(
    "add_patch",
    "Add Patch",
    "Add a smooth surface at the cursor, with the cage of control points that shapes it (Bezier patches)",
    "surfaces.patches.AddPatch",
    PresetCage,
    takes="NOTHING",
    icon="SURFACE_NSPHERE",
)


REVOLVE = Entry(
    "revolve_curve",
    "Revolve Curve",
    "Turn a curve about an axis, into a smooth surface with a cage",
    "surfaces.patches.Revolve",
    Revolution,
    icon="MOD_SCREW",
)


IMPORT_PATCHES = Entry(
    "import_patches",
    "Import Bezier Patches",
    "Load .bpt, .bez or Newell's format as an editable cage and its surface",
    "surfaces.patches.ImportPatches",
    PatchImport,
    takes="FILE",
    icon="IMPORT",
    extensions=(".bpt", ".bez", ".newell"),
)


EXPORT_PATCHES = Entry(
    "export_patches",
    "Export Bezier Patches",
    "Write the selected patch surfaces or cages as .bpt, where they stand in the scene",
    "surfaces.patches.ExportPatches",
    PatchExport,
    makes="FILE",
    icon="EXPORT",
    extensions=(".bpt",),
)


SPLIT_PATCHES = Entry(
    "split_patches",
    "Split Patches",
    "Cut across the selected edges, for more control points on the same shape (de Casteljau)",
    "surfaces.cage_edits.SplitPatches",
    Cut,
    icon="MOD_EDGESPLIT",
)


EXTEND_PATCHES = Entry(
    "extend_patches",
    "Extend Patches",
    "Add a patch beyond each selected border, with a smooth join",
    "surfaces.cage_edits.ExtendPatches",
    Extension,
    icon="FULLSCREEN_ENTER",
)


MAKE_SMOOTH = Entry(
    "make_smooth",
    "Make Smooth",
    "Take the crease out of the selected seams, moving the control points as little as possible",
    "surfaces.cage_edits.MakeSmooth",
    Continuity,
    icon="SMOOTHCURVE",
)


CURVE_FROM_EDGES = Entry(
    "curve_from_edges",
    "Make Smooth Curve",
    "Add a Bezier curve with no jump in curvature (C2) that follows each selected chain of edges",
    "surfaces.curves.CurveFromEdges",
    CurveFit,
    icon="CURVE_BEZCURVE",
)


SMOOTH_JOINS = Entry(
    "smooth_joins",
    "Smooth Joins",
    "Take the corners out of a Bezier curve at its selected points, by moving only their handles",
    "surfaces.curves.SmoothJoins",
    JoinContinuity,
    icon="SMOOTHCURVE",
)
