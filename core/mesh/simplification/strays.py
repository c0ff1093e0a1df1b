"""Measuring how far a simplified mesh is from the one that it was made from."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats, Ints, rows
from ...vectors import transformed
from ..mesh import Mesh
from ..queries import MeshBVH, closest_point, sample_surface

_SAMPLES = 4000
_SEEN = 0.99
"""The share of a surface that is within its `visible_error`. The rest is specks and the tips of corners."""


class Ruler:
    """It measures results against one triangle mesh, in the space that `to_world` takes them to."""

    def __init__(self, old: Mesh, to_world: Floats) -> None:
        self._to_world, self._vertices = to_world, np.flatnonzero(np.bincount(old.corner_verts))
        self._old = MeshBVH(self._placed(old))

    def _placed(self, mesh: Mesh) -> Mesh:
        return replace(mesh, positions=transformed(mesh.positions, self._to_world), shape_keys={})

    def strays(self, new: Mesh, tolerance: float) -> Ints:
        """(n,) old vertices that are too far from the new mesh, or at faces or edges whose centres are."""
        old, new = self._old.mesh, self._placed(new)
        is_near = closest_point(new, rows(old.positions, self._vertices), tolerance).hit
        found = [self._vertices[~is_near]]
        for ends in new.edges[new.edge_face_counts > 0], new.corner_verts.reshape(-1, 3):
            corners = rows(new.positions, ends)
            is_bridge = ~self._old.closest_point(corners.mean(axis=1), tolerance).hit
            found.append(
                old.corner_verts[self._old.closest_point(corners[is_bridge].reshape(-1, 3)).corners].ravel()
            )
        return np.concatenate(found)


def visible_error(fine: Mesh, coarse: Mesh) -> float:
    """The distance from the coarse mesh within which nearly all of the fine one's surface lies."""
    return float(np.quantile(closest_point(coarse, sample_surface(fine, _SAMPLES).position).distance, _SEEN))
