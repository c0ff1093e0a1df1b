"""What the add-on costs to enable, and when it is not being used."""

import sys
from importlib import import_module

import bpy
from harness import Case, Way

import facetry
from facetry.addon.cli.formats import new_file


def _crowd(is_enabled: bool) -> bpy.types.Object:
    new_file()
    bpy.ops.mesh.primitive_cube_add()
    for _ in range(9999):
        bpy.context.collection.objects.link(bpy.context.object.copy())
    bpy.context.view_layer.update()
    if not is_enabled:
        facetry.unregister()
    return bpy.context.object


def _drag(obj: bpy.types.Object) -> int:
    for _ in range(100):
        obj.location.x += 1
        bpy.context.view_layer.update()
    return 100


def _unloaded() -> None:
    """The first run compiles the modules, as Blender does once after installing."""
    sys.dont_write_bytecode = False
    import_module("facetry").unregister()
    for name in [name for name in sys.modules if name.startswith("facetry")]:
        del sys.modules[name]


def _enable(_: None) -> int:
    import_module("facetry").register()
    return 1


CASES = [
    Case("idle: enabling", [Way("import and register", _unloaded, _enable)], "add-on"),
    Case(
        "idle: dragging one of 10,000 objects",
        [
            Way("enabled", lambda: _crowd(True), _drag),
            Way("disabled", lambda: _crowd(False), _drag, is_peer=True),
        ],
        "moves",
    ),
]
