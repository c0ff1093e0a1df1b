"""How a recipe is stored: on its object, as an original mesh and the steps to replay over it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy import props

from ...core.errors import InputError
from ...core.hashing import fingerprint
from ...core.settings import Settings
from ..blender.properties import define, read_settings, store_settings, stored_properties
from ..catalogue import STEP_TOOLS
from .tool import S, StepTool

PROPERTY = "facetry"
FORMAT_VERSION = 1
_STAMPED = bpy.types.Mesh, bpy.types.Curve, bpy.types.Curves

_ENTRIES = {entry.name: entry for entry in STEP_TOOLS}
_classes: list[type] = []
_muted = False


@dataclass(frozen=True)
class Step:
    tool: StepTool[Any]
    settings: Settings


class Originator(StepTool[S]):
    """A recipe's first step, which makes the object."""

    generates = True

    def settings_of(self, obj: bpy.types.Object | None) -> Any:
        """This tool's settings, if it made the object."""
        return next((step.settings for step in read_steps(obj)[:1] if step.tool is self), None)


def read_surroundings(obj: bpy.types.Object, steps: Sequence[Step]) -> tuple[list[Any], str]:
    """What each step needs from the scene, and a fingerprint of that and of the settings in effect."""
    surroundings = [step.tool.read(obj, step.settings) for step in steps]
    in_effect = [
        (step.tool.name, described.name, _as_stored(getattr(step.settings, described.name)))
        for step in steps
        for described in step.settings.describe()
        if described.applies(step.settings) and not described.is_block
    ]
    return surroundings, fingerprint(in_effect, surroundings)


