"""A baked texture is sharp and in its place, and a baked normal map keeps the relief that was there."""

import bpy
import numpy as np

from facetry.core.colours import to_linear
from facetry.core.settings.textures import Baking
from facetry.core.textures.solids import Solid
from support import corpus, pictures, scenes


def texel_errors(obj, count=400):
    """How far the image is from the solid texture, at points spread over the faces that are not mirrored."""
    data, node = obj.data, scenes.colour_source(obj.material_slots[0].material)
    corners = scenes.column(data.loop_triangles, "loops", 3, np.int32)
    uvs = scenes.column(data.uv_layers[node.inputs[0].links[0].from_node.uv_map].data, "uv", 2)[corners]
    points = scenes.positions(data)[scenes.column(data.loop_triangles, "vertices", 3, np.int32)]
    areas = scenes.column(data.loop_triangles, "area").ravel().astype(float)
    is_mirrored = np.linalg.det(uvs[:, 1:] - uvs[:, :1]) < 0
    areas *= ~is_mirrored if areas[is_mirrored].sum() < 0.7 * areas.sum() else is_mirrored
    random = np.random.default_rng(0)
    chosen, weights = (
        random.choice(len(areas), count, p=areas / areas.sum()),
        random.dirichlet((1, 1, 1), count),
    )
    uvs, points = (np.einsum("nk,nkd->nd", weights, values[chosen]) for values in (uvs, points))
    pixels = np.empty((*node.image.size, 4), np.float32)
    node.image.pixels.foreach_get(pixels.ravel())
    column, row = (uvs % 1 * len(pixels)).astype(int).T
    width = float(np.ptp(scenes.positions(data), axis=0).max())
    truth = Solid(Baking(), width, width / 1000).colours(points.astype(np.float32), None)
    return np.abs(to_linear(pixels[row, column, :3]) - truth).max(axis=1)


@corpus.every_model
def test_bake_texture(path, show):
    meshes = corpus.opened(path)
    pictures.aim_camera()
    before = pictures.photograph()
    bpy.ops.facetry.bake_texture()
    show(before, pictures.photograph())
    assert {obj.name: share for obj in meshes if (share := (texel_errors(obj) > 0.1).mean()) > 0.1} == {}


@corpus.every_model
def test_bake_normal_map(path, show):
    corpus.opened(path)
    pictures.aim_camera()
    before = pictures.photograph()
    bpy.ops.facetry.bake_normal_map(height=1e-9, combine=False)
    bare = pictures.normals()
    bpy.ops.facetry.bake_normal_map(height=1e-9)
    kept = pictures.normals()
    bpy.ops.facetry.bake_normal_map(origin="SOLID")
    show(before, pictures.photograph(), bumped := pictures.normals())
    bpy.ops.facetry.restore_original()
    if all(obj.active_material for obj in scenes.scene_meshes()):  # Only a material can show its normals.
        authored = pictures.normals()
        assert np.abs(kept - authored).mean() < 0.002 + 0.25 * np.abs(bare - authored).mean()
    assert np.abs(bumped - kept).mean() > 0.001
