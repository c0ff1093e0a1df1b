"""UVs for a mesh that has none: flat charts, one for each patch that looks to one side, packed on shelves."""

import numpy as np

from ..arrays import Floats, indices, max_by, renumber, rows, sum_by
from ..graphs import components
from ..mesh import Mesh
from ..mesh.normals import MeshGeometry
from ..space.packing import pack_shelves
from ..vectors import unit
from .projection import box_sides, project_to_box_sides

_STEEPEST = 0.35
"""The cosine beyond which a face would be too squeezed in its neighbours' chart."""


def unwrap(mesh: Mesh, gap: float = 0.004) -> Floats:
    """(corners, 2) within 0 to 1, with about this gap between charts, or less if they are very many."""
    shape = MeshGeometry(mesh, mesh.positions)
    smoothed_normals = mesh.over_faces(
        np.add,
        rows(unit(sum_by(mesh.corner_verts, shape.flat_normals, len(mesh.positions))), mesh.corner_verts),
    )
    sides, own = box_sides(unit(smoothed_normals)), box_sides(shape.face_normals)
    sides = np.where(
        shape.face_normals[indices(len(sides)), sides // 2] * (2 * (sides % 2) - 1) > _STEEPEST, sides, own
    )
    ours, theirs = mesh.corner_faces, mesh.corner_faces.take(mesh.opposite_corners)
    linked = (mesh.opposite_corners >= 0) & (sides.take(ours) == sides.take(theirs))
    charts, heads = renumber(components(ours[linked], theirs[linked], len(sides)))
    charts, flat = (
        charts.take(ours),
        project_to_box_sides(shape.corner_points, sides.take(ours)).astype(float),
    )
    flat = flat.max() - flat
    flat = np.stack([max_by(charts, axis, len(heads)).take(charts) - axis for axis in flat.T], axis=1)
    sizes = np.stack([max_by(charts, axis, len(heads)) for axis in flat.T], axis=1)
    margin = _margin(sizes, gap) or 1
    corners, span = _packed_square(sizes + margin)
    return ((flat + rows(corners, charts) + margin / 2) / span).astype(np.float32)


def _margin(sizes: Floats, gap: float) -> float:
    """The space between (charts, 2) rectangles. It narrows, to a third, rather than outweigh them."""
    count, sides, area = len(sizes), float(sizes.sum()), float(sizes.prod(axis=1).sum())
    as_large_as_the_charts = (np.sqrt(sides**2 + 4 * count * area) - sides) / (2 * count)
    wanted = gap * np.sqrt(2 * area)
    return float(np.clip(as_large_as_the_charts, wanted / 3, wanted))


def _packed_square(sizes: Floats) -> tuple[Floats, float]:
    """The (charts, 2) corners and the side of the smallest square that a range of shelf widths gives."""
    widths = np.linspace(0.5, 1.5, 21) * np.sqrt(sizes.prod(axis=1).sum())
    layouts = (pack_shelves(sizes, width, overhang=True) for width in widths)
    return min(((corners, float((corners + sizes).max())) for corners in layouts), key=lambda found: found[1])
