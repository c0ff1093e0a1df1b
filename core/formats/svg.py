"""SVG at true size, with a numbered Inkscape layer for each pen."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from ..colours import to_srgb_bytes
from ..visibility.sheets import Sheet
from ..visibility.strokes import DASH, GAP, Paths
from .storage import write_whole

_NAMESPACES = {
    "xmlns": "http://www.w3.org/2000/svg",
    "xmlns:inkscape": "http://www.inkscape.org/namespaces/inkscape",
}
_PLACEHOLDER = "\0"
"""It stands for a layer's paths, and no `printable` text has one."""


def printable(text: str) -> str:
    """The text with spaces for control characters, which neither XML nor DXF can hold."""
    return re.sub("[\0-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)


def write_svg(path: str | Path, sheet: Sheet) -> None:
    """Write a sheet in millimetres, with its fills beneath its lines."""
    width, height = sheet.size
    root = Element(
        "svg", _NAMESPACES, width=f"{width:g}mm", height=f"{height:g}mm", viewBox=f"0 0 {width:g} {height:g}"
    )
    SubElement(root, "title").text = printable(sheet.title)

    def layer(number: int, name: str, **style: str) -> Element:
        named = {"id": f"layer{number}", "inkscape:groupmode": "layer", "inkscape:label": f"{number} {name}"}
        return SubElement(root, "g", named | {key.replace("_", "-"): value for key, value in style.items()})

    bodies: list[str] = []

    def strokes(
        number: int, name: str, paths: Paths, pen: float, colour: str = "black", **style: str
    ) -> None:
        if len(paths):
            group = layer(
                number,
                name,
                fill="none",
                stroke=colour,
                stroke_width=f"{pen:g}",
                stroke_linejoin="round",
                **style,
            )
            # An element for each path would take a tree's drawing a quarter longer.
            SubElement(group, "path", d=_PLACEHOLDER)
            bodies.append('" />\n    <path d="'.join(_outlines(paths, height)))

    if sheet.fills:
        group = layer(3, "Fills", stroke_width="0.1", stroke_linejoin="round")
        # A thin stroke hides the hairlines that viewers leave between fills.
        for colour, loops in sheet.fills:
            code = "#" + bytes(to_srgb_bytes(np.array(colour))).hex()
            SubElement(group, "path", fill=code, stroke=code, d="".join(_outlines(loops, height)))
    strokes(4, "Quadtree", sheet.cells, sheet.pen / 6, "#d04020")
    dashes = (
        {} if sheet.is_dashed else {"stroke_dasharray": f"{DASH * sheet.pen / 2:g} {GAP * sheet.pen / 2:g}"}
    )
    strokes(2, "Hidden", sheet.hidden, sheet.pen / 2, **dashes)
    strokes(1, "Visible", sheet.visible, sheet.pen, stroke_linecap="round")
    if sheet.caption:
        group = layer(5, "Caption", font_family="sans-serif", font_size="3.5")
        SubElement(group, "text", x=f"{sheet.margin:g}", y=f"{height - sheet.margin - 1:g}").text = printable(
            sheet.caption
        )
    indent(root)
    first, *rest = tostring(root, "utf-8", xml_declaration=True).split(_PLACEHOLDER.encode())
    write_whole(
        Path(path), first + b"".join(body.encode() + after for body, after in zip(bodies, rest, strict=True))
    )


def _outlines(paths: Paths, height: float) -> list[str]:
    pairs = [f"{x:.3f},{height - y:.3f}" for x, y in paths.points.tolist()]
    return [f"M{' L'.join(pairs[start:stop])}{'Z' * closed}" for start, stop, closed in paths.spans()]
