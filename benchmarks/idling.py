"""What the add-on costs when it is not being used."""

import bpy
from harness import Case, Way

import facetry
from facetry.addon import watch
from facetry.addon.files import new_file


def _crowd(is_enabled: bool) -> bpy.types.Object:
    """Live listens only where there is a window, so its handler is put in by hand."""
    new_file()
    bpy.ops.mesh.primitive_cube_add()
    for _ in range(9999):
        bpy.context.collection.objects.link(bpy.context.object.copy())
    bpy.context.view_layer.update()
    bpy.app.handlers.depsgraph_update_post[:] = [watch._after_update] * is_enabled
    if not is_enabled:
        facetry.unregister()
    return bpy.context.object


def _drag(obj: bpy.types.Object) -> int:
    for _ in range(100):
        obj.location.x += 1
        bpy.context.view_layer.update()
    return 100


CASES = [
    Case(
        "idle: dragging one of 10,000 objects",
        [
            Way("enabled", lambda: _crowd(True), _drag),
            Way("disabled", lambda: _crowd(False), _drag, is_peer=True),
        ],
        "moves",
    )
]
