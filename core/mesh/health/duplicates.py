"""Faces that repeat another."""

import numpy as np

from ...arrays import Flags, Ints, first_equal, flags, indices, pair_keys, sum_by
from ...graphs import components
from ...hashing import mix
from ...space.coincidence import coincident
from ..mesh import Mesh


def vertex_identities(mesh: Mesh) -> Ints:
    """(vertices,) the first vertex with the same position, shape keys and weights as each."""
    vertex_ids = coincident(mesh.positions, 0)
    columns = [coincident(key, 0) for key in mesh.shape_keys.values()]
    if len(mesh.weights.values):
        columns.append(mesh.weights.signatures(len(vertex_ids)).astype(np.int64))
    return first_equal(mix(vertex_ids, *columns)) if columns else vertex_ids


def coincident_faces(mesh: Mesh, vertex_ids: Ints) -> Ints:
    """(faces,) the first face with the same set of (vertices,) ids as each. A collapsed face is its own."""
    at_corners = vertex_ids.take(mesh.corner_verts)
    originals = first_equal(mesh.over_faces(np.add, mix(indices(len(vertex_ids))).take(at_corners)))
    collapsed = mesh.corner_faces[mesh.repeated_corners(at_corners)]
    originals[collapsed] = collapsed
    return originals


def duplicate_faces(mesh: Mesh, vertex_ids: Ints) -> Flags:
    """(faces,) whether each adds nothing to the surface, given the (vertices,) `vertex_identities`.

    A face that is wound against its copy can be the back of a card, or the wall of a second solid. It is
    redundant only if its edges have more faces that run in its direction than in the other, and it is
    no part of a two-sided surface.
    """
    originals = coincident_faces(mesh, vertex_ids)
    later = originals != indices(len(originals))
    if not later.any():
        return later
    starts = vertex_ids.take(mesh.corner_verts)
    stops = mesh.shifted(starts, 1)
    redundant = later & (first_equal(mesh.over_faces(np.add, mix(starts, stops))) != indices(len(originals)))

    # A patch of such faces is balanced inside, so it is peeled from its rim.
    is_paired = flags(originals[later & ~redundant], len(originals)).take(originals) & ~redundant
    if not is_paired.any():
        return redundant
    edges, directions = first_equal(pair_keys(starts, stops)), np.sign(stops - starts)
    paired = np.flatnonzero(is_paired & ~_two_sided(mesh, edges, is_paired, ~later).take(originals))
    balance = sum_by(edges, directions * ~redundant.take(mesh.corner_faces), len(edges))
    while True:
        part, corners = mesh.faces_at(paired)
        surplus = directions[corners] * balance[edges[corners]]
        removable = (part.over_faces(np.minimum, surplus) >= 0) & (part.over_faces(np.maximum, surplus) > 0)
        if not removable.any():
            return redundant
        redundant[paired[removable]], gone = True, corners[removable.take(part.corner_faces)]
        np.subtract.at(balance, edges[gone], directions[gone])
        paired = paired[~np.isin(originals[paired], originals[paired[removable]])]


def back_faces(mesh: Mesh) -> Flags:
    """(faces,) those that repeat an earlier face of a two-sided surface, such as a card's back."""
    vertex_ids = vertex_identities(mesh)
    originals = coincident_faces(mesh, vertex_ids)
    later = originals != indices(len(originals))
    if not later.any():
        return later
    starts = vertex_ids.take(mesh.corner_verts)
    edges = first_equal(pair_keys(starts, mesh.shifted(starts, 1)))
    return later & _two_sided(mesh, edges, flags(originals[later], len(later)), ~later).take(originals)


def _two_sided(mesh: Mesh, edges: Ints, is_paired: Flags, is_first: Flags) -> Flags:
    """(faces,) whether each is in a patch of backed faces that has a free edge, or is most of its surface.

    `edges` is (corners,) the first corner on the same edge, and `is_first` marks one of each set of copies.
    """
    count, corners = len(is_first), np.flatnonzero(is_first.take(mesh.corner_faces))
    faces, edges = mesh.corner_faces.take(corners), edges.take(corners)
    surfaces = components(faces, faces.take(first_equal(edges)), count)
    is_free = np.bincount(edges).take(edges) == 1
    backed = is_paired.take(faces)
    patches = components(faces[backed], faces[backed].take(first_equal(edges[backed])), count)
    is_most = sum_by(surfaces, np.where(is_paired, 1, -1) * is_first, count) > 0
    return flags(patches.take(faces[is_free]), count).take(patches) | is_most.take(surfaces)
