"""The tools as operators, and their places in Blender's menus."""

import bpy

from ..addon.tools import HELPERS, RECIPE_TOOLS, TOOLS
from . import menus
from .escape import WatchForEscape
from .tool_operator import operator_for
from .wings import WalkWing

classes = (*map(operator_for, (*TOOLS, *RECIPE_TOOLS, *HELPERS)), WatchForEscape, WalkWing, menus.FacetryMenu)


def register() -> None:
    for cls in classes:
        bpy.utils.register_class(cls)
    menus.attach()


def unregister() -> None:
    menus.detach()
    for cls in reversed(classes):
        bpy.utils.unregister_class(cls)
