"""Measuring how far a simplified mesh is from the one that it was made from."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats, Ints, rows, run_starts
from ...vectors import transformed
from ..mesh import Mesh
from ..queries import closest_point, sample_surface

_SAMPLES = 4000
_SEEN = 0.99
"""The share of a surface that is within its `visible_error`. The rest is specks and the tips of corners."""


def stray_vertices(old: Mesh, new: Mesh, to_world: Floats, tolerance: float) -> Ints:
    """(n,) vertices of `old` to keep, one for each new face that is further than the tolerance from it.

    Both are triangle meshes. The old one's vertices are measured, and the centres of the new faces and edges.
    """
    old, new = (replace(mesh, positions=transformed(mesh.positions, to_world)) for mesh in (old, new))
    used = np.unique(old.corner_verts)
    hits = closest_point(new, rows(old.positions, used))
    far = np.flatnonzero(hits.distance > tolerance)
    far = far[np.lexsort((-hits.distance[far], hits.face[far]))]
    edges = new.edges[new.edge_face_counts > 0]
    centres = [rows(new.positions, ends).mean(axis=1) for ends in (edges, new.corner_verts.reshape(-1, 3))]
    back = closest_point(old, np.concatenate(centres))
    bridged = np.flatnonzero(back.distance > tolerance)
    nearest = old.corner_verts[back.corners[bridged, back.weights[bridged].argmax(axis=1)]]
    return np.concatenate([used[far[run_starts(hits.face[far])]], nearest])


def visible_error(fine: Mesh, coarse: Mesh) -> float:
    """The distance from the coarse mesh within which nearly all of the fine one's surface lies."""
    return float(np.quantile(closest_point(coarse, sample_surface(fine, _SAMPLES).position).distance, _SEEN))
