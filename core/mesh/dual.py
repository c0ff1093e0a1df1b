"""The dual: a vertex for each face, a face for each vertex, and an edge across each edge."""

import numpy as np

from ..arrays import Floats, Ints, first_equal, flags, indices, offsets, rows
from ..hashing import mix
from ..jobs import Job, finish
from .health.winding import unify_winding
from .layers import NORMALS, SHARP_EDGE, Attribute, Domain
from .mesh import Mesh
from .seams import weld
from .transfer import Stencils, merge_edges, transfer_layers, transferred
from .winged import WingedMesh

_DOMAIN_BOUND = ("material_index", "sharp_face", "freestyle_face", "crease_vert", "bevel_weight_vert", ".")
"""Attributes that mean something to Blender on their own domain only."""
_UV_STEPS = 1 << 16
"""UVs are compared in this many steps across a texture."""


def dual_job(mesh: Mesh) -> Job[Mesh]:
    """`dual`, as a job."""
    mesh.check_finite()
    if not mesh.count("FACE"):
        return mesh
    winged = WingedMesh(mesh := weld(mesh))
    yield 0.4
    if len(winged.cut_edges):  # A face that is only flipped need not tear the dual.
        winged = WingedMesh(mesh := unify_winding(mesh))
    edges, vertices, faces = winged.edges, winged.vertices, mesh.count("FACE")
    ring_offsets, rings = winged.vertex_rings()
    open_sides = np.flatnonzero(edges.face < 0)
    is_wire = edges.face[open_sides ^ 1] < 0
    borders, wires = open_sides[~is_wire], open_sides[is_wire]

    # The points: face centres, then the middles of border edges, then the vertices that must stay.
    kept_vertices = np.flatnonzero(flags(edges.start[open_sides], len(vertices)) | (vertices.side < 0))
    first_kept = faces + len(borders)
    left_points = edges.face.copy()  # The point on the left of each side.
    left_points[borders] = faces + indices(len(borders))
    left_points[wires] = first_kept + np.searchsorted(kept_vertices, edges.start[wires])
    rim = first_kept + np.searchsorted(kept_vertices, edges.start[[borders, borders ^ 1]]).T
    halves = np.stack([np.repeat(left_points[borders], 2), rim.ravel()], axis=1)

    # A vertex's face goes round its ring. At a border it runs out to the vertex itself, and back in.
    corner_verts, corner_edges = rows(left_points, rings ^ 1), rings >> 1
    sizes = np.diff(ring_offsets)
    if len(borders):
        places = np.flatnonzero(rows(flags(borders, len(left_points)), rings))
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
    counts = np.concatenate([mesh.face_sizes, np.full(len(borders), 2), np.ones(len(kept_vertices), int)])
    of_corners = Stencils.means(
        counts, np.concatenate([indices(mesh.count("CORNER")), across.ravel(), own[kept_vertices]])
    )
    sources = np.concatenate(
        [mesh.corner_verts, mesh.corner_verts[across.ravel()], vertices.source[kept_vertices]]
    )
    of_points = Stencils(of_corners.offsets, sources, of_corners.weights)
    all_edges = np.concatenate([left_points.reshape(-1, 2), halves.astype(np.int32)])
    result = Mesh(
        of_points.interpolate(mesh.positions), offsets(sizes[real]), corner_verts, all_edges, corner_edges
    )
    yield 0.8

    outer_faces = rows(
        np.append(mesh.corner_faces, np.int32(-1)), np.append(across[:, 0], own[kept_vertices])
    )
    point_faces = np.append(indices(faces), outer_faces)

    seams = _UVSeams(mesh, result, vertices.source[real], point_faces)

    def swapped(name: str, layer: Attribute) -> Attribute:
        domain: Domain = layer.domain
        source: Ints | Stencils
        if domain == "CORNER":
            values = transferred(transferred(layer, of_corners), corner_verts).values
            return layer.with_values(seams.in_one_island(values, layer.values) if _is_uv(layer) else values)
        if domain == "EDGE":
            source = np.append(edges.source[::2], np.repeat(edges.source[borders], 2))
        elif domain == "POINT" and layer.kind.endswith("_COLOR"):  # Blender shows no colour on faces.
            domain, source = "CORNER", np.repeat(vertices.source[real], sizes[real])
        elif name.startswith(_DOMAIN_BOUND):
            source = of_points if domain == "POINT" else rows(point_faces, rows(corner_verts, seams.homes))
        else:
            domain, source = ("FACE", vertices.source[real]) if domain == "POINT" else ("POINT", point_faces)
        return Attribute(domain, layer.kind, transferred(layer, source).values)

    layers = {
        name: swapped(name, layer)
        for name, layer in mesh.attributes.items()
        if name not in (NORMALS, SHARP_EDGE)
    }
    result = transfer_layers(
        mesh.with_attributes(dict.fromkeys(mesh.attributes)), result, {"POINT": of_points}
    )
    result = result.with_attributes(layers)
    return merge_edges(result) if _share_two_edges(mesh, edges.corner, left_points) else result


