"""How a recipe is stored: on its object, as an original mesh or a generator, and the steps to replay."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import bpy
from bpy import props

from ...core.errors import InputError
from ...core.settings import Setting
from ..blender.objects import mesh_of
from ..blender.properties import define, read_settings, store_settings, stored_properties
from ..catalogue import CARVE_PATH, STAMP_TERRAIN, STEPS
from ..catalogue.entry import GEOMETRY, Entry
from .tool import tool_for

if TYPE_CHECKING:
    from .step import Step

PROPERTY = "facetry"
FORMAT_VERSION = 2
_TYPES = {"HAIR": "CURVES", "LINES": "CURVE"}
_RESULTS = bpy.types.Mesh, bpy.types.Curve, bpy.types.Curves

_classes: list[type] = []
_is_quiet = False


@dataclass(frozen=True)
class StoredStep:
    tool: "Step[Any, Any, Any]"
    settings: Any
    mute: bool = False


def stored(block: bpy.types.ID) -> Any:
    """What Facetry keeps on an object or its data. Asking creates it, so prefer `peek` for a look."""
    return getattr(block, PROPERTY)


def peek(block: bpy.types.ID | None, name: str) -> Any:
    is_set = isinstance(block, (bpy.types.Object, *_RESULTS)) and block.is_property_set(PROPERTY)
    return getattr(stored(block), name) if is_set else None


def identity(data: bpy.types.ID, scene: bpy.types.Scene | None = None) -> tuple[int, int]:
    """Of a result's build record, in one scene. A duplicate has the same."""
    return (scene or bpy.context.scene).session_uid, hash(peek(data, "stamp"))


def recipe_of(obj: bpy.types.Object | None) -> Any:
    """The object's recipe, or None. Converting an object to another type ends its recipe."""
    if not (steps := peek(obj, "steps")):
        return None
    entry = STEPS.get(steps[0].tool)
    return stored(obj) if not entry or obj.type == _TYPES.get(entry.makes, "MESH") else None


def kind_of(obj: bpy.types.Object | None) -> str:
    """Which `GEOMETRY` its recipe generates. Nothing, if it has none or one that refines an original."""
    entry = (recipe := recipe_of(obj)) and STEPS.get(recipe.steps[0].tool)
    return entry.makes if entry and entry.makes in GEOMETRY else ""


def takes_steps(obj: bpy.types.Object | None) -> bool:
    return bool(obj) and obj.type == "MESH" and kind_of(obj) in ("", "MESH")


def source_of(obj: bpy.types.Object | None, kinds: Sequence[str] = GEOMETRY) -> bpy.types.Object | None:
    """The cage, sketch or emitter that it is generated from, if it is of one of these kinds."""
    first = kind_of(obj) in kinds and stored(obj).steps[0]
    return getattr(getattr(first, first.tool), "source", None) if first else None


def results_of(source: bpy.types.Object | None) -> list[bpy.types.Object]:
    """The meshes that are generated from a cage or a sketch."""
    objects = bpy.data.objects if peek(source, "is_source") else ()
    return [obj for obj in objects if source_of(obj, ["MESH"]) == source and obj.users_collection]


def guide_of(step: Any) -> bpy.types.Object | None:
    """The stamp or the curve that a stored step follows, if it is such a step."""
    return getattr(step, step.tool).source if step.tool in (STAMP_TERRAIN.name, CARVE_PATH.name) else None


def steps_guided_by(guide: bpy.types.Object | None) -> list[Any]:
    """The stored steps in this scene that follow it."""
    objects = bpy.context.scene.objects if guide and guide.users > 1 else ()
    return [step for obj in objects for step in peek(obj, "steps") or () if guide_of(step) == guide]


def owner_of(cage: bpy.types.Object | None) -> bpy.types.Object | None:
    """The object whose original this one exposes for editing, if it is such a cage."""
    owner = peek(cage, "edits")
    is_open = recipe_of(owner) and owner.users_collection and stored(owner).original == cage.data
    return owner if is_open else None


