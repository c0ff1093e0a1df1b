"""The command line: `facetry TOOL INPUT... OUTPUT --setting value`."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import FacetryError, InputError
from ...core.jobs import finish
from ...core.limits import GIGABYTE
from ..blender.images import load_image
from ..catalogue import Entry
from ..recipes.lods import finest_of
from ..recipes.tool import Objects, Outcome, check_suffix, is_editable
from ..tools.mesh.reports import rows_of
from .arguments import new_parser, writes_files
from .export_prep import stand_ins
from .formats import format_of, new_file, open_model, save_model


def run(arguments: Sequence[str]) -> int:
    """Run one command. The exit code is 1 if any input failed, and 2 if the command itself is wrong."""
    try:
        options = new_parser().parse_args(arguments)
        entry = options.entry
        given = {d.name: getattr(options, d.name) for d in entry.settings.describe() if d.name in options}
        for described in entry.settings.describe():
            described.check(given.get(described.name, described.default))
        options.has_input = bool(options.inputs)
        options.inputs = options.inputs or [Path(f"{entry.name}.glb")]
        outputs = (
            _outputs(options.inputs, options.output, options.format, entry) if writes_files(entry) else []
        )
    except SystemExit:  # Help was printed. Letting this through would close Blender at once.
        return 0
    except FacetryError as error:
        print(f"facetry: {error}", file=sys.stderr)
        return 2
    code, records = 0, []
    for source, target in zip_longest(options.inputs, outputs):
        try:
            outcome = _convert(source, target, entry, given, options)
            records += [{"file": str(source), **record} for record in outcome.records]
            if target:
                print(f"{target}: {outcome.summary}", *outcome.warnings, sep="\n")
        except FacetryError as error:
            is_plain = str(error).startswith((str(source), str(source.resolve()), str(target)))
            where = "" if is_plain or not options.has_input else f"{source}: "
            print(f"facetry: {where}{error}", file=sys.stderr)
            code = 1
    return code if writes_files(entry) else max(code, _print_reports(records, options))


def _convert(source: Path, target: Path | None, entry: Entry, given: dict[str, Any], options: Any) -> Outcome:
    limit = options.size_limit * GIGABYTE
    if target:
        with suppress(OSError):  # Writing the file will say what is wrong.
            target.parent.mkdir(parents=True, exist_ok=True)
        if outcome := finish(entry.tool.write_directly(target, given, limit)):
            return outcome
    if entry.extensions:
        given = {**given, "filepath": str(source if entry.changes_data else target)}
    outcome = _run_on(source, entry, given, options)
    if target and entry.changes_data:
        save_model(target, {path.resolve() for path in options.inputs})
    return outcome


def _run_on(source: Path, entry: Entry, given: dict[str, Any], options: Any) -> Outcome:
    if not (entry.needs_objects or (entry.takes_scene and options.has_input)):
        new_file()
        return finish(entry.tool.run((), entry.tool.settings_for((), given), options.size_limit * GIGABYTE))
    open_model(source)
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    chosen, active = _chosen(options.objects, entry), bpy.context.view_layer.objects.active
    if entry.takes_scene and active not in chosen:
        active = next((obj for obj in chosen if options.objects or obj.type == "MESH"), None)
    entry.tool.stage()
    # A model file has none of the user's images, so those are files.
    for described in entry.settings.describe():
        name = given.get(described.name)
        if described.refers_to == "IMAGE" and name and name not in bpy.data.images:
            given = {**given, described.name: load_image(Path(name)).name}
    objects = entry.tool.targets(chosen, active if entry.takes_scene else None)
    if entry.needs_objects and not objects:
        raise InputError(f"there is nothing in it that {entry.name} can work on")
    if reason := entry.tool.poll(objects):
        raise InputError(f"{entry.name} cannot work on it: {reason}")
    return finish(
        entry.tool.run(objects, entry.tool.settings_for(objects, given), options.size_limit * GIGABYTE)
    )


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


def _chosen(names: Sequence[str], entry: Entry) -> Objects:
    """The named objects, or else all but cages, bones' shapes, and what the tool should leave alone."""
    objects = bpy.context.scene.objects
    if missing := [name for name in names if name not in objects]:
        raise InputError(f"there is no object named '{missing[0]}'")
    helpers = stand_ins()
    models = [obj for obj in objects if obj not in helpers]
    if entry.changes_data:
        models = [obj for obj in models if is_editable(obj) and finest_of(obj) == obj]
    return [objects[name] for name in names] or models


def _outputs(inputs: Sequence[Path], output: str, suffix: str | None, entry: Entry) -> list[Path]:
    place, usual = Path(output), entry.extensions[0] if entry.makes_pictures else None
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
            check_suffix(path, entry.extensions)
        else:
            format_of(path, to_write=True)
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{path} is an input, and inputs are never overwritten: choose another output")
        if str(path).casefold() in taken:
            raise InputError(f"{path} would be written twice: give inputs of one name separate runs")
        taken.add(str(path).casefold())
    return outputs
