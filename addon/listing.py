"""A place for the pip package on Blender's list of add-ons, which is where exporters look for hooks."""

from typing import Any

import bpy

_PACKAGE = __name__.rsplit(".", 2)[0]
_is_listed_by_us = False


@bpy.app.handlers.persistent
def _list(*_: Any) -> None:
    global _is_listed_by_us
    addons: Any = bpy.context.preferences.addons
    if _PACKAGE not in addons:
        addons.new().module, _is_listed_by_us = _PACKAGE, True


def register() -> None:
    """Only without a window, since Blender would save the list with the user's preferences."""
    if bpy.app.background and "." not in _PACKAGE:
        _list()
        bpy.app.handlers.load_post.append(_list)  # Loading the factory settings empties the list.


def unregister() -> None:
    addons: Any = bpy.context.preferences.addons
    if _list in bpy.app.handlers.load_post:
        bpy.app.handlers.load_post.remove(_list)
        if _is_listed_by_us and _PACKAGE in addons:
            addons.remove(addons[_PACKAGE])
