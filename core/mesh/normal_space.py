"""Custom normals in the form that follows a mesh as it deforms.

Blender stores such a normal as two angles in a frame that it works out from the normal's fan.
Its own encoder takes Python sequences and is ten times slower than this one.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints, blocks, planar, rows
from ..jobs import Job
from ..space import MirrorPlane
from ..vectors import angle, cross, dot, length, project_to_plane, scaled, unit
from .layers import NORMALS, SHARP_EDGE, SHARP_FACE, Attribute
from .mesh import Mesh
from .normals import MeshGeometry, SmoothFans

_TURN = 2 * np.pi
_ALIGNED = 1 - 1e-4
"""The cosine above which Blender takes two directions for one."""


def encode_normals(mesh: Mesh) -> Job[Attribute]:
    """The custom normals as (corners, 2) int16 angles. They may differ only across sharp edges."""
    fans, closing = _fans(mesh)
    yield 0.4
    directions, weighted_normals = np.empty((2, 3, mesh.count("CORNER")), np.float32).transpose(0, 2, 1)
    for faces in blocks(mesh.count("FACE"), 8):
        part = MeshGeometry(mesh.face_range(faces), mesh.positions)
        corners = slice(mesh.face_offsets[faces.start], mesh.face_offsets[faces.stop])
        directions[corners], weighted_normals[corners] = (
            part.directions,
            scaled(part.flat_normals, part.corner_angles),
        )
        yield 0.4 + 0.3 * faces.stop / mesh.count("FACE")

    # The frame: the fan's own normal, and its first edge.
    up = unit(fans.total(weighted_normals))
    del weighted_normals
    right = unit(project_to_plane(rows(directions, fans.leaders), up))
    ahead = cross(up, right)
    yield 0.8

    # The scales of the two angles: the mean angle of the fan's edges to its normal, and its sweep.
    polar_sums = fans.total(angle(directions, rows(up, fans.labels)))
    edge_counts = np.bincount(fans.labels, minlength=len(fans)).astype(np.float32)
    sweeps = np.full(len(fans), _TURN, np.float32)
    last_edges, open_fans = -rows(directions, closing[0]), fans.labels.take(closing[1])
    polar_sums[open_fans] += angle(last_edges, rows(up, open_fans))
    edge_counts[open_fans] += 1
    sweep = _azimuth(last_edges, rows(right, open_fans), rows(ahead, open_fans))
    sweeps[open_fans] = np.where(np.cos(sweep) < _ALIGNED, sweep, _TURN)
    yield 0.9

    normals = mesh.attributes[NORMALS]
    wanted = planar(rows(normals.values, mesh.elements_at(fans.leaders, normals.domain)))
    polar_angles = np.arctan2(length(cross(wanted, up)), dot(wanted, up) + np.float32(0))  # Not -0.
    codes = [
        _encode_angles(polar_angles, polar_sums / edge_counts),
        _encode_angles(_azimuth(wanted, right, ahead), sweeps),
    ]
    return Attribute("CORNER", "INT16_2D", rows(np.stack(codes, axis=1), fans.labels))


def _fans(whole: Mesh) -> tuple[SmoothFans, tuple[Ints, Ints]]:
    """Blender's smooth fans, and each open one's extra edge: a sharp side, and the corner at its end."""
    mesh = replace(whole)  # A copy, whose cached topology is freed on return.
    opposite = mesh.opposite_corners
    smooth = (opposite >= 0) & (mesh.corner_verts.take(opposite) != mesh.corner_verts)
    if SHARP_EDGE in mesh.attributes:
        smooth &= ~mesh.flagged(SHARP_EDGE, "EDGE").take(mesh.corner_edges)
    if SHARP_FACE in mesh.attributes:
        flat = mesh.flagged(SHARP_FACE, "FACE").take(mesh.corner_faces)
        smooth &= ~(flat | flat.take(opposite))
    sharp = np.flatnonzero(~smooth)
    return SmoothFans.across(mesh, opposite, smooth), (sharp, mesh.next_corners.take(sharp))


def clear_normals_on_mirrors(mesh: Mesh, mirrors: Sequence[MirrorPlane]) -> Mesh:
    """The mesh with zero normals, which Blender works out for itself, where mirrored halves merge.

    Merging changes the fans there, and with them the meaning of any stored angles.
    """
    layer = mesh.attributes.get(NORMALS)
    if layer is None or not mirrors:
        return mesh
    off_plane = ~np.any([plane.holds(mesh.positions) for plane in mirrors], axis=0)
    kept = off_plane if layer.domain == "POINT" else off_plane.take(mesh.corner_verts)
    return mesh.with_attributes({NORMALS: layer.with_values(scaled(layer.values, kept))})


def _azimuth(vectors: Floats, right: Floats, ahead: Floats) -> Floats:
    azimuths = np.arctan2(dot(vectors, ahead), dot(vectors, right))
    return azimuths + (azimuths < 0) * np.float32(_TURN)


def _encode_angles(angles: Floats, scales: Floats) -> Ints:
    """Angles up to the scale count up from zero, and the rest of the turn counts down from it."""
    within = angles <= scales
    spans = np.maximum(np.where(within, scales, _TURN - scales), 1e-6)
    fractions = np.where(within, angles, angles - _TURN) / spans
    return np.rint(np.clip(fractions, -1, 1) * np.iinfo(np.int16).max).astype(np.int16)
