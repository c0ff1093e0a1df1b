"""Faces that repeat another."""

import numpy as np

from ...arrays import Flags, Ints, first_equal, flags, indices, pair_keys, sum_by
from ...hashing import mix
from ...space.nearness import coincident
from ..mesh import Mesh


def identities(mesh: Mesh) -> Ints:
    """For each vertex, the first that is in the same place, however the mesh is posed."""
    places = coincident(mesh.positions, 0)
    columns = [coincident(key, 0) for key in mesh.shape_keys.values()]
    if len(mesh.weights.values):
        columns.append(mesh.weights.signatures(len(places)).astype(np.int64))
    return first_equal(mix(places, *columns)) if columns else places


def duplicate_faces(mesh: Mesh, places: Ints) -> Flags:
    """(faces,) those that add nothing to the surface.

    A face that is wound against its twin can be the back of a card, or the wall of a second solid. It is
    spare only if its edges have more faces that run its way than run back.
    """
    at_corners = places.take(mesh.corner_verts)
    hashes = mix(indices(len(places))).take(at_corners)
    twins = first_equal(mesh.over_faces(np.add, hashes))
    later = twins != indices(len(twins))
    if not later.any():
        return later
    ahead = mesh.shifted(at_corners, 1)
    spare = first_equal(mesh.over_faces(np.add, mix(at_corners, ahead))) != indices(len(twins))

    directions = np.sign(ahead - at_corners) * ~spare.take(mesh.corner_faces)
    edges = first_equal(pair_keys(at_corners, ahead))
    surplus = directions * sum_by(edges, directions, len(edges)).take(edges)
    has_reverse = flags(twins[later & ~spare], len(twins)).take(twins)
    return spare | (has_reverse & (mesh.over_faces(np.minimum, surplus) > 0))
