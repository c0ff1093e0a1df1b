"""The command line's flags, which are derived from the catalogue."""

import argparse
import math
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from ...core.errors import SettingError
from ...core.limits import GIGABYTE
from ...core.settings import Setting
from ...core.settings.findings import KINDS
from ..blender.preferences import SIZE_LIMIT_HELP, size_limit
from ..catalogue import COMMANDS, Entry
from .formats import FORMATS
from .units import GRID_UNITS, LENGTHS


class _Parser(argparse.ArgumentParser):
    def __init__(self, **details: Any) -> None:
        super().__init__(allow_abbrev=False, **details)  # Or --size could pass for --size-limit.

    def error(self, message: str) -> NoReturn:
        raise SettingError(f"{message} (see {self.prog} --help)")


def new_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="facetry", description="Run one of Facetry's tools on model files.")
    commands = parser.add_subparsers(required=True, metavar="TOOL")
    for entry in COMMANDS:
        text = entry.description
        command = commands.add_parser(entry.name, aliases=entry.aliases, help=text, description=text)
        command.set_defaults(entry=entry, size_limit=size_limit() / GIGABYTE)
        add = command.add_argument
        add_list = partial(add, action="append", default=[])
        if entry.takes != "NOTHING":
            count = "+" if entry.takes != "SCENE" or entry.extensions else "*"
            add("inputs", nargs=count, type=Path, metavar="INPUT", help=" ".join(FORMATS))
            add_list("--object", dest="objects", metavar="NAME", help="Only this object")
        else:
            command.set_defaults(inputs=[])
        if entry.takes in ("SELECTION", "SCENE"):
            add(
                "--units",
                type=str.upper,
                choices=list(LENGTHS | GRID_UNITS),
                default="",
                dest="input_units",
                metavar="UNIT",
                help="What 1 is in a file that does not say: mm, cm, m, in or ft, or for land degrees",
            )
        for described in entry.settings.describe():
            if described.name not in ("filepath", "overwrite"):
                _add_setting(command, described)
        if entry.makes != "REPORT":
            add("output", metavar="OUTPUT", help="A file or, for many inputs, a folder")
            add("--format", type=extension, help="What to write in an output folder, if not each input's own")
            add(
                "--overwrite",
                action=argparse.BooleanOptionalAction,
                default=argparse.SUPPRESS,
                help=_overwrite_help(entry),
            )
            add("--size-limit", type=gigabytes, default=argparse.SUPPRESS, metavar="GB", help=SIZE_LIMIT_HELP)
        else:
            defects = [name for name, kind in KINDS.items() if kind.is_defect]
            add("--json", action="store_true", help="Print a list with one object for each mesh")
            add("--closed", action="store_true", help="Exit with code 1 on an open, inward or flat shell")
            add("--strict", action="store_true", help="Exit with code 1 if any mesh has a defect")
            add_list("--allow", choices=defects, metavar="DEFECT", help=" ".join(defects))
    return parser


def _overwrite_help(entry: Entry) -> str:
    also = ", and bake over painted colours" * hasattr(entry.settings, "overwrite")
    return f"Replace output files that exist already{also}. Inputs, and the files that they use, never are"


def extension(text: str) -> str:
    return text.lower().lstrip(".")


def gigabytes(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def degrees(text: str) -> float:
    return math.radians(float(text))


def _add_setting(command: argparse.ArgumentParser, described: Setting) -> None:
    default = described.default
    details: dict[str, Any] = {"type": type(default), "metavar": "NAME" if isinstance(default, str) else "N"}
    if isinstance(default, bool):
        details = {"action": argparse.BooleanOptionalAction}
    elif isinstance(default, tuple):
        details = {
            "type": lambda text: (*map(float, text.split(",")), *default)[: len(default)],
            "metavar": "N,N...",
        }
    elif described.choices:
        details = {"type": str.upper, "choices": list(described.choices)}
    elif described.unit == "ANGLE":
        details = {"type": degrees, "metavar": "DEGREES"}
    shown = described.show(default) if isinstance(default, float) else default
    text = f"{described.help} (default: {shown if shown != '' else 'none'})".replace("%", "%%")
    command.add_argument(
        f"--{described.name.replace('_', '-')}", default=argparse.SUPPRESS, help=text, **details
    )
