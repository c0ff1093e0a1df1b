"""What an operator, a rebuild and the command line all run."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import bpy

from ...core.errors import InputError
from ...core.jobs import Job
from ...core.settings import Settings
from ..blender.objects import is_editable
from ..catalogue import Entry

S = TypeVar("S", bound=Settings)
Objects = Sequence[bpy.types.Object]


@dataclass(frozen=True)
class Outcome:
    """What to tell the user."""

    summary: str
    warnings: Sequence[str] = ()
    records: Sequence[Mapping[str, Any]] = ()
    """What a tool that only looks has found, as plain values."""
    viewport_colour: str | None = None
    """In place of the tool's own, if that depends on the call."""


class Tool(ABC, Generic[S]):
    mode_after = "OBJECT"
    """The mode that a successful call leaves the active object in. Empty for the one that it was in."""
    viewport_colour = ""
    """What Solid view must be coloured by, for the result to show."""

    def __init__(self, entry: Entry) -> None:
        self.entry, self.name = entry, entry.name

    @property
    def settings(self) -> type[S]:
        return cast(type[S], self.entry.settings)

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """The objects that a call would work on."""
        return [obj for obj in selected if obj.type == "MESH"]

    def poll(self, objects: Objects) -> str:
        """Why the tool cannot run on these targets, or nothing if it can."""
        if self.entry.takes != "SELECTION":
            return ""
        if not objects:
            return "Select a mesh object"
        locked = next((obj for obj in objects if not is_editable(obj) and self.entry.changes_data), None)
        return f"'{locked.name}' comes from a library: make it local, or deselect it" if locked else ""

    def stage(self) -> None:
        """Add to a model that the command line has opened whatever it lacks, such as a camera."""

    def settings_for(self, objects: Objects, given: Mapping[str, Any]) -> S:
        """The settings of a call that was given only these."""
        return self.settings(**given)

    def suggestions(self) -> Mapping[str, Any]:
        """Settings that suit this scene better than their defaults, for the file browser to start with."""
        return {}

    def estimate(self, objects: Objects, settings: S) -> int | None:
        """The faces that a call would make, if that is quick enough to tell while drawing a panel."""
        return None

    def readouts(self, obj: bpy.types.Object) -> Mapping[str, str]:
        """What some settings have come to on its result, by their names, to be shown beneath them."""
        return {}

    @abstractmethod
    def run(self, objects: Objects, settings: S, limit: float) -> Job[Outcome]:
        """Do the work in Object Mode, changing nothing until after the last yield."""

    def write_directly(self, path: Path, given: Mapping[str, Any], limit: float) -> Job[Outcome | None]:
        """Make this file with no scene, for a tool that can. None means that it cannot."""
        yield 0.0
        return None


@cache
def tool_for(entry: Entry) -> Any:
    """A tool's code is loaded at its first use."""
    module, _, name = entry.implementation.rpartition(".")
    return getattr(import_module(f"..tools.{module}", __package__), name)(entry)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def output_path(filepath: str, usual_suffix: str = "") -> Path:
    """The file that an exporter's setting names. A name with no suffix is given the usual one."""
    path = Path(bpy.path.abspath(filepath))
    if not path.name or path.is_dir():
        raise InputError("Name the file to write")
    return path if path.suffix else path.with_suffix(usual_suffix)


def check_suffix(path: Path, suffixes: Sequence[str]) -> Path:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    return path


def focus_of(context: bpy.types.Context) -> bpy.types.Object | None:
    """The object that the panels are about.

    Importing a character leaves its rig active, and its mesh selected.
    """
    if context.object is None or context.object.type in ("ARMATURE", "EMPTY"):
        return next((obj for obj in context.selected_objects if obj.type == "MESH"), context.object)
    return context.object


def targets_in(tool: Tool[Any], context: bpy.types.Context) -> Objects:
    """The tool's targets among the selected objects and any that are in Edit Mode."""
    editing = context.objects_in_mode if context.edit_object else []
    return tool.targets(list(dict.fromkeys([*context.selected_objects, *editing])), context.active_object)
