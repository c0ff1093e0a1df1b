"""Undoing what Live has built."""

import bpy
import pytest


def test_undo_takes_back_what_live_built_between_two_steps():
    bpy.ops.mesh.primitive_ico_sphere_add()
    bpy.ops.facetry.voxelize(resolution=4)
    name, faces = bpy.context.object.name, len(bpy.context.object.data.polygons)
    for _ in range(4):  # By the last two, Blender sees no difference in the result.
        bpy.ops.ed.undo_push()
    bpy.context.object.facetry.steps[0].voxelize.resolution = 9
    bpy.context.preferences.is_dirty = False
    bpy.ops.ed.undo()
    assert len(bpy.data.objects[name].data.polygons) == faces
    assert bpy.context.preferences.edit.use_global_undo and not bpy.context.preferences.is_dirty


@pytest.mark.parametrize(
    ("tool", "setting", "expected"),
    [("npatch", "segments", [True, False, False]), ("voxelize", "resolution", [True, True, True])],
)
def test_later_undos_reload_everything_only_if_live_has_replaced_data(tool, setting, expected):
    bpy.ops.mesh.primitive_ico_sphere_add()
    getattr(bpy.ops.facetry, tool)(**{setting: 2})
    for _ in range(4):
        bpy.ops.ed.undo_push()
    setattr(getattr(bpy.context.object.facetry.steps[0], tool), setting, 3)
    reloads = []
    bpy.app.handlers.undo_pre.append(
        lambda *_: reloads.append(not bpy.context.preferences.edit.use_global_undo)
    )
    for _ in expected:
        bpy.ops.ed.undo()
    assert reloads == expected
