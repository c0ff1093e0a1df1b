"""Keeping Blender's own test for self-intersection, which print add-ons use, from raising false alarms.

It takes each triangle's plane through its second corner. Where two triangles share another corner, rounding
can put that off the plane, and they then seem to cross. Starting them from other corners moves nothing.
"""

from dataclasses import replace

import numpy as np
from mathutils.bvhtree import BVHTree

from ...core.arrays import Floats, Ints, flags, indices, rows
from ...core.jobs import Job
from ...core.mesh import Mesh
from ...core.mesh.transfer import transfer_layers
from ...core.noise import uniform

_ATTEMPTS = 20


def overlaps(points: Floats, verts: Ints) -> Ints:
    """(pairs, 2) those of (triangles, 3) verts that Blender takes to cross."""
    used, verts = np.unique(verts, return_inverse=True)
    tree = BVHTree.FromPolygons(
        rows(points, used).tolist(), verts.reshape(-1, 3).tolist(), all_triangles=True
    )
    return np.array(tree.overlap(tree), np.int32).reshape(-1, 2)


def without_false_overlaps(mesh: Mesh) -> Job[Mesh]:
    """A mesh of triangles that do not cross, with some of them started from another corner."""
    verts, corners = mesh.corner_verts.reshape(-1, 3), indices(mesh.count("CORNER")).reshape(-1, 3)
    among = indices(len(verts))
    for attempt in range(_ATTEMPTS):
        yield 1 - 0.1**attempt
        pairs = among.take(overlaps(mesh.positions, mesh.corner_verts.take(corners[among])))
        if not len(pairs):
            break
        # The shared corner goes second. A triangle with several such alarms picks one at random.
        pairs = pairs[uniform(0, attempt, indices(len(pairs))).argsort()]
        own, other = pairs.ravel(), pairs[:, ::-1].ravel()
        shared = (verts[own, :, None] == verts[other, None]).any(axis=2).argmax(axis=1)
        corners[own] = 3 * own[:, None] + (shared[:, None] + [2, 0, 1]) % 3
        among = np.flatnonzero(flags(verts[own], len(mesh.positions)).take(verts).any(axis=1))
    order = corners.ravel()
    turned = replace(
        mesh, corner_verts=mesh.corner_verts.take(order), corner_edges=mesh.corner_edges.take(order)
    )
    return transfer_layers(mesh, turned, {"CORNER": order})
