"""What an operator, a rebuild and the command line all run."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import bpy

from ...core.errors import InputError
from ...core.jobs import Job
from ...core.settings import Settings
from ..catalogue import Entry

if TYPE_CHECKING:
    from ...core.mesh import Mesh

S = TypeVar("S", bound=Settings)
Objects = Sequence[bpy.types.Object]


@dataclass(frozen=True)
class Outcome:
    """What to tell the user."""

    summary: str
    warnings: Sequence[str] = ()
    records: Sequence[Mapping[str, Any]] = ()
    """What a tool that only looks has found, as plain values."""


@dataclass(frozen=True, eq=False)
class Delivery:
    """What a step computes, if that is more than a mesh."""

    mesh: "Mesh"
    goods: Any


class Tool(ABC, Generic[S]):
    entry: Entry
    mode_after = "OBJECT"
    """The mode that a successful call leaves the active object in. Empty for the one that it was in."""
    viewport_colour = ""
    """What Solid view must be coloured by, for the result to show."""

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def settings(self) -> type[S]:
        return cast(type[S], self.entry.settings)

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """The objects that a call would work on."""
        return [obj for obj in selected if obj.type == "MESH"]

    def poll(self, objects: Objects) -> str:
        """Why the tool cannot run on these targets, or nothing if it can."""
        if not self.entry.needs_objects:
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

    @abstractmethod
    def run(self, objects: Objects, settings: S, limit: float) -> Job[Outcome]:
        """Do the work in Object Mode, changing nothing until after the last yield."""

    def write_directly(self, path: Path, given: Mapping[str, Any], limit: float) -> Job[Outcome | None]:
        """Make this file with no scene, for a tool that can. None means that it cannot."""
        yield 0.0
        return None


class StepTool(Tool[S]):
    """A tool that can be a step of a recipe, and so can be replayed."""

    generates = False
    """Whether it makes its mesh from a source, and so is always a recipe's first step."""
    only_dresses = False
    """Whether it leaves the shape alone, so that a plain edit belongs beneath it."""
    reaches_levels = False
    """Whether all of an object's levels of detail have this step, with the same settings."""
    refinable = True
    """Whether its result is a mesh that other steps can follow."""

    def with_preset(self, stored: Any) -> S:
        """The settings of a stored step whose preset has just been changed, if that fills in the others."""
        return self.settings_for((), {"preset": stored.preset})

    @abstractmethod
    def read(self, obj: bpy.types.Object, settings: S) -> Any:
        """Whatever `compute` needs from the scene, as plain values. They are fingerprinted too."""

    def sources(self, obj: bpy.types.Object, settings: S) -> Sequence[bpy.types.ID]:
        """The data-blocks, besides the object, that `read` depends on."""
        return ()

    @abstractmethod
    def compute(self, mesh: "Mesh", settings: S, surroundings: Any, limit: float) -> Job[Any]:
        """The step itself. It must not touch Blender, whose data can change while it runs."""

    def dress(self, obj: bpy.types.Object, settings: S) -> None:
        """Give a result that has just been written whatever a `Mesh` cannot hold, such as materials."""

    def rewinds(self, settings: S) -> bool:
        """Whether `compute` is given a pair: the mesh so far, and the original as it is only dressed."""
        return False

    def settle(self, obj: bpy.types.Object) -> None:
        """Make what was delivered the user's own, because the recipe is being applied."""

    def deliver(self, obj: bpy.types.Object, settings: S, goods: Any) -> None:
        """Give it the goods, if `compute` returned a `Delivery`."""

    def undress(self, obj: bpy.types.Object) -> None:
        """Take back what was delivered, because the step is going."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def is_editable(obj: bpy.types.Object) -> bool:
    """Changes to a linked or overridden mesh are not saved."""
    return all(not (block.library or block.override_library) for block in (obj, obj.data) if block)


def output_path(filepath: str) -> Path:
    """The file that an exporter's setting names."""
    path = Path(bpy.path.abspath(filepath))
    if not path.name or path.is_dir():
        raise InputError("Name the file to write")
    return path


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
