"""The unseen faces that still have a say in how the seen ones are shaded."""

import numpy as np

from ..arrays import Flags, Ints, flags, indices, rows
from ..mesh import Mesh
from ..mesh.layers import SHARP_EDGE, SHARP_FACE
from ..mesh.normals import SmoothFans
from ..scene.scenery import Scenery


def with_smooth_neighbours(scenery: Scenery, chosen: Flags) -> Flags:
    """(triangles,) the chosen ones, and those that share a smooth normal with one.

    Removing any other face leaves the normals of the chosen as they are, custom ones included.
    """
    fans = scenery.gather(
        lambda model: _fans(model.mesh).take(model.corners), lambda model: _most_fans(model.mesh)
    )
    is_used = flags(fans.compress(chosen, axis=0), fans.max(initial=0) + 1)
    return np.logical_or.reduce(rows(is_used, fans.T))


def _most_fans(mesh: Mesh) -> int:
    return mesh.count("POINT") + mesh.count("CORNER")


def _fans(mesh: Mesh) -> Ints:
    """(corners,) a number that is the same for those that share a normal, or would if a face were removed."""
    is_flat, is_sharp = mesh.flagged(SHARP_FACE, "FACE"), mesh.flagged(SHARP_EDGE, "EDGE")
    if is_flat.all():
        return indices(mesh.count("CORNER"))
    if not (is_flat.any() or is_sharp.any()):
        return mesh.corner_verts
    opposite, is_flat = mesh.opposite_corners, is_flat.take(mesh.corner_faces)
    is_smooth = (opposite >= 0) & (mesh.corner_verts.take(opposite) != mesh.corner_verts)
    is_smooth &= ~(is_sharp.take(mesh.corner_edges) | is_flat | is_flat.take(opposite))
    fans = mesh.count("POINT") + SmoothFans.across(mesh, opposite, is_smooth).labels
    is_branching = flags(mesh.edges[mesh.edge_face_counts > 2], mesh.count("POINT"))
    return np.where(is_branching.take(mesh.corner_verts) & ~is_flat, mesh.corner_verts, fans)
