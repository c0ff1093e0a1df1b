"""Strands stand on the surface as it is posed, and an effect is in scale with its emitter."""

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from support import corpus, pictures, scenes


def largest(path):
    """The mesh with the most faces, made active, its surface in the scene, and its size there."""
    obj = max(corpus.opened(path), key=lambda obj: len(obj.data.polygons))
    scenes.select(obj)
    bpy.context.scene.frame_set(1)
    data = scenes.evaluated(obj)
    points = placed(obj, scenes.positions(data))
    triangles = scenes.column(data.loop_triangles, "vertices", 3, np.int32)
    return BVHTree.FromPolygons(points.tolist(), triangles.tolist()), float(np.ptp(points, axis=0).max())


def placed(obj, points):
    matrix = np.array(obj.matrix_world)
    return points @ matrix[:3, :3].T + matrix[:3, 3]


@corpus.every_model
def test_grow_strands(path, show):
    surface, size = largest(path)
    pictures.aim_camera()
    bpy.ops.facetry.grow_strands()
    show(pictures.photograph())
    data = scenes.evaluated(obj := bpy.context.object)
    points = placed(obj, scenes.column(data.attributes["position"].data, "vector", 3))
    points = points.reshape(len(data.curves), -1, 3)[::20]
    assert max(surface.find_nearest(root)[3] for root in points[:, 0]) < 1e-3 * size
    assert 0.01 < np.median(np.linalg.norm(np.diff(points, axis=1), axis=2).sum(axis=1)) / size < 0.5


@corpus.every_model
def test_add_particles(path, show):
    surface, size = largest(path)
    pictures.aim_camera().data.ortho_scale *= 2
    bpy.ops.facetry.add_particles()
    show(pictures.photograph())
    places, ages = next(
        (
            placed(each, scenes.column(layers["position"].data, "vector", 3)),
            scenes.column(layers["age"].data, "value").ravel(),
        )
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.object.type == "POINTCLOUD"
        for layers in [each.object.data.attributes]
    )
    distances = np.array([surface.find_nearest(place)[3] for place in places[np.argsort(ages)]]) / size
    assert len(places) > 500 and distances[:20].max() < 0.2 < distances.max() < 20
