"""Strips of faces with no width, as an extrusion that was never moved leaves between two real faces."""

import numpy as np

from ..arrays import flags, indices, rows
from ..graphs import components
from ..mesh.normals import MeshGeometry
from ..mesh.seams import Seams
from ..tolerances import SEAM_GAP
from ..vectors import dot


def with_collapsed_strips(shape: MeshGeometry, seams: Seams) -> Seams:
    """The seams, and one more across each collapsed strip, so that all its long sides get one curve.

    The real faces on either side are joined to each other, and the strip's own sides only follow.
    """
    if shape.has_area.all():
        return seams
    mesh, faces, count = shape.mesh, shape.mesh.corner_faces, len(shape.mesh.edges)
    is_long = shape.side_lengths > SEAM_GAP * mesh.over_faces(np.maximum, shape.side_lengths).take(faces)
    is_collapsed = (~shape.has_area & (np.bincount(faces, is_long) == 2)).take(faces)
    pairs = mesh.corner_edges[is_collapsed & is_long].reshape(-1, 2)
    bundles = components(pairs[:, 0], pairs[:, 1], count)

    # Only a bundle of ordinary edges that has just two real faces, wound alike, is a seam.
    is_taken = flags(mesh.corner_edges[np.append(seams.sides, seams.partners)], count)
    is_odd = flags(bundles[is_taken | (mesh.edge_face_counts != 2)], count)
    owners = bundles.take(mesh.corner_edges)
    is_member = (flags(bundles[pairs], count) & ~is_odd).take(owners)
    real = np.flatnonzero(is_member & ~is_collapsed)
    real = real[np.bincount(owners[real]).take(owners[real]) == 2]
    first, second = real[np.argsort(owners[real], kind="stable")].reshape(-1, 2).T
    is_opposed = dot(rows(shape.sides, first), rows(shape.sides, second)) < 0
    first, second = first[is_opposed], second[is_opposed]

    leaders = np.full(count, -1, np.int32)
    leaders[owners[first]] = first
    within = np.flatnonzero(is_collapsed & (leaders.take(owners) >= 0))
    sides = np.append(second, within)
    partners = leaders[owners[sides]]
    return Seams(
        np.append(seams.sides, sides),
        np.append(seams.partners, partners),
        np.append(seams.opposed, dot(rows(shape.sides, sides), rows(shape.sides, partners)) < 0),
        np.append(seams.joined, indices(len(sides)) < len(second)),
        seams.tolerance,
    )
