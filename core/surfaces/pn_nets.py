"""The control nets of PN triangles (Vlachos et al. 2001) and PN quads, as constant matrices.

A patch is fixed by its ring: for each side in turn, the corner and the two control points along that side.
The inner control points are mixes of the ring, so any point or derivative of a patch is one row of weights
times its ring. Normals have a ring too: each corner's, then its side's middle.
"""

import numpy as np

from ..arrays import Floats, Ints, rows
from ..mesh.mesh import Mesh
from .bezier import bernstein

OFF_THE_CHORD = np.array([[-2, 3, 0, -1], [-1, 0, 3, -2]]) / 3
"""From the thirds of a cubic's chord to its inner control points."""

_TRIANGLE_RING = [tuple(np.roll((3 - step, step, 0), side)) for side in range(3) for step in range(3)]
_TRIANGLE_NET = dict(zip(_TRIANGLE_RING, np.eye(9), strict=True))
# The centre is the mean of the edge points, pushed half as far again from the mean of the corners.
_TRIANGLE_NET[1, 1, 1] = np.tile([-1 / 6, 1 / 4, 1 / 4], 3)

_QUAD_NET = np.zeros((4, 4, 12))
# The inner point by corner 0. It is that of a Coons patch, so a flat quad keeps its bilinear grid.
_QUAD_INNER = np.array([-4, 6, 0, -2, 3, 0, -1, 0, 3, -2, 0, 6]) / 9
for _side in range(4):
    _turned = np.rot90(_QUAD_NET, -_side)
    _turned[:3, 0] = np.eye(12)[3 * _side : 3 * _side + 3]
    _turned[1, 1] = np.roll(_QUAD_INNER, 3 * _side)


def boundary_points(mesh: Mesh, curves: Floats, corners: Ints) -> Floats:
    """(faces, 3 * sides, 3) the control points round the faces that have these (faces, sides) corners."""
    steps = np.where(mesh.runs_forward.take(corners)[..., None], [0, 1, 2], [3, 2, 1])
    points = 4 * mesh.corner_edges.take(corners)[..., None] + steps
    return rows(curves.reshape(-1, 3), points.reshape(len(corners), -1))


def _quad_parameters(weights: Floats) -> tuple[Floats, Floats]:
    return weights[:, 1] + weights[:, 2], weights[:, 2] + weights[:, 3]


def position_basis(weights: Floats) -> Floats:
    """(points, 3 * sides) weights on the ring, for points given as (points, sides) corner weights."""
    if weights.shape[1] == 4:
        u, v = _quad_parameters(weights)
        tensor = bernstein(3, u)[:, :, None] * bernstein(3, v)[:, None, :]
        return tensor.reshape(-1, 16) @ _QUAD_NET.reshape(16, 12)
    weights = weights / weights.sum(axis=1, keepdims=True)
    multinomials = np.array([1, 3, 3] * 3 + [6])
    monomials = np.prod(weights[:, None] ** np.array(list(_TRIANGLE_NET)), axis=2)
    return (multinomials * monomials) @ np.array(list(_TRIANGLE_NET.values()))


def normal_basis(weights: Floats) -> Floats:
    """(points, 2 * sides) weights on the ring of normals. They need not sum to one.

    Along a side both kinds of patch give (1 - t)^2, t (1 - t) and t^2, so they shade alike there.
    """
    sides = weights.shape[1]
    basis = np.stack([weights**2, weights * np.roll(weights, -1, axis=1)], axis=2).reshape(-1, 2 * sides)
    if sides == 4:  # The centre's normal is the ring's mean, with the middles counted twice.
        basis += (weights[:, 0] * weights[:, 2])[:, None] * np.tile([1 / 12, 2 / 12], 4)
    return basis
