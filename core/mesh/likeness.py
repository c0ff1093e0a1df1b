"""Telling two versions of one shape from two different shapes."""

import numpy as np

from ..arrays import Floats
from .mesh import Mesh
from .queries import MeshBVH, sample_surface

_SAMPLES = 200
_NEAR = 0.06
"""As a fraction of the diagonal of the smaller one's box."""
_SHARE = 0.85


def is_same_shape(first: Mesh, second: Mesh, near: float = _NEAR) -> bool:
    """Whether most of each surface is near the other, where they stand or with their middles together."""
    (ours, our_size), (theirs, their_size) = _box(first), _box(second)
    reach = near * min(our_size, their_size)
    pairs = [
        (MeshBVH(target), sample_surface(source, _SAMPLES).position, shift)
        for source, target, shift in ((first, second, theirs - ours), (second, first, ours - theirs))
    ]
    return any(
        all(
            tree.closest_point(points + moves * shift, reach).hit.mean() > _SHARE
            for tree, points, shift in pairs
        )
        for moves in (False, True)
    )


def _box(mesh: Mesh) -> tuple[Floats, float]:
    """The middle of its bounds, and their diagonal."""
    low, high = mesh.positions.min(axis=0), mesh.positions.max(axis=0)
    return (low + high) / 2, float(np.linalg.norm(high - low))
