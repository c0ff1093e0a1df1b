"""An inspection's figures as text, the same for the panel and the command line."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .findings import KINDS

_FIGURES = ("shells", "volume", "area", "vertices", "edges", "faces", "border_loops", "euler", "genus")
_DETAILS = {"duplicate_vertices", "poles", *_FIGURES[2:]}
_LABELS = {"euler": "Euler Characteristic"}


class Row(NamedTuple):
    name: str
    label: str
    value: str
    is_detail: bool
    """Whether it is rarely wanted."""


def rows_of(record: Mapping[str, Any]) -> Iterator[Row]:
    """Whichever of `KINDS` were found, the defects first, and then the figures."""
    for name, kind in sorted(KINDS.items(), key=lambda item: not item[1].is_defect):
        if record[name] and (name != "missing_uvs" or record["has_uvs"]):
            yield Row(name, kind.label, f"{record[name]:,}", name in _DETAILS)
    for name in _FIGURES:
        value = record[name]
        shown = (
            "undefined" if value is None else f"{value:,.6g}" if isinstance(value, float) else f"{value:,}"
        )
        yield Row(
            name, _LABELS.get(name, name.replace("_", " ").title()), shown, name in _DETAILS or value is None
        )
