"""UVs by planar, box, cylindrical or spherical projection."""

import math

import numpy as np

from ..arrays import Floats, indices, rows
from ..mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..settings.textures import ProjectionSettings
from ..vectors import transformed

_BOX = np.array(
    [[(0, s, 0), (0, 0, 1)] for s in (-1, 1)]
    + [[(-s, 0, 0), (0, 0, 1)] for s in (-1, 1)]
    + [[(1, 0, 0), (0, s, 0)] for s in (-1, 1)],
    np.float32,
)
"""(6, 2, 3) the U and V axes for -X, +X, -Y and so on, such that no side reads backwards."""
_ON_AXIS = 1e-4


def box_sides(normals: Floats) -> Floats:
    """(n,) the side of a box, from 0 to 5, that each of (n, 3) normals faces most.

    Ties always break alike.
    """
    axes = (np.abs(normals) + np.array([0, 1e-4, 2e-4], np.float32)).argmax(axis=1)
    return 2 * axes + (normals[indices(len(axes)), axes] > 0)


def project_to_box_sides(points: Floats, sides: Floats) -> Floats:
    """(n, 2) the coordinates of (n, 3) points on their (n,) sides of a box."""
    return np.einsum("nij,nj->ni", _BOX[sides], points)


def fitting_projector(mesh: Mesh) -> Floats:
    """(4, 4) from the cube between -1 and 1 to one that holds the mesh."""
    low, high = (np.array([extreme(axis) for axis in mesh.positions.T]) for extreme in (np.min, np.max))
    matrix = np.diag([*[(high - low).max() / 2 or 1] * 3, 1]).astype(np.float32)
    matrix[:3, 3] = (low + high) / 2
    return matrix


def project(
    mesh: Mesh, settings: ProjectionSettings | None = None, projector: Floats | None = None
) -> Floats:
    """(corners, 2) projected UVs.

    The (4, 4) projector places a cube from -1 to 1, which is one picture across.
    """
    settings = settings or ProjectionSettings()
    inverse = np.linalg.pinv(fitting_projector(mesh) if projector is None else projector)
    shape = MeshGeometry(mesh, transformed(mesh.positions, inverse).astype(np.float32))
    points, sides = shape.corner_points, box_sides(shape.face_normals).take(mesh.corner_faces)
    uvs = project_to_box_sides(points, 0 * sides + 5 if settings.projection == "PLANAR" else sides) / 2 + 0.5
    if settings.projection in ("CYLINDRICAL", "SPHERICAL"):
        x, y, z = points.T
        turns, is_round = _longitudes(mesh, x, y)
        heights = np.arctan2(z, np.hypot(x, y)) / np.pi if settings.projection == "SPHERICAL" else z / 2
        is_end = is_round | (
            (np.abs(shape.flat_normals[:, 2]) > 0.95) & (settings.projection == "CYLINDRICAL")
        )
        uvs = np.where(is_end[:, None], uvs, np.stack([turns, heights + 0.5], axis=1))
    cosine, sine = math.cos(settings.rotation), math.sin(settings.rotation)
    matrix = (
        np.array([[cosine, -sine], [sine, cosine]])
        @ np.array([[1, 0], [-settings.shear, 1]])
        * settings.repeats
    )
    return ((uvs - 0.5) @ matrix + np.array(settings.repeats) / 2 - settings.offset).astype(np.float32)


def _longitudes(mesh: Mesh, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """In turns, with the seam at the back. Also whether each corner's face goes right round the axis.

    Each corner is taken within half a turn of its face's middle, so no face is smeared across the
    seam, and a corner on the axis takes that middle.
    """
    radii = np.hypot(x, y)
    is_off = radii > _ON_AXIS
    directions = np.stack([x, y], axis=1) * (is_off / np.maximum(radii, _ON_AXIS))[:, None]
    middle, own = (
        np.arctan2(direction[:, 0], -direction[:, 1]) / (2 * np.pi)
        for direction in (rows(mesh.over_faces(np.add, directions), mesh.corner_faces), directions)
    )
    turns = np.where(is_off, own - np.rint(own - middle), middle)
    spread = mesh.over_faces(np.maximum, turns) - mesh.over_faces(np.minimum, turns)
    return turns + 0.5, (spread > 0.51).take(mesh.corner_faces)