def cages_of(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """The objects through which this one's original is being edited."""
    original = peek(obj, "original")
    objects = bpy.data.objects if original and original.users > 1 else ()
    return [other for other in objects if other.data == original and owner_of(other)]


def subject_of(obj: bpy.types.Object | None) -> bpy.types.Object | None:
    """Whose recipe is meant when this object is chosen: a cage or a sketch stands for what it shapes."""
    return owner_of(obj) or next(iter(results_of(obj)), obj)


def original_of(obj: bpy.types.Object) -> bpy.types.Mesh | None:
    """The mesh that its steps start from: its own if it has no recipe, and none if it is generated."""
    if not (recipe := recipe_of(obj)):
        return mesh_of(obj)
    if recipe.original is None and not kind_of(obj):
        raise InputError(f"The original of '{obj.name}' was deleted: Apply the recipe to keep the result")
    return None if kind_of(obj) else recipe.original


def read_steps(obj: bpy.types.Object | None) -> list[StoredStep]:
    if not (recipe := recipe_of(obj)):
        return []
    if recipe.version > FORMAT_VERSION or any(step.tool not in STEPS for step in recipe.steps):
        raise InputError(f"The recipe of '{obj.name}' is from a newer Facetry: update the add-on")
    tools = (tool_for(STEPS[step.tool]) for step in recipe.steps)
    return [
        StoredStep(tool, read_settings(tool.settings, getattr(step, tool.name)), step.mute)
        for tool, step in zip(tools, recipe.steps, strict=True)
    ]


def settings_of(obj: bpy.types.Object | None, entry: Entry) -> Any:
    """Those of the object's last step of this tool, or None."""
    steps = read_steps(obj) if entry.name in (peek(obj, "steps") or ()) else []
    return next((step.settings for step in reversed(steps) if step.tool.entry is entry), None)


def store_steps(obj: bpy.types.Object, steps: Sequence[StoredStep]) -> None:
    recipe = stored(obj)
    recipe.version, folded = FORMAT_VERSION, {step.tool for step in recipe.steps if not step.expanded}
    with quietly():
        while len(recipe.steps) > len(steps):
            recipe.steps.remove(len(steps))
        for number, step in enumerate(steps):
            slot = recipe.steps[number] if number < len(recipe.steps) else recipe.steps.add()
            if slot.tool != step.tool.name:
                if slot.tool:  # Or it would go on holding that tool's images and objects.
                    slot.property_unset(slot.tool)
                slot.tool = slot.name = step.tool.name
                slot.expanded = slot.tool not in folded
            slot.mute = step.mute
            store_settings(step.settings, getattr(slot, slot.tool))


def copy_settings(source: Any, target: Any) -> None:
    """From one stored step to another of the same tool, without that asking for a rebuild."""
    own, theirs = getattr(source, source.tool), getattr(target, source.tool)
    with quietly():
        for described in STEPS[source.tool].settings.describe():
            setattr(theirs, described.name, getattr(own, described.name))


@contextmanager
def quietly() -> Iterator[None]:
    """Change stored settings without that asking for a rebuild."""
    global _is_quiet
    before, _is_quiet = _is_quiet, True
    try:
        yield
    finally:
        _is_quiet = before


def register(changed: Callable[[Any, bool], None]) -> None:
    """`changed` is given what holds the property, and whether that is of a kind that can be dragged."""

    def update_for(described: Setting | None = None) -> Callable[[Any, bpy.types.Context], None]:
        def update(holder: Any, context: bpy.types.Context) -> None:
            if _is_quiet:
                return
            if described and described.name == "preset":
                entry = STEPS[holder.path_from_id().rpartition(".")[2]]
                with quietly():
                    if entry.settings.preset_fills:
                        store_settings(tool_for(entry).with_preset(holder), holder)
            changed(holder, bool(described) and not isinstance(described.default, bool | str))

        return update

    def group(name: str, **properties: Any) -> type:
        _classes.append(define(f"Facetry{name}", bpy.types.PropertyGroup, properties))
        bpy.utils.register_class(_classes[-1])
        return _classes[-1]

    def switch(name: str, description: str, **details: Any) -> Any:
        return props.BoolProperty(name=name, description=description, options=set(), **details)

    step = group(
        "Step",
        tool=props.StringProperty(),
        mute=switch("Mute", "Leave this step out of the result, and keep its settings", update=update_for()),
        expanded=switch("Expanded", "Show this step's settings", default=True),
        **{
            name: props.PointerProperty(
                type=group(name.title(), **stored_properties(entry.settings, update_for))
            )
            for name, entry in STEPS.items()
        },
    )
    member = group("Member", obj=props.PointerProperty(type=bpy.types.Object))
    recipe = group(
        "Recipe",
        version=props.IntProperty(),
        original=props.PointerProperty(type=bpy.types.Mesh),
        steps=props.CollectionProperty(type=step),
        live=switch(
            "Live", "Rebuild whenever a setting or a source changes", default=True, update=update_for()
        ),
        built=props.StringProperty(description="The build that last wrote to this object"),
        finest=props.PointerProperty(type=bpy.types.Object, description="Level 0 of this level of detail"),
        edits=props.PointerProperty(type=bpy.types.Object, description="Whose original this cage exposes"),
        is_source=props.BoolProperty(
            description="Whether a mesh has been generated from this cage or sketch"
        ),
        display_before=props.StringProperty(description="How it was displayed before a result hid it"),
        members=props.CollectionProperty(type=member),
        hide_render_before=props.BoolProperty(),
    )
    setattr(bpy.types.Object, PROPERTY, props.PointerProperty(type=recipe))
    slot = group("Slot", material=props.PointerProperty(type=bpy.types.Material))
    result = group("Result", stamp=props.StringProperty(), source_slots=props.CollectionProperty(type=slot))
    for owner in _RESULTS:
        setattr(owner, PROPERTY, props.PointerProperty(type=result))


def unregister() -> None:
    for owner in bpy.types.Object, *_RESULTS:
        delattr(owner, PROPERTY)
    while _classes:
        bpy.utils.unregister_class(_classes.pop())
