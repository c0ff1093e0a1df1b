"""Splitting a non-manifold mesh into manifold surfaces, with every face kept."""

from dataclasses import replace

import numpy as np

from ...arrays import Ints, first_equal, flags, indices, pair_keys, renumber, rows, sum_by
from ...graphs import components
from ...tolerances import FOLDED
from ...vectors import cross, dot
from ..mesh import Mesh
from ..normals import MeshGeometry
from ..transfer import transfer_layers
from ..triangulation import triangulate_faces
from ..winged import WingedMesh
from .duplicates import coincident_faces

_NEAREST = 8
"""Each face on a non-manifold edge is tried against this many others, which bounds the work."""
_CLEARANCE = 1e-3
"""How far a copied vertex moves, as a share of the way to the middle of its neighbours."""


def split_non_manifold_edges(mesh: Mesh, shells: Ints) -> Mesh:
    """Copy each edge of three or more faces, once for each pair of them and for each one left over.

    Two faces that are wound alike pair up if the (faces,) `shells` already put them together. Failing that,
    an even number of faces means solids that touch, and they pair off round the narrowest wedges of solid. An
    odd number means a fin, and the two faces that continue each other most smoothly pair up.
    """
    non_manifold = np.flatnonzero((mesh.edge_face_counts > 2).take(mesh.corner_edges))
    if not len(non_manifold):
        return mesh
    non_manifold = non_manifold[
        np.lexsort((shells[mesh.corner_faces[non_manifold]], mesh.corner_edges[non_manifold]))
    ]
    faces, edges, forward = (
        mesh.corner_faces[non_manifold],
        mesh.corner_edges[non_manifold],
        mesh.runs_forward[non_manifold],
    )
    normals = MeshGeometry(mesh.faces_at(faces)[0], mesh.positions).face_normals
    along = mesh.positions[mesh.next_verts[non_manifold]] - mesh.positions[mesh.corner_verts[non_manifold]]

    a = np.repeat(indices(len(non_manifold)), _NEAREST)
    b = a + np.tile(indices(_NEAREST) + 1, len(non_manifold))
    a, b = a[b < len(non_manifold)], b[b < len(non_manifold)]
    possible = (edges[a] == edges[b]) & (forward[a] != forward[b])
    a, b = a[possible], b[possible]
    convex = dot(cross(rows(normals, a), rows(normals, b)), rows(along, a)) > 0
    cosines = dot(rows(normals, a), rows(normals, b))
    tightness = np.where(cosines < -np.cos(FOLDED), -1, np.where(convex, 1 - cosines, cosines - 1) / 2)
    is_even = mesh.edge_face_counts[edges[a]] % 2 == 0
    score = 4 * (shells[faces[a]] == shells[faces[b]]) + np.where(is_even, tightness, cosines + 0.1 * convex)
    order = np.argsort(-score, kind="stable")
    a, b, leaders = a[order], b[order], indices(len(non_manifold))
    taken = np.zeros(len(non_manifold), bool)
    while len(a):  # Each round takes the best pair that is left on each edge.
        best = first_equal(edges[a]) == indices(len(a))
        leaders[b[best]], taken[a[best]], taken[b[best]] = a[best], True, True
        a, b = (ends[~(taken[a] | taken[b])] for ends in (a, b))

    copies, heads = renumber(leaders)
    fresh = first_equal(edges[heads]) != indices(len(heads))
    numbers = np.where(fresh, len(mesh.edges) + np.cumsum(fresh) - 1, edges[heads])
    corner_edges, sources = mesh.corner_edges.copy(), np.append(indices(len(mesh.edges)), edges[heads][fresh])
    corner_edges[non_manifold] = numbers[copies]
    return transfer_layers(
        mesh, replace(mesh, edges=rows(mesh.edges, sources), corner_edges=corner_edges), {"EDGE": sources}
    )


