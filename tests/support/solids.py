"""Outside judges of a solid."""

import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

from . import scenes


def check_solid(obj):
    """Holds it to manifold3d and to Blender's test for crossings, merged by position as an STL file is.

    Returns it as a `Manifold`.
    """
    manifold3d = pytest.importorskip("manifold3d")
    assert not obj.data.validate()
    points = np.ascontiguousarray(scenes.positions(obj.data), np.float32)
    triangles = scenes.column(obj.data.loop_triangles, "vertices", 3).astype(np.uint32)
    assert len(np.unique(points + 0, axis=0)) == len(points)
    sides = np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=2).reshape(-1, 2)
    assert len(np.unique(sides, axis=0)) == len(sides)
    solid = manifold3d.Manifold(manifold3d.Mesh(points, triangles))
    assert solid.status() == manifold3d.Error.NoError
    assert solid.volume() > 0
    tree = BVHTree.FromPolygons(points.tolist(), triangles.tolist(), all_triangles=True)
    assert not tree.overlap(tree)
    return solid
