"""Steps that make a new object, and so come first in its recipe."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ...core.jobs import Job
from ..blender import generated
from ..blender.evaluated import DRAWABLE
from ..blender.objects import add_object, is_editable, lookup, reference
from ..blender.properties import read_values
from ..blender.read_cache import scene_unchanged
from ..blender.selection import select_only
from .build import commit, read_orders, undo_step
from .hiding import listed_members
from .plan import Plan, Result, Subject, checkpoint_keys, compute_all, read_inputs
from .step import Extras, Inputs, Step
from .storage import StoredStep, settings_of, stored, subject_of
from .tool import Objects, Outcome, S, counted

_REFERENCES = "source", "sources"


@dataclass(frozen=True)
class Request:
    """For one new object."""

    name: str
    settings: Any
    members: tuple[bpy.types.Object, ...] = ()
    """The selected objects that it is to be made from."""
    location: Any = (0, 0, 0)


class Generator(Step[S, Inputs, Extras]):
    """Its settings may name one object as their `source`, or a collection of them as their `sources`."""

    suffix = ""
    """A result is named for its source, with this after it."""
    source_display = "WIRE"

    def hides(self, obj: bpy.types.Object, settings: Any) -> Iterable[bpy.types.Object]:
        return listed_members(obj, settings) if hasattr(settings, "sources") else ()

    def describe(self, obj: Any) -> str:
        """The result's size, for the panel."""
        return f"{len(obj.data.polygons):,} faces"

    def settings_of(self, obj: bpy.types.Object | None) -> S | None:
        """This tool's settings, if it made the object."""
        return settings_of(obj, self.entry)

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """A result stands for itself, so a second call changes it."""
        selected = list(dict.fromkeys(map(subject_of, selected)))
        own = [obj for obj in selected if self.settings_of(obj)]
        others = [
            obj for obj in selected if obj not in own and (obj.type in DRAWABLE or obj.instance_collection)
        ]
        return [active] if active in own else others or own[:1]

    def poll(self, objects: Objects) -> str:
        """Sources are only read, so they can come from a library."""
        locked = [obj for obj in objects if self.settings_of(obj) and not is_editable(obj)]
        return super().poll(locked) if locked or not objects else ""

    def requests(self, objects: Objects, settings: Any) -> list[Request]:
        """What to make of the targets that are no results of this tool."""
        if hasattr(settings, "source"):
            chosen = [replace(settings, source=settings.source or reference(obj)) for obj in objects]
            return [Request(f"{each.source} {self.suffix or each.preset.title()}", each) for each in chosen]
        return [Request(f"{objects[0].name} {self.suffix}", settings, tuple(objects))] if objects else []

    def run(self, objects: Objects, settings: S, limit: float) -> Job[Outcome]:
        def changed(subject: Subject) -> list[StoredStep]:
            own = subject.steps[0].settings
            kept = {name: getattr(own, name) for name in _REFERENCES if getattr(settings, name, None) == ""}
            return [StoredStep(self, replace(settings, **kept)), *subject.steps[1:]]

        made = [obj for obj in objects if self.settings_of(obj)]
        others = [obj for obj in objects if obj not in made]
        requests = self.requests(others, settings) if others or not made else []
        orders = yield from read_orders(made, changed, limit)
        plans = [self.plan_for(request, limit) for request in requests]
        results = iter((yield from compute_all([*(plan for _, plan in orders), *plans], limit)))
        yield 1.0
        with undo_step() as notices:
            for sharers, plan in orders:
                commit(sharers, plan, next(results))
            made += [self.add(request, next(results)) for request in requests]
        return Outcome(
            self.describe(made[0]) if len(made) == 1 else f"Made {counted(len(made), 'object')}", notices
        )

    def plan_for(self, request: Request, limit: float) -> Plan:
        subject, steps = Subject(members=request.members), [StoredStep(self, request.settings)]
        with scene_unchanged({}):
            inputs, keys = read_inputs(subject, steps, limit), checkpoint_keys(subject, steps)
        name = getattr(request.settings, "source", "") or request.name
        return Plan(name, steps, inputs, keys=keys and ["", *keys])  # It has no original to hash.

    def add(self, request: Request, result: Result) -> bpy.types.Object:
        """A new, active object for a computed result. Call it within `undo_step`."""
        name, settings = request.name, request.settings
        if request.members and not settings.sources:  # The collection is in no scene, and only lists them.
            group = generated.mark(bpy.data.collections.new(f"{name} Sources"))
            for member in request.members:
                group.objects.link(member)
            settings = replace(settings, sources=group.name)
        if self.entry.makes == "LINES":
            data: Any = bpy.data.curves.new(name, "CURVE")
        else:
            data = (bpy.data.hair_curves if self.entry.makes == "HAIR" else bpy.data.meshes).new(name)
        obj = add_object(
            name, data, lookup(getattr(settings, "source", "")) or next(iter(request.members), None)
        )
        obj.location = request.location
        for member in request.members if settings != request.settings else ():
            stored(obj).members.add().obj = member
        select_only(obj)
        commit([obj], Plan(name, [StoredStep(self, settings)], {}), result)
        return obj


def kept_by_a_new_preset(settings: Any, holder: Any, also: Sequence[str]) -> dict[str, Any]:
    """The stored values that choosing a preset leaves alone: objects, files, and those named."""
    names = {"preset", *also, *(d.name for d in settings.describe() if d.is_block or d.refers_to == "FILE")}
    return {name: value for name, value in read_values(settings, holder).items() if name in names}
