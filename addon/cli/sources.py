"""The detailed meshes of a bake, which can come from a file of their own and are no part of the output."""

from pathlib import Path
from typing import Any

import bpy

from ..blender import generated
from ..blender.objects import lookup, remove_objects
from ..catalogue import BAKE_MAPS, BAKE_NORMAL_MAP, Entry
from .formats import add_model

_BAKES = BAKE_MAPS, BAKE_NORMAL_MAP


def source_file(entry: Entry, given: dict[str, Any]) -> Path | None:
    """The file that `--source` names, if it is one."""
    path = Path(given.get("source", ""))
    return path if entry in _BAKES and path.is_file() else None


def sources_loaded(entry: Entry, given: dict[str, Any]) -> dict[str, str]:
    """The settings that stand for such a file, once its objects are in a collection that is in no scene."""
    if not (path := source_file(entry, given)) or lookup(given["source"]):
        return {}
    group = generated.mark(bpy.data.collections.new(f"{path.stem} Sources"))
    for obj in add_model(path):
        for home in obj.users_collection:
            home.objects.unlink(obj)
        if not obj.hide_render:
            group.objects.link(obj)
    return {"source": "", "sources": group.name}


def drop_sources(entry: Entry, given: dict[str, Any]) -> None:
    """Before an export, take out the objects that were named as sources."""
    if entry in _BAKES:
        group = lookup(given.get("sources", ""), "collections")
        remove_objects({lookup(given.get("source", "")), *(group.all_objects if group else ())} - {None})
