"""Which way each face should be wound."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Flags, Floats, Ints, indices, renumber, sum_by
from ...graphs import components, two_colouring
from ...vectors import dot, scaled
from ..layers import NORMALS, Attribute
from ..mesh import Mesh
from ..normals import MeshGeometry
from ..transfer import transfer_layers


@dataclass(frozen=True, eq=False)
class Winding:
    """How far a mesh's faces agree about which side is the front."""

    shells: Ints
    """(faces,) a number for each set of faces that are joined by edges with two faces."""
    is_reversed: Flags
    """(faces,) whether each is wound against most of its shell, by area."""
    twisted: Ints
    """(n,) the edges at which a non-orientable shell, such as a Moebius strip, cannot be made to agree."""

    @classmethod
    def of(cls, mesh: Mesh, areas: Floats) -> "Winding":
        """The winding of a mesh, in which faces vote by their (faces,) areas."""
        shared = np.flatnonzero(mesh.edge_face_counts == 2)
        corners = mesh.edge_corners.take(shared, axis=1)
        (a, b), (forward, back) = mesh.corner_faces.take(corners), mesh.runs_forward.take(corners)
        clash = np.flatnonzero(forward == back)
        b_agreeing = b.copy()
        b_agreeing[clash] = a[clash]
        patches, heads = renumber(components(a, b_agreeing, mesh.count("FACE")))

        # Patches that agree within themselves must alternate across every edge between them.
        a, b = patches.take(a[clash]), patches.take(b[clash])
        leaders, colours = two_colouring(a[a != b], b[a != b], len(heads))
        votes = sum_by(patches, areas, len(heads)) * np.where(colours, 1, -1)
        against = colours != (sum_by(leaders, votes, len(heads)) > 0).take(leaders)
        return cls(
            renumber(leaders)[0].take(patches), against.take(patches), shared[clash[colours[a] == colours[b]]]
        )


def has_clashes(mesh: Mesh) -> bool:
    """Whether the two faces at any edge are wound against each other."""
    forward = np.bincount(mesh.corner_edges[mesh.runs_forward], minlength=len(mesh.edges))
    return bool(((mesh.edge_face_counts == 2) & (forward != 1)).any())


def unify_winding(mesh: Mesh) -> Mesh:
    """The mesh with each shell wound as most of it is."""
    return flip_faces(mesh, Winding.of(mesh, MeshGeometry(mesh, mesh.positions).areas).is_reversed)


def _flipped_corners(mesh: Mesh, faces: Flags) -> Ints:
    """For each corner after these faces are flipped, the corner that was at its vertex."""
    corners = indices(mesh.count("CORNER"))
    turning = np.flatnonzero(faces.take(mesh.corner_faces))
    owners = mesh.corner_faces[turning]
    corners[turning] = (
        mesh.face_offsets[owners] + (mesh.face_offsets[owners] - turning) % mesh.face_sizes[owners]
    )
    return corners


def flip_faces(mesh: Mesh, faces: Flags) -> Mesh:
    """Reverse the faces that the (faces,) flags mark.

    A custom normal turns over with its face, unless it already pointed to the new front.
    """
    if not faces.any():
        return mesh
    turning = faces.take(mesh.corner_faces)
    if (normals := mesh.custom_normals()) is not None:
        agreeing = dot(normals, MeshGeometry(mesh, mesh.positions).flat_normals) > 0
        normals = scaled(normals, np.where(turning & agreeing, -1, 1).astype(np.float32))
        mesh = mesh.with_attributes({NORMALS: Attribute("CORNER", "FLOAT_VECTOR", normals)})
    corners = _flipped_corners(mesh, faces)
    edges = np.where(turning, mesh.shifted(mesh.corner_edges, -1), mesh.corner_edges)
    child = replace(mesh, corner_verts=mesh.corner_verts.take(corners), corner_edges=edges.take(corners))
    return transfer_layers(mesh, child, {"CORNER": corners})
