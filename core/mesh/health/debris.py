"""The stray triangles that meshing and decimating leave on the non-manifold edges of a scan.

A fin that is meant, such as a leaf or a card, is larger, has its own material or UVs, or has copies.
"""

import numpy as np

from ...arrays import Flags, Floats, Ints, first_equal, flags, max_by, rows, sum_by
from ...graphs import components
from ...hashing import mix
from ...space.coincidence import coincident
from ..mesh import Mesh
from ..normals import MeshGeometry

_SCAN_FACES = 2500
"""A shell with at least this many faces, nearly all of them triangles, could be a scan."""
_STRAY_FACES, _STRAY_AREA = 4, 2.0
"""The most triangles in a stray fin, and its largest area, in mean faces of the shell that it hangs on."""
_CONGRUENT = 2e-4
"""The relative difference in area and in length of edges below which two fins are copies."""


def find_debris(mesh: Mesh, shells: Ints, areas: Floats) -> Flags:
    """(shells,) the stray fins, given the (faces,) areas, and the shells that separating would make."""
    sizes, shell_areas = np.bincount(shells), sum_by(shells, areas, 0)
    count, polygons = len(sizes), np.bincount(shells[mesh.face_sizes > 3], minlength=len(sizes))
    corners = np.flatnonzero((mesh.edge_face_counts > 2).take(mesh.corner_edges))
    touching = shells.take(mesh.corner_faces.take(corners))
    clusters = components(touching, touching.take(first_equal(mesh.corner_edges.take(corners))), count)
    is_scan = (sizes >= _SCAN_FACES) & (100 * polygons < sizes)
    usual = max_by(clusters, is_scan * shell_areas / sizes, count).take(clusters)
    stray = (sizes <= _STRAY_FACES) & (polygons == 0) & (shell_areas < _STRAY_AREA * usual)
    if not stray.any():
        return stray

    # It looks like the scan at one of the vertices that they share, or like a fin that does.
    near = np.flatnonzero(flags(mesh.corner_verts.take(corners), len(mesh.positions)).take(mesh.corner_verts))
    owners = shells.take(mesh.corner_faces.take(near))
    alike = components(owners, owners.take(first_equal(_looks(mesh, near))), count)
    stray &= flags(alike[is_scan], count).take(alike)

    faces, fins = np.flatnonzero(stray.take(shells)), np.flatnonzero(stray)
    part = MeshGeometry(mesh.faces_at(faces)[0], mesh.positions)
    lengths = sum_by(shells.take(faces).take(part.mesh.corner_faces), part.side_lengths, count)
    measured = np.column_stack([shell_areas, lengths, sizes])[fins]
    copies = coincident(np.log(np.maximum(measured, np.finfo(np.float32).tiny)), _CONGRUENT)
    votes = np.where(np.bincount(copies).take(copies) > 1, -1, 1)  # Among many, a few match by chance.
    return stray & (sum_by(clusters.take(fins), votes, count) > 0).take(clusters)


def _looks(mesh: Mesh, corners: Ints) -> Ints:
    """(n,) a hash of the vertex, the material and the UVs at each of the corners."""
    columns = [mesh.corner_verts.take(corners), mesh.material_indices.take(mesh.corner_faces.take(corners))]
    for layer in mesh.attributes.values():
        if (layer.domain, layer.kind) == ("CORNER", "FLOAT2"):
            columns.append(coincident(rows(layer.values, corners), 0))
    return mix(*columns)
