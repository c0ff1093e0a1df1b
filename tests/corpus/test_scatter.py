"""Scatter at its defaults, on real land, on real models, and with real models as its items."""

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree
from mathutils.kdtree import KDTree

from support import corpus, pictures, scenes

ops = bpy.ops.facetry


def check_seated(scatter, surface):
    """By Blender's own closest points."""
    tree = BVHTree.FromObject(surface, bpy.context.evaluated_depsgraph_get())
    matrix = surface.matrix_world.inverted() @ scatter.matrix_world
    vertices = scatter.data.vertices
    feet = [matrix @ vertices[number].co for number in range(0, len(vertices), 1 + len(vertices) // 2000)]
    size = np.ptp(np.array(surface.bound_box), axis=0).max()
    assert len(feet) >= 10 and max(tree.find_nearest(foot)[3] for foot in feet) < 1e-4 * size


@corpus.files("heightmaps")
def test_real_land_gets_a_forest_that_stands_on_it(path, show):
    ops.import_heightmap(filepath=str(path))
    land = bpy.context.object
    pictures.aim_camera()
    before = pictures.clay()
    ops.scatter()
    show(before, pictures.clay())
    check_seated(bpy.context.object, land)


@corpus.files("meshes")
def test_any_model_takes_the_count_asked_for(path, show):
    model = max(corpus.opened(path), key=lambda obj: len(obj.data.polygons))
    pictures.aim_camera(size=192)
    before = pictures.clay()
    scenes.select(model)
    ops.scatter(preset="ROCKS", count=200)
    show(before, pictures.clay())
    assert len(bpy.context.object.data.vertices) == 200
    check_seated(bpy.context.object, model)


@corpus.files("meshes")
def test_any_model_is_an_item_that_keeps_clear_of_its_neighbours(path):
    model = max(corpus.opened(path), key=lambda obj: len(obj.data.polygons))
    corners = np.array(model.bound_box) @ np.array(model.matrix_world)[:3, :3].T
    bpy.ops.mesh.primitive_plane_add(size=60 * np.ptp(corners, axis=0).max())
    ops.scatter(item=model.name, count=100, variation=0)
    feet, tree = scenes.positions(bpy.context.object.data), KDTree(100)
    for number, foot in enumerate(feet):
        tree.insert(foot, number)
    tree.balance()
    assert min(tree.find_n(foot, 2)[1][2] for foot in feet) > 0.5 * np.ptp(corners, axis=0)[:2].min()
