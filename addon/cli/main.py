"""The command line: `facetry TOOL INPUT... OUTPUT --setting value`."""

import json
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import FacetryError, InputError
from ...core.formats.gltf import copy_animation_order
from ...core.formats.references import named_files
from ...core.formats.storage import draft_folder, publish
from ...core.jobs import Job, T
from ...core.limits import GIGABYTE
from ...core.settings.report_rows import rows_of
from ...core.settings.terrain import LandSettings
from ...core.settings.verdicts import closure_faults
from ..blender.images import load_image
from ..blender.objects import is_editable
from ..catalogue import BAKE_LIGHTING, CULL_HIDDEN, Entry
from ..catalogue.entry import GEOMETRY
from ..live.calls import call
from ..recipes.lods import finest_of
from ..recipes.tool import Objects, Outcome, tool_for
from .arguments import new_parser
from .cameras import choose_camera
from .export_prep import cutters, stand_ins
from .formats import GLTF_SUFFIXES, format_of, new_file, open_model, save_model
from .outputs import Guard, output_paths
from .sources import drop_sources, source_file, sources_loaded

INTERRUPTED = 130
"""The exit code that shells expect after Ctrl-C."""


def run(arguments: Sequence[str]) -> int:
    """Run one command. The exit code is 1 if any input failed, and 2 if the command itself is wrong."""
    try:
        options = new_parser().parse_args(arguments)
        entry = options.entry
        given = {d.name: getattr(options, d.name) for d in entry.settings.describe() if d.name in options}
        for described in entry.settings.describe():
            described.check(given.get(described.name, described.default))
        names = options.inputs or [Path(f"{entry.name}.glb")]
        targets = (
            [] if entry.makes == "REPORT" else output_paths(names, options.output, options.format, entry)
        )
    except SystemExit:  # Help was printed. Letting this through would close Blender at once.
        return 0
    except FacetryError as error:
        print(f"facetry: {error}", file=sys.stderr)
        return 2
    batch = _Batch(options, given)
    before = signal.signal(signal.SIGINT, batch.interrupt)
    try:
        return batch.run(targets)
    except KeyboardInterrupt:
        print("facetry: interrupted", file=sys.stderr)
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGINT, before or signal.SIG_DFL)


class _Batch:
    """Each input's files are drafted in a folder, and moved into place only if that harms nothing."""

    def __init__(self, options: Any, given: dict[str, Any]) -> None:
        self.options, self.given, self.tool = options, given, tool_for(options.entry)
        self.limit, self.guard = options.size_limit * GIGABYTE, Guard(getattr(options, "overwrite", False))
        self.code, self.is_interrupted = 0, False

    def interrupt(self, *_: Any) -> None:
        """Blender prints what is raised inside its own calls, so the first Ctrl-C waits for a safe moment."""
        if self.is_interrupted:
            raise KeyboardInterrupt
        self.is_interrupted = True

    def _finish(self, job: Job[T]) -> T:
        try:
            while not self.is_interrupted:
                next(job)
        except StopIteration as end:
            return end.value
        raise KeyboardInterrupt

    def run(self, targets: Sequence[Path]) -> int:
        inputs, records, waiting = self.options.inputs, [], []
        named = (d.name for d in self.tool.settings.describe() if d.refers_to in ("IMAGE", "FILE"))
        self.guard.protect(
            [*inputs, *(Path(self.given[name]) for name in named if name in self.given)], "it is an input"
        )
        if detail := source_file(self.tool.entry, self.given):
            self.guard.protect([detail, *named_files(detail)], "it is an input")
        for source in inputs if targets else ():
            self.guard.protect(named_files(source), f"{source.name} uses it")
        with ExitStack() as folders:
            for source, target in zip_longest(inputs, targets):
                with self._reporting(source, target):
                    if not target:
                        found = self._run_tool(source, self.given).records
                        records += [{"file": str(source), **record} for record in found]
                        continue
                    with suppress(OSError):  # Making the draft folder will say what is wrong.
                        target.parent.mkdir(parents=True, exist_ok=True)
                    self.guard.check(target)
                    folder = folders.enter_context(draft_folder(target))
                    waiting.append((source, target, folder, self._draft(source, target, folder)))
                    if not self.guard.replaced_by(folder, target):
                        self._publish(*waiting.pop())
            for draft in waiting:  # Only now is it known which files the later inputs use.
                with self._reporting(*draft[:2]):
                    self._publish(*draft)
        return self.code if targets else max(self.code, _print_reports(records, self.options))

    @contextmanager
    def _reporting(self, source: Path | None, target: Path | None) -> Iterator[None]:
        try:
            yield
        except FacetryError as error:
            text = re.sub(r"\.facetry\w+[/\\]", "", str(error))  # The user knows of no draft folder.
            is_plain = not source or text.startswith((str(source), str(source.resolve()), str(target)))
            if not self.is_interrupted:
                print(f"facetry: {'' if is_plain else f'{source}: '}{text}", file=sys.stderr)
            self.code = 1
        if self.is_interrupted:
            raise KeyboardInterrupt

    def _draft(self, source: Path | None, target: Path, folder: Path) -> Outcome:
        entry, draft = self.tool.entry, folder / target.name
        if outcome := self._finish(self.tool.write_directly(draft, self.given, self.limit)):
            return outcome
        file = {"filepath": str(source if entry.takes == "FILE" else draft)} if entry.extensions else {}
        outcome = self._run_tool(source, _given_for(target, entry, self.given) | file)
        made = bpy.context.view_layer.objects.active if entry.makes in GEOMETRY or file else None
        if target.suffix.lower() != ".blend":
            drop_sources(entry, self.given)
        warnings = save_model(folder, target, made, self.limit) if entry.changes_data else []
        if source and {source.suffix.lower(), target.suffix.lower()} <= {*GLTF_SUFFIXES}:
            copy_animation_order(source, draft)
        return replace(outcome, warnings=[*outcome.warnings, *warnings])

    def _publish(self, source: Path | None, target: Path, folder: Path, outcome: Outcome) -> None:
        for file in self.guard.replaced_by(folder, target):
            self.guard.check(file)
        publish(folder, target)
        print(f"{target}: {outcome.summary}", *outcome.warnings, sep="\n")

    def _run_tool(self, source: Path | None, given: dict[str, Any]) -> Outcome:
        tool, objects, warnings = self.tool, [], []
        if source and tool.entry.takes != "FILE":
            open_model(source, self.options.input_units)
            self.guard.protect(map(Path, bpy.utils.blend_paths(absolute=True)), f"{source.name} uses it")
            if bpy.context.mode != "OBJECT":
                bpy.ops.object.mode_set(mode="OBJECT")
            if tool.entry.takes == "SCENE" and hasattr(tool.settings, "camera"):
                warnings = choose_camera(
                    given.get("camera", ""), _needs_a_view(tool.entry, given), self.limit
                )
            objects, given = self._targets(), given | _images_loaded(tool.settings, given)
            given |= sources_loaded(tool.entry, given)
        else:
            new_file()
        outcome = self._finish(call(tool, objects, tool.settings_for(objects, given), self.limit))
        return replace(outcome, warnings=[*warnings, *outcome.warnings])

    def _targets(self) -> Any:
        tool, names, takes_scene = self.tool, self.options.objects, self.tool.entry.takes == "SCENE"
        chosen, active = _chosen(names, tool.entry), bpy.context.view_layer.objects.active
        if takes_scene and active not in chosen:
            active = next((obj for obj in chosen if names or obj.type == "MESH"), None)
        tool.stage()
        if not (objects := tool.targets(chosen, active if takes_scene else None)) and not takes_scene:
            raise InputError(f"there is nothing in it that {tool.name} can work on")
        if reason := tool.poll(objects):
            raise InputError(f"{tool.name} cannot work on it: {reason}")
        return objects


