"""Tools whose result is no mesh to refine further: particles, strands, drawings.

Such a recipe has one step and no original. Each build gives the object new data.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy

from ...core.errors import InputError, about
from ...core.jobs import Job
from ..blender.materials import release_unused
from ..blender.objects import is_in_a_scene
from ..blender.scratch import release
from ..blender.selection import select_only
from .build_record import Stamp
from .originals import keep_edited
from .storage import Originator, Step, first_source, muted, read_surroundings, store_steps
from .tool import Objects, S

_ASIDE = "facetry_set_aside"


class Maker(Originator[S]):
    refinable = False

    @abstractmethod
    def read(self, obj: bpy.types.Object | None, settings: S) -> Any:
        """Enough of the scene to tell when a result is stale. It is asked for at every change."""

    @abstractmethod
    def compute(self, mesh: Any, settings: S, surroundings: Any, limit: float) -> Job[Any]:
        """It may read the scene, but must keep no reference to Blender's data across a yield."""

    @abstractmethod
    def new_data(self, name: str, result: Any) -> Any:
        """An object's data-block."""

    @abstractmethod
    def contents(self, data: Any) -> str:
        """A fingerprint that changes if the user edits the data."""

    @abstractmethod
    def describe(self, obj: bpy.types.Object) -> str:
        """The result's size, for the panel."""

    def equip(self, obj: bpy.types.Object, settings: S, result: Any) -> None:
        """Give an object that has just been given its data the rest, such as modifiers and materials."""

    def strip(self, obj: bpy.types.Object) -> None:
        """Remove what `equip` made, before the object is deleted."""

    def origin_of(self, obj: bpy.types.Object) -> bpy.types.Object | None:
        """What Edit Original and Restore Original go to."""
        return first_source(obj)

    def is_edited(self, obj: bpy.types.Object) -> bool:
        return Stamp.on(obj.data).topology != self.contents(obj.data)

    def add(self, name: str, settings: S, result: Any, beside: bpy.types.Object | None) -> bpy.types.Object:
        """A new, active object for a computed result."""
        steps_print = read_surroundings(None, [Step(self, settings)])[1]
        obj = bpy.data.objects.new(name, self.new_data(name, result))
        for collection in [c for c in getattr(beside, "users_collection", ()) if is_in_a_scene(c)] or [
            bpy.context.collection
        ]:
            collection.objects.link(obj)
        select_only(obj)
        self.complete(obj, Step(self, settings), result, steps_print)
        return obj

    def complete(self, obj: bpy.types.Object, step: Step, result: Any, steps_print: str) -> None:
        store_steps(obj, [step])
        settings: Any = step.settings
        self.equip(obj, settings, result)
        Stamp(steps=steps_print, topology=self.contents(obj.data)).put_on(obj.data)

    def discard(self, obj: bpy.types.Object) -> list[str]:
        """Delete a result. If the user has edited it, its data is kept. Returns any warnings."""
        data, warnings = obj.data, [keep_edited(obj)] if self.is_edited(obj) else []
        with muted():
            self.strip(obj)
        bpy.data.objects.remove(obj)
        release(data)
        release_unused()
        return warnings


@dataclass(frozen=True, eq=False)
class Making:
    """A maker's counterpart of a `Plan`."""

    name: str
    tool: Maker[Any]
    step: Step
    prints: tuple[str, str]
    edited: bool

    @classmethod
    def of(cls, obj: bpy.types.Object, steps: Sequence[Step], steps_print: str) -> "Making":
        tool: Any = steps[0].tool
        if len(steps) > 1:
            raise InputError(f"'{obj.name}' can take no further steps: press Apply in its recipe first")
        return cls(obj.name, tool, steps[0], ("", steps_print), tool.is_edited(obj))

    def compute(self, limit: float) -> Job[Any]:
        with about(self.name):
            return (yield from self.tool.compute(None, self.step.settings, None, limit))

    def commit(self, sharers: Objects, result: Any) -> list[str]:
        old: Any = sharers[0].data
        name, new = old.name, self.tool.new_data(old.name, result)
        warnings = [keep_edited(sharers[0])] if self.edited else []
        for slot, material in enumerate(old.materials):
            if slot == len(new.materials):
                new.materials.append(None)
            new.materials[slot] = material
        for obj in sharers:
            obj.data = new
        if not old.users:
            release(old)
            new.name = name
        for obj in sharers:
            self.tool.complete(obj, self.step, result, self.prints[1])
        release_unused()
        return warnings


def set_aside(source: Any, is_aside: bool) -> None:
    """Turn a source to wire, and hide it in renders, where it would cover its result. Only that is undone."""
    if source is None or source.library or is_aside == is_set_aside(source):
        return
    if not is_aside:
        source.display_type, source.hide_render = source.pop(_ASIDE), False
    elif not source.hide_render:
        source[_ASIDE] = source.display_type
        source.display_type, source.hide_render = "WIRE", True


def is_set_aside(obj: bpy.types.Object) -> bool:
    return bool(obj.get(_ASIDE))
