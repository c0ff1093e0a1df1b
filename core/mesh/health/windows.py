"""Rectangles that are missing from flat walls, and may be windows or doors."""

import numpy as np

from ...arrays import Flags, Floats, rows, sum_by
from ...graphs import components
from ...vectors import cross, dot, length
from ..normals import MeshGeometry
from .openings import FLAT, SQUARE, Openings

_WINDOW_SIDE = 0.3
"""The least width and height of a window, in metres."""
_WALL_SHARE = 0.05
"""A gap of this share of its wall is large at any scale."""
_UPRIGHT = np.sin(np.radians(2))


def is_rectangle_in_wall(openings: Openings) -> Flags:
    """(openings,) whether each is a rectangle with most of its rim in the plane of the faces beyond."""
    caps, shape = openings.caps, openings.shape
    is_square, is_straight = (np.abs(shape.corner_angles - angle) < SQUARE for angle in (np.pi / 2, np.pi))
    is_rectangle = caps.over_faces(np.add, np.where(is_square, 1, np.where(is_straight, 0, 5))) == 4
    in_wall = caps.over_faces(np.add, shape.side_lengths * (openings.side_cosines > FLAT))
    return is_rectangle & (in_wall > 0.51 * openings.perimeters)


def is_large(openings: Openings, rectangles: Flags, to_world: Floats) -> Flags:
    """(openings,) which of the flagged rectangles are upright and a window's size, or much of their wall."""
    if not rectangles.any():
        return rectangles
    caps, areas = openings.caps, openings.shape.areas
    sides = openings.shape.sides @ to_world[:3, :3].T
    vectors = caps.over_faces(np.add, cross(openings.radials @ to_world[:3, :3].T, sides)) / 2
    # Of a rectangle's two sides, these are the sum and the product.
    half_perimeters, placed_areas = caps.over_faces(np.add, length(sides)) / 2, length(vectors)
    widths = (half_perimeters - np.sqrt(np.maximum(half_perimeters**2 - 4 * placed_areas, 0))) / 2
    large = rectangles & (widths >= _WINDOW_SIDE) & (np.abs(vectors[:, 2]) < _UPRIGHT * placed_areas)
    if (rectangles & ~large).any():
        large |= rectangles & (areas > _WALL_SHARE * _wall_areas(openings))
    return large


def _wall_areas(openings: Openings) -> Floats:
    """(openings,) the area of the flat stretch of faces that each is in."""
    mesh = openings.mesh
    shape = MeshGeometry(mesh, mesh.positions)
    a, b = mesh.corner_faces.take(mesh.edge_corners[:, mesh.edge_face_counts == 2])
    is_flat = dot(rows(shape.face_normals, a), rows(shape.face_normals, b)) > FLAT
    walls = components(a[is_flat], b[is_flat], mesh.count("FACE"))
    beyond = sum_by(walls, shape.areas, 0).take(walls.take(mesh.corner_faces.take(openings.rims)))
    return openings.caps.over_faces(np.maximum, beyond * (openings.side_cosines > FLAT))