def dual(mesh: Mesh) -> Mesh:
    """The dual, with point and face attributes swapped. Borders keep their outline."""
    return finish(dual_job(mesh))


def _is_uv(layer: Attribute) -> bool:
    return (layer.domain, layer.kind) == ("CORNER", "FLOAT2")


class _UVSeams:
    """The faces of the dual that straddle a UV seam, and would smear the texture between two islands.

    Each stays in the island that has most of its corners. The others take the UV of the vertex that it stands
    for, which is on that island's edge.
    """

    def __init__(self, mesh: Mesh, result: Mesh, face_vertices: Ints, point_faces: Ints) -> None:
        self.homes = result.face_offsets[:-1].copy()
        """(dual faces,) a corner in the chosen island, which also gives the material."""
        self._corners = self._sources = self._home_sources = indices(0)
        maps = [layer.values for layer in mesh.attributes.values() if _is_uv(layer)]
        if not maps:
            return
        labels = mix(*(column for uvs in maps for column in _rounded(uvs).T))
        any_label = np.zeros(len(mesh.positions), labels.dtype)
        any_label[mesh.corner_verts] = labels
        on_seam = flags(mesh.corner_verts[labels != any_label.take(mesh.corner_verts)], len(any_label))
        faces = np.flatnonzero(on_seam.take(face_vertices))
        part, self._corners = result.faces_at(faces)

        # For each of their corners, the old corner at that vertex in the face that it came from.
        old = np.flatnonzero(on_seam.take(mesh.corner_verts))
        keys = mesh.corner_faces.take(old).astype(np.int64) << 32 | mesh.corner_verts.take(old)
        wanted = point_faces.take(part.corner_verts).astype(np.int64) << 32
        wanted |= face_vertices.take(faces).take(part.corner_faces)
        order = np.argsort(keys)
        self._sources = old.take(order.take(np.searchsorted(keys, wanted, sorter=order), mode="clip"))

        wedges = first_equal(mix(part.corner_faces, labels.take(self._sources).view(np.int64)))
        by_size = np.lexsort((-np.bincount(wedges, minlength=len(wedges)), part.corner_faces))
        homes = by_size.take(part.face_offsets[:-1])
        self.homes[faces] = self._corners.take(homes)
        self._home_sources = self._sources.take(homes).take(part.corner_faces)

    def in_one_island(self, uvs: Floats, old_uvs: Floats) -> Floats:
        """The dual's (corners, 2) UVs with the strays moved, given the same map on the old corners."""
        anchors = rows(old_uvs, self._home_sources)
        strays = (_rounded(rows(old_uvs, self._sources)) != _rounded(anchors)).any(axis=1)
        uvs[self._corners[strays]] = anchors[strays]
        return uvs


def _rounded(uvs: Floats) -> Ints:
    return np.rint(np.nan_to_num(uvs).clip(-1e9, 1e9) * _UV_STEPS).astype(np.int64)


def _share_two_edges(mesh: Mesh, corners: Ints, left_points: Ints) -> bool:
    """Whether any two faces share two edges, whose duals would be the same edge."""
    neighbours = np.empty(mesh.count("CORNER") + 1, np.int32)
    neighbours[corners] = left_points.reshape(-1, 2)[:, ::-1].ravel()
    return bool(len(mesh.repeated_corners(neighbours[:-1])))
