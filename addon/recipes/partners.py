"""Objects that have to be built together, because their steps share a result such as an atlas."""

from typing import Any

import bpy

from ..blender.read_cache import cached
from ..catalogue import STEPS
from .storage import copy_settings, peek
from .tool import Objects, tool_for


def with_partners(objects: Objects) -> list[bpy.types.Object]:
    """The objects, and then the others that are built with them."""
    found = dict.fromkeys(objects)
    for obj in objects:
        for step in (step for step in peek(obj, "steps") or () if step.tool in STEPS):
            found |= dict.fromkeys(tool_for(STEPS[step.tool]).partners(obj))
    return list(found)


def planned() -> dict[bpy.types.Object, Any]:
    """While a call reads the scene: the subject and the steps that each of its objects is about to have."""
    return cached(dict, "planned")


def share_settings(holder: Any) -> None:
    """If these are a stored step's settings, give them to its partners' steps of the same atlas."""
    for step in peek(holder.id_data, "steps") or ():
        if step.tool in STEPS and getattr(step, step.tool) == holder:
            for partner in tool_for(STEPS[step.tool]).partners(holder.id_data):
                for theirs in (each for each in peek(partner, "steps") if each.tool == step.tool):
                    if holder.atlas and getattr(theirs, step.tool).atlas == holder.atlas:
                        copy_settings(step, theirs)
