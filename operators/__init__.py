"""The tools as operators, and their places in Blender's menus."""

import bpy

from ..addon.tools import EXPORTERS, HELPERS, IMPORTERS, RECIPE_TOOLS, TOOLS
from . import menus
from .escape import WatchForEscape
from .files import drop_handler
from .tool_operator import operator_for
from .wings import WalkWing

classes = (
    *map(operator_for, (*TOOLS, *RECIPE_TOOLS, *HELPERS, *IMPORTERS, *EXPORTERS)),
    *map(drop_handler, IMPORTERS),
    WatchForEscape,
    WalkWing,
    menus.FacetryMenu,
)


def register() -> None:
    for cls in classes:
        bpy.utils.register_class(cls)
    menus.attach()


def unregister() -> None:
    menus.detach()
    for cls in reversed(classes):
        bpy.utils.unregister_class(cls)
