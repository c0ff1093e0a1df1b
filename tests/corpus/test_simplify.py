"""Simplify and levels of detail keep any model's look, and spoil none."""

from collections import Counter

import bmesh
import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

from facetry.addon.catalogue import LEVELS, SIMPLIFY
from facetry.addon.recipes.tool import tool_for
from facetry.core.jobs import finish
from facetry.core.limits import DEFAULT_LIMIT
from facetry.core.mesh import SimplifySettings
from support import corpus, pictures, scenes


def triangles(objects):
    return sum(len(obj.data.loops) - 2 * len(obj.data.polygons) for obj in objects)


def defects(obj):
    """Going by position alone: whether it is open anywhere, and whether it is no manifold."""
    places = np.unique(scenes.positions(obj.data).round(6), axis=0, return_inverse=True)[1].ravel()
    ends = np.sort(places[scenes.column(obj.data.edges, "vertices", 2).astype(int)])
    counts = Counter(map(tuple, ends[[loop.edge_index for loop in obj.data.loops]].tolist())).values()
    return 1 in counts, max(counts) > 2


def world_mesh(objects):
    mesh = bmesh.new()
    for obj in objects:
        data = bpy.data.meshes.new_from_object(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()))
        data.transform(obj.matrix_world)
        mesh.from_mesh(data)
    return mesh


def error(old, new):
    """The root mean square distance from the old faces' centres, by area."""
    tree, faces = BVHTree.FromBMesh(new), old.faces[:][:: 1 + len(old.faces) // 3000]
    distances = [tree.find_nearest(face.calc_center_median())[3] ** 2 for face in faces]
    return np.sqrt(np.average(distances, weights=[face.calc_area() for face in faces]))


def layers(obj):
    keys = obj.data.shape_keys.key_blocks.keys() if obj.data.shape_keys else []
    return keys, obj.vertex_groups.keys(), obj.data.uv_layers.keys(), obj.data.color_attributes.keys()


@corpus.every_model
def test_a_quarter_of_the_triangles_look_alike_and_beat_decimate(path, show):
    meshes = corpus.opened(path)
    pictures.aim_camera()
    count, old, before = triangles(meshes), world_mesh(meshes), pictures.photograph()
    had = [(defects(obj), layers(obj)) for obj in meshes]
    outcome = finish(tool_for(SIMPLIFY).run(meshes, SimplifySettings(), DEFAULT_LIMIT))
    after, left, ours = pictures.photograph(), triangles(meshes), error(old, world_mesh(meshes))
    has = [(defects(obj), layers(obj)) for obj in meshes]
    assert all(scenes.is_valid(obj.data) for obj in meshes)
    lefts = [triangles([obj]) for obj in meshes]

    bpy.ops.facetry.restore_original()
    counts = {obj.name: (triangles([obj]), own) for obj, own in zip(meshes, lefts, strict=True)}
    for obj in meshes:
        obj.modifiers.new("Peer", "DECIMATE").ratio = counts[obj.name][1] / counts[obj.name][0]
        obj.modifiers.move(len(obj.modifiers) - 1, 0)
    theirs = error(old, world_mesh(meshes))
    show(
        before, after, pictures.photograph(), caption=f"{left / count:.3f}, error {ours / (theirs or 1):.2f}"
    )

    for name, (before_count, after_count) in counts.items():
        is_explained = after_count <= 12 or any(f"'{name}' stopped" in text for text in outcome.warnings)
        assert is_explained or abs(after_count - before_count / 4) <= 0.02 * before_count / 4 + 2
    for (old_defects, old_layers), (new_defects, new_layers) in zip(had, has, strict=True):
        assert new_layers == old_layers
        assert old_defects[1] or np.less_equal(new_defects, old_defects).all()
    # A rig gives up a little at rest for its poses, and a few dozen triangles are a matter of luck.
    slack = 1.3 if left < 50 or any(obj.find_armature() for obj in meshes) else 1.1
    is_short = any("stopped" in warning for warning in outcome.warnings)
    size = np.ptp([vertex.co for vertex in old.verts], axis=0).max()
    assert ours <= slack * theirs + (0.005 if is_short else 1e-5) * size
    # What a round thing with n triangles covers is out by a share that falls as 1 / n.
    assert after[..., 3].sum() == pytest.approx(before[..., 3].sum(), rel=0.1 + 10 / left)


@corpus.every_model
def test_levels_of_detail_get_coarser_and_share_all_else(path, show):
    meshes = corpus.opened(path)
    pictures.aim_camera()
    count, shots = triangles(meshes), [pictures.photograph()]
    outcome = finish(tool_for(LEVELS).run(meshes, LEVELS.settings(), DEFAULT_LIMIT))
    chains = [[bpy.data.objects[f"{obj.name[:-1]}{number}"] for number in range(3)] for obj in meshes]
    for number in 1, 2:
        bpy.ops.facetry.show_level(level=number)
        shots.append(pictures.photograph())
    counts = [triangles(levels) for levels in zip(*chains, strict=True)]
    show(*shots, caption=str(counts))

    assert counts[0] == count
    for finer, coarser in (counts[:2], counts[1:]):
        assert 0.24 * finer - 2 <= coarser <= finer
        assert outcome.warnings or coarser <= 0.26 * finer + 2
    for finest, *levels in chains:
        for level in levels:
            assert scenes.is_valid(level.data) and layers(level) == layers(finest)
            assert level.data.materials[:] == finest.data.materials[:] and level.parent == finest.parent
            np.testing.assert_allclose(np.array(level.matrix_world), np.array(finest.matrix_world), atol=1e-5)
