"""Removing faces that have no area, without opening the surface."""

from contextlib import suppress

import numpy as np

from ...arrays import flags
from ...errors import TopologyError
from ...jobs import Job
from ...vectors import length
from ..mesh import Mesh
from ..triangulation import triangulate_faces
from ..winged import WingedMesh
from .measures import Measures


def remove_slivers(mesh: Mesh) -> Job[Mesh]:
    """Collapse the edges that have no length, then fold each flat face into its neighbour."""
    given, measures = mesh, Measures.of(mesh)
    if (polygons := measures.degenerate & (mesh.face_sizes > 3)).any():
        mesh = triangulate_faces(mesh, polygons)[0]
        measures = Measures.of(mesh)
    winged = WingedMesh(mesh)
    # Rejoining the cuts needs each copy of a cut vertex to stay as it is.
    pinned = flags(winged.cut_vertices, len(mesh.positions)).take(winged.vertices.source).tolist()
    edges = np.flatnonzero(measures.collapsed.take(winged.edges.source[::2])).tolist()
    faces = np.flatnonzero(measures.degenerate).tolist()
    for done, edge in enumerate(edges):
        yield done / (len(edges) + len(faces))
        if edge in winged.edges:
            start, end, *_ = winged.wings(edge)
            if not (pinned[start] and pinned[end]):
                with suppress(TopologyError):
                    winged.collapse_edge(edge, end if pinned[end] else start)
    for done, face in enumerate(faces, len(edges)):
        yield done / (len(edges) + len(faces))
        if face in winged.faces and winged.faces.source[face] == face:  # Its number may have been reused.
            with suppress(TopologyError):
                _dissolve(winged, face)
    with suppress(TopologyError):  # Rejoining a tangle can put one vertex into a face twice.
        return winged.to_mesh(rejoin=True)
    return given


def _dissolve(winged: WingedMesh, face: int) -> None:
    """A flat triangle lies along its longest edge. The face beyond that takes over its third corner."""
    corners, edges = winged.vertices_of(face), winged.edges_of(face)
    if len(corners) > 3:
        return
    points = winged.vertices.position[corners].astype(np.float64)
    lengths = length(np.roll(points, -1, axis=0) - points)
    longest = int(lengths.argmax())
    start, end, left, right, *_ = winged.wings(edges[longest])
    beyond, middle = right if left == face else left, corners[longest - 1]
    if beyond < 0:
        winged.delete_face(face)
        return
    far = [vertex for vertex in winged.vertices_of(beyond) if vertex not in (start, end)]
    if middle in far or not lengths[longest]:
        return

    # A flip would do, but splitting first gives the neighbour's new corner the right UV.
    fraction = length(points[longest - 1] - points[corners.index(start)]) / lengths[longest]
    _, foot = winged.split_edge(edges[longest], min(float(fraction), 1))
    winged.collapse_edge(winged.make_edge_face(face, foot, middle)[0], keep=middle)
    if len(far) == 1:
        winged.make_edge_face(beyond, middle, far[0])
