"""The normals that a mesh is shaded with, and averaging them afresh."""

import math

import numpy as np

from ..arrays import Floats, flags, rows
from ..settings.mesh import NormalSettings
from ..tolerances import ANGLE_EPSILON
from ..vectors import dot, scaled, unit
from .layers import NORMALS, SHARP_EDGE, SHARP_FACE, Attribute
from .mesh import Mesh
from .normals import MeshGeometry, SmoothFans, mark_split_normals_sharp
from .seams import find_seams


def fans_by_angle(
    shape: MeshGeometry, angle: float, across_seams: bool, keep_sharp: bool = False
) -> SmoothFans:
    """The smooth fans that result from splitting at each edge that bends more than `angle` radians."""
    mesh = shape.mesh
    opposite = (
        find_seams(mesh).opposite_corners(mesh)
        if across_seams
        else np.where(
            mesh.corner_verts.take(mesh.opposite_corners) != mesh.corner_verts, mesh.opposite_corners, -1
        )
    )
    smooth = opposite >= 0
    if angle < math.pi:
        smooth &= dot(shape.flat_normals, rows(shape.flat_normals, opposite)) >= math.cos(
            min(angle + ANGLE_EPSILON, math.pi)
        )
    if keep_sharp:
        is_sharp = mesh.flagged(SHARP_EDGE, "EDGE").take(mesh.corner_edges)
        smooth &= ~(is_sharp | is_sharp.take(opposite))
    return SmoothFans.across(mesh, opposite, smooth)


def shading_normals(shape: MeshGeometry, angle: float | None = None) -> Floats:
    """(corners, 3) as Blender shades them. `angle` is that of any Smooth by Angle modifier, in radians."""
    mesh = shape.mesh
    if (custom := mesh.custom_normals()) is not None:
        return custom
    if angle is None and mesh.flagged(SHARP_FACE, "FACE").all():
        return shape.flat_normals
    fans = marked_fans(shape, angle)
    return rows(fans.normals(shape), fans.labels)


def marked_fans(shape: MeshGeometry, angle: float | None = None) -> SmoothFans:
    """The fans that Blender shades smoothly, where there are no custom normals."""
    mesh = shape.mesh
    is_flat = mesh.flagged(SHARP_FACE, "FACE").take(mesh.corner_faces) & (angle is None)
    marks = Attribute(
        "EDGE",
        "BOOLEAN",
        mesh.flagged(SHARP_EDGE, "EDGE") | flags(mesh.corner_edges[is_flat], len(mesh.edges)),
    )
    marked = MeshGeometry(mesh.with_attributes({SHARP_EDGE: marks}), shape.positions)
    return fans_by_angle(marked, math.pi if angle is None else angle, across_seams=False, keep_sharp=True)


def average_normals(mesh: Mesh, settings: NormalSettings | None = None) -> Mesh:
    """The mesh with custom normals, which agree across split seams."""
    settings, shape = settings or NormalSettings(), MeshGeometry(mesh, mesh.positions)
    mesh.check_finite()
    fans = fans_by_angle(shape, settings.crease_angle, across_seams=True, keep_sharp=settings.keep_sharp)
    weights = {
        "EVEN": np.ones(1, np.float32),
        "AREA": shape.areas.take(mesh.corner_faces),
        "ANGLE": shape.corner_angles,
    }[settings.weighting]
    normals = rows(
        unit(fans.total(scaled(shape.flat_normals, weights / max(weights.max(initial=0), 1e-30)))),
        fans.labels,
    )
    labels, after = fans.labels, mesh.next_corners.take(mesh.opposite_corners)
    is_split = flags(
        mesh.corner_edges[(mesh.opposite_corners >= 0) & (labels != labels.take(after))], len(mesh.edges)
    )
    return mesh.with_attributes(
        {
            NORMALS: Attribute("CORNER", "FLOAT_VECTOR", normals),
            SHARP_EDGE: Attribute("EDGE", "BOOLEAN", is_split),
            SHARP_FACE: None,
        }
    )


def with_turned_normals(moved: Mesh, before: Mesh) -> Mesh:
    """A mesh whose vertices have moved, with any custom normals turned as its surface has turned."""
    if (normals := before.custom_normals()) is None:
        return moved
    marked = mark_split_normals_sharp(before).with_attributes({NORMALS: None})
    shapes = [MeshGeometry(marked, mesh.positions) for mesh in (before, moved)]
    fans = marked_fans(shapes[0])
    normals = unit(normals + rows(fans.normals(shapes[1]) - fans.normals(shapes[0]), fans.labels))
    return mark_split_normals_sharp(
        moved.with_attributes({NORMALS: Attribute("CORNER", "FLOAT_VECTOR", normals)})
    )
