"""The command line: `facetry TOOL INPUT... OUTPUT --setting value`."""

import argparse
import json
import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any, NoReturn

import bpy

from ..core.errors import FacetryError, InputError, SettingError
from ..core.jobs import finish
from ..core.limits import GIGABYTE
from ..core.mesh.health.inspection import KINDS
from ..core.settings import Setting
from .files import FORMATS, format_of, new_file, open_model, save_model
from .images import load_image
from .originals import finest_of
from .preferences import SIZE_LIMIT_HELP, size_limit
from .recipe import subject_of
from .reports import rows_of
from .tool import Objects, Outcome, Tool, check_suffix, is_editable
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
        given = {d.name: getattr(options, d.name) for d in tool.settings.describe() if d.name in options}
        for described in tool.settings.describe():
            described.check(given.get(described.name, described.default))
        options.has_input, options.inputs = bool(options.inputs), options.inputs or [Path(f"{tool.name}.glb")]
        outputs = _outputs(options.inputs, options.output, options.format, tool) if _writes(tool) else []
    except SystemExit:  # Help was printed. Letting this through would close Blender at once.
        return 0
    except FacetryError as error:
        print(f"facetry: {error}", file=sys.stderr)
        return 2
    code, records = 0, []
    for source, target in zip_longest(options.inputs, outputs):
        try:
            outcome = _convert(source, target, tool, given, options)
            records += [{"file": str(source), **record} for record in outcome.records]
            if target:
                print(f"{target}: {outcome.summary}", *outcome.warnings, sep="\n")
        except FacetryError as error:
            is_plain = str(error).startswith((str(source), str(source.resolve()), str(target)))
            where = "" if is_plain or not options.has_input else f"{source}: "
            print(f"facetry: {where}{error}", file=sys.stderr)
            code = 1
    return code if _writes(tool) else max(code, _print_reports(records, options))


def _writes(tool: Tool[Any]) -> bool:
    return tool.changes_data or bool(tool.extensions)


def _convert(
    source: Path, target: Path | None, tool: Tool[Any], given: dict[str, Any], options: Any
) -> Outcome:
    limit = options.size_limit * GIGABYTE
    if target:
        with suppress(OSError):  # Writing the file will say what is wrong.
            target.parent.mkdir(parents=True, exist_ok=True)
        if outcome := finish(tool.write_directly(target, given, limit)):
            return outcome
    if tool.extensions:
        given = {**given, "filepath": str(source if tool.changes_data else target)}
    outcome = _run_on(source, tool, given, options)
    if target and tool.changes_data:
        save_model(target, {path.resolve() for path in options.inputs})
    return outcome


def _run_on(source: Path, tool: Tool[Any], given: dict[str, Any], options: Any) -> Outcome:
    if not (tool.needs_objects or (tool.takes_scene and options.has_input)):
        new_file()
        return finish(tool.run((), tool.settings_for((), given), options.size_limit * GIGABYTE))
    open_model(source)
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    chosen, active = _chosen(options.objects, tool), bpy.context.view_layer.objects.active
    if tool.takes_scene and active not in chosen:
        active = next((obj for obj in chosen if options.objects or obj.type == "MESH"), None)
    tool.stage()
    # A model file has none of the user's images, so those are files.
    for described in tool.settings.describe():
        name = given.get(described.name)
        if described.refers_to == "IMAGE" and name and name not in bpy.data.images:
            given = {**given, described.name: load_image(Path(name)).name}
    objects = tool.targets(chosen, active if tool.takes_scene else None)
    if tool.needs_objects and not objects:
        raise InputError(f"there is nothing in it that {tool.name} can work on")
    if reason := tool.poll(objects):
        raise InputError(f"{tool.name} cannot work on it: {reason}")
    return finish(tool.run(objects, tool.settings_for(objects, given), options.size_limit * GIGABYTE))


def _print_reports(records: Sequence[dict[str, Any]], options: Any) -> int:
    if options.json:
        print(json.dumps(records, indent=2))
    code = 0
    for record in records:
        if not options.json:
            print(
                f"{record['file']}: {record['name']}",
                *(f"  {row.label:24}{row.value}" for row in rows_of(record)),
                sep="\n",
            )
        defects = [name for name in record["defects"] if options.strict and name not in options.allow]
        defects += ["an open border"] * (options.closed and record["volume"] is None)
        if defects:
            print(f"facetry: {record['file']}: {record['name']} has {', '.join(defects)}", file=sys.stderr)
            code = 1
    return code


def _chosen(names: Sequence[str], tool: Tool[Any]) -> Objects:
    """The named objects, or else all but cages, bones' shapes, and what the tool should leave alone."""
    objects = bpy.context.scene.objects
    if missing := [name for name in names if name not in objects]:
        raise InputError(f"there is no object named '{missing[0]}'")
    widgets = {bone.custom_shape for obj in objects if obj.pose for bone in obj.pose.bones}
    models = [obj for obj in objects if obj not in widgets and subject_of(obj) == obj]
    if tool.changes_data:
        models = [obj for obj in models if is_editable(obj) and finest_of(obj) == obj]
    return [objects[name] for name in names] or models


def _outputs(inputs: Sequence[Path], output: str, suffix: str | None, tool: Tool[Any]) -> list[Path]:
    place, usual = Path(output), tool.extensions[0] if tool.makes_pictures else None
    if output.endswith(("/", "\\")) or place.is_dir() or (len(inputs) > 1 and not place.suffix):
        outputs = [
            place / (f"{path.stem}.{suffix}" if suffix else path.stem + (usual or path.suffix))
            for path in inputs
        ]
    elif len(inputs) > 1 or suffix:
        raise InputError(f"{place}: with several inputs or --format, the output must be a folder")
    else:
        outputs = [place]
    taken = set()
    for path in outputs:
        if usual:
            check_suffix(path, tool.extensions)
        else:
            format_of(path, to_write=True)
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
        text = tool.description
        command = commands.add_parser(tool.name, aliases=tool.aliases, help=text, description=text)
        command.set_defaults(tool=tool, size_limit=size_limit() / GIGABYTE)
        add = command.add_argument
        if tool.needs_objects or tool.extensions or tool.takes_scene:
            add(
                "inputs",
                nargs="+" if tool.needs_objects or tool.extensions else "*",
                type=Path,
                metavar="INPUT",
                help=" ".join(FORMATS),
            )
            add(
                "--object",
                action="append",
                default=[],
                dest="objects",
                metavar="NAME",
                help="Only this object",
            )
        else:
            command.set_defaults(inputs=[])
        for described in tool.settings.describe():
            if described.name != "filepath":
                _add_setting(command, described)
        if _writes(tool):
            add("output", metavar="OUTPUT", help="A file or, for many inputs, a folder")
            add("--format", type=extension, help="What to write in an output folder, if not each input's own")
            add("--size-limit", type=gigabytes, default=argparse.SUPPRESS, metavar="GB", help=SIZE_LIMIT_HELP)
        else:
            defects = [name for name, kind in KINDS.items() if kind.is_defect]
            add("--json", action="store_true", help="Print a list with one object for each mesh")
            add("--closed", action="store_true", help="Exit with code 1 unless every mesh encloses a volume")
            add("--strict", action="store_true", help="Exit with code 1 if any mesh has a defect")
            add(
                "--allow",
                action="append",
                default=[],
                choices=defects,
                metavar="DEFECT",
                help=" ".join(defects),
            )
    return parser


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


def register() -> None:
    _commands.append(bpy.utils.register_cli_command("facetry", run))


def unregister() -> None:
    bpy.utils.unregister_cli_command(_commands.pop())
