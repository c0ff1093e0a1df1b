"""Drawings, passes and culling."""

from ...core.settings import setting
from ...core.settings.drawings import LineSettings, SheetSettings
from .entry import Entry
from .shared import CameraSettings


class SceneLines(CameraSettings, LineSettings):
    width: float = setting(3.0, "A line's width in the render", low=0, high=1000, unit="PIXELS")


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


class DrawingFile(CameraSettings, SheetSettings):
    filepath: str = setting("", "The .svg or .dxf file to write", label="File", refers_to="FILE")
    animation: bool = setting(False, "Write a numbered file for each frame of the scene's range")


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


class PassFiles(CameraSettings):
    filepath: str = setting(
        "", "A .exr or .png name, to which each pass adds its own", label="File", refers_to="FILE"
    )
    animation: bool = setting(False, "Write numbered files for each frame of the scene's range")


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


class CullSettings(CameraSettings):
    mode: str = setting(
        "CAMERA",
        "Where they are never seen from",
        choices={
            "CAMERA": "The camera, at this frame",
            "ANIMATION": "The camera, at any frame of the scene's range",
            "OUTSIDE": "Any direction, because they are inside closed shells",
        },
    )
    elements: str = setting(
        "FACES", "What to find", choices={"FACES": "Single faces", "OBJECTS": "Whole objects"}
    )
    action: str = setting(
        "SELECT",
        "What to do with them",
        choices={
            "SELECT": "Select them",
            "MASK": "Hide them in a way that can be switched off",
            "DELETE": "Delete them",
        },
    )
    only_selected: bool = setting(False, "Leave the other objects alone, though they still hide these")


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
