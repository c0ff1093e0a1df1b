"""Refining a real interior, with Blender's own rays as the judge of where the sun falls."""

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from facetry.addon.blender.mesh_read import read_mesh
from facetry.core.mesh.normals import MeshGeometry
from facetry.core.mesh.seams import weld
from support import corpus, data, scenes


def test_the_sun_falls_through_the_halls_windows():
    (hall,) = corpus.opened(data.public_file("hall.glb"))
    (sun,) = (obj for obj in bpy.data.objects if obj.type == "LIGHT")
    way = (hall.matrix_world.inverted() @ sun.matrix_world).col[2].xyz.normalized()
    tree, before = BVHTree.FromObject(hall, bpy.context.evaluated_depsgraph_get()), read_mesh(hall.data)
    scenes.select(hall)
    bpy.ops.facetry.bake_lighting(term="SHADOW", refine=True)
    mesh = read_mesh(hall.data)
    assert mesh.count("FACE") < 2500 and not hall.data.validate()
    assert (weld(mesh, 0).edge_face_counts == 1).sum() == (weld(before, 0).edge_face_counts == 1).sum()

    shape = MeshGeometry(mesh, mesh.positions)
    np.testing.assert_allclose(
        shape.areas.sum(), MeshGeometry(before, before.positions).areas.sum(), rtol=1e-4
    )
    shown = mesh.attributes["Col"].values[:, 0].reshape(-1, 3).mean(axis=1)
    faces = hall.data.polygons
    is_facing = np.array([face.normal.dot(way) > 0.1 for face in faces])
    is_lit = np.array([tree.ray_cast(face.center + 0.002 * face.normal, way)[0] is None for face in faces])
    patches = shape.areas @ (is_facing & is_lit)
    assert patches > 1 and shape.areas @ (is_facing & (np.abs(shown - is_lit) > 0.5)) < 0.05 * patches
