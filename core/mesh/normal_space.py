"""Custom normals in the form that follows a mesh as it deforms.

Blender stores such a normal as two angles in a frame that it works out from the normal's fan.
Its own encoder takes Python sequences and is ten times slower than this one.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints, rows, sum_by
from ..space import MirrorPlane
from ..vectors import angle, cross, dot, length, rejected, scaled, unit
from .layers import NORMALS, SHARP_EDGE, SHARP_FACE
from .mesh import Mesh
from .normals import Fans, Shape

_TURN = 2 * np.pi
_ALIGNED = 1 - 1e-4
"""The cosine above which Blender takes two directions for one."""


def encode_normals(mesh: Mesh) -> Ints:
    """(corners, 2) int16 angles for the mesh's custom normals, which may part only at sharp edges."""
    shape = Shape(mesh, mesh.positions)
    mates = mesh.mates
    smooth = (mates >= 0) & (mesh.corner_verts.take(mates) != mesh.corner_verts)
    smooth &= ~mesh.flagged(SHARP_EDGE, "EDGE").take(mesh.corner_edges)
    if SHARP_FACE in mesh.attributes:
        flat = mesh.flagged(SHARP_FACE, "FACE").take(mesh.corner_faces)
        smooth &= ~(flat | flat.take(mates))
    fans = Fans.across(mesh, mates, smooth)

    # The frame: the fan's own normal, and its first edge. An open fan has one more edge than corners.
    up = fans.normals(shape)
    first_edge = rows(shape.directions, fans.leaders)
    closing = np.flatnonzero(~smooth.take(mesh.previous_corners))
    open_fans = fans.labels.take(closing)
    last_edge = -rows(shape.directions, mesh.previous_corners.take(closing))
    right = unit(rejected(first_edge, up))
    ahead = cross(up, right)

    # The scales of the two angles: the mean angle of the edges to the normal, and the fan's sweep.
    drops = fans.total(angle(shape.directions, rows(up, fans.labels)))
    drops += sum_by(open_fans, angle(last_edge, rows(up, open_fans)), len(fans))
    edge_counts = np.bincount(fans.labels, minlength=len(fans))
    edge_counts[open_fans] += 1
    sweeps = np.full(len(fans), _TURN, np.float32)
    sweep = _bearing(last_edge, rows(right, open_fans), rows(ahead, open_fans))
    sweeps[open_fans] = np.where(np.cos(sweep) < _ALIGNED, sweep, _TURN)

    normals = mesh.attributes[NORMALS]
    wanted = rows(normals.values, mesh.elements_at(fans.leaders, normals.domain))
    tilts = np.arctan2(length(cross(wanted, up)), dot(wanted, up) + np.float32(0))  # Not -0.
    codes = [_code(tilts, drops / edge_counts), _code(_bearing(wanted, right, ahead), sweeps)]
    return rows(np.stack(codes, axis=1), fans.labels)


def automatic_along(mesh: Mesh, mirrors: Sequence[MirrorPlane]) -> Mesh:
    """The mesh with zero normals, which Blender works out for itself, where mirrored halves merge.

    Merging changes the fans there, and with them the meaning of any stored angles.
    """
    layer = mesh.attributes.get(NORMALS)
    if layer is None or not mirrors:
        return mesh
    off_plane = ~np.any([plane.holds(mesh.positions) for plane in mirrors], axis=0)
    kept = off_plane if layer.domain == "POINT" else off_plane.take(mesh.corner_verts)
    return mesh.with_attributes({NORMALS: layer.holding(scaled(layer.values, kept))})


def _bearing(vectors: Floats, right: Floats, ahead: Floats) -> Floats:
    bearings = np.arctan2(dot(vectors, ahead), dot(vectors, right))
    return bearings + (bearings < 0) * np.float32(_TURN)


def _code(angles: Floats, scales: Floats) -> Ints:
    """Angles up to the scale count up from zero, and the rest of the turn counts down from it."""
    within = angles <= scales
    spans = np.maximum(np.where(within, scales, _TURN - scales), 1e-6)
    shares = np.where(within, angles, angles - _TURN) / spans
    return np.rint(np.clip(shares, -1, 1) * np.iinfo(np.int16).max).astype(np.int16)