def split_back_faces(mesh: Mesh) -> tuple[Mesh, int]:
    """Give its own edges to each face that backs another on the same vertices. Also counts those faces."""
    originals, opposite = (
        coincident_faces(mesh, indices(len(mesh.positions))).take(mesh.corner_faces),
        mesh.opposite_corners,
    )
    corners = np.flatnonzero(
        (opposite >= 0) & (mesh.corner_faces.take(opposite) == originals) & (originals != mesh.corner_faces)
    )
    if not len(corners):
        return mesh, 0
    corner_edges = mesh.corner_edges.copy()
    sources = np.append(indices(len(mesh.edges)), mesh.corner_edges[corners])
    corner_edges[corners] = len(mesh.edges) + indices(len(corners))
    separated = replace(mesh, edges=rows(mesh.edges, sources), corner_edges=corner_edges)
    return transfer_layers(mesh, separated, {"EDGE": sources}), len(np.unique(mesh.corner_faces[corners]))


def rejoined(winged: WingedMesh) -> Ints:
    """(winged vertices,) a leader for each, which is shared by the fans that only a cut edge separated."""
    edges = winged.edges
    copies = np.arange(2 * len(winged.source.edges), len(edges.start))
    originals = 2 * edges.source[copies] + copies % 2
    return components(edges.start[copies], edges.start[originals], len(winged.vertices))


def _fans(winged: WingedMesh) -> Ints:
    """The vertex that leads each fan of faces."""
    edges, leaders = winged.edges, rejoined(winged)
    with_faces = flags(edges.start[edges.face >= 0], len(leaders))
    return np.flatnonzero(with_faces & (leaders == indices(len(leaders))))


def fan_counts(winged: WingedMesh) -> Ints:
    """(vertices,) how many separate fans of faces meet at each vertex of the source. A manifold has one."""
    count = len(winged.source.positions)
    if not len(winged.cut_vertices):
        return np.ones(count, np.int32)
    return np.bincount(winged.vertices.source[_fans(winged)], minlength=count)


def split_non_manifold_vertices(mesh: Mesh) -> tuple[Mesh, int]:
    """The mesh with a vertex for each fan of faces, and the number of vertices that had to be copied."""
    winged = WingedMesh(mesh)
    separated = int((fan_counts(winged) > 1).sum())
    if separated:
        fans, sources, edges = _fans(winged), winged.vertices.source, winged.edges
        later = fans[first_equal(sources[fans]) != indices(len(fans))]
        numbers = sources.copy()
        numbers[later] = len(mesh.positions) + indices(len(later))
        ends = numbers.take(rejoined(winged)).take(edges.start).reshape(-1, 2)[: len(mesh.edges)]
        corner_verts = ends[mesh.corner_edges, (~mesh.runs_forward).astype(np.intp)]
        kept = np.append(indices(len(mesh.positions)), sources[later])
        child = replace(mesh, positions=rows(mesh.positions, kept), corner_verts=corner_verts, edges=ends)
        mesh = transfer_layers(mesh, child, {"POINT": kept})
    return mesh, separated


def moved_apart(mesh: Mesh, first_copy: int) -> Mesh:
    """Draw the vertices from `first_copy` on a little into their fans.

    Merging by position, as reading an STL file does, then leaves them apart.
    """
    count = len(mesh.positions)
    corners = np.flatnonzero(mesh.corner_verts >= first_copy)
    starts, stops = mesh.corner_verts.take(corners), mesh.next_verts.take(corners)
    steps = sum_by(starts, rows(mesh.positions, stops) - rows(mesh.positions, starts), count)
    steps *= _CLEARANCE / np.maximum(np.bincount(starts, minlength=count), 1)[:, None]
    keys = {name: key + steps for name, key in mesh.shape_keys.items()}
    return replace(mesh, positions=mesh.positions + steps, shape_keys=keys)


def split_doubled_edges(mesh: Mesh) -> Mesh:
    """Where two copies of an edge still share both ends, give one a vertex in its middle."""
    doubled = np.flatnonzero(first_equal(pair_keys(*mesh.edges.T)) != indices(len(mesh.edges)))
    if not len(doubled):
        return mesh
    winged = WingedMesh(mesh)
    for edge in doubled.tolist():
        winged.split_edge(edge)
    split = winged.to_mesh(rejoin=True)
    return triangulate_faces(split, (mesh.face_sizes == 3) & (split.face_sizes > 3))[0]
