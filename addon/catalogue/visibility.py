"""Drawings, passes and culling."""

from ...core.settings.visibility import CullSettings, DrawingFile, PassFiles, SceneLines
from .entry import Entry

DRAW_LINES = Entry(
    "draw_lines",
    "Draw Lines",
    "Trace the lines that the camera sees, exactly, as a curve object (Roberts)",
    "visibility.drawings.DrawLines",
    SceneLines,
    takes="SCENE",
    makes="LINES",
    icon="MOD_LINEART",
)


EXPORT_DRAWING = Entry(
    "export_drawing",
    "Export Drawing",
    "Write an exact hidden-line drawing, to scale, for print, CAD or a plotter",
    "visibility.drawings.ExportDrawing",
    DrawingFile,
    takes="SCENE",
    makes="FILE",
    icon="EXPORT",
    aliases=("draw",),
    extensions=(".svg", ".dxf"),
)


EXPORT_PASSES = Entry(
    "export_passes",
    "Export Passes",
    "Write the camera's depth, normal and id pictures, with no renderer or GPU (Z-buffer)",
    "visibility.passes.ExportPasses",
    PassFiles,
    takes="SCENE",
    makes="FILE",
    icon="RENDERLAYERS",
    aliases=("passes",),
    extensions=(".exr", ".png"),
)


CULL_HIDDEN = Entry(
    "cull_hidden",
    "Cull Hidden",
    "Find the faces or objects that are never seen, and never one that is (Z-buffer and Warnock)",
    "visibility.culling.CullHidden",
    CullSettings,
    takes="SCENE",
    icon="HIDE_ON",
    aliases=("cull",),
)
