"""MagicaVoxel files, judged by a second reader and by Blender's own BVH."""

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from support import corpus, gltf, pictures, scenes, vox


@corpus.files("vox")
def test_every_cell_comes_in_and_goes_out_again(path, show, tmp_path):
    cells, palette = vox.read(path)
    (obj,) = corpus.opened(path)
    pictures.aim_camera()
    before = pictures.photograph()

    # Seen from above, each column has its top cell's height and colour.
    tops = {(x, y): (z, colour) for (x, y, z), colour in sorted(cells.items())}
    tree = BVHTree.FromObject(obj, bpy.context.evaluated_depsgraph_get())
    hits = [tree.ray_cast((0.1 * x + 0.05, 0.1 * y + 0.05, 200), (0, 0, -1)) for x, y in tops]
    heights, colours = np.array(list(tops.values())).T
    np.testing.assert_allclose([hit[0].z for hit in hits], 0.1 * (heights + 1), atol=1e-3)
    if palette:
        image, uvs = obj.active_material.node_tree.nodes["Palette"].image, obj.data.uv_layers[0].data
        places = np.array([uvs[obj.data.polygons[hit[2]].loop_start].uv for hit in hits]) * image.size
        found = np.reshape(image.pixels[:], (*image.size[:][::-1], 4))[tuple(places.astype(int).T[::-1])]
        expected = np.frombuffer(palette, np.uint8).reshape(-1, 4)[colours - 1]
        assert np.array_equal(np.rint(255 * found[:, :3]), expected[:, :3])

    bpy.ops.facetry.export_vox(filepath=str(tmp_path / "a.vox"))
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"))
    again = []
    for name in "a.vox", "a.glb":
        corpus.opened(tmp_path / name)
        pictures.aim_camera()
        again.append(pictures.photograph())
    show(before, *again)
    assert vox.read(tmp_path / "a.vox")[0] == cells and scenes.is_valid(scenes.scene_meshes()[0].data)
    assert gltf.errors_in(tmp_path / "a.glb") == []
    assert max(pictures.changed_share(before, each) for each in again) < 0.01
