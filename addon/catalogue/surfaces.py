"""N-Patch, levels of detail, patch surfaces with their cages, and curves."""

from math import tau

from ...core.settings import Settings, setting
from ...core.settings.surfaces import (
    MOST_PATCH_SEGMENTS,
    MOST_SEGMENTS,
    PRESETS,
    NPatchSettings,
    SurfaceSettings,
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


class LevelSettings(Settings):
    levels: int = setting(
        3, "Most levels to make, each with about a quarter of the faces of the one before", low=2, high=7
    )
    segments: int = setting(
        4,
        "Segments on the finest level, for objects that are not smoothed yet",
        low=2,
        high=MOST_SEGMENTS,
        slider_high=16,
        advanced=True,
    )


LEVELS = Entry(
    "make_lods",
    "Make Levels of Detail",
    "Name the object _LOD0, and add coarser N-Patch copies beside it as _LOD1, _LOD2 and so on",
    "surfaces.levels.Levels",
    LevelSettings,
    icon="DUPLICATE",
)


class CageSurface(SurfaceSettings):
    source: str = setting(
        "", "The cage, if not the selected mesh", label="Cage", refers_to="MESH", advanced=True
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


class NewCage(Settings):
    segments: int = setting(
        8, "Segments along each side of a patch", low=1, high=MOST_PATCH_SEGMENTS, slider_high=32
    )


class PresetCage(NewCage):
    preset: str = setting("VASE", "The shape to start from", choices=PRESETS)
    size: float = setting(2.0, "How far it is across", low=1e-6, high=1e6, slider_high=100.0, unit="DISTANCE")


ADD_PATCH = Entry(
    "add_patch",
    "Add Patch",
    "Add a smooth surface at the cursor, with the cage of control points that shapes it (Bezier patches)",
    "surfaces.patches.AddPatch",
    PresetCage,
    takes="NOTHING",
    icon="SURFACE_NSPHERE",
)


class Revolution(NewCage):
    axis: str = setting(
        "AUTO",
        "The curve's own axis to turn it about",
        choices={
            "AUTO": "The one that the curve lies beside",
            "X": "Its X axis",
            "Y": "Its Y axis",
            "Z": "Its Z axis",
        },
    )
    angle: float = setting(tau, "How far to turn it", low=0.01, high=tau, unit="ANGLE")
    sections: int = setting(4, "Patches round the axis", low=3, high=256, slider_high=16)


REVOLVE = Entry(
    "revolve_curve",
    "Revolve Curve",
    "Turn a curve about an axis, into a smooth surface with a cage",
    "surfaces.patches.Revolve",
    Revolution,
    icon="MOD_SCREW",
)


class PatchImport(NewCage):
    filepath: str = setting("", "A .bpt, .bez or Newell file", label="File", refers_to="FILE")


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


class PatchExport(Settings):
    filepath: str = setting("", "The .bpt file to write", label="File", refers_to="FILE")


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


class Cut(Settings):
    position: float = setting(0.5, "How far across the patches to cut", low=0.01, high=0.99, unit="FACTOR")


SPLIT_PATCHES = Entry(
    "split_patches",
    "Split Patches",
    "Cut across the selected edges, for more control points on the same shape (de Casteljau)",
    "surfaces.cage_edits.SplitPatches",
    Cut,
    icon="MOD_EDGESPLIT",
)


class Extension(Settings):
    reach: float = setting(
        1.0,
        "The new patch's length. At 1 it starts at its neighbour's speed",
        low=0.01,
        high=100.0,
        slider_high=3.0,
    )


EXTEND_PATCHES = Entry(
    "extend_patches",
    "Extend Patches",
    "Add a patch beyond each selected border, with a smooth join",
    "surfaces.cage_edits.ExtendPatches",
    Extension,
    icon="FULLSCREEN_ENTER",
)


class Continuity(Settings):
    continuity: str = setting(
        "G1",
        "How smooth to make each seam",
        choices={"G1": "No crease", "C1": "No crease, and no jump in the spacing of a texture either"},
    )


MAKE_SMOOTH = Entry(
    "make_smooth",
    "Make Smooth",
    "Take the crease out of the selected seams, moving the control points as little as possible",
    "surfaces.cage_edits.MakeSmooth",
    Continuity,
    icon="SMOOTHCURVE",
)


class CurveFit(Settings):
    fit: str = setting(
        "THROUGH",
        "How the curve follows the vertices",
        choices={
            "THROUGH": "It passes through every one",
            "ALONG": "It is their B-spline, and meets only the ends",
        },
    )


CURVE_FROM_EDGES = Entry(
    "curve_from_edges",
    "Make Smooth Curve",
    "Add a Bezier curve with no jump in curvature (C2) that follows each selected chain of edges",
    "surfaces.curves.CurveFromEdges",
    CurveFit,
    icon="CURVE_BEZCURVE",
)


class JoinContinuity(Settings):
    continuity: str = setting(
        "G1",
        "How smooth to make each join",
        choices={
            "G1": "The handles are in line",
            "C1": "They are of equal length too",
            "C2": "The curvature does not jump either. This moves every handle of the spline",
        },
    )


SMOOTH_JOINS = Entry(
    "smooth_joins",
    "Smooth Joins",
    "Take the corners out of a Bezier curve at its selected points, by moving only their handles",
    "surfaces.curves.SmoothJoins",
    JoinContinuity,
    icon="SMOOTHCURVE",
)
