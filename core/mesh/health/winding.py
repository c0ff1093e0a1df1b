"""Which way each face should be wound."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Flags, Floats, Ints, flags, indices, renumber, rows, run_starts, sum_by
from ...graphs import components, two_colouring
from ...space.barycentric import edge_functions
from ...space.binning import GENERIC_ROTATION, points_in_boxes
from ...space.coincidence import coincident
from ...vectors import dot, scaled
from ..layers import NORMALS, Attribute
from ..mesh import Mesh
from ..normals import MeshGeometry
from ..transfer import transfer_layers
from ..triangulation import clip_ears
from .duplicates import coincident_faces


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


def inside_out(mesh: Mesh, shells: Ints, volumes: Floats, enclosing: Flags) -> Flags:
    """(faces,) whether each belongs to an enclosing shell that faces into the solid.

    `shells` and the signed `volumes` are (faces,), `enclosing` is (shells,), and each shell must be wound
    consistently. A shell that faces inwards inside one that faces outwards is a cavity, and is right as it
    is. So is one that only backs another.
    """
    inward = enclosing & (sum_by(shells, volumes, len(enclosing)) < 0)
    if not inward.any() or np.count_nonzero(enclosing) == 1:
        return inward.take(shells)
    around = _winding_numbers(mesh, shells, enclosing)
    twins = coincident_faces(mesh, coincident(mesh.positions, 0))
    one_sided = flags(shells[np.bincount(twins).take(twins) == 1], len(enclosing))
    return (enclosing & one_sided & ((around < 0) | (inward & (around == 0)))).take(shells)


def _winding_numbers(mesh: Mesh, shells: Ints, enclosing: Flags) -> Ints:
    """(shells,) how often the other enclosing shells wind round each, by rays from its extremes."""
    count = len(enclosing)
    points = mesh.positions.astype(np.float64) @ GENERIC_ROTATION
    corners = clip_ears(mesh, enclosing.take(shells))
    owners = shells.take(mesh.corner_faces.take(corners[:, 0]))
    triangles = rows(points, mesh.corner_verts.take(corners))

    queried, probes = np.flatnonzero(enclosing), []
    for axis in range(3):
        order = np.lexsort((triangles[:, 0, axis], owners))
        firsts = np.flatnonzero(run_starts(owners[order]))
        probes += [triangles[order[firsts], 0], triangles[order[np.roll(firsts, -1) - 1], 0]]
    origins, ray_shells = np.concatenate(probes), np.tile(queried, len(probes))

    windings = np.zeros(len(origins), np.int64)
    for triangle, ray in points_in_boxes(
        origins[:, :2], triangles[..., :2].min(axis=1), triangles[..., :2].max(axis=1)
    ):
        relative = rows(triangles, triangle) - rows(origins, ray)[:, None]
        weights = edge_functions(*relative.T[:2]).T
        facing = np.sign(weights.sum(axis=1))
        hit = (weights * facing[:, None] > 0).all(axis=1) & (facing * dot(weights, relative[..., 2]) > 0)
        is_other = owners[triangle] != ray_shells[ray]
        windings += np.bincount(ray, facing * (hit & is_other), len(windings)).astype(np.int64)
    table = windings.reshape(len(probes), -1)
    numbers = np.zeros(count, np.int64)
    numbers[queried] = np.maximum(table.min(axis=0), 0) + np.minimum(table.max(axis=0), 0)
    return numbers
