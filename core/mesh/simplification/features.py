"""The lines of a triangle mesh that its look depends on: borders, seams and creases."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Flags, Floats, Ints, indices, rows
from ...space.coincidence import coincident
from ...tolerances import SAME_NORMAL
from ...vectors import dot, length
from ..layers import NORMALS, SHARP_EDGE, Attribute, Weights
from ..mesh import Mesh
from ..normals import SmoothFans
from ..seams import border_vertices, merge_vertices, seam_gap

PLAIN, SEAM, BORDER = range(3)
"""The kinds of edge. When two edges become one, it is of the higher kind."""

_SAME_VALUE = 1e-5
_CREASE = math.radians(20)
"""Normals that are split by less are the facets of a curve, and no line to keep."""
_KNIFE = math.radians(170)
"""An edge that bends by more is the outline of a two-sided sheet."""


@dataclass(frozen=True, eq=False)
class Wedges:
    """For one corner layer, the runs of corners round each vertex that have the same value (Hoppe 1996)."""

    layer: Attribute
    fans: SmoothFans
    seams: Flags
    """(corners,) the sides across which it jumps by enough to be seen."""


def wedges_of(mesh: Mesh) -> dict[str, Wedges]:
    """Those of each corner layer that can be interpolated."""
    layers = {name: a for name, a in mesh.attributes.items() if a.domain == "CORNER" and a.interpolates}
    if not layers:
        return {}
    opposite, found = mesh.opposite_corners, {}
    across = rows(mesh.next_corners, opposite)
    is_inner = (opposite >= 0) & (rows(mesh.corner_verts, across) == mesh.corner_verts)
    for name, layer in layers.items():
        values = layer.values.reshape(len(opposite), -1)
        jumps = length(values - rows(values, across))
        same, seen = (SAME_NORMAL, _CREASE) if name == NORMALS else (_SAME_VALUE, _SAME_VALUE)
        jumps = np.maximum(jumps, rows(jumps, opposite))
        fans = SmoothFans.across(mesh, opposite, is_inner & (jumps <= same))
        found[name] = Wedges(layer, fans, is_inner & (jumps > seen))
    return found


def edge_kinds(mesh: Mesh, wedges: dict[str, Wedges], normals: Floats) -> Ints:
    """(edges,) the kind of each, given the (faces, 3) unit normals."""
    first, last = mesh.edge_corners
    is_seam = mesh.edge_face_counts > 2
    for each in wedges.values():
        is_seam |= rows(each.seams, first)
    if "material_index" in mesh.attributes:
        is_seam |= rows(mesh.material_indices, first // 3) != rows(mesh.material_indices, last // 3)
    for name, layer in mesh.attributes.items():
        if (
            layer.domain == "EDGE"
            and layer.values.ndim == 1
            and not (name == SHARP_EDGE and NORMALS in wedges)
        ):
            is_seam |= layer.values.astype(bool)
    is_knife = dot(rows(normals, first // 3), rows(normals, last // 3)) < math.cos(_KNIFE)
    is_knife &= (mesh.edge_face_counts == 2) & (
        rows(mesh.corner_verts, first) != rows(mesh.corner_verts, last)
    )
    return np.where((mesh.edge_face_counts < 2) | is_knife, np.int8(BORDER), is_seam.view(np.int8))


def joined(mesh: Mesh) -> Mesh:
    """The bare faces, with vertices that coincide made one, whatever keeps them apart.

    Collapsing these instead keeps shut the seams that cannot be welded, and the two sides of a leaf together.
    """
    count = len(mesh.positions)
    leaders = coincident(mesh.positions, 0)
    borders = border_vertices(mesh)
    near = borders[coincident(rows(mesh.positions, borders), seam_gap(mesh))] if len(borders) else borders
    a, b = np.concatenate([indices(count), borders]), np.concatenate([leaders, near])
    if (a == b).all():
        return mesh
    return merge_vertices(
        replace(mesh, attributes={}, weights=Weights(), shape_keys={}), a[a != b], b[a != b], 0
    )
