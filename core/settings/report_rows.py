"""An inspection's figures as text, the same for the panel and the command line."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .findings import KINDS

_FIGURES = ("vertices", "edges", "faces", "shells", "border_loops", "euler", "genus", "area", "volume")
_LABELS = {"euler": "Euler Characteristic"}


class Row(NamedTuple):
    name: str
    label: str
    value: str


def rows_of(record: Mapping[str, Any]) -> Iterator[Row]:
    """The figures, and then whichever of `KINDS` were found."""
    for name in _FIGURES:
        value = record[name]
        shown = (
            "undefined" if value is None else f"{value:,.6g}" if isinstance(value, float) else f"{value:,}"
        )
        yield Row(name, _LABELS.get(name, name.replace("_", " ").title()), shown)
    yield from (Row(name, kind.label, f"{record[name]:,}") for name, kind in KINDS.items() if record[name])