def _as_stored(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(float(np.float32(part)) for part in value)
    return f"{np.float32(value):.5g}" if isinstance(value, float) else value


def stored(block: bpy.types.ID) -> Any:
    """What Facetry keeps on an object or a mesh. Asking creates it, so prefer `recipe_of` for a look."""
    return getattr(block, PROPERTY)


def recipe_of(obj: bpy.types.Object | None) -> Any:
    """The object's recipe, or None."""
    has_one = obj and obj.is_property_set(PROPERTY) and len(stored(obj).steps)
    return stored(obj) if obj and has_one else None


def owner_of(cage: bpy.types.Object | None) -> bpy.types.Object | None:
    """The object whose original this one exposes for editing, if it is such a cage."""
    owner = stored(cage).edits if cage and cage.is_property_set(PROPERTY) else None
    return owner if cage and recipe_of(owner) and stored(owner).original == cage.data else None


def source_of(obj: bpy.types.Object | None) -> bpy.types.Object | None:
    """The mesh that this one is generated from, if it is and that still exists."""
    return None if is_made(obj) else first_source(obj)


def first_source(obj: bpy.types.Object | None) -> bpy.types.Object | None:
    """As `source_of`, but a `Maker`'s emitter counts too."""
    if not is_generated(obj):
        return None
    entry = stored(obj).steps[0]
    return getattr(getattr(entry, entry.tool), "source", None)


def is_generated(obj: bpy.types.Object | None) -> bool:
    tool = (recipe := recipe_of(obj)) and tool_of(recipe.steps[0])
    return bool(tool and tool.generates)


def is_made(obj: bpy.types.Object | None) -> bool:
    """Whether it is a `Maker`'s result."""
    tool = (recipe := recipe_of(obj)) and tool_of(recipe.steps[0])
    return bool(tool and not tool.refinable)


def results_of(source: bpy.types.Object | None) -> list[bpy.types.Object]:
    """The meshes that are generated from this one, and that it stands for."""
    is_source = source and source.is_property_set(PROPERTY) and stored(source).is_source
    return (
        [obj for obj in bpy.data.objects if source_of(obj) == source and obj.users_collection]
        if is_source
        else []
    )


def result_of(source: bpy.types.Object | None) -> bpy.types.Object | None:
    return next(iter(results_of(source)), None)


def subject_of(obj: bpy.types.Object | None) -> bpy.types.Object | None:
    """Whose recipe is meant when this object is chosen: a cage stands for what it shapes."""
    return owner_of(obj) or result_of(obj) or obj


def tool_of(step: Any) -> Any:
    """The `StepTool` of a stored step, or None if it is from a newer Facetry."""
    return _ENTRIES[step.tool].tool if step.tool in _ENTRIES else None


def read_steps(obj: bpy.types.Object | None) -> list[Step]:
    recipe = recipe_of(obj)
    if recipe is None:
        return []
    if recipe.version > FORMAT_VERSION or any(entry.tool not in _ENTRIES for entry in recipe.steps):
        raise InputError(f"The recipe of '{obj.name}' is from a newer Facetry: update the add-on")
    tools = map(tool_of, recipe.steps)
    return [
        Step(tool, read_settings(tool.settings, getattr(entry, tool.name)))
        for tool, entry in zip(tools, recipe.steps, strict=True)
    ]


def store_steps(obj: bpy.types.Object, steps: Sequence[Step]) -> None:
    recipe = stored(obj)
    recipe.version = FORMAT_VERSION
    with muted():
        while len(recipe.steps) > len(steps):
            recipe.steps.remove(len(steps))
        for number, step in enumerate(steps):
            entry = recipe.steps[number] if number < len(recipe.steps) else recipe.steps.add()
            entry.tool = entry.name = step.tool.name
            store_settings(step.settings, getattr(entry, step.tool.name))


def original_of(obj: bpy.types.Object) -> bpy.types.Mesh:
    """The mesh that the object's steps start from: its own, if it has no recipe yet."""
    recipe = recipe_of(obj)
    if recipe and recipe.original is None:
        raise InputError(f"The original of '{obj.name}' was deleted: Apply the recipe to keep the result")
    return recipe.original if recipe else mesh_of(obj)


def mesh_of(obj: bpy.types.Object) -> bpy.types.Mesh:
    assert isinstance(obj.data, bpy.types.Mesh)
    return obj.data


@contextmanager
def muted() -> Iterator[None]:
    """Change stored settings without that asking for a rebuild."""
    global _muted
    before, _muted = _muted, True
    try:
        yield
    finally:
        _muted = before


def register(changed: Callable[[Any], None]) -> None:
    def update(holder: Any, context: bpy.types.Context) -> None:
        if not _muted:
            changed(holder)

    def update_preset(holder: Any, context: bpy.types.Context) -> None:
        if not _muted:
            tool: Any = _ENTRIES[holder.path_from_id().rpartition(".")[2]].tool
            if tool.settings.preset_fills:
                with muted():
                    store_settings(tool.with_preset(holder), holder)
        update(holder, context)

    def group(name: str, **properties: Any) -> type:
        _classes.append(define(f"Facetry{name}", bpy.types.PropertyGroup, properties))
        bpy.utils.register_class(_classes[-1])
        return _classes[-1]

    settings = {
        tool.name: props.PointerProperty(
            type=group(tool.name.title(), **stored_properties(tool.settings, update, update_preset))
        )
        for tool in STEP_TOOLS
    }
    recipe = group(
        "Recipe",
        version=props.IntProperty(),
        original=props.PointerProperty(type=bpy.types.Mesh),
        steps=props.CollectionProperty(type=group("Step", tool=props.StringProperty(), **settings)),
        live=props.BoolProperty(
            name="Live",
            description="Rebuild whenever a setting or a source changes",
            default=True,
            options=set(),
            update=update,
        ),
        is_source=props.BoolProperty(description="Whether something has been generated from this object"),
        finest=props.PointerProperty(type=bpy.types.Object, description="Level 0 of this level of detail"),
        edits=props.PointerProperty(type=bpy.types.Object, description="Whose original this cage exposes"),
    )
    setattr(bpy.types.Object, PROPERTY, props.PointerProperty(type=recipe))
    result = group("Result", stamp=props.StringProperty())
    for owner in _STAMPED:
        setattr(owner, PROPERTY, props.PointerProperty(type=result))


def unregister() -> None:
    for owner in bpy.types.Object, *_STAMPED:
        delattr(owner, PROPERTY)
    while _classes:
        bpy.utils.unregister_class(_classes.pop())
