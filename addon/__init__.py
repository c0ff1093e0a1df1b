"""Between Blender and the library: data in both directions, recipes, jobs and the command line."""

import bpy

from . import cli, live, preferences, recipe, tools


def is_registered() -> bool:
    return hasattr(bpy.types.Object, recipe.PROPERTY)


def register() -> None:
    preferences.register()
    recipe.register(tools.STEP_TOOLS, live.setting_changed)
    live.register()
    cli.register()


def unregister() -> None:
    for part in cli, live, recipe, preferences:
        part.unregister()
