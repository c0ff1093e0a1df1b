"""Closing seams, nearest first, and the T-junctions along them."""

from collections.abc import Iterator

import numpy as np

from ...arrays import Floats, Ints, flags, rows
from ...jobs import Job
from ...space.binning import SKEW, points_in_boxes
from ...vectors import dot, length, reciprocal, unit
from ..layers import NORMALS, SHARP_EDGE, SHARP_FACE, Attribute
from ..mesh import Mesh
from ..normals import Shape
from ..seams import close_seams, find_seams, seam_gap
from ..triangulation import triangulate_faces
from ..winged import WingedMesh

_HARD = np.cos(np.radians(30))
_IN_LINE = np.cos(np.radians(5))


def stitch(mesh: Mesh, tolerance: float) -> Job[tuple[Mesh, int]]:
    """The mesh with its seams closed, and the number of edges that were."""
    stitched, reaches = 0, list(_widening(seam_gap(mesh), tolerance))
    for number, reach in enumerate([*reaches, reaches[-1]]):
        yield number / (len(reaches) + 1)
        if number == len(reaches):
            if (split := _split_at_junctions(mesh, reach)) is mesh:
                break
            mesh = split
        seams = find_seams(mesh, reach)
        closed = close_seams(mesh, seams)
        stitched += len(mesh.edges) - len(closed.edges)
        if closed is not mesh:
            mesh = _hard_edges_kept(closed, seams.sides[seams.joined], seams.partners[seams.joined])
    return mesh, stitched


def _widening(least: float, most: float) -> Iterator[float]:
    """A wide reach would lump whole small faces together, so narrow gaps are closed first."""
    reach = min(least, most) if most else least
    while 0 < reach < most:
        yield reach
        reach *= 3
    yield most or least


def _hard_edges_kept(mesh: Mesh, a: Ints, b: Ints) -> Mesh:
    """A smooth-shaded mesh with no custom normals shows each seam as a crease. The real ones stay."""
    if NORMALS in mesh.attributes or mesh.flagged(SHARP_FACE, "FACE").all():
        return mesh
    normals = Shape(mesh, mesh.positions).face_normals
    cosines = dot(rows(normals, mesh.corner_faces.take(a)), rows(normals, mesh.corner_faces.take(b)))
    cosines[mesh.corner_verts.take(a) == mesh.corner_verts.take(b)] *= -1  # One of the two is flipped.
    creases = mesh.corner_edges.take(a[cosines < _HARD])
    hard = flags(creases, len(mesh.edges)) | mesh.flagged(SHARP_EDGE, "EDGE")
    return mesh.with_attributes({SHARP_EDGE: Attribute("EDGE", "BOOLEAN", hard)}) if hard.any() else mesh


def _split_at_junctions(mesh: Mesh, reach: float) -> Mesh:
    """Give a border edge a vertex wherever another border that runs along it has one."""
    borders = np.flatnonzero(mesh.edge_face_counts == 1)
    beside = mesh.faces_at(mesh.corner_faces.take(mesh.edge_corners[0].take(borders)))[0]
    borders = borders[Shape(beside, mesh.positions).solid]
    edges, shares = _junctions(rows(mesh.positions, mesh.edges[borders]).astype(np.float64), reach)
    if not len(edges):
        return mesh
    winged, rest, passed = WingedMesh(mesh), -1, 0.0
    previous = -1
    for edge, share in zip(borders[edges].tolist(), shares.tolist(), strict=True):
        if edge != previous:
            rest, passed, previous = edge, 0.0, edge
        rest, passed = winged.split_edge(rest, (share - passed) / (1 - passed))[0], share
    split = winged.to_mesh(rejoin=True)
    return triangulate_faces(split, (mesh.face_sizes == 3) & (split.face_sizes > 3))[0]


def _junctions(segments: Floats, reach: float) -> tuple[Ints, Floats]:
    """Of (n, 2, 3) segments: those on which another that is in line ends, and where, in order."""
    ends, along = segments.reshape(-1, 3), segments[:, 1] - segments[:, 0]
    lengths, flat = length(along), segments @ SKEW[:, :2]
    found = [np.empty((2, 0))]
    for host, end in points_in_boxes(flat.reshape(-1, 2), flat.min(axis=1) - reach, flat.max(axis=1) + reach):
        direction, offset = unit(along[host]), ends[end] - segments[host, 0]
        distance = dot(offset, direction)
        on = (distance > reach) & (distance < lengths[host] - reach)
        on &= length(offset - direction * distance[:, None]) <= reach
        on &= np.abs(dot(direction, unit(along[end >> 1]))) > _IN_LINE
        found.append(np.stack([host[on], distance[on]]))
    hosts, distances = np.unique(np.concatenate(found, axis=1), axis=1)
    distinct = np.append(True, (np.diff(hosts) != 0) | (np.diff(distances) > reach))[: len(hosts)]
    edges = hosts[distinct].astype(np.int32)
    return edges, distances[distinct] * reciprocal(lengths[edges])