def _needs_a_view(entry: Entry, given: dict[str, Any]) -> bool:
    """Whether it makes a still picture through the camera. In an animation, the model may come into view."""
    is_picture = entry.makes_pictures or entry.makes == "LINES"
    return is_picture and not given.get("animation") and given.get("view", "CAMERA") == "CAMERA"


def _given_for(target: Path, entry: Entry, given: dict[str, Any]) -> dict[str, Any]:
    """Only a .blend holds a selection or a mask, so for any other file culling deletes.

    Viewers frame the whole of such a file, so its sea ends with the land, which would otherwise be a speck.
    """
    if target.suffix.lower() == ".blend":
        return given
    is_lightmap = entry is BAKE_LIGHTING and given.get("target") == "IMAGE"
    if is_lightmap and not format_of(target, to_write=True).has_second_uvs:
        raise InputError(f"{target} cannot hold a lightmap's UV map: write glTF, FBX, USD or a .blend")
    if issubclass(entry.settings, LandSettings):
        return {"horizon": False} | given
    if entry is not CULL_HIDDEN:
        return given
    if given.get("action") == "SELECT":
        raise InputError(f"{target} cannot hold a selection: write a .blend, or choose another --action")
    return given | {"action": "DELETE"}


def _images_loaded(settings: Any, given: dict[str, Any]) -> dict[str, str]:
    """A model file has none of the user's images, so those are given as files."""
    names = {d.name: given.get(d.name) for d in settings.describe() if d.refers_to == "IMAGE"}
    return {
        key: load_image(Path(name)).name
        for key, name in names.items()
        if name and name not in bpy.data.images
    }


def _print_reports(records: Sequence[dict[str, Any]], options: Any) -> int:
    if options.json:
        print(json.dumps(records, indent=2))
    code = 0
    for record in records:
        if not options.json:
            rows = [f"  {use.title()}: {verdict}" for use, verdict in record["verdicts"].items()]
            rows += [f"  {row.label:24}{row.value}" for row in rows_of(record)]
            print(f"{record['file']}: {record['name']}", *rows, sep="\n")
        defects = [name for name in record["defects"] if options.strict and name not in options.allow]
        defects += closure_faults(record) if options.closed else []
        if defects:
            print(f"facetry: {record['file']}: {record['name']} has {', '.join(defects)}", file=sys.stderr)
            code = 1
    return code


def _chosen(names: Sequence[str], entry: Entry) -> Objects:
    """The named objects, or else all but stand-ins, cutters, and what the tool should leave alone."""
    objects = bpy.context.scene.objects
    if missing := [name for name in names if name not in objects]:
        raise InputError(f"there is no object named '{missing[0]}'")
    helpers = stand_ins() | cutters()
    models = [obj for obj in objects if obj not in helpers]
    if entry.makes in GEOMETRY:
        models = [obj for obj in models if not obj.hide_render] or models
    if entry.changes_data:
        models = [obj for obj in models if is_editable(obj) and finest_of(obj) == obj]
    return [objects[name] for name in names] or models
