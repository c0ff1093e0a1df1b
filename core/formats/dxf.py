"""DXF R12, which every CAD and cutting program reads. It is in millimetres on the paper."""

from pathlib import Path

from ..visibility.sheets import Sheet
from ..visibility.strokes import DASH, GAP, Paths
from .storage import write_whole
from .svg import printable

_CLOSED, _DASHES_RUN_ON = 1, 128


def write_dxf(path: str | Path, sheet: Sheet) -> None:
    """Write a sheet as polylines. Visible lines, hidden lines and the caption each have a layer."""
    dash, gap = DASH * sheet.pen / 2, GAP * sheet.pen / 2
    patterns = [
        _tags(0, "LTYPE", 2, "CONTINUOUS", 70, 0, 3, "Solid", 72, 65, 73, 0, 40, 0.0),
        _tags(0, "LTYPE", 2, "DASHED", 70, 0, 3, "Dashed", 72, 65, 73, 2, 40, dash + gap, 49, dash, 49, -gap),
    ]
    pens = {
        "VISIBLE": "CONTINUOUS",
        "HIDDEN": "CONTINUOUS" if sheet.is_dashed else "DASHED",
        "CAPTION": "CONTINUOUS",
    }
    layers = [
        _tags(0, "LAYER", 2, name, 70, 0, 62, 8 if name == "HIDDEN" else 7, 6, pen)
        for name, pen in pens.items()
    ]
    tables = [
        _tags(0, "TABLE", 2, name, 70, len(rows)) + "".join(rows) + _tags(0, "ENDTAB")
        for name, rows in (("LTYPE", patterns), ("LAYER", layers))
    ]
    entities = [*_polylines("VISIBLE", sheet.visible), *_polylines("HIDDEN", sheet.hidden)]
    if sheet.caption:
        place = _tags(10, sheet.margin, 20, sheet.margin + 1, 40, 2.5)
        entities.append(_tags(0, "TEXT", 8, "CAPTION") + place + _tags(1, _text(sheet.caption)))
    header = [
        _tags(9, "$ACADVER", 1, "AC1009"),
        _tags(9, "$LIMMIN", 10, 0.0, 20, 0.0),
        _tags(9, "$LIMMAX", 10, sheet.size[0], 20, sheet.size[1]),
    ]
    sections = (("HEADER", header), ("TABLES", tables), ("ENTITIES", entities))
    body = "".join(
        _tags(0, "SECTION", 2, name) + "".join(parts) + _tags(0, "ENDSEC") for name, parts in sections
    )
    write_whole(Path(path), (_tags(999, _text(sheet.title)) + body + _tags(0, "EOF")).encode("ascii"))


def _tags(*codes_and_values: object) -> str:
    return "".join(f"{item}\n" for item in codes_and_values)


def _text(text: str) -> str:
    """Anything that is not plain, or that a reader would take for a code, goes by its number."""
    return "".join(
        c if " " <= c <= "~" and c not in "\\%^" else f"\\U+{min(ord(c), 0xFFFD):04X}"
        for c in printable(text)
    )


def _polylines(layer: str, paths: Paths) -> list[str]:
    vertices = [f"0\nVERTEX\n8\n{layer}\n10\n{x:.4f}\n20\n{y:.4f}\n" for x, y in paths.points.tolist()]
    return [
        _tags(0, "POLYLINE", 8, layer, 66, 1, 10, 0.0, 20, 0.0, 70, _DASHES_RUN_ON | _CLOSED * closed)
        + "".join(vertices[start:stop])
        + _tags(0, "SEQEND", 8, layer)
        for start, stop, closed in paths.spans()
    ]
