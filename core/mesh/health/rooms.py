"""Telling an empty room or a sky from a solid that is inside out, by its shape, size and paint."""

import numpy as np

from ...arrays import Flags, Floats, Ints, first_equal, indices, max_by, rows, sum_by
from ...hashing import mix
from ...vectors import dot, length, reciprocal, transformed
from ..mesh import Mesh
from ..normals import MeshGeometry
from .surroundings import Surroundings

_HEADROOM, _LOW_HEADROOM = 2.1, 1.8
"""The lowest ceiling, in metres, and the lowest over a wide floor."""
_WIDE = 1.2
"""A wide floor has this many times the area of a square on the room's height."""
_HALL_HEIGHT, _HALL_FLOOR = 12.0, 200.0
"""A height and an area, in metres, that are too much for a room with no door."""
_BARE_HEIGHT = 6.0
"""The same height, for a room that has nothing to show on its walls either."""
_LEVEL = np.cos(np.radians(2))
_ROUND = 0.8
"""The isoperimetric quotient above which a shell could be a sky. It is 1 for a ball, and 0.52 for a cube."""
_BOXY = 18
"""A shell of flat walls, floors and ramps has no more distinct normals than this."""


def could_be_rooms(
    mesh: Mesh, bodies: Ints, chosen: Flags, is_closed: Flags, roundness: Floats, surroundings: Surroundings
) -> Flags:
    """(bodies,) whether each of the chosen has headroom and a floor or is round, and is no machined part.

    The (faces,) `bodies` face inwards. `roundness` is their (bodies,) isoperimetric quotients.
    """
    faces, count = np.flatnonzero(chosen.take(bodies)), len(chosen)
    part, owners = mesh.faces_at(faces)[0], bodies.take(faces)
    shape = MeshGeometry(part, transformed(mesh.positions, surroundings.to_metres))
    handedness = np.sign(np.linalg.det(surroundings.to_world[:3, :3]))
    upward = shape.area_vectors[:, 2] * handedness
    floors = sum_by(owners, upward * (upward > _LEVEL * length(shape.area_vectors)), count)
    has_floor = 2 * floors > sum_by(owners, np.maximum(upward, 0), count)
    heights, at_corners = shape.corner_points[:, 2], owners.take(part.corner_faces)
    below = np.zeros(count)
    below[at_corners] = heights
    spans = sum(max_by(at_corners, sign * (heights - below.take(at_corners)), count) for sign in (1, -1))
    is_wide = has_floor & (floors > _WIDE * spans**2)
    rooms = (spans >= np.where(is_wide, _LOW_HEADROOM, _HEADROOM)) & (has_floor | (roundness > _ROUND))

    # A part in millimetres is huge and has no door. Unlike a sky, it is unpainted, or else has curved
    # features and cannot all be seen from its middle.
    highest = _BARE_HEIGHT if surroundings.is_bare else _HALL_HEIGHT
    huge = rooms & is_closed & ((spans > highest) | (floors > _HALL_FLOOR))
    if huge.any() and not surroundings.is_bare:
        huge &= _is_curved(shape, owners, count) & ~_is_star_shaped(shape, owners, count, handedness)
    return rooms & ~huge


def _is_curved(shape: MeshGeometry, owners: Ints, count: int) -> Flags:
    """(count,) whether each of the (faces,) owners has faces in many directions."""
    directions = mix(owners, *np.rint(20 * shape.face_normals).astype(np.int64).T)
    return np.bincount(owners[first_equal(directions) == indices(len(owners))], minlength=count) > _BOXY


def _is_star_shaped(shape: MeshGeometry, owners: Ints, count: int, handedness: float) -> Flags:
    """(count,) whether nearly all the area of each of the (faces,) owners faces its middle, as in a sky."""
    centres = shape.mesh.over_faces(np.add, shape.corner_points) / shape.mesh.face_sizes[:, None]
    areas = sum_by(owners, shape.areas, count)
    middles = sum_by(owners, centres * shape.areas[:, None], count) * reciprocal(areas)[:, None]
    is_hidden = handedness * dot(shape.area_vectors, rows(middles, owners) - centres) < 0
    return sum_by(owners, shape.areas * is_hidden, count) < 0.01 * areas
