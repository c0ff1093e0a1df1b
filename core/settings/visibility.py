"""The settings of drawings."""

import math

from . import Settings, setting
from .scene import CameraSettings

PAPERS = {
    **{
        f"A{n}": size
        for n, size in zip(
            (4, 3, 2, 1, 0, 5),
            ((297, 210), (420, 297), (594, 420), (841, 594), (1189, 841), (210, 148)),
            strict=True,
        )
    },
    "LETTER": (279.4, 215.9),
    "TABLOID": (431.8, 279.4),
}


class LineSettings(Settings):
    hidden_lines: bool = setting(False, "Draw the hidden lines too, dashed")
    crease_angle: float = setting(
        math.radians(40), "Edges that bend more than this are drawn", low=0, high=math.pi, unit="ANGLE"
    )
    merge_parts: bool = setting(False, "Draw no line between parts that touch in one plane")
    silhouettes: bool = setting(True, "Draw where a surface turns away", advanced=True)
    borders: bool = setting(True, "Draw where a surface ends, and loose edges", advanced=True)
    marked_edges: bool = setting(True, "Draw the edges that have a Freestyle mark", advanced=True)
    sharp_edges: bool = setting(True, "Draw the edges that are marked sharp", advanced=True)
    fillets: bool = setting(True, "Draw where a face ends in a tightly rounded edge", advanced=True)
    material_borders: bool = setting(True, "Draw where materials meet", advanced=True)
    intersections: bool = setting(True, "Draw where surfaces pass through each other", advanced=True)
    cut_outs: bool = setting(
        True, "Draw a face with alpha, such as a leaf's card, by its outline", advanced=True
    )
    specks: bool = setting(False, "Draw the stray marks that the noise in a scan makes", advanced=True)


class SheetSettings(LineSettings):
    view: str = setting(
        "CAMERA",
        "What to draw",
        leads=True,
        choices={
            "CAMERA": "The camera's frame",
            "FRONT": "Everything, from the front",
            "TOP": "From above",
            "RIGHT": "From the right",
            "ISOMETRIC": "From the front right corner",
            "FIRST_ANGLE": "All four, with the top view below and the right view on the left",
            "THIRD_ANGLE": "All four, with the top view above and the right view on the right",
        },
    )
    paper: str = setting(
        "A4",
        "The size of the sheet",
        leads=True,
        choices={name: f"A sheet of {a:g} by {b:g} mm" for name, (a, b) in PAPERS.items()},
    )
    scale: float = setting(
        0.0,
        "Draw at one to this: 50 for 1:50, or 0.5 for 2:1. Zero fits the page",
        low=0,
        high=1e9,
        leads=True,
        zero_is_automatic=True,
    )
    fills: bool = setting(False, "Fill the surfaces with their materials' colours, in an SVG")
    shades: int = setting(
        5, "Steps from light to shade. One is flat colour", low=1, high=64, when={"fills": (True,)}
    )
    show_quadtree: bool = setting(
        False, "Draw the cells that Warnock's subdivision ended with", when={"fills": (True,)}, advanced=True
    )
    plotter: bool = setting(False, "Write each dash as a line of its own")
    orientation: str = setting(
        "AUTO",
        "Which way up the paper is",
        choices={"AUTO": "Whichever fits more", "LANDSCAPE": "Wide", "PORTRAIT": "Tall"},
        advanced=True,
    )
    margin: float = setting(
        10.0, "Millimetres left clear round the page", label="Margin in mm", low=0, high=60, advanced=True
    )
    pen: float = setting(
        0.0,
        "A visible line's width in millimetres. Zero follows ISO 128",
        label="Pen in mm",
        low=0,
        high=10,
        advanced=True,
        zero_is_automatic=True,
    )
    tolerance: float = setting(
        0.05, "Millimetres by which simplifying may move a line", low=0, high=10, advanced=True
    )


class SceneLines(CameraSettings, LineSettings):
    width: float = setting(3.0, "A line's width in the render", low=0, high=1000, unit="PIXELS")


class DrawingFile(CameraSettings, SheetSettings):
    filepath: str = setting("", "The .svg or .dxf file to write", label="File", refers_to="FILE")
    animation: bool = setting(False, "Write a numbered file for each frame of the scene's range")


class PassFiles(CameraSettings):
    filepath: str = setting(
        "", "A .exr or .png name, to which each pass adds its own", label="File", refers_to="FILE"
    )
    animation: bool = setting(False, "Write numbered files for each frame of the scene's range")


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
