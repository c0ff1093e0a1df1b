"""What counts as error: leaving the surface in any pose, moving a seam or a border, and smearing a layer."""

import numpy as np

from ...arrays import Floats, Ints, planar, rows
from ...space.barycentric import barycentric_axes
from ...vectors import cross, length, reciprocal, scaled, unit
from ..mesh import Mesh
from .facing import area_vectors, sum_round
from .features import Wedges
from .quadrics import Quadrics, plane_matrices

_LINE_WIDTHS = np.array([0, 1.0, 6.0], np.float32)
"""By kind of edge: moving it counts as moving a strip of the surface this many triangles wide."""
_TIP = 4.0
"""The weight of the plane across a spike, beside that of its faces."""
_SMEAR = 0.15
"""The weight of a texture's slipping over the surface, beside that of the surface's moving."""
_COLOUR = 2.0
"""The distance, in mean triangles, that counts the same as changing a colour from black to white."""
_SMALLEST_CHART = 0.05
"""UVs that cover less of their image than this are taken to pick colours from a palette."""


def error_metric(
    mesh: Mesh,
    poses: list[Floats],
    triangles: Ints,
    vertices: Ints,
    kinds: Ints,
    wedges: dict[str, Wedges],
    importance: Floats,
) -> Quadrics:
    """The quadrics of a triangle mesh, given its (vertices, 3) poses and the (edges,) kind of each edge.

    They belong to the points that the (3, faces) triangles number. Each of those is at one of (points,)
    vertices, and has an importance.
    """
    count, corners = len(vertices), np.ascontiguousarray(mesh.corner_verts.reshape(-1, 3).T, np.intp)
    sides = np.flatnonzero(kinds.take(mesh.corner_edges))
    ends = np.stack([sides, sides - sides % 3 + (sides + 1) % 3])
    widths = _LINE_WIDTHS.take(kinds.take(mesh.corner_edges.take(sides)))
    owners, matrices = triangles[ends % 3, ends // 3], []
    for pose in map(planar, poses):
        vectors = area_vectors(pose.T, corners)
        areas = length(vectors)
        normals = scaled(vectors, reciprocal(areas))
        matrices.append(plane_matrices(triangles, normals.T, areas / 6, count))
        matrices[-1] += _tips(triangles, normals, matrices[-1])
        # A line is held by a wall that stands on it.
        start, stop = rows(pose, mesh.corner_verts.take(ends))
        walls = unit(cross(stop - start, rows(normals, sides // 3)))
        lengths = length(stop - start)
        matrices[-1] += plane_matrices(owners, walls.T, widths * lengths * (1 + lengths) / 4, count)
    positions = [rows(pose, vertices).T for pose in poses]
    if (kinks := _kinks(mesh, poses[0], triangles, count, wedges)) is None:
        return Quadrics.of(positions, matrices, len(poses), importance)
    return Quadrics.of(
        [*positions, positions[0]], [*matrices, _SMEAR * len(poses) * kinks], len(poses), importance
    )


def _tips(triangles: Ints, normals: Floats, matrices: Floats) -> Floats:
    """(3, 3, points) a plane across each spike and thin edge, which its own faces would let shrink."""
    count = matrices.shape[2]
    totals = sum_round(triangles, normals, count)
    valences = np.maximum(np.bincount(triangles.ravel(), minlength=count), 1)
    sharpness = np.maximum(1 - length(totals) / valences, 0)
    outwards = np.ascontiguousarray(unit(totals).T)
    return (_TIP * sharpness * (np.trace(matrices) + 0.5)).astype(np.float32) * outwards[:, None] * outwards


def _kinks(
    mesh: Mesh, positions: Floats, triangles: Ints, count: int, wedges: dict[str, Wedges]
) -> Floats | None:
    """(3, 3, count) the error in UVs and colours from moving each point, or None if there is none.

    Where a layer is linear there is none. So it comes from the variance of the gradient round each wedge.
    """
    layers = {
        name: layer
        for name, layer in mesh.attributes.items()
        if layer.domain in ("POINT", "CORNER") and (layer.kind.endswith("_COLOR") or layer.kind == "FLOAT2")
    }
    if not layers:
        return None
    a, b, c = (planar(rows(positions, mesh.corner_verts[n::3])) for n in range(3))
    axes, areas = barycentric_axes(a, b, c), length(cross(b - a, c - a)) / 2
    matrices = np.zeros((3, 3, count), np.float32)
    for name, layer in layers.items():
        values = layer.values if layer.domain == "CORNER" else rows(layer.values, mesh.corner_verts)
        first, second = (values[n::3] - values[::3] for n in (1, 2))
        if not (first.any() or second.any()):  # It only picks each face's colour, or is unused.
            continue
        scale = _COLOUR
        if layer.kind == "FLOAT2":
            covered = np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]).sum() / 2
            scale = float(np.sqrt(areas.sum() / max(covered, _SMALLEST_CHART)))
        fans = np.ascontiguousarray(
            (wedges[name].fans.labels if name in wedges else mesh.corner_verts).reshape(-1, 3).T, np.intp
        )
        size = int(fans.max()) + 1
        homes = np.zeros(size, np.intp)
        homes[fans] = triangles
        shares = reciprocal(sum_round(fans, areas, size))
        for u, v in zip(first.T, second.T, strict=True):
            if not (u.any() or v.any()):
                continue
            gradients = scaled(axes[0], scale * u) + scaled(axes[1], scale * v)
            # A sliver's can be enormous, and says nothing of the faces round it.
            gradients = scaled(gradients, np.minimum(4 * reciprocal(length(gradients)), 1))
            totals = sum_round(fans, scaled(gradients, areas), size)
            matrices += plane_matrices(triangles, gradients.T, areas / 3, count)
            matrices -= plane_matrices(homes[None], totals.T, shares / 3, count)
    return matrices if matrices.any() else None
