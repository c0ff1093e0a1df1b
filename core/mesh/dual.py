"""The dual: a vertex for each face, a face for each vertex, and an edge across each edge."""

import numpy as np

from ..arrays import Ints, flags, indices, offsets, rows
from ..jobs import Job, finish
from .health.winding import consistent
from .layers import NORMALS, SHARP_EDGE, Attribute, Domain
from .mesh import Mesh
from .seams import weld
from .transfer import Mix, carry, merge_edges, transferred
from .winged import WingedMesh

_STAYING = ("material_index", "sharp_face", "freestyle_face", "crease_vert", "bevel_weight_vert", ".")
"""Attributes that mean something to Blender on their own domain only."""


def dual_job(mesh: Mesh) -> Job[Mesh]:
    """`dual`, as a job."""
    mesh.check_finite()
    if not mesh.count("FACE"):
        return mesh
    winged = WingedMesh(mesh := weld(mesh))
    yield 0.4
    if len(winged.cut_edges):  # A face that is only flipped need not tear the dual.
        winged = WingedMesh(mesh := consistent(mesh))
    edges, vertices, faces = winged.edges, winged.vertices, mesh.count("FACE")
    ring_offsets, rings = winged.vertex_rings()
    open_sides = np.flatnonzero(edges.face < 0)
    is_wire = edges.face[open_sides ^ 1] < 0
    borders, wires = open_sides[~is_wire], open_sides[is_wire]

    # The points: face centres, then the middles of border edges, then the vertices that must stay.
    staying = np.flatnonzero(flags(edges.start[open_sides], len(vertices)) | (vertices.side < 0))
    first_staying = faces + len(borders)
    beside = edges.face.copy()  # The point on the left of each side.
    beside[borders] = faces + indices(len(borders))
    beside[wires] = first_staying + np.searchsorted(staying, edges.start[wires])
    rim = first_staying + np.searchsorted(staying, edges.start[[borders, borders ^ 1]]).T
    halves = np.stack([np.repeat(beside[borders], 2), rim.ravel()], axis=1)

    # A vertex's face goes round its ring. At a border it runs out to the vertex itself, and back in.
    corner_verts, corner_edges = rows(beside, rings ^ 1), rings >> 1
    sizes = np.diff(ring_offsets)
    if len(borders):
        places = np.flatnonzero(rows(flags(borders, len(beside)), rings))
        out = np.searchsorted(borders, rings[places])
        back = np.searchsorted(borders, edges.previous[rings[places]])
        after = np.repeat(places + 1, 2)
        corner_verts = np.insert(corner_verts, after, np.stack([faces + out, rim[out, 0]], axis=1).ravel())
        corner_edges = np.insert(
            corner_edges, after, len(edges) + np.stack([2 * out, 2 * back + 1], axis=1).ravel()
        )
        sizes[edges.start[borders]] += 2
    real = (sizes > 2) & ~flags(edges.start[wires], len(vertices))
    if not real[sizes > 0].all():
        corner_verts, corner_edges = (
            values[np.repeat(real, sizes)] for values in (corner_verts, corner_edges)
        )
    yield 0.6

    # Each point is the mean of some corners, and that is also what its own corners hold.
    across = edges.corner[[borders ^ 1, edges.next[borders ^ 1]]].T
    own = np.full(len(vertices), -1, np.int32)
    own[edges.start[borders ^ 1]] = across[:, 0]
    counts = np.concatenate([mesh.face_sizes, np.full(len(borders), 2), np.ones(len(staying), int)])
    of_corners = Mix.means(
        counts, np.concatenate([indices(mesh.count("CORNER")), across.ravel(), own[staying]])
    )
    sources = np.concatenate([mesh.corner_verts, mesh.corner_verts[across.ravel()], vertices.source[staying]])
    of_points = Mix(of_corners.offsets, sources, of_corners.shares)
    all_edges = np.concatenate([beside.reshape(-1, 2), halves.astype(np.int32)])
    result = Mesh(
        of_points.of_floats(mesh.positions), offsets(sizes[real]), corner_verts, all_edges, corner_edges
    )
    yield 0.8

    outer_faces = rows(np.append(mesh.corner_faces, np.int32(-1)), np.append(across[:, 0], own[staying]))
    point_faces = np.append(indices(faces), outer_faces)

    def swapped(name: str, layer: Attribute) -> Attribute:
        domain: Domain = layer.domain
        source: Ints | Mix
        if domain == "CORNER":
            layer, source = transferred(layer, of_corners), corner_verts
        elif domain == "EDGE":
            source = np.append(edges.source[::2], np.repeat(edges.source[borders], 2))
        elif domain == "POINT" and layer.kind.endswith("_COLOR"):  # Blender shows no colour on faces.
            domain, source = "CORNER", np.repeat(vertices.source[real], sizes[real])
        elif name.startswith(_STAYING):
            source = (
                of_points
                if domain == "POINT"
                else rows(point_faces, rows(corner_verts, result.face_offsets[:-1]))
            )
        else:
            domain, source = ("FACE", vertices.source[real]) if domain == "POINT" else ("POINT", point_faces)
        return Attribute(domain, layer.kind, transferred(layer, source).values)

    layers = {
        name: swapped(name, layer)
        for name, layer in mesh.attributes.items()
        if name not in (NORMALS, SHARP_EDGE)
    }
    result = carry(mesh.with_attributes(dict.fromkeys(mesh.attributes)), result, {"POINT": of_points})
    result = result.with_attributes(layers)
    return merge_edges(result) if _meet_twice(mesh, edges.corner, beside) else result


def dual(mesh: Mesh) -> Mesh:
    """The dual, with point and face attributes swapped. Borders keep their outline."""
    return finish(dual_job(mesh))


def _meet_twice(mesh: Mesh, corners: Ints, beside: Ints) -> bool:
    """Whether any two faces share two edges, whose duals would be the same edge."""
    neighbours = np.empty(mesh.count("CORNER") + 1, np.int32)
    neighbours[corners] = beside.reshape(-1, 2)[:, ::-1].ravel()
    return bool(len(mesh.repeated_corners(neighbours[:-1])))
