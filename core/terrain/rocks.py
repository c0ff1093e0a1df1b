"""Meshes that are neither open land nor a planet: long or flat rocks, and models with walls and limbs."""

import numpy as np

from ..arrays import Floats, rows
from ..mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..vectors import dot, extent, unit

_LEAST_LEVEL = {False: 0.25, True: 0.7}
"""The mean cosine of the slope, for open land and for round. A cube's is about 0.8."""
_MOST_OVERHANG = 0.05
_CORNER, _CORNERED = 0.5, 0.1
"""The cosine of a sharp bend, and the share of the area that is much."""
_WEATHERING = 0.005
"""How deep a mesh that is no land is worn, as a share of its size."""
_LEAST_STRETCH, _MOST_STRETCH = 1.5, 1000


def is_land(mesh: Mesh, is_round: bool) -> bool:
    """Whether it has one height at each place, seen from above or from the middle of a round mesh."""
    shape = MeshGeometry(mesh, mesh.positions)
    outwards = rows(mesh.positions, mesh.corner_verts) - mesh.positions.mean(axis=0)
    cosines = dot(shape.flat_normals, unit(outwards)) if is_round else shape.flat_normals[:, 2]
    areas = (shape.areas / mesh.face_sizes).take(mesh.corner_faces)
    overhang = min(areas[cosines > 0.05].sum(), areas[cosines < -0.05].sum())
    is_level = np.abs(cosines) @ areas >= _LEAST_LEVEL[is_round] * areas.sum()
    return bool(is_level and overhang <= _MOST_OVERHANG * areas.sum())


def has_corners(mesh: Mesh) -> bool:
    """Whether much of its area is in faces that end at a sharp bend, as a box's do and a hill's do not."""
    shape, opposite = MeshGeometry(mesh, mesh.positions), mesh.opposite_corners
    is_bent = (opposite >= 0) & (dot(shape.flat_normals, rows(shape.flat_normals, opposite)) < _CORNER)
    return bool(shape.areas[mesh.over_faces(np.logical_or, is_bent)].sum() > _CORNERED * shape.areas.sum())


def weathering(change: Floats, points: Floats) -> Floats:
    """(n,) what erosion did to (n, 3) points that are no land, made too shallow to bring down a wall."""
    depth = np.float32(_WEATHERING * extent(points))
    usual = np.float32(np.quantile(np.abs(change), 0.8))
    return (change * (depth / usual if usual > depth else 1)).clip(-2 * depth, 2 * depth)


def rounding_stretch(points: Floats) -> Floats | None:
    """The (3, 3) stretch that makes (n, 3) points equally long on their principal axes, if they are not."""
    variances, axes = np.linalg.eigh(np.cov(points.T))
    extents = np.ptp(points @ axes, axis=0)
    is_stretched = _LEAST_STRETCH * extents.min() < extents.max() < _MOST_STRETCH * extents.min()
    if not (is_stretched and variances[2] > _LEAST_STRETCH**2 * variances[0]):
        return None
    return axes * (np.cbrt(extents.prod()) / extents) @ axes.T
