"""Drawings, passes and culling."""

from ...core.settings import setting
from ...core.settings.drawings import LineSettings, SheetSettings
from .entry import Entry
from .shared import Shot


class SceneLines(Shot, LineSettings):
    width: float = setting(3.0, "A line's width in the render", low=0, high=1000, unit="PIXELS")


DRAW_LINES = Entry(
    "draw_lines",
    "Draw Lines",
    "Trace the lines that the camera sees, exactly, as a curve object (Roberts)",
    module="visibility.drawings",
    settings=SceneLines,
    icon="MOD_LINEART",
    is_step=True,
    needs_objects=False,
    takes_scene=True,
)


class DrawingFile(Shot, SheetSettings):
    filepath: str = setting("", "The .svg or .dxf file to write", label="File", refers_to="FILE")
    animation: bool = setting(False, "Write a numbered file for each frame of the scene's range")


EXPORT_DRAWING = Entry(
    "export_drawing",
    "Export Drawing",
    "Write an exact hidden-line drawing, to scale, for print, CAD or a plotter",
    module="visibility.drawings",
    settings=DrawingFile,
    icon="EXPORT",
    aliases=("draw",),
    changes_data=False,
    needs_objects=False,
    takes_scene=True,
    extensions=(".svg", ".dxf"),
    makes_pictures=True,
)


class PassFiles(Shot):
    filepath: str = setting(
        "", "A .exr or .png name, to which each pass adds its own", label="File", refers_to="FILE"
    )
    animation: bool = setting(False, "Write numbered files for each frame of the scene's range")


EXPORT_PASSES = Entry(
    "export_passes",
    "Export Passes",
    "Write the camera's depth, normal and id pictures, with no renderer or GPU (Z-buffer)",
    module="visibility.passes",
    settings=PassFiles,
    icon="RENDERLAYERS",
    aliases=("passes",),
    changes_data=False,
    needs_objects=False,
    takes_scene=True,
    extensions=(".exr", ".png"),
    makes_pictures=True,
)


class CullSettings(Shot):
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
    module="visibility.culling",
    settings=CullSettings,
    icon="HIDE_ON",
    aliases=("cull",),
    needs_objects=False,
    takes_scene=True,
)
