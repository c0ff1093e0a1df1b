"""The tools as operators, and their places in Blender's menus."""

import bpy

from ..addon.catalogue import IMPORTERS, OPERATORS
from . import menus
from .escape import WatchForEscape
from .files import drop_handler
from .tool_operator import operator_for
from .wings import WalkWing

classes = (
    *map(operator_for, OPERATORS),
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
