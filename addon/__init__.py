"""Between Blender and the library: data in both directions, recipes, jobs and the command line."""

from typing import Any

import bpy

from . import cli, live, preferences, recipe, reports, seam_angles, tools, wings

_LAST: tuple[Any, ...] = live, reports, wings.OVERLAY, seam_angles.OVERLAY, cli


def is_registered() -> bool:
    return hasattr(bpy.types.Object, recipe.PROPERTY)


def register() -> None:
    preferences.register()
    recipe.register(tools.STEP_TOOLS, live.setting_changed)
    for part in _LAST:
        part.register()


def unregister() -> None:
    for part in *reversed(_LAST), recipe, preferences:
        part.unregister()
