"""Finding the caps that fold, or pass through themselves or the mesh."""

import numpy as np

from ....arrays import Floats, Ints, flags, indices, planar, rows
from ....jobs import Job
from ....space.contacts import contacts_job
from ....space.triangles import Triangles
from ....tolerances import SLIVER
from ....vectors import length
from ...mesh import Mesh
from ...triangulation import loop_triangles
from .rims import Rims
from .triangles import CapTriangles

_FOLDED_FLAT = -0.95
"""The cosine between the normals of two faces that lie nearly on each other."""
_FOLDS, _CROSSES_OTHERS = 0.1, 0.3
"""What it counts for, however often, that a cap folds or crosses faces that are not on its rim."""


def count_faults(caps: CapTriangles, rims: Rims) -> Job[Floats]:
    """(caps,) the triangles of each with no area, and its contacts with itself and the faces on its rim."""
    mesh, count = rims.mesh, rims.polygons.count("FACE")
    if not len(caps.starts):
        return np.zeros(count)
    owners, (a, b, c) = caps.triangle_owners, caps.corners()
    is_sliver = length(caps.area_vectors()) <= SLIVER * (length(b - a) + length(c - b) + length(a - c)) ** 2
    is_folded = flags(caps.owners.take(caps.starts[caps.bends(rims) < _FOLDED_FLAT]), count)

    points = np.concatenate([mesh.positions, caps.points[len(caps.rim_verts) :].astype(np.float32)])
    own = caps.vertices(len(mesh.positions)).take(caps.triangles)
    triangles = np.concatenate([own, _triangles_near(mesh, rows(points, own.ravel()))])
    pairs = np.sort((yield from contacts_job(Triangles(points, triangles), 0, indices(len(own)))), axis=0)
    culprits, met = owners.take(pairs[0]), pairs[1]
    is_cap = met < len(own)
    is_near = is_cap | flags(caps.rim_verts, len(points)).take(triangles[met]).any(axis=1)
    faults = np.concatenate([owners[is_sliver], culprits[is_near], owners.take(met[is_cap])])
    blemishes = _FOLDS * is_folded + _CROSSES_OTHERS * flags(culprits[~is_near], count)
    return np.bincount(faults, minlength=count) + blemishes


def _triangles_near(mesh: Mesh, points: Floats) -> Ints:
    """(n, 3) vertices of the mesh's triangles, in the faces whose boxes meet that of the (m, 3) points."""
    sides = np.zeros(len(mesh.positions), np.uint8)  # A bit for each side of the box that a vertex is beyond.
    for ours, theirs in zip(planar(points).T, mesh.positions.T, strict=True):
        sides = sides << 2 | (theirs < ours.min()).view(np.uint8) << 1 | (theirs > ours.max())
    near = mesh.faces_at(np.flatnonzero(mesh.over_faces(np.bitwise_and, sides.take(mesh.corner_verts)) == 0))[
        0
    ]
    return near.corner_verts.take(loop_triangles(near))
