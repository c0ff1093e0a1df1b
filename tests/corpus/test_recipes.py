"""Any model comes back whole from a recipe."""

import bpy

from support import corpus, pictures, scenes


@corpus.every_model
def test_restoring_gives_the_model_back(path, show):
    meshes = corpus.opened(path)
    pictures.aim_camera()
    before, shapes = pictures.photograph(), [scenes.positions(obj.data).tobytes() for obj in meshes]
    bpy.ops.facetry.project_texture()
    textured = pictures.photograph()
    bpy.ops.facetry.restore_original()
    show(before, textured, after := pictures.photograph())
    assert pictures.changed_share(before, after) < 0.001 < pictures.changed_share(before, textured)
    assert shapes == [scenes.positions(obj.data).tobytes() for obj in meshes]
    assert not [data.name for data in bpy.data.meshes if data.use_fake_user]
