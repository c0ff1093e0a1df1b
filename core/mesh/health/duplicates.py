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


def twin_faces(mesh: Mesh, places: Ints) -> Ints:
    """For each face, the first with corners in the same places. One that has collapsed is its own."""
    at_corners = places.take(mesh.corner_verts)
    twins = first_equal(mesh.over_faces(np.add, mix(indices(len(places))).take(at_corners)))
    collapsed = mesh.corner_faces[mesh.repeated_corners(at_corners)]
    twins[collapsed] = collapsed
    return twins


def duplicate_faces(mesh: Mesh, places: Ints) -> Flags:
    """(faces,) those that add nothing to the surface.

    A face that is wound against its twin can be the back of a card, or the wall of a second solid. It is
    spare only if its edges have more faces that run its way than run back.
    """
    twins = twin_faces(mesh, places)
    later = twins != indices(len(twins))
    if not later.any():
        return later
    here = places.take(mesh.corner_verts)
    ahead = mesh.shifted(here, 1)
    spare = later & (first_equal(mesh.over_faces(np.add, mix(here, ahead))) != indices(len(twins)))

    # A patch of such faces is balanced inside, so it is peeled from its rim.
    paired = np.flatnonzero(flags(twins[later & ~spare], len(twins)).take(twins) & ~spare)
    if not len(paired):
        return spare
    edges, directions = first_equal(pair_keys(here, ahead)), np.sign(ahead - here)
    balance = sum_by(edges, directions * ~spare.take(mesh.corner_faces), len(edges))
    while True:
        part, corners = mesh.faces_at(paired)
        surplus = directions[corners] * balance[edges[corners]]
        going = (part.over_faces(np.minimum, surplus) >= 0) & (part.over_faces(np.maximum, surplus) > 0)
        if not going.any():
            return spare
        spare[paired[going]], gone = True, corners[going.take(part.corner_faces)]
        np.subtract.at(balance, edges[gone], directions[gone])
        paired = paired[~np.isin(twins[paired], twins[paired[going]])]
