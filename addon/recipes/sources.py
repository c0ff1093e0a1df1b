"""The objects that results are made from."""

from typing import Any

import bpy

from ...core.errors import InputError
from ..blender import evaluated
from ..blender.animation import dependencies
from .hiding import listed_members
from .plan import Subject
from .storage import kind_of, source_of


def rendered(collection: str = "") -> list[bpy.types.Object]:
    """The objects that are in a render, less Facetry's own line drawings."""
    return [obj for obj in evaluated.rendered(collection) if kind_of(obj) != "LINES"]


def photographed(collection: str = "") -> list[bpy.types.Object]:
    return [obj for obj in rendered(collection) if obj.visible_camera]


def check_no_cycle(obj: bpy.types.Object | None, sources: list[bpy.types.Object]) -> None:
    """Through recipes, parents, constraints, drivers or modifiers."""
    found = dependencies(sources, lambda block: [source_of(block)]) if obj else []
    if obj in found:
        raise InputError(f"'{obj.name}' and '{sources[0].name}' each depend on the other: break that cycle")


def members_of(subject: Subject, settings: Any) -> list[bpy.types.Object]:
    """The objects that a generator's `sources` stand for."""
    listed = listed_members(subject.obj, settings) if settings.sources else subject.members
    if not (members := [obj for obj in listed if obj.users_scene]):
        raise InputError("Its sources are gone: choose others in the recipe, or Apply it to keep the result")
    check_no_cycle(subject.obj, members)
    return members
