"""Sharing bakes among neighbouring instances."""

import numpy as np

from facetry.core.mesh import Mesh
from facetry.core.scene import Model
from facetry.core.shading.crowds import clusters


def test_each_cluster_is_one_huddle_and_starts_with_its_middle():
    matrices = np.tile(np.eye(4), (9, 1, 1))
    matrices[:, 0, 3] = 0, 50, 90, 1, 51, 91, 2, 52, 92
    found = clusters(Model.of(Mesh.from_faces(np.eye(3), [[0, 1, 2]]), matrices), 3)
    assert sorted(each.matrices[0, 0, 3] for each in found) == [1, 51, 91]
    assert [np.ptp(each.matrices[:, 0, 3]) for each in found] == [2, 2, 2]
