"""The command line: `facetry TOOL INPUT... OUTPUT --setting value`."""

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import bpy

from ..core.errors import FacetryError, InputError, SettingError
from ..core.jobs import finish
from ..core.limits import GIGABYTE
from ..core.settings import Setting, Settings
from .files import FORMATS, format_of, open_model, save_model
from .preferences import SIZE_LIMIT_HELP, size_limit
from .tool import Objects, Tool, is_editable
from .tools import COMMANDS

_commands: list[Any] = []


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingError(f"{message} (see {self.prog} --help)")


def run(arguments: Sequence[str]) -> int:
    """Run one command. The exit code is 1 if any input failed, and 2 if the command itself is wrong."""
    try:
        options = _parser().parse_args(arguments)
        tool = options.tool
        settings = tool.settings(**{d.name: getattr(options, d.name) for d in tool.settings.describe()})
        outputs = _outputs(options.inputs, options.output, options.format)
    except SystemExit:  # Help was printed. Letting this through would close Blender at once.
        return 0
    except FacetryError as error:
        print(f"facetry: {error}", file=sys.stderr)
        return 2
    code = 0
    for source, target in zip(options.inputs, outputs, strict=True):
        try:
            _convert(tool, settings, source, target, options)
        except FacetryError as error:
            where = "" if str(error).startswith((str(source), str(target))) else f"{source}: "
            print(f"facetry: {where}{error}", file=sys.stderr)
            code = 1
    return code


def _convert(tool: Tool[Any], settings: Settings, source: Path, target: Path, options: Any) -> None:
    open_model(source)
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    objects = tool.targets(_chosen(options.objects), None)
    if not objects:
        raise InputError(f"there is nothing in it that {tool.name} can work on")
    if reason := tool.poll(objects):
        raise InputError(reason)
    outcome = finish(tool.run(objects, settings, options.size_limit * GIGABYTE))
    save_model(target, {path.resolve() for path in options.inputs})
    print(f"{target}: {outcome.summary}", *outcome.warnings, sep="\n")


def _chosen(names: Sequence[str]) -> Objects:
    """The named objects, or else every local one but the shapes that only draw bones."""
    objects = bpy.context.scene.objects
    if missing := [name for name in names if name not in objects]:
        raise InputError(f"there is no object named '{missing[0]}'")
    widgets = {bone.custom_shape for obj in objects if obj.pose for bone in obj.pose.bones}
    return [objects[name] for name in names] or [o for o in objects if o not in widgets and is_editable(o)]


def _outputs(inputs: Sequence[Path], output: str, extension: str | None) -> list[Path]:
    place = Path(output)
    if (
        output.endswith(("/", "\\"))
        or place.is_dir()
        or (len(inputs) > 1 and place.suffix.lower() not in FORMATS)
    ):
        outputs = [place / (f"{path.stem}.{extension}" if extension else path.name) for path in inputs]
    elif len(inputs) > 1 or extension:
        raise InputError(f"{place}: with several inputs or --format, the output must be a folder")
    else:
        outputs = [place]
    taken = set()
    for path in outputs:
        format_of(path)
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{path} is an input, and inputs are never overwritten: choose another output")
        if str(path).casefold() in taken:
            raise InputError(f"{path} would be written twice: give inputs of one name separate runs")
        taken.add(str(path).casefold())
    return outputs


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="facetry", description="Run one of Facetry's tools on model files.")
    commands = parser.add_subparsers(required=True, metavar="TOOL")
    for tool in COMMANDS:
        command = commands.add_parser(tool.name, help=tool.description, description=tool.description)
        command.set_defaults(tool=tool)
        command.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=" ".join(FORMATS))
        command.add_argument("output", metavar="OUTPUT", help="A file or, for many inputs, a folder")
        for described in tool.settings.describe():
            _add_setting(command, described)
        command.add_argument(
            "--format",
            type=lambda text: text.lower().lstrip("."),
            help="The extension to write in an output folder, if not each input's own",
        )
        command.add_argument(
            "--object",
            action="append",
            default=[],
            dest="objects",
            metavar="NAME",
            help="Work only on this object. May be repeated",
        )
        command.add_argument(
            "--size-limit", type=float, default=size_limit() / GIGABYTE, metavar="GB", help=SIZE_LIMIT_HELP
        )
    return parser


def degrees(text: str) -> float:
    return math.radians(float(text))


def _add_setting(command: argparse.ArgumentParser, described: Setting) -> None:
    default = described.default
    details: dict[str, Any] = {"type": type(default), "metavar": "NAME" if isinstance(default, str) else "N"}
    if isinstance(default, bool):
        details = {"action": argparse.BooleanOptionalAction}
    elif described.choices:
        details = {"type": str.upper, "choices": list(described.choices)}
    elif described.unit == "ANGLE":
        details = {"type": degrees, "metavar": "DEGREES"}
    shown = described.show(default) if isinstance(default, float) else default
    text = f"{described.help} (default: {shown if shown != '' else 'none'})".replace("%", "%%")
    command.add_argument(f"--{described.name.replace('_', '-')}", default=default, help=text, **details)


def register() -> None:
    _commands.append(bpy.utils.register_cli_command("facetry", run))


def unregister() -> None:
    bpy.utils.unregister_cli_command(_commands.pop())
