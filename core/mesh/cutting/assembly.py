"""From a triangulation back to a mesh, with every layer carried."""

import numpy as np

from ...arrays import Floats, Ints, first_equal, indices, offsets, pair_keys, renumber, rows
from ...hashing import mix
from ...vectors import unit
from ..edges import add_edges, next_corners
from ..layers import NORMALS
from ..mesh import Mesh
from ..transfer import Stencils, transfer_layers
from .triangulation import CUT, FREE, Triangulation


def assembled(net: Triangulation) -> tuple[Mesh, Ints, Floats]:
    """The mesh with its cut faces replaced by their triangles. Its other faces and its vertices stay.

    Also gives each of its corners as a blend of the old: (corners, 3) of those, and (corners, 3) weights.
    """
    mesh, is_cut = net.mesh, net.is_face_cut
    faces = mesh.corner_faces.take(net.triangles[net.parents, 0])
    pieces = np.flatnonzero(is_cut.take(faces))
    pieces = pieces[np.argsort(faces[pieces], kind="stable")]
    corners = (3 * pieces[:, None] + indices(3)).ravel()
    sources, weights = rows(net.triangles, net.parents[corners // 3]), net.weights[corners]
    under = _edges_under(mesh, sources, net.lines[corners])
    verts, firsts = _vertices(net, corners, sources)

    old_verts = indices(len(mesh.positions))
    at_points = _stencils(old_verts, mesh.corner_verts.take(sources[firsts]), weights[firsts])
    positions = at_points.interpolate(mesh.positions)
    # The vertices on the two sides of a seam must agree to the last bit.
    positions[len(old_verts) :] = positions[len(old_verts) + first_equal(net.nodes[corners[firsts]])]

    whole, whole_corners = mesh.faces_at(np.flatnonzero(~is_cut))
    face_offsets = offsets(np.append(whole.face_sizes, np.full(len(pieces), 3)))
    corner_verts = np.append(whole.corner_verts, verts).astype(np.int32)
    pairs = np.stack([corner_verts, corner_verts.take(next_corners(face_offsets))], axis=1)
    loose = np.flatnonzero(mesh.edge_face_counts == 0)
    edges, corner_edges = add_edges(mesh.edges[loose], pairs)
    old_edges = np.append(loose, np.full(len(edges) - len(loose), -1))
    under = np.append(whole.corner_edges, under)
    old_edges[corner_edges[under >= 0]] = under[under >= 0]

    result = transfer_layers(
        mesh,
        Mesh(positions, face_offsets, corner_verts, edges, corner_edges),
        {
            "POINT": at_points,
            "EDGE": old_edges,
            "FACE": np.append(np.flatnonzero(~is_cut), faces[pieces]),
            "CORNER": _stencils(whole_corners, sources, weights),
        },
    )
    normals = result.attributes.get(NORMALS)
    return (
        result.with_attributes({NORMALS: normals and normals.with_values(unit(normals.values))}),
        np.vstack([np.tile(whole_corners[:, None], 3), sources]),
        np.vstack([np.full((len(whole_corners), 3), (1, 0, 0)), weights]),
    )


def _edges_under(mesh: Mesh, sources: Ints, lines: Ints) -> Ints:
    """(n,) the mesh's edge that each side lies along, or -1, given its parent's (n, 3) corners."""
    start, stop = (sources[indices(len(lines)), (lines + step) % 3] for step in (0, 1))
    is_on_edge = ~np.isin(lines, (FREE, CUT)) & (mesh.next_corners.take(start) == stop)
    return np.where(is_on_edge, mesh.corner_edges.take(start), -1)


def _vertices(net: Triangulation, corners: Ints, sources: Ints) -> tuple[Ints, Ints]:
    """The (n,) vertex of each corner, and the (new vertices,) first of the corners that is at each new one.

    A node is a vertex for each of the mesh's edges that it is on, so split seams stay split.
    """
    weights, verts = net.weights[corners], net.mesh.corner_verts.take(sources)
    each, count = indices(len(corners)), len(net.mesh.positions)
    lightest = weights.argmin(axis=1)
    ends = pair_keys(*(verts[each, (lightest + step) % 3] for step in (1, 2)))
    homes = np.where(weights[each, lightest] == 0, ends, -1 - net.parents[corners // 3])
    new = np.flatnonzero(net.nodes[corners] >= count)
    numbers, firsts = renumber(first_equal(mix(net.nodes[corners[new]], homes[new])))
    found = verts[each, weights.argmax(axis=1)]
    found[new] = count + numbers
    return found, new[firsts]


def _stencils(kept: Ints, sources: Ints, weights: Floats) -> Stencils:
    """Copies of the (kept,) elements, and then blends of (n, 3) sources by (n, 3) weights."""
    order = np.argsort(-weights, axis=1, kind="stable")
    sources, weights = (np.take_along_axis(values, order, axis=1) for values in (sources, weights))
    counts = np.append(np.ones(len(kept), np.int32), (weights > 0).sum(axis=1))
    return Stencils(
        offsets(counts),
        np.append(kept, sources[weights > 0]),
        np.append(np.ones(len(kept)), weights[weights > 0]),
    )
