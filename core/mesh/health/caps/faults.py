"""Finding the caps that fold, or pass through themselves or the mesh."""

import numpy as np

from ....arrays import Floats, Ints, flags, planar, rows
from ....space.bvh import BVH
from ....space.segments import intersect_segments
from ....space.triangles import Triangles, triangle_boxes
from ....tolerances import SLIVER
from ....vectors import dot, length, unit
from ...triangulation import loop_triangles
from .rims import Rims
from .triangles import CapTriangles, find_sides

_TOUCH = 1e-6
"""An edge that goes no further than this fraction into a triangle only touches it."""
_FOLDED_FLAT = -0.95
"""The cosine between the normals of two faces that lie nearly on each other."""


def count_faults(caps: CapTriangles, rims: Rims) -> Floats:
    """(caps,) how often each folds or crosses itself or its neighbours, plus a half if it crosses other faces."""
    mesh, count = rims.mesh, rims.polygons.count("FACE")
    if not len(caps.starts):
        return np.zeros(count)
    owners, vectors = caps.triangle_owners, caps.area_vectors()
    normals, (a, b, c) = unit(vectors), caps.corners()
    is_sliver = length(vectors) <= 2 * SLIVER * (length(b - a) + length(c - b) + length(a - c)) ** 2
    beyond, border, stops = rows(normals, caps.twins // 3), np.flatnonzero(caps.twins < 0), caps.stops
    beyond[border] = rows(rims.normals, find_sides(caps.starts[border], stops[border], rims.nodes, rims.next_nodes))
    is_folded = dot(np.repeat(normals, 3, axis=0), beyond) < _FOLDED_FLAT
    faults = [owners[is_sliver], caps.owners.take(caps.starts[is_folded])]

    verts = caps.vertices(len(mesh.positions))
    points = planar(np.concatenate([mesh.positions, caps.points[len(caps.rim_verts) :].astype(np.float32)]))
    triangles, once = verts.take(caps.triangles), np.flatnonzero(caps.twins > np.arange(len(caps.twins)))
    edges, edge_owners = verts.take(np.stack([caps.starts[once], stops[once]], axis=1)), owners.take(once // 3)

    # A cap that is a height field over its plane cannot cross itself.
    overhangs = flags(owners[dot(normals, rows(rims.shape.face_normals, owners)) <= 0], count)
    suspects = overhangs.take(edge_owners)
    edge, _ = _crossings(points, edges[suspects], triangles[overhangs.take(owners)])
    faults.append(edge_owners[suspects][edge])

    others = _triangles_near(rims, points, triangles)
    edge, crossed = _crossings(points, edges, others)
    sides = np.stack([others.ravel(), np.roll(others, -1, axis=1).ravel()], axis=1)
    side, pierced = _crossings(points, sides, triangles)
    culprits, met = np.append(edge_owners[edge], owners[pierced]), np.append(crossed, side // 3)
    is_neighbour = flags(caps.rim_verts, len(points)).take(others[met]).any(axis=1)
    faults.append(culprits[is_neighbour])
    print('F',[len(f) for f in faults],(~is_neighbour).sum(),overhangs.sum(),(is_folded&(caps.twins<0)).sum(),end=';') # DEBUG
    return np.bincount(np.concatenate(faults), minlength=count) + flags(culprits[~is_neighbour], count) / 2


def _triangles_near(rims: Rims, points: Floats, triangles: Ints) -> Ints:
    """(n, 3) vertices of the mesh's triangles, in the faces whose boxes meet that of one of the given ones."""
    mesh, tree = rims.mesh, BVH(*triangle_boxes(points, triangles))
    corners = rows(points, mesh.corner_verts)
    is_near = np.zeros(mesh.count("FACE"), bool)
    for faces, _ in tree.overlapping(mesh.over_faces(np.minimum, corners), mesh.over_faces(np.maximum, corners)):
        is_near[faces] = True
    near = mesh.faces_at(np.flatnonzero(is_near))[0]
    return near.corner_verts.take(loop_triangles(near))


def _crossings(points: Floats, edges: Ints, triangles: Ints) -> tuple[Ints, Ints]:
    """Pairs of one of (n, 2) edges and one of (m, 3) triangles that it passes through and shares no vertex with."""
    starts, stops = (rows(points, ends).astype(np.float64) for ends in edges.T)
    hits = intersect_segments(Triangles(points, triangles), starts, stops, tolerance=-_TOUCH)
    shares = (edges[hits.segments, :, None] == triangles[hits.triangles, None]).any(axis=(1, 2))
    is_real = ~shares & (np.abs(hits.fractions - 0.5) < 0.5 - _TOUCH)
    return hits.segments[is_real], hits.triangles[is_real]
