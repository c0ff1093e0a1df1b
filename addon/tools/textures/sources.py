"""The detailed meshes that a bake takes from: named in its settings, or selected with the active one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy

from ....core.errors import InputError
from ....core.mesh.likeness import is_same_shape
from ...blender import generated
from ...blender.evaluated import Shown, read_shown, shaded_layers
from ...blender.instancing import all_questions
from ...blender.links import will_relink
from ...blender.objects import find_collection, find_object, lookup, reference
from ...blender.read_cache import cached
from ...blender.scratch import overridden
from ...recipes.build import StepsFor
from ...recipes.plan import Subject
from ...recipes.storage import StoredStep
from ...recipes.tool import Objects, counted

_MUCH_SIMPLER = 8
"""A mesh with this many times fewer triangles may be only roughly the shape of its sources."""
_ROUGHLY = 0.2


def are_versions(target: bpy.types.Object, others: Objects, limit: float) -> bool:
    """Whether one object and the others together are one shape at two levels of detail, and not its parts."""
    first, second = (read_shown(list(objects)).scenery(limit).mesh for objects in ([target], others))
    ours, theirs = first.count("FACE"), second.count("FACE")
    if not (ours and theirs) or ours == theirs:
        return False
    return (
        is_same_shape(first, second, _ROUGHLY)
        if _MUCH_SIMPLER * ours < theirs
        else is_same_shape(first, second)
    )


def named_sources(settings: Any) -> list[bpy.types.Object]:
    if settings.origin not in ("AUTO", "MESH"):
        return []
    group = find_collection(settings.sources).all_objects if settings.sources else ()
    return list(dict.fromkeys([*([find_object(settings.source)] if settings.source else []), *group]))


def with_selected(settings: Any, sources: Objects, before: Any) -> Any:
    """The settings for baking from these. Several get their collection only once the bake is done."""
    settings = replace(settings, origin="MESH")
    if len(sources) == 1:
        return replace(settings, source=reference(sources[0]))
    is_listed = before and not before.source and set(named_sources(before)) == set(sources)
    return replace(settings, sources=before.sources) if is_listed else settings


def selecting(sources: Objects, steps_for: StepsFor) -> StepsFor:
    """Let `unlisted_sources` find these, while the call reads the scene."""

    def steps(subject: Subject) -> Sequence[StoredStep]:
        cached(lambda: tuple(map(reference, sources)), "selected sources")
        return steps_for(subject)

    return steps


def unlisted_sources(settings: Any) -> tuple[str, ...]:
    """The names of the selected sources, if no setting lists them yet."""
    is_due = settings.origin == "MESH" and not (settings.source or settings.sources)
    return cached(tuple, "selected sources") if is_due else ()


def listing(obj: bpy.types.Object, settings: Any, names: Sequence[str]) -> Any:
    """The settings, with a collection that is in no scene for these sources. None if there is no need."""
    if not names or settings.sources:
        return None
    will_relink()
    group = generated.mark(bpy.data.collections.new(f"{obj.name} Sources"))
    for name in names:
        group.objects.link(lookup(name))
    return replace(settings, sources=group.name)


def read_sources(settings: Any, targets: Objects) -> Shown:
    """As they are rendered, in the scene's space. A rigged target is baked at rest, so then they are too."""
    named = named_sources(settings) or list(map(find_object, unlisted_sources(settings)))
    if not named:
        raise InputError("Select the detailed meshes too, or choose them as Source or Sources")
    if not (sources := [obj for obj in named if obj not in targets]):
        raise InputError("Source is the object itself: choose another, or bake From the Recipe")
    rigs = _rig_modifiers(sources) if _rig_modifiers(targets) else []

    def read() -> Shown:
        with overridden([(rig, name, False) for rig in rigs for name in ("show_viewport", "show_render")]):
            return read_shown(sources, shaded_layers, all_questions)

    return cached(read, ("bake sources", bool(rigs), *sources))


def _rig_modifiers(objects: Objects) -> list[Any]:
    return [modifier for obj in objects for modifier in obj.modifiers if modifier.type == "ARMATURE"]


def describe_sources(settings: Any) -> str:
    meshes = [obj for obj in named_sources(settings) if obj.type == "MESH"]
    return f"'{meshes[0].name}'" if len(meshes) == 1 else counted(len(meshes), "other object")
