"""Mending custom normals that averaging has spoilt."""

import math

import numpy as np

from ...arrays import Flags, Floats, Ints, flags, rows
from ...vectors import angle, reciprocal
from ..mesh import Mesh
from ..normals import MeshGeometry
from ..smoothing import fans_by_angle

_MOST_LEANING = math.radians(55)
_FLAT = math.radians(4)
_SEEN = math.radians(6)
"""Leaning by less than this does not show."""
_MOST_GROWTH = 4.0
"""A face that has grown by more, across, says nothing of the surface that it now covers."""


def mended_normals(mesh: Mesh, normals: Floats, old: MeshGeometry, old_normals: Floats) -> Floats:
    """(corners, 3) the normals of a triangle mesh, given the same faces as they were, with their normals.

    Where a bevel has collapsed, the flat face beside it would shade as a curve, and gets its old normals.
    Where a rounded rim has become a knife edge, whole faces would shade dark, so they get new ones.
    """
    shape = MeshGeometry(mesh, mesh.positions)
    leanings, before = angle(normals, shape.flat_normals), angle(old_normals, old.flat_normals)
    has_area = np.repeat(shape.has_area, 3)

    is_leaning = has_area & (leanings > np.maximum(_MOST_LEANING, before + _MOST_LEANING / 3))
    if is_leaning.any():
        fans = fans_by_angle(shape, _MOST_LEANING, across_seams=False)
        renewed = fans.normals(shape, np.repeat(shape.areas / shape.areas.max(), 3))
        normals = _replaced(normals, renewed, flags(fans.labels[is_leaning], len(fans)), fans.labels)

    # On a curve, normals lean in proportion to the size of the faces.
    growth = np.sqrt(shape.areas * reciprocal(old.areas))
    is_same = shape.has_area & old.has_area & (growth < _MOST_GROWTH)
    is_same &= angle(shape.face_normals, old.face_normals) < _FLAT
    expected = _SEEN + 2 * np.maximum(growth, 1) * mesh.over_faces(np.maximum, before)
    if len(bent := np.flatnonzero(np.repeat(is_same, 3) & (leanings > np.repeat(expected, 3)))):
        fans = fans_by_angle(shape, _FLAT, across_seams=False)
        restored = np.zeros((len(fans), 3), np.float32)
        restored[fans.labels[bent]] = old_normals[bent]
        normals = _replaced(normals, restored, flags(fans.labels[bent], len(fans)), fans.labels)
    return normals


def _replaced(normals: Floats, others: Floats, is_replaced: Flags, fans: Ints) -> Floats:
    """The (corners, 3) normals, with those of some (corners,) fans replaced by (fans, 3) others."""
    return np.where(is_replaced.take(fans)[:, None], rows(others, fans), normals)
