"""How much say each face has in the normals that shape an N-patch surface.

A normal that is averaged by angle leans as far towards a narrow step as towards the wall beside it. A
patch that followed it would bend the whole wall by the step's angle. So small faces give way to large ones.
"""

import numpy as np

from ..arrays import Flags, Floats, Ints, indices, max_by, rows, sum_by
from ..graphs import components
from ..mesh.mesh import Mesh
from ..mesh.normals import MeshGeometry, SmoothFans
from ..vectors import length, reciprocal

_ZERO_WEIGHT_SIZE, _FULL_WEIGHT_SIZE = 1 / 8, 1 / 3
"""A flat panel's weight in a normal rises from 0 to 1 between these fractions of the largest size there."""

_HARMLESS, _HARMFUL = 1.0, 2.4
"""It also falls from 1 to 0 between these products of its tilt and the excess of that size over its own.

So the ends of a long box give way sooner than the facets of a gentle curve.
"""

_LEDGE = 1 / 4
"""A panel is a strip along a side if its depth is less than this fraction of the side's length squared."""


def connected_faces(mesh: Mesh, opposite: Ints, crossed: Flags) -> Ints:
    """(faces,) the first face that each can reach, across the sides that (corners,) flags mark."""
    faces, sides = mesh.corner_faces, np.flatnonzero(crossed & (opposite > indices(len(opposite))))
    return components(faces[sides], faces[opposite[sides]], mesh.count("FACE"))


def weights_by_area(shape: MeshGeometry, fans: SmoothFans, panels: Ints) -> Floats:
    """(corners,) for a flat-shaded mesh. They keep a panel flat up to its fillet or bevel.

    `panels` is (faces,) the first of the coplanar faces that each is connected to.
    """
    sizes = sum_by(panels, shape.areas, len(panels)).take(panels).take(shape.mesh.corner_faces)
    return _by_size(_fractions(sizes, fans))


def panel_depths(shape: MeshGeometry, panels: Ints, level: Flags) -> Floats:
    """(corners,) each panel's area for each side of its outline.

    That measures how deep it is behind that side, however it is cut into faces. So a cylinder's cap is
    compared with its wall, and not with one strip of it. `level` is (corners,) the sides within panels.
    """
    owners = panels.take(shape.mesh.corner_faces)
    outlines = sum_by(owners, (~level).astype(np.float32), len(panels))
    return (sum_by(panels, shape.areas, len(panels)) * reciprocal(outlines)).take(owners)


def is_ledge(depths: Floats, facing: Floats, lengths: Floats) -> Flags:
    """(n,) whether the panel at a side is a strip along it, with no say beside the panel that it faces."""
    return (depths < _ZERO_WEIGHT_SIZE * facing) & (depths < _LEDGE * lengths**2)


def weights_by_depth(shape: MeshGeometry, fans: SmoothFans, depths: Floats) -> Floats:
    """(corners,) for a smooth-shaded mesh. A face gives way if it is shallow, and sooner if steep too."""
    fractions = _fractions(depths, fans)
    excess = 1 / np.maximum(fractions, _ZERO_WEIGHT_SIZE) - 1
    tilts = length(shape.flat_normals - rows(fans.normals(shape, fractions), fans.labels))
    return np.minimum(
        _by_size(fractions), np.clip((_HARMFUL - excess * tilts) / (_HARMFUL - _HARMLESS), 0, 1)
    )


def _fractions(sizes: Floats, fans: SmoothFans) -> Floats:
    """(corners,) sizes, over the largest in the same fan."""
    return sizes * reciprocal(max_by(fans.labels, sizes, len(fans))).take(fans.labels)


def _by_size(fractions: Floats) -> Floats:
    return np.clip((fractions - _ZERO_WEIGHT_SIZE) / (_FULL_WEIGHT_SIZE - _ZERO_WEIGHT_SIZE), 0, 1)
