"""Closing seams, nearest first, and the T-junctions along them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...arrays import Floats, Ints, first_equal, flags, rows
from ...hashing import mix
from ...jobs import Job
from ...space.binning import GENERIC_ROTATION, points_in_boxes
from ...vectors import dot, length, reciprocal, unit
from ..layers import NORMALS, SHARP_EDGE, SHARP_FACE, Attribute
from ..mesh import Mesh
from ..normals import MeshGeometry
from ..seams import Seams, close_seams, find_seams, seam_gap
from ..triangulation import triangulate_faces
from ..winged import WingedMesh

_HARD = np.cos(np.radians(30))
_COLLINEAR = np.cos(np.radians(5))


def stitch(mesh: Mesh, tolerance: float) -> Job[tuple[Mesh, int]]:
    """The mesh with its seams closed across gaps of up to `tolerance`, and the number of edges stitched."""
    stitched, max_gaps = 0, list(_increasing_gaps(seam_gap(mesh), tolerance))
    for number, max_gap in enumerate([*max_gaps, max_gaps[-1]]):
        yield number / (len(max_gaps) + 1)
        if number == len(max_gaps):
            if (split := _split_t_junctions(mesh, max_gap)) is mesh:
                break
            mesh = split
        seams = seams_to_stitch(mesh, max_gap)
        closed = close_seams(mesh, seams)
        stitched += len(mesh.edges) - len(closed.edges)
        if closed is not mesh:
            mesh = _hard_edges_kept(closed, seams.sides[seams.joined], seams.partners[seams.joined])
    return mesh, stitched


def seams_to_stitch(mesh: Mesh, tolerance: float | None = None) -> Seams:
    """As `find_seams`, but the front of a two-sided surface is never joined to its back.

    Where two sides of a seam run the same way, one face is flipped, unless the faces about it have backs.
    """
    seams = find_seams(mesh, tolerance)
    clashes = np.flatnonzero(seams.joined & ~seams.opposed)
    if not len(clashes):
        return seams
    places = mix(*(mesh.positions + np.float32(0)).view(np.uint32).T)  # Adding 0 turns -0 into 0.
    copies = first_equal(mesh.over_faces(np.add, places.take(mesh.corner_verts)))
    has_twin = (np.bincount(copies) > 1).take(copies)
    ends = places.take(rows(mesh.edges, mesh.corner_edges.take(seams.sides[clashes])))
    is_backed = np.isin(ends, places.take(mesh.corner_verts[has_twin.take(mesh.corner_faces)])).all(axis=1)
    return replace(seams, joined=seams.joined & ~flags(clashes[is_backed], len(seams.joined)))


def _increasing_gaps(smallest: float, largest: float) -> Iterator[float]:
    """The gaps to close in turn. The widest alone would merge whole small faces, so narrow ones go first."""
    max_gap = min(smallest, largest) if largest else smallest
    while 0 < max_gap < largest:
        yield max_gap
        max_gap *= 3
    yield largest or smallest


def _hard_edges_kept(mesh: Mesh, a: Ints, b: Ints) -> Mesh:
    """A smooth-shaded mesh with no custom normals shows each seam as a crease. The real ones stay."""
    if NORMALS in mesh.attributes or mesh.flagged(SHARP_FACE, "FACE").all():
        return mesh
    normals = MeshGeometry(mesh, mesh.positions).face_normals
    cosines = dot(rows(normals, mesh.corner_faces.take(a)), rows(normals, mesh.corner_faces.take(b)))
    cosines[mesh.corner_verts.take(a) == mesh.corner_verts.take(b)] *= -1  # One of the two is flipped.
    creases = mesh.corner_edges.take(a[cosines < _HARD])
    hard = flags(creases, len(mesh.edges)) | mesh.flagged(SHARP_EDGE, "EDGE")
    return mesh.with_attributes({SHARP_EDGE: Attribute("EDGE", "BOOLEAN", hard)}) if hard.any() else mesh


def _split_t_junctions(mesh: Mesh, max_gap: float) -> Mesh:
    """Give a border edge a vertex wherever another border that runs along it has one."""
    borders = np.flatnonzero(mesh.edge_face_counts == 1)
    beside = mesh.faces_at(mesh.corner_faces.take(mesh.edge_corners[0].take(borders)))[0]
    borders = borders[MeshGeometry(beside, mesh.positions).has_area]
    edges, fractions = _t_junctions(rows(mesh.positions, mesh.edges[borders]).astype(np.float64), max_gap)
    if not len(edges):
        return mesh
    winged, rest, passed = WingedMesh(mesh), -1, 0.0
    previous = -1
    for edge, fraction in zip(borders[edges].tolist(), fractions.tolist(), strict=True):
        if edge != previous:
            rest, passed, previous = edge, 0.0, edge
        rest, passed = winged.split_edge(rest, (fraction - passed) / (1 - passed))[0], fraction
    split = winged.to_mesh(rejoin=True)
    return triangulate_faces(split, (mesh.face_sizes == 3) & (split.face_sizes > 3))[0]


def _t_junctions(segments: Floats, max_gap: float) -> tuple[Ints, Floats]:
    """Those of (n, 2, 3) segments on which a collinear one ends, and the fractions along them."""
    ends, along = segments.reshape(-1, 3), segments[:, 1] - segments[:, 0]
    lengths, flat = length(along), segments @ GENERIC_ROTATION[:, :2]
    found = [np.empty((2, 0))]
    for host, end in points_in_boxes(
        flat.reshape(-1, 2), flat.min(axis=1) - max_gap, flat.max(axis=1) + max_gap
    ):
        direction, offset = unit(along[host]), ends[end] - segments[host, 0]
        distance = dot(offset, direction)
        on = (distance > max_gap) & (distance < lengths[host] - max_gap)
        on &= length(offset - direction * distance[:, None]) <= max_gap
        on &= np.abs(dot(direction, unit(along[end >> 1]))) > _COLLINEAR
        found.append(np.stack([host[on], distance[on]]))
    hosts, distances = np.unique(np.concatenate(found, axis=1), axis=1)
    distinct = np.append(True, (np.diff(hosts) != 0) | (np.diff(distances) > max_gap))[: len(hosts)]
    edges = hosts[distinct].astype(np.int32)
    return edges, distances[distinct] * reciprocal(lengths[edges])
