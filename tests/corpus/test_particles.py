"""Strands stand on the surface as it is posed, and an effect is in scale with its emitter."""

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

from support import corpus, pictures, scenes
from support.data import public_file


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
    points = scenes.blades(bpy.context.object).mean(axis=2)
    points = points[:: len(points) // 1000]
    assert max(surface.find_nearest(root)[3] for root in points[:, 0]) < 1e-3 * size
    typical = np.median(np.linalg.norm(np.diff(points, axis=1), axis=2).sum(axis=1))
    assert 0.01 < typical / size < 0.5 or 0.1 < typical < 0.45  # On ground, it has its real size.


@pytest.mark.parametrize("name", ["Fox.glb"])
def test_a_fox_keeps_its_colours_and_its_face(name, show):
    _, size = largest(public_file(name))
    pictures.aim_camera()
    bpy.ops.facetry.grow_strands(preset="FUR", count=20_000)
    show(pictures.photograph())
    layers = (fur := bpy.context.object).data.attributes
    paths = placed(fur, scenes.column(layers["position"].data, "vector", 3)).reshape(-1, 5, 3)
    red, _, blue, _ = scenes.column(layers["colour"].data, "color", 4)[2::5].T
    assert (red > 5 * blue).mean() > 0.5 and (blue > 0.5).mean() > 0.05  # Orange, with a white bib.
    spans, roots = paths[:, -1] - paths[:, 0], paths[:, 0]
    lengths = np.linalg.norm(spans, axis=1)
    from_the_nose = np.linalg.norm(roots - roots[roots[:, 1].argmin()], axis=1)
    assert lengths[from_the_nose < 0.08 * size].max() < 0.4 * np.quantile(lengths, 0.8)
    assert (spans[:, 1] > 0).mean() > 0.85  # It faces -Y.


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
