"""Between Blender and the library: data in both directions, recipes, jobs and the command line."""

from collections.abc import Sequence
from typing import Any

import bpy

from . import listing
from .blender import preferences
from .live import handlers
from .recipes import storage
from .tools.mesh import reports
from .ui.overlays import SHOW_SEAM_ANGLES, SHOW_WINGS

_LAST: tuple[Any, ...] = handlers, reports, SHOW_WINGS, SHOW_SEAM_ANGLES, listing
_HANDLERS = *handlers.HANDLERS, *reports.HANDLERS
_commands: list[Any] = []


def is_registered() -> bool:
    return hasattr(bpy.types.Object, storage.PROPERTY)


def register() -> None:
    preferences.register()
    storage.register(handlers.setting_changed)
    for part in _LAST:
        part.register()
    for handler_list, handler in _HANDLERS:
        handler_list.append(handler)
    _commands.append(bpy.utils.register_cli_command("facetry", _run_command))


def unregister() -> None:
    bpy.utils.unregister_cli_command(_commands.pop())
    for handler_list, handler in _HANDLERS:
        if handler in handler_list:
            handler_list.remove(handler)
    for part in *reversed(_LAST), storage, preferences:
        part.unregister()


def _run_command(arguments: Sequence[str]) -> int:
    from .cli import run

    return run(arguments)
